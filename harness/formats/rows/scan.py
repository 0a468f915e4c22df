"""Text files whose rows are a label and numbers, as columns. The per-image and per-class formats share this."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints
from harness.core.flags import DIFFICULT
from harness.core.shapes import Ragged
from harness.core.table import Source
from harness.formats import files
from harness.formats.build import merge_codes
from harness.formats.cells import with_decimal_points
from harness.formats.rows._text import split_rows
from harness.support import limits
from harness.support.frozen import frozen
from harness.support.threads import parallel_map, spans

ANY_COUNT = 1 << 30
FEWEST_FILES = 128  # Fewer than this are not worth a thread.
BYTES_PER_TASK = 6 << 20  # Each task of per-class files meets every image's name anew, so they should be few.


@frozen
class Rows:
    labels: list[str]
    label: Ints
    length: Ints  # how many numbers each row has
    numbers: Ragged
    flags: Array
    file: Ints
    file_starts: Array
    lines: Ints

    def __len__(self) -> int:
        return len(self.label)

    def columns(self, first: int, count: int) -> Floats:
        """`count` numbers of each row, from its `first`."""
        if len(self) and len(self.numbers.values) == len(self) * self.length.max() == self.length.sum():
            return self.numbers.values.reshape(len(self), -1)[:, first : first + count]
        return self.numbers.values[self.numbers.starts[:, None] + np.arange(first, first + count)]

    def last(self, back: int = 1) -> Floats:
        return self.numbers.values[self.numbers.ends - back]

    def are_numbers(self, count: int) -> Bools:
        """Which rows are so many numbers and nothing else."""
        return (self.length == count) & (self.label == (self.labels.index("") if "" in self.labels else -1))

    def take(self, keep: Bools) -> Rows:
        """`file_starts` and `lines` stay those of all the rows."""
        columns = {name: getattr(self, name)[keep] for name in ("label", "length", "flags", "file")}
        return replace(self, numbers=self.numbers.take(keep), **columns)

    def source(self, path: object, paths: Sequence[str], format: str) -> Source:
        return Source(
            str(path), format, lists_images=False, files=paths, file_starts=self.file_starts, lines=self.lines
        )


def read_rows(
    paths: Sequence[str],
    encoding: str | None,
    most_numbers: int = ANY_COUNT,
    per_class: bool = False,
    label_at: int | None = 0,
) -> Rows:
    """`label_at` is the place of the label among a row's fields. Rows of numbers alone have an empty one."""
    most_bytes = limits.INPUT_BYTES if per_class else limits.RECORD_BYTES
    per_task = min(max(len(paths) // 4, FEWEST_FILES), files.FILES_PER_TASK)
    tasks: Sequence[Sequence[str]] = (
        _by_size(paths) if per_class else [paths[own] for own in spans(len(paths), per_task)]
    )
    place = -1 if label_at is None else label_at
    parts = parallel_map(lambda task: _read_part(task, encoding, most_numbers, place, most_bytes), tasks or [[]])
    labels = merge_codes([(part_labels, columns[0]) for part_labels, columns in parts])
    label, length, numbers, difficult, lines, counts = map(np.concatenate, zip(*(c for _, c in parts), strict=True))
    limits.require_within(len(label), limits.ROWS, "The text files", "boxes")
    file = np.repeat(np.arange(len(paths), dtype=np.int32), counts)
    flags = difficult * np.uint8(DIFFICULT)
    return Rows(labels, label, length, Ragged.of(numbers, length), flags, file, np.cumsum(counts) - counts, lines)


def _by_size(paths: Sequence[str]) -> list[list[str]]:
    """Files that follow each other, in runs of about one task's bytes."""
    tasks: list[list[str]] = []
    size = BYTES_PER_TASK
    for path in paths:
        if size >= BYTES_PER_TASK:
            tasks.append([])
            size = 0
        tasks[-1].append(path)
        size += files.size_of(Path(path))
    return tasks


def _read_part(
    paths: Sequence[str], encoding: str | None, most_numbers: int, label_at: int, most_bytes: int
) -> tuple[list[str], tuple[Array, ...]]:
    contents = files.read_many(paths, most_bytes)
    text = b"\n".join(contents)
    if encoding or not text.isascii() or b"," in text:
        contents = [_plain_utf8(data, path, encoding) for data, path in zip(contents, paths, strict=True)]
        text = b"\n".join(contents)
    file_offsets = np.cumsum([0] + [len(data) + 1 for data in contents])
    del contents

    most = len(text) // 2 + 1  # This bounds rows and numbers. Pages that are never written cost nothing.
    offset, numbers, difficult = np.empty(most, np.longlong), np.empty(most), np.empty(most, np.uint8)
    line, label, length = (np.empty(most, np.int32) for _ in range(3))
    rows, filled, labels = split_rows(text, most_numbers, label_at, offset, line, label, length, difficult, numbers)
    first_rows = np.searchsorted(offset[:rows], file_offsets)
    counts = np.diff(first_rows)
    # A file's lines are counted from its own start: its first row's line in the joined text, less what precedes it.
    firsts = first_rows[:-1][counts > 0]
    blank = np.zeros(len(firsts), np.int32)
    starts = file_offsets[:-1][counts > 0]
    for index in np.flatnonzero(offset[firsts] > starts).tolist():
        blank[index] = text.count(b"\n", starts[index], offset[firsts[index]])
    lines = line[:rows] - np.repeat(line[firsts] - blank - 1, counts[counts > 0])
    for column, size in ((label, rows), (length, rows), (numbers, filled), (difficult, rows)):
        column.resize(size, refcheck=False)  # This gives back the rest without a copy.
    return list(map(files.unquoted, labels)), (label, length, numbers, difficult, lines, counts)


def _plain_utf8(data: bytes, path: str, encoding: str | None) -> bytes:
    data = files.decode(data, path, encoding).replace("\xa0", " ").replace("\ufeff", "").encode(errors="replace")
    return with_decimal_points(data)
