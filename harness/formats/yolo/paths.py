"""Finding what a data.yaml or a list of pictures names, on a machine that may not be the one where it was written."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.formats import files
from harness.formats.splits import purpose_of
from harness.support.frozen import frozen


@frozen
class Place:
    path: Path
    is_guess: bool = False  # It is not where Ultralytics would look for the entry.


def swap_folder(path: str, old: str, new: str) -> str | None:
    """The path with its last folder named `old` renamed."""
    before, found, after = f"/{path}/".replace(os.sep, "/").rpartition(f"/{old}/")
    return f"{before}/{new}/{after}"[1:-1] if found else None


def _exists(path: Path) -> bool:
    """A set of labels may have come without its pictures."""
    if files.kind_of(path) != "missing":
        return True
    labels = swap_folder(str(path), "images", "labels")
    return labels is not None and files.is_folder(labels)


def folder_above(folder: Path) -> Path:
    return folder / ".." if folder.name in ("", "..") else folder.parent


def _places(entry: str, roots: Sequence[Path], other_roots: Sequence[Path]) -> Iterator[Place]:
    parts = files.written_path(entry)
    is_foreign = parts[:1] in (("/",), ("..",)) or ":" in entry[:2]
    yield from (Place(root.joinpath(*parts)) for root in roots[:1])
    if parts[:1] == ("..",):  # Roboflow's `../valid/images` lies below the description.
        yield from (Place(root.joinpath(*parts[1:])) for root in roots[:1])
    yield from (Place(root.joinpath(*parts), is_guess=True) for root in roots[1:])
    if not is_foreign:
        yield from (Place(root.joinpath(*parts), is_guess=True) for root in other_roots)
    for start in range(1, len(parts)):
        if parts[start:] in (("images",), ("labels",)) and purpose_of(parts[start - 1]):
            return  # Without its split's name the entry would stand for any split.
        yield from (Place(root.joinpath(*parts[start:]), is_guess=True) for root in roots)


def find(entry: str, roots: Sequence[Path], other_roots: Sequence[Path] = ()) -> Place | None:
    """The path as written from the first root. Failing that, from the others, or without its leading folders."""
    return next((place for place in _places(entry, roots, other_roots) if _exists(place.path)), None)
