"""Scoring the same tables with pycocotools, translated so that its known faults do not count."""

import importlib.util
from functools import cache
from typing import Any

import numpy as np

from harness.core.arrays import Array, Floats
from harness.core.protocols import LARGEST_AREA, Protocol
from harness.core.results import Metrics
from harness.core.table import Table
from harness.evaluation.curves import defined_mean
from harness.evaluation.matching import Outcomes
from harness.evaluation.metrics import Reported, reported
from harness.geometry import shape_of

TOLERANCE = 1e-12
# Overrides that pycocotools has a parameter for, or that only change which rows it is given.
TRANSLATABLE = frozenset(
    "iou max_dets size_bands sigmas difficult crowd ignore_field duplicate_objects min_score round_scores "
    "round_corners only_classes only_images skip_unpredicted_images class_agnostic size_offset detection_area "
    "bad_images".split()
)


def applies(protocol: Protocol) -> bool:
    is_translatable = protocol.overrides().keys() <= TRANSLATABLE and protocol.crowd not in ("group", "missed")
    return protocol.name.startswith("coco") and is_translatable and bool(shape_of(protocol).coco_type)


def largest_difference(outcomes: Outcomes, metrics: Metrics, class_aps: Array) -> float:
    """Over every AP and AR, and every class's AP. Infinite if one side leaves undefined what the other does not."""
    protocol = outcomes.protocol
    wanted = {name: own for name, own in reported(protocol).items() if own.family in ("AP", "AR")}
    caps = [*(own.cap for own in wanted.values() if own.cap), protocol.max_dets or 2**31]
    precision, recall = _accumulated(outcomes, caps)  # by threshold, recall point, class, size band and cap

    def theirs(own: Reported) -> float:
        cells = precision if own.family == "AP" else recall
        cells = cells[..., own.subset : own.subset + 1, caps.index(own.cap) if own.cap else -1]
        return defined_mean(cells if own.threshold is None else cells[own.threshold])

    expected = np.array([*map(theirs, wanted.values()), *precision[..., 0, -1].mean(axis=(0, 1))])
    found = np.array([*(metrics[name] for name in wanted), *class_aps], np.float64)
    differences = np.nan_to_num(np.abs(expected - found), nan=np.inf)
    differences[np.isnan(expected) & np.isnan(found)] = 0
    return float(differences.max())


@cache
def _quiet(name: str) -> Any:
    """A copy of a module of pycocotools that does not print. The host's own copy and `sys.stdout` stay as they are."""
    spec: Any = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    vars(module)["print"] = lambda *_, **__: None
    spec.loader.exec_module(module)
    return module


def _accumulated(outcomes: Outcomes, caps: list[int]) -> tuple[Floats, Floats]:
    objects, table, protocol = outcomes.objects, outcomes.detections.table, outcomes.protocol
    shape, bands = shape_of(protocol), () if objects.table.normalized else protocol.size_bands
    edges = [[0, LARGEST_AREA], *([low, high] for _, low, high in bands)]
    true = _records(objects.table, protocol)
    for record, is_crowd, is_counted in zip(true, objects.is_crowd.tolist(), objects.counted.tolist(), strict=True):
        record |= {"iscrowd": int(is_crowd), "num_keypoints": 1}
        if not is_counted and shape.coco_type == "keypoints":
            record["num_keypoints"] = 0  # The area is part of the similarity, so it cannot be changed.
        elif not is_counted:
            record["area"] = 10 * LARGEST_AREA
    is_scored = np.ones(len(table), bool)
    if protocol.min_score is not None:
        is_scored &= outcomes.detections.score >= protocol.min_score
    if (on_kept_images := objects.on_kept_images(table)) is not None:
        is_scored &= on_kept_images
    found = _records(table.take(is_scored), protocol)

    def dataset(annotations: list[dict[str, Any]]) -> Any:
        coco = _quiet("pycocotools.coco").COCO()
        coco.dataset = {
            "images": [{"id": row + 1, "width": 0, "height": 0} for row in range(len(table.images))],
            "categories": [{"id": row + 1} for row in range(len(table.classes))],
            "annotations": annotations,
        }
        coco.createIndex()
        return coco

    run = _quiet("pycocotools.cocoeval").COCOeval(dataset(true), dataset(found), shape.coco_type)
    run.params.iouThrs, run.params.maxDets, run.params.areaRng = np.array(protocol.iou), caps, edges
    run.params.kpt_oks_sigmas = np.array(protocol.sigmas or ())
    run.evaluate()
    run.accumulate()
    precision, recall = (np.where(run.eval[name] == -1, np.nan, run.eval[name]) for name in ("precision", "recall"))
    return precision, recall


def _records(table: Table, protocol: Protocol) -> list[dict[str, Any]]:
    """Ids count from 1, and inverted boxes become empty."""
    columns = {
        "id": list(range(1, len(table) + 1)),
        "image_id": (table.image + 1).tolist(),
        "category_id": (table.label + 1).tolist(),
        "bbox": np.hstack([table.box[:, :2], np.maximum(table.box[:, 2:], 0)]).tolist(),
        "area": table.areas().tolist(),
    }
    if table.score is not None:
        columns["score"] = table.score.tolist()
    columns |= shape_of(protocol).coco_fields(table, protocol)
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
