"""Boxes that were written without line breaks, which parse as one polygon."""

import numpy as np

from harness.core.arrays import Array, evenly
from harness.core.boxes import inside_image, to_xywh
from harness.core.settings import Reading
from harness.core.table import Source
from harness.findings import Finding, counted, error, warning
from harness.formats.rows.scan import Rows

SAMPLE_ROWS = 200
SLACK = 0.02
# How far apart the boxes start, and how many numbers the last lacks. A class number either runs into the number before
# it or stands on its own, and predictions have a score as well.
SPACINGS = ((4, 0), (5, 1), (5, 0), (6, 1))


def joined_rows(rows: Rows, source: Source, reading: Reading) -> list[Finding]:
    long = np.flatnonzero(rows.length > 6)
    for step, lacking in SPACINGS:
        if not len(long) or ((rows.length[long] + lacking) % step).any():
            continue
        groups = [_boxes(rows.numbers[row], step) for row in long[evenly(len(long), SAMPLE_ROWS)].tolist()]
        if not inside_image(to_xywh(np.vstack(groups), "cxcywh"), 1.0, SLACK).all():
            continue
        is_certain = np.mean([_zigzags(boxes) for boxes in groups]) >= 0.5
        if is_certain or len(long) < len(rows) / 4:  # Where more are long, the labeller drew polygons.
            message = (
                f"{source.locate(int(long[0]))}: {counted(len(long), 'row')} that could be several boxes with no line "
                f"break between them. Add the breaks, or pass {reading.flag('row')} polygon if they are polygons."
            )
            return [(error if is_certain else warning)("joined-rows", message, len(long))]
    return []


def _boxes(numbers: Array, step: int) -> Array:
    return numbers[np.arange(0, len(numbers), step)[:, None] + np.arange(4)]


def _zigzags(boxes: Array) -> bool:
    """Centres and sizes take turns. On an outline, a point lies nearer to the next than to the one after that."""
    points = boxes.reshape(-1, 2)
    to_next, to_second = (np.hypot(*(points - np.roll(points, by, axis=0)).T).sum() for by in (1, 2))
    return bool(to_next > to_second)
