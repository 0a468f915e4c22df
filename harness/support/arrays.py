"""The few operations on whole columns that NumPy does slowly. Rows must be in range, and none may be negative."""

import numpy as np

from harness.core.table import Array, Bools, Ints
from harness.support._arrays import gather, mark


def taken(values: Array, rows: Ints) -> Array:
    """`values[rows]`, for bool, uint8, int32 and float64."""
    if values.dtype == bool:
        return taken(values.view(np.uint8), rows).view(bool)
    result = np.empty(len(rows), values.dtype)
    gather(values, rows, result)
    return result


def occurring(rows: Ints, count: int) -> Bools:
    """Which of `range(count)` are among the rows."""
    marks = np.zeros(count, bool)
    mark(rows, marks.view(np.uint8))
    return marks


def distinct(values: Array) -> Array:
    """As `numpy.unique`, whose first call imports `numpy.ma`: a tenth of a short run."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]
