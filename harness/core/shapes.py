"""The columns that hold shapes other than boxes. geometry/ says how each is compared."""

import typing
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Array, Bools, Ints
from harness.core.flags import COMPRESSED, NO_MASK
from harness.support.frozen import frozen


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
