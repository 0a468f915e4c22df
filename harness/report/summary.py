"""summary.md: the verdict of a nightly job, short enough for a comment on a pull request."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.core.results import Run, time_text
from harness.report import grids
from harness.report.grids import Grid
from harness.report.markdown import finding_item, grid_text
from harness.support.escaping import for_markdown

COLUMNS = ("Rank", "Model", "95% interval", "Change", "Findings")
MOST_BOARDS = 10
# GitHub takes 65,536 characters in a comment. These bytes leave room for the heading, and for a script's own words.
CHECK_BYTES, FINDING_BYTES, BOARD_BYTES = 28_000, 14_000, 14_000
MOST_CHARACTERS = 600  # of any one text from the user's files


def _clipped(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[: MOST_CHARACTERS // 2]}...{text[-MOST_CHARACTERS // 2 :]}"


def _table(grid: Grid) -> list[str]:
    return grid_text([replace(column, cells=list(map(_clipped, column.cells))) for column in grid]).split("\n")


def _within(lines: Sequence[str], most_bytes: int) -> str:
    """As many whole lines as fit."""
    for count, line in enumerate(lines):
        most_bytes -= len(line.encode()) + 1
        if most_bytes < 0:
            return "\n".join([*lines[:count], "", "There is no room for the rest, which is in leaderboard.md."])
    return "\n".join(lines)


def _boards(run: Run) -> Iterator[str]:
    for protocol, columns in run.summaries.items():
        yield from ("", f"## All datasets: {protocol}", "", *_table(grids.summary_grid(protocol, columns)))
    for board in run.boards if len(run.boards) <= MOST_BOARDS else ():
        headings = (*COLUMNS, *grids.brief_metrics(board.protocol))
        shown = [column for column in grids.board_grid(board) if column.heading in headings]
        yield from ("", f"## {for_markdown(_clipped(grids.title(board)))}", "", *_table(shown))


def summary(run: Run) -> str:
    parts = [f"# {run.verdict}: {for_markdown(_clipped(run.label))}" if run.label else f"# {run.verdict}"]
    parts.append(f"Started {time_text(run.time or '')}." + (f" {grids.tally(run.checks)}" if run.boards else ""))
    if notable := [check for check in run.checks if not check.passed or check.values.get("excused")]:
        parts.append(_within(_table(grids.checks_grid(notable)), CHECK_BYTES))
    findings = [
        finding_item(_clipped(subject), replace(found, message=_clipped(found.message)))
        for subject, found in grids.located_findings(run)
        if found.severity == "error" or found in run.gate_findings
    ]
    if findings:
        parts += ["## Findings", _within(findings, FINDING_BYTES)]
    if boards := list(_boards(run)):
        parts.append(_within(boards[1:], BOARD_BYTES))
    return "\n\n".join(parts) + "\n"
