"""Rows that only say that an image has no objects, as `0,0,0,0` does in DeepForest's and Kaggle's tables."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, occurring
from harness.core.boxes import to_xywh
from harness.core.flags import UNBOXED
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import InputError, counted, note

# The tools that define these formats count such a row as an object, so only the user can say which is wanted.
COUNTED_BY_REFERENCE = ("coco", "yolo", "arrays")


def without_placeholders(table: Table, reading: Reading) -> Table:
    is_settled = "empty_boxes" in reading.stated_rules and table.source.format in COUNTED_BY_REFERENCE
    if is_settled or table.source.is_published:
        return table
    if not len(rows := _placeholders(table)):
        return table
    message = f"{table.locate(rows)}: {counted(len(rows), 'row')} whose box is only a placeholder, alone in an image."
    if table.source.format not in COUNTED_BY_REFERENCE:
        kept = _without_unused_classes(table.take(np.delete(np.arange(len(table)), rows)), table.label[rows])
        kept = replace(kept, source=replace(kept.source, lists_images=True))
        return kept.noting(note("placeholder-rows", f"{message} Those images have no objects.", len(rows)))
    if len(rows) == 1 or reading.side != "truth":  # One may be a slip, which gets its own warning.
        return table
    choice = "Pass --empty-boxes drop-all if those images have no objects, or --empty-boxes count to count the rows."
    raise InputError.of("placeholder-rows", f"{message} {choice}")


def _placeholders(table: Table) -> Array:
    """All four numbers are 0, or -1, or in a table blank, and the image has no other kind of row."""
    source, rows = table.source, np.flatnonzero(~(table.box[:, 2] > 1))
    if not len(rows):
        return rows
    marks = to_xywh(np.array([[0.0] * 4, [-1.0] * 4]), source.box, source.voc_pixels)
    is_mark = (table.box[rows, None] == marks).all(axis=2).any(axis=1)
    if source.format in ("csv", "frame"):
        is_mark |= np.isnan(table.box[rows]).all(axis=1)
    rows = rows[is_mark & ~table.flagged(UNBOXED)[rows]]
    if not len(rows):
        return rows
    has_objects = occurring(np.delete(table.image, rows), len(table.images))
    return rows[~has_objects[table.image[rows]]]


def _without_unused_classes(table: Table, doubtful: Array) -> Table:
    """A label such as `background` names no class."""
    is_kept = occurring(table.label, len(table.classes))
    is_kept |= ~occurring(doubtful, len(table.classes))
    return table if table.classes.declared or is_kept.all() else table.in_classes(is_kept)
