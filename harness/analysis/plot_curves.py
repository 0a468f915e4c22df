"""Curves to draw, at the focus threshold: the precision envelope against recall, and F1 against confidence."""

import numpy as np

from harness.core.arrays import Floats
from harness.core.protocols import RECALL_GRIDS
from harness.core.results import Columns
from harness.evaluation._curves import envelope
from harness.evaluation.matching import HIT, IGNORED
from harness.evaluation.scored import Scored

RECALLS = np.array(RECALL_GRIDS["101-point"])
CONFIDENCES = np.linspace(0, 1, 51)


def class_curves(scored: Scored) -> Columns:
    """A row for each class with objects, after one with no name: their mean precision, and the pooled F1.

    Scores outside 0 to 1 have no F1 curve.
    """
    outcomes = scored.outcomes
    objects, starts = outcomes.object_counts()[0], outcomes.detections.ranking.starts
    all_scores = outcomes.ranked_scores
    present = np.flatnonzero(objects)
    if outcomes.detections.table.score is None or not len(present):
        return {"class": [], "precision": [], "F1": []}
    precision = np.zeros((len(objects), len(RECALLS)))
    found, kept = np.zeros((2, len(objects), len(CONFIDENCES)))
    for label in np.flatnonzero(np.diff(starts)):
        span = slice(starts[label], starts[label + 1])
        counted = outcomes.status[span] != IGNORED
        hits = np.cumsum(outcomes.status[span][counted] == HIT)
        envelope(curve := hits / np.arange(1, len(hits) + 1))
        precision[label] = np.append(curve, 0)[np.searchsorted(hits / max(objects[label], 1), RECALLS)]
        kept[label] = counts = np.searchsorted(-all_scores[span][counted], -CONFIDENCES, "right")
        found[label] = np.pad(hits, (1, 0))[counts]
    f1 = [
        2 * found.sum(axis=0) / (kept.sum(axis=0) + objects.sum()),
        *(2 * found[present] / (kept[present] + objects[present, None])),
    ]
    are_probabilities = bool(((all_scores >= 0) & (all_scores <= 1)).all())

    def rounded(curves: list[Floats]) -> list[list[float]]:
        return np.round(curves, 4).tolist()

    return {
        "class": [None, *(outcomes.detections.table.classes.names[label] for label in present.tolist())],
        "precision": rounded([precision[present].mean(axis=0), *precision[present]]),
        "F1": rounded(f1) if are_probabilities else [[] for _ in f1],
    }
