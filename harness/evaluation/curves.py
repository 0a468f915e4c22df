"""AP, recall and miss rates by subset, threshold and class."""

import numpy as np

from harness.core.arrays import Array, Floats, Ints
from harness.core.protocols import RECALL_GRIDS, Interpolation, Protocol
from harness.evaluation._curves import (
    ALL_POINT,
    MISS_RATE,
    SAMPLED,
    TRAPEZOID,
    TRAPEZOID_RAMP,
    TRAPEZOID_RAW,
    class_scores,
    curve_area,
)
from harness.evaluation.matching import HIT, IGNORED, Lanes, Outcomes
from harness.evaluation.ranking import group_spans
from harness.evaluation.scope import unscored_classes
from harness.support.deferred import deferred
from harness.support.threads import parallel_map

METHODS = {
    "all-point": ALL_POINT,
    "trapezoid": TRAPEZOID,
    "trapezoid-ramp": TRAPEZOID_RAMP,
    "trapezoid-raw": TRAPEZOID_RAW,
}
FALSE_PER_IMAGE = (0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1.0)  # Miss rates are read at these.
ROWS_PER_TASK = 262_144
UNWEIGHTED = np.empty(0, np.int32)

_slot_curves = deferred("evaluation.by_object", "slot_curves")
_step_curves = deferred("evaluation.score_steps", "step_curves")


def _method(interpolation: Interpolation) -> tuple[int, Floats]:
    return METHODS.get(interpolation, SAMPLED), np.array([*RECALL_GRIDS[interpolation], 0.0])


def curves_of(
    outcomes: Outcomes, protocol: Protocol, weights: Ints | None = None, subset: int | None = None
) -> tuple[Floats, Floats]:
    """AP and final recall by subset, threshold and class; NaN where there are no objects.

    With `weights`, each image counts as often as its weight says. With `subset`, the others are left undefined.
    """
    subsets, objects, cells = _blank(outcomes, weights, subset)
    if protocol.matcher == "by-object" or protocol.score_steps:
        fill = _step_curves if protocol.score_steps else _slot_curves
        by_image = np.ones(len(outcomes.detections.table.images), np.int32) if weights is None else weights
        fill(outcomes, protocol, by_image, objects, subsets, cells)
    else:
        _fill_by_rank(outcomes, protocol, weights, objects, subsets, cells, *_method(protocol.interpolation))
    # Without the images' sizes there are no size bands, so not even a class without objects scores 0 in them.
    unknown = slice(1, 1 + len(protocol.size_bands)) if outcomes.objects.table.normalized else slice(0)
    area, recall = (with_empty_classes(own, outcomes, protocol) for own in cells)
    area[unknown] = recall[unknown] = np.nan
    return area, recall


def miss_rates_of(outcomes: Outcomes, protocol: Protocol, weights: Ints | None, subset: int | None) -> Floats:
    """The log-average miss rate, in the same cells."""
    subsets, objects, cells = _blank(outcomes, weights, subset)
    images = outcomes.objects.image_count_with(outcomes.detections.table)
    rates, side = np.arange(images + 1) / images, "right" if protocol.miss_rate_rank == "last-within" else "left"
    allowed = np.searchsorted(rates, (*FALSE_PER_IMAGE, 0.0), side) - 1.0  # type: ignore[call-overload]
    _fill_by_rank(outcomes, protocol, weights, objects, subsets, cells, MISS_RATE, allowed)
    return cells[0]


def _blank(outcomes: Outcomes, weights: Ints | None, subset: int | None) -> tuple[list[int], Floats, Floats]:
    """The subsets to score, the weight of the objects by subset and class, and two undefined values for each cell."""
    subsets = list(range(len(outcomes.objects.subsets))) if subset is None else [subset]
    objects = outcomes.object_counts().astype(np.float64)
    if weights is not None:
        image, label, uncounted = outcomes.objects.counted_rows
        for place in subsets:
            objects[place] = np.bincount(label, weights.take(image) * (~uncounted >> place & 1), objects.shape[1])
    return subsets, objects, np.full((2, len(objects), len(outcomes.protocol.iou), objects.shape[1]), np.nan)


def _fill_by_rank(
    outcomes: Outcomes,
    protocol: Protocol,
    weights: Ints | None,
    objects: Floats,
    subsets: list[int],
    values: Floats,
    method: int,
    grid: Floats,
) -> None:
    detections, matches, (area, recall) = outcomes.detections, outcomes.matches, values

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
    kept, classes = outcomes.objects.kept_classes, outcomes.detections.table.classes
    is_averaged = np.ones(len(classes), bool)
    if kept is not None and not protocol.class_agnostic:
        is_averaged = np.pad(kept, (0, len(classes) - len(kept)))
    if (is_unscored := unscored_classes(classes, protocol, kept)) is not None:
        is_averaged &= ~is_unscored
    return np.where(np.isnan(cells) & is_averaged, 0.0, cells)


def defined_mean(values: Array, class_weights: Floats | None = None) -> float:
    """With weights, the last axis is that of the classes."""
    is_known = ~np.isnan(values)
    if class_weights is None:
        return float(values[is_known].mean()) if is_known.any() else np.nan
    weights = np.broadcast_to(class_weights, values.shape)[is_known]
    return float(values[is_known] @ weights / weights.sum()) if weights.any() else np.nan


def area_under(precision: Floats, recall: Floats, interpolation: Interpolation) -> float:
    """AP of one curve, given in order of falling score."""
    return float(curve_area(np.pad(recall, (1, 2)), np.pad(precision, (1, 2)), *_method(interpolation)))
