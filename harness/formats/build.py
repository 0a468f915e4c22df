"""Pieces that several readers use to put a table together."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from harness.core.arrays import Floats, Ints
from harness.core.names import Id, class_number, clean_name
from harness.core.options import Layout, VocPixels
from harness.core.settings import Reading
from harness.core.table import Classes
from harness.findings import Finding, InputError, counted, warning
from harness.support import limits

UPRIGHT, ORDINARY = "those boxes are scored as if they were upright", "those boxes count as ordinary objects"


def merge_codes[Key: Hashable](pieces: Sequence[tuple[Sequence[Key], Ints]]) -> list[Key]:
    """Renumber in place the codes of pieces that each have their own keys. Returns the shared keys."""
    places: dict[Key, int] = {}
    for keys, codes in pieces:
        codes[:] = np.array([places.setdefault(key, len(places)) for key in keys], np.int32)[codes]
    return list(places)


def has_leading_zero(label: str) -> bool:
    return len(label) > 1 and label[0] == "0" and label.isdigit()


def classes_of_labels(labels: Sequence[str], numbered: bool) -> tuple[Classes, Ints]:
    """The classes that a file's distinct labels stand for, in order, and each label's row among them."""
    keys: list[Any] = [class_number(label) if numbered else clean_name(label) for label in labels]
    ordered = sorted(set(keys))
    limits.require_within(len(ordered), limits.CLASSES, "The class list", "classes")
    row = {key: index for index, key in enumerate(ordered)}
    classes = Classes([str(key) for key in ordered], named=not numbered, positions=ordered if numbered else None)
    return classes, np.array([row[key] for key in keys], np.int32)


def distinct_names(names: Sequence[str], numbers: Sequence[Id]) -> list[str]:
    """Two classes may share a name (ImageNet has two cranes); the later one gets its number added."""
    first: dict[str, int] = {}
    return [
        name if first.setdefault(name, index) == index else f"{name} ({numbers[index]})"
        for index, name in enumerate(names)
    ]


def voc_pixels_for(layout: Layout, reading: Reading) -> VocPixels | None:
    """How to take the corners of the formats that count pixels as VOC does."""
    return (reading.voc_pixels or "inclusive") if layout in ("xyxy", "yxyx") else None


def known_sizes(widths: Sequence[Any], heights: Sequence[Any]) -> Floats:
    """Sizes as numbers. A size that is 0, missing or no number is unknown."""
    try:
        sizes = np.array([widths, heights], np.float64).reshape(2, len(widths)).T.copy()
    except TypeError, ValueError:
        sizes = np.array([[_size(width), _size(height)] for width, height in zip(widths, heights, strict=True)])
    sizes[~((sizes > 0) & (sizes <= limits.COORDINATE)).all(axis=1)] = np.nan
    return sizes


def _size(value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError:
        return np.nan


def malformed(where: object, problem: str) -> InputError:
    return InputError.of("malformed-record", f"{where}: {problem}.")


def left_out(where: str, field: str, count: int, effect: str) -> Finding:
    """A field that the reader does not keep, though it can change a score."""
    return warning(
        "field-left-out", f"{where}: {field} was left out ({counted(count, 'such box')}), so {effect}.", count
    )


def padded_twins(labels: Sequence[str]) -> list[str]:
    """Those such as `007`, where another label spells the same number. They are names, and must not merge."""
    counts = Counter(map(class_number, labels))
    return [label for label in labels if has_leading_zero(label) and counts[class_number(label)] > 1]
