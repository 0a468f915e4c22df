"""Finding files and turning them into bytes or text, with located errors."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.core.flags import PICTURE_SUFFIXES
from harness.findings import InputError, listed
from harness.formats.rows._text import read_files
from harness.support import limits
from harness.support.frozen import frozen

BOM = b"\xef\xbb\xbf"
SPLIT_NAMES = frozenset(["train", "val", "valid", "validation", "test", "trainval"])
_NOT_DATA = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn a failure to read into an error that names the file."""
    try:
        yield
    except OSError as failure:
        code = "missing-path" if isinstance(failure, FileNotFoundError) else "unreadable-file"
        raise InputError.of(code, f"{failure.filename or path}: {failure.strerror or failure}.") from None
    except UnicodeError as failure:
        raise encoding_error(path, failure) from None


def encoding_error(path: object, failure: UnicodeError) -> InputError:
    encoding, start = getattr(failure, "encoding", None), getattr(failure, "object", b"")[:2]
    if encoding != "utf-8":
        message = f"{path} is not in the encoding that --encoding names, which applies to the files of both sides."
        return InputError.of("wrong-encoding", f"{message} Save them all as UTF-8, or all in that encoding.")
    hint = "--encoding utf-16" if start in (b"\xff\xfe", b"\xfe\xff") else "its encoding, as in --encoding cp1252"
    return InputError.of("wrong-encoding", f"{path} is not UTF-8 text. Save it as UTF-8, or pass {hint}.")


def read_bytes(path: Path | str, most: int = limits.SETTINGS_BYTES) -> bytes:
    with reading(path), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        limits.require_within(size, most, path, "bytes for a file of its kind")
        data = file.read(size + 1 if size else limits.SETTINGS_BYTES)  # a device has no size, and may have no end
    return data


def decode(data: bytes, path: object, encoding: str | None) -> str:
    with reading(path):
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")


def read_text(path: Path | str, encoding: str | None, most: int = limits.SETTINGS_BYTES) -> str:
    return decode(read_bytes(path, most), path, encoding)


def read_lines(path: Path, encoding: str | None) -> list[str]:
    """The entries of a list, without blank lines, comments or quotes. A lone `#` may be a class."""
    lines = (line.strip() for line in read_text(path, encoding, limits.RECORD_BYTES).splitlines())
    return [unquoted(line) for line in lines if line and not line.startswith("# ")]


def unquoted(text: str) -> str:
    """Without the quotes that spreadsheets, `csv.writer` and Windows' "Copy as path" put around a name."""
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == '"' and '"' not in text[1:-1] else text


def read_many(paths: Sequence[str], most: int = limits.RECORD_BYTES) -> list[bytes]:
    """The contents of many small files. A large or unreadable one is read again, for its content or its error."""
    contents = read_files(os.fsencode("\0".join(paths)).split(b"\0")[: len(paths)], 1 << 20)
    return [read_bytes(path, most) if data is None else data for path, data in zip(paths, contents, strict=True)]


def head_of(path: Path | str, encoding: str | None = None) -> str:
    """The start of a file, good enough to tell its format."""
    with reading(path), open(path, "rb") as file:
        return file.read(8192).decode(encoding or "utf-8", "replace").removeprefix("\ufeff").lstrip()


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

    def splits(self) -> list[str]:
        """The splits that its annotation files lie under, at any depth."""
        folders = {name.rpartition("/")[0] for name in self.files("xml", "txt", "json", "csv")}
        return sorted({part for folder in folders for part in folder.split("/")} & SPLIT_NAMES)

    def within(self, split: str) -> "Folder":
        kept = {
            suffix: [name for name in names if f"/{split}/" in f"/{name}"] for suffix, names in self.by_suffix.items()
        }
        return Folder(self.root, kept)

    @classmethod
    def of_file(cls, path: Path, suffix: str) -> "Folder":
        return cls(path.parent, {suffix: [path.name]})


def scan(root: Path) -> Folder:
    by_suffix: dict[str, list[str]] = {}
    visited = set()
    pending = [""]
    with reading(root):
        while pending:
            prefix = pending.pop()
            if (real := os.path.realpath(root / prefix)) in visited:  # a link may lead back up
                continue
            visited.add(real)
            with os.scandir(root / prefix) as entries:
                for entry in entries:
                    name = entry.name
                    if name[0] == "." or name in _NOT_DATA:
                        continue
                    if entry.is_dir():
                        pending.append(f"{prefix}{name}/")
                    elif entry.is_file() or not os.path.exists(entry):  # a broken link will be reported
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
