"""The shapes of YOLO rows: polygons are masks, those of four points are rotated boxes too, and poses are keypoints."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Floats
from harness.core.flags import NO_KEYPOINTS, OUTLINED
from harness.core.protocols import PERSON_SIGMAS
from harness.core.shapes import Masks, Quads, Ragged, ShapeColumn
from harness.core.table import Table
from harness.formats.build import malformed
from harness.support import limits


def with_polygons(table: Table, numbers: Floats, lengths: Array, wants_masks: bool) -> Table:
    """A row of four numbers is a box, which labellers mix in."""
    is_polygon = lengths > 4
    shapes: dict[str, ShapeColumn] = {}
    if (lengths == 8).all():
        shapes["rotated"] = Quads(numbers.reshape(-1, 4, 2))
    if wants_masks:
        shapes["mask"] = Masks.of_polygons(numbers[np.repeat(is_polygon, lengths)], lengths * is_polygon)
    return replace(table, flags=table.flags | is_polygon * np.uint8(OUTLINED), shapes=shapes)


def with_poses(table: Table, numbers: Floats, point_size: int, sigmas: tuple[float, ...] | None) -> Table:
    """With two numbers a point, only a negative one marks it as unlabelled."""
    if len(rows := np.flatnonzero(~(np.abs(numbers) <= limits.COORDINATE).all(axis=1))):
        raise malformed(table.locate(rows), f"a keypoint that is NaN, infinite or beyond {limits.COORDINATE:.0e}")
    points = numbers.reshape(len(table), -1, point_size)
    count = points.shape[1]
    if point_size == 2:
        points = np.dstack([points, (points >= 0).all(axis=2)])
        if count == len(PERSON_SIGMAS):  # Ultralytics takes only 17 points of three numbers for a person's.
            sigmas = sigmas or (1 / count,) * count
    is_unlabelled = ~(points[:, :, 2] > 0).any(axis=1) & (table.score is None)
    return replace(
        table,
        flags=table.flags | is_unlabelled * np.uint8(NO_KEYPOINTS),
        source=replace(table.source, sigmas=sigmas),
        shapes={"keypoints": Ragged.of(points.ravel(), np.full(len(table), 3 * count))},
    )
