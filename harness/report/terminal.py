"""Plain text for a terminal or a log."""

import unicodedata
from collections.abc import Iterator

from harness.core.results import Board, Run
from harness.report import grids
from harness.report.grids import FLAGGED, Column, Grid
from harness.report.records import flags
from harness.support.escaping import printable

GAP = "  "
UNLIMITED = 1 << 30


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _padded(column: Column) -> list[str]:
    cells = [printable(cell) for cell in (column.heading, *column.cells)]
    width = max(map(_width, cells))
    spaces = [" " * (width - _width(cell)) for cell in cells]
    padded = [space + cell if column.values else cell + space for space, cell in zip(spaces, cells, strict=True)]
    return [padded[0], "-" * width, *padded[1:]]


def grid_text(grid: Grid, width: int = UNLIMITED, keys: int = 1) -> str:
    """A table too wide for the screen continues below, with its first `keys` columns again."""
    columns = [_padded(column) for column in grid]
    blocks = [columns[:keys]]
    for column in columns[keys:]:
        if len(blocks[-1]) > keys and sum(len(cells[1]) + len(GAP) for cells in blocks[-1]) + len(column[1]) > width:
            blocks.append(columns[:keys])
        blocks[-1].append(column)
    return "\n\n".join("\n".join(GAP.join(row).rstrip() for row in zip(*block, strict=True)) for block in blocks)


def wrapped(text: str, width: int, indent: str = "") -> str:
    if len(text := printable(text)) <= width:
        return text
    import textwrap

    return textwrap.fill(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def paragraphs(*parts: str) -> str:
    """Those that are not empty, with blank lines between them."""
    return "\n\n".join(filter(None, parts))


def _board(board: Board, width: int) -> Iterator[str]:
    if not board.terms:
        return
    grid = grids.board_grid(board)
    if any(flags(board, entry) for entry in board.entries):  # The findings are printed in full below.
        grid.pop()
        names = [f"{entry.name} {FLAGGED}" if flags(board, entry) else entry.name for entry in board.entries]
        grid[1] = Column("Model", names)
    yield printable(grids.title(board))
    yield grid_text(grid, width, keys=2)
    yield "\n".join(wrapped(line, width) for line in grids.caption(board))
    if len(board.entries) == 1 and board.entries[0].card.per_class:
        yield grid_text(grids.class_grid(board, board.entries[0]), width)
        if "localisation" in board.entries[0].card.analyses:
            yield "Objects by their best IoU with a prediction of their class"
            yield grid_text(grids.localisation_grid(board.entries[0]), width)


def run_text(run: Run, width: int = UNLIMITED) -> str:
    """Everything but the findings."""
    parts = [part for board in run.boards for part in _board(board, width)]
    for protocol, columns in run.summaries.items():
        parts += [f"All datasets: {protocol}", grid_text(grids.summary_grid(protocol, columns), width, keys=2)]
    if run.checks:
        parts.append(grid_text(grids.checks_grid(run.checks)))
    return "\n\n".join(parts)
