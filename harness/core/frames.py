"""The table's view for people. pandas is slow to import, so only those who ask for a DataFrame load this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.core.arrays import Ints, occurring
from harness.core.flags import IGNORE
from harness.core.shapes import CORNER_COLUMNS
from harness.core.table import REGIONS, Table


def categorical(values: Sequence[Any], codes: Ints) -> Any:
    """Unused values stay among the categories. Values that repeat cannot be categories, and are written out."""
    index = pd.Index(list(values))
    return pd.Categorical.from_codes(codes, index) if index.is_unique else index.take(codes)


def table_to_frame(table: Table) -> pd.DataFrame:
    images, classes = table.images, table.classes
    columns = {"image": categorical(images.names, table.image), "class": categorical(classes.names, table.label)}
    columns |= dict(zip(("x", "y", "width", "height"), table.box.T, strict=True))
    if table.quads:
        columns |= dict(zip(CORNER_COLUMNS, table.quads.corners.reshape(-1, 8).T, strict=True))
    if table.score is not None:
        columns["score"] = table.score
    if not table.normalized and (table.area is not None or not table.quads):  # It would stand in for the quad's own.
        columns["area"] = table.areas()
    columns |= {"crowd": table.crowd, "difficult": table.difficult}
    if (is_ignored := table.flagged(IGNORE)).any():
        columns["ignore"] = is_ignored
    columns |= {name: values for name, values in table.attributes.items() if name not in (*columns, "area")}
    if images.ids:
        columns["image_id"] = categorical(images.ids, table.image)
    if classes.ids:
        columns["category_id"] = categorical(classes.ids, table.label)
    is_sized = ~np.isnan(images.sizes[:, 0])
    if is_sized.any():
        columns["image_width"], columns["image_height"] = images.sizes[table.image].T
    frame = pd.DataFrame(columns)
    is_sized[table.image] = False
    frame.attrs = {
        "box": "xywh-normalized" if table.normalized else "xywh",
        # These two tell later whether rows were filtered away.
        "objects_by_class": dict(
            zip(classes.names, np.bincount(table.label, minlength=len(classes)).tolist(), strict=True)
        ),
        "empty_images": [images.names[row] for row in np.flatnonzero(~occurring(table.image, len(images))).tolist()],
        "empty_image_sizes": {
            images.names[row]: images.sizes[row].tolist() for row in np.flatnonzero(is_sized).tolist()
        },
    }
    if REGIONS in images.attributes:
        by_image = zip(images.names, images.attributes[REGIONS].tolist(), strict=True)
        frame.attrs[REGIONS] = {name: boxes.tolist() for name, boxes in by_image if len(boxes)}
    return frame
