"""Columns to CSV text. Numbers keep full precision, an undefined value is an empty cell, and text stays text."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.support.escaping import for_spreadsheet
from harness.support.threads import spans

ROWS_AT_ONCE = 50_000


def number_texts(values: NDArray[Any]) -> list[str]:
    """The shortest text that reads back as each number; empty for NaN."""
    import orjson

    text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[1:-1].replace(b"null", b"").decode().split(",") if len(values) else []


@lru_cache(maxsize=4096)
def _text_cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\r\n").writerow([for_spreadsheet(text), ""])
    return line.getvalue().removesuffix(",\r\n")


def _cell(value: Any) -> str:
    return _text_cell(value) if isinstance(value, str) else "" if value is None else str(value)


def csv_pieces(columns: Mapping[str, Any], legends: Mapping[str, Sequence[Any]] | None = None) -> Iterator[bytes]:
    """Columns are lists or arrays. An array with a legend holds places in it, and -1 for an empty cell.

    Only text goes through the csv module, once for each value: numbers need no quotes, and are most of a file.
    """
    texts = {name: np.array([*map(_cell, legend), ""], object) for name, legend in (legends or {}).items()}

    def cells(name: str, column: Any) -> Iterable[str]:
        if isinstance(column, list):
            return map(_cell, column)
        return texts[name][column].tolist() if name in texts else number_texts(column)

    def lines(rows: Iterable[Iterable[str]]) -> bytes:
        return "\n".join([*map(",".join, rows), ""]).encode()

    yield lines([map(_cell, columns)])
    for rows in spans(len(next(iter(columns.values()))), ROWS_AT_ONCE):
        yield lines(zip(*(cells(name, column[rows]) for name, column in columns.items()), strict=True))


def csv_text(columns: Mapping[str, Any]) -> bytes:
    return b"".join(csv_pieces(columns))
