"""The CSV files of `--details`."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.analysis import ANALYSES, BACKGROUND
from harness.analysis.mistakes import detection_legends, detection_rows
from harness.core.results import Columns, Run, Scorecard
from harness.evaluation.scored import Scored
from harness.report.publishing import image_names
from harness.report.records import label_error_columns, stacked, where
from harness.support.atomic import Content, write_files
from harness.support.csv_text import csv_pieces, csv_text
from harness.support.hashing import digest_of, file_digest


def file_stem(*names: str) -> str:
    """A safe name for a file. Where that loses something, a digest keeps different names apart."""
    safe = [
        re.sub(r"[^A-Za-z0-9]+", lambda run: run[0][0] if run[0][0] in "._" else "-", name)[:50].strip("._-")
        for name in names
    ]
    return "--".join(filter(None, safe)) + ("" if safe == list(names) else f"--{digest_of(names)[:6]}")


def write_detections(folder: Path, keys: Sequence[str], scored: Scored) -> dict[str, str]:
    """Write one model's rows, and give the file's name with its digest."""
    name = f"details/{file_stem('detections', *keys)}.csv"
    legends = detection_legends(scored)
    legends["image"] = image_names(legends["image"])
    write_files(folder, {name: csv_pieces(detection_rows(scored), legends)})
    return {name: file_digest(folder / name)}


def _with_class_names(card: Scorecard, name: str) -> Columns:
    columns, classes = card.analyses[name], [*card.per_class["class"], BACKGROUND]
    return columns | {own: [classes[row] for row in columns[own]] for own in ANALYSES[name].class_columns}


def detail_files(run: Run) -> dict[str, Content]:
    cards = [(where(board, entry), entry.card) for board, entry in run.entries() if entry.card.analyses]

    def of_all_models(name: str) -> Columns:
        parts = ((constants, _with_class_names(card, name)) for constants, card in cards)
        return stacked(parts, ("dataset", "protocol", "model"))

    analyses = {name: of_all_models(name) for name, analysis in ANALYSES.items() if analysis.is_shown}
    analyses["label_errors"] = label_error_columns(run)
    return {f"details/{name}.csv": csv_text(columns) for name, columns in analyses.items()}
