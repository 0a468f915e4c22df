"""The one place where input is opened, listed or looked for. It adds every answer to the current `Inputs`.

A reader that went to the file system by itself would let a stale score be reused, and `convert` replace its source.
"""

import errno
import io
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Literal

from harness.findings import Code, InputError
from harness.formats import inputs
from harness.formats.inputs import Inputs, Question, record, recording
from harness.support import limits
from harness.support.deferred import deferred
from harness.support.hashing import bytes_digest, file_digest
from harness.support.threads import parallel_map, spans

Kind = Literal["file", "folder", "other", "missing"]

BOM = b"\xef\xbb\xbf"
HEAD_BYTES = 8192
SMALL_FILE_BYTES = 1 << 20
FILES_PER_TASK = 512
_NOT_DATA = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")

_upright_size = deferred("formats.picture_headers", "upright_size")
_read_small_files = deferred("formats.rows._text", "read_files")


@contextmanager
def read_errors(path: object) -> Iterator[None]:
    """Turn a failure to read into an error that names the file."""
    try:
        yield
    except OSError as failure:
        if failure.errno == errno.ENOMEM:
            raise MemoryError from None
        code: Code = "missing-path" if isinstance(failure, FileNotFoundError) else "unreadable-file"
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


def kind_of(path: Path | str) -> Kind:
    """What a path leads to, through any links."""
    kind: Kind
    try:
        mode = os.stat(path).st_mode
        kind = "folder" if stat.S_ISDIR(mode) else "file" if stat.S_ISREG(mode) else "other"
    except OSError, ValueError:
        kind = "missing"
    record("kind", path, kind)
    return kind


def is_file(path: Path | str) -> bool:
    return kind_of(path) == "file"


def is_folder(path: Path | str) -> bool:
    return kind_of(path) == "folder"


def size_of(path: Path) -> int:
    """It needs no record of its own, since it follows from the content."""
    with read_errors(path):
        return path.stat().st_size


def entries(folder: Path | str, endings: tuple[str, ...] = ()) -> tuple[list[str], list[str]]:
    """The sorted names of a folder's visible files and of its subfolders. A broken link counts as a file.

    With endings, only the names that have one in any case are given, and so only those are recorded.
    """
    names: list[str] = []
    subfolders: list[str] = []
    with read_errors(folder), os.scandir(folder) as found:
        for entry in found:
            name = entry.name
            if (endings and not name.lower().endswith(endings)) or name[0] == "." or name in _NOT_DATA:
                continue
            if entry.is_dir():
                subfolders.append(name)
            elif entry.is_file() or not os.path.exists(entry):
                names.append(name)
    answer = sorted(names), sorted(subfolders)
    record("entries", folder, answer, "/".join(endings))
    return answer


def written_path(text: str) -> tuple[str, ...]:
    """The parts of a path that a file names, which may have been written on any system."""
    if current := inputs.current():
        current.follows_paths = True
    return PurePosixPath(text.replace("\\", "/").replace("\0", "")).parts


def head_of(path: Path | str, encoding: str | None = None) -> str:
    """The start of a file, good enough to tell its format."""
    with read_errors(path), open(path, "rb") as file:
        data = file.read(HEAD_BYTES)
    record("head", path, bytes_digest(data))
    return data.decode(encoding or "utf-8", "replace").removeprefix("\ufeff").lstrip()


def open_large(path: Path | str) -> io.FileIO:
    """A file that is read a piece at a time, perhaps by several threads that each open it."""
    if (current := inputs.current()) and current.question("content", path) not in current.answers:
        record("content", path, file_digest(path))
    return io.FileIO(path)


def read_bytes(path: Path | str, most: int = limits.SETTINGS_BYTES) -> bytes:
    with read_errors(path), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        limits.require_within(size, most, path, "bytes for a file of its kind")
        data = file.read(size + 1 if size else limits.SETTINGS_BYTES)  # A device has no size, and may have no end.
    if inputs.current():
        record("content", path, bytes_digest(data))
    return data


def _small_contents(paths: Sequence[str]) -> list[bytes | None]:
    """None stands for a file that is large or cannot be read."""
    return _read_small_files(os.fsencode("\0".join(paths)).split(b"\0")[: len(paths)], SMALL_FILE_BYTES)


def read_many(paths: Sequence[str], most: int = limits.RECORD_BYTES) -> list[bytes]:
    """The contents of many small files. A large or unreadable one is read again, for its content or its error."""
    small = zip(paths, _small_contents(paths), strict=True)
    contents = [read_bytes(path, most) if data is None else data for path, data in small]
    if inputs.current():
        for path, data in zip(paths, contents, strict=True):
            record("content", path, bytes_digest(data))
    return contents


def decode(data: bytes, path: object, encoding: str | None) -> str:
    with read_errors(path):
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


def picture_size(path: str) -> tuple[int, int]:
    """The width and height of a picture as it is shown."""
    try:
        size = _upright_size(path)
    except (OSError, ValueError, SyntaxError) as failure:
        cause = getattr(failure, "strerror", None) or "it is damaged, or of a kind that Pillow cannot open"
        raise InputError.of("unreadable-picture", f"{path}: cannot read the picture's size: {cause}.") from None
    record("picture", path, size)
    return size


def ask_again(questions: Sequence[Question]) -> Inputs | None:
    """Today's answers, or None if a file can no longer be read. Sizes and times of files are never trusted."""
    contents = [path for topic, path, _ in questions if topic == "content"]
    today = Inputs()
    try:
        with recording(today):
            for topic, path, endings in questions:
                if topic == "kind":
                    kind_of(path)
                elif topic == "entries":
                    entries(path, tuple(endings.split("/")) if endings else ())
                elif topic == "head":
                    head_of(path)
                elif topic == "picture":
                    picture_size(path)
            parallel_map(_record_contents, [contents[span] for span in spans(len(contents), FILES_PER_TASK)])
    except InputError, OSError:
        return None
    return today


def _record_contents(paths: Sequence[str]) -> None:
    small = _small_contents(paths) if len(paths) > 1 else [None]
    for path, data in zip(paths, small, strict=True):
        record("content", path, file_digest(path) if data is None else bytes_digest(data))
