"""The overlap step for boxes, which also finds the candidates for other shapes."""

from collections.abc import Sequence

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints, gathered
from harness.core.protocols import Arithmetic, Protocol
from harness.core.table import Table
from harness.geometry._boxes import box_pairs, index_objects
from harness.support import limits
from harness.support.frozen import frozen
from harness.support.threads import parallel_map, spans

ROWS_PER_TASK = 65_536
ANY_OVERLAP = 5e-324


@frozen
class ObjectIndex:
    """Objects by image, class and left edge, so that a detection meets only those near it."""

    across_classes: bool
    image_starts: Ints
    row: Ints
    label: Ints
    box: Floats
    is_crowd: Array  # the IoU with these is over the detection's own area
    reach: Floats

    def among(self, objects: Bools) -> ObjectIndex:
        kept = np.flatnonzero(objects[self.row])
        columns: list[Array] = [self.row, self.label, self.box, self.is_crowd, self.reach]
        return ObjectIndex(
            self.across_classes,
            np.searchsorted(kept, self.image_starts).astype(np.int32),
            *(column.take(kept, axis=0) for column in columns),
        )


@frozen
class Pairs:
    """Detection `d` overlaps the objects `object[starts[d]:starts[d + 1]]`."""

    starts: Ints
    object: Ints
    iou: Floats

    @classmethod
    def joined(cls, parts: Sequence[Pairs]) -> Pairs:
        """Their detections, one part after another."""
        counts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        require_few_pairs(counts.sum())
        return cls(
            np.cumsum(counts, dtype=np.int32),
            np.concatenate([np.empty(0, np.int32), *(part.object for part in parts)]),
            np.concatenate([np.empty(0), *(part.iou for part in parts)]),
        )

    @property
    def paired(self) -> Array:
        """The detections that overlap something: often few of them."""
        return np.flatnonzero(self.starts[1:] > self.starts[:-1])

    @property
    def detection(self) -> Ints:
        paired = self.paired
        return np.repeat(paired.astype(np.int32), self.starts[paired + 1] - self.starts[paired])

    def where(self, keep: Bools) -> Pairs:
        kept_before = np.concatenate([[0], np.cumsum(keep)]).astype(np.int32)
        return Pairs(gathered(kept_before, self.starts), self.object[keep], self.iou[keep])

    def best(self) -> tuple[Floats, Ints]:
        """Each detection's highest IoU and the first object to have it; 0 and -1 where it overlaps none."""
        counts, paired = np.diff(self.starts), self.paired
        iou, best = np.zeros(len(counts)), np.full(len(counts), -1, np.int32)
        iou[paired] = np.maximum.reduceat(self.iou, self.starts[paired])
        contenders = np.where(self.iou == np.repeat(iou[paired], counts[paired]), self.object, np.iinfo(np.int32).max)
        best[paired] = np.minimum.reduceat(contenders, self.starts[paired])
        return iou, best


def require_few_pairs(count: int) -> None:
    limits.require_within(count, limits.PAIRS, "The predictions", "overlapping pairs of a detection and an object")


def index_boxes(
    image: Ints, label: Ints | None, box: Floats, images: int, is_crowd: Bools | None = None
) -> ObjectIndex:
    """Without labels, the index pairs detections with objects of any class."""
    labels = np.zeros(len(image), np.int32) if label is None else label
    image_starts = np.concatenate([[0], np.cumsum(np.bincount(image, minlength=images))]).astype(np.int32)
    order, reach = np.empty(len(image), np.int32), np.empty(len(image))
    index_objects(image, labels, box, image_starts, order, reach)
    crowds = np.zeros(len(image), bool) if is_crowd is None else is_crowd[order]
    return ObjectIndex(
        label is None, image_starts, order, labels[order], box.take(order, axis=0), crowds.view(np.uint8), reach
    )


def index_table(objects: Table, across_classes: bool = False, is_crowd: Bools | None = None) -> ObjectIndex:
    label = None if across_classes else objects.label
    return index_boxes(objects.image, label, objects.box, len(objects.images), is_crowd)


def find_pairs(
    index: ObjectIndex,
    image: Ints,
    label: Ints | None,
    box: Floats,
    floor: float,
    wanted: Bools | None = None,
    arithmetic: Arithmetic = "float64",
    epsilon: float = 0.0,
) -> Pairs:
    """The pairs whose IoU is at least `floor`. With a floor of 0, all pairs of an image and class, without IoUs."""
    labels = np.zeros(len(image), np.int32) if index.across_classes or label is None else label
    is_wanted = (np.ones(len(image), bool) if wanted is None else wanted).view(np.uint8)
    starts = np.zeros(len(image) + 1, np.int32)
    found = 0

    def pair_up(rows: slice) -> tuple[bytes, bytes]:
        nonlocal found
        pairs = box_pairs(
            image=image[rows],
            label=labels[rows],
            box=box[rows],
            wanted=is_wanted[rows],
            image_starts=index.image_starts,
            object_row=index.row,
            object_label=index.label,
            object_box=index.box,
            object_is_crowd=index.is_crowd,
            reach=index.reach,
            floor=floor,
            in_float32=arithmetic == "float32" and floor > 0,
            epsilon=epsilon,
            most_pairs=limits.PAIRS,
            counts=starts[1:][rows],
        )
        found += len(pairs[0]) // 4
        require_few_pairs(found)
        return pairs

    parts = parallel_map(pair_up, spans(len(image), ROWS_PER_TASK))
    rows = np.frombuffer(b"".join(part[0] for part in parts), np.int32)
    return Pairs(np.cumsum(starts, out=starts), rows, np.frombuffer(b"".join(part[1] for part in parts)))


def box_overlaps(
    protocol: Protocol, index: ObjectIndex, detections: Table, wanted: Bools | None, floor: float
) -> Pairs:
    epsilon = 0.0 if detections.normalized else protocol.iou_epsilon  # It is meant to be tiny beside a pixel.
    return find_pairs(
        index, detections.image, detections.label, detections.box, floor, wanted, protocol.arithmetic, epsilon
    )


def candidate_pairs(index: ObjectIndex, detections: Table, wanted: Bools | None) -> Pairs:
    """Every pair of one image and class, for shapes that may reach beyond their boxes."""
    return find_pairs(index, detections.image, detections.label, detections.box, 0, wanted)


def iou_matrix(first: Floats, second: Floats) -> Floats:
    index = index_boxes(np.zeros(len(second), np.int32), None, second, 1)
    pairs = find_pairs(index, np.zeros(len(first), np.int32), None, first, ANY_OVERLAP)
    matrix = np.zeros((len(first), len(second)))
    matrix[pairs.detection, pairs.object] = pairs.iou
    return matrix
