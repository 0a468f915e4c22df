"""KITTI: rows of `type truncated occluded alpha x1 y1 x2 y2`, seven values in 3D and, in results, a score."""

from dataclasses import replace

import numpy as np

from harness.core.settings import Reading
from harness.core.summaries import OCCLUSION, TRUNCATION
from harness.core.table import Table
from harness.formats.benchmarks.per_image import read_image_rows, with_regions
from harness.formats.build import classes_of_labels
from harness.formats.folders import Folder

NUMBERS = 14
REGION = "dontcare"


def read(folder: Folder, reading: Reading) -> Table:
    found = read_image_rows(folder, reading, "kitti", "xyxy", label_at=0)
    rows = found.rows
    has_scores = bool(np.mean(rows.length > NUMBERS) > 0.5) if len(rows) else reading.side == "predictions"
    fields = f"a type and {NUMBERS} numbers{', and then a score' * has_scores}"
    found.require(rows.length == NUMBERS + has_scores, f"expected {fields}")

    # Types are compared without case, so each takes its commonest spelling.
    by_count = np.argsort(np.bincount(rows.label), kind="stable").tolist()
    usual = {rows.labels[code].casefold(): rows.labels[code] for code in by_count}
    is_region = np.array([label.casefold() == REGION for label in rows.labels], bool)
    classes, places = classes_of_labels([usual[label.casefold()] for label in rows.labels], numbered=False)
    score = rows.last() if has_scores else None
    table = found.table(replace(classes, ignores_case=True), places[rows.label], rows.columns(3, 4), score)
    if not has_scores:
        table = replace(table, attributes=dict(zip((TRUNCATION, OCCLUSION), rows.columns(0, 2).T.copy(), strict=True)))
    is_kept = np.ones(len(classes), bool)
    is_kept[places[is_region]] = False
    return with_regions(table, is_region[rows.label]).in_classes(is_kept)
