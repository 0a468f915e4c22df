"""CrowdHuman's odgt: a JSON record for each image, on a line of its own or in one list. Full bodies are read."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from harness.core.arrays import Floats, factorize
from harness.core.boxes import to_xywh
from harness.core.flags import CROWD
from harness.core.settings import Reading
from harness.core.table import Classes, Images, Source, Table
from harness.findings import InputError, listed, quoted
from harness.formats import files
from harness.formats.benchmarks.per_image import pixel_layout
from harness.formats.build import known_sizes, malformed
from harness.support import limits

PERSON = "person"
EXPECTED = {
    "gtboxes": "expected an `ID`, and `gtboxes` that each have a `tag` and an `fbox` of four numbers",
    "dtboxes": "expected an `ID`, and `dtboxes` that each have a `box` of four numbers and a `score`",
}


def _records(path: Path, text: str, is_list: bool) -> Iterator[tuple[int, Any]]:
    """Each with the number of its line, or its place in the list."""
    for line, content in enumerate([text] if is_list else text.split("\n"), 1):
        try:
            if is_list:
                yield from enumerate(orjson.loads(content), 1)
            elif content.strip():
                yield line, orjson.loads(content)
        except orjson.JSONDecodeError as failure:
            where = f"{path} line {line + failure.lineno - 1}"
            raise InputError.of("malformed-file", f"{where}: not valid JSON: {failure.msg}.") from None


def _objects(boxes: list[Any]) -> Floats:
    """Rows of a box, and whether it is ignored."""
    rows = [(*box["fbox"], box["tag"] != PERSON or bool((box.get("extra") or {}).get("ignore"))) for box in boxes]
    return np.array(rows, np.float64).reshape(len(boxes), 5)


def _detections(boxes: list[Any]) -> Floats:
    """Rows of a box and its score."""
    return np.array([(*box["box"], box["score"]) for box in boxes], np.float64).reshape(len(boxes), 5)


def read(path: Path, reading: Reading) -> Table:
    text = files.read_text(path, reading.encoding, 16 * limits.RECORD_BYTES)
    is_list, key = text.lstrip().startswith("["), None
    unit = "record" if is_list else "line"
    places, ids, widths, heights, parts, tags = [], [], [], [], [], []
    for place, record in _records(path, text, is_list):
        try:
            key = key or ("dtboxes" if "dtboxes" in record else "gtboxes")
            parts.append((_detections if key == "dtboxes" else _objects)(record[key]))
            ids.append(str(record["ID"]))
            tags += [str(box.get("tag", 1)) for box in record.get("dtboxes", ())]
        except AttributeError, KeyError, TypeError, ValueError:
            raise malformed(f"{path} {unit} {place}", EXPECTED[key or "gtboxes"]) from None
        places.append(place)
        widths.append(record.get("width"))
        heights.append(record.get("height"))

    is_results, counts = key == "dtboxes", np.array(list(map(len, parts)), np.intp)
    if repeated := [quoted(name) for name, count in Counter(ids).items() if count > 1]:
        message = f"{path}: more than one record has the ID {listed(repeated)}. Keep one for each image."
        raise InputError.of("repeated-image-ids", message)
    numbers = np.concatenate([np.empty((0, 5)), *parts])
    source = Source(
        str(path),
        "crowdhuman-results" if is_results else "crowdhuman",
        pixel_layout("xywh", reading, path),
        benchmark="crowdhuman",
        is_results=is_results,
        lines=None if is_list else np.repeat(places, counts),
        unit="box",
    )
    written, label = factorize(tags) if is_results else ([PERSON], np.zeros(len(numbers), np.int32))
    names, name_of_tag = factorize(PERSON if tag == "1" or len(written) == 1 else tag for tag in written)
    return Table(
        Images(ids, known_sizes(widths, heights)),
        Classes(names),
        np.repeat(np.arange(len(ids), dtype=np.int32), counts),
        name_of_tag[label],
        to_xywh(numbers[:, :4], source.box),
        np.zeros(len(numbers), np.uint8) if is_results else (numbers[:, 4] > 0) * np.uint8(CROWD),
        source,
        score=numbers[:, 4].copy() if is_results else None,
    )
