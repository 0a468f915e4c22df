"""How a nightly job is run, and its verdict files while it has none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import field
from datetime import UTC, datetime
from pathlib import Path

from harness.core.results import Run
from harness.findings import InputError, error
from harness.report import VERDICT_FILES, verdict_files
from harness.support.atomic import write_files
from harness.support.frozen import frozen

UNFINISHED = error("did-not-finish", "This job did not finish: it is still running, or it was stopped.")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _is_in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


@frozen
class Night:
    label: str | None = None
    accept: bool = False
    accepted_models: tuple[str, ...] = ()
    reuse: bool = True
    time: str = field(default_factory=_now)
    is_in_ci: bool = field(default_factory=_is_in_ci)

    def accepts(self, model: str) -> bool:
        return self.accept or model in self.accepted_models


def write_verdict(folder: Path, night: Night, failure: InputError | None = None) -> None:
    """Say that the job did not finish, or why it could not. On a full disk, yesterday's verdict goes all the same."""
    run = Run(run_findings=failure.findings if failure else (UNFINISHED,), label=night.label, time=night.time)
    try:
        write_files(folder, verdict_files(run), tidy=False)
    except InputError:
        with suppress(InputError, OSError):
            for name in VERDICT_FILES:
                (folder / name).unlink(missing_ok=True)
            write_files(folder, verdict_files(run), tidy=False)


def has_verdict(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in VERDICT_FILES)


@contextmanager
def replacing_verdict(night: Night, folder: Path | None) -> Iterator[None]:
    """Yesterday's verdict must not stand for tonight's, even if the config is wrong or the process is killed."""
    if folder and has_verdict(folder):
        write_verdict(folder, night)
    try:
        yield
    except InputError as failure:
        if folder and has_verdict(folder):
            write_verdict(folder, night, failure)
        raise
