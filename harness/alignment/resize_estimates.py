"""First estimates of a resizing's numbers. Each pair of a box and an object in its image implies a value for each.

Pairs that belong together agree, and the others scatter.
"""

from collections.abc import Iterator

import numpy as np

from harness.alignment.resizings import Unknown
from harness.alignment.truth import Truth
from harness.core.arrays import Array, Floats, evenly
from harness.core.boxes import is_normalized
from harness.core.table import Table
from harness.support.frozen import frozen, lazy

SAME_SHAPE = 1.3  # A box's sides are within this factor of its object's, once the scale is taken out.
LOOSENESS = 0.15  # A box's edge lies within this share of a side from its object's.
LEAST_PAIRS = 3
DETECTRON_LIMIT = 1333 / 800  # Few images reach the limit of the longer side, so its search starts at the usual one.

Implied = tuple[Unknown, Floats, Floats]  # each pair's value, and by how much it may be off


@frozen
class _Pairs:
    """Each array has a row for each axis, or for each of a box's four numbers, and a column for each pair."""

    found: Floats
    true: Floats
    sides: Floats  # of the image

    @lazy
    def ratio(self) -> Floats:
        """Far corners show a scale much more exactly than sides do. Padding can only raise their ratio."""
        return (self.found[:2] + self.found[2:]) / (self.true[:2] + self.true[2:])

    @lazy
    def ratio_leeway(self) -> Floats:
        return LOOSENESS * self.found[2:] / (self.true[:2] + self.true[2:])

    def offset(self, scale: Floats | float) -> Floats:
        return self.found[:2] + self.found[2:] / 2 - scale * (self.true[:2] + self.true[2:] / 2)

    def of_same_shape(self, scale: Floats | float) -> _Pairs:
        growth = self.found[2:] / self.true[2:]
        kept = np.flatnonzero(np.logical_and(*((growth < scale * SAME_SHAPE) & (growth * SAME_SHAPE > scale))))
        return _Pairs(self.found[:, kept], self.true[:, kept], self.sides[:, kept])


def first_estimates(sample: Table, truth: Truth, most_pairs: int) -> dict[Unknown, float]:
    """Of those unknowns on which enough pairs agree."""
    rows, places = _pairs(sample.image, truth, most_pairs)
    pairs = _Pairs(sample.box.T[:, rows], truth.index.box[places].T, sample.images.sizes[sample.image[rows]].T)
    implied = (
        *_if_stretched(pairs.of_same_shape(pairs.ratio), is_normalized(sample.source.box)),
        *_if_in_proportion(pairs.of_same_shape(np.minimum(*pairs.ratio))),
        *_if_unscaled(pairs.of_same_shape(1)),
    )
    estimates = {name: value for name, values, leeway in implied if (value := _mode(values, leeway)) is not None}
    if "short side" in estimates:
        estimates["long limit"] = estimates["short side"] * DETECTRON_LIMIT
    return estimates


def _on_each_axis(names: tuple[Unknown, Unknown], values: Floats, leeway: Floats) -> Iterator[Implied]:
    return zip(names, values, leeway, strict=True)


def _if_stretched(pairs: _Pairs, are_fractions: bool) -> Iterator[Implied]:
    ratio, leeway, sides = pairs.ratio, pairs.ratio_leeway, pairs.sides
    yield from _on_each_axis(("x factor", "y factor"), ratio, leeway)
    yield from _on_each_axis(("width", "height"), ratio * sides, leeway * sides)
    if are_fractions:
        yield from _on_each_axis(("x divisor", "y divisor"), sides / ratio, leeway * sides / ratio**2)


def _if_in_proportion(pairs: _Pairs) -> Iterator[Implied]:
    sides, least = pairs.sides, np.minimum(*pairs.ratio)
    long, short, is_tall = np.maximum(*sides), np.minimum(*sides), sides[1] > sides[0]
    # The longer side is seldom padded.
    scale, leeway = (np.where(is_tall, own[1], own[0]) for own in (pairs.ratio, pairs.ratio_leeway))
    yield from (("factor", scale, leeway), ("least factor", least, leeway))
    yield from (("long side", scale * long, leeway * long), ("short side", scale * short, leeway * short))
    yield from _on_each_axis(("fitted width", "fitted height"), scale * sides, leeway * sides)
    offset = pairs.offset(least)
    yield from _on_each_axis(("left", "top"), offset, LOOSENESS * pairs.found[2:])
    yield from _on_each_axis(("canvas width", "canvas height"), 2 * offset + least * sides, pairs.ratio_leeway * sides)


def _if_unscaled(pairs: _Pairs) -> Iterator[Implied]:
    offset, leeway = pairs.offset(1), LOOSENESS * pairs.found[2:]
    yield from _on_each_axis(("x shift", "y shift"), offset, leeway)
    yield from _on_each_axis(("padded width", "padded height"), 2 * offset + pairs.sides, 2 * leeway)


def _pairs(image: Array, truth: Truth, most: int) -> tuple[Array, Array]:
    """Some of the boxes, each with every object of its image as a place in the index."""
    starts = truth.index.image_starts
    rows = np.flatnonzero(image < len(starts) - 1)
    counts = starts[image[rows] + 1] - starts[image[rows]]
    chosen = evenly(len(rows), max(len(rows) * most // max(int(counts.sum()), 1), 2 * LEAST_PAIRS))
    rows, counts = rows[chosen], counts[chosen]
    firsts = starts[image[rows]] - (np.cumsum(counts) - counts)
    return np.repeat(rows, counts), np.repeat(firsts, counts) + np.arange(counts.sum())


def _mode(values: Floats, leeway: Floats) -> float | None:
    """The middle of the most values that agree, each within its own leeway."""
    lows, highs, points = np.sort(values - leeway), np.sort(values + leeway), np.sort(values)
    if len(points) < LEAST_PAIRS:
        return None
    peak = points[(lows.searchsorted(points, "right") - highs.searchsorted(points)).argmax()]
    agreeing = np.sort(values[np.abs(values - peak) <= leeway])
    return float(agreeing[len(agreeing) // 2]) if len(agreeing) >= LEAST_PAIRS else None
