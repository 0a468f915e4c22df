"""Checking a table that a caller hands in. Kernels trust their input, and a row out of range would end the process."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.arrays import Array, Ints
from harness.core.table import AREA, Attributes, Classes, ImageLabels, Images, Table
from harness.findings import InputError
from harness.support import limits


def checked(table: Table, shape_types: Mapping[str, type | None]) -> Table:
    """The table with its columns in the types that kernels take, or an error that names the faulty column."""
    images, classes, rows = _checked_images(table.images), _checked_classes(table.classes), np.size(table.image)
    for name, column in table.shapes.items():
        _require(type(column) is shape_types.get(name), f"{name} shapes", "is no known column of shapes")
        _require(column.is_sound(rows), f"{name} shapes", f"does not hold a shape for each of {rows:,} boxes")
    for rival in table.rivals:
        is_alike = np.size(rival.image) == rows and len(rival.images) == len(images)
        _require(is_alike, "rivals", "differs from it in its number of boxes or images")
    lines = table.source.lines
    located = np.iinfo(np.int32).max if lines is None else len(lines)
    _require(table.records is not None or rows <= located, "source", "has fewer lines than it has boxes")
    return replace(
        table,
        images=images,
        classes=classes,
        image=_indices(table.image, "image", rows, len(images)),
        label=_indices(table.label, "label", rows, len(classes)),
        box=_column(table.box, "box", (rows, 4), np.float64),
        flags=_column(table.flags, "flags", (rows,), np.uint8),
        score=None if table.score is None else _column(table.score, "score", (rows,), np.float64),
        attributes=_checked_attributes(table.attributes, rows),
        image_labels=table.image_labels and _checked_labels(table.image_labels, len(images), len(classes)),
        records=None if table.records is None else _indices(table.records, "records", rows, located),
        rivals=tuple(checked(rival, shape_types) for rival in table.rivals),
    )


def _require(holds: object, name: str, problem: str) -> None:
    if not holds:
        message = f"The table's `{name}` {problem}. Make tables with harness.load, from_pandas or from_arrays."
        raise InputError.of("bad-table", message)


def _column(values: Any, name: str, shape: tuple[int, ...], dtype: type | None = None) -> Array:
    try:
        column = np.asarray(values)
    except ValueError:  # NumPy refuses lists of uneven length.
        column = np.empty((), object)
    _require(column.shape == shape, name, f"has the shape {column.shape}, where {shape} is needed")
    if dtype:
        kinds, noun = ("biuf", "numbers") if dtype is np.float64 else ("biu", "whole numbers")
        _require(column.dtype.kind in kinds or not column.size, name, f"holds {column.dtype}, not {noun}")
    return np.ascontiguousarray(column, dtype)


def _indices(values: Any, name: str, rows: int, count: int) -> Ints:
    """A copy, which the caller cannot change after the check."""
    is_narrow = getattr(values, "dtype", None) == np.int32
    column = _column(values, name, (rows,), np.int32 if is_narrow else np.int64)
    if rows:
        low, high = column.min(), column.max()
        _require(low >= 0 and high < count, name, f"runs from {low} to {high}, but points into a list of {count:,}")
    return column.astype(np.int32)


def _checked_attributes(attributes: Attributes, rows: int) -> Attributes:
    return {
        name: _column(values, name, (rows,), np.float64 if name == AREA else None)
        for name, values in attributes.items()
    }


def _checked_images(images: Images) -> Images:
    _require(images.ids is None or len(images.ids) == len(images), "images.ids", "is not as long as their names")
    sizes = _column(images.sizes, "images.sizes", (len(images), 2), np.float64)
    _require(not ((sizes <= 0) | (sizes > limits.COORDINATE)).any(), "images.sizes", "has a side that no picture has")
    attributes = _checked_attributes(images.attributes, len(images))
    is_unchanged = sizes is images.sizes and all(attributes[name] is images.attributes[name] for name in attributes)
    # The same object keeps the look-ups that earlier calls built on it.
    return images if is_unchanged else replace(images, sizes=sizes, attributes=attributes)


def _checked_classes(classes: Classes) -> Classes:
    for name in ("ids", "positions", "frequencies", "ancestors"):
        column = getattr(classes, name)
        _require(column is None or len(column) == len(classes), f"classes.{name}", "is not as long as their names")
    above = [row for rows in classes.ancestors or () for row in rows]
    _indices(above, "classes.ancestors", len(above), len(classes))
    return classes


def _checked_labels(labels: ImageLabels, images: int, classes: int) -> ImageLabels:
    def pairs(values: Any) -> Ints:
        rows = len(values)
        image, label = _column(values, "image_labels", (rows, 2), np.int64).T
        return np.column_stack(
            [_indices(image, "image_labels", rows, images), _indices(label, "image_labels", rows, classes)]
        )

    return ImageLabels(pairs(labels.present), pairs(labels.absent), pairs(labels.not_exhaustive))
