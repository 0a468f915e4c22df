"""Rows whose boxes are not finite, have no area, or repeat an earlier row."""

import numpy as np

from harness.core.arrays import Array, factorize
from harness.core.table import Table
from harness.geometry._survey import mark_shared, survey_rows
from harness.support import limits
from harness.support.frozen import frozen

NO_ROWS = np.empty(0, np.intp)
SIEVE_FACTORS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93)  # Any odd numbers with mixed bits will do.


@frozen
class Survey:
    not_finite: Array  # NaN, infinite or beyond the limit
    empty: Array
    repeats: Array  # same image, class, box and score as an earlier row


def survey(table: Table, shape: str = "rotated") -> Survey:
    """Rows with equal boxes are no repeats if they differ in the given shape, as two bars that cross do."""
    score = np.empty(0) if table.score is None else table.score
    hashes = np.empty(len(table), np.uint32)
    not_finite, empty = survey_rows(table.image, table.label, table.box, score, limits.COORDINATE, hashes)
    return Survey(
        _not_finite_rows(table) if not_finite else NO_ROWS,
        np.flatnonzero((table.box[:, 2] <= 0) | (table.box[:, 3] <= 0)) if empty else NO_ROWS,
        _repeats(table, hashes, shape),
    )


def _not_finite_rows(table: Table) -> Array:
    with np.errstate(over="ignore"):
        is_finite = np.abs(table.box).sum(axis=1) <= limits.COORDINATE
    return np.flatnonzero(~(is_finite if table.score is None else is_finite & np.isfinite(table.score)))


def _repeats(table: Table, hashes: Array, shape: str) -> Array:
    """Hashes narrow the search to a few suspects, which are then compared in full."""
    suspects = None
    for factor in SIEVE_FACTORS:
        marks = np.empty(len(hashes), bool)
        mark_shared(hashes, factor, np.zeros(max(2 * len(hashes), 1 << 16), np.uint8), marks.view(np.uint8))
        kept = np.flatnonzero(marks)
        suspects, hashes = kept if suspects is None else suspects[kept], hashes[kept]
    if suspects is None or not len(suspects):
        return NO_ROWS
    columns: list[Array] = [table.image, table.label, table.flags, *table.box.T]
    if table.score is not None:
        columns.append(table.score)
    columns = [column[suspects] for column in columns]
    if shape in table.shapes:
        columns.append(factorize(map(table.shapes[shape].row_bytes, suspects.tolist()))[1])
    values = np.array(columns, np.float64)
    order = np.lexsort(values)
    return np.sort(suspects[order[1:][(values[:, order[1:]] == values[:, order[:-1]]).all(axis=0)]])
