"""A baseline's predictions, carried onto tonight's images and classes."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Bools, occurring
from harness.core.boxes import in_units
from harness.core.table import Classes, Images, Table
from harness.geometry.pairs import find_pairs, index_boxes
from harness.nightly.label_changes import SAME_OBJECT_IOU, LabelChanges, scaled
from harness.nightly.same_images import GONE, predicted_places, sizes_of
from harness.support.frozen import frozen
from harness.support.hashing import digest_of

# These are attributes of the images of stored predictions.
BACKGROUND = "background"  # The ground truth lacks the image, and its detections count as false positives.
AWAITED = "awaited"  # The model may not have been run on the image yet.


@frozen
class Carried:
    """The table's images and classes are tonight's, followed by those that only the baseline has."""

    table: Table
    is_known: Bools  # by image: whether the baseline has it
    is_awaited: Bools
    is_background: Bools
    is_scored: Bools  # by image: false of those that have left the dataset
    is_scored_class: Bools

    def scored_part(self, table: Table, images: Bools | None = None) -> Table:
        """The rows that count tonight, of a table with these images and classes, on some of the images if given."""
        is_kept = (self.is_scored if images is None else self.is_scored & images)[table.image]
        is_kept &= self.is_scored_class[table.label]
        classes = Classes(table.classes.names[: int(self.is_scored_class.sum())])
        return replace(table if is_kept.all() else table.take(is_kept), classes=classes)

    def padded(self, marks: Bools, value: bool = False) -> Bools:
        """Marks on the first images, as marks on all."""
        return np.pad(marks, (0, len(self.is_known) - len(marks)), constant_values=value)


def marked(table: Table, is_background: Bools, is_awaited: Bools) -> Table:
    attributes = {BACKGROUND: is_background, AWAITED: is_awaited}
    return replace(table, images=replace(table.images, attributes=attributes))


def _votes(table: Table, truth: Table, objects: Array) -> dict[str, float]:
    """How strongly the detections on these objects call them by each name."""
    index = index_boxes(truth.image[objects], None, truth.box[objects], len(table.images))
    rows = find_pairs(index, table.image, None, table.box, SAME_OBJECT_IOU).paired
    weights = None if table.score is None else table.score[rows]
    return dict(zip(table.classes.names, np.bincount(table.label[rows], weights, len(table.classes)), strict=True))


def _new_names(old: Table, now: Table, truth: Table, changes: LabelChanges) -> list[str]:
    """A class follows its objects to their new name, unless tonight's detections have not."""

    def new_name(name: str) -> str:
        if name not in changes.successors:
            return name
        other, objects = changes.successors[name]
        if name not in now.classes.names:
            return other
        before, tonight = _votes(old, truth, objects), _votes(now, truth, objects)
        return other if before[name] > before.get(other, 0) and tonight[name] <= tonight[other] else name

    return list(map(new_name, old.classes.names))


def _on_images(old: Table, now: Table, truth: Table, changes: LabelChanges) -> tuple[Table, Array]:
    """The table on tonight's images and at their sizes, and the place of each old image."""
    was_background = old.images.attributes[BACKGROUND]
    places = predicted_places(old.images, was_background, now.images, changes.places, len(truth.images))
    scales = np.pad(changes.scales, ((0, len(old.images) - len(changes.scales)), (0, 0)), constant_values=1)
    if old.shapes:  # Only boxes can be resized.
        scales = np.where(scales == 1, 1, np.nan)
    sizes = sizes_of(old.images, now.images, places)
    old = scaled(in_units(old, now.normalized, sizes), scales)
    gone = np.flatnonzero(places == GONE)
    places[gone] = len(now.images) + np.arange(len(gone))
    left = old.images.take(gone.tolist())
    known = np.vstack([now.images.sizes, left.sizes])
    known[places] = np.where(np.isnan(known[places]), sizes, known[places])  # Results may be alone in giving a size.
    images = Images(
        [*now.images.names, *left.names],
        known,
        now.images.ids and [*now.images.ids, *(left.ids or left.names)],
        now.images.named,
    )
    return replace(old, images=images, image=places[old.image]), places


def carried(
    old: Table, now: Table, truth: Table, changes: LabelChanges, counts_background: bool, ignores_classes: bool
) -> Carried:
    """`old` is as it was stored, and `now` holds tonight's. An image whose boxes cannot be converted is unknown."""
    table, places = _on_images(old, now, truth, changes)

    def moved(marks: Array | bool) -> Bools:
        result = np.zeros(len(table.images), bool)
        result[places] = marks
        return result

    is_convertible = np.isfinite(table.box).all(axis=1)
    is_known = moved(True) & ~occurring(table.image[~is_convertible], len(table.images))
    table = table.take(is_known[table.image])
    names = _new_names(table, now, truth, changes)
    classes = list(dict.fromkeys([*now.classes.names, *names]))
    row_of = {name: row for row, name in enumerate(classes)}
    label = np.array([row_of[name] for name in names], np.int32)[table.label]
    rows = np.arange(len(table.images))
    is_tonights, was_background = rows < len(now.images), moved(old.images.attributes[BACKGROUND])
    return Carried(
        replace(table, classes=Classes(classes), label=label),
        is_known=is_known,
        is_awaited=moved(old.images.attributes[AWAITED]),
        is_background=np.where(is_tonights, rows >= len(truth.images), was_background),
        is_scored=is_tonights | (was_background & counts_background),
        is_scored_class=(np.arange(len(classes)) < len(now.classes)) | ignores_classes,
    )


def _joined(first: Table, second: Table) -> Table:
    """It has the first one's images and classes, and the shapes that every row has."""
    if not len(first) or not len(second):
        return replace(first if len(first) else second, images=first.images, classes=first.classes)
    both = (first, second)
    columns = {
        name: np.concatenate([getattr(own, name) for own in both]) for name in ("image", "label", "box", "flags")
    }
    shapes = {
        name: type(column).joined([column, second.shapes[name]])
        for name, column in first.shapes.items()
        if name in second.shapes
    }
    score = None if first.score is None or second.score is None else np.concatenate([first.score, second.score])
    table = replace(first, **columns, score=score, shapes=shapes, attributes={}, records=None)  # type: ignore[arg-type]
    has_areas = first.area is not None or second.area is not None
    return table.with_area(np.concatenate([first.areas(), second.areas()]) if has_areas else None)


def spliced(base: Carried, table: Table, now: Table, images: Bools, classes: Bools | None = None) -> Table:
    """The table with tonight's detections in place of its own, on these images and of these classes."""

    def is_chosen(own: Table) -> Bools:
        on_images = images[own.image] & base.is_scored_class[own.label]
        return on_images if classes is None else on_images | classes[own.label]

    return _joined(table.take(~is_chosen(table)), now.take(is_chosen(now)))


def are_same(first: Table, second: Table) -> bool:
    """Whether each image has the same detections in both. Going between units may move a box's last digits."""
    if len(first) != len(second):
        return False
    first, second = (table.take(np.argsort(table.image, kind="stable")) for table in (first, second))

    def digest(table: Table) -> str:
        shapes = [array for column in table.shapes.values() for array in type(column).joined([column]).arrays()]
        return digest_of(table.image, table.label, table.score, *shapes)

    return not len(first) or (digest(first) == digest(second) and np.allclose(first.box, second.box, 1e-12, 1e-12))
