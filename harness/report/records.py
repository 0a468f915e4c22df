"""The run for programs: results.json, and the columns of the CSV files and DataFrames. Values are not rounded."""

import json
from collections.abc import Iterable
from typing import Any

from harness.core.results import Board, Columns, Entry, Run
from harness.findings import Finding
from harness.version import VERSION

SCHEMA = 1
Record = dict[str, Any]
PLAIN_TABLES = ("errors", "localisation", "calibration", "worst_images")  # for JSON and CSV as they are


def as_records(columns: Columns) -> list[Record]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def one_row(record: Record) -> Columns:
    return {name: [value] for name, value in record.items()}


def stacked(parts: Iterable[tuple[Record, Columns]], names: Iterable[str] = ()) -> Columns:
    """Tables one under another, each with its own constants in front. Cells that a table lacks are None."""
    columns: Columns = {name: [] for name in names}
    length = 0
    for constants, table in parts:
        count = len(next(iter(table.values()), ()))
        for name, values in ({key: [value] * count for key, value in constants.items()} | table).items():
            column = columns.setdefault(name, [])
            column += [None] * (length - len(column)) + values
        length += count
    return {name: column + [None] * (length - len(column)) for name, column in columns.items()}


def where(board: Board, entry: Entry) -> Record:
    return {"dataset": board.dataset, "protocol": board.protocol, "model": entry.name}


def flags(board: Board, entry: Entry) -> list[Finding]:
    """The warnings and errors that bear on a model's row."""
    return [found for found in (*entry.score.findings, *board.findings) if found.severity != "note"]


def leaderboard_columns(run: Run) -> Columns:
    def row(board: Board, entry: Entry) -> tuple[Record, Columns]:
        values: Record = {"rank": entry.rank, **entry.score.metrics}
        if found := entry.uncertainty:
            values["AP_low"], values["AP_high"] = found.interval
            values["gap"] = found.gap
            values["gap_low"], values["gap_high"] = found.gap_interval
            values["tied_with_leader"] = found.tied_with_leader
        if entry.change is not None:
            values["AP_change"] = entry.change
        values |= entry.info
        codes = " ".join(dict.fromkeys(f"{found.severity}:{found.code}" for found in flags(board, entry)))
        values |= {
            "detections": entry.score.detections,
            "findings": codes,
            "signature": entry.score.terms and entry.score.terms.signature,
        }
        return where(board, entry), one_row(values)

    metrics = (name for _, entry in run.entries() for name in entry.score.metrics)
    return stacked((row(*pair) for pair in run.entries()), ("dataset", "protocol", "rank", "model", "AP", *metrics))


def per_class_columns(run: Run) -> Columns:
    parts = ((where(board, entry), entry.score.per_class) for board, entry in run.entries())
    return stacked(parts, ("dataset", "protocol", "model", "class", "objects", "AP"))


def summary_columns(run: Run) -> Columns:
    return stacked(({"protocol": protocol}, columns) for protocol, columns in run.summaries.items())


def finding_records(findings: Iterable[Finding]) -> list[Record]:
    return [vars(found) for found in findings]


def _by_class(columns: Columns) -> dict[str, Record]:
    return {record.pop("class"): record for record in as_records(columns)}


def _entry_record(entry: Entry) -> Record:
    score = entry.score
    optional = {
        "info": entry.info,
        "bootstrap": entry.uncertainty and vars(entry.uncertainty),
        "operating_points": score.operating_points,
        **{name: as_records(score.tables[name]) for name in PLAIN_TABLES if name in score.tables},
    }
    numbers = {
        "AP_change": entry.change,
        "calibration_error": score.calibration_error,
        "verify_difference": score.reference_difference,
    }
    return {
        "name": entry.name,
        "rank": entry.rank,
        "detections": score.detections,
        "metrics": score.metrics or {"AP": None},
        "per_class": _by_class(score.per_class),
        "AP_by_threshold": score.by_threshold,
        "reading": score.reading,
        "findings": finding_records(score.findings),
        **{name: value for name, value in optional.items() if value},
        **{name: value for name, value in numbers.items() if value is not None},
    }


def _board_record(board: Board) -> Record:
    terms = vars(board.terms) if board.terms else dict.fromkeys(("signature", "truth", "images", "objects"))
    return {
        "dataset": board.dataset,
        "protocol": board.protocol,
        **terms,
        "base_protocol": board.rules.name,
        "overrides": list(board.rules.overrides()),
        "rules": board.rules.rules(),
        **({"bootstrap": {"resamples": board.resamples, "seed": board.seed}} if board.resamples else {}),
        "models": [_entry_record(entry) for entry in board.entries],
    }


def document(**content: Any) -> str:
    return json.dumps({"schema": SCHEMA, "version": VERSION, **content}, allow_nan=False) + "\n"


def results_json(run: Run) -> str:
    optional = {
        "label": run.label,
        "checks": [vars(check) for check in run.checks],
        "summary": as_records(summary_columns(run)),
    }
    boards = [_board_record(board) for board in run.boards]
    return document(
        findings=finding_records(run.findings),
        boards=boards,
        **{name: value for name, value in optional.items() if value},
    )


def label_error_columns(run: Run) -> Columns:
    parts = (({"dataset": board.dataset, "protocol": board.protocol}, board.label_errors or {}) for board in run.boards)
    return stacked(parts, ("dataset", "protocol"))


def history_columns(records: Iterable[tuple[Record, Columns]], per_class: bool) -> Columns:
    def parts() -> Iterable[tuple[Record, Columns]]:
        for record, classes in records:
            metrics = record.pop("metrics")
            yield record, classes if per_class else one_row(metrics or {"AP": None})

    keys = ("run", "time", "label", "dataset", "protocol", "model")
    return stacked(parts(), (*keys, "class", "AP") if per_class else (*keys, "AP"))


def run_records(records: Iterable[tuple[Record, Columns]]) -> list[Record]:
    """The history's scores, under their runs."""
    runs: dict[int, Record] = {}
    for record, classes in records:
        shared = {name: record.pop(name) for name in ("run", "time", "label", "version")}
        score = record | ({"per_class": _by_class(classes)} if classes else {})
        runs.setdefault(shared["run"], shared | {"scores": []})["scores"].append(score)
    return list(runs.values())
