"""Precision, recall and F1 from raw outcomes at the focus threshold. A confidence keeps the scores at or above it."""

from typing import Literal

import numpy as np

from harness.core.arrays import Array, Bools, Floats
from harness.core.results import Metrics, defined
from harness.evaluation.matching import FALSE, HIT, Outcomes


def ratios(hits: Array, false: Array, objects: Array) -> dict[str, Array]:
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


def _sorted_scores(outcomes: Outcomes, outcome: int) -> Floats:
    """Rising, of the ranked detections with this outcome."""
    scores = outcomes.ranked_scores[outcomes.status == outcome]
    scores.sort()
    return scores


def sweep_of(outcomes: Outcomes) -> dict[str, Array]:
    """Pooled ratios at each score that a hit has, falling. Between two of these only false positives are added."""
    hits, false = _sorted_scores(outcomes, HIT), _sorted_scores(outcomes, FALSE)
    firsts = np.flatnonzero(np.diff(hits, prepend=-np.inf))
    confidences = hits[firsts]
    hit_counts, false_counts = len(hits) - firsts, len(false) - np.searchsorted(false, confidences)
    objects = outcomes.object_counts()[0].sum()
    return {"confidence": confidences[::-1], **ratios(hit_counts[::-1], false_counts[::-1], objects)}


def best_f1(sweep: dict[str, Array], outcomes: Outcomes) -> float | None:
    """The highest confidence with the best F1."""
    if len(sweep["confidence"]):
        return float(sweep["confidence"][sweep["F1"].argmax()])
    false = _sorted_scores(outcomes, FALSE)
    return float(false[-1]) if len(false) else None


def confident(outcomes: Outcomes, confidence: float | None) -> Bools:
    """Which of the ranked detections a confidence keeps. None keeps all."""
    return outcomes.ranked_scores >= (-np.inf if confidence is None else confidence)


def count_at(outcomes: Outcomes, confidence: float | None) -> tuple[Metrics, dict[str, Array]]:
    """Pooled, and per class."""
    kept, starts = np.flatnonzero(confident(outcomes, confidence)), outcomes.detections.ranking.starts
    status, objects = outcomes.status[kept], outcomes.object_counts()[0]
    hits, false = (np.diff(np.searchsorted(kept[status == outcome], starts)) for outcome in (HIT, FALSE))
    counts = {"TP": hits, "FP": false, "FN": objects - hits}
    pooled = {name: defined(float(value)) for name, value in ratios(hits.sum(), false.sum(), objects.sum()).items()}
    pooled |= {name: int(values.sum()) for name, values in counts.items()}
    return pooled, ratios(hits, false, objects) | counts
