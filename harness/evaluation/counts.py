"""Precision, recall and F1 from raw outcomes at the focus threshold. A confidence keeps the scores at or above it."""

from typing import Literal

import numpy as np

from harness.core.arrays import Array, Bools, Floats, gathered
from harness.core.results import Metrics, defined
from harness.evaluation.matching import FALSE, HIT, Outcomes


def ratios(hits: Array | np.integer, false: Array | np.integer, objects: Array) -> dict[str, Array]:
    with np.errstate(invalid="ignore", divide="ignore"):
        f1 = np.where(objects > 0, 2 * hits / (hits + false + objects), np.nan)
        return {"precision": hits / (hits + false), "recall": hits / objects, "F1": f1}


def reaching(sweep: dict[str, Array], measure: Literal["precision", "recall"], wanted: float) -> Metrics:
    """The most recall at a wanted precision, or the highest confidence with a wanted recall."""
    reached = np.flatnonzero(sweep[measure] >= wanted)
    if not len(reached):
        return {f"wanted_{measure}": wanted} | dict.fromkeys(sweep)
    at = reached[-1 if measure == "precision" else 0]
    return {f"wanted_{measure}": wanted, **{name: float(values[at]) for name, values in sweep.items()}}


def _hit_and_false_scores(outcomes: Outcomes) -> tuple[Floats, Floats]:
    """The first are sorted. The second have -inf for every other detection, which spares a copy."""
    scores = gathered(outcomes.detections.score, outcomes.detections.ranking.rows)
    hits = np.sort(scores[outcomes.status == HIT])
    scores[outcomes.status != FALSE] = -np.inf
    return hits, scores


def _sweep(hits: Floats, false: Floats, objects: Array) -> dict[str, Array]:
    false.sort()
    firsts = np.flatnonzero(np.diff(hits, prepend=-np.inf))
    confidences = hits[firsts]
    hit_counts, false_counts = len(hits) - firsts, len(false) - np.searchsorted(false, confidences)
    return {"confidence": confidences[::-1], **ratios(hit_counts[::-1], false_counts[::-1], objects)}


def sweep_of(outcomes: Outcomes) -> dict[str, Array]:
    """Pooled ratios at each score that a hit has, falling. Between two of these only false positives are added."""
    return _sweep(*_hit_and_false_scores(outcomes), outcomes.object_counts()[0].sum())


def best_f1(outcomes: Outcomes) -> float | None:
    """The highest confidence with the best F1."""
    (hits, false), objects = _hit_and_false_scores(outcomes), outcomes.object_counts()[0].sum()
    if not len(hits):
        return float(false.max()) if (outcomes.status == FALSE).any() else None
    # With more false positives than this, not even all the hits would reach the F1 of the median hit's confidence.
    # So only the most confident ones are sorted, which are usually a small part.
    found = len(hits) - len(hits) // 2
    at_median = 2 * found / (found + np.count_nonzero(false >= hits[-found]) + objects)
    too_many = int(2 * len(hits) / at_median - len(hits) - objects) + 2
    if too_many < len(false):
        false.partition(-too_many)
    sweep = _sweep(hits, false[-too_many:], objects)
    return float(sweep["confidence"][sweep["F1"].argmax()])


def confident(outcomes: Outcomes, confidence: float | None) -> Bools:
    """Which of the ranked detections a confidence keeps. None keeps all."""
    is_kept = outcomes.detections.score >= (-np.inf if confidence is None else confidence)
    return gathered(is_kept, outcomes.detections.ranking.rows)


def count_kept(outcomes: Outcomes, is_kept: Bools) -> tuple[Metrics, dict[str, Array]]:
    """Pooled, and per class."""
    kept, starts = np.flatnonzero(is_kept), outcomes.detections.ranking.starts
    status, objects = outcomes.status[kept], outcomes.object_counts()[0]
    hits, false = (np.diff(np.searchsorted(kept[status == outcome], starts)) for outcome in (HIT, FALSE))
    counts = {"TP": hits, "FP": false, "FN": objects - hits}
    pooled = {name: defined(float(value)) for name, value in ratios(hits.sum(), false.sum(), objects.sum()).items()}
    pooled |= {name: int(values.sum()) for name, values in counts.items()}
    return pooled, ratios(hits, false, objects) | counts
