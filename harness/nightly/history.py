"""Every run's scores and verdict, and the checks of its gates that did not pass."""

import json
from collections.abc import Iterator
from typing import Any

from harness.core.results import Board, Check, Columns, Entry, Run, Scorecard, time_text
from harness.nightly.store import Store, as_document, from_document, key_of, storable
from harness.support.frozen import frozen
from harness.support.hashing import digest_of
from harness.version import VERSION

TREND_RUNS = 1000


@frozen
class Stamp:
    """Which run of the history is meant."""

    run: int
    time: str
    label: str | None

    def __str__(self) -> str:
        return f"run {self.run} ({time_text(self.time)}{f', {self.label}' if self.label else ''})"


@frozen
class EarlierNight:
    """A night on which a model was scored, and what became of one of its checks."""

    stamp: Stamp
    signature: str
    verdict: str | None  # None if the night is from format 1, which kept no verdicts
    is_waived: bool
    metrics: str
    per_class: int


def is_empty(store: Store) -> bool:
    """Nights on which nothing could be scored do not count."""
    return not store.execute("SELECT 1 FROM scores WHERE signature IS NOT NULL").fetchone()


def add_run(store: Store, time: str, label: str | None) -> Stamp:
    label = label and storable(label)
    added = store.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", (time, label, VERSION))
    return Stamp(added.lastrowid or 0, time, label)


def _document_id(store: Store, table: Columns) -> int:
    """Most nights repeat the last, so each table is kept once."""
    digest = digest_of(table)
    if found := store.execute("SELECT id FROM documents WHERE digest = ?", [digest]).fetchone():
        return found[0]
    return store.execute("INSERT INTO documents VALUES (NULL, ?, ?)", (digest, as_document(table))).lastrowid or 0


def add_results(store: Store, stamp: Stamp, run: Run) -> None:
    for board, entry in run.entries():
        card, terms = entry.card, entry.card.terms
        signed = (storable(board.protocol_label), terms and terms.signature, terms and terms.truth["digest"])
        measured = (entry.rank, card.headline, json.dumps(card.metrics), _document_id(store, card.per_class))
        values = (stamp.run, *key_of(board, entry), *signed, entry.files_digest, *measured)
        store.execute(f"INSERT INTO scores VALUES ({', '.join('?' * len(values))})", values)
    store.execute("INSERT INTO verdicts VALUES (?, ?)", (stamp.run, run.verdict))
    for check in run.checks:
        if check.kind == "gate" and not check.passed:
            where = map(storable, (check.dataset, check.protocol, check.model, check.name))
            row = (stamp.run, *where, check.verdict, check.waiver, storable(check.message))
            store.execute("INSERT INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def earlier_nights(store: Store, board: Board, entry: Entry, check: Check) -> Iterator[EarlierNight]:
    """The latest comes first."""
    rows = store.rows(
        """SELECT s.run, time, label, signature,
            CASE WHEN v.run IS NOT NULL THEN coalesce(c.verdict, 'passed') END, c.waiver IS NOT NULL, metrics, per_class
        FROM scores s JOIN runs ON runs.id = s.run LEFT JOIN verdicts v ON v.run = s.run
            LEFT JOIN checks c ON c.run = s.run AND c.model = s.model AND c.dataset = s.dataset
                AND c.protocol_label = s.protocol_label AND c.name = ?
        WHERE s.dataset = ? AND s.protocol = ? AND s.model = ? AND signature IS NOT NULL ORDER BY s.run DESC""",
        (storable(check.name), *key_of(board, entry)),
    )
    return (EarlierNight(Stamp(*row[:3]), *row[3:]) for row in rows)


def files_digest_of(store: Store, stamp: Stamp, board: Board, entry: Entry) -> str | None:
    """That of the model's files on an earlier night."""
    dataset, _, model = key_of(board, entry)
    query = "SELECT max(predictions_digest) FROM scores WHERE run = ? AND dataset = ? AND model = ?"
    return store.rows(query, (stamp.run, dataset, model))[0][0]


def figures_of(store: Store, night: EarlierNight) -> Scorecard:
    [(content,)] = store.rows("SELECT content FROM documents WHERE id = ?", [night.per_class])
    return Scorecard(metrics=json.loads(night.metrics), per_class=from_document(content))


def trend(store: Store, board: Board) -> Columns:
    """The time and headline value of each model's latest runs with the board's signature, oldest first."""
    query = """SELECT time, ap FROM scores JOIN runs ON runs.id = run
        WHERE dataset = ? AND protocol = ? AND model = ? AND signature = ? AND ap IS NOT NULL
        ORDER BY run DESC LIMIT ?"""
    points = [
        (entry.name, *point)
        for entry in board.entries
        for point in store.execute(query, (*key_of(board, entry), board.signature, TREND_RUNS)).fetchall()[::-1]
    ]
    return {name: [point[at] for point in points] for at, name in enumerate(("model", "time", "value"))}


def _accepted(store: Store, last: int) -> dict[int, list[dict[str, str]]]:
    """The checks that each run's acceptance waived."""
    rows = store.execute(
        """SELECT run, dataset, protocol_label, model, name, verdict, message FROM checks
        WHERE waiver = 'accepted' AND run IN (SELECT id FROM runs ORDER BY id DESC LIMIT ?) ORDER BY rowid""",
        [last],
    )
    names = ("dataset", "protocol", "model", "name", "verdict", "message")
    waived: dict[int, list[dict[str, str]]] = {}
    for run, *row in rows:
        waived.setdefault(run, []).append(dict(zip(names, row, strict=True)))
    return waived


def records(store: Store, last: int | None, per_class: bool) -> Iterator[tuple[dict[str, Any], Columns]]:
    """Every score of the last runs, oldest first, with its per-class table if that is wanted."""
    waived = _accepted(store, last or -1)
    rows = store.execute(
        """SELECT s.run, time, label, s.dataset, protocol_label AS protocol, s.model, rank,
            b.run IS s.run AS baseline, metrics, signature, truth_digest, predictions_digest, version, verdict,
            CASE WHEN ? THEN d.content END AS per_class
        FROM scores s JOIN runs ON runs.id = s.run JOIN documents d ON d.id = per_class
            LEFT JOIN verdicts v ON v.run = s.run
            LEFT JOIN baselines b ON b.dataset = s.dataset AND b.model = s.model AND b.protocol = s.protocol
        WHERE s.run IN (SELECT id FROM runs ORDER BY id DESC LIMIT ?) ORDER BY s.run, s.rowid""",
        (per_class, last or -1),
    )
    names = [column[0] for column in rows.description]
    for *row, classes in rows:
        record = dict(zip(names, row, strict=False))
        record |= {"baseline": bool(record["baseline"]), "metrics": json.loads(record["metrics"])}
        record["waived"] = waived.get(record["run"], [])
        yield record, from_document(classes) if classes else {}
