"""The columns that hold shapes other than boxes. geometry/ says how each is compared."""

import typing
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Array, Bools, Floats, Ints
from harness.core.flags import COMPRESSED, NO_MASK, POLYGONS
from harness.support.frozen import frozen

CORNER_COLUMNS = tuple(f"{axis}{corner}" for corner in range(1, 5) for axis in "xy")


class ShapeColumn(typing.Protocol):
    """A shape, or none, for each row of a table."""

    def take(self, rows: Array) -> Self: ...

    def present(self) -> Bools:
        """Which rows have a shape."""

    def arrays(self) -> tuple[Array, ...]:
        """Everything that it holds. Stored signatures digest these, so they must not change between releases."""

    @classmethod
    def of_arrays(cls, *arrays: Array) -> Self:
        """The column that has these `arrays`."""

    @classmethod
    def joined(cls, columns: Sequence[Self]) -> Self:
        """Their rows, one column after another, holding nothing of rows that were left behind."""

    def scaled(self, factors: Floats) -> Self:
        """With each row's x and y multiplied by that row's two factors."""

    def row_bytes(self, row: int) -> bytes:
        """They are equal for rows with equal shapes."""

    def is_sound(self, rows: int) -> bool:
        """Whether a kernel can read so many rows of it without leaving its arrays."""


def _is_array(value: object, dtype: type, shape: tuple[int, ...]) -> bool:
    return isinstance(value, np.ndarray) and (value.dtype, value.shape) == (dtype, shape) and value.flags.c_contiguous


@frozen
class Ragged:
    """A list of arrays that share one buffer. Keypoints are held so, as `x, y, visibility` for each point."""

    values: Array
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def of(cls, values: Array, lengths: Array) -> Ragged:
        ends = np.cumsum(lengths, dtype=np.int64)
        return cls(values, ends - lengths, ends)

    def __getitem__(self, row: int) -> Array:
        return self.values[self.starts[row] : self.ends[row]]

    def take(self, rows: Array) -> Ragged:
        return Ragged(self.values, self.starts[rows], self.ends[rows])

    def present(self) -> Bools:
        return self.ends > self.starts

    def arrays(self) -> tuple[Array, ...]:
        return self.values, self.starts, self.ends

    @classmethod
    def of_arrays(cls, *arrays: Array) -> Ragged:
        return cls(*arrays)

    @classmethod
    def joined(cls, columns: Sequence[Ragged]) -> Ragged:
        values = [column.values[:0] for column in columns]
        for column in columns:  # Rows that follow each other in the buffer are copied at once.
            is_first = np.append(True, column.starts[1:] != column.ends[:-1])[: len(column.starts)]
            stretches = zip(column.starts[is_first].tolist(), column.ends[np.roll(is_first, -1)].tolist(), strict=True)
            values += [column.values[start:end] for start, end in stretches]
        return cls.of(np.concatenate(values), np.concatenate([column.ends - column.starts for column in columns]))

    def owners(self) -> Array:
        """The row of each value, where the rows fill the buffer in their order."""
        return np.repeat(np.arange(len(self.starts)), self.ends - self.starts)

    def scaled(self, factors: Floats) -> Ragged:
        points = Ragged.joined([self])
        owners = points.owners()
        axis = (np.arange(len(owners)) - points.starts[owners]) % 3
        values = points.values * np.pad(factors, ((0, 0), (0, 1)), constant_values=1)[owners, axis]
        return replace(points, values=values)

    def row_bytes(self, row: int) -> bytes:
        return self[row].tobytes()

    def is_sound(self, rows: int, dtype: type = np.float64) -> bool:
        size = np.size(self.values)
        return (
            _is_array(self.values, dtype, (size,))
            and _is_array(self.starts, np.int64, (rows,))
            and _is_array(self.ends, np.int64, (rows,))
            and bool(((self.starts >= 0) & (self.starts <= self.ends) & (self.ends <= size)).all())
        )


@frozen
class Masks:
    """COCO segmentations as written; they are rasterised only when a protocol needs them."""

    kind: NDArray[np.uint8]
    size: Ints  # height and width of a run-length mask
    numbers: Ragged  # polygons, each ended by NaN, or run lengths
    text: Ragged  # compressed run lengths

    @classmethod
    def of_polygons(cls, numbers: Floats, lengths: Array) -> Masks:
        """Each row has one polygon of so many numbers, or none."""
        has_one, count = lengths > 0, len(lengths)
        ended = Ragged.of(np.insert(numbers, np.cumsum(lengths)[has_one], np.nan), lengths.astype(np.int64) + has_one)
        no_text = Ragged.of(np.zeros(0, np.uint8), np.zeros(count, np.int64))
        return cls(has_one * np.uint8(POLYGONS), np.zeros((count, 2), np.int32), ended, no_text)

    def take(self, rows: Array) -> Masks:
        return Masks(self.kind[rows], self.size[rows], self.numbers.take(rows), self.text.take(rows))

    def present(self) -> Bools:
        return self.kind != NO_MASK

    def arrays(self) -> tuple[Array, ...]:
        return self.kind, self.size, *self.numbers.arrays(), *self.text.arrays()

    @classmethod
    def of_arrays(cls, *arrays: Array) -> Masks:
        return cls(arrays[0], arrays[1], Ragged(*arrays[2:5]), Ragged(*arrays[5:]))

    @classmethod
    def joined(cls, columns: Sequence[Masks]) -> Masks:
        return cls(
            np.concatenate([column.kind for column in columns]),
            np.concatenate([column.size for column in columns]),
            Ragged.joined([column.numbers for column in columns]),
            Ragged.joined([column.text for column in columns]),
        )

    def scaled(self, factors: Floats) -> Masks:
        """Run lengths have a size of their own, and stay as they are."""
        numbers = Ragged.joined([self.numbers])
        places = np.arange(len(numbers.values))
        polygon_starts = np.zeros(len(places) + 1, np.int64)
        for starts in (numbers.starts, np.flatnonzero(np.isnan(numbers.values)) + 1):
            polygon_starts[starts] = starts
        axis = (places - np.maximum.accumulate(polygon_starts[:-1])) & 1
        factors = np.where((self.kind == POLYGONS)[:, None], factors, 1)
        return replace(self, numbers=replace(numbers, values=numbers.values * factors[numbers.owners(), axis]))

    def row_bytes(self, row: int) -> bytes:
        return self.numbers.row_bytes(row) + self.text.row_bytes(row)

    def is_sound(self, rows: int) -> bool:
        return (
            _is_array(self.kind, np.uint8, (rows,))
            and _is_array(self.size, np.int32, (rows, 2))
            and bool((self.kind <= COMPRESSED).all() and (self.size >= 0).all())
            and self.numbers.is_sound(rows)
            and self.text.is_sound(rows, np.uint8)
        )

    def polygons(self, row: int) -> list[Array]:
        numbers = self.numbers[row]
        ends = np.flatnonzero(np.isnan(numbers)).tolist()
        return [numbers[start + 1 : end] for start, end in zip([-1, *ends], ends, strict=False)]


@frozen
class Quads:
    """Rotated boxes as four corners in order, either way round. They need not be rectangles."""

    corners: Floats  # by row, corner and axis

    def take(self, rows: Array) -> Quads:
        return Quads(self.corners.take(rows, axis=0))

    def present(self) -> Bools:
        return np.ones(len(self.corners), bool)

    def arrays(self) -> tuple[Array, ...]:
        return (self.corners,)

    @classmethod
    def of_arrays(cls, *arrays: Array) -> Quads:
        return cls(*arrays)

    @classmethod
    def joined(cls, columns: Sequence[Quads]) -> Quads:
        return cls(np.concatenate([column.corners for column in columns]))

    def scaled(self, factors: Floats) -> Quads:
        return Quads(self.corners * factors[:, None])

    def row_bytes(self, row: int) -> bytes:
        return self.corners[row].tobytes()

    def is_sound(self, rows: int) -> bool:
        return _is_array(self.corners, np.float64, (rows, 4, 2))
