"""Rotated boxes in COCO JSON, which has no standard for them. Each tool writes them in a way of its own."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Floats
from harness.core.boxes import from_xywh, may_be_radians, to_xywh
from harness.core.flags import AS_CORNERS, AS_FIVE_NUMBERS, AS_ROTATION, OUTLINED
from harness.core.options import AngleKind
from harness.core.settings import Reading
from harness.core.shapes import Quads
from harness.core.table import ANGLE, Table
from harness.findings import InputError
from harness.formats.build import malformed
from harness.geometry.quads import bounds_of, clockwise_radians, turned, turned_corners, upright_corners
from harness.support import limits


def with_rotations(table: Table, forms: Array, numbers: Floats, reading: Reading) -> Table:
    """Each row has one of the forms of flags.py or none, and eight numbers, of which its form uses the first.

    The corners take the place of those numbers.
    """
    form, is_rotated = int(forms.max()), forms > 0
    if len(others := np.flatnonzero(is_rotated & (forms != form))):
        raise malformed(table.locate(others), "a rotated box in another form than the others. Write them all alike")
    if form == AS_CORNERS:
        return _with_corners(table, is_rotated, numbers.reshape(-1, 4, 2))
    if table.normalized:
        message = f"{table.source.path} has angles, which need boxes in pixels, and not {reading.box}."
        raise InputError.of("bad-option", message)
    if form == AS_ROTATION:  # This is CVAT's.
        return turned(table, numbers[:, 0].copy(), reading.angle or "degrees-clockwise")

    angles, source = numbers[:, 4].copy(), table.source
    kind: AngleKind = reading.angle or "radians-clockwise"
    if form == AS_FIVE_NUMBERS:
        # Detectron2 writes degrees anticlockwise and MMRotate radians clockwise, so the overlap must bear this out.
        kind = kind if reading.angle or may_be_radians(angles) else "degrees-anticlockwise"
        source = replace(source, box=reading.box or "cxcywh", is_angle_settled=bool(reading.angle) or not angles.any())
        if reading.box:
            numbers[:, :4] = from_xywh(to_xywh(numbers[:, :4], reading.box), "cxcywh")
    table = replace(table, source=replace(source, angle=kind), attributes={**table.attributes, ANGLE: angles})
    corners = turned_corners(numbers[:, :4], clockwise_radians(angles, kind), numbers.reshape(-1, 4, 2))
    return _with_corners(table, is_rotated, corners)


def _with_corners(table: Table, is_rotated: Array, corners: Floats) -> Table:
    """A row keeps any upright box that it has, unless that would hide a corner which is not finite."""
    if not is_rotated.all():
        corners[~is_rotated] = upright_corners(table.box[~is_rotated])
    table = replace(table, shapes={**table.shapes, "rotated": Quads(corners)})
    is_unboxed = np.isnan(table.box[:, 0])
    if not is_unboxed.any() and float(corners.max()) - float(corners.min()) <= limits.COORDINATE:
        return table
    box = bounds_of(corners)
    takes_bounds = is_rotated & (is_unboxed | ~(np.maximum(box[:, 2], box[:, 3]) <= limits.COORDINATE))
    box[~takes_bounds] = table.box[~takes_bounds]
    return replace(table, box=box, flags=table.flags | takes_bounds * np.uint8(OUTLINED))
