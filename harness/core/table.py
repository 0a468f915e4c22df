"""The annotation table: what a file says, for ground truth and predictions alike.

Boxes are float64 `x, y, width, height` in continuous pixels from 0, or in fractions of the image while
`Table.normalized` is set. Rows keep the file's order, and inverted boxes stay as written.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from harness.core.flags import CROWD, DIFFICULT, PICTURE_SUFFIXES
from harness.findings import EXAMPLES, Finding, listed
from harness.support.frozen import frozen

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
Id = int | str


def clean_name(name: object) -> str:
    """One spelling for names that differ only in Unicode form or whitespace."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def without_picture_suffix(name: str) -> str:
    """The path of an image with forward slashes and no extension. Other dots belong to the name."""
    name = (name if name.isascii() else unicodedata.normalize("NFC", name)).strip().replace("\\", "/")
    base, dot, suffix = name.rpartition(".")
    return base if dot and suffix.lower() in PICTURE_SUFFIXES else name


@frozen
class Images:
    names: Sequence[str]  # as written, maybe with folders and an extension; the ids as text unless `named`
    sizes: Floats  # width and height, NaN where unknown
    ids: Sequence[Id] | None = None
    named: bool = True
    pictures: Sequence[str] | None = None  # where the picture files are, if the reader came across them

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def unsized(cls, names: Sequence[str]) -> "Images":
        return cls(names, np.full((len(names), 2), np.nan))

    @cached_property
    def paths(self) -> list[str]:
        return [without_picture_suffix(name) for name in self.names]

    @cached_property
    def stems(self) -> list[str]:
        return [path.rpartition("/")[2] for path in self.paths]

    @cached_property
    def row_of_id(self) -> dict[Id, int]:
        return {key: row for row, key in enumerate(self.ids or ())}

    def take(self, rows: Sequence[int]) -> "Images":
        return Images(
            [self.names[row] for row in rows],
            self.sizes[np.asarray(rows, np.intp)],
            self.ids and [self.ids[row] for row in rows],
            self.named,
            self.pictures and [self.pictures[row] for row in rows],
        )


@frozen
class Classes:
    names: Sequence[str]  # the numbers as text unless `named`
    named: bool = True
    declared: bool = False  # the file lists its classes, so any other is a mistake
    ids: Sequence[Id] | None = None  # COCO category ids
    positions: Sequence[int] | None = None  # the numbers of a text file
    parent_id: Id | None = None  # an unused category above all the others, as Roboflow writes; not in the list
    listing: "Classes | None" = None  # the class list that came with predictions, for their numbers to point into
    frequencies: Sequence[str] | None = None  # LVIS: r, c or f
    ancestors: Sequence[Sequence[int]] | None = None  # Open Images: the rows above each class

    def __len__(self) -> int:
        return len(self.names)


@frozen
class Ragged:
    """A list of arrays that share one buffer."""

    values: Array
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def of(cls, values: Array, lengths: Array) -> "Ragged":
        ends = np.cumsum(lengths, dtype=np.int64)
        return cls(values, ends - lengths, ends)

    def __getitem__(self, row: int) -> Array:
        return self.values[self.starts[row] : self.ends[row]]

    def take(self, rows: Array) -> "Ragged":
        return Ragged(self.values, self.starts[rows], self.ends[rows])


@frozen
class Masks:
    """COCO segmentations as written; they are rasterised only when a protocol needs them."""

    kind: NDArray[np.uint8]
    size: Ints  # height and width of a run-length mask
    numbers: Ragged  # polygons, each ended by NaN, or run lengths
    text: Ragged  # compressed run lengths

    def take(self, rows: Array) -> "Masks":
        return Masks(self.kind[rows], self.size[rows], self.numbers.take(rows), self.text.take(rows))

    def polygons(self, row: int) -> list[Array]:
        numbers = self.numbers[row]
        ends = np.flatnonzero(np.isnan(numbers)).tolist()
        return [numbers[start + 1 : end] for start, end in zip([-1, *ends], ends, strict=False)]


@frozen
class ImageLabels:
    """What labellers verified about whole images, each as rows of (image, class)."""

    present: Ints
    absent: Ints
    not_exhaustive: Ints


@frozen
class Source:
    """Where a table came from and how it was read."""

    path: str
    format: str
    box: str = "xywh"
    voc_pixels: str | None = None  # set where corners were read as VOC pixels
    row: str | None = None
    split: str | None = None
    lists_images: bool = True  # false where images without boxes cannot appear
    unit: str = "record"
    files: Sequence[str] = ()  # of a folder, with the first record of each
    file_starts: Array | None = None
    lines: Array | None = None  # each record's line

    @property
    def in_memory(self) -> bool:
        return self.path.startswith("<")

    def place(self, record: int) -> tuple[str, int]:
        """The file with its unit, and the record's number there."""
        path, number = self.path, record + 1
        if self.file_starts is not None:
            file = int(np.searchsorted(self.file_starts, record, "right")) - 1
            path, number = self.files[file], number - int(self.file_starts[file])
        return (f"{path} {self.unit}", number) if self.lines is None else (f"{path} line", int(self.lines[record]))

    def locate(self, record: int) -> str:
        return "{} {}".format(*self.place(record))

    def describe(self) -> dict[str, str]:
        facts = {name: getattr(self, name) for name in ("path", "format", "box", "voc_pixels", "row", "split")}
        return {name: value for name, value in facts.items() if value is not None}


@frozen
class Table:
    """Immutable columns with a row per box, beside the lists of images and classes that the rows point into."""

    images: Images
    classes: Classes
    image: Ints
    label: Ints
    box: Floats
    flags: NDArray[np.uint8]
    source: Source
    score: Floats | None = None
    area: Floats | None = None  # as stored; NaN where the file has none
    masks: Masks | None = None
    keypoints: Ragged | None = None
    image_labels: ImageLabels | None = None
    normalized: bool = False
    records: Array | None = None  # each row's place in the source, once rows have been dropped or moved
    findings: tuple[Finding, ...] = ()
    rivals: tuple["Table", ...] = ()  # other ways to read the same text rows
    settled: bool = True  # whether value ranges alone prefer this reading to its rivals

    def __post_init__(self) -> None:
        for column in (self.image, self.label, self.box, self.flags, self.score, self.area):
            if column is not None:
                column.flags.writeable = False

    def __len__(self) -> int:
        return len(self.image)

    def __repr__(self) -> str:
        counts = f"{len(self):,} boxes, {len(self.images):,} images, {len(self.classes):,} classes"
        return f"<Table {self.source.format}: {counts}>"

    @property
    def crowd(self) -> Bools:
        return self.flagged(CROWD)

    @property
    def difficult(self) -> Bools:
        return self.flagged(DIFFICULT)

    def flagged(self, bits: int) -> Bools:
        return (self.flags & bits).astype(bool)

    def box_areas(self) -> Floats:
        return np.maximum(self.box[:, 2], 0) * np.maximum(self.box[:, 3], 0)

    def areas(self) -> Floats:
        """The stored area where there is one, else the box's."""
        if self.area is None:
            return self.box_areas()
        missing = np.isnan(self.area)
        return np.where(missing, self.box_areas(), self.area) if missing.any() else self.area

    def take(self, rows: Array) -> "Table":
        """The given rows, by position or by mask, with the same lists of images and classes."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(
            self,
            image=self.image[rows],
            label=self.label[rows],
            box=self.box.take(rows, axis=0),
            flags=self.flags[rows],
            score=None if self.score is None else self.score[rows],
            area=None if self.area is None else self.area[rows],
            masks=self.masks and self.masks.take(rows),
            keypoints=self.keypoints and self.keypoints.take(rows),
            records=rows if self.records is None else self.records[rows],
            rivals=(),
        )

    def noting(self, *findings: Finding) -> "Table":
        return replace(self, findings=(*self.findings, *findings)) if findings else self

    def locate(self, rows: Array) -> str:
        """Where the first few of these rows stand in their files."""
        records = rows[:EXAMPLES] if self.records is None else self.records[rows[:EXAMPLES]]
        places = [self.source.place(int(record)) for record in records]
        files = ["", *(file for file, _ in places)]
        shown = [number if file == files[at] else f"{file} {number}" for at, (file, number) in enumerate(places)]
        return listed(shown, len(rows))

    def to_pandas(self) -> "pd.DataFrame":
        """A row per box. The categories of `image` and `class` keep the images and classes that have no box."""
        from harness.core.frames import table_to_frame

        return table_to_frame(self)
