"""Overlap of run-length masks and of their boundaries. Compiled.

A mask is the positions, counted down the columns, at which it turns on and off: on, off, on, off and so on.
"""

import cython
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


def mask_edges(text: bytes, pixels: Position) -> list:
    """Those of one mask, as far as it is sound."""
    edges: vector[cython.uint]
    start: cython.p_const_uchar = text
    decode(start, len(text), pixels, cython.address(edges))
    return edges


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


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def keep_overlap_with_shift(edges: cython.pointer[vector[Position]], shift: Position) -> cython.int:
    """Keep of a mask what is also in the same mask moved on by so many positions."""
    count: Size = edges.size()
    first: Size = 0
    second: Size = 0
    size: Size = 0
    is_behind: cython.bint
    edges.resize(3 * count + 2)
    own: cython.pointer[Position] = edges.data()
    kept: cython.pointer[Position] = own + count
    while first < count and second < count:
        kept[size], kept[size + 1] = max(own[first], own[second] + shift), min(own[first + 1], own[second + 1] + shift)
        size += 2 * (kept[size] < kept[size + 1])
        is_behind = own[first + 1] <= own[second + 1] + shift
        first += 2 * is_behind
        second += 2 * (1 - is_behind)
    for first in range(size):
        own[first] = kept[first]
    edges.resize(size)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def append_boundary(
    mask: cython.p_const_uint,
    count: Size,
    height: cython.uint,
    depth: Position,
    core: cython.pointer[vector[Position]],
    edges: cython.pointer[vector[cython.uint]],
) -> Position:
    """Append the edges of a mask less its core, and return the area between them. `core` is scratch.

    The core is what is left after erosion by a square: down each column first, and then across ever more columns.
    """
    at: Size = 0
    inner: Size = 0
    start: Position
    end: Position
    area: Position = 0
    columns: Position = 1
    core.clear()
    while at < count:
        start = mask[at]
        while at + 2 < count and mask[at + 2] == mask[at + 1]:  # A gap of no pixels parts nothing.
            at += 2
        area += mask[at + 1] - start
        while mask[at + 1] - start > 2 * depth:
            end = min(cython.cast(Position, mask[at + 1]), start - cython.cast(cython.uint, start) % height + height)
            if end - start > 2 * depth:
                core.push_back(start + depth)
                core.push_back(end - depth)
            start = end
        at += 2
    while columns <= 2 * depth and not core.empty():
        keep_overlap_with_shift(core, min(columns, 2 * depth + 1 - columns) * height)
        columns *= 2
    for at in range(count):  # The core lies within the mask, so all their edges in order are those of the boundary.
        while inner < cython.cast(Size, core.size()) and core[0][inner] - depth * height < mask[at]:
            edges.push_back(cython.cast(cython.uint, core[0][inner] - depth * height))
            area += -core[0][inner] if inner & 1 else core[0][inner]
            inner += 1
        edges.push_back(mask[at])
    return area


def mask_ious(
    pair_starts: cython.const[cython.int][::1],
    pair_object: cython.const[cython.int][::1],
    text: cython.const[cython.uchar][::1],
    starts: cython.const[cython.longlong][::1],
    ends: cython.const[cython.longlong][::1],
    size: cython.const[cython.int][:, ::1],
    depth: cython.const[cython.longlong][::1],
    object_text: cython.const[cython.uchar][::1],
    object_starts: cython.const[cython.longlong][::1],
    object_ends: cython.const[cython.longlong][::1],
    object_area: cython.const[cython.double][::1],
    object_is_crowd: cython.const[cython.uchar][::1],
    floor: cython.double,
    iou: cython.double[::1],
) -> Size:
    """The IoU of each pair that may reach `floor`, else 0. Returns the first damaged detection, or -1.

    Given each detection's depth of boundary, it is the lesser of that and the boundaries' IoU, except with a crowd.
    """
    own: vector[cython.uint]
    decoded: vector[cython.uint]  # the objects met so far, each decoded once
    places: vector[Size]
    core: vector[Position]
    rim: vector[cython.uint]  # the detection's boundary
    rims: vector[cython.uint]  # the objects' boundaries, each made once
    rim_places: vector[Size]  # for each object, where its boundary starts and ends, and its area
    rim_area: Position
    pixels: Position
    detection: Size
    at: Size
    other: Size
    area: Position
    shared: cython.double
    smaller: cython.double
    damaged: Size = -1
    places.resize(2 * object_starts.shape[0], -1)
    rim_places.resize(3 * object_starts.shape[0] if depth.shape[0] else 0, -1)
    with cython.nogil:
        for detection in range(starts.shape[0]):
            if pair_starts[detection] == pair_starts[detection + 1]:
                continue
            own.clear()
            rim.clear()
            pixels, rim_area = cython.cast(Position, size[detection, 0]) * size[detection, 1], 0
            area = decode(
                cython.address(text[0]) + starts[detection],
                ends[detection] - starts[detection],
                pixels,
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
                        pixels,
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
                if not depth.shape[0] or object_is_crowd[other] or iou[at] < floor:
                    continue
                if rim.empty():
                    rim_area = append_boundary(
                        own.data(),
                        own.size(),
                        size[detection, 0],
                        depth[detection],
                        cython.address(core),
                        cython.address(rim),
                    )
                if rim_places[3 * other] < 0:
                    rim_places[3 * other] = rims.size()
                    rim_places[3 * other + 2] = append_boundary(
                        decoded.data() + places[2 * other],
                        places[2 * other + 1] - places[2 * other],
                        size[detection, 0],
                        depth[detection],
                        cython.address(core),
                        cython.address(rims),
                    )
                    rim_places[3 * other + 1] = rims.size()
                shared = shared_pixels(
                    rim.data(),
                    rim.data() + rim.size(),
                    rims.data() + rim_places[3 * other],
                    rims.data() + rim_places[3 * other + 1],
                )
                iou[at] = min(iou[at], shared / (rim_area + rim_places[3 * other + 2] - shared))
    return damaged
