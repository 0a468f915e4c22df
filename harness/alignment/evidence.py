"""How well one reading of the predictions fits the ground truth, measured on their most confident boxes."""

import math
from collections.abc import Sequence

import numpy as np

from harness.alignment.truth import Truth
from harness.core.arrays import Array, Floats, Ints, distinct, evenly
from harness.core.boxes import boxes_in_units
from harness.core.table import Table
from harness.geometry.pairs import Pairs, find_pairs
from harness.support.frozen import frozen

MOST_BOXES = 400  # This measures a share to within a few percent.
POOL = 20_000  # The confident boxes are picked from so many rows, which keeps the cost flat.
ON_OBJECT = 0.5  # At this IoU a box overlaps an object, as under most protocols.
CLEARLY = 0.1  # A smaller gain in IoU comes from a pixel's shift, and counts for nothing.
NO_LOSS, UNSURE_LOSS = 0.001, 0.05  # Readings are alike within this much IoU a box, or within more if it may be chance.
FALSE_ALARM = 1e-4  # An error should stop a sound model less often than this.


def scattered(count: int, most: int) -> Array:
    """Rows often come in blocks sorted by score, which even steps could fall in time with."""
    return np.arange(count) if count <= most else distinct(np.arange(most) * 2_654_435_761 % count)


def confident_rows(table: Table, objects: int = 0, most: int = MOST_BOXES) -> Array:
    """The best fifth, or as many as there are objects, within bounds. Even a good model's others are mostly noise."""
    if table.score is None:
        return evenly(len(table), most)
    pool = scattered(len(table), POOL)
    count = min(max(len(pool) // 5, objects, 30), most)
    scores = table.score[pool]
    if len(pool) > count:
        is_high = ~(scores < np.partition(scores, -count)[-count])
        pool, scores = pool[is_high], scores[is_high]
    return np.sort(pool[np.argsort(-scores, kind="stable")[:count]])


@frozen
class Fit:
    pairs: Pairs  # across classes
    iou: Floats  # each box's best, or 0 if it overlaps no object
    object: Ints  # the one that it has that IoU with, or -1

    @property
    def share(self) -> float:
        return float(np.mean(self.iou > 0)) if len(self.iou) else 0.0


def _pairs(truth: Truth, image: Array, box: Floats) -> Pairs:
    """A negative image is unknown, and has no objects."""
    image = np.where(image < 0, len(truth.table.images), image).astype(np.int32)
    return find_pairs(truth.index, image, None, np.ascontiguousarray(box), ON_OBJECT)


def measure_fit(truth: Truth, image: Array, box: Floats) -> Fit:
    pairs = _pairs(truth, image, box)
    return Fit(pairs, *pairs.best())


def measure_each(truth: Truth, image: Array, readings: Floats) -> Floats:
    """For a stack of readings of the same rows, each box's best IoU under each."""
    shape = readings.shape[:2]
    pairs = _pairs(truth, np.broadcast_to(image, shape).ravel(), readings.reshape(-1, 4))
    iou, paired = np.zeros(shape), pairs.paired
    iou.flat[paired] = np.maximum.reduceat(pairs.iou, pairs.starts[paired])
    return iou


def lead(gain: Floats, group: Array | None = None) -> float:
    """The sum of the gains, in the standard errors that it would have if each group's were as likely a loss."""
    if group is not None:
        gain = np.asarray(np.bincount(np.unique(group, return_inverse=True)[1], gain), float)
    return float(gain.sum() / max(np.sqrt(np.square(gain).sum()), 1e-9))


def first_alike(overlaps: Floats, least_lead: Floats | float) -> int:
    """The first of these readings over which the best has no such lead, in standard errors."""
    best = overlaps[overlaps.sum(axis=1).argmax()]
    losses = (best - overlaps).sum(axis=1) / max(int((best > 0).sum()), 1)
    is_unsure = np.array([lead(best - own) for own in overlaps]) < least_lead
    return int(np.argmax(losses <= np.where(is_unsure, UNSURE_LOSS, NO_LOSS)))


def gains(quality: Array, other: Array) -> int:
    """How many boxes fit clearly better than under the other reading. Qualities are IoUs or truth values."""
    return int((quality > other + CLEARLY).sum())


def is_better(quality: Array, other: Array, least: float = 1) -> bool:
    """Chance favours either reading alike, so the gains must be several times the losses."""
    gained = gains(quality, other)
    return gained >= least and gained > 4 * gains(other, quality)


def clear_winner(qualities: Sequence[Array], least: float = 1) -> int | None:
    """The reading that is better than every other, if there is one."""
    best = max(range(len(qualities)), key=lambda index: qualities[index].sum())
    others = (other for index, other in enumerate(qualities) if index != best)
    return best if all(is_better(qualities[best], other, least) for other in others) else None


def chance_of_at_least(hits: int, trials: int, rate: float) -> float:
    if hits <= 0 or rate >= 1:
        return 1.0
    counts = np.arange(1, trials + 1)
    ways = np.cumsum(np.log((trials - counts + 1) / counts))
    return float(
        np.exp(ways + counts * math.log(max(rate, 1e-12)) + (trials - counts) * math.log1p(-rate))[hits - 1 :].sum()
    )


def overlaps_under(readings: tuple[Table, ...], rows: Ints, truth: Truth) -> list[Floats]:
    """For each reading, the IoUs of one sample of rows under a join of images."""
    chosen = distinct(np.concatenate([confident_rows(table) for table in readings]))
    true, overlaps = truth.table, []
    sizes = true.images.sizes[np.maximum(rows, 0)]
    sizes = np.where(np.isnan(sizes), readings[0].images.sizes, sizes)
    for sample in (table.take(chosen) for table in readings):
        overlaps.append(measure_fit(truth, rows[sample.image], boxes_in_units(sample, true.normalized, sizes)).iou)
    return overlaps


def best_overlaps(table: Table, truth: Truth, rows: Ints) -> Floats:
    return np.max(overlaps_under((table, *table.rivals), rows, truth), axis=0)
