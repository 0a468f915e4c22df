"""The annotation table: what a file says, for ground truth and predictions alike.

Boxes are float64 `x, y, width, height` in continuous pixels from 0, or in fractions of the image while
`Table.normalized` is set. Rows keep the file's order, and inverted boxes stay as written.
"""

from __future__ import annotations  # `inspect.signature` must not need pandas to be imported.

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, cast

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import ROWS_AT_ONCE, Array, Bools, Floats, Ints
from harness.core.flags import CROWD, DIFFICULT
from harness.core.names import Id, without_picture_suffix
from harness.core.options import AngleKind, Layout, RowKind, VocPixels
from harness.core.shapes import Masks, Quads, Ragged, ShapeColumn
from harness.findings import EXAMPLES, Finding, listed
from harness.support.frozen import frozen, lazy
from harness.support.threads import spans

if TYPE_CHECKING:
    import pandas as pd

Attributes = Mapping[str, Array]  # A column for each name, with a value for each image or each box.
AREA = "area"  # This attribute of a box is the area that its file stores, or NaN.
UNVOUCHED = "unvouched"  # This attribute marks an image without objects that a filter may have left behind.
ANGLE = "angle"  # This attribute of a rotated box is its angle as the file writes it.
REGIONS = "regions"  # This attribute of an image is an array of the boxes in which nothing was labelled.
PICTURE = "picture"  # This attribute of an image is the path of its picture, or an empty text.


def _lock(*columns: object) -> None:
    for column in columns:
        if isinstance(column, np.ndarray):
            column.flags.writeable = False


@frozen
class Images:
    names: Sequence[str]  # as written, maybe with folders and an extension; the ids as text unless `named`
    sizes: Floats  # width and height, NaN where unknown
    ids: Sequence[Id] | None = None
    named: bool = True
    attributes: Attributes = field(default_factory=dict)

    def __post_init__(self) -> None:
        _lock(self.sizes, *self.attributes.values())

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def unsized(cls, names: Sequence[str]) -> Images:
        return cls(names, np.full((len(names), 2), np.nan))

    @lazy
    def paths(self) -> list[str]:
        return [without_picture_suffix(name) for name in self.names]

    @lazy
    def stems(self) -> list[str]:
        return [path.rpartition("/")[2] for path in self.paths]

    @lazy
    def row_of_id(self) -> dict[Id, int]:
        return {key: row for row, key in enumerate(self.ids or ())}

    @property
    def pictures(self) -> list[str]:
        """Each image's picture, or nothing if they have not been looked for."""
        return self.attributes[PICTURE].tolist() if PICTURE in self.attributes else []

    def with_pictures(self, paths: Sequence[str]) -> Images:
        return replace(self, attributes={**self.attributes, PICTURE: np.array(paths, object)})

    def take(self, rows: Sequence[int]) -> Images:
        index = np.asarray(rows, np.intp)
        return Images(
            [self.names[row] for row in rows],
            self.sizes[index],
            self.ids and [self.ids[row] for row in rows],
            self.named,
            {name: column[index] for name, column in self.attributes.items()},
        )


@frozen
class Classes:
    names: Sequence[str]  # the numbers as text unless `named`
    named: bool = True
    declared: bool = False  # the file lists its classes, so any other is a mistake
    ids: Sequence[Id] | None = None  # COCO category ids
    positions: Sequence[int] | None = None  # the numbers of a text file
    spellings: Sequence[str] | None = None  # those numbers as written, where some have leading zeros
    ignores_case: bool = False  # whether its format compares names without case
    parent_id: Id | None = None  # an unused category above all the others, as Roboflow writes; not in the list
    listing: Classes | None = None  # the class list that came with predictions, for their numbers to point into
    frequencies: Sequence[str] | None = None  # LVIS: r, c or f
    ancestors: Sequence[Sequence[int]] | None = None  # Open Images: the rows above each class

    def __len__(self) -> int:
        return len(self.names)


@frozen
class ImageLabels:
    """What labellers verified about whole images, each as rows of (image, class)."""

    present: Ints
    absent: Ints
    not_exhaustive: Ints

    def renumbered(self, place: Ints) -> ImageLabels:
        """With each image at its new place, and without those whose place is negative."""
        lists = (self.present, self.absent, self.not_exhaustive)
        moved = (np.column_stack([place[pairs[:, 0]], pairs[:, 1]]) for pairs in lists)
        return ImageLabels(*(pairs[pairs[:, 0] >= 0] for pairs in moved))


@frozen
class Source:
    """Where a table came from and how it was read."""

    path: str
    format: str
    box: Layout = "xywh"
    voc_pixels: VocPixels | None = None  # set where corners were read as VOC pixels
    row: RowKind | Literal["box"] | None = None
    angle: AngleKind | None = None  # set where rotated boxes were read from angles
    is_angle_settled: bool = True  # false where neither the format nor an option says what the angles mean
    sigmas: tuple[float, ...] | None = None  # those that Ultralytics takes for the keypoints, where they are not COCO's
    benchmark: str | None = None  # the protocol that belongs to the format
    is_published: bool = False  # true of a format in which only a benchmark's own labels exist, flaws and all
    split: str | None = None
    stands_in_for: str | None = None  # the missing path of a split, in whose place another was read
    drawn_crowds: int = 0  # crowds that may only be masks drawn with a brush
    lists_images: bool = True  # false where images without boxes cannot appear
    is_results: bool = False  # true of formats that only a detector writes
    class_files: int | None = None  # how many there are, in a format with a file for each class
    is_row_settled: bool = True  # whether value ranges alone prefer this `row` to that of the table's rivals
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
        names = ("path", "format", "box", "voc_pixels", "row", "angle", "split")
        facts = {name: getattr(self, name) for name in names}
        return {name: value for name, value in facts.items() if value is not None}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Immutable columns with a row per box, beside the lists of images and classes that the rows point into.

    `load`, `from_pandas` and `from_arrays` make one. A table that is made in another way is checked when it is used.
    """

    images: Images
    classes: Classes
    image: Ints
    label: Ints
    box: Floats
    flags: NDArray[np.uint8]
    source: Source
    score: Floats | None = None
    attributes: Attributes = field(default_factory=dict)
    shapes: Mapping[str, ShapeColumn] = field(default_factory=dict)  # by their names in `SHAPES`
    image_labels: ImageLabels | None = None
    normalized: bool = False
    records: Array | None = None  # each row's place in the source, once rows have been dropped or moved
    findings: tuple[Finding, ...] = ()
    # These are other ways to read the same text rows. They travel with a loaded table until a ground truth decides.
    rivals: tuple[Table, ...] = ()

    def __post_init__(self) -> None:
        _lock(self.image, self.label, self.box, self.flags, self.score, *self.attributes.values())

    def __len__(self) -> int:
        return len(self.image)

    def __repr__(self) -> str:
        counts = f"{len(self):,} boxes, {len(self.images):,} images, {len(self.classes):,} classes"
        return f"<Table {self.source.format}: {counts}>"

    @property
    def area(self) -> Floats | None:
        return self.attributes.get(AREA)

    def with_area(self, area: Floats | None) -> Table:
        """The table with other stored areas, or with none."""
        if area is self.area:
            return self
        others = {name: column for name, column in self.attributes.items() if name != AREA}
        return replace(self, attributes=others if area is None else {AREA: area, **others})

    @property
    def masks(self) -> Masks | None:
        return cast(Masks | None, self.shapes.get("mask"))

    @property
    def keypoints(self) -> Ragged | None:
        return cast(Ragged | None, self.shapes.get("keypoints"))

    @property
    def quads(self) -> Quads | None:
        return cast(Quads | None, self.shapes.get("rotated"))

    @property
    def crowd(self) -> Bools:
        return self.flagged(CROWD)

    @property
    def difficult(self) -> Bools:
        return self.flagged(DIFFICULT)

    def flagged(self, bits: int) -> Bools:
        return (self.flags & bits).astype(bool)

    def box_areas(self) -> Floats:
        areas = np.maximum(self.box[:, 2], 0)
        for span in spans(len(areas), ROWS_AT_ONCE):
            areas[span] *= np.maximum(self.box[span, 3], 0)
        return areas

    def areas(self) -> Floats:
        """The stored area where there is one, else the box's."""
        if self.area is None:
            return self.box_areas()
        missing = np.isnan(self.area)
        return np.where(missing, self.box_areas(), self.area) if missing.any() else self.area

    def take(self, rows: Array) -> Table:
        """The given rows, by position or by mask, with the same lists of images and classes."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(rows) and rows.min() < 0:  # `records` must hold true places, and not ones counted from the end.
            rows = np.arange(len(self))[rows]
        return replace(
            self,
            image=self.image[rows],
            label=self.label[rows],
            box=self.box.take(rows, axis=0),
            flags=self.flags[rows],
            score=None if self.score is None else self.score[rows],
            attributes={name: column[rows] for name, column in self.attributes.items()},
            shapes={name: column.take(rows) for name, column in self.shapes.items()},
            records=rows if self.records is None else self.records[rows],
            rivals=(),
        )

    def on_images(self, kept: Bools) -> Table:
        """Only these images, and their rows."""
        place = np.cumsum(kept, dtype=np.int32) - np.int32(1)
        rows, labels = self.take(kept[self.image]), self.image_labels
        return replace(
            rows,
            images=self.images.take(np.flatnonzero(kept).tolist()),
            image=place[rows.image],
            image_labels=labels and labels.renumbered(np.where(kept, place, np.int32(-1))),
        )

    def in_classes(self, kept: Bools) -> Table:
        """Only these classes, which must have all the rows."""
        own, rows = self.classes, np.flatnonzero(kept).tolist()
        names = [own.names[row] for row in rows]
        ids, positions = own.ids and [own.ids[row] for row in rows], own.positions and [own.positions[r] for r in rows]
        place = np.cumsum(kept, dtype=np.int32) - np.int32(1)
        spellings = own.spellings and [own.spellings[row] for row in rows]
        classes = replace(own, names=names, ids=ids, positions=positions, spellings=spellings)
        return replace(self, classes=classes, label=place[self.label])

    def for_each_reading(self, change: Callable[[Table], Table]) -> Table:
        """The table and its rivals, all changed alike."""
        changed = change(self)
        return replace(changed, rivals=tuple(map(change, self.rivals))) if self.rivals else changed

    def noting(self, *findings: Finding) -> Table:
        return replace(self, findings=(*self.findings, *findings)) if findings else self

    def locate(self, rows: Array) -> str:
        """Where the first few of these rows stand in their files."""
        records = rows[:EXAMPLES] if self.records is None else self.records[rows[:EXAMPLES]]
        places = [self.source.place(int(record)) for record in records]
        files = ["", *(file for file, _ in places)]
        shown = [number if file == files[at] else f"{file} {number}" for at, (file, number) in enumerate(places)]
        return listed(shown, len(rows))

    def to_pandas(self) -> pd.DataFrame:
        """A row per box. The categories of `image` and `class` keep the images and classes that have no box."""
        from harness.core.frames import table_to_frame

        return table_to_frame(self)
