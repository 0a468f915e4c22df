"""CSV with a row per box, then a row with blanks for each image and each class that has no box."""

from typing import Any

import numpy as np

from harness.core.arrays import Array
from harness.core.settings import Reading
from harness.core.shapes import CORNER_COLUMNS
from harness.core.table import Table
from harness.formats.writing import category_ids, require_sizes
from harness.support.atomic import Content
from harness.support.csv_text import csv_pieces


def write(table: Table, _: Reading) -> dict[str, Content]:
    require_sizes(table, "csv", in_fractions=False)
    images, classes = table.images, table.classes
    lone_images, lone_classes = (
        np.setdiff1d(np.arange(len(rows)), used) for rows, used in ((images, table.image), (classes, table.label))
    )
    image = np.concatenate([table.image, lone_images, np.full(len(lone_classes), -1)])
    label = np.concatenate([table.label, np.full(len(lone_images), -1), lone_classes])

    def padded(column: Array, blank: float = np.nan) -> Array:
        return np.concatenate([column, np.full(len(image) - len(table), blank)])

    legends: dict[str, Any] = {
        "image": images.named and images.names,
        "image_id": images.ids,
        "class": (classes.named or not classes.ids) and classes.names,
        "category_id": (classes.named or classes.ids) and category_ids(classes),
    }
    legends = {
        name: legend for name, legend in legends.items() if legend or (name in ("image", "class") and not len(table))
    }
    columns = {name: image if name.startswith("image") else label for name in legends}
    columns |= dict(zip(("x", "y", "width", "height"), map(padded, table.box.T), strict=True))
    if table.quads:
        columns |= dict(zip(CORNER_COLUMNS, map(padded, table.quads.corners.reshape(-1, 8).T), strict=True))
    columns |= {
        name: padded(values) for name, values in (("score", table.score), ("area", table.area)) if values is not None
    }
    for name, flagged in (("crowd", table.crowd), ("difficult", table.difficult)):
        if flagged.any():
            columns[name], legends[name] = padded(flagged, -1), (0, 1)
    if not np.isnan(images.sizes).all():
        columns["image_width"], columns["image_height"] = np.vstack([images.sizes, [np.nan, np.nan]])[image].T
    return {"": csv_pieces(columns, {name: legend or () for name, legend in legends.items()})}
