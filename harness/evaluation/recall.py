"""Recall under a smaller cap than that of the matching, and precision and recall as Ultralytics prints them."""

import numpy as np

from harness.core.arrays import Floats
from harness.evaluation.matching import HIT, IGNORED, Outcomes

_BITS_SET = np.array([octet.bit_count() for octet in range(256)], np.uint8)


def recall_within(outcomes: Outcomes, cap: int) -> Floats:
    """Recall per class, over the thresholds, with the best `cap` detections of each image and class."""
    matches = outcomes.matches
    within = np.flatnonzero(outcomes.detections.place_in_image.take(matches.contenders) < cap)
    hits = np.zeros(len(within) + 1, np.int32)
    for lanes in matches.lanes:
        words = lanes.hit[within]
        words &= np.ulonglong((1 << lanes.width) - 1)
        for octet in range((lanes.width + 7) // 8):
            hits[1:] += _BITS_SET[words.astype("<u8", copy=False).view(np.uint8)[octet::8]]
    found = np.diff(np.cumsum(hits)[np.searchsorted(within, matches.starts)])
    objects = outcomes.object_counts()[0] * len(outcomes.protocol.iou)
    return np.divide(found, objects, out=np.full(len(found), np.nan), where=objects > 0)


def ultralytics_precision_recall(outcomes: Outcomes) -> tuple[Floats, Floats]:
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
