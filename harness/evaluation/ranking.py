"""The order in which detections are matched and counted."""

from itertools import pairwise

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints
from harness.evaluation._ranking import places_in_image, sort_buckets, spread_keys
from harness.support.frozen import frozen
from harness.support.threads import parallel_map

ROWS_PER_TASK = 131_072
ROWS_PER_BUCKET = 8192  # on average, so that a bucket fits the cache and threads can share a large group
NO_TIE_BREAK = np.empty(0, np.int32)


@frozen
class Ranking:
    """Rows by group, then by falling score. Group `g` is `rows[starts[g]:starts[g + 1]]`."""

    rows: Ints
    starts: Array

    def places(self) -> Array:
        """Each detection's place within its group, from 0."""
        return np.arange(len(self.rows)) - np.repeat(self.starts[:-1], np.diff(self.starts))

    def places_in_image(self, image: Ints, images: int) -> Ints:
        place = np.empty(len(self.rows), np.int32)

        def count(groups: slice) -> None:
            places_in_image(self.rows, self.starts[groups.start : groups.stop + 1], image, images, place)

        parallel_map(count, group_spans(self.starts))
        return place

    def where(self, keep: Bools) -> Ranking:
        return Ranking(self.rows[keep], self.starts - np.searchsorted(np.flatnonzero(~keep), self.starts))


def group_spans(starts: Array, size: int = ROWS_PER_TASK) -> list[slice]:
    """The groups, cut into runs of about `size` rows for threads to share."""
    cuts = sorted({0, len(starts) - 1, *np.searchsorted(starts, np.arange(size, starts[-1], size)).tolist()})
    return [slice(first, end) for first, end in pairwise(cuts)]


def rank(rows: Ints, group: Ints, groups: int, score: Floats, tie_break: Ints = NO_TIE_BREAK) -> Ranking:
    """Rank the given rows. Equal scores go by `tie_break`, if given, and then by row. `rows` is overwritten."""
    if not len(rows):
        return Ranking(rows, np.zeros(groups + 1, np.int64))
    bucket_bits = (len(rows) // groups // ROWS_PER_BUCKET).bit_length()
    starts, keys = np.zeros((groups << bucket_bits) + 1, np.longlong), np.empty(len(rows), np.ulonglong)
    spread_keys(rows, group, score, score.max(), score.min(), bucket_bits, starts, keys)

    def sort(buckets: slice) -> None:
        sort_buckets(starts[buckets.start : buckets.stop + 1], keys, score, tie_break, rows)

    parallel_map(sort, group_spans(starts))
    return Ranking(rows, starts[:: 1 << bucket_bits].astype(np.int64))
