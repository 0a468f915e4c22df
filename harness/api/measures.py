"""The two building blocks, on their own."""

from typing import Any

import numpy as np

from harness.core.arrays import Floats
from harness.core.boxes import to_xywh
from harness.core.options import READING_OPTIONS, RULE_OPTIONS, parse_options
from harness.core.settings import prediction_reading
from harness.evaluation.curves import area_under
from harness.findings import InputError
from harness.formats.tabular.memory import as_boxes, as_floats
from harness.geometry.pairs import iou_matrix


def iou(a: Any, b: Any, box: str = "xywh", voc_pixels: str = "continuous") -> Floats | float:
    """The IoU of every box in `a` with every box in `b`. A single box takes its axis away, so two give a float.

    `box` is the layout: xywh, xyxy, cxcywh or yxyx. `voc_pixels="inclusive"` counts both
    corners' pixels as part of an `xyxy` box.
    """
    reading = prediction_reading(parse_options({"box": box, "voc_pixels": voc_pixels}, READING_OPTIONS))
    first, second = (
        to_xywh(as_boxes(boxes, name), reading.box or "xywh", reading.voc_pixels)
        for name, boxes in (("a", a), ("b", b))
    )
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise InputError.of("not-finite", "A coordinate is NaN or infinite.")
    matrix = iou_matrix(first, second)[tuple(0 if np.shape(boxes) == (4,) else slice(None) for boxes in (a, b))]
    return matrix if matrix.ndim else float(matrix)


def average_precision(precision: Any, recall: Any, method: str = "all-point") -> float:
    """The AP of one curve. Its points may run from the highest score down, or the other way.

    `method` is any value of `--interpolation`, such as all-point, 11-point or 101-point.
    """
    interpolation = parse_options({"interpolation": method}, RULE_OPTIONS).get("interpolation", "all-point")
    precision, recall = as_floats(precision, "precision"), as_floats(recall, "recall")
    are_fractions = all(((values >= 0) & (values <= 1)).all() for values in (precision, recall))
    if precision.ndim != 1 or precision.shape != recall.shape or not are_fractions:
        message = "precision and recall must be equally long lists of numbers from 0 to 1."
        raise InputError.of("malformed-record", message)
    if (np.diff(recall) < 0).any():
        precision, recall = precision[::-1], recall[::-1]
    if (np.diff(recall) < 0).any():
        raise InputError.of("malformed-record", "recall must only rise or only fall. Are the two arguments swapped?")
    return area_under(precision, recall, interpolation)
