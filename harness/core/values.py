"""Parsers for option values. Each takes command-line text or the matching TOML or Python value.

A parser raises ValueError with what it expected, to finish the sentence "--option must be ...".
"""

import codecs
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core.protocols import LARGEST_AREA, Band, evenly_spaced
from harness.support import limits

if TYPE_CHECKING:
    from decimal import Decimal

Parser = Callable[[Any], object]
NAMED_CLASS_MAPS = ("coco80-to-91", "coco91-to-80")


def choice(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return value

    return parse


def number(value: Any) -> float:
    try:
        parsed = math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError, OverflowError:
        parsed = math.nan
    if not math.isfinite(parsed):
        raise ValueError("a number")
    return parsed


def within(least: float, most: float) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        if not least <= (parsed := number(value)) <= most:
            raise ValueError(f"a number from {least:,g} to {most:,g}")
        return parsed

    return parse


def whole(least: int, most: int = 2**31 - 1) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        parsed = number(value)
        if not (parsed.is_integer() and least <= parsed <= most):
            raise ValueError(f"a whole number from {least} to {most:,}")
        return int(parsed)

    return parse


def _is_none(value: Any) -> bool:
    return isinstance(value, str) and value == "none"


def or_none(parse: Parser) -> Parser:
    return lambda value: None if _is_none(value) else parse(value)


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("text")
    return value


def path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise ValueError("a path")
    return Path(os.path.expanduser(value))


def encoding(value: Any) -> str:
    try:
        b"".decode(value)
        "".encode(value)
        return codecs.lookup(value).name
    except LookupError, TypeError, ValueError:
        raise ValueError("the name of a text encoding, such as cp1252, gbk or utf-16") from None


def items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    is_list = isinstance(value, Iterable) and not isinstance(value, Mapping) and getattr(value, "ndim", 1) > 0
    return list(value) if is_list else [value]


def _labels(value: Any, expected: str) -> tuple[str, ...]:
    """Names or whole numbers, as text."""
    listed = items(value)
    if not listed or any(isinstance(item, bool) or not isinstance(item, str | Integral) for item in listed):
        raise ValueError(expected)
    return tuple(map(str, listed))


def positive_numbers(value: Any) -> tuple[float, ...]:
    numbers = tuple(number(item) for item in items(value))
    if not numbers or min(numbers) <= 0:
        raise ValueError("a list of numbers above 0")
    return numbers


def fractions(value: Any) -> tuple[float, ...]:
    numbers = positive_numbers(value)
    if max(numbers) > 1:
        raise ValueError("a list of numbers above 0 and at most 1")
    return tuple(sorted(set(numbers)))


def thresholds(value: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """All the thresholds, and those among them that were listed one by one."""
    expected = (
        f"at most {limits.THRESHOLDS:,} thresholds above 0 and up to 1, "
        "written like 0.5, 0.3,0.5,0.7, 0.5:0.95 or 0.5:0.05:0.95 (first:step:last)"
    )
    try:
        if not (isinstance(value, str) and ":" in value):
            listed = fractions(value)
            if len(listed) <= limits.THRESHOLDS:
                return listed, listed
        else:
            first, *middle, last = map(number, value.split(":"))
            (step,) = middle or [0.05]
            steps = (last - first) / step
            if 0 < first <= last <= 1 and 0 <= steps < limits.THRESHOLDS and abs(steps - round(steps)) < 1e-6:
                return evenly_spaced(first, last, round(steps) + 1), ()
    except ValueError, ZeroDivisionError:
        pass
    raise ValueError(expected)


def size_bands(value: Any) -> tuple[Band, ...]:
    """Sides in pixels, as in `32,96`; the bands lie below, between and above their squares."""
    if _is_none(value):
        return ()
    edges = [0, *sorted({side * side for side in positive_numbers(value)}), LARGEST_AREA]
    count = len(edges) - 1
    if count > limits.SUBSETS or edges[-2] >= LARGEST_AREA:
        most = f"at most {limits.SUBSETS - 1} sides below {LARGEST_AREA**0.5:,.0f} pixels"
        raise ValueError(f"{most}, such as 32,96, or none")
    names = {2: ["s", "l"], 3: ["s", "m", "l"]}.get(count, [f"b{index + 1}" for index in range(count)])
    return tuple(zip(names, edges, edges[1:], strict=False))


def names(value: Any) -> tuple[str, ...] | Path:
    """A list of names, or `@FILE` with one on each line."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and value.startswith("@")):
        return path(value[1:] if isinstance(value, str) else value)
    return _labels(value, "a list of names, or @FILE")


def class_list(value: Any) -> tuple[str, ...] | Path:
    return _labels(value, "a list of names, or a file") if isinstance(value, list | tuple) else path(value)


def class_map(value: Any) -> int | str | Path | dict[Any, Any]:
    if isinstance(value, dict) or (isinstance(value, str) and value in NAMED_CLASS_MAPS):
        return value
    try:
        return whole(-limits.CLASSES, limits.CLASSES)(value)
    except ValueError:
        if isinstance(value, str | os.PathLike):
            return path(value)
        raise ValueError(f"an offset, {', '.join(NAMED_CLASS_MAPS)} or a file") from None


def points(value: Any) -> float:
    if not 0 <= (parsed := number(value)) <= 100:
        raise ValueError("a number of points from 0 to 100")
    return parsed


def printed(value: Any) -> Decimal:
    """A figure with the digits that it was written with."""
    from decimal import Decimal

    text, percent, rest = str(value).strip().partition("%")
    points(None if rest else text)
    figure = Decimal(text if len(text) < 30 and "e" not in text.lower() else repr(float(text)))
    return figure.scaleb(-2) if percent and figure <= 1 else figure  # Otherwise it would be taken for a fraction.


def figures(value: Any) -> list[tuple[str | None, Decimal]]:
    """Printed figures, each after its metric's name if that is given, as in `AP=41.2,AP50=60.9`."""
    parts = [part.rpartition("=") for text in items(value) for part in items(text)]
    # `41,2` is one figure with a decimal comma, and must not be taken for two.
    if not parts or any(re.fullmatch(r"\d+,\d+%?", text) for text in items(value)):
        raise ValueError("a figure such as 41.2, or several such as AP=41.2,AP50=60.9")
    return [(name.strip() or None, printed(figure)) for name, _, figure in parts]
