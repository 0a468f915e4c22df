"""The types of columns, and small operations on them."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.support.threads import spans

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]
Array = NDArray[Any]

ROWS_AT_ONCE = 65_536  # Working in pieces of this size keeps temporary columns out of the peak of memory.


def gathered(values: Array, rows: Ints) -> Array:
    """`values[rows]`, a piece at a time, since NumPy first copies the rows to 64 bits."""
    result = np.empty(len(rows), values.dtype)
    for span in spans(len(rows), ROWS_AT_ONCE):
        result[span] = values.take(rows[span])
    return result


def occurring(rows: Ints, count: int) -> Bools:
    """Which of `range(count)` are among the rows."""
    marks = np.zeros(count, bool)
    marks[rows[::16]] = True  # Usually all occur, and often, so that a sample settles it.
    if not marks.all():
        marks[rows.astype(np.intp)] = True  # NumPy is faster with its own type of index.
    return marks


def distinct(values: Array) -> Array:
    """As `numpy.unique`, whose first call imports `numpy.ma`: a tenth of a short run."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def evenly(count: int, most: int) -> Array:
    """At most `most` of the rows, spread over all of them."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def factorize[Key: Hashable](keys: Iterable[Key]) -> tuple[list[Key], Ints]:
    """The distinct keys in order of appearance, and each key's place among them."""
    places: dict[Key, int] = {}
    codes = [places.setdefault(key, len(places)) for key in keys]
    return list(places), np.array(codes, np.int32)
