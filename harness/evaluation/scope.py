"""The images and classes that a protocol scores, where it does not score them all."""

from collections.abc import Sequence

import numpy as np

from harness.core.arrays import Bools
from harness.core.boxes import boxes_in_units, from_xywh
from harness.core.names import PICTURE_SUFFIXES, clean_name, without_picture_suffix
from harness.core.protocols import Protocol
from harness.core.table import Classes, Table
from harness.findings import InputError, listed, quoted, suggestion

# These are the tests that Ultralytics 8.4.190 makes as it loads a dataset.
UNREAD_SUFFIXES = PICTURE_SUFFIXES & {"gif", "jfif", "pgm", "ppm"}
LEAST_SIDE = 10
LEAST_VALUE, MOST_VALUE = np.float32(-0.01), np.float32(1.01)


def bad_images(truth: Table, protocol: Protocol) -> Bools | None:
    """Those that the protocol leaves out since Ultralytics does not load them. None if there are none."""
    source, images = truth.source, truth.images
    if protocol.bad_images == "keep" or (source.format, source.box) != ("yolo", "cxcywh-normalized"):
        return None
    values = from_xywh(boxes_in_units(truth, normalized=True), source.box).astype(np.float32)
    is_wrong = (values < LEAST_VALUE).any(axis=1) | (values[:, 2:] < 0).any(axis=1)
    if source.row != "pose":  # Of a pose, only the points have an upper limit.
        is_wrong |= (values > MOST_VALUE).any(axis=1)
    is_bad = np.array([name.rpartition(".")[2].lower() in UNREAD_SUFFIXES for name in images.names], bool)
    is_bad |= (images.sizes < LEAST_SIDE).any(axis=1)
    is_bad[truth.image[is_wrong]] = True
    return is_bad if is_bad.any() else None


def images_in_scope(truth: Table, protocol: Protocol) -> Bools | None:
    """None if all are."""
    named, bad = _named_images(truth, protocol.only_images), bad_images(truth, protocol)
    if bad is None:
        return named
    return ~bad if named is None else named & ~bad


def _mask_of_names(names: Sequence[str], row_of: dict[str, int], count: int, option: str) -> Bools:
    if unknown := [name for name in names if name not in row_of]:
        hint = suggestion(unknown[0], row_of) if len(row_of) < 10_000 else ""
        message = f"{option} names {listed([quoted(name) for name in unknown])}, which the ground truth lacks.{hint}"
        raise InputError.of("bad-option", message)
    kept = np.zeros(count, bool)
    kept[[row_of[name] for name in names]] = True
    return kept


def _named_images(truth: Table, names: Sequence[str] | None) -> Bools | None:
    if names is None:
        return None
    images = truth.images
    row_of = {
        key: row for keys in (images.stems, images.paths, images.ids or ()) for row, key in enumerate(map(str, keys))
    }
    return _mask_of_names([without_picture_suffix(name) for name in names], row_of, len(images), "--only-images")


def classes_in_scope(truth: Table, protocol: Protocol) -> Bools | None:
    if (names := protocol.only_classes) is None:
        return None
    classes = truth.classes
    keys = (classes.ids or classes.positions or (), classes.names)
    row_of = {key: row for column in keys for row, key in enumerate(map(str, column))}
    return _mask_of_names([clean_name(name) for name in names], row_of, len(classes), "--only-classes")


def named_classes(classes: Classes, names: Sequence[str]) -> Bools:
    """The classes that a protocol names, in whatever case they are written."""
    wanted = {name.casefold() for name in names}
    return np.array([name.casefold() in wanted for name in classes.names], bool)


def unscored_classes(classes: Classes, protocol: Protocol, chosen: Bools | None) -> Bools | None:
    """None if there are none. Their rows are ignored, but still take their part in caps and as neighbours.

    `chosen` are the classes in scope, which take the place of any that the protocol lists as scored.
    """
    if not protocol.scored_classes:
        return named_classes(classes, protocol.unscored_classes) if protocol.unscored_classes else None
    if chosen is None:
        return ~named_classes(classes, protocol.scored_classes)
    return ~np.pad(chosen, (0, len(classes) - len(chosen)))


def in_unscored_class(table: Table, protocol: Protocol, chosen: Bools | None) -> Bools | None:
    is_unscored = unscored_classes(table.classes, protocol, chosen)
    return None if is_unscored is None else is_unscored[table.label]
