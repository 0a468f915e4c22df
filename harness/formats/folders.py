"""The files below a folder, and the splits that they lie under."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.core.names import PICTURE_SUFFIXES
from harness.findings import InputError, listed
from harness.formats import files
from harness.support.frozen import frozen

SPLIT_NAMES = frozenset(["train", "val", "valid", "validation", "test", "trainval"])


@frozen
class Folder:
    """The visible files below a folder: relative paths with forward slashes, sorted, by lower-case extension."""

    root: Path
    by_suffix: dict[str, list[str]]

    def files(self, *suffixes: str) -> list[str]:
        return [name for suffix in suffixes for name in self.by_suffix.get(suffix, ())]

    def pictures(self) -> list[str]:
        return sorted(self.files(*PICTURE_SUFFIXES))

    def paths(self, names: Sequence[str]) -> list[str]:
        prefix = os.path.join(self.root, "")
        return [prefix + name for name in names]

    def splits(self, suffixes: Iterable[str]) -> list[str]:
        """The splits that its annotation files lie under, at any depth."""
        folders = {name.rpartition("/")[0] for name in self.files(*suffixes)}
        return sorted({part for folder in folders for part in folder.split("/")} & SPLIT_NAMES)

    def within(self, split: str) -> "Folder":
        kept = {
            suffix: [name for name in names if f"/{split}/" in f"/{name}"] for suffix, names in self.by_suffix.items()
        }
        return Folder(self.root, kept)

    @classmethod
    def of_file(cls, path: Path, suffix: str) -> "Folder":
        """A folder with this one file, which counts as having the given suffix."""
        return cls(path.parent, {suffix: [path.name]})


def scan(root: Path) -> Folder:
    by_suffix: dict[str, list[str]] = {}
    visited = set()
    pending = [""]
    while pending:
        prefix = pending.pop()
        if (real := os.path.realpath(root / prefix)) in visited:  # A link may lead back up.
            continue
        visited.add(real)
        names, subfolders = files.entries(root / prefix)
        pending += [f"{prefix}{name}/" for name in subfolders]
        for name in names:
            by_suffix.setdefault(name.rpartition(".")[2].lower(), []).append(prefix + name)
    return Folder(root, {suffix: sorted(names) for suffix, names in by_suffix.items()})


def choose_split(present: Sequence[str], wanted: str | None, dataset: object) -> str:
    """The wanted split, or the only one present."""
    choices = listed(present, most=12) or "none"
    if wanted is None and len(present) == 1:
        return present[0]
    if wanted is None:
        raise InputError.of("ambiguous-split", f"{dataset} has several splits: {choices}. Pass --split with one.")
    synonyms = ("val", "valid", "validation")
    for name in (wanted, *(synonyms if wanted in synonyms else ())):
        if name in present:
            return name
    raise InputError.of("unknown-split", f"{dataset} has no split {wanted!r} for --split. Present: {choices}.")
