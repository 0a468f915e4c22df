"""Fractions to pixels, in one pass and without the GIL. Compiled."""

import cython
from cython.cimports.libc.math import rint

Size = cython.typedef(cython.Py_ssize_t)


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
