"""Which of tonight's images an earlier night's image is."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from harness.core.arrays import Bools, Floats, Ints
from harness.core.table import Images, Table

GONE = -1


def _match_unique(places: Ints, old_keys: Sequence[Hashable], new_keys: Sequence[Hashable]) -> None:
    """Place the images that are still unplaced, and whose key no other such image has. None is no key."""
    taken, unplaced = set(places.tolist()), np.flatnonzero(places == GONE).tolist()
    free = [row for row, key in enumerate(new_keys) if row not in taken and key is not None]
    old_counts, new_counts = Counter(old_keys[row] for row in unplaced), Counter(new_keys[row] for row in free)
    row_of = {new_keys[row]: row for row in free if new_counts[new_keys[row]] == old_counts[new_keys[row]] == 1}
    places[unplaced] = [row_of.get(old_keys[row], GONE) for row in unplaced]


def _ids(images: Images) -> list[str]:
    return list(map(str, images.ids or images.stems))


def _match_names(places: Ints, old: Images, new: Images) -> None:
    """Exports number images afresh, so ids count only where names cannot."""
    if not (old.named and new.named):
        _match_unique(places, _ids(old), _ids(new))
        return
    _match_unique(places, *(list(zip(images.names, _ids(images), strict=True)) for images in (old, new)))
    _match_unique(places, old.paths, new.paths)
    if (places == GONE).all():  # The pictures have moved to another folder.
        _match_unique(places, old.stems, new.stems)


def _boxes(table: Table) -> list[bytes | None]:
    """Each image's, if it has any."""
    ends = np.cumsum(np.bincount(table.image, minlength=len(table.images)))
    parts = np.split(table.box[np.argsort(table.image, kind="stable")], ends[:-1])
    return [part.tobytes() or None for part in parts]


def labelled_places(old: Table, new: Table) -> Ints:
    """Each image's row in the new ground truth. Where only some have lost their names, their boxes tell."""
    places = np.full(len(old.images), GONE, np.int32)
    _match_names(places, old.images, new.images)
    if 0 < (places != GONE).sum() < min(len(old.images), len(new.images)):
        _match_unique(places, _boxes(old), _boxes(new))
    return places


def predicted_places(old: Images, was_background: Bools, new: Images, labelled: Ints, labelled_now: int) -> Ints:
    """The same for predictions, whose first images are their ground truth's, with the places in `labelled`."""
    places = np.pad(labelled, (0, len(old) - len(labelled)), constant_values=GONE)
    _match_names(places, old, new)

    def only(keys: list[str], is_kept: Bools) -> list[str | None]:
        return [key if kept else None for key, kept in zip(keys, is_kept.tolist(), strict=True)]

    # A background image goes by what the predictions call it, which is an id or a stem.
    for old_keys, new_keys in ((_ids(old), _ids(new)), (old.stems, new.stems)):
        _match_unique(places, only(old_keys, was_background), new_keys)
        _match_unique(places, old_keys, only(new_keys, np.arange(len(new)) >= labelled_now))
    return places


def sizes_of(old: Images, new: Images, places: Ints) -> Floats:
    """The old images' sizes, taken from the new ones where they were not known."""
    return np.where(np.isnan(old.sizes) & (places != GONE)[:, None], new.sizes[places], old.sizes)
