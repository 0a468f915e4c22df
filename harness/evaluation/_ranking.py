"""Ranking detections by group and falling score. Compiled.

Group, the leading bits of the score, and row are packed in one integer, which NumPy sorts with vector instructions.
Rows whose leading bits tie are then put in their exact order.
"""

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.libcpp.algorithm import is_sorted, sort
from cython.cimports.libcpp.utility import pair
from cython.cimports.libcpp.vector import vector

Size = cython.typedef(cython.Py_ssize_t)
Key = cython.typedef(cython.ulonglong)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def falling(score: cython.double) -> Key:
    """An integer that rises as the score falls."""
    bits: Key = 0
    score += 0.0  # -0.0 ties with 0.0
    memcpy(cython.address(bits), cython.address(score), 8)
    return bits if bits >> 63 else ~bits ^ (cython.cast(Key, 1) << 63)


def pack_keys(
    rows: cython.const[cython.int][::1],
    group: cython.const[cython.int][::1],
    score: cython.const[cython.double][::1],
    highest: cython.double,
    lowest: cython.double,
    row_bits: cython.int,
    score_bits: cython.int,
    keys: cython.ulonglong[::1],
) -> None:
    at: Size
    row: Size
    first: Key = falling(highest)
    dropped: cython.int = 0
    while (falling(lowest) - first) >> dropped >> score_bits:
        dropped += 1
    with cython.nogil:
        for at in range(rows.shape[0]):
            row = rows[at]
            keys[at] = (
                ((cython.cast(Key, group[row]) << score_bits) | ((falling(score[row]) - first) >> dropped)) << row_bits
            ) | row


def unpack_keys(
    keys: cython.const[cython.ulonglong][::1],
    score: cython.const[cython.double][::1],
    tie_break: cython.const[cython.int][::1],
    row_bits: cython.int,
    rows: cython.int[::1],
) -> None:
    """The rows of sorted keys. Equal scores go by `tie_break`, unless that is empty, and then by row."""
    run: vector[pair[Key, Key]]
    first: Size = 0
    end: Size
    at: Size
    row: Key
    row_mask: Key = (cython.cast(Key, 1) << row_bits) - 1
    with cython.nogil:
        while first < keys.shape[0]:
            rows[first] = cython.cast(cython.int, keys[first] & row_mask)
            end = first + 1
            while end < keys.shape[0] and keys[end] >> row_bits == keys[first] >> row_bits:
                end += 1
            if end - first > 1:
                run.resize(end - first)
                for at in range(end - first):
                    row = keys[first + at] & row_mask
                    run[at].first = falling(score[row])
                    run[at].second = (cython.cast(Key, tie_break[row]) << 32) | row if tie_break.shape[0] else row
                if not is_sorted(run.begin(), run.end()):
                    sort(run.begin(), run.end())
                for at in range(end - first):
                    rows[first + at] = cython.cast(cython.int, run[at].second & row_mask)
            first = end


def places_in_image(
    rows: cython.const[cython.int][::1],
    group_starts: cython.const[cython.longlong][::1],
    image: cython.const[cython.int][::1],
    images: Size,
    place: cython.int[::1],
) -> None:
    """For each ranked detection, how many of its group in the same image come before it."""
    seen: vector[pair[cython.int, cython.int]]  # per image: the group last met there, and how often
    group: Size
    at: Size
    current: Size
    seen.resize(images)
    with cython.nogil:
        for group in range(group_starts.shape[0] - 1):
            for at in range(group_starts[group], group_starts[group + 1]):
                current = image[rows[at]]
                place[at] = seen[current].second * (seen[current].first == group)
                seen[current].first = cython.cast(cython.int, group)
                seen[current].second = place[at] + 1


def outside_bands(
    area: cython.const[cython.double][::1],
    box: cython.const[cython.double][:, ::1],
    edges: cython.const[cython.double][:, ::1],
    bits: cython.uchar[::1],
) -> None:
    """Set bit `b` for each row whose area lies outside band `b`. With no areas, those of the boxes are used."""
    row: Size
    band: Size
    value: cython.double
    outside: cython.int
    with cython.nogil:
        for row in range(bits.shape[0]):
            value = area[row] if area.shape[0] else max(box[row, 2], 0.0) * max(box[row, 3], 0.0)
            outside = 0
            for band in range(edges.shape[0]):
                outside |= ((value < edges[band, 0]) | (value > edges[band, 1])) << band
            bits[row] = outside
