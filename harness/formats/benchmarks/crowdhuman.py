"""CrowdHuman's odgt: a JSON record for each image, on a line of its own or in one list. Full bodies are read."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np

from harness.core.arrays import Array, Floats, Ints, factorize
from harness.core.boxes import to_xywh
from harness.core.flags import CROWD
from harness.core.names import clean_name
from harness.core.settings import Reading
from harness.core.table import Classes, Images, Source, Table
from harness.findings import Finding, InputError, listed, quoted
from harness.formats import files
from harness.formats.benchmarks.per_image import pixel_layout
from harness.formats.build import known_sizes, left_out, malformed, merge_codes
from harness.formats.coco._json import PADDING, ImageRecords, Parser
from harness.support import limits
from harness.support.frozen import frozen
from harness.support.threads import parallel_map, spans

PERSON, MASK = "person", "mask"
LINES_PER_TASK = 128
EXPECTED = (
    "expected an `ID`, and either `gtboxes` that each have a `tag` and an `fbox` of four numbers, or `dtboxes` that "
    "each have a `box` of four numbers and a `score`"
)
_CONTENT = re.compile(rb"\S")


@frozen
class _Part:
    """Some records. Each box has a tag, and five numbers, of which the last is its score or whether it is ignored."""

    ids: list[str]
    sizes: Floats
    counts: Array
    tags: list[str]
    tag: Ints
    numbers: Floats
    keys: set[str]  # which kinds of boxes they have


def _lines(data: bytes) -> tuple[Array, list[int]]:
    """Where each line that is not blank starts and ends, and its number. A list is taken as one line."""
    edges: list[tuple[int, int]] = []
    numbers, start, number = [], 0, 1
    while content := _CONTENT.search(data, start):
        number += data.count(b"\n", start, content.start())
        end = -1 if content[0] == b"[" and not edges else data.find(b"\n", content.start())
        edges.append((content.start(), start := len(data) if end < 0 else end))
        numbers.append(number)
    return np.array(edges, np.int64).reshape(-1, 2), numbers


def _fault(path: Path, text: bytes, line: int, sound_records: int) -> InputError:
    try:
        json.loads(files.decode(text, path, None))
    except json.JSONDecodeError as failure:
        return InputError.of(
            "malformed-file", f"{path} line {line + failure.lineno - 1}: not valid JSON: {failure.msg}."
        )
    except RecursionError:
        return InputError.of("limit-exceeded", f"{path} line {line} is nested too deeply.")
    return malformed(f"{path} record {sound_records + 1}" if text.startswith(b"[") else f"{path} line {line}", EXPECTED)


def _read_part(path: Path, data: bytes, edges: Array, lines: list[int]) -> _Part:
    start, end = (edges[0, 0], edges[-1, 1]) if len(edges) else (0, 0)
    records, padded = ImageRecords(), b"".join([memoryview(data)[start:end], bytes(PADDING)])
    done, columns = records.feed(Parser(limits.NESTING), padded, edges - start), records.take_columns()
    image, ends, tag = (np.frombuffer(columns[name], np.int32) for name in ("image", "ends", "tag"))
    if done < len(edges):
        raise _fault(path, data[slice(*edges[done])], lines[done], len(image))
    ids, tags = records.image_keys.ids(), [*map(clean_name, records.tag_keys.ids()), "1"]  # A result may have no tag.
    return _Part(
        [str(ids[code]) for code in image.tolist()],
        np.frombuffer(columns["sizes"]).reshape(-1, 2),
        np.diff(ends, prepend=0),
        tags,
        tag % np.int32(len(tags)),
        np.frombuffer(columns["numbers"]).reshape(-1, 5),
        {key for key, is_there in (("gtboxes", records.has_objects), ("dtboxes", records.has_detections)) if is_there},
    )


def _other_tags(path: Path, tags: list[str], tag: Ints) -> tuple[Finding, ...]:
    counts = np.bincount(tag, minlength=len(tags)).tolist()
    others = {own: count for own, count in zip(tags, counts, strict=True) if count and own not in (PERSON, MASK)}
    effect = f"such a box is an ignored region, as the benchmark has it. Only the tag `{PERSON}` counts"
    field = f"the tag {listed([quoted(own) for own in others])}"
    return (left_out(str(path), field, sum(others.values()), effect),) if others else ()


def read(path: Path, reading: Reading) -> Table:
    data = files.read_bytes(path, 16 * limits.RECORD_BYTES)
    data = files.decode(data, path, reading.encoding).encode() if reading.encoding else data.removeprefix(files.BOM)
    edges, lines = _lines(data)
    tasks = spans(len(lines), LINES_PER_TASK) or [slice(0)]
    parts = parallel_map(lambda span: _read_part(path, data, edges[span], lines[span]), tasks)

    ids, keys = [key for part in parts for key in part.ids], {key for part in parts for key in part.keys}
    if repeated := [quoted(name) for name, count in Counter(ids).items() if count > 1]:
        message = f"{path}: more than one record has the ID {listed(repeated)}. Keep one for each image."
        raise InputError.of("repeated-image-ids", message)
    if len(keys) > 1:
        raise malformed(path, "some records have `gtboxes` and others `dtboxes`. Give each kind its own file")
    tags = merge_codes([(part.tags, part.tag) for part in parts])
    sizes, counts, tag, numbers = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("sizes", "counts", "tag", "numbers")
    )
    is_results, layout = "dtboxes" in keys, pixel_layout("xywh", reading, path)
    located = np.repeat(lines, counts) if len(lines) == len(ids) else None
    format = "crowdhuman-results" if is_results else "crowdhuman"
    source = Source(str(path), format, layout, benchmark="crowdhuman", is_results=is_results, unit="box", lines=located)
    images, image = Images(ids, known_sizes(*sizes.T)), np.repeat(np.arange(len(ids), dtype=np.int32), counts)
    box = to_xywh(numbers[:, :4], layout)
    if not is_results:
        is_ignored = np.array([own != PERSON for own in tags], bool)[tag] | (numbers[:, 4] > 0)
        label, flags, findings = np.zeros_like(tag), is_ignored * np.uint8(CROWD), _other_tags(path, tags, tag)
        return Table(images, Classes([PERSON]), image, label, box, flags, source, findings=findings)
    is_one_class = (tag == tag[:1]).all()  # Its tag then says nothing, whatever it is.
    names, label_of_tag = factorize(PERSON if own == "1" or is_one_class else own for own in tags)
    flags, score = np.zeros(len(box), np.uint8), numbers[:, 4].copy()
    return Table(images, Classes(names), image, label_of_tag[tag], box, flags, source, score)
