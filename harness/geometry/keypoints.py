"""Keypoints: the box around them, and their similarity, which stands in for IoU."""

from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.arrays import Bools, Floats
from harness.core.boxes import to_xywh
from harness.core.protocols import PERSON_SIGMAS, Protocol
from harness.core.shapes import Ragged
from harness.core.table import Table
from harness.findings import InputError
from harness.geometry._keypoints import keypoint_similarities
from harness.geometry.pairs import ObjectIndex, Pairs, candidate_pairs
from harness.support.frozen import frozen
from harness.support.threads import parallel_map, spans

ROWS_PER_TASK = 16_384
# Ultralytics takes this share of a box for the area of its object, and keeps its divisors above 0 by the other number.
BOX_SHARE, EPSILON = 0.53, 1e-7


def _checked_points(table: Table, count: int | None, may_lack: bool = False) -> Ragged:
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


def _poses(table: Table) -> Floats:
    """The x and y of each row's points."""
    points = _checked_points(table, None)
    numbers = points.values[points.starts[:, None] + np.arange(points.ends[0] - points.starts[0])]
    return numbers.reshape(len(table), -1, 3)[:, :, :2]


def bounds(table: Table) -> tuple[Floats, None]:
    xs, ys = np.moveaxis(_poses(table), 2, 0)
    return to_xywh(np.column_stack([xs.min(axis=1), ys.min(axis=1), xs.max(axis=1), ys.max(axis=1)]), "xyxy"), None


def middles(table: Table) -> Floats:
    """The mean of each pose's points, without those at or before the origin, where unknown ones are put."""
    poses = _poses(table)
    is_known = (poses > 0).any(axis=2, keepdims=True)
    with np.errstate(invalid="ignore", over="ignore"):
        return poses.sum(axis=1, where=is_known) / is_known.sum(axis=1)


def sigmas_for(objects: Table, protocol: Protocol) -> tuple[float, ...]:
    """Where the protocol has none, the dataset's; or else COCO's for 17 points, and equal ones for any other number."""
    if sigmas := protocol.sigmas or objects.source.sigmas:
        return sigmas
    count = int((objects.keypoints.ends - objects.keypoints.starts).max(initial=0)) // 3 if objects.keypoints else 0
    return PERSON_SIGMAS if count in (0, len(PERSON_SIGMAS)) else (1 / count,) * count


def fits(predictions: Table, protocol: Protocol) -> bool:
    """Whether every row has a pose, with the protocol's number of points if it has one."""
    points = predictions.keypoints
    if points is None or not protocol.sigmas:
        return points is not None and bool(points.present().all())
    return bool((points.ends - points.starts == 3 * len(protocol.sigmas)).all())


def outlines(table: Table) -> list[list[Floats]]:
    """Each point is a line of no length. Those that are not labelled are left out."""
    poses = [table.keypoints[row].reshape(-1, 3) if table.keypoints else np.empty((0, 3)) for row in range(len(table))]
    return [[np.array([point[:2]] * 2) for point in pose if point[2] > 0 or table.score is not None] for pose in poses]


def coco_fields(table: Table, protocol: Protocol) -> dict[str, list[Any]]:
    points, unlabelled = table.keypoints, [0] * 3 * len(protocol.sigmas or ())
    return {"keypoints": [points[row].tolist() or unlabelled for row in range(len(table))]} if points else {}


@frozen
class ObjectPoses:
    points: Ragged
    box: Floats
    area: Floats
    variances: Floats
    factor: Floats | None = None  # by which each object's similarity is multiplied


def prepare(objects: Table, _: Bools, protocol: Protocol) -> ObjectPoses:
    sigmas = np.array(sigmas_for(objects, protocol))
    points = _checked_points(objects, len(sigmas), may_lack=True)
    if protocol.measure != "ultralytics":
        return ObjectPoses(points, objects.box, objects.areas(), (sigmas * 2) ** 2)
    labelled = np.zeros(len(objects))
    rows = np.flatnonzero(points.present())
    labelled[rows] = (points.values[points.starts[rows, None] + np.arange(2, 3 * len(sigmas), 3)] > 0).sum(axis=1)
    area = BOX_SHARE * objects.box_areas() + EPSILON
    return ObjectPoses(points, objects.box, area, (sigmas * 2) ** 2, labelled / (labelled + EPSILON))


def overlaps(objects: ObjectPoses, index: ObjectIndex, detections: Table, wanted: Bools | None, floor: float) -> Pairs:
    candidates = candidate_pairs(index, detections, wanted)
    found, similarity = _checked_points(detections, len(objects.variances)), np.empty(len(candidates.object))

    def compare(rows: slice) -> None:
        keypoint_similarities(
            pair_starts=candidates.starts[rows.start : rows.stop + 1],
            pair_object=candidates.object,
            points=found.values,
            starts=found.starts[rows],
            object_points=objects.points.values,
            object_starts=objects.points.starts,
            object_ends=objects.points.ends,
            object_box=objects.box,
            object_area=objects.area,
            variances=objects.variances,
            floor=floor,
            similarity=similarity,
        )

    parallel_map(compare, spans(len(detections), ROWS_PER_TASK))
    if objects.factor is not None:
        similarity *= objects.factor[candidates.object]
    return replace(candidates, iou=similarity).where(similarity >= floor)
