"""Scoring the same tables with pycocotools, translated so that its known faults do not count."""

import io
import threading
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from harness.core.protocols import LARGEST_AREA, Protocol
from harness.core.table import Floats, Table
from harness.evaluation.matching import Outcomes
from harness.evaluation.objects import band_edges
from harness.evaluation.summary import SMALLER_CAPS, Summary, defined_mean

TOLERANCE = 1e-12
IOU_TYPES = {"box": "bbox", "mask": "segm", "keypoints": "keypoints"}
# Overrides that pycocotools has a parameter for, or that only change which rows it is given.
TRANSLATABLE = frozenset(
    "iou max_dets size_bands sigmas difficult crowd ignore_field duplicate_objects min_score round_scores "
    "round_corners only_classes only_images skip_unpredicted_images class_agnostic".split()
)
_STANDARD_OUTPUT = threading.Lock()  # pycocotools prints, and the redirection is for the whole process


def applies(protocol: Protocol) -> bool:
    is_translatable = protocol.overrides().keys() <= TRANSLATABLE and protocol.crowd != "group"
    return protocol.name.startswith("coco") and is_translatable


def largest_difference(outcomes: Outcomes, ours: Summary) -> float:
    """Over every figure and every class's AP. Infinite if one side leaves undefined what the other does not."""
    protocol = outcomes.protocol
    names_caps = protocol.summary != "keypoints"  # there, the 50 of AR50 is a threshold
    caps = [cap for cap in SMALLER_CAPS if names_caps and f"AR{cap}" in ours.metrics and cap != protocol.max_dets]
    caps.append(protocol.max_dets or 2**31)
    precision, recall = _accumulated(outcomes, caps)  # by threshold, recall point, class, band and cap
    theirs = {"AP": precision[..., 0, -1], "AR": recall[..., 0, -1]}
    for name, index in protocol.single_thresholds().items():
        theirs |= {f"AP{name}": precision[index, ..., 0, -1], f"AR{name}": recall[index, ..., 0, -1]}
    theirs |= {f"AR{cap}": recall[..., 0, index] for index, cap in enumerate(caps) if names_caps}
    for band, (name, _, _) in enumerate(protocol.size_bands, 1):
        theirs |= {f"AP{name}": precision[..., band : band + 1, -1], f"AR{name}": recall[..., band : band + 1, -1]}
    class_aps = precision[..., 0, -1].mean(axis=(0, 1))
    expected = np.array([*(defined_mean(theirs[name]) for name in ours.metrics), *class_aps])
    found = np.array([*ours.metrics.values(), *ours.per_class["AP"]])
    differences = np.nan_to_num(np.abs(expected - found), nan=np.inf)
    differences[np.isnan(expected) & np.isnan(found)] = 0
    return float(differences.max())


def _accumulated(outcomes: Outcomes, caps: list[int]) -> tuple[Floats, Floats]:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    objects, table, protocol = outcomes.objects, outcomes.detections.table, outcomes.protocol
    edges = np.clip(band_edges(protocol, objects.table), 0, LARGEST_AREA)
    true = _records(objects.table, protocol)
    for record, is_crowd, is_counted in zip(true, objects.is_crowd.tolist(), objects.counted.tolist(), strict=True):
        record |= {"iscrowd": int(is_crowd), "num_keypoints": 1}
        if not is_counted and protocol.overlap == "keypoints":
            record["num_keypoints"] = 0  # the area is part of the similarity, so it cannot be changed
        elif not is_counted:
            record["area"] = 10 * LARGEST_AREA
    is_scored = np.ones(len(table), bool)
    if protocol.min_score is not None:
        is_scored &= outcomes.detections.score >= protocol.min_score
    if (on_kept_images := objects.on_kept_images(table)) is not None:
        is_scored &= on_kept_images
    found = _records(table.take(is_scored), protocol)

    def dataset(annotations: list[dict[str, Any]]) -> Any:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": row + 1, "width": 0, "height": 0} for row in range(len(table.images))],
            "categories": [{"id": row + 1} for row in range(len(table.classes))],
            "annotations": annotations,
        }
        coco.createIndex()
        return coco

    with _STANDARD_OUTPUT, redirect_stdout(io.StringIO()):
        run: Any = COCOeval(dataset(true), dataset(found), IOU_TYPES[protocol.overlap])
        run.params.iouThrs, run.params.maxDets, run.params.areaRng = np.array(protocol.iou), caps, edges.tolist()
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
    if protocol.overlap == "mask":
        from harness.geometry.masks import rasterize

        masks = rasterize(table)
        columns["segmentation"] = [
            {"size": size, "counts": masks.text[row].tobytes()} for row, size in enumerate(masks.size.tolist())
        ]
    if protocol.overlap == "keypoints" and table.keypoints:
        none = [0] * 3 * len(protocol.sigmas or ())
        columns["keypoints"] = [table.keypoints[row].tolist() or none for row in range(len(table))]
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
