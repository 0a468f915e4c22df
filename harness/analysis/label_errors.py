"""Likely label errors: confident detections that several models agree on, where nothing is labelled."""

from collections.abc import Mapping

import numpy as np

from harness.analysis.mistakes import BOX_COLUMNS
from harness.core.arrays import factorize
from harness.core.results import Columns
from harness.geometry.pairs import find_pairs, index_boxes

AGREEMENT_IOU = 0.5


def agreed_detections(unlabelled: Mapping[str, Columns]) -> Columns:
    """A row per agreement, with the most confident model's box. Those that most models share come first."""
    model = [name for name, table in unlabelled.items() for _ in table["image"]]
    pooled = {
        key: [value for table in unlabelled.values() for value in table[key]]
        for key in ("image", "class", "score", *BOX_COLUMNS)
    }
    (images, image), (_, label) = factorize(pooled["image"]), factorize(pooled["class"])
    box = np.column_stack([pooled[key] for key in BOX_COLUMNS]).astype(np.float64)
    pairs = find_pairs(index_boxes(image, label, box, len(images)), image, label, box, AGREEMENT_IOU)
    free, groups = np.ones(len(model), bool), []
    for row in np.argsort(-np.array(pooled["score"]), kind="stable").tolist():
        near = pairs.object[pairs.starts[row] : pairs.starts[row + 1]]
        agreeing = sorted({model[other] for other in near[free[near]]})
        if free[row] and len(agreeing) > 1:
            free[near] = False
            groups.append((row, agreeing))
    groups.sort(key=lambda group: -len(group[1]))
    columns = {key: [values[row] for row, _ in groups] for key, values in pooled.items()}
    return columns | {
        "agreeing": [len(names) for _, names in groups],
        "models": [", ".join(names) for _, names in groups],
    }
