"""The leaderboard as booktabs tables."""

from harness.core.results import Run
from harness.report import grids
from harness.report.grids import Grid
from harness.support.escaping import for_latex

PREAMBLE = "% Needs \\usepackage{booktabs} and \\usepackage{adjustbox}.\n"


def _bold(text: str) -> str:
    return rf"\textbf{{{text}}}"


def _grid_text(grid: Grid, caption: str) -> str:
    columns = [[for_latex(column.heading), *column.marked_up(for_latex, _bold)] for column in grid]
    heading, *rows = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    alignment = "".join("r" if column.values else "l" for column in grid)
    tabular = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        heading,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    opening = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{for_latex(caption)}}}",
        r"\begin{adjustbox}{max width=\textwidth}",
    ]
    return "\n".join([*opening, *tabular, r"\end{adjustbox}", r"\end{table*}", ""])


def leaderboard(run: Run) -> str:
    tables = [
        _grid_text(grids.summary_grid(protocol, columns), f"All datasets: {protocol}.")
        for protocol, columns in run.summaries.items()
    ]
    tables += [_grid_text(grids.board_grid(board), " ".join(grids.caption(board))) for board in run.boards]
    if run.checks:
        tables.append(_grid_text(grids.checks_grid(run.checks), "Checks."))
    return "\n".join([PREAMBLE, *tables])
