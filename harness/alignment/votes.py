"""The table of overlapping pairs: for each object that was found, the class that the model gave it."""

import numpy as np

from harness.alignment.evidence import Fit, scattered
from harness.alignment.truth import Truth
from harness.core.arrays import Array, Bools, Ints, evenly
from harness.core.table import Table
from harness.support.frozen import frozen

MOST_VOTERS = 2500  # Two classes among eighty then have enough votes to show that they have changed places.


@frozen
class Votes:
    """The best-scored box on each object votes for the numberings that give it the object's class."""

    predicted: Ints
    true: Ints
    # A box may lie on objects of several classes, and is right if it has any of those.
    voter: Array
    overlapped: Ints

    def __len__(self) -> int:
        return len(self.predicted)

    def right(self, rows: Ints) -> Bools:
        """Which votes are right if each predicted class stands for the true one in `rows`."""
        is_right = np.zeros(len(self), bool)
        is_right[self.voter[rows[self.predicted[self.voter]] == self.overlapped]] = True
        return is_right

    def share(self, rows: Ints) -> float:
        return float(self.right(rows).sum() / max(len(self), 1))


def voting_rows(table: Table) -> Array:
    if table.score is None or len(table) <= MOST_VOTERS:
        return evenly(len(table), MOST_VOTERS)
    pool = table.score[scattered(len(table), max(MOST_VOTERS, len(table) // 200))]
    count = max(MOST_VOTERS * len(pool) // len(table), 1)
    rows = np.flatnonzero(table.score >= np.partition(pool, -count)[-count])
    return rows[evenly(len(rows), MOST_VOTERS)]


def votes_of(sample: Table, fit: Fit, truth: Truth) -> Votes:
    hits = np.flatnonzero(fit.iou > 0)
    if sample.score is not None:
        hits = hits[np.argsort(-sample.score[hits], kind="stable")]
    voters = hits[np.unique(fit.object[hits], return_index=True)[1]]
    place = np.full(len(sample), -1)
    place[voters] = np.arange(len(voters))
    voter, labels = place[fit.pairs.detection], truth.table.label
    return Votes(
        sample.label[voters], labels[fit.object[voters]], voter[voter >= 0], labels[fit.pairs.object[voter >= 0]]
    )
