"""What about a protocol and its data together makes a score mean less than it seems to."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.core.flags import UNBOXED
from harness.core.protocols import Protocol
from harness.evaluation.matching import Outcomes
from harness.evaluation.objects import Objects
from harness.findings import Finding, counted, listed, quoted, warning
from harness.geometry import SHAPES, needs_shapes

MANY_OBJECTS = 20  # A model that knows a class with so many objects is all but sure to predict it.


def check_outcomes(outcomes: Outcomes, protocols: Sequence[Protocol]) -> Iterator[Finding]:
    """`protocols` are all those of the run."""
    protocol, table, objects = outcomes.protocol, outcomes.detections.table, outcomes.object_counts()[0]
    if not len(table):
        return
    path, ranked = table.source.path, np.diff(outcomes.detections.ranking.starts)
    if table.score is not None and protocol.min_score is not None and table.score.max() < protocol.min_score:
        message = (
            f"{path}: its highest score is {table.score.max():g}, so --min-score {protocol.min_score:g} leaves none."
        )
        yield warning("no-detections", message)
    elif (rows := np.flatnonzero((ranked == 0) & (objects >= MANY_OBJECTS)).tolist()) and not protocol.verified:
        names = listed([f"{quoted(table.classes.names[row])} ({counted(int(objects[row]), 'object')})" for row in rows])
        message = (
            f"{path} has no detection of {names}. Such a class scores 0 and counts in the mean. "
            "Is a file or a name missing? --only-classes scores a subset."
        )
        yield warning("unpredicted-classes", message, len(rows))
    if table.score is not None and (cap := protocol.max_dets_per_class):
        yield from _check_class_cap(path, np.bincount(table.label, minlength=len(objects))[objects > 0], cap)
    if table.shapes and table.flags[0] & UNBOXED and not any(map(needs_shapes, protocols)):
        shapes = SHAPES[next(iter(table.shapes))].plural
        message = f"{path} has {shapes} and no boxes, so the boxes around them were scored. To score the {shapes}, pass"
        yield warning("boxes-from-shapes", f"{message} --protocol coco-{shapes}.")


def _check_class_cap(path: str, counts: np.ndarray, cap: int) -> Iterator[Finding]:
    if short := int((counts < cap).sum()):
        message = (
            f"{path}: {counted(short, 'class')} with fewer than {cap:,} detections. Fixed AP expects that many of "
            "each; results that were already capped per image cannot reproduce it."
        )
        yield warning("few-per-class", message, short)


def check_caps(objects: Objects) -> Iterator[Finding]:
    protocol, table = objects.protocol, objects.table
    fullest = np.diff(objects.index.image_starts).max()
    # --max-dets stands for the cap per image only where there is none per image and class.
    per_image_option = "--max-dets-per-image" if protocol.max_dets else "--max-dets"
    for cap, classes, where, option in (
        (protocol.max_dets, len(table.classes), "of one class in an image", "--max-dets"),
        (protocol.max_dets_per_image, 1, "in an image", per_image_option),
    ):
        if not cap or cap >= fullest:
            continue
        cells = table.image.astype(np.int64) * classes + table.label % classes
        _, counts = np.unique(cells[objects.counted], return_counts=True)
        if (most := counts.max()) > cap:
            message = (
                f"{table.source.path} has up to {most:,} objects {where}, but {protocol.name} scores only {cap:,} "
                f"detections there, so even a perfect model falls short. Pass {option} {most} or more to lift this."
            )
            yield warning("cap-below-objects", message, int((counts > cap).sum()))
