"""Fitting to a model's boxes the resizing that they may have been saved under."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from harness.alignment.evidence import Fit, first_alike, measure_each
from harness.alignment.resize_estimates import first_estimates
from harness.alignment.resizings import OF_ANY_SIZE, OF_FRACTIONS, SHIFTED, WITH_SIZES, Resizing, Sides
from harness.alignment.truth import Truth
from harness.core.arrays import Array, Bools, Floats, evenly
from harness.core.boxes import is_normalized
from harness.core.table import Table
from harness.support.frozen import frozen

STEPS = (0, *(sign * step for step in (0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08) for sign in (1, -1)))
ROUNDS = 4
ROUND_PIXELS = (32, 1333, 100, 16, 50, 10, 4, 1)
ROUND_FACTORS = (1, 0.5, 0.25, 0.1, 0.05, 0.01, 0.001, 0.0001, 0.000001)
ROUND_LEADS = (1.3, 0.15)  # The rounder a number is, the larger the lead that it takes to pass it over.
FIRST_LOOK, HOPELESS = 40, 0.1  # An estimate that loses this much IoU a box on so many is not tried on the rest.
PROMISING = 0.03  # A first estimate is worth refining if it gains this much IoU on each box that it moves.

Start = tuple[Resizing, list[float]]  # a resizing with the first estimates of its numbers


@frozen
class Fitted:
    meaning: str
    box: Floats
    unknowns: int


def fitted_resizings(sample: Table, truth: Truth, current: Fit, most_pairs: int) -> list[Fitted]:
    """Those that fit better than `current` does, the simplest first."""
    sides = Sides(sample.images.sizes[sample.image])
    with np.errstate(all="ignore"):  # Empty boxes and unknown sizes give NaN, which agrees with nothing.
        estimates = first_estimates(sample, truth, most_pairs)
        starts = [
            (resizing, [estimates[name] for name in resizing.unknowns])
            for resizing in _resizings(sample, sides)
            if estimates.keys() >= set(resizing.unknowns)
        ]
        few = evenly(len(sample), FIRST_LOOK)
        gains = _gains(starts, sample.take(few), truth, current.iou[few])[0]
        starts = list(compress(starts, gains > -HOPELESS * len(few)))
        gains, counts = _gains(starts, sample, truth, current.iou)
        is_promising = gains > np.maximum(PROMISING * counts, gains.max(initial=1) / 2)
        found = [_refined(*start, sample, sides, truth) for start in compress(starts, is_promising)]
    return sorted(found, key=lambda own: own.unknowns)


def _gains(starts: Sequence[Start], sample: Table, truth: Truth, iou: Floats) -> tuple[Floats, Array]:
    """For each resizing, the IoU that it adds to the boxes that it moves, and how many those are."""
    if not starts:
        return np.empty(0), np.empty(0)
    sides = Sides(sample.images.sizes[sample.image])
    boxes = np.stack([resizing.undone(sample.box, sides, numbers) for resizing, numbers in starts])
    is_moved = moved(sample, boxes)
    overlaps = measure_each(truth, np.where(is_moved, sample.image, -1), boxes)
    return ((overlaps - iou) * is_moved).sum(axis=1), is_moved.sum(axis=1)


def moved(sample: Table, other: Floats) -> Bools:
    """Whether a box differs by more than conventions of pixels and rounding do. `other` may be a stack of readings."""
    least = np.maximum(0.03 * np.abs(sample.box[:, [2, 3, 2, 3]]), 0 if sample.normalized else 2)
    is_off = np.abs(other - sample.box) > least
    return np.asarray(is_off[..., 0] | is_off[..., 1] | is_off[..., 2] | is_off[..., 3])


def _resizings(sample: Table, sides: Sides) -> list[Resizing]:
    if sample.normalized:
        return list(OF_ANY_SIZE)
    if np.isnan(sides.both).all():
        return [*OF_ANY_SIZE, *SHIFTED]
    return [*(OF_FRACTIONS if is_normalized(sample.source.box) else ()), *WITH_SIZES, *OF_ANY_SIZE, *SHIFTED]


def _refined(resizing: Resizing, numbers: list[float], sample: Table, sides: Sides, truth: Truth) -> Fitted:
    """Each number in turn is moved to where the boxes overlap most, and then to the roundest that does as well."""

    def tried(place: int, values: Sequence[float]) -> Floats:
        trials = ([*numbers[:place], value, *numbers[place + 1 :]] for value in values)
        return measure_each(truth, sample.image, np.stack([resizing.undone(sample.box, sides, own) for own in trials]))

    for _ in range(ROUNDS):
        before = list(numbers)
        for place, name in enumerate(resizing.unknowns):
            reach = numbers[place] if name.endswith("factor") else max(abs(numbers[place]), 100)
            values = [numbers[place] + step * reach for step in STEPS]
            numbers[place] = values[tried(place, values).sum(axis=1).argmax()]
        if numbers == before:
            break
    for place, name in enumerate(resizing.unknowns):
        units = ROUND_FACTORS if name.endswith("factor") else ROUND_PIXELS
        values = [round(numbers[place] / unit) * unit for unit in units]
        numbers[place] = values[first_alike(tried(place, values), np.geomspace(*ROUND_LEADS, len(values)))]
    return Fitted(resizing.meaning.format(*numbers), resizing.undone(sample.box, sides, numbers), len(numbers))
