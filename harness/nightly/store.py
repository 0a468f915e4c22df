"""The SQLite file that holds the history and the baselines. docs/nightly.md has its format."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from harness.core.results import Board, Entry
from harness.findings import InputError
from harness.support.atomic import writing
from harness.version import VERSION

FILE_NAME = "history.sqlite"
APPLICATION_ID = 0x48524E53
WAIT_SECONDS = 300
MOST_UNUSED = 0.25  # A file with a larger share of unused pages is rewritten without them.
# Each entry takes a store to the next format, so that a new store and a migrated one are the same.
MIGRATIONS = (
    (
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
    ),
    (
        "CREATE TABLE verdicts (run INTEGER PRIMARY KEY REFERENCES runs, verdict TEXT NOT NULL)",
        """CREATE TABLE checks (
        run INTEGER NOT NULL REFERENCES runs, dataset TEXT NOT NULL, protocol_label TEXT NOT NULL, model TEXT NOT NULL,
        name TEXT NOT NULL, verdict TEXT NOT NULL, waiver TEXT, message TEXT NOT NULL)""",
        "CREATE INDEX checks_by_run ON checks (run, model)",
        """CREATE TABLE annotations (
        digest TEXT NOT NULL, part INTEGER NOT NULL, content BLOB NOT NULL, PRIMARY KEY (digest, part))""",
        "ALTER TABLE baselines ADD COLUMN predictions TEXT",
        "ALTER TABLE baselines ADD COLUMN truth TEXT",
    ),
)
FORMAT_VERSION = len(MIGRATIONS)


class Store(sqlite3.Connection):
    """Models are judged side by side, and their threads use it only through `rows`."""

    def __init__(self, place: Path | str) -> None:
        super().__init__(place, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:  # After Ctrl-C, a thread may still be at work.
            super().close()

    def rows(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            return self.execute(statement, values).fetchall()


def as_document(value: Any) -> bytes:
    return zlib.compress(json.dumps(value, default=vars).encode(), 1)


def from_document(content: bytes) -> Any:
    return json.loads(zlib.decompress(content))


def storable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def key_of(board: Board, entry: Entry) -> tuple[str, str, str]:
    """Its dataset, protocol and model."""
    return storable(board.dataset), board.protocol.name, storable(entry.name)


@contextmanager
def opened(folder: Path, for_writing: bool = False) -> Iterator[Store]:
    """One transaction: a migration and all that a run stores is there afterwards, or none. Writers take turns."""
    path = folder / FILE_NAME
    if for_writing:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(Store(path if for_writing or path.exists() else ":memory:")) as store:
            if not for_writing:
                store.execute("PRAGMA temp_store = MEMORY")
            store.execute("BEGIN IMMEDIATE" if for_writing else "BEGIN")
            version = _format_of(store, path)
            (_migrate if for_writing else _add_empty_tables)(store, version)
            yield store
            store.execute("COMMIT")
            if for_writing:
                _shrink(store)
    except (sqlite3.Error, zlib.error) as failure:
        message = f"Cannot use the history in {path}: {failure}. It was left as it was."
        raise InputError.of("history-unusable", message) from None


def _pragma(store: Store, name: str) -> int:
    return store.execute(f"PRAGMA {name}").fetchone()[0]


def _format_of(store: Store, path: Path) -> int:
    """It is 0 if the store is still to be made."""
    if (version := _pragma(store, "user_version")) > FORMAT_VERSION:
        message = (
            f"{path} has format {version}, from a newer release; harness {VERSION} reads up to {FORMAT_VERSION}. "
            "It was not touched. Upgrade harness, or choose another output folder."
        )
        raise InputError.of("history-too-new", message)
    if not store.execute("SELECT 1 FROM sqlite_master").fetchone():
        return 0
    if _pragma(store, "application_id") != APPLICATION_ID:
        message = f"{path} is another program's database. Move it, or choose another output folder."
        raise InputError.of("history-unusable", message)
    return version


def _migrate(store: Store, version: int) -> None:
    for number, statements in enumerate(MIGRATIONS[version:], version + 1):
        for statement in (*statements, f"PRAGMA user_version = {number}"):
            store.execute(statement)


def _add_empty_tables(store: Store, version: int) -> None:
    """A reader leaves the file alone, so the tables that its format lacks exist only in memory."""
    for statements in MIGRATIONS[version:]:
        for statement in statements:
            if statement.startswith("CREATE TABLE"):
                store.execute(statement.replace("TABLE", "TEMP TABLE", 1))


def _shrink(store: Store) -> None:
    with suppress(sqlite3.Error):  # The run is stored. Without room or a free moment, a later run does this.
        if _pragma(store, "freelist_count") > MOST_UNUSED * _pragma(store, "page_count"):
            store.execute("PRAGMA busy_timeout = 0")
            store.execute("VACUUM")
