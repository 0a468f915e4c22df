"""How a ground truth differs from an earlier one."""

from collections import Counter
from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints
from harness.core.boxes import in_units
from harness.core.flags import CROWD, DIFFICULT, IGNORE
from harness.core.table import Table
from harness.findings import counted
from harness.geometry.pairs import find_pairs, index_boxes
from harness.nightly.same_images import GONE, labelled_places, sizes_of
from harness.support.frozen import frozen

SAME_OBJECT_IOU = 0.5
DECIMALS = 6  # A box has not moved if it is the same to so many, since going between formats changes the last.


@frozen
class LabelChanges:
    phrases: list[str]  # such as `10 images added`
    places: Ints  # each old image's row among the new ones
    scales: Floats  # by how much each old image has grown in width and height, with its objects
    replaced: Bools  # These of the new images may be other pictures under old names, since most objects are different.
    is_mostly_replaced: bool
    successors: dict[str, tuple[str, Array]]  # for an old class, the other that most of its objects have, with them


def scaled(table: Table, scales: Floats) -> Table:
    """With the boxes of each image grown by its two factors."""
    if (scales == 1).all():
        return table
    factors = scales[table.image]
    areas = None if table.area is None else table.area * factors.prod(axis=1)
    return replace(table, box=table.box * np.tile(factors, 2)).with_area(areas)


def _labels(old: Table, new: Table, renamed: dict[str, str]) -> Array:
    """The old objects' classes, as the new table numbers them."""
    row_of = {name: row for row, name in enumerate(new.classes.names)}
    return np.array([row_of.get(renamed.get(name, name), GONE) for name in old.classes.names], int)[old.label]


def _same_objects(old: Table, new: Table, image_places: Ints) -> Array:
    """Each old object's row among the new ones. Those that are just as they were go first, and then overlap decides."""
    image, label = image_places[old.image], _labels(old, new, {})

    def keys(*columns: Array) -> list[bytes]:
        rows = np.column_stack(columns).round(DECIMALS) + 0.0
        return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()

    free: dict[bytes, list[int]] = {}
    for row, key in reversed(list(enumerate(keys(new.image, new.label, new.box)))):
        free.setdefault(key, []).append(row)
    places = np.array([rows.pop() if (rows := free.get(key)) else GONE for key in keys(image, label, old.box)], int)

    left = np.flatnonzero((places == GONE) & (image != GONE) & np.isfinite(old.box).all(axis=1))
    others = np.array([row for rows in free.values() for row in rows], int)
    index = index_boxes(new.image[others], None, new.box[others], len(new.images))
    pairs = find_pairs(index, image[left], None, old.box[left], SAME_OBJECT_IOU)
    left, others = left[pairs.detection], others[pairs.object]
    order, taken = np.lexsort((-pairs.iou, label[left] != new.label[others])), set()
    for row, other in zip(left[order].tolist(), others[order].tolist(), strict=True):
        if places[row] == GONE and other not in taken:
            places[row] = other
            taken.add(other)
    return places


def _kept_counts(old: Table, places: Array) -> Array:
    """How many of each old image's objects the new table has too."""
    return np.bincount(old.image[places != GONE], minlength=len(old.images))


def _scales(old: Table, new: Table, image_places: Ints) -> Floats:
    """A new size may be a resizing or only a correction, so it counts where the objects fit no worse with it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scales = new.images.sizes[image_places] / old.images.sizes
    scales[(image_places == GONE) | ~np.isfinite(scales).all(axis=1) | new.normalized] = 1
    if (scales != 1).any():
        plain, grown = (_kept_counts(old, _same_objects(own, new, image_places)) for own in (old, scaled(old, scales)))
        scales[grown < plain] = 1
    return scales


def _successors(old: Table, new: Table, places: Array) -> dict[str, tuple[str, Array]]:
    was, places = old.label[places != GONE], places[places != GONE]
    now, totals, found = new.label[places], np.bincount(was), {}
    for (before, after), count in Counter(zip(was.tolist(), now.tolist(), strict=True)).items():
        name, other = old.classes.names[before], new.classes.names[after]
        if name != other and 2 * count > totals[before]:
            found[name] = other, places[(was == before) & (now == after)]
    return found


def _replaced(old: Table, new: Table, image_places: Ints, places: Array) -> tuple[Bools, bool]:
    rows = np.flatnonzero(image_places != GONE)
    before = np.bincount(old.image, minlength=len(old.images))[rows]
    now = np.bincount(new.image, minlength=len(new.images))[image_places[rows]]
    replaced = np.zeros(len(new.images), bool)
    replaced[image_places[rows]] = 2 * _kept_counts(old, places)[rows] < np.minimum(before, now)
    return replaced, bool(2 * replaced.sum() > np.count_nonzero(now))


def _class_counts(old: Table, new: Table, renamed: dict[str, str]) -> dict[str, int]:
    before, now = set(old.classes.names), set(new.classes.names)
    fresh = set(renamed.values()) - before
    return {
        "added": len(now - before - fresh),
        "removed": len(before - now - renamed.keys()),
        "renamed": len(fresh),
        "merged": len(renamed) - len(fresh),
    }


def _object_counts(old: Table, new: Table, image_places: Ints, places: Array, label: Array) -> dict[str, int]:
    """They are counted on the images that both have. One that went and came in the same image and class has moved."""
    image, rows = image_places[old.image], np.flatnonzero(places != GONE)
    is_lost, is_gained = (places == GONE) & (image != GONE), np.isin(new.image, image_places)
    is_gained[places[rows]] = False
    lost = Counter(zip(image[is_lost].tolist(), label[is_lost].tolist(), strict=True))
    gained = Counter(zip(new.image[is_gained].tolist(), new.label[is_gained].tolist(), strict=True))
    far, near = (lost & gained).total(), np.abs(old.box[rows] - new.box[places[rows]]) > 10.0**-DECIMALS
    flags = (old.flags[rows] ^ new.flags[places[rows]]) & (CROWD | DIFFICULT | IGNORE)
    return {
        "added": gained.total() - far,
        "removed": lost.total() - far,
        "moved": int(near.any(axis=1).sum()) + far,
        "relabelled": int((label[rows] != new.label[places[rows]]).sum()),
        "flagged differently": int(np.count_nonzero(flags)),
    }


def label_changes(old: Table, new: Table) -> LabelChanges:
    image_places = labelled_places(old, new)
    old = in_units(old, new.normalized, sizes_of(old.images, new.images, image_places))
    old = scaled(old, scales := _scales(old, new, image_places))
    places = _same_objects(old, new, image_places)
    successors, names = _successors(old, new, places), set(new.classes.names)
    renamed = {name: other for name, (other, _) in successors.items() if name not in names}
    common, resized = int((image_places != GONE).sum()), int((scales != 1).any(axis=1).sum())
    counts = {
        "image": {"added": len(new.images) - common, "removed": len(old.images) - common, "resized": resized},
        "class": _class_counts(old, new, renamed),
        "object": _object_counts(old, new, image_places, places, _labels(old, new, renamed)),
    }
    phrases = [f"{counted(count, noun)} {verb}" for noun in counts for verb, count in counts[noun].items() if count]
    return LabelChanges(phrases, image_places, scales, *_replaced(old, new, image_places, places), successors)
