"""Making annotation tables."""

from typing import TYPE_CHECKING, Any

from harness.core.options import JOINING_OPTIONS, LOADING_OPTIONS, own_reading, parse_options, pick
from harness.core.table import Table
from harness.findings import InputError
from harness.formats.tabular.memory import from_columns
from harness.pipeline.convert import load_table

if TYPE_CHECKING:
    import pandas as pd


def load(source: Any, **options: Any) -> Table:
    """Read ground truth or predictions in any format. Options are the command line's: `split`, `images`, `box`..."""
    if joining := list(pick(options, JOINING_OPTIONS)):
        raise InputError.of("bad-option", f"`{joining[0]}` needs the ground truth: pass it to evaluate or leaderboard.")
    return load_table(source, own_reading(parse_options(options, LOADING_OPTIONS)))


def from_pandas(frame: "pd.DataFrame", **options: Any) -> Table:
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

    `all_images` and `all_classes` also list those that have no box.
    """
    numbers = {"score": scores, "crowd": crowd, "difficult": difficult, "area": area}
    reading = own_reading(parse_options({"box": box}, LOADING_OPTIONS))
    return from_columns(images, classes, boxes, numbers, all_images, all_classes, reading)
