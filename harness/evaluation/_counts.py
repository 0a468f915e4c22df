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
    values = cython.declare(cython.double[512])  # fetched ahead, so that the search never waits for memory
    count: Size
    block: Size
    at: Size
    step: Size = 0
    stride: Size
    value: cython.double
    with cython.nogil:
        for block in range(0, rows.shape[0], 512):
            count = 0
            for at in range(block, min(block + 512, rows.shape[0])):
                values[count] = score[rows[at]]
                count += status[at] == wanted
            for at in range(count):
                value, stride = values[at], 1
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
