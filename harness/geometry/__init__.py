"""How two shapes overlap. A shape is one entry of `SHAPES`; matching, analyses and checks follow from it."""

from collections.abc import Callable
from typing import Any

from harness.core.arrays import Bools, Floats
from harness.core.flags import NO_KEYPOINTS
from harness.core.protocols import Protocol
from harness.core.shapes import Masks, Ragged, ShapeColumn
from harness.core.table import Table
from harness.geometry.pairs import ObjectIndex, Pairs, box_overlaps
from harness.support.deferred import deferred
from harness.support.frozen import frozen


@frozen
class Shape:
    """A table keeps each shape but boxes in `Table.shapes`, under its name here. Every row also has a box."""

    plural: str
    measure: str  # what a protocol's thresholds are thresholds of
    # Given the objects, which of them are crowds, and the protocol, it checks them and does what all models share.
    prepare: Callable[[Table, Bools, Protocol], Any]
    # Given what was prepared, the objects' index, the detections, which are wanted, and a floor, it finds the pairs.
    overlaps: Callable[[Any, ObjectIndex, Table, Bools | None, float], Pairs]
    column: type[ShapeColumn] | None = None  # the type of its entry in `Table.shapes`
    # It gives the box around each row's shape, for files without boxes, and the areas if the shape has its own.
    bounds: Callable[[Table], tuple[Floats, Floats | None]] | None = None
    has_area: bool = False
    fits: Callable[[Table, Protocol], bool] = lambda predictions, protocol: True  # whether `explain` may try it
    follows_arithmetic: bool = False  # whether it is measured in the protocol's precision, or always in float64
    ignored_flags: int = 0  # those that mark an object which cannot be compared
    coco_type: str | None = None  # pycocotools' name for it, if `--verify` applies
    coco_fields: Callable[[Table, Protocol], dict[str, list[Any]]] = lambda table, protocol: {}


SHAPES: dict[str, Shape] = {
    "box": Shape(
        "boxes",
        "IoU",
        prepare=lambda objects, is_crowd, protocol: protocol,
        overlaps=box_overlaps,
        follows_arithmetic=True,
        coco_type="bbox",
    ),
    "mask": Shape(
        "masks",
        "IoU",
        prepare=deferred("geometry.masks", "prepare"),
        overlaps=deferred("geometry.masks", "overlaps"),
        bounds=deferred("geometry.masks", "bounds"),
        column=Masks,
        has_area=True,
        coco_type="segm",
        coco_fields=deferred("geometry.masks", "coco_fields"),
    ),
    "keypoints": Shape(
        "keypoints",
        "OKS",
        prepare=deferred("geometry.keypoints", "prepare"),
        overlaps=deferred("geometry.keypoints", "overlaps"),
        bounds=deferred("geometry.keypoints", "bounds"),
        fits=deferred("geometry.keypoints", "fits"),
        column=Ragged,
        ignored_flags=NO_KEYPOINTS,
        coco_type="keypoints",
        coco_fields=deferred("geometry.keypoints", "coco_fields"),
    ),
}


def needs_shapes(protocol: Protocol) -> bool:
    """Whether it compares more than the boxes, so that `Table.shapes` must be read and signed."""
    return protocol.shape != "box"
