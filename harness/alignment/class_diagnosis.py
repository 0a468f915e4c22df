"""Whether boxes that sit on objects have the wrong class so regularly that the numbering must be at fault."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from harness.alignment.evidence import FALSE_ALARM, chance_of_at_least, gains, is_better
from harness.alignment.numberings import DROPPED, UNKNOWN, Numbering
from harness.alignment.votes import Votes
from harness.core.arrays import Bools, Ints
from harness.support.frozen import frozen

LIKELY = 0.01  # What chance gives less often than this is worth a warning.
ENOUGH_GAINS = 4  # Fewer mended votes come about by chance in small sets.
SHIFT_FITS = 0.6  # Few votes show a shift only if it makes this share of them right.
ORDER_FITS = 0.25  # An order that makes fewer of the moved classes' votes right is not the model's own.
LOOK_ALIKE = 0.025  # A sound model seldom fails altogether to tell two classes apart.
MOST_WAYS = 10**250  # A larger count would not fit a float.

Moves = dict[int, int]  # For some predicted classes, the true class that each should stand for.


@frozen
class Mismatch:
    """A numbering that fits the votes better. Both it and `current` give the true class of each predicted one."""

    rows: Ints
    current: Ints
    used: Bools  # the classes that are predicted
    votes: Votes
    is_certain: bool
    numbering: Numbering | None = None  # if an option selects it

    @property
    def moved(self) -> Bools:
        return np.asarray(self.used & (self.rows != self.current))

    @property
    def is_whole(self) -> bool:
        """Whether the votes place every class. Where most are out of order, one without votes could be any."""
        used, votes = self.used, self.votes
        backing = np.bincount(votes.predicted[votes.right(self.rows)], minlength=len(used))[used]
        after, before = (set(rows[used & (rows >= 0)].tolist()) for rows in (self.rows, self.current))
        is_wholesale = self.moved.sum() > used.sum() / 3
        return len(after) >= len(before) and not (is_wholesale and (backing < 2).sum() > 1)


def find_mismatch(current: Numbering, others: Sequence[Numbering], used: Bools, votes: Votes) -> Mismatch | None:
    """A shift is named only if no order fits still better, since it would not clear the finding."""
    order, order_chance = _likeliest_order(current.rows, votes)
    reordered = (
        Mismatch(order, current.rows, used, votes, order_chance < FALSE_ALARM) if order_chance < LIKELY else None
    )
    shift = max(others, key=lambda other: (votes.share(other.rows), other.fits(used)), default=current)
    if (chance := _chance_of_shift(current, shift, used, votes, len(others))) >= LIKELY:
        return reordered
    if reordered and votes.share(order) > votes.share(shift.rows):
        is_weaker = order_chance < FALSE_ALARM <= chance or (current.fits(used) and not shift.fits(used))
        if is_weaker or _likeliest_order(shift.rows, votes)[1] < FALSE_ALARM:
            return reordered
    return Mismatch(shift.rows, current.rows, used, votes, chance < FALSE_ALARM, shift)


def _chance_of_shift(current: Numbering, shift: Numbering, used: Bools, votes: Votes, tried: int) -> float:
    """That a sound model's votes would favour one of the shifts that were tried so much."""
    right, better = votes.right(current.rows), votes.right(shift.rows)
    gained, lost = gains(better, right), gains(right, better)
    if gained <= 2 * lost:
        return 1.0
    blind = _chance_if_blind(shift.rows, votes, np.ones(len(votes), bool))
    chance = max(blind * tried, _chance_of_even(gained, lost))
    if better.mean() < SHIFT_FITS or not is_better(better, right):
        return chance
    # A small set has too few votes for those tests. There, the numbers' range and a shift that fits well must do.
    if shift.fits(used) and not current.fits(used):
        return 0.0
    mended = set(votes.predicted[better & ~right].tolist())
    if gained < 2 or len(mended) < min(len(set(votes.true.tolist())), 2):
        return chance  # A model that calls everything by one class is bad, not shifted.
    return 0.0 if gained >= ENOUGH_GAINS and shift.fits(used) else min(chance, FALSE_ALARM)


def _chance_of_even(gained: int, lost: int) -> float:
    return chance_of_at_least(gained, gained + lost, 0.5)


def _chance_if_blind(rows: Ints, votes: Votes, among: Bools) -> float:
    """That so many of these votes would be right, if the model could not tell their classes apart."""
    given, true = rows[votes.predicted[among]], votes.true[among]
    given_counts = np.bincount(given[given >= 0], minlength=true.max(initial=0) + 1)
    rate = float(given_counts[true].sum()) / max(len(true), 1) ** 2
    return chance_of_at_least(int((given == true).sum()), len(true), rate)


def _likeliest_order(rows: Ints, votes: Votes) -> tuple[Ints, float]:
    """Each predicted class goes to the class that most of its votes lie on, one to one. Its chance comes second."""
    moves = _moves(rows, votes)
    chances = [(chain, _chance_of_moves(rows, chain, votes)) for chain in _chains(rows, moves)]
    likely = {own: to for chain, chance in chances if chance < LIKELY for own, to in chain.items()}
    least = min((chance for _, chance in chances), default=1.0)
    # If most classes are out of order, each has few votes, and only all of them together show it.
    share = votes.share(_moved(rows, likely))
    is_wholesale = votes.share(_moved(rows, moves)) - share > (1 - share) / 3
    if is_wholesale and (chance := _chance_of_moves(rows, moves, votes)) < max(least, FALSE_ALARM):
        return _completed(rows, moves), chance
    return _completed(rows, likely), least


def _moves(rows: Ints, votes: Votes) -> Moves:
    """A vote that is right already speaks for leaving its class where it is."""
    voted = np.where(votes.right(rows), rows[votes.predicted], votes.true)
    width = int(voted.max(initial=0)) + 1
    cells, counts = np.unique(votes.predicted.astype(np.int64) * width + voted, return_counts=True)
    predicted, true = np.divmod(cells, width)
    order = np.lexsort((rows[predicted] != true, -counts))
    matched: Moves = {}
    taken = set()
    for own, to in zip(predicted[order].tolist(), true[order].tolist(), strict=True):
        if own not in matched and to not in taken and rows[own] != DROPPED:
            matched[own] = to
            taken.add(to)
    return {own: to for own, to in matched.items() if rows[own] != to}


def _chains(rows: Ints, moves: Moves) -> Iterator[Moves]:
    """The moves that depend on each other, since one class takes the place that another leaves."""
    leaving = {int(rows[own]): own for own in moves}
    arriving = {to: own for own, to in moves.items()}
    pending = dict(moves)
    while pending:
        chain, reached = {}, [next(iter(pending))]
        while reached:
            if (own := reached.pop()) in pending:
                chain[own] = pending.pop(own)
                reached += [leaving.get(chain[own], own), arriving.get(int(rows[own]), own)]
        yield chain


def _moved(rows: Ints, moves: Moves) -> Ints:
    moved = rows.copy()
    moved[list(moves)] = list(moves.values())
    return moved


def _completed(rows: Ints, moves: Moves) -> Ints:
    """A lone class without votes, whose place was taken, goes to the lone place that was left."""
    moved = _moved(rows, moves)
    ousted = [own for own in np.flatnonzero(np.isin(rows, list(moves.values()))).tolist() if own not in moves]
    free = set(rows[rows >= 0].tolist()) - set(moved.tolist())
    return _moved(moved, {ousted[0]: free.pop()}) if len(ousted) == len(free) == 1 else moved


def _chance_of_moves(rows: Ints, moves: Moves, votes: Votes) -> float:
    """That a sound model's votes would favour these moves so much."""
    moved, is_moved = _moved(rows, moves), np.isin(votes.predicted, list(moves))
    right, better = votes.right(rows)[is_moved], votes.right(moved)[is_moved]
    gained, lost = gains(better, right), gains(right, better)
    if gained <= 2 * lost or gained < len(moves) + 2 or better.mean() < ORDER_FITS:
        return 1.0
    if len(moves) == 1:
        ((own, to),) = moves.items()
        if better.mean() < SHIFT_FITS:
            return 1.0
        if rows[own] == UNKNOWN and to not in rows:  # It is the model's word for a class that it otherwise lacks.
            return _chance_of_even(gained, lost)
        # It may have changed places with a rare class, or the model may prefer it to a near synonym.
        is_exception = votes.share(rows) > 0.5 or (votes.true == to).all()
        return max(_chance_of_even(gained, lost), FALSE_ALARM) if is_exception else 1.0
    # The model may be guessing among all the classes, or only among these, if they look alike.
    frequency = np.bincount(votes.true, minlength=moved.max() + 1) / len(votes)
    guessing = chance_of_at_least(int(better.sum()), len(better), frequency[moved[votes.predicted[is_moved]]].mean())
    alike = _chance_if_blind(moved, votes, is_moved & np.isin(votes.true, [*moves.values(), *rows[list(moves)]]))
    choices = math.comb(max(int(np.count_nonzero(frequency)), len(moves)), len(moves))
    orders = math.factorial(len(moves)) - 1
    return max(
        guessing * min(choices * orders, MOST_WAYS),
        max(alike * min(orders, MOST_WAYS), _chance_of_even(gained, lost)) * LOOK_ALIKE,
    )
