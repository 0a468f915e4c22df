"""Charts as bytes. Matplotlib's settings are the whole process's, so it never runs in that of a caller."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from harness.core.options import ChartFormat
from harness.core.results import Board, Columns, Entry, Run
from harness.geometry import shape_of
from harness.support.frozen import frozen
from harness.support.isolation import isolated

# These are Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#882255", "#999933", "#888888")


def drawn_entries(board: Board) -> list[Entry]:
    """The best models: more lines than there are colours could not be told apart."""
    return [entry for entry in board.entries if entry.card.analyses][: len(COLOURS)]


@frozen
class Sheet:
    """All that a board's charts show, as plain data that can be sent to another process."""

    dataset: str
    protocol: str
    headline: str
    measure: str
    thresholds: tuple[float, ...]
    focus: int
    entries: list[Entry]
    trend: Columns | None


def _sheets(boards: Sequence[Board]) -> list[Sheet]:
    return [
        Sheet(
            dataset=board.dataset,
            protocol=board.protocol_label,
            headline=board.protocol.headline,
            measure=shape_of(board.protocol).measure,
            thresholds=board.protocol.iou,
            focus=board.protocol.focus,
            entries=drawn_entries(board),
            trend=board.trend,
        )
        for board in boards
    ]


def chart_svgs(boards: Sequence[Board]) -> list[dict[str, str]]:
    """Each board's charts for the HTML report, by name."""
    return isolated(partial(_draw, "svgs_of", _sheets(boards)))


def figure_files(run: Run, kind: ChartFormat) -> dict[str, bytes]:
    return isolated(partial(_draw, "files_of", _sheets(run.boards), kind))


def _draw(function: str, *arguments: object) -> Any:
    from harness.report.html import charts

    return getattr(charts, function)(*arguments)
