"""The ways that four numbers can describe a box, to and from `x, y, width, height`."""

from dataclasses import replace

import numpy as np

from harness.core.table import Floats, Ints, Table
from harness.support._arrays import scale_boxes
from harness.support.arrays import occurring

NORMALIZED = "-normalized"


def is_normalized(layout: str) -> bool:
    return layout.endswith(NORMALIZED)


def to_xywh(numbers: Floats, layout: str, voc_pixels: str | None = None) -> Floats:
    """Fractions stay fractions. VOC's inclusive corners count pixels from 1, and both ends belong to the box."""
    shape = layout.removesuffix(NORMALIZED)
    if shape == "xywh":
        return np.ascontiguousarray(numbers, np.float64)
    box = np.array(numbers[:, [1, 0, 3, 2]] if shape == "yxyx" else numbers, np.float64, order="C")
    with np.errstate(invalid="ignore", over="ignore"):  # numbers that are not finite get their own finding
        for axis in (0, 1):
            start, size = box[:, axis], box[:, axis + 2]
            if shape == "cxcywh":
                start -= size / 2
                continue
            size -= start
            if voc_pixels == "inclusive":
                start -= 1
                size += 1
    return box


def from_xywh(box: Floats, layout: str, voc_pixels: str | None = None) -> Floats:
    shape = layout.removesuffix(NORMALIZED)
    numbers = box.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        if shape == "cxcywh":
            numbers[:, :2] += box[:, 2:] / 2
        elif shape != "xywh":
            numbers[:, 2:] += box[:, :2]
            numbers[:, :2] += voc_pixels == "inclusive"
    return numbers[:, [1, 0, 3, 2]] if shape == "yxyx" else numbers


def to_pixels(fractions: Floats, sizes: Floats, image: Ints) -> Floats:
    """Rounded to a billionth of a pixel, so that a box 32 pixels wide is 32 again and not 31.999999999999996."""
    pixels = np.empty(fractions.shape)
    scale_boxes(fractions, sizes, image, pixels)
    return pixels


def to_fractions(pixels: Floats, sizes: Floats, image: Ints) -> Floats:
    return pixels / np.tile(sizes, 2)[image]


def unsized_images(table: Table) -> list[str]:
    """The images that have a box and no size, which stand in the way of going between pixels and fractions."""
    rows = np.flatnonzero(np.isnan(table.images.sizes[:, 0]) & occurring(table.image, len(table.images)))
    return [table.images.names[row] for row in rows.tolist()]


def reread(table: Table, layout: str, voc_pixels: str | None) -> Table:
    """The table as if its file's numbers had been read in another way."""
    source = table.source
    if (layout, voc_pixels) == (source.box, source.voc_pixels):
        return table
    box = table.box
    if is_normalized(source.box) and not table.normalized:
        box = to_fractions(box, table.images.sizes, table.image)
    voc_pixels = voc_pixels if layout in ("xyxy", "yxyx") else None
    return replace(
        table,
        box=to_xywh(from_xywh(box, source.box, source.voc_pixels), layout, voc_pixels),
        normalized=is_normalized(layout),
        source=replace(source, box=layout, voc_pixels=voc_pixels),
        rivals=tuple(reread(rival, layout, voc_pixels) for rival in table.rivals),
    )
