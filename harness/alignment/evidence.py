"""How well one reading of the predictions fits the ground truth, measured on their most confident boxes."""

import math
from collections.abc import Sequence

import numpy as np

from harness.alignment.truth import Truth
from harness.core.arrays import Array, Bools, Floats, Ints, distinct, evenly
from harness.core.table import Table
from harness.geometry.pairs import Pairs, find_pairs
from harness.support.frozen import frozen

MOST_BOXES = 400  # This measures a share to within a few percent.
POOL = 20_000  # The confident boxes are picked from so many rows, which keeps the cost flat.
ON_OBJECT = 0.5  # At this IoU a box overlaps an object, as under most protocols.
CLEARLY = 0.1  # A smaller gain in IoU comes from a pixel's shift, and counts for nothing.


def confident_rows(table: Table) -> Array:
    """The best fifth, within bounds: even a good model's other boxes are mostly noise."""
    if table.score is None:
        return evenly(len(table), MOST_BOXES)
    # Rows often come in blocks sorted by score, which even steps could fall in time with.
    pool = np.arange(len(table)) if len(table) <= POOL else distinct(np.arange(POOL) * 2_654_435_761 % len(table))
    count = min(max(len(pool) // 5, 30), MOST_BOXES)
    scores = table.score[pool]
    if len(pool) > count:
        is_high = ~(scores < np.partition(scores, -count)[-count])
        pool, scores = pool[is_high], scores[is_high]
    return np.sort(pool[np.argsort(-scores, kind="stable")[:count]])


@frozen
class Fit:
    pairs: Pairs  # across classes
    iou: Floats  # each box's best, or 0 if it overlaps no object

    @property
    def share(self) -> float:
        return float(np.mean(self.iou > 0)) if len(self.iou) else 0.0

    def on_class(self, truth: Truth, label: Ints) -> Bools:
        """Which boxes overlap an object of the class that they would have."""
        owner = self.pairs.detection
        right = np.zeros(len(self.iou), bool)
        right[owner[truth.table.label[self.pairs.object] == label[owner]]] = True
        return right


def measure_fit(truth: Truth, image: Array, box: Floats) -> Fit:
    """A negative image is unknown, and has no objects."""
    image = np.where(image < 0, len(truth.table.images), image).astype(np.int32)
    pairs = find_pairs(truth.index, image, None, np.ascontiguousarray(box), ON_OBJECT)
    return Fit(pairs, pairs.best()[0])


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
    return sum(math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(hits, trials + 1))
