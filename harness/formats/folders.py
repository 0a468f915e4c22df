"""The files below a folder, the splits that they lie under, and the backups among them."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.core.names import BACKUP_WORDS, PICTURE_SUFFIXES, SET_ASIDE_WORDS, words_of
from harness.findings import Finding, listed, note
from harness.formats import files
from harness.formats.splits import purpose_of
from harness.support.frozen import frozen

MOST_LISTS = 3  # So many files may be lists of classes or images, and no labels.
_NEUTRAL = frozenset("label labels annotation annotations xml txt gt files data of my v".split())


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
        return sorted(filter(purpose_of, {part for folder in folders for part in folder.split("/")}))

    def within(self, split: str) -> Folder:
        kept = {
            suffix: [name for name in names if f"/{split}/" in f"/{name}"] for suffix, names in self.by_suffix.items()
        }
        return Folder(self.root, kept)

    def without_backups(self, *suffixes: str) -> tuple[Folder, list[Finding]]:
        """A name such as `old` marks a backup only beside files of these kinds, since it may also be a class's."""
        folders = Counter(name.rpartition("/")[0] for name in self.files(*suffixes))
        steps = {(above, name) for folder in folders for above, name in _steps(folder)}
        backups = sorted(
            f"{above}/{name}/".lstrip("/")
            for above, name in steps
            if _is_backup(name, is_beside_labels=folders[above] > MOST_LISTS)
        )
        if not backups:
            return self, []
        starts = tuple(backups)
        kept = {own: [name for name in names if not name.startswith(starts)] for own, names in self.by_suffix.items()}
        message = f"{self.root}: {listed(backups)} was left out as a backup. Rename it if it belongs to the set."
        return Folder(self.root, kept), [note("backup-skipped", message, len(backups))]

    @classmethod
    def of_file(cls, path: Path, suffix: str) -> Folder:
        """A folder with this one file, which counts as having the given suffix."""
        return cls(path.parent, {suffix: [path.name]})


def _is_backup(name: str, is_beside_labels: bool) -> bool:
    """`labels_backup_2` is one, but `backup_camera` is not."""
    words = words_of(name) - _NEUTRAL
    return bool(words) and words <= BACKUP_WORDS | SET_ASIDE_WORDS and (is_beside_labels or bool(words & BACKUP_WORDS))


def _steps(folder: str) -> list[tuple[str, str]]:
    """Each folder on the way down, as the path above it and its name."""
    parts = folder.split("/")
    return [("/".join(parts[:depth]), name) for depth, name in enumerate(parts)]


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
