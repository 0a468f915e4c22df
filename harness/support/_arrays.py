"""Indexing by 32-bit rows. Compiled: NumPy would first copy the rows to 64 bits, and holds the GIL for some of it."""

import cython
from cython.cimports.libc.math import rint

Size = cython.typedef(cython.Py_ssize_t)
Value = cython.fused_type(cython.uchar, cython.int, cython.double)


def gather(values: cython.const[Value][::1], rows: cython.const[cython.int][::1], result: Value[::1]) -> None:
    at: Size
    with cython.nogil:
        for at in range(rows.shape[0]):
            result[at] = values[rows[at]]


def mark(rows: cython.const[cython.int][::1], marks: cython.uchar[::1]) -> None:
    at: Size
    with cython.nogil:
        for at in range(rows.shape[0]):
            marks[rows[at]] = 1


def scale_boxes(
    fractions: cython.const[cython.double][:, ::1],
    sizes: cython.const[cython.double][:, ::1],
    image: cython.const[cython.int][::1],
    pixels: cython.double[:, ::1],
) -> None:
    """Multiply each box by its image's size, and round to nine decimals."""
    row: Size
    side: Size
    with cython.nogil:
        for row in range(image.shape[0]):
            for side in range(4):
                pixels[row, side] = rint(fractions[row, side] * sizes[image[row], side & 1] * 1e9) / 1e9
