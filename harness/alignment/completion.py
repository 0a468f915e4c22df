"""Giving every row a box in pixels, where the file has fractions, or only another shape."""

from dataclasses import replace

import numpy as np

from harness.core.boxes import in_units, unsized_images
from harness.core.flags import UNBOXED
from harness.core.table import Table
from harness.findings import InputError
from harness.geometry import SHAPES


def in_pixels(table: Table) -> Table:
    """Fractions stay fractions unless every image with a box has a size."""
    if not table.normalized or unsized_images(table):
        return table
    return table.for_each_reading(lambda own: in_units(own, normalized=False))


def with_boxes(table: Table) -> Table:
    """Boxes around the other shapes. As in pycocotools, the first row decides whether areas are the shapes' own."""
    if not table.shapes or not (unboxed := table.flagged(UNBOXED)).any():
        return table
    box, area, pending = table.box.copy(), np.full(len(table), np.nan), unboxed.copy()
    for name, column in table.shapes.items():
        shape = SHAPES[name]
        rows = np.flatnonzero(column.present() & (pending | (unboxed[0] and shape.has_area)))
        if not (len(rows) and shape.bounds):
            continue
        around, own_area = shape.bounds(table if len(rows) == len(table) else table.take(rows))
        box[rows[pending[rows]]] = around[pending[rows]]
        pending[rows] = False
        if own_area is not None:
            area[rows] = own_area
    if pending.any():
        raise InputError.of("missing-shapes", f"{table.locate(np.flatnonzero(pending))}: no box, and no other shape.")
    table = replace(table, box=box)
    if table.area is not None:
        return table.with_area(np.where(np.isnan(table.area), area, table.area))
    return table.with_area(area if unboxed[0] and not np.isnan(area[0]) else None)
