"""Counting false positives between confidences. Compiled."""

import cython

Size = cython.typedef(cython.Py_ssize_t)


def count_by_step(
    rows: cython.const[cython.int][::1],
    status: cython.const[cython.uchar][::1],
    wanted: cython.uchar,
    score: cython.const[cython.double][::1],
    steps: cython.const[cython.double][::1],
    counts: cython.longlong[::1],
) -> None:
    """Count each row with the wanted status at the first of the falling `steps` that its score reaches, or after all.

    The rows' scores fall within each class, so the search gallops on from where the last one ended.
    """
    at: Size
    step: Size = 0
    stride: Size
    value: cython.double
    with cython.nogil:
        for at in range(rows.shape[0]):
            if status[at] != wanted:
                continue
            value, stride = score[rows[at]], 1
            if step and steps[step - 1] <= value:
                step = 0
            while step + stride <= steps.shape[0] and steps[step + stride - 1] > value:
                step += stride
                stride <<= 1
            while stride > 1:
                stride >>= 1
                if step + stride <= steps.shape[0]:
                    step += stride * (steps[step + stride - 1] > value)
            counts[step] += 1
