"""CSV with a header, as spreadsheets save it: any of four delimiters, decimal commas, a title above the header."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.arrays import Floats, factorize, occurring
from harness.core.settings import Reading
from harness.core.table import Source, Table
from harness.findings import InputError, quoted
from harness.formats import files
from harness.formats.build import malformed, merge_codes
from harness.formats.cells import ambiguous_comma, as_numbers, as_verdict, could_mark_thousands
from harness.formats.tabular.columns import Fields, assemble
from harness.formats.tabular.headings import EXPECTED, Header, has_image_and_class, recognize, settle
from harness.support import limits
from harness.support.escaping import from_spreadsheet

DELIMITERS = ",;\t|"
TITLE_ROWS = 20
ROWS_AT_ONCE = 20_000
BLANKS = frozenset(["", "null", "none", "n/a", "na"])

Recognizer = Callable[[list[str]], Header | None]


def find_header(head: str, recognizer: Recognizer = recognize) -> tuple[str, int, Header] | None:
    """The delimiter, the header's line from 0, and what its columns hold."""
    for number, line in enumerate(re.split(r"\r\n?|\n", head, maxsplit=TITLE_ROWS)[:TITLE_ROWS]):
        for delimiter in DELIMITERS:
            if header := recognizer(line.split(delimiter)):
                return delimiter, number, header
    return None


@contextmanager
def opened(
    path: Path, encoding: str | None, recognizer: Recognizer, expected: str
) -> Iterator[tuple[Header, list[str], Iterator[list[str]], str]]:
    """What the columns hold, their headings, the rows with their line number as one more cell, and the delimiter."""
    limits.require_within(files.size_of(path), limits.INPUT_BYTES, path, "bytes")
    with (
        files.read_errors(path),
        io.TextIOWrapper(io.BufferedReader(files.open_large(path)), encoding or "utf-8-sig", newline="") as file,
    ):
        if not (found := find_header(head := file.read(1 << 16), recognizer)):
            first = quoted(head.strip().partition("\n")[0].strip())
            raise InputError.of("unknown-format", f"{path} needs a header with {expected}. Its first line is {first}.")
        file.seek(0)
        delimiter, skipped, header = found
        try:
            records = _records(file, path, delimiter, skipped)
            headings = next(records)
            header = recognizer(headings) or header
            _check_headings(header, headings, f"{path} line {skipped + 1}")
            yield header, headings, records, delimiter
        except csv.Error as failure:
            raise InputError.of("malformed-file", f"{path}: not valid CSV: {failure}.") from None


def _check_headings(header: Header, headings: list[str], where: str) -> None:
    if max(*header.places.values(), *header.columns(True), *header.columns(False)) >= len(headings):
        raise InputError.of("malformed-file", f"{where}: the header has an unclosed quote.")
    for heading in (headings[place] for place in header.places.values()):
        if headings.count(heading) > 1:
            raise InputError.of("malformed-file", f"{where}: two columns are called {quoted(heading)}. Keep one.")


def read(path: Path, reading: Reading) -> Table:
    with opened(path, reading.encoding, recognize, EXPECTED) as content:
        return _read_body(path, *content, reading)


def _records(file: io.TextIOBase, path: Path, delimiter: str, skipped: int) -> Iterator[list[str]]:
    """The header, then each row that is not blank, with its line number as one more cell."""
    reader = csv.reader(itertools.islice(file, skipped, None), delimiter=delimiter, skipinitialspace=True)
    headings = next(reader)
    yield headings
    width, marked = len(headings), ["\ufeff" + headings[0], *headings[1:]]  # Joined files repeat these.
    end = reader.line_num + skipped
    for cells in reader:
        line, end = end + 1, reader.line_num + skipped
        if end > line and any(cell.partition("\n")[2].count(delimiter) >= width - 1 for cell in cells):
            raise malformed(f"{path} line {line}", "an unclosed quote, which takes in the rows below it")
        if not any(cells) or cells in (headings, marked) or (len(cells) == 1 and not cells[0].strip()):
            continue
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                problem = f"{len(cells)} cells under a header of {width}. Quote cells that hold the delimiter"
                raise malformed(f"{path} line {line}", problem)
            cells = (cells + [""] * width)[:width]
        cells.append(line)  # type: ignore[arg-type]
        yield cells


def _read_body(
    path: Path, header: Header, headings: list[str], records: Iterator[list[str]], delimiter: str, reading: Reading
) -> Table:
    keys: dict[int, list[tuple[list[str], np.ndarray]]] = {place: [] for place in header.columns(are_keys=True)}
    numbers: dict[int, list[Floats]] = {place: [] for place in header.columns(are_keys=False)}
    lines = []
    while rows := list(itertools.islice(records, ROWS_AT_ONCE)):
        columns = list(zip(*rows, strict=True))
        lines.append(np.array(columns[-1], np.int32))
        for place, parts in keys.items():
            cells, codes = factorize(columns[place])
            parts.append(([from_spreadsheet(cell.strip()) for cell in cells], codes))
        for place in list(numbers):
            try:
                numbers[place].append(_numbers(columns[place], headings[place], path, lines[-1], delimiter))
            except InputError:
                if place in header.required:
                    raise
                del numbers[place]  # A column of words is no second box or score.
    keyed = {place: _keyed(parts) for place, parts in keys.items()}
    joined = {place: np.concatenate([np.empty(0), *parts]) for place, parts in numbers.items()}
    fields = _without_blank_keys(settle(header, keyed, joined, str(path)))
    source = Source(
        str(path), "csv", reading.box or header.layout, lines=np.concatenate([np.empty(0, np.int32), *lines])
    )
    table = assemble(fields, source, reading)
    if header.is_open_images and reading.side != "predictions" and np.all(table.score == 1):
        table = replace(table, score=None)  # Open Images gives every object a confidence of 1
    has_empty_images = not occurring(table.image, len(table.images)).all()
    return replace(table, source=replace(table.source, lists_images=has_empty_images))


def _without_blank_keys(fields: Fields) -> Fields:
    """An id column that was left blank says nothing, as long as a name column takes its place."""
    filled = {
        name: column
        for name, column in fields.keys.items()
        if column[0] or not len(fields.box) or name in ("image", "class")
    }
    return replace(fields, keys=filled) if has_image_and_class(filled.keys()) else fields


def _keyed(parts: list[tuple[list[str], np.ndarray]]) -> tuple[list[str], np.ndarray]:
    """One column's distinct cells and codes, with -1 for a blank cell."""
    copies = [(cells, codes.copy()) for cells, codes in parts]
    _, *cells = merge_codes([([""], np.empty(0, np.int32)), *copies])
    return cells, np.concatenate([np.empty(0, np.int32), *(codes for _, codes in copies)]) - np.int32(1)


def _numbers(cells: Sequence[str], heading: str, path: Path, lines: np.ndarray, delimiter: str) -> Floats:
    with suppress(ValueError):
        return np.array(cells, np.float64)
    texts = [_spelt_out(cell.strip()) for cell in cells]

    def locate(row: int) -> str:
        return f"{path} line {lines[row]}"

    # Spreadsheets part cells with semicolons where the comma is the decimal mark.
    has_both_marks = any("," in text for text in texts) and any("." in text for text in texts)
    if has_both_marks or (delimiter != ";" and could_mark_thousands(texts)):
        raise ambiguous_comma(texts, locate, quoted(heading))
    return as_numbers(
        texts, lambda row: malformed(locate(row), f"{quoted(texts[row])} under {quoted(heading)} is not a number")
    )


def _spelt_out(cell: str) -> str:
    """A word as the number that it stands for."""
    if cell.lower() in BLANKS:
        return "nan"
    verdict = as_verdict(cell) if cell.isalpha() else None
    return cell if verdict is None else str(int(verdict))


def has_header(head: str) -> bool:
    return find_header(head) is not None
