"""The CSV files of `--details`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.core.results import Columns, Run, Score
from harness.core.signature import digest_of, file_digest
from harness.report.records import PLAIN_TABLES, label_error_columns, stacked, where
from harness.support.atomic import Content, write_files
from harness.support.csv_text import csv_pieces, csv_text

BACKGROUND = "(background)"


def file_stem(*names: str) -> str:
    """A safe name for a file. Where that loses something, a digest keeps different names apart."""
    safe = [
        re.sub(r"[^A-Za-z0-9]+", lambda run: run[0][0] if run[0][0] in "._" else "-", name)[:50].strip("._-")
        for name in names
    ]
    return "--".join(filter(None, safe)) + ("" if safe == list(names) else f"--{digest_of(names)[:6]}")


def write_detections(
    folder: Path, keys: Sequence[str], columns: Mapping[str, Any], legends: Mapping[str, Any]
) -> dict[str, str]:
    """One model's rows, written as soon as it is scored so that memory does not grow with the models."""
    name = f"details/{file_stem('detections', *keys)}.csv"
    write_files(folder, {name: csv_pieces(columns, legends)})
    return {name: file_digest(folder / name)}


def named_confusion(score: Score) -> Columns:
    cells, names = score.tables["confusion"], [*score.per_class["class"], BACKGROUND]
    return cells | {side: [names[row] for row in cells[side]] for side in ("true", "predicted")}


def detail_files(run: Run) -> dict[str, Content]:
    scored = [(where(board, entry), entry.score) for board, entry in run.entries() if entry.score.tables]
    keys = ("dataset", "protocol", "model")
    tables = {
        name: stacked(((constants, score.tables[name]) for constants, score in scored), keys) for name in PLAIN_TABLES
    }
    tables["confusion"] = stacked(((constants, named_confusion(score)) for constants, score in scored), keys)
    tables["label_errors"] = label_error_columns(run)
    return {f"details/{name}.csv": csv_text(columns) for name, columns in tables.items()}
