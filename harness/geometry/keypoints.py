"""Keypoints: the box around them, and their similarity, which stands in for IoU."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.core.boxes import to_xywh
from harness.core.table import Floats, Ragged, Table
from harness.findings import InputError
from harness.geometry._shapes import keypoint_similarities
from harness.geometry.pairs import Pairs
from harness.support.threads import parallel_map, spans

ROWS_PER_TASK = 16_384


def checked_points(table: Table, count: int | None, may_lack: bool = False) -> Ragged:
    """The table's keypoints, with `count` of them on every row, or as many as the first row has."""
    points = table.keypoints or Ragged.of(np.zeros(1), np.zeros(len(table), np.int64))
    lengths = points.ends - points.starts
    lacking = np.flatnonzero(lengths == 0)
    if len(lacking) and (not may_lack or len(lacking) == len(table)):
        raise InputError.of("missing-shapes", f"{table.locate(lacking)}: no keypoints, which this protocol needs.")
    expected = 3 * (count or int(lengths[:1].sum()) // 3)
    if len(wrong := np.flatnonzero((lengths != expected) & (lengths > 0))):
        raise InputError.of(
            "bad-keypoints",
            f"{table.locate(wrong)}: {lengths[wrong[0]]} numbers for keypoints, not {expected} (x, y and visibility "
            f"for each of {expected // 3}). For another skeleton, pass --sigmas with one value for each point.",
        )
    return points


def extents(table: Table) -> Floats:
    points = checked_points(table, None)
    numbers = points.values[points.starts[:, None] + np.arange(points.ends[0] - points.starts[0])]
    xs, ys = numbers[:, 0::3], numbers[:, 1::3]
    return to_xywh(np.column_stack([xs.min(axis=1), ys.min(axis=1), xs.max(axis=1), ys.max(axis=1)]), "xyxy")


def keypoint_pairs(
    candidates: Pairs, detections: Table, objects: Table, sigmas: Sequence[float], floor: float
) -> Pairs:
    found, true = checked_points(detections, len(sigmas)), checked_points(objects, len(sigmas), may_lack=True)
    variances, area, similarity = (np.array(sigmas) * 2) ** 2, objects.areas(), np.empty(len(candidates.object))

    def compare(rows: slice) -> None:
        starts = candidates.starts[rows.start : rows.stop + 1]
        theirs = (true.values, true.starts, true.ends, objects.box, area)
        keypoint_similarities(
            starts, candidates.object, found.values, found.starts[rows], *theirs, variances, floor, similarity
        )

    parallel_map(compare, spans(len(detections), ROWS_PER_TASK))
    return replace(candidates, iou=similarity).where(similarity >= floor)
