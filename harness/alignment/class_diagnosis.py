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
    """Either a numbering that an option selects, or moves of single classes."""

    rows: Ints
    is_certain: bool
    numbering: Numbering | None = None

    def is_whole(self, current: Ints, used: Bools, votes: Votes) -> bool:
        """Whether the votes place every class. Where most are out of order, one without votes could be any."""
        rows = self.rows[used & (self.rows >= 0)]
        backing = np.bincount(votes.predicted[votes.right(self.rows)], minlength=len(used))[used]
        is_wholesale = (self.rows != current)[used].mean() > 1 / 3
        is_distinct = len(set(rows.tolist())) >= len(set(current[used & (current >= 0)].tolist()))
        return is_distinct and not (is_wholesale and (backing < 2).sum() > 1)


def find_mismatch(current: Numbering, others: Sequence[Numbering], used: Bools, votes: Votes) -> Mismatch | None:
    """A shift is named only if no order fits still better, since it would not clear the finding."""
    reordered = _reordered(current.rows, votes)
    shifted = _shifted(current, others, used, votes) if others else None
    if not shifted or not reordered:
        return shifted or reordered
    is_short = _reordered(shifted.rows, votes) or (reordered.is_certain and not shifted.is_certain)
    is_stray = shifted.numbering and not shifted.numbering.fits(used) and current.fits(used)
    return reordered if (is_short or is_stray) and votes.share(reordered.rows) > votes.share(shifted.rows) else shifted


def _shifted(current: Numbering, others: Sequence[Numbering], used: Bools, votes: Votes) -> Mismatch | None:
    best = max(others, key=lambda other: (votes.share(other.rows), other.fits(used)))
    right, better = votes.right(current.rows), votes.right(best.rows)
    gained, lost = gains(better, right), gains(right, better)
    if gained <= 2 * lost:
        return None
    chance = max(
        _chance_if_blind(best.rows, votes, np.ones(len(votes), bool)) * len(others), _chance_of_even(gained, lost)
    )
    if chance < FALSE_ALARM:
        return Mismatch(best.rows, True, best)
    # In a small set, the numbers' range and a class without objects add to what few votes can show.
    if votes.share(best.rows) < SHIFT_FITS or not is_better(better, right):
        return Mismatch(best.rows, False, best) if chance < LIKELY else None
    if (current.rows[used] == UNKNOWN).any() and best.fits(used) and not current.fits(used):
        return Mismatch(best.rows, True, best)
    if gained < 2 or len(set(votes.predicted[better & ~right].tolist())) < min(len(set(votes.true.tolist())), 2):
        return None  # A model that calls everything by one class is bad, not shifted.
    return Mismatch(best.rows, gained >= ENOUGH_GAINS and best.fits(used), best)


def _chance_of_even(gained: int, lost: int) -> float:
    return chance_of_at_least(gained, gained + lost, 0.5)


def _chance_if_blind(rows: Ints, votes: Votes, among: Bools) -> float:
    """That so many of these votes would be right, if the model could not tell their classes apart."""
    given, true = rows[votes.predicted[among]], votes.true[among]
    given_counts = np.bincount(given[given >= 0], minlength=true.max(initial=0) + 1)
    rate = float(given_counts[true].sum()) / max(len(true), 1) ** 2
    return chance_of_at_least(int((given == true).sum()), len(true), rate)


def _reordered(rows: Ints, votes: Votes) -> Mismatch | None:
    """Each predicted class goes to the class that most of its votes lie on, one to one."""
    if not (moves := _moves(rows, votes)):
        return None
    chances = [(chain, _chance_of_moves(rows, chain, votes)) for chain in _chains(rows, moves)]
    limit = FALSE_ALARM if any(chance < FALSE_ALARM for _, chance in chances) else LIKELY
    sure = {own: to for chain, chance in chances if chance < LIKELY for own, to in chain.items()}
    # If most classes are out of order, each has few votes, and only all of them together show it.
    left_wrong = 1 - votes.share(_moved(rows, sure))
    is_wholesale = votes.share(_moved(rows, moves)) - (1 - left_wrong) > left_wrong / 3
    if is_wholesale and (chance := _chance_of_moves(rows, moves, votes)) < limit:
        return Mismatch(_completed(rows, moves), chance < FALSE_ALARM)
    return Mismatch(_completed(rows, sure), limit == FALSE_ALARM) if sure else None


def _moves(rows: Ints, votes: Votes) -> Moves:
    """A vote that is right already speaks for leaving its class where it is."""
    true = np.where(votes.right(rows), rows[votes.predicted], votes.true)
    width = int(true.max(initial=0)) + 1
    cells, counts = np.unique(votes.predicted.astype(np.int64) * width + true, return_counts=True)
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
    if len(moves) == 1:  # It may have changed places with a rare class, or be the model's word for another.
        is_exception = better.mean() >= SHIFT_FITS and votes.right(rows).sum() > len(votes) / 2
        return max(_chance_of_even(gained, lost), FALSE_ALARM) if is_exception else 1.0
    # The model may be guessing among all the classes, or only among these, if they look alike.
    frequency = np.bincount(votes.true, minlength=moved.max() + 1) / len(votes)
    guessing = chance_of_at_least(int(better.sum()), len(better), frequency[moved[votes.predicted[is_moved]]].mean())
    alike = _chance_if_blind(moved, votes, is_moved & np.isin(votes.true, [*moves.values(), *rows[list(moves)]]))
    choices, orders = (
        math.comb(max(int(np.count_nonzero(frequency)), len(moves)), len(moves)),
        math.factorial(len(moves)) - 1,
    )
    return max(
        guessing * min(choices * orders, MOST_WAYS),
        max(alike * min(orders, MOST_WAYS), _chance_of_even(gained, lost)) * LOOK_ALIKE,
    )
