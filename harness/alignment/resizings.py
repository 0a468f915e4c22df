"""The ways that a picture becomes a network's input. Each takes a point to `scale * point + offset`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Literal

import numpy as np

from harness.core.arrays import Floats
from harness.support.frozen import frozen, lazy

# These numbers describe a resizing. Most are estimated from pairs of a box and an object.
Unknown = Literal[
    "factor", "x factor", "y factor", "least factor", "left", "top", "long side", "short side", "long limit",
    "width", "height", "fitted width", "fitted height", "canvas width", "canvas height", "x divisor", "y divisor",
    "padded width", "padded height", "x shift", "y shift", "aspect factor",
]  # fmt: skip
Placement = tuple[Floats | float, Floats | float]  # the scale and the offset, for each image and axis or for all
Canvas = Callable[[Floats], Floats]  # It gives the padded sizes for the resized ones.

STRIDES = (32, 64, 128)
# Fractions do not show the size of an input, only the share of it that is padding, so each of these is tried.
USUAL_SIDES = (640, 416, 320, 512, 800, 1024, 1280)
SIDES = tuple(dict.fromkeys([*USUAL_SIDES, *range(224, 1600, 32)]))
ASPECTS = (16 / 9, 4 / 3, 3 / 4, 9 / 16, 2.5, 0.35, 1.15, 1.5, 2, 3.3, 0.87, 0.65, 0.45, 0.28)


@frozen
class Sides:
    """The sizes of the boxes' images, a row for each box."""

    both: Floats

    @lazy
    def long(self) -> Floats:
        return np.maximum(self.both[:, :1], self.both[:, 1:])

    @lazy
    def short(self) -> Floats:
        return np.minimum(self.both[:, :1], self.both[:, 1:])


@frozen
class Resizing:
    meaning: str  # It has a place for each number.
    unknowns: tuple[Unknown, ...]
    place: Callable[..., Placement]  # It takes the sides, and then the numbers.
    guesses: tuple[float, ...] = ()  # where to start, for a lone number that pairs do not show
    is_variant: bool = False  # It is so near to another that it is tried only if some other one fits.

    def undone(self, box: Floats, sides: Sides, numbers: Sequence[float]) -> Floats:
        scale, offset = self.place(sides, *numbers)
        return np.concatenate([(box[:, :2] - offset) / scale, box[:, 2:] / scale], axis=1)


def _centred(sides: Sides, scale: Floats | float, canvas: Floats | float) -> Placement:
    """A canvas that is smaller than the picture gives NaN, which overlaps nothing."""
    offset = (canvas - scale * sides.both) / 2
    return scale, np.where(offset > -1, offset, np.nan)


def _within(sides: Sides, width: float, height: float) -> Floats:
    return np.minimum(width / sides.both[:, :1], height / sides.both[:, 1:])


def _shrunk(sides: Sides, side: float) -> Floats:
    return np.minimum(side / sides.long, 1)


def _to_stride(stride: int, sizes: Floats) -> Floats:
    return np.ceil(np.rint(sizes) / stride) * stride


def _as_ultralytics_validates(sizes: Floats) -> Floats:
    return np.ceil(sizes / 32 + 0.5) * 32


def _padded(scaling: Resizing, canvas: Canvas, sides: Sides, *numbers: float) -> Placement:
    scale = scaling.place(sides, *numbers)[0]
    return _centred(sides, scale, canvas(scale * sides.both))


def _as_fractions(sides: Sides, scale: Floats | float, canvas: Floats, is_centred: bool) -> Placement:
    """Fractions of the canvas, which have been taken for fractions of the image."""
    share = scale * sides.both / canvas
    return share, (1 - share) * sides.both / 2 * is_centred


def _in_strides(scaling: Resizing, numbers: Sequence[float], stride: int, is_centred: bool, sides: Sides) -> Placement:
    scale = scaling.place(sides, *numbers)[0]
    return _as_fractions(sides, scale, _to_stride(stride, scale * sides.both), is_centred)


def _in_canvas(is_centred: bool, sides: Sides, aspect: float = 1) -> Placement:
    return _as_fractions(sides, _within(sides, aspect, 1), np.array([aspect, 1]), is_centred)


_LONG = Resizing("an input whose longer side is {0:g}", ("long side",), lambda s, side: (side / s.long, 0))
_SHORT = Resizing("an input whose shorter side is {0:g}", ("short side",), lambda s, side: (side / s.short, 0))
_AT_MOST = Resizing("an input whose longer side is at most {0:g}", ("long side",), lambda s, to: (_shrunk(s, to), 0))
_LIMITED = Resizing(
    "an input whose shorter side is {0:g} and longer side at most {1:g}",
    ("short side", "long limit"),
    lambda s, short, long: (np.minimum(short / s.short, long / s.long), 0),
)
_UNSCALED = Resizing("an image at its own size", (), lambda _: (1, 0))


def _with_strides() -> Iterator[Resizing]:
    canvases: dict[str, Canvas] = {f"a stride of {stride}": partial(_to_stride, stride) for stride in STRIDES}
    canvases["a stride of 32 and half a stride more"] = _as_ultralytics_validates
    for scaling in (_LONG, _UNSCALED, _SHORT, _AT_MOST, _LIMITED):
        for place, (meaning, canvas) in enumerate(canvases.items()):
            is_variant = place > 0 if scaling is _LONG else scaling is not _UNSCALED
            padded = partial(_padded, scaling, canvas)
            yield Resizing(f"{scaling.meaning}, letterboxed to {meaning}", scaling.unknowns, padded, (), is_variant)


@cache
def of_pixels() -> list[Resizing]:
    """The first is named where several fit alike, as they do if all the images have one size."""
    inputs = (
        _LONG,
        _SHORT,
        Resizing("a {0:g} x {0:g} input", ("width",), lambda s, side: (side / s.both, 0)),
        Resizing("a letterboxed {0:g} x {0:g} input", ("long side",), lambda s, to: _centred(s, to / s.long, to)),
        _AT_MOST,
        Resizing("an image padded on both sides to a square", (), lambda s: _centred(s, 1, s.long)),
        *_with_strides(),
        *(
            Resizing(
                "a letterboxed {0:g} x {0:g} input, without enlarging",
                (start,),
                lambda s, side: _centred(s, _shrunk(s, side), side),
            )
            for start in ("long side", "padded width")  # Most of the images may have been shrunk, or few.
        ),
        Resizing("a {0:g} x {1:g} input", ("width", "height"), lambda s, *size: (np.array(size) / s.both, 0)),
        Resizing(
            "a letterboxed {0:g} x {1:g} input",
            ("canvas width", "canvas height"),
            lambda s, *size: _centred(s, _within(s, *size), np.array(size)),
        ),
        Resizing(
            "an image padded on both sides to {0:g} x {1:g}",
            ("padded width", "padded height"),
            lambda s, *size: _centred(s, 1, np.array(size)),
        ),
        Resizing(
            "an input that fits within {0:g} x {1:g}",
            ("fitted width", "fitted height"),
            lambda s, *size: (_within(s, *size), 0),
        ),
        _LIMITED,
    )
    return [replace(own, meaning=f"pixels of {own.meaning}") for own in inputs]


@cache
def of_fractions() -> list[Resizing]:
    ways = {True: "letterboxed", False: "padded at the right and bottom"}
    found = [
        Resizing("fractions of a padded square", (), partial(_in_canvas, True)),
        Resizing(f"fractions of a square {ways[False]}", (), partial(_in_canvas, False)),
        Resizing(
            "pixels divided by {0:g} x {1:g}", ("x divisor", "y divisor"), lambda s, *by: (s.both / np.array(by), 0)
        ),
    ]
    for is_centred, way in ways.items():
        meaning = f"fractions of an input that is {{0:g}} times as wide as high, {way}"
        found.append(Resizing(meaning, ("aspect factor",), partial(_in_canvas, is_centred), ASPECTS[:6]))
        found.append(replace(found[-1], guesses=ASPECTS[6:], is_variant=True))
        scalings = [(_UNSCALED, ()), *((scaling, (side,)) for scaling in (_LONG, _SHORT) for side in SIDES)]
        for stride, (scaling, numbers) in product(STRIDES, scalings):
            if not numbers or stride == STRIDES[0] or (scaling is _LONG and numbers[0] % stride == 0):
                meaning = f"fractions of {scaling.meaning.format(*numbers)}, {way} to a stride of {stride}"
                is_usual = not numbers or (scaling is _LONG and stride == STRIDES[0] and numbers[0] in USUAL_SIDES[:3])
                place = partial(_in_strides, scaling, numbers, stride, is_centred)
                found.append(Resizing(meaning, (), place, (), not is_usual))
    return found


OF_ANY_SIZE = (
    Resizing("{0:g} times the true coordinates", ("factor",), lambda _, factor: (factor, 0)),
    Resizing(
        "{0:g} times the true x and {1:g} times the true y",
        ("x factor", "y factor"),
        lambda _, *factors: (np.array(factors), 0),
    ),
)
SHIFTED = (
    Resizing(
        "the true coordinates plus {0:g} in x and {1:g} in y", ("x shift", "y shift"), lambda _, *by: (1, np.array(by))
    ),
    Resizing(
        "{0:g} times the true coordinates, plus {1:g} in x and {2:g} in y",
        ("least factor", "left", "top"),
        lambda _, factor, *by: (factor, np.array(by)),
    ),
)


def _letterboxed(axis: int, _: Sides, share: float) -> Placement:
    scale = np.where(np.arange(2) == axis, share, 1)
    return scale, (1 - scale) / 2


OF_UNSIZED_FRACTIONS = tuple(
    Resizing(
        f"fractions of a letterboxed input, whose {side} the picture fills to {{0:g}}",
        ("aspect factor",),
        partial(_letterboxed, axis),
        (0.56, 0.67, 0.75, 0.9),
    )
    for axis, side in ((1, "height"), (0, "width"))
)
