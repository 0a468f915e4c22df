"""The ground truth as a protocol sees it. Made once, and shared by all the models."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints, distinct
from harness.core.boxes import clipped, grown
from harness.core.flags import IGNORE
from harness.core.protocols import CrowdRule, Protocol
from harness.core.summaries import Subset
from harness.core.table import Classes, Table
from harness.evaluation._matching import COMPETES, GROUP, REUSABLE
from harness.evaluation.image_labels import ImageClasses, verified_classes, with_ancestors
from harness.evaluation.regions import half_covered
from harness.evaluation.requirements import require_fitting
from harness.evaluation.scope import classes_in_scope, images_in_scope, in_unscored_class
from harness.evaluation.subsets import IN_NO_SUBSET, outside_bits, subsets_of
from harness.geometry import shape_of, with_shape_areas
from harness.geometry.pairs import ObjectIndex, index_table
from harness.geometry.survey import survey
from harness.support.frozen import frozen, lazy

IGNORED_ROLES = {"used-once": 0, "reusable": REUSABLE, "compete": REUSABLE | COMPETES, "crowd": REUSABLE}
ONE_CLASS = Classes(["object"])


@frozen
class Objects:
    protocol: Protocol
    table: Table
    subsets: tuple[Subset, ...]
    uncounted: Array  # a bit for each subset in which the object is ignored
    unmatchable: Array  # the same for the subsets in which it can give no hit, which may be more
    role: Array
    is_crowd: Bools  # overlap with these is a share of the detection
    index: ObjectIndex
    shapes: object  # what the protocol's shape prepared for its overlaps
    kept_images: Bools | None
    kept_classes: Bools | None  # of the classes as read, even if the protocol then makes them one
    verified: ImageClasses | None  # the image-class pairs whose detections are scored
    not_exhaustive: ImageClasses | None

    @lazy
    def counted(self) -> Bools:
        return (self.uncounted & 1) == 0

    @lazy
    def counts(self) -> Array:
        """The number of counted objects, by subset and class."""
        labels, classes, bits = self.table.label, len(self.table.classes), range(len(self.subsets))
        return np.array([np.bincount(labels[(self.uncounted >> bit & 1) == 0], minlength=classes) for bit in bits])

    @lazy
    def counted_rows(self) -> tuple[Array, Array, Array]:
        """The image, class and `uncounted` bits of the objects that count somewhere, for weighing them by image."""
        rows = np.flatnonzero(self.uncounted != IN_NO_SUBSET)
        return self.table.image[rows].astype(np.intp), self.table.label[rows].astype(np.intp), self.uncounted[rows]

    @lazy
    def index_across_classes(self) -> ObjectIndex:
        return index_table(self.table, across_classes=True, is_crowd=self.is_crowd)

    @lazy
    def as_crowds(self) -> Objects | None:
        """The objects that act as crowds in only some of the subsets, and are none in the others."""
        is_partly = (self.uncounted > 0) & ~self.is_crowd
        if self.protocol.ignored_objects != "crowd" or not is_partly.any():
            return None
        table, every = self.table, np.ones(len(self.table), bool)
        index = index_table(table, is_crowd=every).among(is_partly)
        shapes = shape_of(self.protocol).prepare(table, every, self.protocol)
        return replace(self, is_crowd=every, index=index, shapes=shapes)

    @lazy
    def _images_and_classes(self) -> tuple[Array, Array]:
        table, classes = self.table, len(self.table.classes)
        return np.divmod(distinct((table.image.astype(np.int64) * classes + table.label)[self.counted]), classes)

    def class_weights(self, image_weights: Ints | None, classes: int) -> Floats | None:
        """The weight of each of so many classes in a mean; None if all are alike."""
        if self.protocol.class_mean == "plain":
            return None
        image, label = self._images_and_classes
        return np.bincount(label, None if image_weights is None else image_weights[image], classes).astype(np.float64)

    def clipped_to(self, sizes: Floats) -> Objects:
        table = clipped(self.table, sizes)
        return replace(self, table=table, index=index_table(table, is_crowd=self.is_crowd))

    def image_count_with(self, predictions: Table) -> int:
        """With the background images that only the predictions have."""
        added = len(predictions.images) - len(self.table.images)
        return self.image_count + (added if self.protocol.only_images is None else 0)

    @property
    def image_count(self) -> int:
        return len(self.table.images) if self.kept_images is None else int(self.kept_images.sum())

    def on_kept_images(self, predictions: Table) -> Bools | None:
        """By row; None if all are. Background images that only the predictions have stay, unless images are listed."""
        if self.kept_images is None:
            return None
        added = np.full(len(predictions.images) - len(self.kept_images), self.protocol.only_images is None)
        return np.concatenate([self.kept_images, added])[predictions.image]


def images_with_predictions(predictions: Table, truth: Table) -> Bools:
    return np.bincount(predictions.image, minlength=len(truth.images))[: len(truth.images)] > 0


def prepare_objects(truth: Table, protocol: Protocol, predicted_images: Bools | None = None) -> Objects:
    """`predicted_images` further limits the images, for a protocol that skips those without predictions."""
    require_fitting(truth, protocol)
    kept_images, kept_classes = images_in_scope(truth, protocol), classes_in_scope(truth, protocol)
    if predicted_images is not None:
        kept_images = predicted_images if kept_images is None else kept_images & predicted_images
    if protocol.verified == "openimages" and truth.classes.ancestors:
        truth = with_ancestors(truth, truth.classes.ancestors)
    truth = _without_dropped(grown(truth, protocol.size_offset), protocol, kept_images, kept_classes)
    verified, not_exhaustive = verified_classes(truth, protocol)
    if protocol.size_bands:
        truth = with_shape_areas(truth, shape_of(protocol))
    if protocol.class_agnostic:
        truth = as_one_class(truth, protocol)

    def treated(*treatments: CrowdRule) -> Bools:
        crowds = truth.crowd & (protocol.crowd in treatments)
        return crowds | (truth.difficult & (protocol.difficult in treatments))

    is_group, is_crowd = treated("group"), treated("crowd", "group", "missed")
    shape, subsets = shape_of(protocol), subsets_of(protocol)
    flags = (IGNORE if protocol.ignore_field == "use" else 0) | shape.ignored_flags
    is_ignored = treated("crowd", "ignore") | truth.flagged(flags)
    if (is_unscored := in_unscored_class(truth, protocol, kept_classes)) is not None:
        is_ignored |= is_unscored
    if protocol.ignored_objects == "crowd":
        is_crowd |= is_ignored
    uncounted = outside_bits(subsets, truth)
    uncounted[is_ignored] = IN_NO_SUBSET
    role = np.full(len(truth), IGNORED_ROLES[protocol.ignored_objects], np.uint8)
    role[is_crowd], role[is_group] = REUSABLE, GROUP
    return Objects(
        protocol=protocol,
        table=truth,
        subsets=subsets,
        uncounted=uncounted,
        unmatchable=uncounted | treated("missed") * np.uint8(IN_NO_SUBSET),
        role=role,
        is_crowd=is_crowd,
        index=index_table(truth, is_crowd=is_crowd),
        shapes=shape.prepare(truth, is_crowd, protocol),
        kept_images=kept_images,
        kept_classes=kept_classes,
        verified=verified,
        not_exhaustive=not_exhaustive,
    )


def as_one_class(table: Table, protocol: Protocol) -> Table:
    """Rows go by their former class first, which is how pycocotools breaks ties here."""
    if (is_unscored := in_unscored_class(table, protocol, None)) is not None:
        table = table.take(~is_unscored)
    table = table.take(np.argsort(table.label, kind="stable"))
    return replace(table, classes=ONE_CLASS, label=np.zeros(len(table), np.int32))


def _without_dropped(truth: Table, protocol: Protocol, images: Bools | None, classes: Bools | None) -> Table:
    keep = ~(truth.crowd & (protocol.crowd == "drop") | truth.difficult & (protocol.difficult == "drop"))
    if protocol.empty_boxes == "drop-all":
        keep &= truth.areas() > 0
    if protocol.duplicate_objects == "drop":
        keep[survey(truth, shape_of(protocol).held_as or "rotated").repeats] = False
    if protocol.regions == "delete":
        keep &= ~half_covered(truth, truth.images)
    if images is not None:
        keep &= images[truth.image]
    if classes is not None and not protocol.scored_classes:
        keep &= classes[truth.label]
    return truth if keep.all() else truth.take(keep)
