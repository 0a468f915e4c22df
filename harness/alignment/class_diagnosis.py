"""Whether boxes that sit on objects have the wrong class so regularly that the numbering must be at fault."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from harness.alignment.evidence import Fit, gains, is_better
from harness.alignment.numberings import UNKNOWN, Numbering
from harness.alignment.truth import Truth
from harness.core.arrays import Bools, Ints
from harness.core.table import Table
from harness.findings import Finding, error, listed, quoted, warning
from harness.support.frozen import frozen

BEYOND_CHANCE = math.log(10_000)  # An error should stop a sound model less than once in so many runs.
MOSTLY_RIGHT = 0.9  # With this share of right classes, no other numbering can be much better.
SHIFT_FITS = 0.6  # Under the right shift, even a weak model names most of the objects that it finds.
SHIFT_GAINS = 0.15  # A shift that mends fewer of the votes may only reflect two classes that look alike.
OVERWHELMING = 20  # So many mended votes outweigh a number that the shift leaves out of range.
ENOUGH_GAINS = 4  # Fewer mended votes come about by chance in small sets.
ORDER_FITS = 0.75  # An order is fitted to the votes, so it must explain more of them than a shift.
WHOLESALE = 0.3  # A model's confusions do not move this share of the votes one to one.


@frozen
class Votes:
    """The confident boxes, each of which votes for the numberings that give it its object's class."""

    truth: Truth
    fit: Fit
    label: Ints  # as predicted

    @property
    def count(self) -> int:
        return int((self.fit.iou > 0).sum())

    def right(self, numbering: Numbering) -> Bools:
        return self.fit.on_class(self.truth, numbering.rows[self.label])

    def share(self, numbering: Numbering) -> float:
        return float(self.right(numbering).sum() / max(self.count, 1))


def diagnose_classes(
    table: Table, current: Numbering, others: Sequence[Numbering], used: Bools, votes: Votes, is_stated: bool
) -> list[Finding]:
    if not votes.count or votes.share(current) >= MOSTLY_RIGHT:
        return []
    found = _shifted(current, others, used, votes) or _permuted(table, current, votes)
    if not found:
        return []
    other, is_certain = found
    fix = (
        f"Pass --class-map {other.option}."
        if other.option
        else "Pass --classes with the model's own list, or --class-map FILE."
    )
    if table.classes.named and votes.truth.table.classes.positions is not None:
        fix += " Or the ground truth's class list has a line too many, or is out of order."
    message = (
        f"{table.source.path}: read as {other.meaning}, {votes.share(other):.0%} of the confident boxes on an object "
        f"have its class; as they are, {votes.share(current):.0%}. {fix}"
    )
    return [(error if is_certain and not is_stated else warning)("class-mismatch", message)]


def _shifted(
    current: Numbering, others: Sequence[Numbering], used: Bools, votes: Votes
) -> tuple[Numbering, bool] | None:
    if not others:
        return None
    right, best = votes.right(current), max(others, key=votes.share)
    better = votes.right(best)
    if votes.share(best) < SHIFT_FITS or not is_better(better, right, least=SHIFT_GAINS * votes.count):
        return None
    moved = np.unique(votes.label[better & ~right])
    # A model that calls everything by one class is bad, not shifted, unless that class has no objects at all.
    is_telling = len(moved) > 1 or not np.isin(current.rows[moved], votes.truth.table.label).any()
    is_likely = best.fits(used) or gains(better, right) >= OVERWHELMING
    if (current.rows[used] == UNKNOWN).any() and best.fits(used) and not current.fits(used):
        return best, True
    if gains(better, right) < 2:  # One vote is no pattern.
        return None
    return best, is_telling and is_likely and gains(better, right) >= ENOUGH_GAINS


def _permuted(table: Table, current: Numbering, votes: Votes) -> tuple[Numbering, bool] | None:
    """Each predicted class goes to the class that most of its boxes lie on, one to one."""
    true, on_object = votes.truth.table, votes.fit.iou > 0
    tally = Counter(
        zip(votes.label[on_object].tolist(), true.label[votes.fit.pairs.best()[1][on_object]].tolist(), strict=True)
    )
    matched: dict[int, int] = {}
    for (own, theirs), _ in tally.most_common():
        if own not in matched and theirs not in matched.values():
            matched[own] = theirs
    totals = np.bincount(votes.label[on_object])
    moved = {
        own: to for own, to in matched.items() if current.rows[own] != to and tally[own, to] >= ORDER_FITS * totals[own]
    }
    rows = current.rows.copy()
    rows[list(moved)] = list(moved.values())
    pairs = [f"{quoted(table.classes.names[own])} is {quoted(true.classes.names[to])}" for own, to in moved.items()]
    other = Numbering(rows, current.names, f"another order ({listed(pairs)})")
    right, better = votes.right(current), votes.right(other)
    spare = gains(better, right) - len(moved)  # Each class's first box fits by construction.
    if len(moved) < 2 or spare < ENOUGH_GAINS or votes.share(other) < ORDER_FITS or not is_better(better, right):
        return None
    is_wholesale = gains(better, right) >= WHOLESALE * votes.count
    if not is_wholesale and not {int(current.rows[own]) for own in moved} & set(moved.values()):
        return None  # No two classes have changed places, so the model is only weak at some rare ones.
    surprise = spare * math.log(max(len({theirs for _, theirs in tally}), 2))
    return other, is_wholesale and surprise >= BEYOND_CHANCE and not table.classes.named
