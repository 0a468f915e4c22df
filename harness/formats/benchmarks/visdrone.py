"""VisDrone: rows of `x,y,w,h,score,class,truncation,occlusion`. In labels, a score of 0 marks what is ignored."""

from dataclasses import replace

import numpy as np

from harness.core.flags import CROWD
from harness.core.settings import Reading
from harness.core.summaries import OCCLUSION, TRUNCATION
from harness.core.table import Classes, Table
from harness.formats.benchmarks.per_image import read_image_rows, with_regions
from harness.formats.folders import Folder

# They are numbered from 1, after the ignored regions.
CLASSES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor others".split()
REGION = "ignored region"


def read(folder: Folder, reading: Reading) -> Table:
    found = read_image_rows(folder, reading, "visdrone", "xywh", label_at=None)
    rows = found.rows
    found.require(rows.are_numbers(8), "expected the eight numbers `x,y,w,h,score,class,truncation,occlusion`")
    score, number, truncation, occlusion = rows.columns(4, 4).T
    found.require(np.isin(number, range(len(CLASSES) + 1)), f"expected a class from 0 to {len(CLASSES)}")
    label = number.astype(np.int32)

    is_results = not np.isin(score, (0, 1)).all() or bool(len(rows) and (truncation == -1).all())
    if is_results or reading.side == "predictions":
        classes = Classes([REGION, *CLASSES], ids=range(len(CLASSES) + 1))
        table = found.table(classes, label, rows.columns(0, 4), score)
        return replace(table, source=replace(table.source, is_results=True))
    table = found.table(Classes(CLASSES, ids=list(range(1, len(CLASSES) + 1))), label - 1, rows.columns(0, 4), None)
    attributes = {TRUNCATION: truncation.copy(), OCCLUSION: occlusion.copy()}
    return with_regions(replace(table, flags=(score == 0) * np.uint8(CROWD), attributes=attributes), label == 0)
