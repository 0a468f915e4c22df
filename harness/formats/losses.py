"""What a table has that a format cannot hold."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.core.flags import IGNORE
from harness.core.protocols import BENCHMARKS
from harness.core.table import REGIONS, Table
from harness.findings import Finding, counted, note, warning
from harness.formats import writers
from harness.formats.writing import image_ids_of
from harness.geometry import SHAPES


def losses(table: Table, target: str) -> Iterator[Finding]:
    classes, is_truth = table.classes, table.score is None
    is_alphabetical = list(classes.names) == sorted(classes.names) and len(np.unique(table.label)) == len(classes)
    ordinary = "become ordinary objects, which changes scores"
    facts: dict[str, tuple[Any, str]] = {
        "crowd": (table.crowd.sum(), f"crowd flags: {{}} {ordinary}"),
        "difficult": (table.difficult.sum(), f"difficult flags: {{}} {ordinary}"),
        "ignore": (table.flagged(IGNORE).sum(), f"ignore flags: {{}} {ordinary}"),
        **{
            name: (column.present().sum(), f"{SHAPES[name].plural}: {{}} keep only their box")
            for name, column in table.shapes.items()
        },
        **writers()[target].shape_losses(table),
        "area": (
            (np.abs(table.areas() - table.box_areas()) > 1e-6).sum(),
            "stored areas: {} get their box's or mask's, which can change their size band",
        ),
        "ids": (
            is_truth and bool(table.images.ids or classes.ids),
            "image and category ids: predictions must then name images by file stem",
        ),
        "sizes": (
            is_truth and not np.isnan(table.images.sizes).all(),
            "image sizes: put the pictures in `images` beside `labels`, or pass --images",
        ),
        "class-list": (
            is_truth and classes.named and not is_alphabetical,
            "the class list: its order and any unused classes are lost, so numbered predictions need --classes",
        ),
        "image-labels": (table.image_labels is not None, "the labels verified for whole images"),
        "regions": (
            is_truth and REGIONS in table.images.attributes,
            "ignored regions: detections in them will count as false",
        ),
        **{
            protocol.name: (True, f"what {protocol.name} chooses its objects by, so that protocol will not apply")
            for protocol in BENCHMARKS
            if protocol.name == table.source.benchmark and table.attributes.keys() & set(protocol.summary.attributes)
        },
    }
    if table.keypoints and table.source.sigmas and "keypoints" in writers()[target].holds:
        sigmas = ",".join(f"{sigma:.10g}" for sigma in table.source.sigmas)
        facts["sigmas"] = (True, f"the keypoints' sigmas: pass --sigmas {sigmas} to score by them")
    if table.quads and table.source.row == "polygon":  # Its masks are the same four points.
        facts.pop("mask", None)
    for fact, (count, what) in facts.items():
        if count and fact not in writers()[target].holds:
            yield warning(
                "not-kept", f"{target} cannot hold {what.format(counted(int(count), 'annotation'))}.", int(count)
            )
    if target == "coco" and not is_truth and isinstance(image_ids_of(table.images), range):
        message = "The images have no ids, so they were numbered in order. Convert the ground truth to coco as well."
        yield note("images-numbered", message)
