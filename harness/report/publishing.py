"""Taking this machine's folders out of what is published. The terminal and the API keep them."""

import os
import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import partial

from harness.core.results import Board, Columns, Entry, Run
from harness.findings import Finding

_START = r"(?<![^\s(\[=,'\"])"
_FOLDERS = re.compile(rf"{_START}(?:[A-Za-z]:)?[/\\]+(?:[^\s/\\'\"]+[/\\])+")
_ROOT = re.compile(rf"{_START}(?:[A-Za-z]:)?[/\\]")


def without_folders(text: str, folders: Container[str]) -> str:
    """A path below one of the folders starts from the deepest. Any other absolute path keeps only its last part."""
    for start in reversed([found.start() for found in _ROOT.finditer(text)]):
        ends = (end for end in range(len(text) - 1, start, -1) if text[end] == os.sep)
        if end := next((end for end in ends if text[start:end] in folders), None):
            text = text[:start] + text[end + 1 :]
    return _FOLDERS.sub(_unless_a_name, text)


def _unless_a_name(folders: re.Match[str]) -> str:
    """Open Images calls its classes `/m/01g317` and the like."""
    return folders[0] if folders[0] in ("/m/", "/g/") else ""


def image_names(names: Sequence[str]) -> list[str]:
    """An image that its file names by an absolute path keeps only its own folder, which may tell it from another."""
    return ["/".join(re.split(r"[/\\]+", name)[-2:]).lstrip("/") if _ROOT.match(name) else name for name in names]


def _with_image_names(columns: Columns) -> Columns:
    return columns | {"image": image_names(columns["image"])} if "image" in columns else columns


def published(run: Run) -> Run:
    text = partial(without_folders, folders=set(run.folders))
    boards = tuple(_board(board, text) for board in run.boards)
    return replace(run, boards=boards, run_findings=_findings(run.run_findings, text))


def _findings(findings: Iterable[Finding], text: Callable[[str], str]) -> tuple[Finding, ...]:
    return tuple(replace(found, message=text(found.message)) for found in findings)


def _board(board: Board, text: Callable[[str], str]) -> Board:
    def entry(own: Entry) -> Entry:
        reading = {fact: text(value) for fact, value in own.card.reading.items()}
        analyses = {name: _with_image_names(columns) for name, columns in own.card.analyses.items()}
        card = replace(own.card, findings=_findings(own.card.findings, text), reading=reading, analyses=analyses)
        return replace(own, card=card, path=text(own.path))

    return replace(board, entries=tuple(map(entry, board.entries)), findings=_findings(board.findings, text))
