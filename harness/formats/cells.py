"""Numbers and yes-or-no as people type them and spreadsheets save them."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from harness.core.arrays import Floats
from harness.findings import InputError, quoted
from harness.formats.build import malformed

_VERDICTS = {"true": True, "yes": True, "false": False, "no": False}
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
# In `0 0,5 0,25 ...` a comma is a decimal mark, since spaces, tabs or semicolons part the fields.
_ROW_WITH_DECIMAL_COMMAS = re.compile(rb"(?:[ \t;]+-?\d+(?:,\d+(?:[eE][+-]?\d+)?)?){4}[ \t;]*(?:$|\r)", re.MULTILINE)
_DIGITS_AROUND_COMMA = re.compile(rb"(?<=\d),(?=\d)")


def as_number(cell: str) -> float:
    """Raises ValueError for text that is no number. A comma is taken for the decimal mark."""
    return float(cell.replace(",", ".").replace("\u2212", "-").replace("%", "e-2"))


def as_verdict(cell: str) -> bool | None:
    """What `1`, `0.0`, `true` or `No` says. None for any other text."""
    word = cell.strip().lower()
    try:
        return _VERDICTS[word] if word in _VERDICTS else {0.0: False, 1.0: True}.get(as_number(word))
    except ValueError:
        return None


def could_mark_thousands(cells: Sequence[str]) -> bool:
    """Whether there are commas, and each stands as in `1,234`."""
    with_commas = [cell.strip() for cell in cells if "," in cell]
    return bool(with_commas) and all(map(_THOUSANDS_OR_DECIMALS.fullmatch, with_commas))


def ambiguous_comma(cells: Sequence[str], locate: Callable[[int], str], field: str) -> InputError:
    row = next(row for row, cell in enumerate(cells) if "," in cell)
    problem = (
        f"the comma in {quoted(cells[row])} under {field} could mark thousands or decimals. "
        "Save the numbers without thousands separators, and with one kind of decimal mark"
    )
    return malformed(locate(row), problem)


def as_numbers(cells: Sequence[str], refuse: Callable[[int], InputError]) -> Floats:
    """`refuse` makes the error for the row of a cell that is no number."""
    numbers = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            numbers[row] = as_number(cell)
        except ValueError:
            raise refuse(row) from None
    return numbers


def with_decimal_points(rows: bytes) -> bytes:
    """Rows of text, with any decimal commas made points. Commas that part the fields stay."""
    head = rows[:4096]
    has_gaps = any(gap in head for gap in b" \t;")  # The search is slow where commas alone part the fields.
    if has_gaps and _DIGITS_AROUND_COMMA.search(rows) and _ROW_WITH_DECIMAL_COMMAS.search(head):
        return _DIGITS_AROUND_COMMA.sub(b".", rows)
    return rows
