"""Rotated boxes as four corners: making them from angles and boxes, and measuring them.

The y axis points down, so a clockwise angle turns the x axis towards it.
"""

from dataclasses import replace

import numpy as np

from harness.core.arrays import ROWS_AT_ONCE, Bools, Floats, evenly
from harness.core.boxes import from_xywh, to_xywh
from harness.core.flags import OUTLINED
from harness.core.options import AngleKind
from harness.core.shapes import Quads
from harness.core.table import ANGLE, Table
from harness.geometry._quads import bound_quads, fit_rectangles, measure_quads, turn_boxes
from harness.support.threads import parallel_map, spans

SAMPLE_ROWS = 2000
UPRIGHT_SHARE = 0.9999  # A box that fills this much of its bounds is upright, but for the rounding of its corners.


def clockwise_radians(angles: Floats, kind: AngleKind) -> Floats:
    radians = np.radians(angles) if kind.startswith("degrees") else angles
    return -radians if kind.endswith("anticlockwise") else radians


def upright_corners(box: Floats) -> Floats:
    """Clockwise from the top left. An inverted box has no area."""
    box = np.hstack([box[:, :2], np.maximum(box[:, 2:], 0)])
    return np.ascontiguousarray(from_xywh(box, "xyxy")[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2))


def turned_corners(centred: Floats, radians: Floats, corners: Floats | None = None) -> Floats:
    """Of boxes that are given as `cxcywh` and turned clockwise. `corners` is filled if given, and may hold them."""
    filled = np.empty((len(centred), 4, 2)) if corners is None else corners
    parallel_map(lambda rows: turn_boxes(centred[rows], radians[rows], filled[rows]), spans(len(centred), ROWS_AT_ONCE))
    return filled


def turned_bounds(far_corners: Floats, radians: Floats) -> Floats:
    """Around boxes that are given as `xyxy` before they turn. Stored signatures depend on this order of operations."""
    with np.errstate(invalid="ignore", over="ignore"):
        (width, height), cos, sin = to_xywh(far_corners, "xyxy")[:, 2:].T, abs(np.cos(radians)), abs(np.sin(radians))
        growth = np.column_stack([width * cos + height * sin - width, width * sin + height * cos - height]) / 2
        return to_xywh(far_corners + np.hstack([-growth, growth]), "xyxy")


def turned(table: Table, angles: Floats, kind: AngleKind, far_corners: Floats | None = None) -> Table:
    """The table with each box turned about its centre. `far_corners` are the boxes, if the file has them as `xyxy`."""
    if not (is_turned := angles != 0).any():
        return table
    radians = clockwise_radians(angles, kind)
    bounds = turned_bounds(from_xywh(table.box, "xyxy") if far_corners is None else far_corners, radians)
    return replace(
        table,
        box=np.where(is_turned[:, None], bounds, table.box),
        flags=table.flags | is_turned * np.uint8(OUTLINED),
        source=replace(table.source, angle=kind),
        attributes={**table.attributes, ANGLE: angles},
        shapes={**table.shapes, "rotated": Quads(turned_corners(from_xywh(table.box, "cxcywh"), radians))},
    )


def unturned(corners: Floats) -> tuple[Floats, Floats]:
    """The `cxcywh` boxes and clockwise radians that `turned_corners` makes these rectangles from."""
    along, across = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
    sides = np.column_stack([np.hypot(*along.T), np.hypot(*across.T)])
    return np.hstack([corners.mean(axis=1), sides]), np.arctan2(along[:, 1], along[:, 0])


def bounds_of(corners: Floats) -> Floats:
    box = np.empty((len(corners), 4))
    parallel_map(lambda rows: bound_quads(corners[rows], box[rows]), spans(len(corners), ROWS_AT_ONCE))
    return box


def areas_and_crossings(corners: Floats) -> tuple[Floats, Bools]:
    """A quad whose edges cross has the area of the one that its corners make in their right order."""
    area, is_crossed = np.empty(len(corners)), np.empty(len(corners), bool)
    marks = is_crossed.view(np.uint8)
    parallel_map(lambda rows: measure_quads(corners[rows], area[rows], marks[rows]), spans(len(area), ROWS_AT_ONCE))
    return area, is_crossed


def smallest_rectangles(corners: Floats) -> Floats:
    rectangles = np.empty(corners.shape)
    fit_rectangles(corners, rectangles)
    return rectangles


def has_rotation(corners: Floats) -> bool:
    """Whether any quad is not the same as the upright box around it. A sample usually settles that."""

    def has_one(quads: Floats) -> bool:
        return bool((areas_and_crossings(quads)[0] < UPRIGHT_SHARE * bounds_of(quads)[:, 2:].prod(axis=1)).any())

    return has_one(corners[evenly(len(corners), SAMPLE_ROWS)]) or has_one(corners)
