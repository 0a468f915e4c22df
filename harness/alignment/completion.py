"""Giving every row a box in pixels, where the file has fractions, or only a mask or keypoints."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.boxes import to_pixels, unsized_images
from harness.core.flags import NO_MASK, UNBOXED
from harness.core.options import Reading
from harness.core.table import Table
from harness.findings import InputError


def picture_folders(table: Table, reading: Reading) -> list[Path]:
    from harness.formats.pictures import usual_picture_folders

    if reading.images:
        return [reading.images]
    return [] if table.source.in_memory else usual_picture_folders(Path(table.source.path), table.source.split)


def with_picture_sizes(table: Table, reading: Reading) -> Table:
    """Sizes that the annotations lack, from pictures that were named or lie in a usual place."""
    if not np.isnan(table.images.sizes).any() or not table.images.named:
        return table
    from harness.formats.pictures import with_sizes

    with suppress(*([] if reading.images or table.normalized else [InputError])):  # pictures may never be needed
        return replace(table, images=with_sizes(table.images, picture_folders(table, reading)))
    return table


def in_pixels(table: Table) -> Table:
    """Fractions stay fractions unless every image with a box has a size."""
    if not table.normalized or len(unsized_images(table)):
        return table
    return replace(
        table,
        box=to_pixels(table.box, table.images.sizes, table.image),
        normalized=False,
        rivals=tuple(map(in_pixels, table.rivals)),
    )


def with_boxes(table: Table) -> Table:
    """Boxes around masks and keypoints. As in pycocotools, the first row decides whether areas are the masks'."""
    if (table.masks is None and table.keypoints is None) or not (unboxed := table.flagged(UNBOXED)).any():
        return table
    from harness.geometry.keypoints import extents
    from harness.geometry.masks import measure, rasterize

    box, area = table.box.copy(), np.full(len(table), np.nan)
    has_mask = np.zeros(len(table), bool) if table.masks is None else table.masks.kind != NO_MASK
    if len(rows := np.flatnonzero(has_mask & (unboxed | unboxed[0]))):
        masked = table if len(rows) == len(table) else table.take(rows)
        area[rows], around = measure(masked, rasterize(masked))
        box[rows[unboxed[rows]]] = around[unboxed[rows]]
    if len(rows := np.flatnonzero(unboxed & ~has_mask)):
        box[rows] = extents(table.take(rows))
    if table.area is not None:
        return replace(table, box=box, area=np.where(np.isnan(table.area), area, table.area))
    return replace(table, box=box, area=area if unboxed[0] and has_mask[0] else None)


def completed(table: Table, reading: Reading) -> Table:
    """A table that stands on its own, with no other to take sizes from."""
    return with_boxes(in_pixels(with_picture_sizes(table, reading)))
