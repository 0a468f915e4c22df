"""Making annotation tables."""

from __future__ import annotations  # `inspect.signature` must not need pandas to be imported.

from typing import TYPE_CHECKING, Any

from harness.api.docstrings import with_options
from harness.core.options import JOINING_OPTIONS, LOADING_OPTIONS, parse_options, pick
from harness.core.settings import own_reading
from harness.core.table import Table
from harness.findings import InputError
from harness.formats.tabular.memory import from_columns
from harness.pipeline.loading import load_table

if TYPE_CHECKING:
    import pandas as pd


@with_options(LOADING_OPTIONS)
def load(source: object, **options: object) -> Table:
    """Read ground truth or predictions into a table. The format is detected.

    `source` is a path, a DataFrame or COCO records. Options that join predictions to a ground truth go to `evaluate`.
    Raises InputError if it cannot be read.
    """
    if joining := list(pick(options, JOINING_OPTIONS)):
        raise InputError.of("bad-option", f"`{joining[0]}` needs the ground truth: pass it to evaluate or leaderboard.")
    return load_table(source, own_reading(parse_options(options, LOADING_OPTIONS)))


@with_options(LOADING_OPTIONS)
def from_pandas(frame: pd.DataFrame, **options: object) -> Table:
    """A table from a DataFrame with the columns of `Table.to_pandas()`, or any that a CSV file may have."""
    return load(frame, **options)


def from_arrays(
    *,
    images: Any,
    classes: Any,
    boxes: Any,
    scores: Any = None,
    box: str | None = None,
    crowd: Any = None,
    difficult: Any = None,
    area: Any = None,
    all_images: Any = None,
    all_classes: Any = None,
) -> Table:
    """A table from one value per box. Images and classes are ids or names, and `box` is the layout (default: xywh).

    `boxes` has four numbers a row. `scores` makes it a table of predictions. `crowd` and `difficult` flag objects, and
    `area` puts them in size bands in place of their boxes' areas. `all_images` and `all_classes` also list those that
    have no box.
    """
    numbers = {"score": scores, "crowd": crowd, "difficult": difficult, "area": area}
    reading = own_reading(parse_options({"box": box}, LOADING_OPTIONS))
    return from_columns(images, classes, boxes, numbers, all_images, all_classes, reading)
