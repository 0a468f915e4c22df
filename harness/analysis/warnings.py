"""What about a protocol and a model together makes the score mean less than it seems to."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.core.flags import UNBOXED
from harness.core.protocols import Protocol
from harness.evaluation.matching import Outcomes
from harness.findings import Finding, counted, listed, quoted, warning

MANY_OBJECTS = 20  # of a class: a model that knows the class is all but sure to predict it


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
    if table.flags[0] & UNBOXED and all(other.overlap == "box" for other in protocols):
        shapes = "masks" if table.masks else "keypoints"
        message = f"{path} has {shapes} and no boxes, so the boxes around them were scored. To score the {shapes}, pass"
        yield warning("boxes-from-shapes", f"{message} --protocol coco-{shapes}.")


def _check_class_cap(path: str, counts: np.ndarray, cap: int) -> Iterator[Finding]:
    if short := int((counts < cap).sum()):
        message = (
            f"{path}: {counted(short, 'class')} with fewer than {cap:,} detections. Fixed AP expects that many of "
            "each; results that were already capped per image cannot reproduce it."
        )
        yield warning("few-per-class", message, short)
