"""Overlap of run-length masks and of keypoints. Compiled.

A mask is the positions, counted down the columns, at which it turns on and off: on, off, on, off and so on.
"""

import cython
from cython.cimports.libc.math import exp
from cython.cimports.libcpp.vector import vector

Size = cython.typedef(cython.Py_ssize_t)
Position = cython.typedef(cython.longlong)


@cython.cfunc
@cython.nogil
@cython.exceptval(-2)
def decode(
    text: cython.p_const_uchar, length: Size, pixels: Position, edges: cython.pointer[vector[cython.uint]]
) -> Position:
    """Append the edges of COCO's compressed runs. Returns the area, or -1 unless the runs cover exactly `pixels`.

    A run is written five bits to a character, low bits first; from the fourth on, less the run two places back.
    """
    at: Size = 0
    count: Size = 0
    position: Position = 0
    area: Position = 0
    last: Position = 0
    second_last: Position = 0
    run: Position
    bits: Position
    shift: cython.int
    while at < length:
        run, shift, bits = 0, 0, 32
        while bits & 32:
            if at == length or shift > 35:
                return -1
            bits = text[at] - 48
            run |= (bits & 31) << shift
            shift += 5
            at += 1
        if bits & 16:
            run -= cython.cast(Position, 1) << shift
        if count > 2:
            run += second_last
        if run < 0 or position + run > pixels:
            return -1
        if count & 1:
            edges.push_back(cython.cast(cython.uint, position))
            edges.push_back(cython.cast(cython.uint, position + run))
            area += run
        position += run
        second_last, last = last, run
        count += 1
    return area if position == pixels and pixels >> 32 == 0 else -1


def measure_masks(
    text: cython.const[cython.uchar][::1],
    starts: cython.const[cython.longlong][::1],
    ends: cython.const[cython.longlong][::1],
    size: cython.const[cython.int][:, ::1],
    area: cython.double[::1],
    box: cython.double[:, ::1],
) -> None:
    """Each mask's area, or -1 if it is damaged, and the box around it."""
    edges: vector[cython.uint]
    row: Size
    at: cython.size_t
    height: cython.uint
    first: cython.uint
    last: cython.uint
    left: cython.uint
    right: cython.uint
    top: cython.uint
    bottom: cython.uint
    with cython.nogil:
        for row in range(starts.shape[0]):
            edges.clear()
            height = size[row, 0]
            area[row] = decode(
                cython.address(text[0]) + starts[row],
                ends[row] - starts[row],
                cython.cast(Position, height) * size[row, 1],
                cython.address(edges),
            )
            box[row, 0] = box[row, 1] = box[row, 2] = box[row, 3] = 0
            if area[row] <= 0:
                continue
            left, right, top, bottom = size[row, 1], 0, height, 0
            for at in range(edges.size() // 2):
                first, last = edges[2 * at], edges[2 * at + 1] - 1
                if first == edges[2 * at + 1]:
                    continue
                left, right = min(left, first // height), max(right, last // height)
                if first // height < last // height:
                    top, bottom = 0, height - 1
                else:
                    top, bottom = min(top, first % height), max(bottom, last % height)
            box[row, 0], box[row, 1], box[row, 2], box[row, 3] = left, top, right - left + 1, bottom - top + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def shared_pixels(
    first: cython.p_const_uint,
    first_end: cython.p_const_uint,
    second: cython.p_const_uint,
    second_end: cython.p_const_uint,
) -> Position:
    shared: Position = 0
    first_is_behind: cython.bint
    if first == first_end or second == second_end or first[0] >= (second_end - 1)[0] or second[0] >= (first_end - 1)[0]:
        return 0
    while first < first_end and second < second_end:
        shared += max(
            cython.cast(Position, min(first[1], second[1])) - cython.cast(Position, max(first[0], second[0])), 0
        )
        first_is_behind = first[1] <= second[1]
        first += 2 * first_is_behind
        second += 2 * (1 - first_is_behind)
    return shared


def mask_ious(
    pair_starts: cython.const[cython.int][::1],
    pair_object: cython.const[cython.int][::1],
    text: cython.const[cython.uchar][::1],
    starts: cython.const[cython.longlong][::1],
    ends: cython.const[cython.longlong][::1],
    pixels: cython.const[cython.longlong][::1],
    object_text: cython.const[cython.uchar][::1],
    object_starts: cython.const[cython.longlong][::1],
    object_ends: cython.const[cython.longlong][::1],
    object_area: cython.const[cython.double][::1],
    object_is_crowd: cython.const[cython.uchar][::1],
    floor: cython.double,
    iou: cython.double[::1],
) -> Size:
    """The IoU of each pair that may reach `floor`, else 0. Returns the first damaged detection, or -1."""
    own: vector[cython.uint]
    decoded: vector[cython.uint]  # the objects met so far, each decoded once
    places: vector[Size]
    detection: Size
    at: Size
    other: Size
    area: Position
    shared: cython.double
    smaller: cython.double
    damaged: Size = -1
    places.resize(2 * object_starts.shape[0], -1)
    with cython.nogil:
        for detection in range(starts.shape[0]):
            if pair_starts[detection] == pair_starts[detection + 1]:
                continue
            own.clear()
            area = decode(
                cython.address(text[0]) + starts[detection],
                ends[detection] - starts[detection],
                pixels[detection],
                cython.address(own),
            )
            if area < 0:
                damaged = detection
                break
            for at in range(pair_starts[detection], pair_starts[detection + 1]):
                other, iou[at] = pair_object[at], 0
                smaller = min(area, object_area[other])
                if (
                    smaller == 0
                    or smaller / (area if object_is_crowd[other] else max(area, object_area[other])) < floor
                ):
                    continue
                if places[2 * other] < 0:
                    places[2 * other] = decoded.size()
                    decode(
                        cython.address(object_text[0]) + object_starts[other],
                        object_ends[other] - object_starts[other],
                        pixels[detection],
                        cython.address(decoded),
                    )
                    places[2 * other + 1] = decoded.size()
                shared = shared_pixels(
                    own.data(),
                    own.data() + own.size(),
                    decoded.data() + places[2 * other],
                    decoded.data() + places[2 * other + 1],
                )
                iou[at] = shared / (area if object_is_crowd[other] else area + object_area[other] - shared)
    return damaged


def keypoint_similarities(
    pair_starts: cython.const[cython.int][::1],
    pair_object: cython.const[cython.int][::1],
    points: cython.const[cython.double][::1],
    starts: cython.const[cython.longlong][::1],
    object_points: cython.const[cython.double][::1],
    object_starts: cython.const[cython.longlong][::1],
    object_ends: cython.const[cython.longlong][::1],
    object_box: cython.const[cython.double][:, ::1],
    object_area: cython.const[cython.double][::1],
    variances: cython.const[cython.double][::1],
    floor: cython.double,
    similarity: cython.double[::1],
) -> None:
    """COCO's object keypoint similarity, or 0 where too few points are near for it to reach `floor`.

    Points are x, y and a visibility that is above 0 where labelled.
    """
    squares: vector[cython.double]
    near: Size
    count: Size
    detection: Size
    at: Size
    other: Size
    point: Size
    labelled: Size
    axis: Size
    found: cython.p_const_double
    true: cython.p_const_double
    gap = cython.declare(cython.double[2])
    total: cython.double
    area: cython.double
    squares.resize(variances.shape[0])
    with cython.nogil:
        for detection in range(starts.shape[0]):
            found = cython.address(points[0]) + starts[detection]
            for at in range(pair_starts[detection], pair_starts[detection + 1]):
                other, labelled, near, total = pair_object[at], 0, 0, 0
                true = cython.address(object_points[0]) + object_starts[other]
                area = object_area[other] + 2.220446049250313e-16
                for point in range((object_ends[other] - object_starts[other]) // 3):
                    labelled += true[3 * point + 2] > 0
                for point in range(variances.shape[0]):
                    for axis in range(2):
                        if labelled:
                            gap[axis] = found[3 * point + axis] - true[3 * point + axis]
                        else:  # the distance to the box, grown by its own size on every side
                            gap[axis] = max(
                                0.0, (object_box[other, axis] - object_box[other, axis + 2]) - found[3 * point + axis]
                            ) + max(
                                0.0,
                                found[3 * point + axis] - (object_box[other, axis] + object_box[other, axis + 2] * 2),
                            )
                    squares[point] = gap[0] * gap[0] + gap[1] * gap[1]
                    near += (squares[point] < 6 * variances[point] * area) & (not labelled or true[3 * point + 2] > 0)
                count = labelled if labelled else variances.shape[0]
                if near + 0.05 * (count - near) >= floor * count:  # a point that is not near adds under exp(-3)
                    for point in range(variances.shape[0]):
                        if not labelled or true[3 * point + 2] > 0:
                            total += exp(-(squares[point] / variances[point] / area / 2))
                similarity[at] = total / count
