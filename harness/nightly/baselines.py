"""What each model is held to, as the store keeps it."""

from collections.abc import Collection, Sequence
from typing import Any

from harness.core.results import Board, Entry, Scorecard
from harness.core.signature import Terms, stored_rules
from harness.core.table import Table
from harness.nightly.history import Stamp
from harness.nightly.store import Store, as_document, from_document, key_of, storable
from harness.support.frozen import frozen
from harness.support.hashing import bytes_digest

CARD_FIELDS = ("terms", "metrics", "per_class", "samples", "class_samples")
PART_BYTES = 64 << 20  # SQLite takes at most a gigabyte in one value.


@frozen
class Baseline:
    """A model's predictions on the night that they were accepted, and their figures as they were last worked out."""

    stamp: Stamp
    card: Scorecard
    rules: dict[str, Any]
    seed: int
    method: str | None = None  # the digest of the code and options behind the figures; format 1 has none
    # This is set if the baseline lacks detections that may still come. It is the fingerprint of the last to pass.
    awaits_after: str | None = None
    awaited_classes: Sequence[str] = ()  # They have come into the dataset, and the model has had no detection of them.
    predictions: str | None = None  # This and `truth` are digests in `annotations`. Only a drop gate keeps them.
    truth: str | None = None


@frozen
class Keepable:
    """Predictions for a baseline, with their images marked, and their figures on all of tonight's images."""

    table: Table
    card: Scorecard
    awaited_classes: Sequence[str] = ()


def baseline_of(stamp: Stamp, board: Board, card: Scorecard, method: str) -> Baseline:
    return Baseline(stamp, card, stored_rules(board.protocol), board.seed, method)


def baselines_of(store: Store, dataset: str, model: str) -> dict[str, Baseline]:
    """By protocol, with the latest first."""
    rows = store.rows(
        """SELECT protocol, content, b.run, time, label, predictions, truth
        FROM baselines b JOIN runs ON runs.id = b.run WHERE dataset = ? AND model = ? ORDER BY b.run DESC""",
        (storable(dataset), storable(model)),
    )
    found = {}
    for protocol, content, run, time, label, predictions, truth in rows:
        fields = from_document(content)
        fields["terms"] = Terms(**fields["terms"])
        card = Scorecard(**{name: fields.pop(name) for name in CARD_FIELDS})
        found[protocol] = Baseline(Stamp(run, time, label), card, predictions=predictions, truth=truth, **fields)
    return found


def put_baseline(store: Store, board: Board, entry: Entry, baseline: Baseline) -> None:
    fields = {name: getattr(baseline, name) for name in ("rules", "seed", "method", "awaits_after", "awaited_classes")}
    content = as_document(fields | {name: getattr(baseline.card, name) for name in CARD_FIELDS})
    values = (*key_of(board, entry), baseline.stamp.run, content, entry.glob, baseline.predictions, baseline.truth)
    store.rows("INSERT OR REPLACE INTO baselines VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)


def drop_baselines(store: Store, dataset: str, model: str, but: Collection[str] = ()) -> None:
    """`but` names the protocols that keep theirs. The model's scores stay in the history."""
    store.rows(
        f"DELETE FROM baselines WHERE dataset = ? AND model = ? AND protocol NOT IN ({', '.join('?' * len(but))})",
        (storable(dataset), storable(model), *but),
    )


def holders(store: Store) -> list[tuple[str, str, str | None]]:
    """Each dataset and model with a baseline, and the glob that found the model."""
    return store.rows("SELECT DISTINCT dataset, model, found_by FROM baselines ORDER BY 1, 2")


def put_annotations(store: Store, content: bytes) -> str:
    """Equal content is kept once."""
    digest = bytes_digest(content)
    if annotations(store, digest) is None:
        for part, start in enumerate(range(0, len(content), PART_BYTES)):
            row = (digest, part, memoryview(content)[start : start + PART_BYTES])
            store.rows("INSERT OR REPLACE INTO annotations VALUES (?, ?, ?)", row)
    return digest


def annotations(store: Store, digest: str) -> bytes | None:
    """None if they are missing or damaged."""
    rows = store.rows("SELECT content FROM annotations WHERE digest = ? ORDER BY part", [digest])
    content = b"".join(part for (part,) in rows)
    return content if bytes_digest(content) == digest else None


def drop_unused_annotations(store: Store) -> None:
    store.rows(
        """DELETE FROM annotations WHERE digest NOT IN (
            SELECT predictions FROM baselines WHERE predictions IS NOT NULL
            UNION SELECT truth FROM baselines WHERE truth IS NOT NULL)"""
    )
