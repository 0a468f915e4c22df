"""Markdown to paste into a README, and the short summary for a pull request or a job's page."""

from collections.abc import Iterator, Sequence

from harness.core.results import Run
from harness.findings import Finding, counted
from harness.report import grids
from harness.report.grids import Grid
from harness.support.escaping import for_markdown

SUMMARY_COLUMNS = ("Rank", "Model", "95% interval", "Change", "Findings")
SUMMARY_BOARDS, SUMMARY_ROWS = 10, 50  # A comment on a pull request has a size limit.


def _bold(text: str) -> str:
    return f"**{text}**"


def grid_text(grid: Grid) -> str:
    columns = [
        [for_markdown(column.heading), "---:" if column.values else ":---", *column.marked_up(for_markdown, _bold)]
        for column in grid
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def _findings(findings: Sequence[tuple[str, Finding]]) -> Iterator[str]:
    if findings:
        yield "## Findings"
        yield "\n".join(
            f"- **{found.severity}** `{found.code}` {for_markdown(grids.finding_text(subject, found))}"
            for subject, found in findings
        )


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
    return "\n\n".join([*parts, *_findings(grids.located_findings(run))]) + "\n"


def summary(run: Run) -> str:
    failed = [check for check in run.checks if not check.passed]
    verdict = ("Passed", "Failed", "Could not finish")[run.exit_code]
    parts = [f"# {verdict}: {for_markdown(run.label)}" if run.label else f"# {verdict}"]
    if run.checks:
        parts.append(f"{len(run.checks) - len(failed):,} of {counted(len(run.checks), 'check')} passed.")
    if failed:
        parts.append(grid_text(grids.checks_grid(failed[:SUMMARY_ROWS])))
    parts += _findings([pair for pair in grids.located_findings(run) if pair[1].severity == "error"][:SUMMARY_ROWS])
    parts += _summaries(run)
    boards = run.boards if len(run.boards) <= SUMMARY_BOARDS else ()
    for board in boards:
        headings = (*SUMMARY_COLUMNS, *grids.brief_metrics(board.protocol))
        shown = [column for column in grids.board_grid(board) if column.heading in headings]
        parts += [f"## {for_markdown(grids.title(board))}", grid_text(shown)]
    return "\n\n".join(parts) + "\n"
