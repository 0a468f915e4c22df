"""How two shapes overlap. A shape is one entry of `SHAPES`; matching, analyses and checks follow from it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.arrays import Bools, Floats
from harness.core.flags import NO_KEYPOINTS, OUTLINED
from harness.core.protocols import Protocol
from harness.core.shapes import Masks, Quads, Ragged, ShapeColumn
from harness.core.table import Table
from harness.geometry.pairs import ObjectIndex, Pairs, box_overlaps
from harness.support.deferred import deferred
from harness.support.frozen import frozen


@frozen
class Shape:
    """A table keeps each shape but boxes in `Table.shapes`. Every row also has a box."""

    plural: str
    measure: str  # what a protocol's thresholds are thresholds of
    # Given the objects, which of them are crowds, and the protocol, it checks them and does what all models share.
    prepare: Callable[[Table, Bools, Protocol], Any]
    # Given what was prepared, the objects' index, the detections, which are wanted, and a floor, it finds the pairs.
    overlaps: Callable[[Any, ObjectIndex, Table, Bools | None, float], Pairs]
    held_as: str | None = None  # the name of its entry in `Table.shapes`
    column: type[ShapeColumn] | None = None  # the type of that entry
    # It gives the box around each row's shape, for files without boxes, and the areas if the shape has its own.
    bounds: Callable[[Table], tuple[Floats, Floats | None]] | None = None
    outlines: Callable[[Table], list[list[Floats]]] | None = None  # It gives the lines that draw each row.
    middles: Callable[[Table], Floats] | None = None  # It stands in where the centre of the bounds would mislead.
    has_area: bool = False
    is_scaled_by_area: bool = False  # whether its measure needs each object's stored area
    needs_pixels: bool = True  # whether its measure changes when an image is stretched to a square
    fits: Callable[[Table, Protocol], bool] = lambda predictions, protocol: True  # whether `explain` may try it
    follows_arithmetic: bool = False  # whether it is measured in the protocol's precision, or always in float64
    ignored_flags: int = 0  # those that mark an object which cannot be compared
    coco_type: str | None = None  # pycocotools' name for it, if `--verify` applies
    coco_fields: Callable[[Table, Protocol], dict[str, list[Any]]] = lambda table, protocol: {}


def _of_module(module: str, plural: str, measure: str, **fields: Any) -> Shape:
    functions = {name: deferred(f"geometry.{module}", name) for name in ("prepare", "overlaps", "bounds", "outlines")}
    return Shape(plural, measure, **functions, **fields)  # type: ignore[arg-type]


_ROTATED = _of_module("rotated", "rotated boxes", "IoU", held_as="rotated", column=Quads, has_area=True)
_MASK = _of_module("masks", "masks", "IoU", held_as="mask", column=Masks, has_area=True)

SHAPES: dict[str, Shape] = {
    "box": Shape(
        "boxes",
        "IoU",
        prepare=lambda objects, is_crowd, protocol: protocol,
        overlaps=box_overlaps,
        needs_pixels=False,
        follows_arithmetic=True,
        coco_type="bbox",
    ),
    "rotated": replace(_ROTATED, needs_pixels=False),
    "mask": replace(_MASK, coco_type="segm", coco_fields=deferred("geometry.masks", "coco_fields")),
    "boundary": replace(_MASK, measure="boundary IoU"),
    "keypoints": _of_module(
        "keypoints",
        "keypoints",
        "OKS",
        held_as="keypoints",
        column=Ragged,
        is_scaled_by_area=True,
        fits=deferred("geometry.keypoints", "fits"),
        middles=deferred("geometry.keypoints", "middles"),
        ignored_flags=NO_KEYPOINTS,
        coco_type="keypoints",
        coco_fields=deferred("geometry.keypoints", "coco_fields"),
    ),
}
# These are by shape and by the protocol's measure, where that is not the usual one.
OTHER_MEASURES = {
    ("rotated", "rectangles"): _ROTATED,
    ("rotated", "ultralytics"): replace(_ROTATED, measure="ProbIoU"),
    ("keypoints", "ultralytics"): replace(SHAPES["keypoints"], is_scaled_by_area=False, ignored_flags=0),
}


_has_rotation = deferred("geometry.quads", "has_rotation")


def shape_of(protocol: Protocol) -> Shape:
    return OTHER_MEASURES.get((protocol.shape, protocol.measure)) or SHAPES[protocol.shape]


def needs_shapes(protocol: Protocol) -> bool:
    """Whether it compares more than the boxes, so that `Table.shapes` must be read and signed."""
    return protocol.shape != "box"


def is_rotated(table: Table) -> bool:
    return table.quads is not None and _has_rotation(table.quads.corners)


def with_shape_areas(table: Table, shape: Shape) -> Table:
    """A box that was only made around a shape says little of its size, so the shape's own area is stored for it."""
    if not (shape.has_area and shape.bounds):
        return table
    area = np.full(len(table), np.nan) if table.area is None else table.area.copy()
    if not len(rows := np.flatnonzero(table.flagged(OUTLINED) & np.isnan(area))):
        return table
    area[rows] = shape.bounds(table.take(rows))[1]
    return table.with_area(area)
