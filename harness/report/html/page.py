"""report.html: one file with its styles, script, charts and pictures inside."""

import base64
from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from harness.core.results import Board, Columns, Entry, Run
from harness.core.table import Floats
from harness.report import grids
from harness.report.html import charts, matrices
from harness.report.html.gallery import Thumbnail, thumbnail
from harness.report.records import as_records
from harness.support.escaping import printable
from harness.version import VERSION

# These keep the file under 10 MB, whatever was run.
DETAILED_BOARDS = 6
CLASS_CURVES = 12_000  # over all boards and models
PICTURE_BYTES = 2_500_000
DRAWN_BOXES = 6000
TABLE_ROWS = 10
ERROR_MEANINGS = {
    "Cls": "wrong class",
    "Loc": "loose box",
    "Both": "wrong and loose",
    "Dupe": "second hit",
    "Bkg": "on no object",
    "Miss": "never found",
}


class _Pictures:
    """Each picture is embedded once, however many models do badly on it."""

    def __init__(self) -> None:
        self.embedded: dict[str, tuple[int, Thumbnail]] = {}
        self.bytes_left, self.boxes_left = PICTURE_BYTES, DRAWN_BOXES

    def frames(self, entry: Entry) -> list[dict[str, Any]]:
        frames = []
        for shown in as_records(entry.score.tables.get("gallery", {})):
            path = shown["picture"]
            if path not in self.embedded and self.bytes_left > 0 and (small := thumbnail(path)):
                self.embedded[path] = len(self.embedded), small
                self.bytes_left -= len(small.uri)
            if path in self.embedded and self.boxes_left > 0:
                number, small = self.embedded[path]
                self.boxes_left -= len(shown["boxes"])
                size = shown["size"] if all(shown["size"]) else small.original
                scale = np.tile(np.divide((small.width, small.height), size), 2)
                boxes = [(outcome, name, score, *_drawn(box, scale)) for outcome, name, score, *box in shown["boxes"]]
                frames.append({"name": shown["image"], "number": number, "picture": small, "boxes": boxes})
        return frames


def _drawn(box: list[float], scale: Floats) -> list[float]:
    """In the thumbnail's pixels. SVG allows no negative width or height."""
    return (np.maximum(box, [-np.inf, -np.inf, 0, 0]) * scale).round(1).tolist()


def _first_rows(columns: Columns) -> Columns:
    return {name: values[:TABLE_ROWS] for name, values in columns.items()}


def _packed(curve: Sequence[float]) -> str:
    """A byte for each point, which is finer than the chart's pixels."""
    return base64.b64encode(np.round(np.multiply(curve, 255)).astype(np.uint8).tobytes()).decode()


def _curve_data(entries: Sequence[Entry], classes: Sequence[str]) -> dict[str, list[list[str]]]:
    """By chart, model and class; the first class stands for all."""

    def packed(entry: Entry, column: str) -> list[str]:
        table = entry.score.tables["curves"]
        curves = dict(zip(table["class"], table[column], strict=True))
        return [_packed(curves.get(name, ())) for name in (None, *classes)]

    return {
        chart: [packed(entry, column) for entry in entries]
        for chart, column in (("precision-recall", "precision"), ("f1", "F1"))
    }


def _model_view(entry: Entry, pictures: _Pictures) -> dict[str, Any]:
    tables = entry.score.tables
    localisation, errors = tables["localisation"], tables["errors"]
    errors = {"type": errors["type"], "meaning": [ERROR_MEANINGS[kind] for kind in errors["type"]]} | errors
    bands = {name: [sum(values)] for name, values in localisation.items() if name != "class" and name[0] != ">"}
    return {
        "name": entry.name,
        "confusion": matrices.confusion(entry.score),
        "errors": grids.columns_grid(errors, lambda name: name == "cost"),
        "localisation": grids.columns_grid(bands),
        "calibration_error": entry.score.calibration_error,
        "worst": grids.columns_grid(_first_rows(tables["worst_images"])),
        "frames": pictures.frames(entry),
    }


def _details(board: Board, most_curves: int, pictures: _Pictures) -> dict[str, Any]:
    entries = charts.drawn_entries(board)
    if not entries:
        return {}
    counts = matrices.common_classes(entries[0].score)
    classes = list(counts)[: most_curves // len(entries)]
    with charts.styled():
        svgs = {name: charts.rendered(axes, "svg").decode() for name, axes in charts.line_charts(board).items()}
    scored = [entry for entry in entries if entry.ap is not None]
    agreed = {
        name: [round(value, 3) if type(value) is float else value for value in values]
        for name, values in _first_rows(board.label_errors or {}).items()
        if values
    }
    return {
        "legend": list(zip((entry.name for entry in entries), charts.COLOURS, strict=False)),
        "charts": {name: Markup(svg[svg.index("<svg") :]) for name, svg in svgs.items()},  # Matplotlib escapes its text
        "classes": {name: counts[name] for name in classes},
        "class_count": len(counts),
        "curves": _curve_data(entries, classes),
        "heat": matrices.class_by_model(scored, len(classes)) if scored else None,
        "models": [_model_view(entry, pictures) for entry in entries],
        "label_errors": grids.columns_grid(agreed),
    }


def _leaderboard(board: Board) -> dict[str, grids.Grid]:
    """The AR columns go in a table of their own, so that the rest fits the page."""
    grid = grids.board_grid(board)
    known = {name for entry in board.entries for name in entry.score.metrics}
    recall = [column for column in grid if column.heading.startswith("AR") and column.heading in known]
    return {"grid": [column for column in grid if column not in recall], "recall": recall and [*grid[:2], *recall]}


def page(run: Run) -> str:
    pictures, most_curves = _Pictures(), CLASS_CURVES // max(min(len(run.boards), DETAILED_BOARDS), 1)
    boards = [
        {
            "board": board,
            "title": grids.title(board),
            "focus": grids.focus(board),
            **_leaderboard(board),
            "caption": " ".join(grids.caption(board)),
            **(_details(board, most_curves, pictures) if index < DETAILED_BOARDS else {}),
        }
        for index, board in enumerate(run.boards)
    ]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report.html"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("report.html").render(
        run=run,
        datasets=list(dict.fromkeys(board.dataset for board in run.boards)),
        boards=boards,
        summaries={protocol: grids.summary_grid(columns) for protocol, columns in run.summaries.items()},
        checks=grids.checks_grid(run.checks) if run.checks else None,
        findings=grids.located_findings(run),
        pictures=pictures.embedded.values(),
        detailed_boards=DETAILED_BOARDS,
        version=VERSION,
    )
