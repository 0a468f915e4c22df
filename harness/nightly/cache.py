"""Scores by the digest of everything that they depend on. The folder can be deleted at any time."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.core.results import Score, Terms
from harness.core.signature import digest_of, file_digest
from harness.findings import Finding, InputError
from harness.support.atomic import write_files
from harness.support.frozen import frozen

FOLDER = ".cache"
MOST_BYTES = 256 << 20


def _score_from(fields: dict[str, Any]) -> Score:
    findings = tuple(Finding(**found) for found in fields["findings"])
    return replace(Score(**fields), findings=findings, terms=Terms(**fields["terms"]))


@frozen
class Cache:
    output: Path

    def get(self, key: str) -> list[Score] | None:
        """None unless the entry is whole, and the files that were written with it are unchanged."""
        path = self.output / FOLDER / key
        try:
            checksum, _, content = path.read_bytes().partition(b"\n")
            if checksum != digest_of(key, content).encode():
                return None
            scores = [_score_from(fields) for fields in json.loads(content)]
            written = (pair for score in scores for pair in score.files.items())
            if any(file_digest(self.output / name) != digest for name, digest in written):
                return None
            os.utime(path)
        except (OSError, TypeError):
            return None
        return scores

    def put(self, key: str, scores: list[Score]) -> None:
        content = json.dumps(scores, default=vars).encode()
        with suppress(InputError):  # a cache that cannot be written only costs time
            write_files(self.output / FOLDER, {key: [digest_of(key, content).encode(), b"\n", content]}, tidy=False)

    def trim(self, most_bytes: int = MOST_BYTES) -> None:
        """Remove the entries that were used longest ago."""
        entries = []
        with suppress(OSError), os.scandir(self.output / FOLDER) as files:
            for file in files:
                with suppress(OSError):  # another job may be trimming too
                    entries.append((file.stat().st_mtime, max(file.stat().st_size, 4096), file.path))
        for _, size, path in sorted(entries, reverse=True):
            most_bytes -= size
            if most_bytes < 0:
                with suppress(OSError):
                    os.unlink(path)
