"""Columns to CSV text. Numbers keep full precision, an undefined value is an empty cell, and text stays text."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from harness.escaping import for_spreadsheet
from harness.table import Array
from harness.threads import spans

ROWS_AT_ONCE = 50_000


def number_texts(values: Array) -> list[str]:
    """The shortest text that reads back as each number; empty for NaN."""
    import orjson

    text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[1:-1].replace(b"null", b"").decode().split(",") if len(values) else []


def _safe(value: Any) -> Any:
    return for_spreadsheet(value) if isinstance(value, str) else value


def csv_pieces(columns: Mapping[str, Any], legends: Mapping[str, Sequence[Any]] | None = None) -> Iterator[bytes]:
    """Columns are lists or arrays. An array with a legend holds places in it, and -1 for an empty cell."""
    texts = {name: np.array([*map(_safe, legend), None], object) for name, legend in (legends or {}).items()}

    def cells(name: str, column: Any) -> Any:
        if isinstance(column, list):
            return map(_safe, column)
        return texts[name][column] if name in texts else number_texts(column)

    def lines(rows: Any) -> bytes:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()

    yield lines([map(_safe, columns)])
    for rows in spans(len(next(iter(columns.values()))), ROWS_AT_ONCE):
        yield lines(zip(*(cells(name, column[rows]) for name, column in columns.items()), strict=True))


def csv_text(columns: Mapping[str, Any]) -> bytes:
    return b"".join(csv_pieces(columns))
