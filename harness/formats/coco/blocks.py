"""Feeds a JSON file of any size to the simdjson binding, in blocks that fit the processor's cache.

A block ends at a guessed boundary between two records of a top-level list, and is closed with brackets to make a whole
document. It parses only if the guess was right, so a wrong guess costs a retry and never a misreading.
"""

import io
import json
import math
import re
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from harness.findings import InputError
from harness.formats.coco._json import PADDING, Parser, Records
from harness.formats.files import BOM, encoding_error, open_large, size_of
from harness.support import limits
from harness.support.frozen import frozen
from harness.support.threads import parallel_map

BLOCK_BYTES = 256 << 10
WINDOW_BYTES = 8 << 10  # in which to look for the start of a span
SPAN_BYTES = 2 << 20  # of a results list, for one thread at a time
SHORT_RECORD_BYTES = 80
GUESSES = 32
LISTS = {
    "images": (
        *("id", "file_name", "im_name", "coco_url", "width", "height", "split"),
        *("neg_category_ids", "not_exhaustive_category_ids"),
    ),
    "categories": ("id", "name", "supercategory", "frequency"),
}
_BOUNDARY = re.compile(rb"\}\s*,\s*(?=\{)")
_UNFINISHED = re.compile(r"[\w.+\\-]+")  # part of a number, a word or an escape
_FIRST_KEY = re.compile(rb'\s*\{\s*"[^"\\]{0,80}"')


@frozen
class Document:
    name: str
    size: int
    data: bytes | None = None  # if it is in memory; else the name is its path

    @classmethod
    def of_file(cls, path: Path) -> Document:
        return cls(str(path), size_of(path))

    @classmethod
    def in_memory(cls, name: str, data: bytes) -> Document:
        return cls(name, len(data), data)

    def open(self) -> io.FileIO | io.BytesIO:
        return open_large(self.name) if self.data is None else io.BytesIO(self.data)


@frozen
class _Rest:
    """What is left of a span, and the brackets that make a piece of it a whole document."""

    document: Document
    file: io.FileIO | io.BytesIO
    position: int
    end: int
    opening: bytes
    closing: bytes


@frozen
class _Block:
    document: Document
    buffer: bytearray
    length: int
    offset: int  # where the buffer's first byte would stand in the file
    content_end: int  # of the file's own bytes, before the added brackets
    next_position: int  # in the file, of the first record after the block
    is_last: bool


class _Scratch(threading.local):
    """Each thread keeps one parser and one buffer for all its blocks."""

    def __init__(self) -> None:
        self.parser, self.buffer = Parser(limits.NESTING), bytearray()


def read_records(document: Document, want_shapes: bool) -> tuple[Records, bool]:
    """The file's records, and whether the file is a bare list."""
    scratch = _Scratch()
    with document.open() as file:
        head = file.read(4096)
        start = len(BOM) if head.startswith(BOM) else 0
        is_list = head[start:].lstrip().startswith(b"[")
        spans = _span_edges(file, document.size, start, head) if is_list else []
    if len(spans) > 1:
        with suppress(InputError):  # A span may have begun at a wrong guess; reading from the start settles it.
            return _read_spans(document, want_shapes, spans, scratch), True
    return _read_span(document, want_shapes, is_list, (start, document.size), scratch), is_list


def _read_spans(document: Document, want_shapes: bool, spans: list[tuple[int, int]], scratch: _Scratch) -> Records:
    """Threads take turns at the spans. Each piece is added as soon as those before it are, and its memory reused."""
    records, lock = Records(want_shapes, 0), threading.Lock()
    waiting: dict[int, Records] = {}
    pending = deque(spans)

    def read(span: tuple[int, int]) -> None:
        waiting[span[0]] = _read_span(document, want_shapes, True, span, scratch)
        with lock:
            while pending and pending[0][0] in waiting:
                start, end = pending.popleft()
                records.append(waiting.pop(start), (end - start) / (document.size - start))

    parallel_map(read, spans)
    return records


def _span_edges(file: BinaryIO, size: int, start: int, head: bytes) -> list[tuple[int, int]]:
    first_key = _FIRST_KEY.match(head, head.index(b"[") + 1)
    if not first_key:
        return []
    edges = []
    for offset in range(SPAN_BYTES, size - SPAN_BYTES // 2, SPAN_BYTES):
        file.seek(offset)
        window = file.read(WINDOW_BYTES)
        for boundary in _BOUNDARY.finditer(window):
            if window.startswith(first_key[0].lstrip(), boundary.end()):
                edges.append((start, offset + boundary.start() + 1))
                start = offset + boundary.end()
                break
    return [*edges, (start, size)]


def _read_span(
    document: Document, want_shapes: bool, is_list: bool, span: tuple[int, int], scratch: _Scratch
) -> Records:
    position, end = span
    records = Records(want_shapes, min(end - position, SPAN_BYTES * 2) // SHORT_RECORD_BYTES)
    opening, closing = b"" if position <= len(BOM) else b"[", b"]" if is_list else b"]}"
    with document.open() as file:
        while True:
            rest = _Rest(document, file, position, end, opening, closing)
            block = _feed_next_block(records, rest, scratch)
            if block.is_last:
                return records
            position = block.next_position
            opening = b"[" if is_list else b"{%s:[" % json.dumps(records.top_keys[-1]).encode()


def _feed_next_block(records: Records, rest: _Rest, scratch: _Scratch) -> _Block:
    """Cut the next block at a plain guess. If that is wrong, cut it by counting brackets; then try twice the length.

    Nested lists defeat the plain guess, and brackets inside strings the count, so the two take turns.
    """
    length, parser = BLOCK_BYTES, scratch.parser
    while True:
        for counts_brackets in (False, True):
            if not (block := _cut_block(rest, length, counts_brackets, scratch)):
                break
            if records.feed(parser, block.buffer, block.length, LISTS) or _feed_mended(records, parser, block):
                return block
        length *= 2
        limits.require_within(length, limits.RECORD_BYTES, rest.document.name, "bytes in one JSON record")


def _cut_block(rest: _Rest, length: int, counts_brackets: bool, scratch: _Scratch) -> _Block | None:
    """Up to `length` bytes as a whole document. None if no record seems to end in them."""
    opening, closing, wanted = rest.opening, rest.closing, min(length, rest.end - rest.position)
    if len(scratch.buffer) < (needed := len(opening) + wanted + len(closing) + PADDING):
        scratch.buffer = bytearray(needed + 256)  # The next block's opening may be longer.
    buffer = scratch.buffer
    buffer[: len(opening)] = opening
    rest.file.seek(rest.position)
    filled = len(opening) + rest.file.readinto(memoryview(buffer)[len(opening) :][:wanted])
    is_last = rest.position + wanted >= rest.end
    depth = len(closing) if counts_brackets else None
    if not (cut := (filled, filled) if is_last else _last_boundary(buffer, len(opening), filled, depth)):
        return None
    content_end, next_start = cut
    suffix = b"" if is_last and rest.end == rest.document.size else closing
    buffer[content_end : content_end + len(suffix)] = suffix
    offset = rest.position - len(opening)
    return _Block(rest.document, buffer, content_end + len(suffix), offset, content_end, offset + next_start, is_last)


def _last_boundary(buffer: bytearray, start: int, end: int, depth: int | None) -> tuple[int, int] | None:
    """Where the block's last whole record seems to end, and where the next begins.

    Records may hold lists of objects themselves, so a record that starts as the block's first does is the best guess.
    With `depth`, brackets are counted instead.
    """
    excess = 0 if depth is None else _depth_change(buffer, 0, end) - depth
    first_key = _FIRST_KEY.match(buffer, max(start, 1), end)
    guesses: list[tuple[int, int]] = []
    before = end
    while len(guesses) < GUESSES and (brace := buffer.rfind(b"}", start, before)) >= 0:
        if depth is not None:
            excess -= _depth_change(buffer, brace + 1, min(before + 1, end))
        if excess == 0 and (boundary := _BOUNDARY.match(buffer, brace, end)):
            guesses.append((brace + 1, boundary.end()))
            if depth is not None or not first_key or buffer.startswith(first_key[0].lstrip(), boundary.end(), end):
                return guesses[-1]
        before = brace
    return guesses[0] if guesses else None


def _depth_change(buffer: bytearray, start: int, end: int) -> int:
    opened = buffer.count(b"{", start, end) + buffer.count(b"[", start, end)
    return opened - buffer.count(b"}", start, end) - buffer.count(b"]", start, end)


def _feed_mended(records: Records, parser: Parser, block: _Block) -> bool:
    """Deal with a block that simdjson refused: False for a wrong cut, a located error for broken JSON.

    What remains is what Python writes and strict JSON forbids, such as NaN. That becomes null and is fed again.
    """
    name = block.document.name
    try:
        text = block.buffer[: block.length].decode()
        value = json.loads(text, parse_constant=lambda _: None, parse_int=_whole_or_text, parse_float=_finite_or_none)
        mended = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    except UnicodeDecodeError as failure:
        raise encoding_error(name, failure) from None
    except RecursionError:
        mended = b""
    except json.JSONDecodeError as failure:
        position = len(text[: failure.pos].encode())
        in_last_value = block.is_last and _UNFINISHED.fullmatch(text, failure.pos)
        ran_out = position >= block.content_end or failure.msg.startswith("Unterminated") or in_last_value
        if ran_out and not block.is_last:
            return False
        line = _line_at(block.document, block.offset + min(position, block.content_end))
        cause = "the file ends early, as if its writer was interrupted" if ran_out else failure.msg.removesuffix(" at")
        if failure.msg == "Extra data":
            cause = "more follows the first JSON value; records on separate lines must be put in one list"
        raise InputError.of("malformed-file", f"{name} {line}: not valid JSON: {cause}.") from None
    if not records.feed(parser, mended + bytes(PADDING), len(mended), LISTS):
        limits.require_within(math.inf, limits.NESTING, name, "levels of nesting")
    return True


def _whole_or_text(digits: str) -> int | str:
    return int(digits) if len(digits) < 19 else digits


def _finite_or_none(digits: str) -> float | None:
    return value if math.isfinite(value := float(digits)) else None


def _line_at(document: Document, position: int) -> str:
    line, line_start = 1, 0
    with document.open() as file:
        for offset in range(0, position, BLOCK_BYTES):
            block = file.read(min(BLOCK_BYTES, position - offset))
            line += block.count(b"\n")
            line_start = offset + block.rindex(b"\n") + 1 if b"\n" in block else line_start
    return f"line {line} column {position - line_start + 1}"
