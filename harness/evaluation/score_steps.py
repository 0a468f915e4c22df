"""WIDER FACE's curve, which has a point for each of many equal steps between the highest score and the lowest."""

import numpy as np

from harness.core.arrays import Array, Floats, Ints
from harness.core.protocols import Protocol
from harness.evaluation.curves import area_under
from harness.evaluation.matching import FALSE, HIT, Outcomes


def _step_ends(outcomes: Outcomes, span: slice, steps: int) -> Array:
    """How many of a class's ranked detections reach each step."""
    every = outcomes.detections.score
    lowest, extent = (every.min(), np.ptp(every) or 1.0) if len(every) else (0.0, 1.0)
    scaled = (outcomes.ranked_scores[span] - lowest) / extent
    return np.searchsorted(-scaled, -(1 - np.arange(1, steps + 1) / steps), "right")


def step_curves(
    outcomes: Outcomes, protocol: Protocol, weights: Ints, objects: Floats, subsets: list[int], cells: Array
) -> None:
    """Fill the cells of AP and final recall, by subset, threshold and class."""
    starts, ranked_weights = outcomes.detections.ranking.starts, weights[outcomes.detections.ranked_images]
    spans = {label: slice(starts[label], starts[label + 1]) for label in np.flatnonzero(objects.any(axis=0)).tolist()}
    ends = {label: _step_ends(outcomes, span, protocol.score_steps or 1) for label, span in spans.items()}
    for subset in subsets:
        for threshold in range(len(protocol.iou)):
            status = outcomes.status_in(subset, threshold)
            for label in np.flatnonzero(objects[subset]).tolist():
                true, false = (
                    np.cumulative_sum(
                        ranked_weights[spans[label]] * (status[spans[label]] == own), include_initial=True
                    )
                    for own in (HIT, FALSE)
                )
                points = ends[label][true[ends[label]] + false[ends[label]] > 0]
                precision, recall = true[points] / (true[points] + false[points]), true[points] / objects[subset, label]
                area = area_under(precision, recall, protocol.interpolation)
                cells[:, subset, threshold, label] = area, true[-1] / objects[subset, label]
