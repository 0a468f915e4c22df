"""The overlap of rotated boxes: polygon IoU of the corners or of the smallest rectangles around them, and ProbIoU."""

import math
from dataclasses import replace

import numpy as np

from harness.core.arrays import Bools, Floats
from harness.core.boxes import to_xywh
from harness.core.protocols import Protocol
from harness.core.table import Table
from harness.findings import InputError
from harness.geometry._quads import quad_overlaps
from harness.geometry.pairs import ANY_OVERLAP, ObjectIndex, Pairs, find_pairs, index_boxes
from harness.geometry.quads import areas_and_crossings, bounds_of, smallest_rectangles, upright_corners
from harness.support.frozen import frozen
from harness.support.threads import parallel_map, spans

ROWS_PER_TASK = 65_536


def corners_of(table: Table) -> Floats:
    """A polygon of four points is a rotated box too, and so is an upright box."""
    if table.quads:
        return table.quads.corners
    corners = upright_corners(table.box)
    if table.masks:
        for row in np.flatnonzero(table.masks.present()).tolist():
            corners[row] = _four_corners(table, row)
    return corners


def _four_corners(table: Table, row: int) -> Floats:
    polygons = table.masks.polygons(row) if table.masks else []
    numbers = polygons[0] if len(polygons) == 1 else np.empty(0)
    is_closed = len(numbers) == 10 and (numbers[:2] == numbers[8:]).all()
    if len(numbers) != 8 and not is_closed:
        message = (
            f"{table.locate(np.array([row]))}: a mask that is no polygon of four corners, so it is no rotated box."
        )
        raise InputError.of("missing-shapes", f"{message} Pass --shape mask or --shape box.")
    return numbers[:8].reshape(4, 2)


def bounds(table: Table) -> tuple[Floats, Floats]:
    corners = corners_of(table)
    return bounds_of(corners), areas_and_crossings(corners)[0]


def outlines(table: Table) -> list[list[Floats]]:
    return [[quad[[0, 1, 2, 3, 0]]] for quad in corners_of(table)]


@frozen
class ObjectQuads:
    table: Table
    corners: Floats
    is_crowd: Bools
    measure: str


def _measured(corners: Floats, measure: str) -> Floats:
    return corners if measure == "usual" else smallest_rectangles(corners)


def prepare(objects: Table, is_crowd: Bools, protocol: Protocol) -> ObjectQuads:
    return ObjectQuads(objects, _measured(corners_of(objects), protocol.measure), is_crowd, protocol.measure)


def polygon_ious(pairs: Pairs, corners: Floats, object_corners: Floats) -> Floats:
    iou = np.empty(len(pairs.object))
    quad_overlaps(
        pairs.starts, pairs.object, corners, object_corners, np.zeros(len(object_corners), np.uint8), 0, 0, iou
    )
    return iou


def _reach(corners: Floats, measure: str, floor: float) -> Floats:
    """A box for each quad, such that two quads reach the floor only if their boxes meet."""
    box = bounds_of(corners)
    if measure != "ultralytics":
        return box
    # Along an axis, the Bhattacharyya distance is at least the squared gap over four times the sum of the variances.
    distance = -math.log(1 - (1 - floor) ** 2 + 5e-8)
    variances = (np.square(corners[:, 1] - corners[:, 0]) + np.square(corners[:, 3] - corners[:, 0])) / 12
    sides = np.maximum(4.001 * np.sqrt(max(distance, 0) * variances), box[:, 2:])  # A crowd goes by the true bounds.
    return to_xywh(np.hstack([box[:, :2] + box[:, 2:] / 2, sides]), "cxcywh")


def overlaps(objects: ObjectQuads, index: ObjectIndex, detections: Table, wanted: Bools | None, floor: float) -> Pairs:
    rows, given = index.row, corners_of(detections)
    near = index_boxes(
        objects.table.image[rows],
        None if index.across_classes else index.label,
        _reach(objects.corners[rows], objects.measure, floor),
        len(objects.table.images),
    )
    near = replace(near, row=rows[near.row])

    def overlap(span: slice) -> Pairs:
        corners, is_wanted = _measured(given[span], objects.measure), None if wanted is None else wanted[span]
        reach = _reach(corners, objects.measure, floor)
        pairs = find_pairs(near, detections.image[span], detections.label[span], reach, ANY_OVERLAP, is_wanted)
        values, is_crowd = np.empty(len(pairs.object)), objects.is_crowd.view(np.uint8)
        as_gaussians = objects.measure == "ultralytics"
        quad_overlaps(pairs.starts, pairs.object, corners, objects.corners, is_crowd, as_gaussians, floor, values)
        return replace(pairs, iou=values).where(values >= floor)

    return Pairs.joined(parallel_map(overlap, spans(len(detections), ROWS_PER_TASK)))
