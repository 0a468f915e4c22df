"""Anything that a caller may pass as ground truth or predictions, to a table."""

import os
from dataclasses import replace
from pathlib import Path

from harness.core.boxes import reread
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import InputError
from harness.formats.detect import read_path
from harness.formats.splits import unused_split
from harness.geometry import SHAPES
from harness.support.deferred import deferred

_from_records = deferred("formats.coco.read", "from_objects")
_from_frame = deferred("formats.tabular.memory", "from_frame")
_checked = deferred("core.validation", "checked")


def load(source: object, reading: Reading) -> Table:
    """A table from a path, COCO records, a DataFrame or a table, with any class list that the options name."""
    table = _read(source, reading)
    if reading.split and reading.side != "predictions" and table.source.split is None:
        table = table.noting(*unused_split(table.source, reading.split))
    if not reading.classes or (table.classes.named and reading.side != "predictions"):
        return table
    from harness.formats.class_lists import read_class_list, with_classes

    classes = read_class_list(reading.classes, reading.encoding)
    return table.for_each_reading(lambda own: with_classes(own, classes, reading))


def _read(source: object, reading: Reading) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_path(Path(source), reading)
    if isinstance(source, Table):
        return _as_stated(_checked(source, {name: shape.column for name, shape in SHAPES.items()}), reading)
    if isinstance(source, dict | list | tuple):
        return _from_records(source, reading)
    if isinstance(records := getattr(source, "dataset", None), dict):  # This is pycocotools' COCO object.
        return _from_records(records, reading)
    if type(source).__name__ == "DataFrame" and hasattr(source, "iloc"):
        return _from_frame(source, reading)
    kinds = "a path, a table, a DataFrame, or COCO records as a dict or a list"
    raise InputError.of(
        "unknown-format", f"Expected {kinds}, not a {type(source).__name__}. For arrays, use from_arrays."
    )


def _as_stated(table: Table, reading: Reading) -> Table:
    """A table that was read earlier, under options given now."""
    source = table.source
    fixed = ["row", "angle", *(["split"] * (reading.side == "truth")), *(["box"] * bool(table.quads))]
    for name in fixed:
        if getattr(reading, name) and getattr(source, name) not in (None, getattr(reading, name)):
            raise InputError.of(
                "bad-option", f"{source.path} is already loaded. Pass `{name}` to harness.load instead."
            )
    if reading.angle:
        table = replace(table, source=replace(source, is_angle_settled=True))
    return reread(table, reading.box or source.box, source.voc_pixels and (reading.voc_pixels or source.voc_pixels))
