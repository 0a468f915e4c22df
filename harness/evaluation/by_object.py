"""KITTI's way to match and to draw a curve: each object in turn, in the order of its file, chooses a detection.

A first round, by score, gives the outcomes and a confidence for each fortieth of recall. The objects then choose again
at each of those confidences, by IoU, and the precisions of these rounds make the curve.
"""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints, occurring
from harness.core.protocols import Protocol
from harness.evaluation._matching import choose_in_turn
from harness.evaluation.curves import area_under
from harness.evaluation.detections import Detections
from harness.evaluation.matching import Lanes, Matches, Outcomes, class_thresholds, overlap, passing_ious
from harness.evaluation.objects import Objects
from harness.evaluation.regions import largest_shares
from harness.evaluation.scope import named_classes
from harness.evaluation.subsets import outside_bits
from harness.support.frozen import frozen
from harness.support.threads import parallel_map, spans

SLOTS = 40
ANY_SCORE = np.array([-np.inf])


@frozen
class Choices:
    """Pairs of an object and a detection, by object and then by detection."""

    object: Ints
    detection: Ints
    iou: Floats

    def where(self, keep: Bools) -> Choices:
        return Choices(self.object[keep], self.detection[keep], self.iou[keep])

    def made(self, merit: Floats, score: Floats, confidences: Floats) -> tuple[Ints, Ints]:
        """The objects that have a choice, and the detection that each takes at each confidence, or -1."""
        starts = np.flatnonzero(np.diff(self.object, prepend=-1, append=-1))
        chosen = np.empty((len(confidences), max(len(starts) - 1, 0)), np.int32)
        choose_in_turn(starts.astype(np.longlong), self.detection, merit, score, confidences, chosen)
        return self.object[starts[:-1]], chosen


@frozen
class Round:
    """One class in one subset at one threshold, after its first round."""

    subset: int
    threshold: int
    label: int
    choices: Choices  # without the detections that are outside the subset
    takers: Ints  # the objects that took a detection which is inside it
    taken: Ints
    is_absorbed: Bools  # by detection: whether it lies in an ignored region


def _rounds(objects: Objects, detections: Detections) -> Iterator[Round]:
    protocol, true, table = objects.protocol, objects.table, detections.table
    steps = range(len(protocol.iou))
    passing = np.array([passing_ious(protocol, class_thresholds(protocol, true.classes, step)) for step in steps])
    pairs = overlap(objects, table, passing.min(), detections.is_ranked(), objects.index_across_classes)
    order = np.argsort(pairs.object, kind="stable")
    everything = Choices(pairs.object[order], pairs.detection[order], pairs.iou[order])
    shares, outside = largest_shares(table, true.images), outside_bits(objects.subsets, table, of_detections=True)

    for label in np.flatnonzero(objects.counts.any(axis=0)).tolist():
        name = true.classes.names[label].casefold()
        neighbours = [other for own, other in protocol.class_neighbours if own.casefold() == name]
        may_choose = named_classes(true.classes, neighbours)[true.label] | (true.label == label)
        for step in steps:
            near = everything.where(may_choose[everything.object] & (everything.iou >= passing[step, label]))
            is_own, is_absorbed = table.label[near.detection] == label, shares >= passing[step, label]
            for subset in range(len(objects.subsets)):
                is_outside = (outside >> subset & 1).view(bool)
                # In this round, a detection that is too short uses up an object whatever its class.
                first = near.where(is_own | is_outside[near.detection])
                takers, (taken,) = first.made(detections.score[first.detection], detections.score, ANY_SCORE)
                counts = (taken >= 0) & ~is_outside[taken]
                choices = near.where(is_own & ~is_outside[near.detection])
                yield Round(subset, step, label, choices, takers[counts], taken[counts], is_absorbed)


def _counts(objects: Objects, rows: Ints, own: Round) -> Bools:
    return (objects.table.label[rows] == own.label) & (objects.uncounted[rows] >> own.subset & 1 == 0)


def match_by_object(objects: Objects, detections: Detections) -> Matches:
    rounds, ranking, protocol = list(_rounds(objects, detections)), detections.ranking, objects.protocol
    label = detections.table.label
    absorbed = [np.flatnonzero(own.is_absorbed & (label == own.label)) for own in rounds]
    rows = np.concatenate([np.empty(0, np.intp), *absorbed, *(own.taken for own in rounds)])
    contenders = np.flatnonzero(occurring(rows, len(label))[ranking.rows]).astype(np.int32)
    matched = np.full(len(label), -1, np.int32)

    def lanes_of(word: slice) -> Lanes:
        hit, ignored = np.zeros((2, len(label)), np.ulonglong)
        for own, in_regions in zip(rounds, absorbed, strict=True):
            if word.start <= own.threshold < word.stop:
                bit = np.ulonglong(1 << own.subset * (word.stop - word.start) + own.threshold - word.start)
                hit[own.taken[_counts(objects, own.takers, own)]] |= bit
                ignored[np.concatenate([in_regions, own.taken])] |= bit
                if (own.subset, own.threshold) == (0, protocol.focus):
                    matched[own.taken] = own.takers
        return Lanes(word, hit[ranking.rows[contenders]], (ignored & ~hit)[ranking.rows[contenders]])

    lanes = [lanes_of(word) for word in spans(len(protocol.iou), 64 // len(objects.subsets))]
    starts = np.searchsorted(contenders, ranking.starts).astype(np.int64)
    return Matches(contenders, starts, lanes, matched[ranking.rows[contenders]], rounds)


def _confidences(scores: Floats, objects: float) -> Floats:
    """Of the hits' falling scores, the one that is nearest to each fortieth of recall, and the last."""
    places: list[int] = []
    wanted = 0.0
    while (first := places[-1] + 1 if places else 0) < len(scores) and len(places) <= SLOTS:

        def is_near(place: int, wanted: float = wanted) -> bool:
            return (place + 2) / objects - wanted >= wanted - (place + 1) / objects

        places.append(bisect_left(range(len(scores) - 1), True, first, key=is_near))
        wanted += 1 / SLOTS
    return scores[places]


def _precisions(outcomes: Outcomes, own: Round, weights: Ints, count: float) -> tuple[Floats, float]:
    """The precision in each slot, and the final recall."""
    objects, detections = outcomes.objects, outcomes.detections
    score, image, ranking = detections.score, detections.table.image, detections.ranking
    hits = own.taken[_counts(objects, own.takers, own)]
    hit_scores = np.sort(np.repeat(score[hits], weights[image[hits]]))[::-1]
    confidences = _confidences(hit_scores, count)

    takers, chosen = own.choices.made(own.choices.iou, score, confidences)
    taker_weights = weights[objects.table.image[takers]].astype(np.float64)
    true = (chosen >= 0) @ (taker_weights * _counts(objects, takers, own))
    span = slice(ranking.starts[own.label], ranking.starts[own.label + 1])
    rows = ranking.rows[span]
    rows = rows[(detections.outside[span] >> own.subset & 1 == 0) & ~own.is_absorbed[rows]]
    kept = np.cumsum(np.pad(weights[image[rows]], (1, 0)))[np.searchsorted(-score[rows], -confidences, "right")]
    false = kept - ((chosen >= 0) & ~own.is_absorbed[chosen]) @ taker_weights
    return np.pad(true / np.maximum(true + false, 1), (0, SLOTS + 1 - len(confidences))), len(hit_scores) / count


def slot_curves(
    outcomes: Outcomes, protocol: Protocol, weights: Ints, objects: Floats, subsets: list[int], cells: Array
) -> None:
    """Fill the cells of AP and final recall, by subset, threshold and class."""
    slots = np.arange(SLOTS + 1) / SLOTS + 1e-15  # A grid's last bit must not move it on to the next slot.

    def fill(own: Round) -> None:
        precision, recall = _precisions(outcomes, own, weights, objects[own.subset, own.label])
        cells[:, own.subset, own.threshold, own.label] = area_under(precision, slots, protocol.interpolation), recall

    rounds = outcomes.matches.rounds
    parallel_map(fill, [own for own in rounds if own.subset in subsets and objects[own.subset, own.label]])
