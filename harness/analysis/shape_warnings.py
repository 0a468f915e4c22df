"""Whether a protocol compares the shapes that the two sides have."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from harness.alignment.truth import Truth
from harness.core import summaries
from harness.core.arrays import Floats, evenly
from harness.core.flags import OUTLINED, UNBOXED
from harness.core.protocols import Protocol
from harness.core.table import Table
from harness.findings import Finding, InputError, counted, error, warning
from harness.geometry import SHAPES, is_rotated, needs_shapes, shape_of

TILE_NAME = re.compile(r".+__\d+(?:\.\d+)?__\d+___\d+")  # DOTA's tools write the image, the scale, x and y.
SAMPLE_ROWS, ENOUGH_ROWS = 100, 10
MANY_OFF = 0.5  # The middle of a shape lies in its box nearly always, even for a weak model.
MANY_BEYOND = 0.02  # A full body may stick out of its image, but only a slip lies wholly outside.


def leaves_shape_open(truth: Truth, predictions: Table) -> bool:
    """Whether both sides are rotated, and no option says what to compare."""
    return "shape" not in truth.reading.stated_rules and truth.is_rotated and is_rotated(predictions)


def check_shapes(
    truth: Truth, predictions: Table, protocol: Protocol, protocols: Sequence[Protocol]
) -> Iterator[Finding]:
    """`protocols` are all those of the run."""
    if not len(predictions):
        return
    shape, path = shape_of(protocol), predictions.source.path
    if protocol.shape == "rotated":
        yield from _check_upright(truth.table, predictions)
        yield from check_crossings(predictions)
    elif protocol.shape == "box":
        yield from _check_bounds(truth, predictions, any(map(needs_shapes, protocols)))
    elif shape.held_as and shape.held_as not in predictions.shapes:
        message = f"{path} has no {shape.plural}, which this protocol needs. --shape box compares the boxes."
        yield error("missing-shapes", message)
    yield from _check_within_boxes(predictions, protocol)
    if protocol.clips_boxes:
        yield from _check_sizes(truth.table, predictions, protocol)


def _check_within_boxes(table: Table, protocol: Protocol) -> Iterator[Finding]:
    """The other checks look at the boxes, so they would pass shapes that are in another frame."""
    shape = shape_of(protocol)
    if not (shape.bounds and table.shapes):
        return
    sample = table.take(evenly(len(table), SAMPLE_ROWS))
    has_shape = np.logical_or.reduce([column.present() for column in sample.shapes.values()])
    sample = sample.take(has_shape & ~sample.flagged(OUTLINED | UNBOXED) & (sample.box[:, 2:] > 0).all(axis=1))
    if len(sample) < ENOUGH_ROWS:
        return
    try:
        middle = shape.middles(sample) if shape.middles else _centres(shape.bounds(sample)[0])
    except InputError:  # Scoring names the fault, with all the rows that have it.
        return
    is_off = (np.abs(middle - _centres(sample.box)) > sample.box[:, 2:] / 2 + 1).any(axis=1)
    if is_off.mean() > MANY_OFF:
        message = (
            f"{table.source.path}: {is_off.mean():.0%} of its {shape.plural} are empty or lie off their own boxes. "
            "Are they in fractions, at the network's size, or with x and y swapped? Save both in the image's pixels."
        )
        yield warning("shapes-off-boxes", message)


def _centres(box: Floats) -> Floats:
    return box[:, :2] + box[:, 2:] / 2


def _check_sizes(true: Table, predictions: Table, protocol: Protocol) -> Iterator[Finding]:
    """Clipping to a size that is too small wipes out objects, and the false detections near them."""
    rows = np.flatnonzero(~true.crowd)
    beyond = rows[(true.box[rows, :2] >= predictions.images.sizes[true.image[rows]]).any(axis=1)]
    if len(beyond) > max(MANY_BEYOND * len(rows), 1):
        message = (
            f"{predictions.source.path}: {protocol.name} clips boxes to their images, and by the sizes that are given "
            f"{counted(len(beyond), 'object')} would lie wholly outside, as in {true.locate(beyond[:1])}. Are they the "
            "network's, or is the height given as the width? Correct them, or pass --images DIR with the pictures."
        )
        yield error("wrong-sizes", message, len(beyond))


def _check_bounds(truth: Truth, predictions: Table, are_shapes_scored: bool) -> Iterator[Finding]:
    path, true, is_own = predictions.source.path, truth.table, is_rotated(predictions)
    if leaves_shape_open(truth, predictions):
        masks = ", --shape mask if they are outlines" if true.source.row == "polygon" else ""
        own = f" DOTA's own rules are --protocol {true.source.benchmark}." if true.source.benchmark == "dota" else ""
        message = (
            f"{path} and the ground truth both have rotated boxes. Pass --shape rotated to compare them{masks}, or "
            f"--shape box to compare the upright boxes around them.{own}"
        )
        yield error("shape-not-stated", message)
    elif (
        not (are_shapes_scored or is_own)
        and predictions.source.row == "polygon"
        and predictions.flagged(OUTLINED).any()
    ):
        message = (
            f"{path} has polygons and no boxes, so the boxes around them were scored. A model's own boxes, which "
            "Ultralytics saves in predictions.json, give other figures. To score the polygons, pass --shape mask."
        )
        yield warning("boxes-from-shapes", message)
    elif is_own or truth.is_rotated:
        if "shape" not in truth.reading.stated_rules:
            sides = ("its boxes are", "the ground truth's") if is_own else ("the ground truth's boxes are", "its own")
            message = "{}: {} rotated and {} are not, so the upright bounds were scored.".format(path, *sides)
            yield warning("boxes-from-shapes", f"{message} --shape box confirms this.")
    elif not are_shapes_scored and predictions.shapes and predictions.flags[0] & UNBOXED:
        name = next(iter(predictions.shapes))
        shapes = SHAPES[name].plural
        message = f"{path} has {shapes} and no boxes, so the boxes around them were scored. To score the {shapes}, pass"
        yield warning("boxes-from-shapes", f"{message} --shape {name}.")


def _check_upright(true: Table, predictions: Table) -> Iterator[Finding]:
    """A side without rotated boxes may have lost its angles on the way."""
    lacks, truth_lacks = (not (table.quads or table.masks) for table in (predictions, true))
    if lacks or truth_lacks:
        whose = "neither side has" if lacks and truth_lacks else f"{'it' if lacks else 'the ground truth'} has no"
        message = f"{predictions.source.path}: {whose} rotated boxes, so upright ones were compared as they are."
        if lacks and predictions.source.format == "yolo":
            message += " In text rows, a rotated box must have its four corners, and not an angle."
        yield warning("upright-boxes", f"{message} --shape box compares the upright bounds of both sides.")


def check_crossings(table: Table) -> Iterator[Finding]:
    from harness.geometry.quads import areas_and_crossings

    if table.quads and len(rows := np.flatnonzero(areas_and_crossings(table.quads.corners)[1])):
        message = (
            f"{table.locate(rows)}: {counted(len(rows), 'rotated box')} whose edges cross. The corners were put in "
            "order round the box; DOTA's devkit takes them as they are, and gives an IoU that means nothing."
        )
        yield warning("crossed-corners", message, len(rows))


def check_true_shapes(true: Table, protocol: Protocol) -> Iterator[Finding]:
    path = true.source.path
    if protocol.shape == "rotated":
        yield from check_crossings(true)
    yield from _check_within_boxes(true, protocol)
    if true.quads and all(map(TILE_NAME.fullmatch, true.images.stems)):
        message = f"{path}: its images are named as tiles. Published DOTA figures are for whole images, with the"
        yield warning("tiled-images", f"{message} tiles' detections merged, and are not comparable with these.")
    if shape_of(protocol).held_as == "mask" and protocol.summary == summaries.ULTRALYTICS:
        message = (
            "The mask figures are not those that Ultralytics prints, which cannot be had from files. These compare "
            "masks at the image's own size, and it compares coarser ones at the network's. They can be points apart."
        )
        yield warning("not-their-figure", message)
