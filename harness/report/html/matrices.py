"""The class-by-model and confusion matrices, cut to a size that can be read."""

from collections.abc import Sequence

import numpy as np

from harness.analysis import BACKGROUND
from harness.core.arrays import Floats
from harness.core.results import Entry, Scorecard
from harness.report.grids import points
from harness.support.frozen import frozen

CONFUSION_CLASSES = 20
OTHERS = "(other classes)"


@frozen
class Matrix:
    rows: list[str]
    columns: list[str]
    shade: Floats  # from 0 to 1
    texts: list[list[str]]


def common_classes(card: Scorecard) -> dict[str, int]:
    """The classes with objects and their counts, most first."""
    counts = zip(card.per_class["class"], card.per_class["objects"], strict=True)
    return dict(sorted((pair for pair in counts if pair[1]), key=lambda pair: -pair[1]))


def class_by_model(entries: Sequence[Entry], metric: str, most: int) -> Matrix:
    names = list(common_classes(entries[0].card))[:most]
    values = [entry.card.by_class(metric) for entry in entries]
    shade = np.array([[own.get(name) or 0 for own in values] for name in names])
    texts = [[points(value) for value in row] for row in shade]
    return Matrix(names, [entry.name for entry in entries], shade, texts)


def confusion(card: Scorecard) -> Matrix:
    """The classes with the most objects and detections, shaded by each row's share."""
    table, cells = card.per_class, card.analyses["confusion"]
    weight = np.array(table["objects"]) + np.array(table["FP"])
    in_use = int(np.count_nonzero(weight))
    shown = np.sort(np.argsort(-weight, kind="stable")[: min(CONFUSION_CLASSES, in_use)])
    names = [table["class"][row] for row in shown]
    names += [OTHERS, BACKGROUND] if len(shown) < in_use else [BACKGROUND]
    place = np.full(len(weight) + 1, len(shown))
    place[shown], place[-1] = np.arange(len(shown)), len(names) - 1
    counts = np.zeros((len(names), len(names)), np.int64)
    np.add.at(counts, (place[cells["true"]], place[cells["predicted"]]), cells["count"])
    texts = [[f"{count:,}" if count else "" for count in row] for row in counts.tolist()]
    return Matrix(names, names, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), texts)
