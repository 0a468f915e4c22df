"""report.html: one file with its styles, script, charts and pictures inside."""

import base64
from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from harness.analysis.calibration import expected_error
from harness.core.arrays import Floats
from harness.core.results import Board, Columns, Entry, Run, time_text
from harness.evaluation.metrics import reported
from harness.report import grids
from harness.report.html import matrices
from harness.report.html.drawing import COLOURS, chart_svgs, drawn_entries
from harness.report.html.gallery import Thumbnail, thumbnail
from harness.report.records import as_records
from harness.support.escaping import printable
from harness.version import VERSION

# These keep the file under 10 MB, whatever was run.
DETAILED_BOARDS = 6
CLASS_CURVES = 12_000  # over all boards and models
PICTURE_BYTES = 2_500_000
DRAWN_BOXES = 6000
POINTS_PER_BOX = 8  # So many points of an outline take as many bytes as a box.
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

    def frames(self, entry: Entry, paths: Sequence[str]) -> list[dict[str, Any]]:
        frames = []
        for shown in as_records(entry.card.analyses.get("gallery", {})):
            path = paths[shown["row"]]
            if path not in self.embedded and self.bytes_left > 0 and (small := thumbnail(path)):
                self.embedded[path] = len(self.embedded), small
                self.bytes_left -= len(small.uri)
            if path in self.embedded and self.boxes_left > 0:
                number, small = self.embedded[path]
                points = sum(len(line) for *_, lines in shown["boxes"] for line in lines)
                self.boxes_left -= len(shown["boxes"]) + points // POINTS_PER_BOX
                size = shown["size"] if all(shown["size"]) else small.original
                scale = np.tile(np.divide((small.width, small.height), size), 2)
                boxes = [
                    (*words, box and _drawn(box, scale), _path(lines, scale)) for *words, box, lines in shown["boxes"]
                ]
                frames.append({"name": shown["image"], "number": number, "picture": small, "boxes": boxes})
        return frames


def _drawn(box: list[float], scale: Floats) -> list[float]:
    """In the thumbnail's pixels. SVG allows no negative width or height."""
    return (np.maximum(box, [-np.inf, -np.inf, 0, 0]) * scale).round(1).tolist()


def _path(lines: list[list[list[float]]], scale: Floats) -> str:
    """SVG's commands for these lines, in the thumbnail's pixels."""
    scaled = (np.multiply(line, scale[:2]).round(1).ravel().tolist() for line in lines)
    return "".join("M" + " ".join(f"{number:g}" for number in line) for line in scaled)


def _first_rows(columns: Columns) -> Columns:
    return {name: values[:TABLE_ROWS] for name, values in columns.items()}


def _packed(curve: Sequence[float]) -> str:
    """A byte for each point, which is finer than the chart's pixels."""
    return base64.b64encode(np.round(np.multiply(curve, 255)).astype(np.uint8).tobytes()).decode()


def _curve_data(entries: Sequence[Entry], classes: Sequence[str]) -> dict[str, list[list[str]]]:
    """By chart, model and class; the first class stands for all."""

    def packed(entry: Entry, column: str) -> list[str]:
        table = entry.card.analyses["curves"]
        curves = dict(zip(table["class"], table[column], strict=True))
        return [_packed(curves.get(name, ())) for name in (None, *classes)]

    return {
        chart: [packed(entry, column) for entry in entries]
        for chart, column in (("precision-recall", "precision"), ("f1", "F1"))
    }


def _model_view(board: Board, entry: Entry, pictures: _Pictures) -> dict[str, Any]:
    analyses = entry.card.analyses
    localisation, errors = analyses["localisation"], analyses["errors"]
    errors = {"type": errors["type"], "meaning": [ERROR_MEANINGS[kind] for kind in errors["type"]]} | errors
    bands = {name: [sum(values)] for name, values in localisation.items() if name != "class" and name[0] != ">"}
    return {
        "name": entry.name,
        "confusion": matrices.confusion(entry.card),
        "errors": grids.columns_grid(errors, lambda name: name == "cost"),
        "localisation": grids.columns_grid(bands),
        "calibration_error": expected_error(analyses["calibration"]),
        "worst": grids.columns_grid(_first_rows(analyses["worst_images"])),
        "frames": pictures.frames(entry, board.pictures),
    }


def _details(board: Board, svgs: dict[str, str], most_curves: int, pictures: _Pictures) -> dict[str, Any]:
    entries = drawn_entries(board)
    if not entries:
        return {}
    counts = matrices.common_classes(entries[0].card)
    classes = list(counts)[: most_curves // len(entries)]
    scored = [entry for entry in entries if entry.card.headline is not None]
    agreed = {
        name: [round(value, 3) if type(value) is float else value for value in values]
        for name, values in _first_rows(board.label_errors or {}).items()
        if values
    }
    return {
        "legend": list(zip((entry.name for entry in entries), COLOURS, strict=False)),
        "charts": {name: Markup(svg[svg.index("<svg") :]) for name, svg in svgs.items()},  # Matplotlib escapes its text
        "classes": {name: counts[name] for name in classes},
        "class_count": len(counts),
        "curves": _curve_data(entries, classes),
        "heat": matrices.class_by_model(scored, board.protocol.headline, len(classes)) if scored else None,
        "models": [_model_view(board, entry, pictures) for entry in entries],
        "label_errors": grids.columns_grid(agreed),
    }


def _leaderboard(board: Board) -> dict[str, grids.Grid]:
    """The AR columns go in a table of their own, so that the rest fits the page."""
    grid = grids.board_grid(board)
    names = {name for name, own in reported(board.protocol).items() if own.family == "AR"} - {board.protocol.headline}
    recall = [column for column in grid if column.heading in names]
    return {"grid": [column for column in grid if column not in recall], "recall": recall and [*grid[:2], *recall]}


def page(run: Run) -> str:
    pictures, most_curves = _Pictures(), CLASS_CURVES // max(min(len(run.boards), DETAILED_BOARDS), 1)
    svgs = chart_svgs(run.boards[:DETAILED_BOARDS])
    boards = [
        {
            "board": board,
            "title": grids.title(board),
            "headline": board.protocol.headline,
            "focus": grids.focus(board),
            **_leaderboard(board),
            "caption": " ".join(grids.caption(board)),
            **(_details(board, svgs[index], most_curves, pictures) if index < DETAILED_BOARDS else {}),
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
        time=run.time and time_text(run.time),
        datasets=list(dict.fromkeys(board.dataset for board in run.boards)),
        boards=boards,
        summaries={protocol: grids.summary_grid(protocol, columns) for protocol, columns in run.summaries.items()},
        checks=grids.checks_grid(run.checks) if run.checks else None,
        findings=grids.located_findings(run),
        pictures=pictures.embedded.values(),
        detailed_boards=DETAILED_BOARDS,
        version=VERSION,
    )
