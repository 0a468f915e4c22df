"""DOTA: a label file per image with four corners on each row, and results with a file per class."""

import re
from dataclasses import replace

import numpy as np

from harness.core.arrays import ROWS_AT_ONCE, Floats, distinct
from harness.core.flags import DIFFICULT, OUTLINED
from harness.core.settings import Reading
from harness.core.shapes import Quads
from harness.core.table import Table
from harness.findings import InputError
from harness.formats.benchmarks.clues import DOTA_RESULTS, dota_results
from harness.formats.benchmarks.per_image import pixel_layout, read_image_rows
from harness.formats.build import classes_of_labels
from harness.formats.folders import Folder
from harness.formats.rows.per_class import read_class_rows
from harness.geometry.quads import bounds_of
from harness.support.threads import parallel_map, spans

CLASSES = (
    "plane baseball-diamond bridge ground-track-field small-vehicle large-vehicle ship tennis-court basketball-court "
    "storage-tank soccer-ball-field roundabout harbor swimming-pool helicopter"
).split()
_HEADER = re.compile(r"[^\W\d][\w ]*:.*")
_STRAY_NUMBER = re.compile(r"[-+.\d]+[ \t,;]|.*(?:[ \t,;]+[-+.\d]+){3}")


def _with_corners(table: Table, numbers: Floats) -> Table:
    corners = np.empty((len(numbers), 4, 2))
    parallel_map(lambda rows: np.copyto(corners[rows].reshape(-1, 8), numbers[rows]), spans(len(numbers), ROWS_AT_ONCE))
    flags = table.flags | np.uint8(OUTLINED)
    return replace(table, box=bounds_of(corners), flags=flags, shapes={"rotated": Quads(corners)})


def read_labels(folder: Folder, reading: Reading) -> Table:
    """Rows are `x1 y1 ... x4 y4 class`, and then perhaps a flag, which marks a difficult object unless it is 0.

    Detectors write a score in the flag's place.
    """
    found = read_image_rows(folder, reading, "dota", "xywh", label_at=8)
    rows = found.rows
    is_header = np.array([bool(_HEADER.fullmatch(label)) for label in rows.labels], bool)
    is_name = np.array([bool(label) and not _STRAY_NUMBER.match(label) for label in rows.labels], bool)
    is_object = is_name[rows.label] & (rows.length >= 8) & (rows.length <= 9)
    found.require(is_object | is_header[rows.label], "expected `x1 y1 x2 y2 x3 y3 x4 y4 class difficult`")

    used = distinct(rows.label[is_object]).tolist()
    names = [rows.labels[code] for code in used]
    # A part of DOTA may lack a class, which the devkit's mean still has.
    absent = CLASSES if 2 * len(set(CLASSES).intersection(names)) > len(CLASSES) else []
    classes, places = classes_of_labels([*names, *absent], numbered=False)
    class_of_label = np.zeros(len(rows.labels), np.int32)
    class_of_label[used] = places[: len(used)]

    table = found.table(classes, class_of_label[rows.label], np.zeros((len(rows), 4)), None).take(is_object)
    objects = rows.take(is_object)
    last, has_last = objects.last(), objects.length == 9
    if (last[has_last] != np.floor(last[has_last])).any():
        found.require(~is_object | (rows.length == 9), "expected a score after the class, as other rows have")
        return _with_corners(replace(table, score=last.copy()), objects.columns(0, 8))
    flags = (has_last & (last != 0)) * np.uint8(DIFFICULT)
    return _with_corners(replace(table, flags=flags), objects.columns(0, 8))


def read_results(folder: Folder, reading: Reading) -> Table:
    """Task 1 has four corners on each row, and Task 2 two."""
    found = {name: match.groups() for name in dota_results(folder) if (match := DOTA_RESULTS.search(name))}
    if len(tasks := {task for task, _ in found.values()}) > 1:
        raise InputError.of("ambiguous-folder", f"{folder.root} has results of both tasks. Give each its own folder.")
    class_of_file = {name: own for name, (_, own) in found.items()}
    if tasks == {"2"}:
        layout = pixel_layout("xyxy", reading, folder.root)
        return read_class_rows(folder, class_of_file, reading, "dota-results", "xmin ymin xmax ymax", layout)[0]
    fields = "x1 y1 x2 y2 x3 y3 x4 y4"
    return _with_corners(*read_class_rows(folder, class_of_file, reading, "dota-results", fields, "xywh"))
