"""The charts, drawn once with Matplotlib for both the HTML report and the figure files. Call it through drawing.py."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from harness.core.options import ChartFormat
from harness.core.results import Entry
from harness.report.details import file_stem
from harness.report.html import matrices
from harness.report.html.drawing import COLOURS, Sheet
from harness.report.html.matrices import Matrix
from harness.support.escaping import printable

FIGURE_CLASSES = 40
STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
}


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support|constrained_layout")
        yield


def _label(name: str) -> str:
    name = printable(name)
    return name if len(name) <= 28 else f"{name[:13]}…{name[-14:]}"


def _legend_label(entry: Entry) -> str:
    return f"\u200b{_label(entry.name)}"  # Matplotlib leaves out a label that starts with an underscore


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(4.4, 3.3), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.grid(True)
    axes.patch.set_gid("plot-area")
    return axes


def _lines(entries: Sequence[Entry], x: str, y: str, points_of: Callable[[Entry], Any], **style: Any) -> Axes | None:
    """A line for each model that has points. `model-N` names it for the report's script."""
    series = [(index, entry, points) for index, entry in enumerate(entries) if len((points := points_of(entry))[1])]
    if not series:
        return None
    axes = _axes(x, y)
    for index, entry, (xs, ys) in series:
        points, label = np.array(ys, float) * 100, _legend_label(entry)
        axes.plot(xs, points, color=COLOURS[index], gid=f"model-{index}", label=label, clip_on=False, **style)
    return axes


def _curve(entries: Sequence[Entry], column: str, x: str, y: str) -> Axes | None:
    right = 100 if column == "precision" else 1  # Recall is in points, and confidence is not.

    def points(entry: Entry) -> Any:
        values: list[float] = next(iter(entry.card.analyses["curves"][column]), [])
        return np.linspace(0, right, len(values)), values

    if axes := _lines(entries, x, y, points):
        axes.set(xlim=(0, right), ylim=(0, 100))
    return axes


def _by_threshold(sheet: Sheet, entries: Sequence[Entry]) -> Axes | None:
    def points(entry: Entry) -> Any:
        return sheet.thresholds, entry.card.by_threshold if entry.card.headline is not None and len(
            sheet.thresholds
        ) > 1 else []

    x = f"{sheet.measure} threshold"
    if axes := _lines(entries, x, sheet.headline, points, marker="o", markersize=3):
        axes.set_ylim(0, 100)
    return axes


def _reliability(entries: Sequence[Entry]) -> Axes | None:
    def points(entry: Entry) -> Any:
        bins = entry.card.analyses["calibration"]
        return [[value for value in bins[name] if value is not None] for name in ("score", "precision")]

    if axes := _lines(entries, "Score", "Precision", points, marker="o", markersize=3):
        axes.plot([0, 1], [0, 100], color="#999999", linewidth=0.8, linestyle="--", zorder=1)
        axes.set(xlim=(0, 1), ylim=(0, 100))
    return axes


def _errors(sheet: Sheet, entries: Sequence[Entry]) -> Axes | None:
    scored = [(index, entry) for index, entry in enumerate(entries) if entry.card.headline is not None]
    if not scored:
        return None
    axes = _axes("Error type", f"Gain in AP{sheet.thresholds[sheet.focus] * 100:g} if fixed")
    width = 0.8 / len(scored)
    for place, (index, entry) in enumerate(scored):
        table = entry.card.analyses["errors"]
        at = np.arange(len(table["type"])) + (place + 0.5) * width - 0.4
        axes.bar(at, np.array(table["cost"], float) * 100, width, color=COLOURS[index], label=_legend_label(entry))
    axes.set_xticks(range(len(table["type"])), table["type"])
    axes.grid(False, axis="x")
    return axes


def _against_info(sheet: Sheet, entries: Sequence[Entry], name: str) -> Axes | None:
    def points(entry: Entry) -> Any:
        is_known = entry.card.headline is not None and isinstance(entry.info.get(name), int | float)
        return ([entry.info[name]], [entry.card.headline]) if is_known else ([], [])

    if axes := _lines(entries, _label(name), sheet.headline, points, marker="o", markersize=7, linestyle="none"):
        for colour, entry in zip(COLOURS, entries, strict=False):
            if entry.uncertainty and points(entry)[0]:
                axes.vlines(entry.info[name], *np.multiply(entry.uncertainty.interval, 100), color=colour, linewidth=1)
        axes.margins(0.1)
    return axes


def _trend(sheet: Sheet, entries: Sequence[Entry]) -> Axes | None:
    trend = sheet.trend or {"model": [], "time": [], "value": []}

    def points(entry: Entry) -> Any:
        rows = [row for row, name in enumerate(trend["model"]) if name == entry.name]
        return [datetime.fromisoformat(trend["time"][row]) for row in rows], [trend["value"][row] for row in rows]

    if len(trend["model"]) == len(set(trend["model"])):  # No model has a second run.
        return None
    marker = "o" if len(trend["value"]) <= 40 * len(entries) else None
    if not (axes := _lines(entries, "Time (UTC)", sheet.headline, points, marker=marker, markersize=3)):
        return None
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return axes


def _line_charts(sheet: Sheet) -> dict[str, Axes]:
    """Those that have something to show."""
    entries = sheet.entries
    infos = dict.fromkeys(name for entry in entries for name in entry.info)
    charts = {
        "precision-recall": _curve(entries, "precision", "Recall", "Precision"),
        "f1": _curve(entries, "F1", "Confidence", "F1"),
        "ap-by-iou": _by_threshold(sheet, entries),
        "error-types": _errors(sheet, entries),
        "calibration": _reliability(entries),
        **{f"ap-by-info:{name}": _against_info(sheet, entries, name) for name in list(infos)[:6]},
        "trend": _trend(sheet, entries),
    }
    return {name: axes for name, axes in charts.items() if axes}


def _matrix(matrix: Matrix, x: str, y: str) -> Axes:
    size = (2.2 + 0.42 * len(matrix.columns), 1.6 + 0.26 * len(matrix.rows))
    axes = Figure(figsize=size, layout="constrained").subplots()
    axes.pcolormesh(matrix.shade, cmap="Blues", vmin=0, vmax=1.1, edgecolors="white", linewidth=0.5)
    for (row, column), shade in np.ndenumerate(matrix.shade):
        if text := matrix.texts[row][column]:
            colour = "white" if shade > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, color=colour, in_layout=False)
    centres = np.arange(len(matrix.columns)) + 0.5
    axes.set_xticks(centres, map(_label, matrix.columns), rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(matrix.rows)) + 0.5, map(_label, matrix.rows))
    axes.set(xlabel=x, ylabel=y, ylim=(len(matrix.rows), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes


def _rendered(axes: Axes, kind: str) -> bytes:
    """Without dates, so that the same results give the same file."""
    data = io.BytesIO()
    metadata = {"svg": dict.fromkeys(("Date", "Creator", "Format", "Type")), "pdf": {"CreationDate": None}}
    axes.figure.savefig(data, format=kind, dpi=220, metadata=metadata.get(kind))  # type: ignore[union-attr]
    return data.getvalue()


def svgs_of(sheets: Sequence[Sheet]) -> list[dict[str, str]]:
    with _styled():
        return [
            {name: _rendered(axes, "svg").decode() for name, axes in _line_charts(sheet).items()} for sheet in sheets
        ]


def files_of(sheets: Sequence[Sheet], kind: ChartFormat) -> dict[str, bytes]:
    files = {}
    with _styled():
        for sheet in sheets:
            charts, entries = _line_charts(sheet), sheet.entries
            for axes in charts.values():
                axes.legend(fontsize=8, ncols=2 if len(entries) > 5 else 1)
            if scored := [entry for entry in entries if entry.card.headline is not None]:
                charts["classes"] = _matrix(
                    matrices.class_by_model(scored, sheet.headline, FIGURE_CLASSES),
                    sheet.headline,
                    "",
                )
            charts |= {
                f"confusion:{entry.name}": _matrix(matrices.confusion(entry.card), "Predicted", "True")
                for entry in entries
            }
            for name, axes in charts.items():
                stem = file_stem(sheet.dataset, sheet.protocol, *name.split(":", 1))
                files[f"figures/{stem}.{kind}"] = _rendered(axes, kind)
    return files
