"""Whether a protocol compares the shapes that the two sides have."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from harness.alignment.truth import Truth
from harness.core import summaries
from harness.core.flags import OUTLINED, UNBOXED
from harness.core.protocols import Protocol
from harness.core.table import Table
from harness.findings import Finding, counted, error, warning
from harness.geometry import SHAPES, is_rotated, needs_shapes, shape_of

TILE_NAME = re.compile(r".+__\d+(?:\.\d+)?__\d+___\d+")  # DOTA's tools write the image, the scale, x and y.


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


def _check_bounds(truth: Truth, predictions: Table, are_shapes_scored: bool) -> Iterator[Finding]:
    path, true = predictions.source.path, truth.table
    if leaves_shape_open(truth, predictions):
        masks = ", --shape mask if they are outlines" if true.source.row == "polygon" else ""
        own = f" DOTA's own rules are --protocol {true.source.benchmark}." if true.source.benchmark == "dota" else ""
        message = (
            f"{path} and the ground truth both have rotated boxes. Pass --shape rotated to compare them{masks}, or "
            f"--shape box to compare the upright boxes around them.{own}"
        )
        yield error("shape-not-stated", message)
    elif (is_own := is_rotated(predictions)) or truth.is_rotated:
        if "shape" not in truth.reading.stated_rules:
            sides = ("its boxes are", "the ground truth's") if is_own else ("the ground truth's boxes are", "its own")
            message = "{}: {} rotated and {} are not, so the upright bounds were scored.".format(path, *sides)
            yield warning("boxes-from-shapes", f"{message} --shape box confirms this.")
    elif not are_shapes_scored and predictions.source.row == "polygon" and predictions.flagged(OUTLINED).any():
        message = (
            f"{path} has polygons and no boxes, so the boxes around them were scored. A model's own boxes, which "
            "Ultralytics saves in predictions.json, give other figures. To score the polygons, pass --shape mask."
        )
        yield warning("boxes-from-shapes", message)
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
    if true.quads and all(map(TILE_NAME.fullmatch, true.images.stems)):
        message = f"{path}: its images are named as tiles. Published DOTA figures are for whole images, with the"
        yield warning("tiled-images", f"{message} tiles' detections merged, and are not comparable with these.")
    if shape_of(protocol).held_as == "mask" and protocol.summary == summaries.ULTRALYTICS:
        message = (
            "The mask figures are not those that Ultralytics prints, which cannot be had from files. These compare "
            "masks at the image's own size, and it compares coarser ones at the network's. They can be points apart."
        )
        yield warning("not-their-figure", message)
