"""The run for programs: results.json, and the columns of the CSV files and DataFrames. Values are not rounded."""

import json
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from harness.analysis import ANALYSES
from harness.core.overrides import base_protocol
from harness.core.protocols import Protocol
from harness.core.results import Board, Columns, Entry, Run, Scorecard, Uncertainty
from harness.core.signature import stored_rules
from harness.evaluation.metrics import reported
from harness.findings import Finding
from harness.support.deferred import deferred
from harness.version import VERSION

SCHEMA = 1
Record = dict[str, Any]

_expected_error = deferred("analysis.calibration", "expected_error")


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
    return {"dataset": board.dataset, "protocol": board.protocol_label, "model": entry.name}


def flags(board: Board, entry: Entry) -> list[Finding]:
    """The warnings and errors that bear on a model's row."""
    return [found for found in (*entry.card.findings, *board.findings) if found.severity != "note"]


def _headlines(run: Run) -> list[str]:
    return [board.protocol.headline for board in run.boards]


def leaderboard_columns(run: Run) -> Columns:
    def row(board: Board, entry: Entry) -> tuple[Record, Columns]:
        values: Record = {"rank": entry.rank, **entry.card.metrics}
        headline = board.protocol.headline
        if found := entry.uncertainty:
            values[f"{headline}_low"], values[f"{headline}_high"] = found.interval
            values["gap"] = found.gap
            values["gap_low"], values["gap_high"] = found.gap_interval
            values["tied_with_leader"] = found.tied_with_leader
        if entry.change is not None:
            values[f"{headline}_change"] = entry.change
        values |= entry.info
        codes = " ".join(dict.fromkeys(f"{found.severity}:{found.code}" for found in flags(board, entry)))
        values |= {
            "detections": entry.card.detections,
            "findings": codes,
            "signature": entry.card.terms and entry.card.terms.signature,
        }
        return where(board, entry), one_row(values)

    metrics = (name for _, entry in run.entries() for name in entry.card.metrics)
    return stacked(
        (row(*pair) for pair in run.entries()), ("dataset", "protocol", "rank", "model", *_headlines(run), *metrics)
    )


def per_class_columns(run: Run) -> Columns:
    parts = ((where(board, entry), entry.card.per_class) for board, entry in run.entries())
    return stacked(parts, ("dataset", "protocol", "model", "class", "objects", *_headlines(run)))


def summary_columns(run: Run) -> Columns:
    return stacked(({"protocol": protocol}, columns) for protocol, columns in run.summaries.items())


def finding_records(findings: Iterable[Finding]) -> list[Record]:
    return [found.record() for found in findings]


def _by_class(columns: Columns) -> dict[str, Record]:
    return {record.pop("class"): record for record in as_records(columns)}


def _entry_record(entry: Entry, headline: str) -> Record:
    card = entry.card
    plain = [name for name in card.analyses if ANALYSES[name].is_shown and not ANALYSES[name].class_columns]
    optional = {
        "info": entry.info,
        "new": entry.is_new,
        "against": entry.against,
        "bootstrap": entry.uncertainty and vars(entry.uncertainty),
        "operating_points": card.operating_points,
        **{name: as_records(card.analyses[name]) for name in plain},
    }
    numbers = {
        f"{headline}_change": entry.change,
        "calibration_error": _expected_error(card.analyses["calibration"]) if "calibration" in plain else None,
        "verify_difference": card.reference_difference,
    }
    return {
        "name": entry.name,
        "rank": entry.rank,
        "detections": card.detections,
        "metrics": card.metrics or {headline: None},
        "per_class": _by_class(card.per_class),
        f"{headline}_by_threshold": card.by_threshold,
        "reading": card.reading,
        "findings": finding_records(card.findings),
        **{name: value for name, value in optional.items() if value},
        **{name: value for name, value in numbers.items() if value is not None},
    }


def _board_record(board: Board) -> Record:
    terms = vars(board.terms) if board.terms else dict.fromkeys(("signature", "truth", "images", "objects"))
    return {
        "dataset": board.dataset,
        "protocol": board.protocol_label,
        **terms,
        "base_protocol": board.protocol.name,
        "overrides": list(board.protocol.overrides()),
        "rules": stored_rules(board.protocol),
        **({"bootstrap": {"resamples": board.resamples, "seed": board.seed}} if board.resamples else {}),
        "models": [_entry_record(entry, board.protocol.headline) for entry in board.entries],
    }


def document(**content: Any) -> str:
    return json.dumps({"schema": SCHEMA, "version": VERSION, **content}, allow_nan=False) + "\n"


def results_json(run: Run) -> str:
    optional = {
        "label": run.label,
        "checks": [vars(check) | {"passed": check.passed} for check in run.checks],
        "summary": as_records(summary_columns(run)),
    }
    boards = [_board_record(board) for board in run.boards]
    return document(
        findings=finding_records(run.findings),
        boards=boards,
        **{name: value for name, value in optional.items() if value},
    )


def label_error_columns(run: Run) -> Columns:
    parts = (
        ({"dataset": board.dataset, "protocol": board.protocol_label}, board.label_errors or {}) for board in run.boards
    )
    return stacked(parts, ("dataset", "protocol"))


def history_columns(records: Iterable[tuple[Record, Columns]], per_class: bool) -> Columns:
    parts, where_keys = [], ("dataset", "protocol", "model")
    place_of = itemgetter(*where_keys)
    waived: dict[int, dict[object, list[str]]] = {}
    for record, classes in records:
        if record["run"] not in waived:  # Every record of a run lists all that the run waived.
            by_place = waived[record["run"]] = {}
            for check in record["waived"]:
                by_place.setdefault(place_of(check), []).append(f"{check['name']} {check['verdict']}")
        record["waived"] = "; ".join(waived[record["run"]].get(place_of(record), ()))
        metrics = record.pop("metrics") or {base_protocol(record["protocol"]).headline: None}
        parts.append((record, classes if per_class else one_row(metrics)))
    labels = dict.fromkeys(record["protocol"] for record, _ in parts) or ["coco"]
    headlines = [base_protocol(label).headline for label in labels]
    keys = ("run", "time", "label", *where_keys)
    return stacked(parts, (*keys, "class", *headlines) if per_class else (*keys, *headlines))


def run_records(records: Iterable[tuple[Record, Columns]]) -> list[Record]:
    """The history's scores, under their runs."""
    runs: dict[int, Record] = {}
    for record, classes in records:
        shared = {name: record.pop(name) for name in ("run", "time", "label", "version", "verdict", "waived")}
        score = record | ({"per_class": _by_class(classes)} if classes else {})
        runs.setdefault(shared["run"], shared | {"scores": []})["scores"].append(score)
    return list(runs.values())


def own_columns(protocol: Protocol) -> set[str]:
    """Every column that `leaderboard_columns` may give a board, which a model's `info` must leave free.

    They are read off a row that has everything, so that the two cannot differ.
    """
    card = Scorecard(metrics=dict.fromkeys(reported(protocol)))
    entry = Entry("", card, uncertainty=Uncertainty((0, 0), 0, (0, 0), tied_with_leader=True), change=0)
    return set(leaderboard_columns(Run((Board("", protocol, None, (entry,)),))))
