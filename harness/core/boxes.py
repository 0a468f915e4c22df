"""The ways that four numbers can describe a box, to and from `x, y, width, height`."""

from dataclasses import replace
from typing import cast

import numpy as np

from harness.core._pixels import clip_boxes, scale_boxes
from harness.core.arrays import Bools, Floats, Ints, occurring
from harness.core.options import Layout, VocPixels
from harness.core.table import Table
from harness.findings import InputError

NORMALIZED = "-normalized"


def is_normalized(layout: Layout) -> bool:
    return layout.endswith(NORMALIZED)


def as_fractions(layout: Layout) -> Layout:
    return cast(Layout, layout + NORMALIZED)


def to_xywh(numbers: Floats, layout: Layout, voc_pixels: VocPixels | None = None) -> Floats:
    """Fractions stay fractions. VOC's inclusive corners count pixels from 1, and both ends belong to the box."""
    order = layout.removesuffix(NORMALIZED)
    if order == "xywh":
        return np.ascontiguousarray(numbers, np.float64)
    box = np.array(numbers[:, [1, 0, 3, 2]] if order == "yxyx" else numbers, np.float64, order="C")
    with np.errstate(invalid="ignore", over="ignore"):  # Numbers that are not finite get their own finding.
        for axis in (0, 1):
            start, size = box[:, axis], box[:, axis + 2]
            if order == "cxcywh":
                start -= size / 2
                continue
            size -= start
            if voc_pixels == "inclusive":
                start -= 1
                size += 1
    return box


def from_xywh(box: Floats, layout: Layout, voc_pixels: VocPixels | None = None) -> Floats:
    order = layout.removesuffix(NORMALIZED)
    numbers = box.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        for axis in (0, 1):  # NumPy is several times as fast on one long column as on rows of two numbers.
            start, size = numbers[:, axis], numbers[:, axis + 2]
            if order == "cxcywh":
                start += size / 2
            elif order != "xywh":
                size += start
                start += voc_pixels == "inclusive"
    return numbers[:, [1, 0, 3, 2]] if order == "yxyx" else numbers


def may_be_radians(angles: Floats) -> bool:
    """No tool writes more than a whole turn either way."""
    return not (np.abs(angles) > 2.01 * np.pi).any()


def _to_pixels(fractions: Floats, sizes: Floats, image: Ints) -> Floats:
    """Rounded to a billionth of a pixel, so that a box 32 pixels wide is 32 again and not 31.999999999999996."""
    pixels = np.empty(fractions.shape)
    scale_boxes(fractions, sizes, image, pixels)
    return pixels


def _to_fractions(pixels: Floats, sizes: Floats, image: Ints) -> Floats:
    return pixels / np.tile(sizes, 2)[image]


def boxes_in_units(table: Table, normalized: bool, sizes: Floats | None = None) -> Floats:
    """The boxes in fractions, or in pixels, by the table's own images' sizes unless others are given."""
    if table.normalized == normalized:
        return table.box
    convert = _to_fractions if normalized else _to_pixels
    return convert(table.box, table.images.sizes if sizes is None else sizes, table.image)


def in_units(table: Table, normalized: bool, sizes: Floats | None = None) -> Table:
    """The same for a whole table, with its other shapes."""
    if table.normalized == normalized:
        return table
    sizes = table.images.sizes if sizes is None else sizes
    factors = 1 / sizes if normalized else sizes
    with np.errstate(over="ignore"):  # Numbers that are not finite get their own finding.
        shapes = {name: column.scaled(factors[table.image]) for name, column in table.shapes.items()}
    return replace(table, box=boxes_in_units(table, normalized, sizes), shapes=shapes, normalized=normalized)


def inside_image(box: Floats, sizes: Floats | float, slack: float) -> Bools:
    """Whether each box is upright and sticks out by at most `slack` of a side. An unknown size holds any box."""
    corner, side = box[:, :2], box[:, 2:]
    with np.errstate(invalid="ignore"):
        is_outside = (side < 0) | (corner < -slack * sizes) | (corner + side > (1 + slack) * sizes) | np.isnan(side)
    return np.logical_not(is_outside.any(axis=1))


def unsized_images(table: Table) -> list[str]:
    """The images that have a box and no size, which stand in the way of going between pixels and fractions."""
    rows = np.flatnonzero(np.isnan(table.images.sizes[:, 0]) & occurring(table.image, len(table.images)))
    return [table.images.names[row] for row in rows.tolist()]


def reread(table: Table, layout: Layout, voc_pixels: VocPixels | None) -> Table:
    """The table as if its file's numbers had been read in another way."""
    source = table.source
    if (layout, voc_pixels) == (source.box, source.voc_pixels):
        return table
    written = in_units(table, normalized=True) if is_normalized(source.box) else table
    voc_pixels = voc_pixels if layout in ("xyxy", "yxyx") else None
    return replace(
        written,
        box=to_xywh(from_xywh(written.box, source.box, source.voc_pixels), layout, voc_pixels),
        normalized=is_normalized(layout),
        source=replace(source, box=layout, voc_pixels=voc_pixels),
        rivals=tuple(reread(rival, layout, voc_pixels) for rival in table.rivals),
    )


def grown(table: Table, offset: float) -> Table:
    """With so many pixels added to every width and height."""
    if not offset:
        return table
    if table.normalized:
        message = f"{table.source.path}: --size-offset is in pixels, and the images' sizes are unknown."
        raise InputError.of("missing-sizes", f"{message} Pass --images DIR with the pictures.")
    return replace(table, box=table.box + np.array([0, 0, offset, offset]))


def clipped(table: Table, sizes: Floats) -> Table:
    """With each box cut to its image, where the size is known. A near corner stops a pixel short of the far edge."""
    box = table.box.copy()
    clip_boxes(box, sizes, table.image)
    return replace(table, box=box)
