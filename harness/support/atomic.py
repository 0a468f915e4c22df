"""Writing files so that a reader, a crash or a full disk never finds one half-written."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.findings import InputError

Content = str | bytes | Iterable[bytes]

PARTIAL = ".partial"
ABANDONED_SECONDS = 24 * 3600


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into an error that names the place."""
    try:
        yield
    except OSError as failure:
        raise InputError.of("cannot-write", f"Cannot write to {path}: {failure.strerror or failure}.") from None


def partial_path(path: Path) -> Path:
    """A hidden, unused name beside `path`, to write under until the content is whole."""
    return path.with_name(f".{path.name[:60]}.{os.urandom(6).hex()}{PARTIAL}")


def write_files(folder: Path, contents: Mapping[str, Content], tidy: bool = True) -> None:
    """Write every file in full before any takes its name, so that a failure leaves the earlier set as it was."""
    staged = {folder / name: partial_path(folder / name) for name in contents}
    with writing(folder):
        try:
            for (path, partial), content in zip(staged.items(), contents.values(), strict=True):
                if path.is_dir():  # Otherwise it would fail only after others have taken their names.
                    raise IsADirectoryError(f"{path.name} is a folder")
                partial.parent.mkdir(parents=True, exist_ok=True)
                data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
                with open(partial, "wb") as file:
                    file.writelines([data] if isinstance(data, bytes) else data)
            for path, partial in staged.items():
                os.replace(partial, path)
        except BaseException:
            for partial in staged.values():
                with suppress(OSError):
                    partial.unlink()
            raise
    if tidy:
        for parent in {path.parent for path in staged}:
            _remove_abandoned(parent)


def _remove_abandoned(folder: Path) -> None:
    """Clear what killed jobs left behind, once no running job can still be writing it."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            is_ours = entry.name.endswith(PARTIAL) and re.fullmatch(r"\..*\.[0-9a-f]{12}\.partial", entry.name)
            if is_ours and entry.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                os.unlink(entry)
