"""AP and recall by subset, threshold and class."""

import numpy as np

from harness.core.arrays import Array, Floats, Ints
from harness.core.protocols import RECALL_GRIDS, Interpolation, Protocol
from harness.evaluation._curves import ALL_POINT, SAMPLED, TRAPEZOID, TRAPEZOID_RAMP, class_scores, curve_area
from harness.evaluation.matching import HIT, IGNORED, Lanes, Outcomes
from harness.evaluation.ranking import group_spans
from harness.support.threads import parallel_map

METHODS = {"all-point": ALL_POINT, "trapezoid": TRAPEZOID, "trapezoid-ramp": TRAPEZOID_RAMP}
ROWS_PER_TASK = 262_144
UNWEIGHTED = np.empty(0, np.int32)


def _method(interpolation: Interpolation) -> tuple[int, Floats]:
    return METHODS.get(interpolation, SAMPLED), np.array([*RECALL_GRIDS[interpolation], 0.0])


def curves_of(
    outcomes: Outcomes, protocol: Protocol, weights: Ints | None = None, subset: int | None = None
) -> tuple[Floats, Floats]:
    """AP and final recall by subset, threshold and class; NaN where there are no objects.

    With `weights`, each image counts as often as its weight says. With `subset`, the others are left undefined.
    """
    detections, matches = outcomes.detections, outcomes.matches
    subsets = range(len(outcomes.objects.subsets)) if subset is None else [subset]
    objects = outcomes.object_counts().astype(np.float64)
    if weights is not None:
        image, label, uncounted = outcomes.objects.counted_rows
        for place in subsets:
            objects[place] = np.bincount(label, weights.take(image) * (~uncounted >> place & 1), objects.shape[1])
    area, recall = np.full((2, len(objects), len(protocol.iou), objects.shape[1]), np.nan)
    method, grid = _method(protocol.interpolation)

    def score(task: tuple[int, Lanes, slice]) -> None:
        place, lanes, classes = task
        edges, cells = slice(classes.start, classes.stop + 1), (place, lanes.thresholds, classes)
        class_scores(
            class_starts=detections.ranking.starts[edges],
            outside=detections.outside,
            image=UNWEIGHTED if weights is None else detections.ranked_images,
            image_weight=UNWEIGHTED if weights is None else weights,
            contender_starts=matches.starts[edges],
            contender_at=matches.contenders,
            hit=lanes.hit,
            ignored=lanes.ignored,
            objects=objects[place, classes],
            subset=place,
            method=method,
            grid=grid,
            epsilon=protocol.precision_epsilon,
            area=area[cells],
            final_recall=recall[cells],
        )

    class_spans = group_spans(detections.ranking.starts, ROWS_PER_TASK)
    tasks = [(place, lanes, classes) for place in subsets for lanes in matches.lanes for classes in class_spans]
    # Few rows are not worth a thread, and the bootstrap shares out whole resamples.
    if len(detections.outside) < ROWS_PER_TASK // 8 or weights is not None:
        for task in tasks:
            score(task)
    else:
        parallel_map(score, tasks)
    # Without the images' sizes there are no size bands, so not even a class without objects scores 0 in them.
    unknown = slice(1, 1 + len(protocol.size_bands)) if outcomes.objects.table.normalized else slice(0)
    area, recall = (with_empty_classes(cells, outcomes, protocol) for cells in (area, recall))
    area[unknown] = recall[unknown] = np.nan
    return area, recall


def areas_of_statuses(status: Array, starts: Array, objects: Array, protocol: Protocol) -> Floats:
    """Each class's AP at one threshold, from the status of each ranked detection and the classes' counts of objects."""
    hits = np.flatnonzero(status == HIT).astype(np.int32)
    area, recall = np.full((2, 1, len(objects)), np.nan)
    method, grid = _method(protocol.interpolation)
    class_scores(
        class_starts=starts,
        outside=(status == IGNORED).view(np.uint8),
        image=UNWEIGHTED,
        image_weight=UNWEIGHTED,
        contender_starts=np.searchsorted(hits, starts).astype(np.int64),
        contender_at=hits,
        hit=np.ones(len(hits), np.ulonglong),
        ignored=np.zeros(len(hits), np.ulonglong),
        objects=objects.astype(np.float64),
        subset=0,
        method=method,
        grid=grid,
        epsilon=protocol.precision_epsilon,
        area=area,
        final_recall=recall,
    )
    return area[0]


def with_empty_classes(cells: Floats, outcomes: Outcomes, protocol: Protocol) -> Floats:
    """`--empty-classes zero` averages over the classes of both sides, less any that were left out."""
    if protocol.empty_classes == "skip":
        return cells
    kept, classes = outcomes.objects.kept_classes, len(outcomes.detections.table.classes)
    is_averaged = True if kept is None or protocol.class_agnostic else np.pad(kept, (0, classes - len(kept)))
    return np.where(np.isnan(cells) & is_averaged, 0.0, cells)


def defined_mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def area_under(precision: Floats, recall: Floats, interpolation: Interpolation) -> float:
    """AP of one curve, given in order of falling score."""
    return float(curve_area(np.pad(recall, (1, 2)), np.pad(precision, (1, 2)), *_method(interpolation)))
