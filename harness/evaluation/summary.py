"""A protocol's named figures, overall and per class."""

import numpy as np

from harness.core.protocols import Protocol
from harness.core.results import Metrics, defined
from harness.core.table import Array, Bools, Floats
from harness.evaluation.curves import Tally, cell_scores
from harness.evaluation.matching import HIT, IGNORED, Outcomes
from harness.support.arrays import taken
from harness.support.frozen import frozen

SMALLER_CAPS = (1, 10)
_BITS_SET = np.array([octet.bit_count() for octet in range(256)], np.uint8)


@frozen
class Summary:
    """NaN stands for undefined."""

    metrics: dict[str, float]
    per_class: dict[str, Floats]
    by_threshold: Floats  # AP over all sizes

    def defined_metrics(self) -> Metrics:
        """With None for NaN."""
        return {name: defined(value) for name, value in self.metrics.items()}


def defined_mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def averaged_classes(outcomes: Outcomes) -> Bools:
    """The classes that `--empty-classes zero` averages over: the ground truth's, less any that were left out."""
    objects = outcomes.objects
    own = len(objects.table.classes)
    kept = objects.kept_classes
    if kept is None or outcomes.protocol.class_agnostic:
        kept = np.ones(own, bool)
    return np.pad(kept, (0, len(outcomes.detections.table.classes) - own))


def with_empty_classes(cells: Floats, outcomes: Outcomes, protocol: Protocol) -> Floats:
    if protocol.empty_classes == "skip":
        return cells
    return np.where(np.isnan(cells) & averaged_classes(outcomes), 0.0, cells)


def summarize(outcomes: Outcomes, protocol: Protocol | None = None) -> Summary:
    """`protocol` may differ from that of the outcomes in the rules that come after matching."""
    protocol = protocol or outcomes.protocol
    scores = cell_scores(Tally.of(outcomes), protocol)
    area, recall = (with_empty_classes(cells, outcomes, protocol) for cells in scores)
    singles = protocol.single_thresholds()
    bands = {name: band + 1 for band, (name, _, _) in enumerate(protocol.size_bands)}

    def family(prefix: str, cells: Floats) -> dict[str, float]:
        by_band = {
            prefix + name: defined_mean(cells[band]) if band < len(cells) else np.nan for name, band in bands.items()
        }
        by_threshold = {prefix + name: defined_mean(cells[0, index]) for name, index in singles.items()}
        return (by_threshold if prefix == "AP" or protocol.summary == "keypoints" else {}) | by_band

    metrics = {"AP": defined_mean(area[0])} | family("AP", area)
    per_class = {"AP": area[0].mean(axis=0)} | {f"AP{name}": area[0, index] for name, index in singles.items()}
    if protocol.summary == "lvis":
        known = list(outcomes.objects.table.classes.frequencies or ())
        frequency = np.array(known + [""] * (area.shape[2] - len(known)))
        metrics |= {f"AP{group}": defined_mean(area[0][:, frequency == group]) for group in "rcf"}
    if protocol.summary == "coco":
        for cap in SMALLER_CAPS:
            if protocol.max_dets is None or cap < protocol.max_dets:
                capped = with_empty_classes(_recall_within(outcomes, cap), outcomes, protocol)
                metrics[f"AR{cap}"] = defined_mean(capped)
    if protocol.summary in ("coco", "lvis", "keypoints"):
        cap_name = {"coco": protocol.max_dets, "lvis": protocol.max_dets_per_image}.get(protocol.summary) or ""
        metrics |= {f"AR{cap_name}": defined_mean(recall[0])} | family("AR", recall)
        per_class[f"AR{cap_name}"] = recall[0].mean(axis=0)
    if protocol.summary == "ultralytics":
        per_class["P"], per_class["R"] = _ultralytics_precision_recall(outcomes)
        metrics |= {name: defined_mean(per_class[name]) for name in "PR"}
    return Summary(metrics, per_class, np.array([defined_mean(cells) for cells in area[0]]))


def _recall_within(outcomes: Outcomes, cap: int) -> Floats:
    """Recall per class, over the thresholds, with the best `cap` detections of each image and class."""
    matches = outcomes.matches
    within = np.flatnonzero(taken(outcomes.detections.place_in_image, matches.contenders) < cap)
    hits = np.zeros(len(within) + 1, np.int32)
    for lanes in matches.lanes:
        words = lanes.hit[within]
        words &= np.ulonglong((1 << lanes.width) - 1)
        for octet in range((lanes.width + 7) // 8):
            hits[1:] += _BITS_SET[words.astype("<u8", copy=False).view(np.uint8)[octet::8]]
    found = np.diff(np.cumsum(hits)[np.searchsorted(within, matches.starts)])
    objects = outcomes.object_counts()[0] * len(outcomes.protocol.iou)
    return np.divide(found, objects, out=np.full(len(found), np.nan), where=objects > 0)


def _ultralytics_precision_recall(outcomes: Outcomes) -> tuple[Floats, Floats]:
    """Each class's precision and recall at the one confidence where the smoothed mean F1 peaks."""
    objects, starts = outcomes.object_counts()[0], outcomes.detections.ranking.starts
    present = np.flatnonzero(objects)
    confidences = np.linspace(0, 1, 1000)
    precision, recall = np.zeros((2, len(present), len(confidences)))
    for row, label in enumerate(present):
        span = slice(starts[label], starts[label + 1])
        counted = outcomes.status[span] != IGNORED
        if counted.any():
            hits, falling = np.cumsum(outcomes.status[span][counted] == HIT), -outcomes.ranked_scores[span][counted]
            recall[row] = np.interp(-confidences, falling, hits / objects[label], left=0)
            precision[row] = np.interp(-confidences, falling, hits / np.arange(1, len(hits) + 1), left=1)
    per_class = np.full((2, len(objects)), np.nan)
    if len(present):
        f1 = (2 * precision * recall / (precision + recall + 1e-16)).mean(axis=0)
        best = np.convolve(np.pad(f1, 50, mode="edge"), np.full(101, 1 / 101), mode="valid").argmax()
        per_class[:, present] = precision[:, best], recall[:, best]
    return per_class[0], per_class[1]
