"""Whether another reading of the boxes fits the ground truth so much better that this one must be a mistake."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.alignment import row_checks
from harness.alignment.evidence import Fit, chance_of_at_least, gains, is_better, measure_fit
from harness.alignment.row_checks import FRACTION_LAYOUTS, PIXEL_LAYOUTS, fits_image
from harness.alignment.truth import Truth
from harness.core.arrays import Array, Floats
from harness.core.boxes import from_xywh, is_normalized, reread, to_xywh
from harness.core.flags import UNBOXED
from harness.core.options import Layout
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Code, Finding, error, warning
from harness.support.frozen import frozen

NETWORK_SIDES = (224, 256, 300, 320, 384, 416, 448, 512, 608, 640, 768, 800, 896, 960, 1024, 1280, 1536)
GOOD_FIT = 0.6  # Boxes at a wrong scale or on wrong images never overlap this share of the time.
LEAST_GAIN = 0.2  # A reading that mends a smaller share of the boxes has only been lucky with a few.
TIGHT_SHARE, TIGHT_IOU = 0.8, 0.85  # Chance gives loose overlaps, never tight ones on most boxes.
ENOUGH_GAINS = 3  # One or two boxes can fit any reading.
FALSE_ALARM = 1e-4  # An error should stop a sound model less often than this.
POOR_FIT = 0.05  # Even an early checkpoint puts this share of its most confident boxes on objects.
ENOUGH_BOXES = 10  # With fewer, a poor fit says nothing.
MANY_OUTSIDE = 0.3  # Detectors that do not clip still keep most of their boxes inside the image.
TINY_OBJECT = 4  # Among objects of so few pixels, a box may truly be about one pixel wide.
RESCALE = "Scale the boxes back to the original images when saving them."


@frozen
class _Other:
    """Another reading of the sample."""

    code: Code
    meaning: str
    fix: str
    image: Array
    box: Floats
    truth: Truth | None = None  # if it is the ground truth that is read in another way


def diagnose_boxes(sample: Table, truth: Truth, reading: Reading, pixel_rows: str | None) -> tuple[Fit, list[Finding]]:
    """The best fit found, and what stands in its way. `pixel_rows` locates fractions that must be pixels."""
    current, source = measure_fit(truth, sample.image, sample.box), sample.source
    if source.row == "polygon" and pixel_rows:
        return current, [row_checks.pixel_polygons(pixel_rows, reading)]
    if not len(sample) or source.row == "polygon" or sample.flagged(UNBOXED).any():
        return current, []
    sizes = np.tile(sample.images.sizes[sample.image], 2)
    numbers = from_xywh(sample.box / _unit(source.box, sample, sizes), source.box, source.voc_pixels)
    are_tiny = (
        not is_normalized(source.box)
        and row_checks.look_like_fractions(numbers)
        and np.median(truth.table.box[:, 2:]) > TINY_OBJECT
    )
    layouts = FRACTION_LAYOUTS if are_tiny or (is_normalized(source.box) and not pixel_rows) else PIXEL_LAYOUTS
    others = [_in_layout(layout, numbers, sample, sizes, truth) for layout in layouts if layout != source.box]
    if pixel_rows:
        return _replace_layout(
            f"{pixel_rows}: pixels, where {source.box} has fractions", sample, current, others, truth, layouts
        )
    if are_tiny and not reading.box:
        return _replace_layout(
            f"{source.path}: every box is a fraction of a pixel", sample, current, others, truth, layouts
        )
    if current.share < GOOD_FIT:
        others += [*_rescaled(sample, sizes), *_on_other_images(sample, truth), *_on_other_truths(sample, truth)]
    bounds = _unit("xywh-normalized", sample, sizes)[:, :2]
    return _better_reading(sample, current, others, truth, reading) or (
        current,
        _poor_fit(sample, current, others, bounds),
    )


def _unit(layout: Layout, sample: Table, sizes: Floats) -> Floats:
    """What 1 in this layout is in the sample's own units."""
    if is_normalized(layout) == sample.normalized:
        return np.ones_like(sizes)
    return sizes if is_normalized(layout) else 1 / sizes


def _in_layout(layout: Layout, numbers: Floats, sample: Table, sizes: Floats, truth: Truth) -> _Other:
    box = to_xywh(numbers, layout) * _unit(layout, sample, sizes)
    return _Other("box-layout", f"read as {layout}", _layout_fix(layout, sample, truth), sample.image, box)


def _best(others: list[_Other], truth: Truth) -> tuple[Fit, _Other]:
    fits = [(measure_fit(other.truth or truth, other.image, other.box), other) for other in others]
    return max(fits, key=lambda pair: pair[0].iou.sum())


def _evidence(other: _Other, fit: Fit, sample: Table, current: Fit) -> str:
    return (
        f"{other.meaning}, {fit.share:.0%} of the confident boxes overlap an object; as {sample.source.box}, "
        f"{current.share:.0%}. {other.fix}"
    )


def _replace_layout(
    problem: str, sample: Table, current: Fit, others: list[_Other], truth: Truth, layouts: Sequence[Layout]
) -> tuple[Fit, list[Finding]]:
    """The present layout cannot be right, so it is an error whether or not another fits."""
    fit, other = _best(others, truth)
    if is_better(fit.iou, current.iou):
        return fit, [error("box-layout", f"{problem}: {_evidence(other, fit, sample, current)}")]
    fix = f"Pass --box with the right one of {', '.join(layouts[:3])}, or correct those rows."
    return current, [error("box-layout", f"{problem}. {fix}")]


def _better_reading(
    sample: Table, current: Fit, others: list[_Other], truth: Truth, reading: Reading
) -> tuple[Fit, list[Finding]] | None:
    """An error if another reading is certain, a warning if it is likely or an option overrules it, and else None."""
    fit, other = _best(others, truth)
    if not is_better(fit.iou, current.iou, least=LEAST_GAIN * len(sample)):
        return None
    message = f"{sample.source.path}: {_evidence(other, fit, sample, current)}"
    is_layout, is_tight = other.code == "box-layout", fit.share >= TIGHT_SHARE and np.median(fit.iou) >= TIGHT_IOU
    has_enough = gains(fit.iou, current.iou) >= ENOUGH_GAINS
    if has_enough and (is_tight or _is_beyond_chance(fit, other, other.truth or truth, len(others))):
        is_overruled = is_layout and reading.box and not other.truth
        return fit, [(warning if is_overruled else error)(other.code, message)]
    return (current, [warning(other.code, message)]) if is_tight and is_layout else None


def _rescaled(sample: Table, sizes: Floats) -> Iterator[_Other]:
    def other(meaning: str, box: Floats) -> _Other:
        return _Other("box-scale", meaning, RESCALE, sample.image, box)

    for factor in (2, 0.5, 4, 0.25):
        yield other(f"multiplied by {factor}", sample.box * factor)
    longest = sizes.max(axis=1, keepdims=True)
    padding = (longest - sizes) / 2 * [1, 1, 0, 0]
    if is_normalized(sample.source.box):
        unit = 1 / sizes if sample.normalized else 1
        yield other("read as fractions of a padded square", (sample.box / sizes / unit * longest - padding) * unit)
    elif not sample.normalized:
        reach = np.median(np.sort((sample.box[:, :2] + sample.box[:, 2:]).max(axis=1))[-5:])
        yield other("read as percent of the image", sample.box * sizes / 100)
        # Boxes may stick out of the input a little, or stay within a third of it.
        sides = [side for side in (*NETWORK_SIDES, 1000) if reach * 0.9 <= side <= reach * 3]
        for side in sides:
            yield other(f"read as pixels of a {side} x {side} input", sample.box * sizes / side)
            yield other(f"read as pixels of a letterboxed {side} x {side} input", sample.box * longest / side - padding)
            yield other(f"read as pixels of an input whose longer side is {side}", sample.box * longest / side)


def _on_other_images(sample: Table, truth: Truth) -> Iterator[_Other]:
    fix = "The images seem to be numbered from another start; write the ground truth's ids or names."
    if len(truth.table.images) <= 3:  # A shift would leave too few images to judge it by.
        return
    for step, word in ((1, "next"), (-1, "previous")):
        yield _Other("image-mismatch", f"each moved to the {word} image", fix, sample.image + step, sample.box)


def _may_be_centres(truth: Truth) -> bool:
    return truth.table.source.box == "xywh" and not truth.reading.box


def _layout_fix(layout: Layout, sample: Table, truth: Truth) -> str:
    """Overlap cannot tell which side has centres where the other has corners."""
    is_either = layout.startswith("xywh") and sample.source.box.startswith("cxcywh") and _may_be_centres(truth)
    alternative = " Or, if the ground truth gives centres, --truth-box cxcywh." if is_either else ""
    return f"Pass --box {layout}.{alternative}"


def _on_other_truths(sample: Table, truth: Truth) -> Iterator[_Other]:
    """The mistakes that the images' bounds cannot show: centres of small objects, and any if there are no sizes."""
    true, stated = truth.table, truth.table.source.box
    if truth.reading.box or is_normalized(stated) or true.source.voc_pixels or true.source.row == "polygon":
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
        yield _Other("box-layout", meaning, fix, sample.image, sample.box, other)


def _is_beyond_chance(fit: Fit, other: _Other, truth: Truth, readings: int) -> bool:
    """Large or dense objects are hit by any box, so the same boxes are also tried on images that are not theirs."""
    occupied = np.flatnonzero(truth.images_with_objects)
    place = np.searchsorted(occupied, other.image)
    steps = {len(occupied) * eighth // 8 for eighth in range(1, 8)} - {0}
    shares = [measure_fit(truth, occupied[(place + step) % len(occupied)], other.box).share for step in steps]
    # Seven trials give only a rough rate, so it is taken generously.
    rate = min(float(np.mean(shares or [0.1])) * 1.5 + 0.03, 1)
    return chance_of_at_least(int((fit.iou > 0).sum()), len(fit.iou), rate) * readings < FALSE_ALARM


def _poor_fit(sample: Table, fit: Fit, others: list[_Other], bounds: Floats) -> list[Finding]:
    if len(sample) < ENOUGH_BOXES or fit.share >= POOR_FIT:
        return []
    hint = "No other layout, scale or image order fits clearly better, so this may simply be a weak model."
    if (outside := np.mean(~fits_image(sample.box, bounds))) >= MANY_OUTSIDE:
        fitting = [
            other
            for other in others
            if other.code == "box-layout" and not other.truth and fits_image(other.box, bounds).all()
        ]
        hint = f"{outside:.0%} of them are inverted or outside their image" + (
            f"; {fitting[0].meaning}, none are. If that is meant: {fitting[0].fix}" if fitting else "."
        )
    return [
        warning(
            "poor-fit", f"{sample.source.path}: only {fit.share:.0%} of the confident boxes overlap an object. {hint}"
        )
    ]
