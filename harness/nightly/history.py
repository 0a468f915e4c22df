"""One SQLite file with every run's scores and each model's baseline. docs/nightly.md has its format."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.core.results import Board, Columns, Entry, Scorecard
from harness.core.signature import Terms, stored_rules
from harness.findings import InputError
from harness.support.atomic import writing
from harness.support.frozen import frozen
from harness.support.hashing import digest_of
from harness.version import VERSION

FILE_NAME = "history.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = 0x48524E53
WAIT_SECONDS = 300
TREND_RUNS = 1000
BASELINE_FIELDS = ("terms", "metrics", "per_class", "samples", "class_samples")
SCHEMA = (
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, time TEXT NOT NULL, label TEXT, version TEXT NOT NULL)",
    "CREATE TABLE documents (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, content BLOB NOT NULL)",
    """CREATE TABLE scores (
        run INTEGER NOT NULL REFERENCES runs, dataset TEXT NOT NULL, protocol TEXT NOT NULL, model TEXT NOT NULL,
        protocol_label TEXT NOT NULL, signature TEXT, truth_digest TEXT, predictions_digest TEXT,
        rank INTEGER, ap REAL, metrics TEXT NOT NULL, per_class INTEGER NOT NULL REFERENCES documents)""",
    "CREATE INDEX scores_by_model ON scores (dataset, protocol, model, signature, run, ap)",
    "CREATE INDEX scores_by_run ON scores (run)",
    """CREATE TABLE baselines (
        dataset TEXT NOT NULL, protocol TEXT NOT NULL, model TEXT NOT NULL, run INTEGER NOT NULL REFERENCES runs,
        content BLOB NOT NULL, found_by TEXT, PRIMARY KEY (dataset, model, protocol))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


@frozen
class Baseline:
    rules: dict[str, Any]
    seed: int
    card: Scorecard  # its terms, metrics and resamples


def _packed(value: Any) -> bytes:
    return zlib.compress(json.dumps(value, default=vars).encode(), 1)


def _unpacked(content: bytes) -> Any:
    return json.loads(zlib.decompress(content))


def _storable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _key(board: Board, entry: Entry) -> tuple[str, str, str]:
    return _storable(board.dataset), board.protocol.name, _storable(entry.name)


@contextmanager
def opened(folder: Path, for_writing: bool = False) -> Iterator[History]:
    """One transaction: all that a run stores is there afterwards, or none of it. Writers take turns."""
    path = folder / FILE_NAME
    if for_writing:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    try:
        place = path if for_writing or path.exists() else ":memory:"
        with closing(sqlite3.connect(place, timeout=WAIT_SECONDS, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE" if for_writing else "BEGIN")
            is_new = _check_format(database, path)
            if is_new and for_writing:
                for statement in SCHEMA:
                    database.execute(statement)
            yield History(database, is_empty=is_new and not for_writing)
            database.execute("COMMIT")
    except (sqlite3.Error, zlib.error) as failure:
        message = f"Cannot use the history in {path}: {failure}. It was left as it was."
        raise InputError.of("history-unusable", message) from None


def _check_format(database: sqlite3.Connection, path: Path) -> bool:
    """Whether the store is still to be made."""
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        message = (
            f"{path} has format {version}, from a newer release; harness {VERSION} reads up to {FORMAT_VERSION}. "
            "It was not touched. Upgrade harness, or choose another output folder."
        )
        raise InputError.of("history-too-new", message)
    is_new = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
    if not is_new and application != APPLICATION_ID:
        message = f"{path} is another program's database. Move it, or choose another output folder."
        raise InputError.of("history-unusable", message)
    return is_new


@frozen
class History:
    database: sqlite3.Connection
    is_empty: bool

    def add_run(self, label: str | None) -> int:
        values = (datetime.now(UTC).isoformat(timespec="milliseconds"), label and _storable(label), VERSION)
        return self.database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", values).lastrowid or 0

    def _document_id(self, table: Columns) -> int:
        """Most nights repeat the last, so each table is kept once."""
        digest = digest_of(table)
        if found := self.database.execute("SELECT id FROM documents WHERE digest = ?", [digest]).fetchone():
            return found[0]
        added = self.database.execute("INSERT INTO documents VALUES (NULL, ?, ?)", (digest, _packed(table)))
        return added.lastrowid or 0

    def add_score(self, run: int, board: Board, entry: Entry) -> None:
        card, terms = entry.card, entry.card.terms
        document = self._document_id(card.per_class)
        signed = (
            _storable(board.protocol_label),
            terms and terms.signature,
            terms and terms.truth["digest"],
            entry.files_digest,
        )
        values = (
            run,
            *_key(board, entry),
            *signed,
            entry.rank,
            entry.card.headline,
            json.dumps(card.metrics),
            document,
        )
        self.database.execute(f"INSERT INTO scores VALUES ({', '.join('?' * len(values))})", values)

    def baselines(self, board: Board, entry: Entry) -> dict[str, Baseline]:
        """The model's on this dataset, by protocol."""
        dataset, _, model = _key(board, entry)
        rows = self.database.execute(
            "SELECT protocol, content FROM baselines WHERE dataset = ? AND model = ?", (dataset, model)
        )

        def baseline(rules: dict[str, Any], seed: int, terms: dict[str, Any], **measured: Any) -> Baseline:
            return Baseline(rules, seed, Scorecard(terms=Terms(**terms), **measured))

        return {protocol: baseline(**_unpacked(content)) for protocol, content in rows}

    def set_baseline(self, run: int, board: Board, entry: Entry) -> None:
        kept = {name: getattr(entry.card, name) for name in BASELINE_FIELDS}
        content = _packed({"rules": stored_rules(board.protocol), "seed": board.seed, **kept})
        values = (*_key(board, entry), run, content, entry.glob)
        self.database.execute("INSERT OR REPLACE INTO baselines VALUES (?, ?, ?, ?, ?, ?)", values)

    def drop_baseline(self, board: Board, entry: Entry, protocol: str) -> None:
        dataset, _, model = _key(board, entry)
        self.database.execute(
            "DELETE FROM baselines WHERE dataset = ? AND model = ? AND protocol = ?", (dataset, model, protocol)
        )

    def vanished(self, dataset: str, entries: Sequence[Entry]) -> list[str]:
        """The models that one of these entries' globs found for its baseline, and finds no longer."""
        globs, present = {entry.glob for entry in entries if entry.glob}, {_storable(entry.name) for entry in entries}
        query = "SELECT DISTINCT model, found_by FROM baselines WHERE dataset = ?"
        rows = self.database.execute(query, [_storable(dataset)])
        return [model for model, glob in rows if glob in globs and model not in present]

    def drop_model(self, dataset: str, model: str) -> None:
        """Its baselines only: its scores stay."""
        self.database.execute("DELETE FROM baselines WHERE dataset = ? AND model = ?", (_storable(dataset), model))

    def trend(self, board: Board, entry: Entry) -> list[tuple[str, float]]:
        """The time and headline value of the model's latest runs with the board's signature, oldest first."""
        query = """SELECT time, ap FROM scores JOIN runs ON runs.id = run
            WHERE dataset = ? AND protocol = ? AND model = ? AND signature = ? AND ap IS NOT NULL
            ORDER BY run DESC LIMIT ?"""
        return self.database.execute(query, (*_key(board, entry), board.signature, TREND_RUNS)).fetchall()[::-1]

    def records(self, last: int | None, per_class: bool) -> Iterator[tuple[dict[str, Any], Columns]]:
        """Every score of the last runs, oldest first, with its per-class table if that is wanted."""
        if self.is_empty:
            return
        rows = self.database.execute(
            """SELECT s.run, time, label, s.dataset, protocol_label AS protocol, s.model, rank,
                b.run IS s.run AS baseline, metrics, signature, truth_digest, predictions_digest, version,
                iif(?, d.content, NULL) AS per_class
            FROM scores s JOIN runs ON runs.id = s.run JOIN documents d ON d.id = per_class
                LEFT JOIN baselines b ON (b.dataset, b.model, b.protocol) = (s.dataset, s.model, s.protocol)
            WHERE s.run IN (SELECT id FROM runs ORDER BY id DESC LIMIT ?) ORDER BY s.run, s.rowid""",
            (per_class, last or -1),
        )
        names = [column[0] for column in rows.description]
        for *row, classes in rows:
            record = dict(zip(names, row, strict=False))
            record |= {"baseline": bool(record["baseline"]), "metrics": json.loads(record["metrics"])}
            yield record, _unpacked(classes) if classes else {}
