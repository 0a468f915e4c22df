"""AP and recall by band, threshold and class."""

import numpy as np

from harness.core.protocols import RECALL_GRIDS, Protocol
from harness.core.table import Array, Floats, Ints
from harness.evaluation._curves import ALL_POINT, SAMPLED, TRAPEZOID, TRAPEZOID_RAMP, class_scores, curve_area
from harness.evaluation.matching import Lanes, Matches, Outcomes
from harness.evaluation.ranking import group_spans
from harness.support.frozen import frozen
from harness.support.threads import parallel_map

METHODS = {"all-point": ALL_POINT, "trapezoid": TRAPEZOID, "trapezoid-ramp": TRAPEZOID_RAMP}
ROWS_PER_TASK = 262_144
UNWEIGHTED = np.empty(0, np.int32)


@frozen
class Tally:
    """All that a curve needs to know of the outcomes."""

    class_starts: Array
    outside: Array
    matches: Matches
    objects: Array  # counts by band and class

    @classmethod
    def of(cls, outcomes: Outcomes) -> "Tally":
        detections = outcomes.detections
        return cls(detections.ranking.starts, detections.outside, outcomes.matches, outcomes.object_counts())


def _method(interpolation: str) -> tuple[int, Floats]:
    return METHODS.get(interpolation, SAMPLED), np.array([*RECALL_GRIDS[interpolation], 0.0])


def cell_scores(
    tally: Tally, protocol: Protocol, image: Ints = UNWEIGHTED, image_weight: Ints = UNWEIGHTED
) -> tuple[Floats, Floats]:
    """AP and final recall by band, threshold and class; NaN where there are no objects.

    With `image`, each ranked detection's, a detection counts as often as its image's weight says.
    """
    matches, objects = tally.matches, tally.objects.astype(np.float64)
    area = np.full((len(objects), matches.lanes[-1].thresholds.stop, objects.shape[1]), np.nan)
    recall = area.copy()
    rules = (*_method(protocol.interpolation), protocol.precision_epsilon)

    def score(task: tuple[int, Lanes, slice]) -> None:
        band, lanes, classes = task
        edges, cells = slice(classes.start, classes.stop + 1), (band, lanes.thresholds, classes)
        ranked = (tally.class_starts[edges], tally.outside, image, image_weight)
        contenders = (matches.starts[edges], matches.contenders, lanes.hit, lanes.ignored)
        class_scores(*ranked, *contenders, objects[band, classes], band, *rules, area[cells], recall[cells])

    class_spans = group_spans(tally.class_starts, ROWS_PER_TASK)
    tasks = [
        (band, lanes, classes) for band in range(len(objects)) for lanes in matches.lanes for classes in class_spans
    ]
    if len(tally.outside) < ROWS_PER_TASK // 8 or len(image_weight):  # too little to share, or shared by the caller
        for task in tasks:
            score(task)
    else:
        parallel_map(score, tasks)
    return area, recall


def area_under(precision: Floats, recall: Floats, interpolation: str) -> float:
    """AP of one curve, given in order of falling score."""
    return float(curve_area(np.pad(recall, (1, 2)), np.pad(precision, (1, 2)), *_method(interpolation)))
