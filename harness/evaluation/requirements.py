"""What a protocol needs of a ground truth, and which of its rules cannot be changed."""

import numpy as np

from harness.core.boxes import unsized_images
from harness.core.options import flag
from harness.core.protocols import Protocol
from harness.core.table import Table
from harness.findings import InputError, counted, listed
from harness.geometry import shape_of

# These say how detections choose among objects, so they mean nothing where the objects choose.
BY_DETECTION_RULES = ("matching", "iou_ties", "ignored_objects", "class_agnostic")


def require_fitting(truth: Table, protocol: Protocol) -> None:
    path = truth.source.path
    columns = {name: truth.attributes.get(name, np.nan) for name in protocol.summary.attributes}
    if lacking := [name.replace("_", " ") for name, column in columns.items() if np.isnan(column).any()]:
        message = f"{path} lacks what {protocol.name} chooses its objects by: {listed(lacking)}."
        raise InputError.of(
            "protocol-does-not-apply", f"{message} Pass the benchmark's own files, or another protocol."
        )
    if protocol.matcher == "by-object" and (changed := protocol.overrides().keys() & set(BY_DETECTION_RULES)):
        message = f"{protocol.name} has a matcher of its own, to which {flag(min(changed))} does not apply."
        raise InputError.of("protocol-does-not-apply", message)
    if truth.normalized and (shape_of(protocol).needs_pixels or protocol.clips_boxes):
        require_sizes(truth, protocol)


def require_sizes(table: Table, protocol: Protocol) -> None:
    """Of the images that have a box."""
    if unsized := unsized_images(table):
        message = (
            f"{table.source.path}: {protocol.name} works in the pixels of each image, and the size of "
            f"{counted(len(unsized), 'image')} is unknown: {listed(unsized)}. Pass --images DIR with the pictures."
        )
        raise InputError.of("missing-sizes", message)
