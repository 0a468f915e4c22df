"""Markdown to paste into a README."""

from collections.abc import Iterator

from harness.core.results import Run
from harness.findings import Finding
from harness.report import grids
from harness.report.grids import Grid
from harness.support.escaping import for_markdown


def _bold(text: str) -> str:
    return f"**{text}**"


def grid_text(grid: Grid) -> str:
    columns = [
        [for_markdown(column.heading), "---:" if column.values else ":---", *column.marked_up(for_markdown, _bold)]
        for column in grid
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def finding_item(subject: str, found: Finding) -> str:
    return f"- **{found.severity}** `{found.code}` {for_markdown(grids.finding_text(subject, found))}"


def _summaries(run: Run) -> Iterator[str]:
    for protocol, columns in run.summaries.items():
        yield from (f"## All datasets: {protocol}", grid_text(grids.summary_grid(protocol, columns)))


def leaderboard(run: Run) -> str:
    parts = list(_summaries(run))
    for board in run.boards:
        signature = f" Signature `{board.terms.signature}`." if board.terms else ""
        parts += [
            f"## {for_markdown(grids.title(board))}",
            grid_text(grids.board_grid(board)),
            for_markdown(" ".join(grids.caption(board))) + signature,
        ]
    if run.checks:
        parts += ["## Checks", grid_text(grids.checks_grid(run.checks))]
    if findings := grids.located_findings(run):
        parts += ["## Findings", "\n".join(finding_item(*pair) for pair in findings)]
    return "\n\n".join(parts) + "\n"
