"""The ground truth as a protocol sees it. Made once, and shared by all the models."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from harness.core.flags import IGNORE, NO_KEYPOINTS
from harness.core.protocols import LARGEST_AREA, Protocol
from harness.core.table import Array, Bools, Classes, Ints, Table, clean_name, without_picture_suffix
from harness.evaluation._matching import COMPETES, GROUP, REUSABLE
from harness.evaluation._ranking import outside_bands
from harness.findings import InputError, listed, quoted, suggestion
from harness.geometry.pairs import ObjectIndex, index_boxes, index_table
from harness.geometry.survey import survey
from harness.support.frozen import frozen
from harness.support.threads import Once

if TYPE_CHECKING:
    from harness.geometry.masks import ObjectMasks

ALL_BANDS = 255
IGNORED_ROLES = {"used-once": 0, "reusable": REUSABLE, "compete": REUSABLE | COMPETES}
ONE_CLASS = Classes(["object"])


@frozen
class Objects:
    protocol: Protocol
    table: Table
    uncounted: Array  # a bit for each band, the first being all sizes, in which the object is ignored
    role: Array
    is_crowd: Bools  # overlap with these is a share of the detection
    index: ObjectIndex
    kept_images: Bools | None
    kept_classes: Bools | None  # of the classes as read, even if the protocol then makes them one
    verified: ObjectIndex | None  # the image-class pairs whose detections are scored
    not_exhaustive: ObjectIndex | None
    masks: "Once[ObjectMasks]"

    @property
    def bands(self) -> int:
        return len(band_edges(self.protocol, self.table))

    @cached_property
    def counted(self) -> Bools:
        return (self.uncounted & 1) == 0

    @cached_property
    def counts(self) -> Array:
        """The number of counted objects, by band and class."""
        labels, classes = self.table.label, len(self.table.classes)
        return np.array(
            [np.bincount(labels[(self.uncounted >> band & 1) == 0], minlength=classes) for band in range(self.bands)]
        )

    @cached_property
    def index_across_classes(self) -> ObjectIndex:
        return index_table(self.table, across_classes=True, is_crowd=self.is_crowd)

    @property
    def image_count(self) -> int:
        return len(self.table.images) if self.kept_images is None else int(self.kept_images.sum())

    def on_kept_images(self, predictions: Table) -> Bools | None:
        """By row; None if all are. Background images that only the predictions have stay, unless images are listed."""
        if self.kept_images is None:
            return None
        added = np.full(len(predictions.images) - len(self.kept_images), self.protocol.only_images is None)
        return np.concatenate([self.kept_images, added])[predictions.image]


def band_edges(protocol: Protocol, truth: Table) -> Array:
    """All sizes, then each band. Without the images' sizes there are no areas to put in bands."""
    bands = [] if truth.normalized else [(low, high) for _, low, high in protocol.size_bands]
    return np.array([(0, LARGEST_AREA) if bands else (-np.inf, np.inf), *bands], np.float64)


def bands_outside(table: Table, edges: Array) -> Array:
    bits = np.empty(len(table), np.uint8)
    outside_bands(np.empty(0) if table.area is None else table.areas(), table.box, edges, bits)
    return bits


def images_with_predictions(predictions: Table, truth: Table) -> Bools:
    return np.bincount(predictions.image, minlength=len(truth.images))[: len(truth.images)] > 0


def prepare_objects(truth: Table, protocol: Protocol, predicted_images: Bools | None = None) -> Objects:
    """`predicted_images` further limits the images, for a protocol that skips those without predictions."""
    kept_images, kept_classes = _kept_images(truth, protocol.only_images), _kept_classes(truth, protocol.only_classes)
    if predicted_images is not None:
        kept_images = predicted_images if kept_images is None else kept_images & predicted_images
    if protocol.verified == "openimages" and truth.classes.ancestors:
        truth = _with_ancestors(truth, truth.classes.ancestors)
    truth = _without_dropped(truth, protocol, kept_images, kept_classes)
    verified, not_exhaustive = _image_label_indexes(truth, protocol)
    if protocol.class_agnostic:
        truth = as_one_class(truth)

    def treated(*treatments: str) -> Bools:
        crowds = truth.crowd & (protocol.crowd in treatments)
        return crowds | (truth.difficult & (protocol.difficult in treatments))

    is_group, is_crowd = treated("group"), treated("crowd", "group")
    flags = (IGNORE if protocol.ignore_field == "use" else 0) | (NO_KEYPOINTS if protocol.overlap == "keypoints" else 0)
    is_ignored = treated("crowd", "ignore") | truth.flagged(flags)
    uncounted = bands_outside(truth, band_edges(protocol, truth))
    uncounted[is_ignored] = ALL_BANDS
    role = np.full(len(truth), IGNORED_ROLES[protocol.ignored_objects], np.uint8)
    role[is_crowd], role[is_group] = REUSABLE, GROUP

    index = index_table(truth, is_crowd=is_crowd)
    return Objects(
        protocol,
        truth,
        uncounted,
        role,
        is_crowd,
        index,
        kept_images,
        kept_classes,
        verified,
        not_exhaustive,
        Once(partial(_masks_of, truth)),
    )


def _masks_of(truth: Table) -> "ObjectMasks":
    from harness.geometry.masks import ObjectMasks

    return ObjectMasks.of(truth)


def as_one_class(table: Table) -> Table:
    """Rows go by their former class first, which is how pycocotools breaks ties here."""
    table = table.take(np.argsort(table.label, kind="stable"))
    return replace(table, classes=ONE_CLASS, label=np.zeros(len(table), np.int32))


def _kept(names: Sequence[str], row_of: dict[str, int], count: int, option: str) -> Bools:
    if unknown := [name for name in names if name not in row_of]:
        hint = suggestion(unknown[0], row_of) if len(row_of) < 10_000 else ""
        message = f"{option} names {listed([quoted(name) for name in unknown])}, which the ground truth lacks.{hint}"
        raise InputError.of("bad-option", message)
    kept = np.zeros(count, bool)
    kept[[row_of[name] for name in names]] = True
    return kept


def _kept_images(truth: Table, names: Sequence[str] | None) -> Bools | None:
    if names is None:
        return None
    images = truth.images
    row_of = {
        key: row for keys in (images.stems, images.paths, images.ids or ()) for row, key in enumerate(map(str, keys))
    }
    return _kept([without_picture_suffix(name) for name in names], row_of, len(images), "--only-images")


def _kept_classes(truth: Table, names: Sequence[str] | None) -> Bools | None:
    if names is None:
        return None
    classes = truth.classes
    keys = (classes.ids or classes.positions or (), classes.names)
    row_of = {key: row for column in keys for row, key in enumerate(map(str, column))}
    return _kept([clean_name(name) for name in names], row_of, len(classes), "--only-classes")


def _without_dropped(truth: Table, protocol: Protocol, images: Bools | None, classes: Bools | None) -> Table:
    keep = ~(truth.crowd & (protocol.crowd == "drop") | truth.difficult & (protocol.difficult == "drop"))
    if protocol.empty_boxes == "drop-all":
        keep &= truth.areas() > 0
    if protocol.duplicate_objects == "drop":
        keep[survey(truth).repeats] = False
    if images is not None:
        keep &= images[truth.image]
    if classes is not None:
        keep &= classes[truth.label]
    return truth if keep.all() else truth.take(keep)


def _expanded(labels: Ints, related: Sequence[Sequence[int]]) -> tuple[Array, Ints]:
    """For each label and each class related to it, itself included: the label's place, and that class."""
    families = [[own, *others] for own, others in enumerate(related)]
    sizes = np.array([len(family) for family in families])
    members = np.array([member for family in families for member in family], np.int32)
    places = np.repeat(np.arange(len(labels)), sizes[labels])
    within = np.arange(len(places)) - np.repeat(np.cumsum(sizes[labels]) - sizes[labels], sizes[labels])
    return places, members[(np.cumsum(sizes) - sizes)[labels[places]] + within]


def _with_ancestors(truth: Table, ancestors: Sequence[Sequence[int]]) -> Table:
    """Objects and positive labels also count for the classes above theirs, and negative labels for those below."""
    rows, labels = _expanded(truth.label, ancestors)
    truth = replace(truth.take(rows), label=labels)
    if truth.image_labels is None:
        return truth
    descendants: list[list[int]] = [[] for _ in ancestors]
    for own, above in enumerate(ancestors):
        for other in above:
            descendants[other].append(own)

    def spread(pairs: Ints, related: Sequence[Sequence[int]]) -> Ints:
        places, classes = _expanded(pairs[:, 1], related)
        return np.column_stack([pairs[places, 0], classes])

    known = truth.image_labels
    present, absent = spread(known.present, ancestors), spread(known.absent, descendants)
    return replace(truth, image_labels=replace(known, present=present, absent=absent))


def _image_label_indexes(truth: Table, protocol: Protocol) -> tuple[ObjectIndex | None, ObjectIndex | None]:
    if protocol.verified is None:
        return None, None
    labels = truth.image_labels
    if labels is None and protocol.verified == "lvis":
        raise InputError.of(
            "protocol-does-not-apply",
            f"{truth.source.path}: {protocol.name} needs each image's `neg_category_ids`, as LVIS files have. "
            "For other data use --protocol coco.",
        )

    def index(*pair_lists: Ints) -> ObjectIndex:
        pairs = np.concatenate(pair_lists).astype(np.int64)
        image, label = np.divmod(np.unique(pairs[:, 0] * len(truth.classes) + pairs[:, 1]), len(truth.classes))
        return index_boxes(image.astype(np.int32), label.astype(np.int32), np.zeros((len(image), 4)), len(truth.images))

    boxed = np.column_stack([truth.image, truth.label])
    if labels is None:
        return index(boxed), None
    not_exhaustive = index(labels.not_exhaustive) if protocol.verified == "lvis" else None
    return index(boxed, labels.present, labels.absent), not_exhaustive
