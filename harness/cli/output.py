"""Printing. Errors go to standard error, and with --json standard output holds the document alone."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from harness.cli.arguments import terminal_width
from harness.findings import Finding
from harness.report.grids import finding_line
from harness.report.records import document, finding_records
from harness.report.terminal import UNLIMITED, paragraphs, wrapped

PROGRESS_AFTER_SECONDS = 1.0


def width() -> int:
    return terminal_width(UNLIMITED)


def show(text: str, findings: Iterable[tuple[str, Finding]], json_text: str | None = None) -> None:
    errors: list[str] = []
    remarks: list[str] = []
    for subject, found in findings:
        lines = errors if found.severity == "error" else remarks
        lines.append(wrapped(finding_line(subject, found), width(), "  "))
    if json_text is not None:
        sys.stdout.write(json_text)
    elif text or remarks:
        print(paragraphs(text, "\n".join(remarks)))
    sys.stdout.flush()
    for line in errors:
        print(line, file=sys.stderr)


def show_failure(findings: Sequence[Finding], as_json: bool) -> None:
    json_text = document(findings=finding_records(findings), boards=[]) if as_json else None
    show("", [("", found) for found in findings], json_text)


@contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call for each finished model. Only long work in a terminal gets a bar."""
    done: list[None] = []
    finished = threading.Event()

    def draw() -> None:
        if finished.wait(PROGRESS_AFTER_SECONDS):
            return
        from tqdm import tqdm

        with tqdm(total=total, initial=len(done), desc="Scoring", unit="model", leave=False) as bar:
            while not finished.wait(0.2):
                bar.update(len(done) - bar.n)
                bar.refresh()

    drawer = threading.Thread(target=draw, daemon=True)
    if sys.stderr.isatty():
        drawer.start()
    try:
        yield lambda: done.append(None)
    finally:
        finished.set()
        if drawer.is_alive():
            drawer.join()
