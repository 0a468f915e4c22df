"""WIDER FACE: the ground truth's MATLAB files, and results with a file per image."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.arrays import Array, Bools
from harness.core.boxes import to_xywh
from harness.core.flags import IGNORE
from harness.core.settings import Reading
from harness.core.summaries import FACE_LISTS
from harness.core.table import Classes, Images, Source, Table
from harness.findings import InputError, counted, warning
from harness.formats import files
from harness.formats.benchmarks.clues import WIDER_FILE, wider_files
from harness.formats.benchmarks.per_image import pixel_layout, read_image_rows
from harness.formats.folders import Folder
from harness.formats.splits import choose_split, in_split
from harness.support import limits

FACES = Classes(["face"])


def _damaged(path: Path, problem: object) -> InputError:
    return InputError.of("malformed-file", f"{path} is not as WIDER FACE's own MATLAB files are: {problem}.")


def _variables(path: Path, names: Sequence[str]) -> dict[str, Any]:
    try:
        from scipy.io import loadmat
    except ImportError:
        message = f"{path} is a MATLAB file, and reading it needs SciPy. Run: pip install scipy"
        raise InputError.of("missing-library", message) from None
    content = files.read_bytes(path, limits.RECORD_BYTES)
    try:
        return loadmat(io.BytesIO(content), variable_names=names)
    except Exception as failure:  # SciPy lets a damaged file raise errors of a dozen kinds.
        raise _damaged(path, failure) from None


def _by_image(variable: Any) -> list[Array]:
    """Each variable has a cell for each event, which has one for each image."""
    return [cell for event in variable.ravel() for cell in event.ravel()]


def _listed_faces(path: Path, counts: Array) -> Bools:
    """A list has each image's faces that count, numbered from 1."""
    variables, is_listed = _variables(path, ["gt_list"]), np.zeros(counts.sum(), bool)
    try:
        cells = _by_image(variables["gt_list"])
        image = np.repeat(np.arange(len(counts)), [cell.size for cell in cells])
        places = np.concatenate([cell.ravel() for cell in cells]).astype(np.int64) - 1
    except AttributeError, KeyError, TypeError, ValueError:
        raise _damaged(path, "it has no `gt_list` with a cell for each image") from None
    if ((places < 0) | (places >= counts[image])).any():
        raise _damaged(path, "it lists a face that its image lacks")
    is_listed[(np.cumsum(counts) - counts)[image] + places] = True
    return is_listed


def _faces(path: Path, reading: Reading) -> Table:
    variables = _variables(path, ["event_list", "file_list", "face_bbx_list", "invalid_label_list"])
    try:
        events = zip(variables["event_list"].ravel(), variables["file_list"].ravel(), strict=True)
        names = [f"{event.item()}/{name.item()}" for event, own in events for name in own.ravel()]
        boxes = [cell.reshape(-1, 4) for cell in _by_image(variables["face_bbx_list"])]
        image = np.repeat(np.arange(len(names), dtype=np.int32), list(map(len, boxes)))
        numbers, flags = np.concatenate(boxes).astype(np.float64), np.zeros(len(image), np.uint8)
        if "invalid_label_list" in variables:
            flags[np.concatenate([cell.ravel() for cell in _by_image(variables["invalid_label_list"])]) > 0] = IGNORE
    except AttributeError, IndexError, KeyError, TypeError, ValueError:
        raise _damaged(path, "it has no `event_list`, `file_list` and `face_bbx_list` that agree") from None
    layout = pixel_layout("xywh", reading, path)
    source = Source(str(path), "widerface", layout, unit="face", benchmark="widerface", is_published=True)
    label = np.zeros(len(image), np.int32)
    return Table(Images.unsized(names), FACES, image, label, to_xywh(numbers, source.box), flags, source)


def read_file(path: Path, reading: Reading) -> Table:
    """Any of a split's files stands for them all. A split without its three lists has only its faces."""
    match = WIDER_FILE.search(path.name)
    split = match[2] if match else ""
    beside = {name.lower(): path.parent / name for name in files.entries(path.parent, (".mat",))[0]}
    table = _faces(beside.get(name := f"wider_face_{split.lower()}.mat", path.parent / name), reading)
    counts = np.bincount(table.image, minlength=len(table.images))
    lists = {name: beside[own] for name in FACE_LISTS if (own := f"wider_{name}_{split.lower()}.mat") in beside}
    return in_split(replace(table, attributes={name: _listed_faces(own, counts) for name, own in lists.items()}), split)


def read_folder(folder: Folder, reading: Reading) -> Table:
    """The last file of a split is one of its lists, if it has any, and so lies in the folder that has them."""
    matches = {name: match for name in wider_files(folder) if (match := WIDER_FILE.search(name))}
    file_of = {matches[name][2]: name for name in sorted(matches, key=lambda name: matches[name][1] != "face")}
    return read_file(folder.root / file_of[choose_split(sorted(file_of), reading.split, folder.root)], reading)


def read_results(folder: Folder, reading: Reading) -> Table:
    """Each file has a line with the image's name, one with a count, and then rows of `x y w h score`."""
    found = read_image_rows(folder, reading, "widerface-results", "xywh", label_at=None)
    rows = found.rows
    place = np.arange(len(rows)) - rows.file_starts[rows.file]
    is_count, is_box = place == 1, place > 1
    found.require(~is_count | rows.are_numbers(1), "expected the number of faces, after a line with the image's name")
    found.require(~is_box | rows.are_numbers(5), "expected `x y w h score`")
    found.require((place > 0) | ~rows.are_numbers(5), "expected the image's name, and then the number of faces")

    boxes, counts = rows.take(is_box), rows.take(is_count)
    source = replace(found.source, is_results=True, benchmark=None)
    kept = replace(found, rows=boxes, source=source)
    table = kept.table(FACES, np.zeros(len(boxes), np.int32), boxes.columns(0, 4), boxes.last())
    table = replace(table, records=np.flatnonzero(is_box))
    is_miscounted = counts.last() != np.bincount(boxes.file, minlength=len(table.images))[counts.file]
    if not len(odd := np.flatnonzero(is_count)[is_miscounted]):
        return table
    message = (
        f"{source.locate(int(odd[0]))}: the count is not the number of rows ({counted(len(odd), 'such file')}). "
        "Every row was read, as the Python port of the toolkit does; its MATLAB code goes by the count."
    )
    return table.noting(warning("miscounted-rows", message, len(odd)))
