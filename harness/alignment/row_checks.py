"""Checks that ground truth and predictions share."""

from collections.abc import Iterator

import numpy as np

from harness.core.arrays import Array, Bools, Floats
from harness.core.boxes import from_xywh, inside_image, may_be_radians
from harness.core.options import ANGLE_KINDS, BOX_LAYOUTS, Layout
from harness.core.settings import Reading
from harness.core.table import ANGLE, Table
from harness.findings import Doubt, Finding, counted, error, warning
from harness.support import limits

SLACK = 0.05  # Detectors and labellers do not always clip, so a box may stick out by this share of its image's side.
LARGEST_FRACTION = 2  # No box starts a whole image beyond its edge, so a larger centre or corner is in pixels.
PIXEL_LAYOUTS, FRACTION_LAYOUTS = BOX_LAYOUTS[:4], BOX_LAYOUTS[4:]


def not_finite_errors(table: Table, rows: Array) -> list[Finding]:
    if not len(rows):
        return []
    cause = "An empty cell or a failed export" if table.score is None else "A model that diverged or overflowed"
    message = (
        f"{table.locate(rows)}: a coordinate or score is missing, null, NaN, "
        f"infinite or beyond {limits.COORDINATE:.0e} "
        f"({counted(len(rows), 'such box')}). {cause} is the usual cause; fix or remove them."
    )
    return [error("not-finite", message, len(rows))]


def ambiguous_rows(table: Table, reading: Reading, evidence: str = "") -> Finding:
    kinds = tuple(own.source.row for own in (table, *table.rivals))
    choices = " or ".join(f"{reading.flag('row')} {kind}" for kind in kinds)
    truth = ", or --truth" if reading.side is None else ""
    message = f"{table.source.path}: its rows can be read in more than one way.{evidence} Pass {choices}{truth}."
    return Doubt("ambiguous-rows", "error", message, option="row", choices=kinds)


def fits_image(box: Floats, sizes: Floats) -> Bools:
    return inside_image(box, sizes, SLACK)


def rows_in_pixels(fractions: Floats, layout: Layout) -> Array:
    """The rows of a normalised table that cannot be fractions."""
    if not len(fractions) or fractions.max() <= LARGEST_FRACTION:
        return np.empty(0, np.intp)
    return np.flatnonzero((from_xywh(fractions, layout)[:, :2] > LARGEST_FRACTION).any(axis=1))


def pixel_polygons(where: str, reading: Reading) -> Finding:
    fix = f"Pass {reading.flag('box')} xywh if all are in pixels, or correct those rows."
    report = warning if reading.box else error
    return report("box-layout", f"{where}: pixels, where polygons have fractions of the image. {fix}")


def look_like_fractions(numbers: Floats) -> bool:
    """Fractions may pass 1 where a box sticks out, and boxes in whole pixels have no decimals."""
    return bool(np.abs(numbers).max() <= 1.5 and (numbers % 1).any())


def check_angle_range(table: Table, reading: Reading) -> Iterator[Finding]:
    kind = table.source.angle
    if kind and kind.startswith("radians") and not may_be_radians(angles := table.attributes.get(ANGLE, np.zeros(1))):
        message = (
            f"{table.source.path}: its angles reach {np.abs(angles).max():g}, which is more than a whole turn in "
            f"radians. Pass {reading.flag('angle')} degrees-clockwise or degrees-anticlockwise."
        )
        yield (warning if reading.angle else error)("angle-convention", message)


def unstated_angles(table: Table, reading: Reading) -> Finding:
    message = (
        f"{table.source.path}: a bbox of five numbers does not say what its angle means. Detectron2 writes "
        "degrees-anticlockwise, and MMRotate radians-clockwise. Pass "
        f"{reading.flag('angle')} with one of {', '.join(ANGLE_KINDS)}; and {reading.flag('box')} xywh if the first "
        "two numbers are a corner, and not the centre."
    )
    return error("angle-convention", message)
