"""Fitting to a model's boxes the resizing that they may have been saved under."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from harness.alignment.evidence import Fit, first_alike, measure_each
from harness.alignment.resize_estimates import first_estimates
from harness.alignment.resizings import (
    OF_ANY_SIZE,
    OF_UNSIZED_FRACTIONS,
    SHIFTED,
    STRIDES,
    Resizing,
    Sides,
    Unknown,
    of_fractions,
    of_pixels,
)
from harness.alignment.truth import Truth
from harness.core.arrays import Array, Bools, Floats, evenly
from harness.core.boxes import is_normalized
from harness.core.table import Table
from harness.support.frozen import frozen

# In each pass, a number is tried at these shares above and below its value.
STEPS = (0, *(sign * step for step in (0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08) for sign in (1, -1)))
SEARCH_PASSES = 4
# A number is rounded to the first of these units that fits as well. Detectron2 and MMDetection limit a side to 1333.
ROUND_PIXELS = (32, 1333, 100, 16, 50, 10, 4, 1)
ROUND_FACTORS = (1, 0.5, 0.25, 0.1, 0.05, 0.01, 0.001, 0.0001, 0.000001)
ROUND_LEADS = (1.3, 0.15)  # The rounder a number is, the larger the lead that it takes to pass it over.
NEAR = 0.85  # An estimate with this share of the best gain may do as well once it is refined.
MOST_REFINED = 4
MOST_NEIGHBOURS = 100_000  # In dense images fewer boxes are fitted, so that they meet about so many objects in all.
FIRST_LOOK, HOPELESS = 40, 0.1  # An estimate that loses this much IoU a box on so many is not tried on the rest.
PROMISING = 0.01  # A first estimate is worth refining if it gains this much IoU on each box that it moves.

Start = tuple[Resizing, list[float]]  # a resizing with the first estimates of its numbers


@frozen
class Fitted:
    meaning: str
    box: Floats
    unknowns: int
    is_usual: bool  # whether networks take such an input, so that chance would seldom hit on it


def fitted_resizings(sample: Table, truth: Truth, current: Fit, most_pairs: int) -> list[Fitted]:
    """Those that fit better than `current` does, the simplest first."""
    sides = Sides(sample.images.sizes[sample.image])
    resizings, neighbours = _resizings(sample, sides), np.pad(np.diff(truth.index.image_starts), (0, 1))
    rows = evenly(len(sample), MOST_NEIGHBOURS // max(int(neighbours.take(sample.image, mode="clip").mean()), 1) + 10)
    part, iou = sample.take(rows), current.iou[rows]
    with np.errstate(all="ignore"):  # Empty boxes and unknown sizes give NaN, which agrees with nothing.
        estimates = first_estimates(sample, truth, most_pairs)
        starts = [start for own in resizings if not own.is_variant for start in _starts(own, estimates)]
        if not _promising(starts, part, truth, iou):
            return []
        starts = [start for own in resizings for start in _starts(own, estimates, or_round=True)]
        refined = [(own, _refined(own, numbers, part, truth)) for own, numbers in _promising(starts, part, truth, iou)]
        found = [
            Fitted(
                own.meaning.format(*numbers), own.undone(sample.box, sides, numbers), len(numbers), _is_usual(numbers)
            )
            for own, numbers in refined
        ]
    return sorted(found, key=lambda own: (own.unknowns, not own.is_usual))


def _is_usual(numbers: Sequence[float]) -> bool:
    return len(numbers) < 2 and all(number > 0 and number % STRIDES[0] == 0 for number in numbers)


def _starts(resizing: Resizing, estimates: dict[Unknown, float], or_round: bool = False) -> list[Start]:
    """Padding raises the estimate of a side, so the round ones just below it are worth a try too."""
    if resizing.guesses:
        return [(resizing, [guess]) for guess in resizing.guesses]
    if not estimates.keys() >= set(resizing.unknowns):
        return []
    numbers = [estimates[name] for name in resizing.unknowns]
    if not or_round or resizing.unknowns[:1] not in (("long side",), ("short side",)):
        return [(resizing, numbers)]
    side = round(numbers[0] / STRIDES[0]) * STRIDES[0]
    return [(resizing, [own * to / numbers[0] for own in numbers]) for to in (numbers[0], side, side - STRIDES[0])]


def _promising(starts: list[Start], sample: Table, truth: Truth, iou: Floats) -> list[Start]:
    """The few that gain most, and the first few that come near those, with one start for each resizing."""
    few = evenly(len(sample), FIRST_LOOK)
    starts = list(compress(starts, _gains(starts, sample.take(few), truth, iou[few])[0] > -HOPELESS * len(few)))
    gains, counts = _gains(starts, sample, truth, iou)
    best = gains.max(initial=1)
    rising = np.argsort(gains, kind="stable").tolist()
    best_start = {starts[row][0].meaning: row for row in rising if gains[row] > max(PROMISING * counts[row], best / 2)}
    rows = sorted(best_start.values(), key=rising.index)
    simplest = sorted((row for row in rows if gains[row] > NEAR * best), key=lambda row: (len(starts[row][1]), row))
    return [starts[row] for row in sorted({*rows[-MOST_REFINED:], *simplest[:MOST_REFINED]})]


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
        return [*OF_ANY_SIZE, *OF_UNSIZED_FRACTIONS]
    if np.isnan(sides.both).all():
        return [*OF_ANY_SIZE, *SHIFTED]
    return [*(of_fractions() if is_normalized(sample.source.box) else ()), *of_pixels(), *OF_ANY_SIZE, *SHIFTED]


def _refined(resizing: Resizing, numbers: list[float], sample: Table, truth: Truth) -> list[float]:
    """Each number in turn is moved to where the boxes overlap most, and then to the roundest that does as well."""
    sides = Sides(sample.images.sizes[sample.image])

    def tried(place: int, values: Sequence[float]) -> Floats:
        trials = ([*numbers[:place], value, *numbers[place + 1 :]] for value in values)
        return measure_each(truth, sample.image, np.stack([resizing.undone(sample.box, sides, own) for own in trials]))

    for _ in range(SEARCH_PASSES):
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
    return numbers
