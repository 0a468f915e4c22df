"""Columns to text without a Python object per row: the largest workloads have 30 million numbers."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BLOCK = 100_000  # rows formatted at once, to bound memory


def strings(column: Any, separator: str = ", ") -> pa.Array:
    """Each number in its shortest exact form. The rows of a matrix are joined by `separator`."""
    if isinstance(column, np.ndarray) and column.ndim == 2:
        rows = pa.FixedSizeListArray.from_arrays(strings(column.ravel()), column.shape[1])
        return pc.binary_join(rows.cast(pa.list_(pa.string())), separator)
    return pc.cast(pa.array(column), pa.string())


def fill(template: str, *columns: Any, separator: str = ", ") -> pa.Array:
    """One string a row, with each `@` of the template replaced by the next column."""
    first, *literals = template.split("@")
    parts = [first]
    for column, literal in zip(columns, literals, strict=True):
        parts += [strings(column, separator), literal]
    return pc.binary_join_element_wise(*parts, "")


def joined(rows: pa.Array, separator: str = "") -> bytes:
    whole = pa.ListArray.from_arrays([0, len(rows)], rows)
    return pc.binary_join(whole, separator)[0].as_buffer().to_pybytes()


def grouped(rows: pa.Array, groups: np.ndarray, count: int) -> Iterator[bytes]:
    """The text of groups 0 to `count` - 1, each in its rows' order."""
    order = np.argsort(groups, kind="stable")
    edges = np.searchsorted(groups[order], np.arange(count + 1)).astype(np.int32)
    for text in pc.binary_join(pa.ListArray.from_arrays(edges, rows.take(order)), ""):
        yield text.as_py().encode()


def write_records(file: BinaryIO, fields: Mapping[str, tuple[str, Any]]) -> None:
    """A JSON list laid out as `json.dump` would, from a template and a column for each key."""
    template = "{" + ", ".join(f'"{key}": {value}' for key, (value, _) in fields.items()) + "}"
    columns = [column for _, column in fields.values()]
    file.write(b"[")
    for start in range(0, len(columns[0]), BLOCK):
        rows = fill(template, *(column[start : start + BLOCK] for column in columns))
        file.write((b", " if start else b"") + joined(rows, ", "))
    file.write(b"]")
