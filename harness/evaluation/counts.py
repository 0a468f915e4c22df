"""Precision, recall and F1 from raw outcomes at the focus threshold. A confidence keeps the scores at or above it."""

import numpy as np

from harness.core.results import Metrics, defined
from harness.core.table import Array, Bools, Floats
from harness.evaluation._counts import count_by_step
from harness.evaluation.matching import FALSE, HIT, Outcomes
from harness.support.arrays import taken
from harness.support.frozen import frozen, lazy


def ratios(hits: Array, false: Array, objects: Array) -> dict[str, Array]:
    with np.errstate(invalid="ignore", divide="ignore"):
        f1 = np.where(objects > 0, 2 * hits / (hits + false + objects), np.nan)
        return {"precision": hits / (hits + false), "recall": hits / objects, "F1": f1}


@frozen
class Sweep:
    """Pooled counts at each score that a hit has, falling. Between two of these only false positives are added."""

    outcomes: Outcomes

    @lazy
    def steps(self) -> tuple[Floats, Array, Array]:
        """The confidences, and the hits and false positives at each."""
        status, detections = self.outcomes.status, self.outcomes.detections
        rows, score = detections.ranking.rows, detections.score
        hit_scores = taken(score, rows[np.flatnonzero(status == HIT)])
        falling = -np.sort(-hit_scores, kind="stable")  # merges the classes' runs
        ends = np.flatnonzero(np.diff(falling, append=-np.inf))
        confidence, false = falling[ends], np.zeros(len(ends) + 1, np.longlong)
        count_by_step(rows, status, FALSE, score, confidence, false)
        return confidence, ends + 1, np.cumsum(false[:-1])

    @lazy
    def ratios(self) -> dict[str, Array]:
        return ratios(*self.steps[1:], self.outcomes.object_counts()[0].sum())

    def best_f1(self) -> float | None:
        """The highest confidence with the best F1."""
        if len(self.steps[0]):
            return float(self.steps[0][self.ratios["F1"].argmax()])
        false = self.outcomes.ranked_scores[self.outcomes.status == FALSE]
        return float(false.max()) if len(false) else None

    def reaching(self, measure: str, wanted: float) -> Metrics:
        """The most recall at a wanted precision, or the highest confidence with a wanted recall."""
        reached = np.flatnonzero(self.ratios[measure] >= wanted)
        if not len(reached):
            return {f"wanted_{measure}": wanted, "confidence": None} | dict.fromkeys(self.ratios)
        at = reached[-1 if measure == "precision" else 0]
        found = {name: float(values[at]) for name, values in self.ratios.items()}
        return {f"wanted_{measure}": wanted, "confidence": float(self.steps[0][at]), **found}


def confident(outcomes: Outcomes, confidence: float | None) -> Bools:
    """Which of the ranked detections a confidence keeps. None keeps all."""
    is_kept = outcomes.detections.score >= (-np.inf if confidence is None else confidence)
    return taken(is_kept, outcomes.detections.ranking.rows)


def count_at(outcomes: Outcomes, confidence: float | None) -> tuple[Metrics, dict[str, Array]]:
    """Pooled, and per class."""
    kept, starts = np.flatnonzero(confident(outcomes, confidence)), outcomes.detections.ranking.starts
    status, objects = outcomes.status[kept], outcomes.object_counts()[0]
    hits, false = (np.diff(np.searchsorted(kept[status == outcome], starts)) for outcome in (HIT, FALSE))
    counts = {"TP": hits, "FP": false, "FN": objects - hits}
    pooled = {name: defined(float(value)) for name, value in ratios(hits.sum(), false.sum(), objects.sum()).items()}
    pooled |= {name: int(values.sum()) for name, values in counts.items()}
    return pooled | {"confidence": confidence}, ratios(hits, false, objects) | counts
