"""One pass over a table's rows for everything that the always-on checks need. Compiled."""

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.libc.string import memcpy

Size = cython.typedef(cython.Py_ssize_t)
Hash = cython.typedef(cython.ulonglong)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mixed(state: Hash, number: cython.double) -> Hash:
    bits: Hash = 0
    number += 0.0  # -0.0 equals 0.0, so it must hash the same
    memcpy(cython.address(bits), cython.address(number), 8)
    state = (state ^ bits) * cython.cast(Hash, 0x1E3779B97F4A7C15)
    return state ^ (state >> 29)


def survey_rows(
    image: cython.const[cython.int][::1],
    label: cython.const[cython.int][::1],
    box: cython.const[cython.double][:, ::1],
    score: cython.const[cython.double][::1],
    largest: cython.double,
    hashes: cython.uint[::1],
) -> tuple:
    """Hash each row, and count the rows with a number that is not finite or too large, and those with no area."""
    row: Size
    not_finite: Size = 0
    empty: Size = 0
    value: cython.double = 0
    position: Hash
    size: Hash
    with cython.nogil:
        for row in range(image.shape[0]):
            if score.shape[0]:
                value = score[row]
            not_finite += not (
                (fabs(box[row, 0]) + fabs(box[row, 1]) + fabs(box[row, 2]) + fabs(box[row, 3]) <= largest)
                & (fabs(value) <= 1.7976931348623157e308)
            )
            empty += (box[row, 2] <= 0) | (box[row, 3] <= 0)
            position = mixed(mixed(cython.cast(Hash, image[row]) * 1000003 + label[row], box[row, 0]), box[row, 1])
            size = mixed(mixed(mixed(1, value), box[row, 2]), box[row, 3])
            hashes[row] = cython.cast(
                cython.uint, ((position * 3 + size) * cython.cast(Hash, 0x1E3779B97F4A7C15)) >> 32
            )
    return not_finite, empty


def mark_shared(
    hashes: cython.const[cython.uint][::1], factor: Hash, slots: cython.uchar[::1], marks: cython.uchar[::1]
) -> None:
    """Mark the hashes that fall in the same slot as another. A byte holds four slots: seen once, and seen again."""
    row: Size
    slot: Hash
    bit: cython.uchar
    count: Hash = min(4 * slots.shape[0], 4_000_000_000)
    with cython.nogil:
        for row in range(hashes.shape[0]):
            slot = (hashes[row] * factor >> 32) * count >> 32
            bit = 1 << (slot & 3)
            slots[slot >> 2] |= bit | (slots[slot >> 2] & bit) << 4
        for row in range(hashes.shape[0]):
            slot = (hashes[row] * factor >> 32) * count >> 32
            marks[row] = slots[slot >> 2] >> (4 + (slot & 3)) & 1
