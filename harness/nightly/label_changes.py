"""How a ground truth differs from an earlier one."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from harness.core.arrays import Array, Bools, Ints
from harness.core.boxes import in_units
from harness.core.flags import CROWD, DIFFICULT, IGNORE
from harness.core.table import Images, Table
from harness.findings import counted
from harness.geometry.pairs import find_pairs, index_boxes
from harness.support.frozen import frozen

SAME_OBJECT_IOU = 0.5
GONE = -1


@frozen
class LabelChanges:
    phrases: list[str]  # such as `10 images added`
    # These of the new images may be other pictures under old names, since their size or most objects are different.
    replaced: Bools
    is_mostly_replaced: bool
    successors: dict[str, tuple[str, Array]]  # for an old class, the other that most of its objects have, with them


def _match_unique(places: Ints, old_keys: Sequence[Hashable], new_keys: Sequence[Hashable]) -> None:
    """Place the images that are still unplaced, and whose key no other such image has."""
    taken, unplaced = set(places.tolist()), np.flatnonzero(places == GONE).tolist()
    free = [row for row in range(len(new_keys)) if row not in taken]
    old_counts, new_counts = Counter(old_keys[row] for row in unplaced), Counter(new_keys[row] for row in free)
    row_of = {new_keys[row]: row for row in free if new_counts[new_keys[row]] == old_counts[new_keys[row]] == 1}
    places[unplaced] = [row_of.get(old_keys[row], GONE) for row in unplaced]


def same_images(old: Images, new: Images) -> Ints:
    """Each old image's row among the new ones. Exports number images afresh, so ids count only where names cannot."""
    places = np.full(len(old), GONE, np.int32)
    ids = [list(map(str, images.ids or images.stems)) for images in (old, new)]
    if not (old.named and new.named):
        _match_unique(places, *ids)
        return places
    _match_unique(places, *(list(zip(own.names, keys, strict=True)) for own, keys in zip((old, new), ids, strict=True)))
    _match_unique(places, old.paths, new.paths)
    if (places == GONE).all():  # The pictures have moved to another folder.
        _match_unique(places, old.stems, new.stems)
    return places


def _same_objects(old: Table, image: Ints, label: Array, new: Table) -> tuple[Array, Bools]:
    """Each old object's row among the new ones, and whether its box is as it was.

    `image` and `label` are those of the old objects, as the new table numbers them.
    """

    def keys(*columns: Array) -> list[bytes]:
        rows = np.column_stack(columns).round(6) + 0.0
        return rows.view(f"V{rows.itemsize * 6}").ravel().tolist()

    free: dict[bytes, list[int]] = {}
    for row, key in reversed(list(enumerate(keys(new.image, new.label, new.box)))):
        free.setdefault(key, []).append(row)
    places = np.array([rows.pop() if (rows := free.get(key)) else GONE for key in keys(image, label, old.box)], int)
    is_in_place = places != GONE

    left = np.flatnonzero(~is_in_place & (image != GONE) & np.isfinite(old.box).all(axis=1))
    others = np.array([row for rows in free.values() for row in rows], int)
    index = index_boxes(new.image[others], None, new.box[others], len(new.images))
    pairs = find_pairs(index, image[left], None, old.box[left], SAME_OBJECT_IOU)
    order, taken = np.argsort(-pairs.iou, kind="stable"), set()
    for row, other in zip(left[pairs.detection[order]].tolist(), others[pairs.object[order]].tolist(), strict=True):
        if places[row] == GONE and other not in taken:
            places[row] = other
            taken.add(other)
            is_in_place[row] = np.allclose(old.box[row], new.box[other], rtol=0, atol=1e-6)
    return places, is_in_place


def _successors(old: Table, new: Table, rows: Array, places: Array) -> dict[str, tuple[str, Array]]:
    """`rows` of the old table are `places` of the new."""
    was, now, found = old.label[rows], new.label[places], {}
    totals = np.bincount(was)
    for (before, after), count in Counter(zip(was.tolist(), now.tolist(), strict=True)).items():
        name, other = old.classes.names[before], new.classes.names[after]
        if name != other and 2 * count > totals[before]:
            found[name] = other, places[(was == before) & (now == after)]
    return found


def _replaced(old: Table, new: Table, image_places: Ints, carried: Array) -> tuple[Bools, bool]:
    """`carried` are the new objects that the old table has too."""
    rows = np.flatnonzero(image_places != GONE)
    places = image_places[rows]
    before = np.bincount(old.image, minlength=len(old.images))[rows]
    now, kept = (np.bincount(image, minlength=len(new.images))[places] for image in (new.image, new.image[carried]))
    is_resized = (np.abs(old.images.sizes[rows] - new.images.sizes[places]) > 0).any(axis=1) & (not new.normalized)
    replaced = np.zeros(len(new.images), bool)
    replaced[places] = is_resized | (2 * kept < np.minimum(before, now))
    return replaced, bool(2 * replaced[places][now > 0].sum() > (now > 0).sum())


def label_changes(old: Table, new: Table) -> LabelChanges:
    image_places = same_images(old.images, new.images)
    old = in_units(old, new.normalized, sizes_of(old.images, new.images, image_places))
    class_row = {name: row for row, name in enumerate(new.classes.names)}
    image, label = image_places[old.image], np.array([class_row.get(name, GONE) for name in old.classes.names], int)
    places, is_in_place = _same_objects(old, image, label[old.label], new)
    rows = np.flatnonzero(places != GONE)
    successors = _successors(old, new, rows, places[rows])
    renamed = {name: other for name, (other, _) in successors.items() if name not in class_row}
    label = np.array([class_row.get(renamed.get(name, name), GONE) for name in old.classes.names], int)[old.label]

    is_unpaired = np.isin(new.image, image_places)
    is_unpaired[places[rows]] = False
    is_lost = (places == GONE) & (image != GONE)
    lost = Counter(zip(image[is_lost].tolist(), label[is_lost].tolist(), strict=True))
    gained = Counter(zip(new.image[is_unpaired].tolist(), new.label[is_unpaired].tolist(), strict=True))
    far, common = (lost & gained).total(), int((image_places != GONE).sum())
    flags = (old.flags[rows] ^ new.flags[places[rows]]) & (CROWD | DIFFICULT | IGNORE)
    counts = {
        ("image", "added"): len(new.images) - common,
        ("image", "removed"): len(old.images) - common,
        ("class", "added"): len(class_row.keys() - {*old.classes.names, *renamed.values()}),
        ("class", "removed"): len({*old.classes.names} - class_row.keys() - renamed.keys()),
        ("class", "renamed"): len(renamed),
        ("object", "added"): gained.total() - far,
        ("object", "removed"): lost.total() - far,
        ("object", "moved"): int((~is_in_place[rows]).sum()) + far,
        ("object", "relabelled"): int((label[rows] != new.label[places[rows]]).sum()),
        ("object", "flagged differently"): int(np.count_nonzero(flags)),
    }
    phrases = [f"{counted(count, noun)} {change}" for (noun, change), count in counts.items() if count]
    return LabelChanges(phrases, *_replaced(old, new, image_places, places[rows]), successors)


def sizes_of(old: Images, new: Images, places: Ints) -> Array:
    """The old images' sizes, taken from the new ones where they were not known."""
    return np.where(np.isnan(old.sizes) & (places != GONE)[:, None], new.sizes[places], old.sizes)
