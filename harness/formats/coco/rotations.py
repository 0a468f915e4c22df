"""Rotated boxes in COCO JSON, which has no standard for them. Each tool writes them in a way of its own."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Floats
from harness.core.boxes import may_be_radians, to_xywh
from harness.core.flags import AS_CORNERS, AS_FIVE_NUMBERS, AS_ROTATION, OUTLINED
from harness.core.options import AngleKind
from harness.core.settings import Reading
from harness.core.shapes import Quads
from harness.core.table import ANGLE, Table
from harness.findings import InputError
from harness.formats.build import malformed
from harness.geometry.quads import bounds_of, clockwise_radians, turned, turned_corners, upright_corners


def with_rotations(table: Table, forms: Array, numbers: Floats, reading: Reading) -> Table:
    """Each row has one of the forms of flags.py or none, and eight numbers, of which its form uses the first."""
    form, is_rotated = int(forms.max()), forms > 0
    if len(others := np.flatnonzero(is_rotated & (forms != form))):
        raise malformed(table.locate(others), "a rotated box in another form than the others. Write them all alike")
    if form == AS_CORNERS:
        return _with_corners(table, is_rotated, numbers.reshape(-1, 4, 2))
    if table.normalized:
        message = f"{table.source.path} has angles, which need boxes in pixels, and not {reading.box}."
        raise InputError.of("bad-option", message)
    if form == AS_ROTATION:  # This is CVAT's.
        return turned(table, np.ascontiguousarray(numbers[:, 0]), reading.angle or "degrees-clockwise")

    angles, source = np.ascontiguousarray(numbers[:, 4]), table.source
    kind: AngleKind = reading.angle or "radians-clockwise"
    if form == AS_FIVE_NUMBERS:
        # Detectron2 writes degrees anticlockwise and MMRotate radians clockwise, so the overlap must bear this out.
        kind = kind if reading.angle or may_be_radians(angles) else "degrees-anticlockwise"
        source = replace(source, box=reading.box or "cxcywh", is_angle_settled=bool(reading.angle) or not angles.any())
        table = replace(table, box=np.where(is_rotated[:, None], np.nan, table.box))
    box = to_xywh(numbers[:, :4], source.box if form == AS_FIVE_NUMBERS else "cxcywh")
    table = replace(table, source=replace(source, angle=kind), attributes={**table.attributes, ANGLE: angles})
    return _with_corners(table, is_rotated, turned_corners(box, clockwise_radians(angles, kind)))


def _with_corners(table: Table, is_rotated: Array, corners: Floats) -> Table:
    """A row keeps any upright box that it has."""
    if not is_rotated.all():
        corners = np.where(is_rotated[:, None, None], corners, upright_corners(table.box))
    bounds = bounds_of(corners)
    takes_bounds = is_rotated & (np.isnan(table.box[:, 0]) | ~np.isfinite(bounds[:, 2] + bounds[:, 3]))
    return replace(
        table,
        box=bounds if takes_bounds.all() else np.where(takes_bounds[:, None], bounds, table.box),
        flags=table.flags | takes_bounds * np.uint8(OUTLINED),
        shapes={**table.shapes, "rotated": Quads(corners)},
    )
