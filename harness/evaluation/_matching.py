"""The matcher in which detections choose objects, and KITTI's, in which objects choose detections. Compiled.

A lane is one subset at one IoU threshold, and has one bit of a 64-bit word. A detection is matched in all lanes at
once, by going through its objects from the highest IoU down.
"""

import cython
from cython.cimports.libcpp.algorithm import sort
from cython.cimports.libcpp.utility import pair
from cython.cimports.libcpp.vector import vector

Size = cython.typedef(cython.Py_ssize_t)
Lanes = cython.typedef(cython.ulonglong)

# Bits of an object's role.
REUSABLE = 1  # never used up where it is ignored
COMPETES = 2  # a first choice even where it is ignored
GROUP = 4  # a second choice that gives one hit and absorbs the rest

IS_REUSABLE = cython.declare(cython.int, REUSABLE)
IS_COMPETING = cython.declare(cython.int, COMPETES)
IS_GROUP = cython.declare(cython.int, GROUP)


def match_lanes(
    rows: cython.const[cython.int][::1],
    score: cython.const[cython.double][::1],
    pair_starts: cython.const[cython.int][::1],
    pair_object: cython.const[cython.int][::1],
    pair_iou: cython.const[cython.double][::1],
    cover_starts: cython.const[cython.int][::1],
    cover_object: cython.const[cython.int][::1],
    cover_share: cython.const[cython.double][::1],
    left_out: cython.const[cython.uchar][::1],
    uncounted: cython.const[cython.uchar][::1],
    role: cython.const[cython.uchar][::1],
    thresholds: cython.const[cython.double][::1],
    subsets: cython.int,
    best_free: cython.bint,
    last_on_ties: cython.bint,
    focus: cython.ulonglong,
    taken: cython.ulonglong[::1],
    hit: cython.ulonglong[::1],
    ignored: cython.ulonglong[::1],
    matched: cython.int[::1],
) -> None:
    """Match the detections `rows`, best first. Lane `subset * len(thresholds) + threshold` is that bit of the outputs.

    `uncounted` has a bit per subset for each object. `matched` gets the object met in the lane `focus`, if any.
    Unless they are empty, `left_out` has such bits for each of `rows`, and the covers are further pairs, whose objects
    act as crowds in the subsets where they are uncounted.
    """
    steps: Size = thresholds.shape[0]
    counted_lanes = cython.declare(Lanes[256])  # by an object's `uncounted` bits
    passing_lanes = cython.declare(Lanes[65])  # by the number of thresholds passed
    candidates: vector[pair[pair[cython.int, cython.double], cython.int]]
    index: Size
    subset: Size
    at: Size
    first: Size
    passed: cython.int
    other: cython.int
    counted: Lanes
    offered: Lanes
    won: Lanes
    undecided: Lanes
    hits: Lanes
    absorbed: Lanes
    present: Lanes
    for index in range(steps + 1):
        passing_lanes[index] = 0
        for subset in range(subsets):
            for at in range(index):
                passing_lanes[index] |= cython.cast(Lanes, 1) << (subset * steps + at)
    for index in range(256):
        counted_lanes[index] = 0
        for subset in range(subsets):
            if not index >> subset & 1:
                counted_lanes[index] |= (~cython.cast(Lanes, 0) >> (64 - steps)) << (subset * steps)

    with cython.nogil:
        for index in range(rows.shape[0]):
            first = pair_starts[rows[index]]
            candidates.resize(pair_starts[rows[index] + 1] - first)
            for at in range(cython.cast(Size, candidates.size())):
                passed = 0
                for subset in range(steps):
                    passed += pair_iou[first + at] >= thresholds[subset]
                candidates[at].first.first = -passed
                candidates[at].first.second = -pair_iou[first + at]
                candidates[at].second = ~pair_object[first + at] if last_on_ties else pair_object[first + at]
            if candidates.size() > 1:
                sort(candidates.begin(), candidates.end())

            present = counted_lanes[left_out[index] if left_out.shape[0] else 0]
            undecided, hits, absorbed = present, 0, 0
            for at in range(cython.cast(Size, candidates.size())):
                other = ~candidates[at].second if last_on_ties else candidates[at].second
                if role[other] & IS_GROUP:
                    continue
                counted = counted_lanes[uncounted[other]]
                offered = undecided & passing_lanes[-candidates[at].first.first]
                if not role[other] & IS_COMPETING:
                    offered &= counted
                won = offered & ~taken[other]
                undecided &= ~won if best_free else ~offered
                taken[other] |= won & counted if role[other] & IS_REUSABLE else won
                hits |= won & counted
                absorbed |= won & ~counted
                if won & focus:
                    matched[index] = other

            for at in range(cython.cast(Size, candidates.size())):
                other = ~candidates[at].second if last_on_ties else candidates[at].second
                counted = counted_lanes[uncounted[other]]
                won = passing_lanes[-candidates[at].first.first] & present & ~hits & ~absorbed
                if role[other] & IS_GROUP:  # it takes duplicates too
                    offered = won & counted & ~taken[other] if score[rows[index]] > 0 else 0
                    taken[other] |= offered
                    hits |= offered
                    absorbed |= won & ~offered
                else:
                    won &= undecided & ~counted & ~taken[other]
                    if not role[other] & IS_REUSABLE:
                        taken[other] |= won
                    absorbed |= won
                if won & focus:
                    matched[index] = other
            if cover_starts.shape[0]:
                for at in range(cover_starts[rows[index]], cover_starts[rows[index] + 1]):
                    passed, other = 0, cover_object[at]
                    for subset in range(steps):
                        passed += cover_share[at] >= thresholds[subset]
                    won = passing_lanes[passed] & present & ~hits & ~absorbed & ~counted_lanes[uncounted[other]]
                    absorbed |= won
                    if won & focus:
                        matched[index] = other
            hit[index], ignored[index] = hits, absorbed


def choose_in_turn(
    pair_starts: cython.const[cython.longlong][::1],
    pair_detection: cython.const[cython.int][::1],
    pair_merit: cython.const[cython.double][::1],
    score: cython.const[cython.double][::1],
    confidences: cython.const[cython.double][::1],
    chosen: cython.int[:, ::1],
) -> None:
    """At each confidence, each object takes its free detection with the most merit, the first of equals, or else -1."""
    taken_at: vector[cython.uchar]  # the last confidence at which each detection was taken, counted from 1 to 255
    place: Size
    taker: Size
    at: Size
    best: Size
    taken_at.resize(score.shape[0], 0)
    with cython.nogil:
        for place in range(confidences.shape[0]):
            for taker in range(chosen.shape[1]):
                best = -1
                for at in range(pair_starts[taker], pair_starts[taker + 1]):
                    if score[pair_detection[at]] < confidences[place] or taken_at[pair_detection[at]] > place:
                        continue
                    if best < 0 or pair_merit[at] > pair_merit[best]:
                        best = at
                chosen[place, taker] = pair_detection[best] if best >= 0 else -1
                if best >= 0:
                    taken_at[pair_detection[best]] = cython.cast(cython.uchar, place + 1)
