"""Other readings of a model's confident boxes, each with what a user would do to get it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.alignment.evidence import Fit
from harness.alignment.resize_fitting import fitted_resizings
from harness.alignment.truth import Truth
from harness.core.arrays import Array, Floats
from harness.core.boxes import from_xywh, is_normalized, reread, to_xywh
from harness.core.flags import OUTLINED
from harness.core.options import Layout
from harness.core.table import Table
from harness.findings import Code
from harness.support.frozen import frozen

UNDO = "Scale the boxes back to the original images when saving them, after taking off any padding"
OVERRULE = "To overrule this, state the layout with --box."
# No option reads these. Each has the places of the left, top, right and bottom among its numbers.
ODD_ORDERS = {
    "left, right, top, bottom": [0, 2, 1, 3],
    "left, bottom, right, top": [0, 3, 2, 1],
    "top, right, bottom, left": [3, 0, 1, 2],
    "top, bottom, left, right": [2, 0, 3, 1],
}


@frozen
class Rival:
    code: Code
    meaning: str
    fix: str
    image: Array
    box: Floats
    truth: Truth | None = None  # if it is the ground truth that is read in another way
    unknowns: int = 0  # how many numbers were fitted to the sample
    is_usual: bool = True  # whether it is a reading that tools are known to write


def unit_of(layout: Layout, sample: Table) -> Floats | float:
    """What 1 in this layout is in the sample's own units."""
    if is_normalized(layout) == sample.normalized:
        return 1.0
    sizes = np.tile(sample.images.sizes[sample.image], 2)
    return sizes if is_normalized(layout) else 1 / sizes


def image_bounds(sample: Table) -> Floats:
    """For each box, the width and height of its image in the sample's own units."""
    return np.broadcast_to(unit_of("xywh-normalized", sample), sample.box.shape)[:, :2]


def as_written(sample: Table) -> Floats:
    source = sample.source
    return from_xywh(sample.box / unit_of(source.box, sample), source.box, source.voc_pixels)


def in_layout(layout: Layout, numbers: Floats, sample: Table, truth: Truth) -> Rival:
    """Overlap cannot tell which side has centres where the other has corners."""
    is_either = layout.startswith("xywh") and sample.source.box.startswith("cxcywh") and _may_be_centres(truth)
    alternative = " Or, if the ground truth gives centres, --truth-box cxcywh." if is_either else ""
    box = to_xywh(numbers, layout, None if is_normalized(layout) else sample.source.voc_pixels) * unit_of(
        layout, sample
    )
    return Rival("box-layout", f"read as {layout}", f"Pass --box {layout}.{alternative}", sample.image, box)


def _unreadable(meaning: str, box: Floats, sample: Table) -> Rival:
    form = "with x first" if sample.flagged(OUTLINED).any() else f"as {sample.source.box}"
    fix = f"No option reads that, so write them {form}, from the top left."
    return Rival("box-layout", f"read {meaning}", fix, sample.image, box)


def in_odd_orders(numbers: Floats, sample: Table) -> Iterator[Rival]:
    for order, places in ODD_ORDERS.items():
        yield _unreadable(
            f"as {order}", to_xywh(numbers[:, places], "xyxy") * unit_of(sample.source.box, sample), sample
        )


def reflected(sample: Table) -> Iterator[Rival]:
    unit, whole = unit_of(sample.source.box, sample), image_bounds(sample)
    yield _unreadable("with x and y in each other's place", (sample.box / unit)[:, [1, 0, 3, 2]] * unit, sample)
    for axis, meaning in enumerate(("with x counted from the right", "with y counted from the bottom")):
        box = sample.box.copy()
        box[:, axis] = whole[:, axis] - box[:, axis] - box[:, axis + 2]
        yield _unreadable(meaning, box, sample)


def resized(sample: Table, truth: Truth, current: Fit, most_pairs: int, layout: Rival | None = None) -> Iterator[Rival]:
    """`layout` is the one that the sample has been read in, if that is not the stated one."""
    start, fix = f"{layout.meaning} and" if layout else "read", f"{UNDO}. {layout.fix if layout else OVERRULE}"
    if np.isnan(sample.images.sizes[sample.image]).all():
        fix = f"If the images differ in size, this holds for only some: --images DIR gives their sizes. {fix}"
    for own in fitted_resizings(sample, truth, current, most_pairs):
        yield Rival(
            "box-scale", f"{start} as {own.meaning}", fix, sample.image, own.box, None, own.unknowns, own.is_usual
        )


def on_other_images(sample: Table, truth: Truth) -> Iterator[Rival]:
    fix = (
        "The images seem to be numbered from another start; write the ground truth's ids or names. "
        "To overrule this, state the join with --join."
    )
    if len(truth.table.images) <= 3:  # A shift would leave too few images to judge it by.
        return
    for step, word in ((1, "next"), (-1, "previous")):
        yield Rival("image-mismatch", f"each moved to the {word} image", fix, sample.image + step, sample.box)


def _may_be_centres(truth: Truth) -> bool:
    return truth.table.source.box == "xywh" and not truth.reading.box


def on_other_truths(sample: Table, truth: Truth) -> Iterator[Rival]:
    """The mistakes that the images' bounds cannot show: centres of small objects, and any if there are no sizes."""
    true, stated = truth.table, truth.table.source.box
    if truth.reading.box or is_normalized(stated) or true.source.voc_pixels or true.flagged(OUTLINED).any():
        return
    layouts: set[Layout] = {"xywh", "xyxy"} if np.isnan(true.images.sizes).all() else set()
    if _may_be_centres(truth) and not sample.source.box.startswith("cxcywh"):
        layouts.add("cxcywh")
    near = true.take(np.isin(true.image, sample.image))
    if not len(near):
        return
    for layout in sorted(layouts - {stated}):
        meaning, fix = f"against the ground truth read as {layout}", f"Pass --truth-box {layout}."
        other = replace(truth, table=reread(near, layout, None))
        yield Rival("box-layout", meaning, fix, sample.image, sample.box, other)
