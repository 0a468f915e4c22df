"""How closely each object is found, whatever the scores: its best IoU with any prediction of its class."""

from itertools import pairwise

import numpy as np

from harness.core.arrays import Floats
from harness.core.results import Columns, plain_list
from harness.evaluation.matching import Outcomes, overlap
from harness.evaluation.scored import Scored


def best_ious(outcomes: Outcomes, floor: float) -> Floats:
    """By object; 0 below `floor`. Caps do not apply, as they go by score, but a minimum score does."""
    detections, least = outcomes.detections, outcomes.protocol.min_score
    pairs = overlap(outcomes.objects, detections.table, floor, None if least is None else detections.score >= least)
    best = np.zeros(len(outcomes.objects.table))
    np.maximum.at(best, pairs.object, pairs.iou)
    return best


def localisation_bands(scored: Scored) -> Columns:
    """Per class, the objects in each band and the share at or above each edge. An edge belongs to the band above."""
    outcomes, edges = scored.outcomes, scored.extras.localisation_edges
    objects = outcomes.objects
    names, bands = objects.table.classes.names, len(edges) + 1
    band = np.searchsorted(edges, best_ious(outcomes, edges[0])[objects.counted], "right")
    cells = objects.table.label[objects.counted] * bands + band
    counts = np.bincount(cells, minlength=len(names) * bands).reshape(-1, bands)
    totals = counts.sum(axis=1)
    headings = ["missed", *(f"{low:g}-{high:g}" for low, high in pairwise(edges)), f"{edges[-1]:g}+"]
    columns: Columns = {
        "class": list(names),
        "objects": totals.tolist(),
        **dict(zip(headings, counts.T.tolist(), strict=True)),
    }
    with np.errstate(invalid="ignore"):
        return columns | {
            f">={edge:g}": plain_list(counts[:, 1 + at :].sum(axis=1) / totals) for at, edge in enumerate(edges)
        }
