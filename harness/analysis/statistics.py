"""What a dataset holds."""

from typing import Any

import numpy as np

from harness.core.arrays import Array
from harness.core.flags import CROWD, DIFFICULT, IGNORE
from harness.core.protocols import COCO_BANDS
from harness.core.results import Entry
from harness.core.table import Table
from harness.findings import Finding, has_error
from harness.geometry import SHAPES
from harness.support.frozen import frozen

BAND_NAMES = {"s": "small", "m": "medium", "l": "large"}


def dataset_statistics(truth: Table) -> dict[str, Any]:
    """Here an area on the edge of two bands counts in the larger only, so that the bands add up."""
    classes, per_image = len(truth.classes), np.bincount(truth.image, minlength=len(truth.images))

    def count(labels: Array) -> list[int]:
        return np.bincount(labels, minlength=classes).tolist()

    columns = {
        "objects": count(truth.label),
        "images": count(np.unique(truth.image.astype(np.int64) * classes + truth.label) % classes),
    }
    if not truth.normalized:
        band = np.searchsorted([low for _, low, _ in COCO_BANDS[1:]], truth.areas(), "right")
        columns |= {
            BAND_NAMES[name]: count(truth.label[band == index]) for index, (name, _, _) in enumerate(COCO_BANDS)
        }
    for name, bit in (("crowd", CROWD), ("difficult", DIFFICULT), ("ignore", IGNORE)):
        columns[name] = count(truth.label[truth.flagged(bit)])
    columns |= {SHAPES[name].plural: count(truth.label[column.present()]) for name, column in truth.shapes.items()}
    return {
        "reading": truth.source.describe(),
        **{name: sum(values) for name, values in columns.items()},
        "images": len(truth.images),
        "empty_images": int((per_image == 0).sum()),
        "classes": classes,
        "most_objects_in_an_image": int(per_image.max()),
        "per_class": {"class": list(truth.classes.names), **columns},
    }


@frozen
class Inspection:
    """What `check` found."""

    findings: tuple[Finding, ...]  # of the ground truth
    statistics: dict[str, Any] | None  # as they go into the JSON document
    models: list[Entry]

    @property
    def has_error(self) -> bool:
        return has_error(self.findings) or any(has_error(model.card.findings) for model in self.models)
