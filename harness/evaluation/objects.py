"""The ground truth as a protocol sees it. Made once, and shared by all the models."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Bools
from harness.core.boxes import grown
from harness.core.flags import IGNORE
from harness.core.protocols import CrowdRule, Protocol, Subset
from harness.core.table import Classes, Table
from harness.evaluation._matching import COMPETES, GROUP, REUSABLE
from harness.evaluation.image_labels import ImageClasses, verified_classes, with_ancestors
from harness.evaluation.scope import classes_in_scope, images_in_scope
from harness.evaluation.subsets import IN_NO_SUBSET, outside_bits, subsets_of
from harness.geometry import SHAPES
from harness.geometry.pairs import ObjectIndex, index_table
from harness.geometry.survey import survey
from harness.support.frozen import frozen, lazy

IGNORED_ROLES = {"used-once": 0, "reusable": REUSABLE, "compete": REUSABLE | COMPETES}
ONE_CLASS = Classes(["object"])


@frozen
class Objects:
    protocol: Protocol
    table: Table
    subsets: tuple[Subset, ...]
    uncounted: Array  # a bit for each subset in which the object is ignored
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
    kept_images, kept_classes = images_in_scope(truth, protocol), classes_in_scope(truth, protocol)
    if predicted_images is not None:
        kept_images = predicted_images if kept_images is None else kept_images & predicted_images
    if protocol.verified == "openimages" and truth.classes.ancestors:
        truth = with_ancestors(truth, truth.classes.ancestors)
    truth = _without_dropped(grown(truth, protocol.size_offset), protocol, kept_images, kept_classes)
    verified, not_exhaustive = verified_classes(truth, protocol)
    if protocol.class_agnostic:
        truth = as_one_class(truth)

    def treated(*treatments: CrowdRule) -> Bools:
        crowds = truth.crowd & (protocol.crowd in treatments)
        return crowds | (truth.difficult & (protocol.difficult in treatments))

    is_group, is_crowd = treated("group"), treated("crowd", "group")
    shape, subsets = SHAPES[protocol.shape], subsets_of(protocol)
    flags = (IGNORE if protocol.ignore_field == "use" else 0) | shape.ignored_flags
    is_ignored = treated("crowd", "ignore") | truth.flagged(flags)
    uncounted = outside_bits(subsets, truth)
    uncounted[is_ignored] = IN_NO_SUBSET
    role = np.full(len(truth), IGNORED_ROLES[protocol.ignored_objects], np.uint8)
    role[is_crowd], role[is_group] = REUSABLE, GROUP

    return Objects(
        protocol=protocol,
        table=truth,
        subsets=subsets,
        uncounted=uncounted,
        role=role,
        is_crowd=is_crowd,
        index=index_table(truth, is_crowd=is_crowd),
        shapes=shape.prepare(truth, is_crowd, protocol),
        kept_images=kept_images,
        kept_classes=kept_classes,
        verified=verified,
        not_exhaustive=not_exhaustive,
    )


def as_one_class(table: Table) -> Table:
    """Rows go by their former class first, which is how pycocotools breaks ties here."""
    table = table.take(np.argsort(table.label, kind="stable"))
    return replace(table, classes=ONE_CLASS, label=np.zeros(len(table), np.int32))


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
