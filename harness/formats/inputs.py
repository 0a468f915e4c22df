"""The record of what was read: each question that a reader put to the file system, and its answer.

files.py asks the questions. As long as every answer stays the same, so does all that was computed from them.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Topic = Literal["kind", "entries", "head", "content", "picture"]
Question = tuple[Topic, str, str]  # The topic, an absolute path, and any endings of entries, joined by `/`.


class Inputs:
    def __init__(self) -> None:
        self.answers: dict[Question, object] = {}
        self.follows_paths = False  # Whether a file named other files, which may then lie anywhere.
        self._working_folder = os.path.join(os.getcwd(), "")

    def question(self, topic: Topic, path: str | os.PathLike[str], endings: str = "") -> Question:
        text = os.fspath(path)
        return topic, text if os.path.isabs(text) else self._working_folder + text, endings

    def paths(self, *topics: Topic) -> list[str]:
        return sorted({path for topic, path, _ in self.answers if topic in topics})

    def add(self, other: Inputs) -> None:
        self.answers |= other.answers
        self.follows_paths |= other.follows_paths


_current: ContextVar[Inputs | None] = ContextVar("inputs", default=None)
current = _current.get


@contextmanager
def recording(inputs: Inputs | None) -> Iterator[None]:
    """Record what this thread reads, and the helpers that it starts. With None, nothing is recorded."""
    token = _current.set(inputs)
    try:
        yield
    finally:
        _current.reset(token)


def record(topic: Topic, path: str | os.PathLike[str], answer: object, endings: str = "") -> None:
    """The first answer is kept, so that a file which changes while it is read fails the next comparison."""
    if inputs := current():
        inputs.answers.setdefault(inputs.question(topic, path, endings), answer)
