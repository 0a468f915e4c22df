"""Sets in which only some classes were verified in each image: LVIS, and Open Images with its class hierarchy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Bools, Ints
from harness.core.protocols import Protocol
from harness.core.table import Table
from harness.findings import InputError
from harness.geometry.pairs import ObjectIndex, candidate_pairs, index_boxes
from harness.geometry.survey import survey
from harness.support.frozen import frozen


@frozen
class ImageClasses:
    """A set of pairs of an image and a class.

    The pairs are indexed as objects without extent, so that the compiled search for a detection's candidates can test
    millions of rows without the GIL, and in no more memory than the pairs take.
    """

    index: ObjectIndex

    @classmethod
    def of(cls, truth: Table, *pair_lists: Ints) -> ImageClasses:
        pairs, classes = np.concatenate(pair_lists).astype(np.int64), len(truth.classes)
        image, label = np.divmod(np.unique(pairs[:, 0] * classes + pairs[:, 1]), classes)
        return cls(
            index_boxes(image.astype(np.int32), label.astype(np.int32), np.zeros((len(image), 4)), len(truth.images))
        )

    def holds(self, table: Table) -> Bools:
        """Whether each row's image and class are such a pair."""
        starts = candidate_pairs(self.index, table, None).starts
        return starts[1:] > starts[:-1]


def _with_relatives(labels: Ints, related: Sequence[Sequence[int]]) -> tuple[Array, Ints]:
    """For each label and each class related to it, itself included: the label's place, and that class."""
    families = [[own, *others] for own, others in enumerate(related)]
    sizes = np.array([len(family) for family in families])
    members = np.array([member for family in families for member in family], np.int32)
    places = np.repeat(np.arange(len(labels)), sizes[labels])
    within = np.arange(len(places)) - np.repeat(np.cumsum(sizes[labels]) - sizes[labels], sizes[labels])
    return places, members[(np.cumsum(sizes) - sizes)[labels[places]] + within]


def with_ancestors(truth: Table, ancestors: Sequence[Sequence[int]]) -> Table:
    """Objects and positive labels also count for the classes above theirs, and negative labels for those below."""
    rows, labels = _with_relatives(truth.label, ancestors)
    expanded = replace(truth.take(rows), label=labels)
    # The challenge's own tool writes files that hold the ancestors' boxes already.
    added, repeats = len(expanded) - len(truth), len(survey(expanded).repeats) - len(survey(truth).repeats)
    truth = truth if added == repeats else expanded
    if truth.image_labels is None:
        return truth
    descendants: list[list[int]] = [[] for _ in ancestors]
    for own, above in enumerate(ancestors):
        for other in above:
            descendants[other].append(own)

    def spread(pairs: Ints, related: Sequence[Sequence[int]]) -> Ints:
        places, classes = _with_relatives(pairs[:, 1], related)
        return np.column_stack([pairs[places, 0], classes])

    known = truth.image_labels
    present, absent = spread(known.present, ancestors), spread(known.absent, descendants)
    return replace(truth, image_labels=replace(known, present=present, absent=absent))


def verified_classes(truth: Table, protocol: Protocol) -> tuple[ImageClasses | None, ImageClasses | None]:
    """The pairs whose detections are scored, and those whose objects are not all labelled."""
    if protocol.verified is None:
        return None, None
    labels = truth.image_labels
    if labels is None and protocol.verified == "lvis":
        raise InputError.of(
            "protocol-does-not-apply",
            f"{truth.source.path}: {protocol.name} needs each image's `neg_category_ids`, as LVIS files have. "
            "For other data use --protocol coco.",
        )
    boxed = np.column_stack([truth.image, truth.label])
    if labels is None:
        return ImageClasses.of(truth, boxed), None
    not_exhaustive = ImageClasses.of(truth, labels.not_exhaustive) if protocol.verified == "lvis" else None
    return ImageClasses.of(truth, boxed, labels.present, labels.absent), not_exhaustive
