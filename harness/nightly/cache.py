"""Scores by the digest of everything that they depend on. The folder can be deleted at any time."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.core.results import Scorecard
from harness.core.signature import Terms
from harness.findings import Finding, InputError
from harness.formats.inputs import Question
from harness.support.atomic import write_files
from harness.support.frozen import frozen
from harness.support.hashing import digest_of, file_digest

FOLDER = ".cache"
MOST_BYTES = 256 << 20


@frozen
class Cached:
    """A model's scorecards, one for each protocol, and the record of what they were computed from."""

    cards: list[Scorecard]
    written: list[dict[str, str]]
    source: str  # the path of the predictions, as the scorecards spell it
    bound_to: str | None  # the folder that they must lie in, if the record holds nowhere else
    questions: Sequence[Question]
    answers: str  # the digest of the answers
    files_digest: str | None


def _card_from(fields: dict[str, Any]) -> Scorecard:
    findings = tuple(Finding(**found) for found in fields["findings"])
    return replace(Scorecard(**fields), findings=findings, terms=Terms(**fields["terms"]))


@frozen
class Cache:
    output: Path

    def get(self, key: str) -> Cached | None:
        """None unless the entry is whole, and the reports that were written with it are unchanged."""
        path = self.output / FOLDER / key
        try:
            checksum, _, content = path.read_bytes().partition(b"\n")
            if checksum != digest_of(key, content).encode():
                return None
            fields = json.loads(content)
            cached = Cached(**fields | {"cards": list(map(_card_from, fields["cards"]))})
            if any(file_digest(self.output / name) != digest for own in cached.written for name, digest in own.items()):
                return None
            os.utime(path)
        except OSError:
            return None
        return cached

    def put(self, key: str, cached: Cached) -> None:
        content = json.dumps(cached, default=vars).encode()
        with suppress(InputError):  # A cache that cannot be written only costs time.
            write_files(self.output / FOLDER, {key: [digest_of(key, content).encode(), b"\n", content]}, tidy=False)

    def trim(self, most_bytes: int = MOST_BYTES) -> None:
        """Remove the entries that were used longest ago."""
        entries = []
        with suppress(OSError), os.scandir(self.output / FOLDER) as files:
            for file in files:
                with suppress(OSError):  # Another job may be trimming too.
                    entries.append((file.stat().st_mtime, max(file.stat().st_size, 4096), file.path))
        for _, size, path in sorted(entries, reverse=True):
            most_bytes -= size
            if most_bytes < 0:
                with suppress(OSError):
                    os.unlink(path)
