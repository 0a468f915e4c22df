"""Outcomes to precision-recall curves, and curves to AP or to the log-average miss rate. Compiled."""

import cython
from cython.cimports.libc.math import exp, log
from cython.cimports.libcpp.vector import vector

Size = cython.typedef(cython.Py_ssize_t)
Count = cython.typedef(cython.longlong)
Lanes = cython.typedef(cython.ulonglong)

SAMPLED, ALL_POINT, TRAPEZOID, TRAPEZOID_RAMP, TRAPEZOID_RAW, MISS_RATE = range(6)

IS_SAMPLED = cython.declare(cython.int, SAMPLED)
IS_ALL_POINT = cython.declare(cython.int, ALL_POINT)
IS_RAMP = cython.declare(cython.int, TRAPEZOID_RAMP)
IS_RAW = cython.declare(cython.int, TRAPEZOID_RAW)
IS_MISS_RATE = cython.declare(cython.int, MISS_RATE)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def raise_to_envelope(precision: cython.p_double, points: Size) -> cython.void:
    at: Size
    for at in range(points - 2, -1, -1):
        precision[at] = max(precision[at], precision[at + 1])


def envelope(precision: cython.double[::1]) -> None:
    """Raise each precision, in place, to the highest that follows it."""
    if precision.shape[0]:
        raise_to_envelope(cython.address(precision[0]), precision.shape[0])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def integrate(
    recall: cython.p_double,
    precision: cython.p_double,
    points: Size,
    method: cython.int,
    grid: cython.p_const_double,
    samples: Size,
) -> cython.double:
    """The area under the envelope of the points 1 to `points`. Places 0, `points + 1` and `points + 2` are scratch."""
    at: Size
    sample: Size
    total: cython.double = 0
    value: cython.double
    previous: cython.double = 0
    if points == 0:
        return 0
    if method == IS_RAW:  # It alone has no envelope, and starts at the first point.
        for at in range(2, points + 1):
            total += (precision[at - 1] + precision[at]) * (recall[at] - recall[at - 1]) / 2
        return total
    recall[0], precision[0] = 0, 1
    recall[points + 1], precision[points + 1] = 1 if method == IS_RAMP else recall[points], 0
    recall[points + 2], precision[points + 2] = 1, 0
    raise_to_envelope(precision + 1, points)
    if method == IS_ALL_POINT:
        for at in range(1, points + 1):
            total += (recall[at] - recall[at - 1]) * precision[at]
        return total
    if method == IS_SAMPLED:
        at = 1
        for sample in range(samples):
            while at <= points and recall[at] < grid[sample]:
                at += 1
            total += precision[at]
        return total / samples
    at = 0
    for sample in range(samples):
        while at < points + 2 and recall[at + 1] <= grid[sample]:
            at += 1
        value = precision[at]
        if at < points + 2:
            value += (precision[at + 1] - value) / (recall[at + 1] - recall[at]) * (grid[sample] - recall[at])
        if sample:
            total += (grid[sample] - grid[sample - 1]) * (value + previous) / 2
        previous = value
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def miss_rate(
    true: cython.pointer[Count],
    false: cython.pointer[Count],
    hits: Size,
    objects: cython.double,
    allowed: cython.p_const_double,
    samples: Size,
) -> cython.double:
    """The geometric mean of the shares of objects that are missed, with each of these numbers of false positives."""
    sample: Size
    found: Size = 0
    total: cython.double = 0
    for sample in range(samples):
        while found < hits and false[found] <= allowed[sample]:
            found += 1
        total += log(1 - (true[found - 1] if found else 0) / objects)
    return exp(total / samples)


def curve_area(
    recall: cython.double[::1],
    precision: cython.double[::1],
    method: cython.int,
    grid: cython.const[cython.double][::1],
) -> cython.double:
    """AP of a curve that has one spare place before it and two after. The grid, too, ends with a spare place."""
    return integrate(
        cython.address(recall[0]),
        cython.address(precision[0]),
        recall.shape[0] - 3,
        method,
        cython.address(grid[0]),
        grid.shape[0] - 1,
    )


def class_scores(
    class_starts: cython.const[cython.longlong][::1],
    outside: cython.const[cython.uchar][::1],
    image: cython.const[cython.int][::1],
    image_weight: cython.const[cython.int][::1],
    contender_starts: cython.const[cython.longlong][::1],
    contender_at: cython.const[cython.int][::1],
    hit: cython.const[cython.ulonglong][::1],
    ignored: cython.const[cython.ulonglong][::1],
    objects: cython.const[cython.double][::1],
    subset: cython.int,
    method: cython.int,
    grid: cython.const[cython.double][::1],
    epsilon: cython.double,
    area: cython.double[:, :],
    final_recall: cython.double[:, :],
) -> None:
    """AP and final recall, by threshold and class, in one subset. Classes without objects are left as they are.

    With image weights, each detection counts as often as its image does. Only hits can raise the envelope, so the
    curve has a point for each hit; the trapezoid also needs the point before each, and the last one.
    """
    seen: vector[Count]  # weight of the detections inside the subset, up to and including each contender
    weights: vector[cython.int]
    inside: vector[cython.int]
    hit_lanes: vector[Lanes]
    settled_lanes: vector[Lanes]
    true: vector[Count]
    false: vector[Count]
    recall: vector[cython.double]
    precision: vector[cython.double]
    weighted: cython.bint = image_weight.shape[0] > 0
    first_lane: Size = subset * area.shape[0]
    own_lanes: Lanes = ~cython.cast(Lanes, 0) >> (64 - area.shape[0])
    current: Size
    step: Size
    kept: Size
    first: Size
    count: Size
    at: Size
    index: Size
    end: Size
    hits: Size
    points: Size
    total: Count
    found: Count
    settled: Count
    earlier: Count
    is_hit: Count
    with cython.nogil:
        for current in range(objects.shape[0]):
            if objects[current] == 0:
                continue
            first = contender_starts[current]
            count = contender_starts[current + 1] - first
            if cython.cast(Size, seen.size()) <= count:
                seen.resize(count + 1)
                weights.resize(count + 1)
                inside.resize(count + 1)
                hit_lanes.resize(count + 1)
                settled_lanes.resize(count + 1)
                true.resize(count + 1)
                false.resize(count + 1)
            at, total, kept = class_starts[current], 0, 0
            for index in range(count + 1):
                end = contender_at[first + index] + 1 if index < count else class_starts[current + 1]
                if weighted:
                    while at < end:
                        total += image_weight[image[at]] * (~outside[at] >> subset & 1)
                        at += 1
                else:
                    while at < end:
                        total += ~outside[at] >> subset & 1
                        at += 1
                if index < count:
                    seen[kept], weights[kept] = total, image_weight[image[end - 1]] if weighted else 1
                    inside[kept] = weights[kept] * (~outside[end - 1] >> subset & 1)
                    hit_lanes[kept] = hit[first + index] >> first_lane & own_lanes
                    settled_lanes[kept] = (hit[first + index] | ignored[first + index]) >> first_lane & own_lanes
                    # A contender that is a plain false positive here, or does not count, is already in `seen`.
                    kept += (weights[kept] > 0) & (hit_lanes[kept] > 0) | (inside[kept] > 0) & (settled_lanes[kept] > 0)

            for step in range(area.shape[0]):
                found = settled = hits = 0
                for index in range(kept):
                    is_hit = hit_lanes[index] >> step & 1
                    found += weights[index] * is_hit
                    settled += inside[index] * (settled_lanes[index] >> step & 1)
                    true[hits], false[hits] = found, seen[index] - settled
                    hits += is_hit
                final_recall[step, current] = found / objects[current]
                if method == IS_MISS_RATE:
                    area[step, current] = miss_rate(
                        true.data(), false.data(), hits, objects[current], cython.address(grid[0]), grid.shape[0] - 1
                    )
                    continue
                points = hits if method <= IS_ALL_POINT else 2 * found + 1
                if cython.cast(Size, recall.size()) < points + 3:
                    recall.resize(points + 3)
                    precision.resize(points + 3)
                if method <= IS_ALL_POINT:
                    for index in range(hits):
                        recall[index + 1] = true[index] / objects[current]
                        precision[index + 1] = true[index] / (true[index] + false[index] + epsilon)
                else:
                    true[hits], false[hits] = found, total - settled
                    points = 0
                    for index in range(hits + 1):
                        for earlier in range(true[index - 1] if index else 0, true[index] + 1):
                            if earlier + false[index]:
                                points += 1
                                recall[points] = earlier / objects[current]
                                precision[points] = earlier / (earlier + false[index] + epsilon)
                area[step, current] = integrate(
                    recall.data(), precision.data(), points, method, cython.address(grid[0]), grid.shape[0] - 1
                )
