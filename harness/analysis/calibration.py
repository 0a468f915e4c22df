"""Whether a score of 0.8 means that 80% of such detections are hits."""

import numpy as np

from harness.core.results import Columns, plain_list
from harness.evaluation.matching import HIT, IGNORED
from harness.evaluation.scored import Scored

BINS = 10


def reliability(scored: Scored) -> Columns:
    """Equal bins of score. Empty unless the scores are probabilities."""
    outcomes = scored.outcomes
    counted = outcomes.status != IGNORED
    scores, hits = outcomes.ranked_scores[counted], outcomes.status[counted] == HIT
    if outcomes.detections.table.score is None or not len(scores) or scores.min() < 0 or scores.max() > 1:
        return {name: [] for name in ("from", "to", "detections", "score", "precision")}
    edges = np.arange(BINS + 1) / BINS
    bins = np.searchsorted(edges[1:-1], scores, "right")
    counts = np.bincount(bins, minlength=BINS)
    with np.errstate(invalid="ignore"):
        score, precision = (plain_list(np.bincount(bins, values, BINS) / counts) for values in (scores, hits))
    return {
        "from": edges[:-1].tolist(),
        "to": edges[1:].tolist(),
        "detections": counts.tolist(),
        "score": score,
        "precision": precision,
    }


def expected_error(bins: Columns) -> float | None:
    """The gap between score and precision, averaged over the detections."""
    rows = [row for row in zip(bins["detections"], bins["score"], bins["precision"], strict=True) if row[0]]
    if not rows:
        return None
    return sum(count * abs(score - precision) for count, score, precision in rows) / sum(bins["detections"])
