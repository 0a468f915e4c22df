"""Results as tables in a notebook, which has its own styles."""

from html import escape

from harness.core.results import Run
from harness.report import grids
from harness.report.grids import Grid
from harness.support.escaping import printable


def _text(text: str) -> str:
    return escape(printable(text))


def _bold(text: str) -> str:
    return f"<b>{text}</b>"


def _grid_text(grid: Grid) -> str:
    columns = [
        [f"<th>{_text(column.heading)}</th>", *(f"<td>{cell}</td>" for cell in column.marked_up(_text, _bold))]
        for column in grid
    ]
    heading, *rows = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    return f"<table><thead>{heading}</thead><tbody>{''.join(rows)}</tbody></table>"


def notebook_html(run: Run) -> str:
    parts = [_grid_text(grids.summary_grid(protocol, columns)) for protocol, columns in run.summaries.items()]
    for board in run.boards:
        parts += [_grid_text(grids.board_grid(board)), f"<p>{_text(' '.join(grids.caption(board)))}</p>"]
    if run.checks:
        parts.append(_grid_text(grids.checks_grid(run.checks)))
    parts += [f"<p>{_text(grids.finding_line(*pair))}</p>" for pair in grids.located_findings(run)]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
