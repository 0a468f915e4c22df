"""The ways that a picture becomes a network's input. Each takes a point to `scale * point + offset`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np

from harness.core.arrays import Floats
from harness.support.frozen import frozen, lazy

# The numbers that describe a resizing. Each is estimated from pairs of a box and an object.
Unknown = Literal[
    "factor", "x factor", "y factor", "least factor", "left", "top", "long side", "short side", "long limit",
    "width", "height", "fitted width", "fitted height", "canvas width", "canvas height", "x divisor", "y divisor",
    "padded width", "padded height", "x shift", "y shift",
]  # fmt: skip
Placement = tuple[Floats | float, Floats | float]  # the scale and the offset, for each image and axis or for all
USUAL_SIDE = 640  # Fractions do not show the size of an input, only the share of it that is padding.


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

    def undone(self, box: Floats, sides: Sides, numbers: Sequence[float]) -> Floats:
        scale, offset = self.place(sides, *numbers)
        return np.concatenate([(box[:, :2] - offset) / scale, box[:, 2:] / scale], axis=1)


def _centred(sides: Sides, scale: Floats | float, canvas: Floats | float) -> Placement:
    return scale, (canvas - scale * sides.both) / 2


def _within(sides: Sides, width: float, height: float) -> Floats:
    return np.minimum(width / sides.both[:, :1], height / sides.both[:, 1:])


def _shrunk(sides: Sides, side: float) -> Floats:
    return np.minimum(side / sides.long, 1)


def _to_stride(stride: int, sides: Sides, side: float) -> Placement:
    scale = side / sides.long
    return scale, (round(side) - np.rint(scale * sides.both)) % stride / 2


def _fractions_of_stride(sides: Sides) -> Placement:
    scale, offset = _to_stride(32, sides, USUAL_SIDE)
    unit = sides.both / (scale * sides.both + 2 * offset)
    return scale * unit, offset * unit


# Each list starts with what is named where several fit alike, as they do if all images have one size.
WITH_SIZES = (
    Resizing("pixels of an input whose longer side is {0:g}", ("long side",), lambda s, side: (side / s.long, 0)),
    Resizing("pixels of an input whose shorter side is {0:g}", ("short side",), lambda s, side: (side / s.short, 0)),
    Resizing("pixels of a {0:g} x {0:g} input", ("width",), lambda s, side: (side / s.both, 0)),
    Resizing(
        "pixels of a letterboxed {0:g} x {0:g} input",
        ("long side",),
        lambda s, side: _centred(s, side / s.long, side),
    ),
    *(
        Resizing(
            f"pixels of an input whose longer side is {{0:g}}, letterboxed to a stride of {stride}",
            ("long side",),
            partial(_to_stride, stride),
        )
        for stride in (32, 64)
    ),
    Resizing(
        "pixels of an input whose longer side is at most {0:g}", ("long side",), lambda s, side: (_shrunk(s, side), 0)
    ),
    *(
        Resizing(
            "pixels of a letterboxed {0:g} x {0:g} input, without enlarging",
            (start,),
            lambda s, side: _centred(s, _shrunk(s, side), side),
        )
        for start in ("long side", "padded width")  # Most of the images may have been shrunk, or few.
    ),
    Resizing("pixels of an image padded on both sides to a square", (), lambda s: _centred(s, 1, s.long)),
    Resizing("pixels of an image padded on both sides to a stride of 32", (), lambda s: (1, -s.both % 32 / 2)),
    Resizing("pixels of a {0:g} x {1:g} input", ("width", "height"), lambda s, *size: (np.array(size) / s.both, 0)),
    Resizing(
        "pixels of a letterboxed {0:g} x {1:g} input",
        ("canvas width", "canvas height"),
        lambda s, *size: _centred(s, _within(s, *size), np.array(size)),
    ),
    Resizing(
        "pixels of an image padded on both sides to {0:g} x {1:g}",
        ("padded width", "padded height"),
        lambda s, *size: _centred(s, 1, np.array(size)),
    ),
    Resizing(
        "pixels of an input that fits within {0:g} x {1:g}",
        ("fitted width", "fitted height"),
        lambda s, *size: (_within(s, *size), 0),
    ),
    Resizing(
        "pixels of an input whose shorter side is {0:g} and longer side at most {1:g}",
        ("short side", "long limit"),
        lambda s, short, long: (np.minimum(short / s.short, long / s.long), 0),
    ),
)
OF_FRACTIONS = (
    Resizing("fractions of a padded square", (), lambda s: _centred(s, s.both / s.long, s.both)),
    Resizing("fractions of a square padded at the right and bottom", (), lambda s: (s.both / s.long, 0)),
    Resizing(f"fractions of an input of {USUAL_SIDE}, letterboxed to a stride of 32", (), _fractions_of_stride),
    Resizing(
        "pixels divided by {0:g} x {1:g}", ("x divisor", "y divisor"), lambda s, *size: (s.both / np.array(size), 0)
    ),
)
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
