"""Checks that ground truth and predictions share."""

import numpy as np

from harness.core.boxes import from_xywh
from harness.core.options import BOX_LAYOUTS, Reading
from harness.core.table import Array, Bools, Floats, Table
from harness.findings import Finding, counted, error
from harness.support import limits

SLACK = 0.05  # of the image's side, by which a box may stick out and still count as inside
LARGEST_FRACTION = 2  # a centre or corner beyond this is in pixels
PIXEL_LAYOUTS, FRACTION_LAYOUTS = BOX_LAYOUTS[:4], BOX_LAYOUTS[4:]


def wild_numbers(table: Table, rows: Array) -> list[Finding]:
    if not len(rows):
        return []
    cause = "An empty cell or a failed export" if table.score is None else "A model that diverged or overflowed"
    message = (
        f"{table.locate(rows)}: a coordinate or score is missing, null, NaN, "
        f"infinite or beyond {limits.COORDINATE:.0e} "
        f"({counted(len(rows), 'such box')}). {cause} is the usual cause; fix or remove them."
    )
    return [error("not-finite", message, len(rows))]


def inside_image(box: Floats, sizes: Floats) -> Bools:
    """Whether each box is upright and lies in its image. An unknown size holds any box."""
    corner, side = box[:, :2], box[:, 2:]
    return ~np.any((side < 0) | (corner < -SLACK * sizes) | (corner + side > (1 + SLACK) * sizes), axis=1)


def rows_in_pixels(fractions: Floats, layout: str) -> Array:
    """The rows of a normalised table that cannot be fractions."""
    if not len(fractions) or fractions.max() <= LARGEST_FRACTION:
        return np.empty(0, np.intp)
    return np.flatnonzero((from_xywh(fractions, layout)[:, :2] > LARGEST_FRACTION).any(axis=1))


def pixel_polygons(where: str, reading: Reading) -> Finding:
    fix = f"Pass {reading.flag('box')} xywh if all are in pixels, or correct those rows."
    return error("box-layout", f"{where}: pixels, where polygons have fractions of the image. {fix}")


def look_like_fractions(numbers: Floats) -> bool:
    return bool(np.abs(numbers).max() <= 1.5 and (numbers % 1).any())


def evenly(count: int, most: int) -> Array:
    """At most `most` of the rows, spread over all of them."""
    return np.arange(count) if count <= most else np.arange(most) * count // most
