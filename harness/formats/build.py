"""Pieces that several readers use to put a table together."""

import re
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from harness.core.boxes import is_normalized
from harness.core.options import Reading
from harness.core.table import Classes, Floats, Id, Ints, clean_name
from harness.findings import InputError
from harness.support import limits

Key = TypeVar("Key", bound=Hashable)
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(\.0+)?")
_CLASS_NUMBER = re.compile(r"[+-]?[0-9]{1,9}(\.[0-9]*)?([eE][+-]?[0-9]{1,2})?")


def as_id(value: Any) -> Id | None:
    """One form for `7`, `7.0` and `"7"`. Text with leading zeros stays text. None if the value is no id."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        whole = _WHOLE.fullmatch(value)
        return int(whole[1]) if whole else value
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return int(value)  # type: ignore[call-overload]
    return None


def class_number(label: str) -> int | None:
    """The whole number that a label such as `3`, `3.0` or `3.0e+00` spells."""
    return int(float(label)) if _CLASS_NUMBER.fullmatch(label) and float(label).is_integer() else None


def factorize(keys: Iterable[Key]) -> tuple[list[Key], Ints]:
    """The distinct keys in order of appearance, and each key's place among them."""
    places: dict[Key, int] = {}
    codes = [places.setdefault(key, len(places)) for key in keys]
    return list(places), np.array(codes, np.int32)


def merge_codes(pieces: Sequence[tuple[Sequence[Key], Ints]]) -> list[Key]:
    """Renumber in place the codes of pieces that each have their own keys. Returns the shared keys."""
    places: dict[Key, int] = {}
    for keys, codes in pieces:
        codes[:] = np.array([places.setdefault(key, len(places)) for key in keys], np.int32)[codes]
    return list(places)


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
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    return [name if first[name] == index else f"{name} ({numbers[index]})" for index, name in enumerate(names)]


def voc_pixels_for(layout: str, reading: Reading) -> str | None:
    """How to take the corners of the formats that count pixels as VOC does."""
    is_corners = layout in ("xyxy", "yxyx") and not is_normalized(layout)
    return (reading.voc_pixels or "inclusive") if is_corners else None


def known_sizes(widths: Sequence[Any], heights: Sequence[Any]) -> Floats:
    """Sizes as numbers. A size that is 0, missing or no number is unknown."""
    try:
        sizes = np.array([widths, heights], np.float64).reshape(2, len(widths)).T.copy()
    except (TypeError, ValueError):
        sizes = np.array([[_size(width), _size(height)] for width, height in zip(widths, heights, strict=True)])
    sizes[~((sizes > 0) & (sizes <= limits.COORDINATE)).all(axis=1)] = np.nan
    return sizes


def _size(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def malformed(where: object, problem: str) -> InputError:
    return InputError.of("malformed-record", f"{where}: {problem}.")
