"""Fitting boxes to their images' sizes, in one pass and without the GIL. Compiled."""

import cython
from cython.cimports.libc.math import isnan, rint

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


def clip_boxes(
    box: cython.double[:, ::1], sizes: cython.const[cython.double][:, ::1], image: cython.const[cython.int][::1]
) -> None:
    """Cut each `xywh` box in place, along each axis on which its image's size is known."""
    row: Size
    axis: Size
    edge: cython.double
    far: cython.double
    with cython.nogil:
        for row in range(image.shape[0]):
            for axis in range(2):
                edge = sizes[image[row], axis]
                if not isnan(edge):
                    far = max(min(box[row, axis] + box[row, axis + 2], edge), 0.0)
                    box[row, axis] = max(min(box[row, axis], edge - 1), 0.0)
                    box[row, axis + 2] = far - box[row, axis]
