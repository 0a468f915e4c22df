"""A table to files: one module a format. Each says what it can hold, and the rest is reported as not kept."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from harness.core.flags import IGNORE, NO_MASK
from harness.core.options import Reading
from harness.core.table import Table
from harness.findings import Finding, counted, note, warning
from harness.formats.coco import write as coco
from harness.formats.tabular import write as csv_file
from harness.formats.voc import write as voc
from harness.formats.writing import image_ids_of
from harness.formats.yolo import write as yolo
from harness.support.atomic import Content
from harness.support.frozen import frozen


@frozen
class Writer:
    write: Callable[[Table, Reading], dict[str, Content]]  # by name; the one file of a single-file format has none
    holds: frozenset[str]
    label_files: Callable[[Path], list[str]] | None = None  # of a folder format: the per-image files already there


WRITERS = {
    "coco": Writer(
        coco.write,
        frozenset(["crowd", "ignore", "masks", "keypoints", "area", "ids", "sizes", "class-list", "image-labels"]),
    ),
    "voc": Writer(voc.write, frozenset(["difficult", "sizes"]), voc.label_files_in),
    "yolo": Writer(yolo.write, frozenset(["class-list"]), yolo.label_files_in),
    "csv": Writer(csv_file.write, frozenset(["crowd", "difficult", "area", "ids", "sizes", "class-list"])),
}


def losses(table: Table, target: str) -> Iterator[Finding]:
    classes, is_truth = table.classes, table.score is None
    is_alphabetical = list(classes.names) == sorted(classes.names) and len(np.unique(table.label)) == len(classes)
    ordinary = "become ordinary objects, which changes scores"
    facts = {
        "crowd": (table.crowd.sum(), f"crowd flags: {{}} {ordinary}"),
        "difficult": (table.difficult.sum(), f"difficult flags: {{}} {ordinary}"),
        "ignore": (table.flagged(IGNORE).sum(), f"ignore flags: {{}} {ordinary}"),
        "masks": (table.masks and (table.masks.kind != NO_MASK).sum(), "masks: {} keep only their box"),
        "keypoints": (
            table.keypoints and (table.keypoints.ends > table.keypoints.starts).sum(),
            "keypoints: {} keep only their box",
        ),
        "area": (
            (np.abs(table.areas() - table.box_areas()) > 1e-6).sum(),
            "stored areas: {} get their box's, which can change their size band",
        ),
        "ids": (
            is_truth and bool(table.images.ids or classes.ids),
            "image and category ids: predictions must then name images by file stem",
        ),
        "sizes": (
            is_truth and not np.isnan(table.images.sizes).all(),
            "image sizes: put the pictures in `images` beside `labels`, or pass --images",
        ),
        "class-list": (
            is_truth and classes.named and not is_alphabetical,
            "the class list: its order and any unused classes are lost, so numbered predictions need --classes",
        ),
        "image-labels": (table.image_labels is not None, "the labels verified for whole images"),
    }
    for fact, (count, what) in facts.items():
        if count and fact not in WRITERS[target].holds:
            yield warning(
                "not-kept", f"{target} cannot hold {what.format(counted(int(count), 'annotation'))}.", int(count)
            )
    if target == "coco" and not is_truth and isinstance(image_ids_of(table.images), range):
        message = "The images have no ids, so they were numbered in order. Convert the ground truth to coco as well."
        yield note("images-numbered", message)
    if table.source.row in ("polygon", "pose"):
        yield warning("not-kept", f"Only the boxes of the {table.source.row} rows were converted.")
