"""Ranking detections by group and falling score. Compiled.

Rows are spread over buckets by group and the first bits of the score, and each bucket is radix-sorted by the next 32.
Rows that still tie are then put in their exact order. NumPy's sort is not used, because its AVX-512 code is slow on
some AMD processors.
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


def spread_keys(
    rows: cython.const[cython.int][::1],
    group: cython.const[cython.int][::1],
    score: cython.const[cython.double][::1],
    highest: cython.double,
    lowest: cython.double,
    bucket_bits: cython.int,
    starts: cython.longlong[::1],
    keys: cython.ulonglong[::1],
) -> None:
    """Each group has `2**bucket_bits` buckets. A key is 32 bits of the score, then the row. `starts` comes as zeros."""
    at: Size
    row: Size
    bucket: Size
    bits: Key
    first: Key = falling(highest)
    dropped: cython.int = 0
    while (falling(lowest) - first) >> dropped >> (32 + bucket_bits):
        dropped += 1
    with cython.nogil:
        for at in range(rows.shape[0]):
            row = rows[at]
            starts[(group[row] << bucket_bits) + ((falling(score[row]) - first) >> dropped >> 32)] += 1
        for at in range(1, starts.shape[0]):
            starts[at] += starts[at - 1]
        for at in range(rows.shape[0] - 1, -1, -1):
            row = rows[at]
            bits = (falling(score[row]) - first) >> dropped
            bucket = (group[row] << bucket_bits) + (bits >> 32)
            starts[bucket] -= 1
            keys[starts[bucket]] = (bits << 32) | row


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def radix_sort(
    keys: cython.p_ulonglong, spare: cython.p_ulonglong, count: Size, width: cython.int
) -> cython.p_ulonglong:
    """Sort by the upper 32 bits, `width` at a time. Returns whichever of the two buffers holds the result."""
    places = cython.declare(cython.int[2048])
    at: Size
    total: cython.int
    shift: cython.int = 32
    mask: Key = (1 << width) - 1
    while shift < 64:
        for at in range(1 << width):
            places[at] = 0
        for at in range(count):
            places[keys[at] >> shift & mask] += 1
        total = 0
        for at in range(1 << width):
            places[at], total = total, total + places[at]
        for at in range(count):
            spare[places[keys[at] >> shift & mask]] = keys[at]
            places[keys[at] >> shift & mask] += 1
        keys, spare = spare, keys
        shift += width
    return keys


def sort_buckets(
    starts: cython.const[cython.longlong][::1],
    keys: cython.ulonglong[::1],
    score: cython.const[cython.double][::1],
    tie_break: cython.const[cython.int][::1],
    rows: cython.int[::1],
) -> None:
    """The buckets' rows in order. Equal scores go by `tie_break`, unless that is empty, and then by row."""
    run: vector[pair[Key, Key]]
    spare: vector[Key]
    ordered: cython.p_ulonglong
    out: cython.p_int
    bucket: Size
    count: Size
    first: Size
    end: Size
    at: Size
    row: cython.uint
    with cython.nogil:
        for bucket in range(starts.shape[0] - 1):
            count = starts[bucket + 1] - starts[bucket]
            if count == 0:
                continue
            ordered, out = cython.address(keys[starts[bucket]]), cython.address(rows[starts[bucket]])
            if count < 40:
                sort(ordered, ordered + count)
            else:
                spare.resize(max(cython.cast(Size, spare.size()), count))
                ordered = radix_sort(ordered, spare.data(), count, 8 if count < 2048 else 11)
            first = 0
            while first < count:
                out[first], end = cython.cast(cython.int, ordered[first]), first + 1
                while end < count and ordered[end] >> 32 == ordered[first] >> 32:
                    end += 1
                if end - first > 1:
                    run.resize(end - first)
                    for at in range(end - first):
                        row = cython.cast(cython.uint, ordered[first + at])
                        run[at].first = falling(score[row])
                        run[at].second = (cython.cast(Key, tie_break[row]) << 32) | row if tie_break.shape[0] else row
                    if not is_sorted(run.begin(), run.end()):
                        sort(run.begin(), run.end())
                    for at in range(end - first):
                        out[first + at] = cython.cast(cython.int, run[at].second)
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
