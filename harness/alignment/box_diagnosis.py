"""Whether another reading of the boxes fits the ground truth so much better that this one must be a mistake."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.alignment import row_checks
from harness.alignment.evidence import Fit, chance_of_at_least, gains, is_better, measure_fit
from harness.alignment.row_checks import FRACTION_LAYOUTS, PIXEL_LAYOUTS, inside_image
from harness.alignment.truth import Truth
from harness.core.boxes import from_xywh, is_normalized, reread, to_xywh
from harness.core.flags import UNBOXED
from harness.core.options import Reading
from harness.core.table import Array, Floats, Table
from harness.findings import Finding, error, warning
from harness.support.frozen import frozen

NETWORK_SIDES = (224, 256, 300, 320, 384, 416, 448, 512, 608, 640, 768, 800, 896, 960, 1024, 1280, 1536)
RESCALE = "Scale the boxes back to the original images when saving them."


@frozen
class _Other:
    """Another reading of the sample."""

    code: str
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
    per_pixel, per_fraction = (1 / sizes, np.ones_like(sizes)) if sample.normalized else (np.ones_like(sizes), sizes)
    numbers = from_xywh(
        sample.box / (per_fraction if is_normalized(source.box) else per_pixel), source.box, source.voc_pixels
    )
    are_tiny = (
        not is_normalized(source.box)
        and row_checks.look_like_fractions(numbers)
        and np.median(truth.table.box[:, 2:]) > 4
    )
    layouts = FRACTION_LAYOUTS if are_tiny or (is_normalized(source.box) and not pixel_rows) else PIXEL_LAYOUTS
    others = [
        _Other(
            "box-layout",
            f"read as {layout}",
            _layout_fix(layout, sample, truth),
            sample.image,
            to_xywh(numbers, layout) * (per_fraction if is_normalized(layout) else per_pixel),
        )
        for layout in layouts
        if layout != source.box
    ]
    must_differ = bool(pixel_rows) or (are_tiny and not reading.box)
    if current.share < 0.6 and not must_differ:
        others += [*_rescaled(sample, sizes), *_on_other_images(sample, truth), *_on_other_truths(sample, truth)]
    fit, other = max(
        ((measure_fit(other.truth or truth, other.image, other.box), other) for other in others),
        key=lambda pair: pair[0].iou.sum(),
    )
    shares = (
        f"{other.meaning}, {fit.share:.0%} of the confident boxes overlap an object; as {source.box}, "
        f"{current.share:.0%}"
    )
    if must_differ:
        problem = (
            f"{pixel_rows}: pixels, where {source.box} has fractions"
            if pixel_rows
            else f"{source.path}: every box is a fraction of a pixel"
        )
        if is_better(fit.iou, current.iou):
            return fit, [error("box-layout", f"{problem}: {shares}. {other.fix}")]
        choices = ", ".join(layouts[:3])
        return current, [
            error("box-layout", f"{problem}. Pass --box with the right one of {choices}, or correct those rows.")
        ]
    if is_better(fit.iou, current.iou, least=0.2 * len(sample)):
        is_tight = fit.share >= 0.8 and np.median(fit.iou) >= 0.85
        is_certain = gains(fit.iou, current.iou) >= 3 and (
            is_tight or _is_beyond_chance(fit, other, other.truth or truth, len(others))
        )
        if is_certain or (is_tight and other.code == "box-layout"):
            is_overruled = other.code == "box-layout" and reading.box and not other.truth
            report = error if is_certain and not is_overruled else warning
            return fit if is_certain else current, [report(other.code, f"{source.path}: {shares}. {other.fix}")]
    return current, _poor_fit(sample, current, others, per_fraction[:, :2])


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
        for side in (side for side in (*NETWORK_SIDES, 1000) if reach * 0.9 <= side <= reach * 3):
            yield other(f"read as pixels of a {side} x {side} input", sample.box * sizes / side)
            yield other(f"read as pixels of a letterboxed {side} x {side} input", sample.box * longest / side - padding)
            yield other(f"read as pixels of an input whose longer side is {side}", sample.box * longest / side)


def _on_other_images(sample: Table, truth: Truth) -> Iterator[_Other]:
    fix = "The images seem to be numbered from another start; write the ground truth's ids or names."
    for step, word in ((1, "next"), (-1, "previous")) if len(truth.table.images) > 3 else ():
        yield _Other("image-mismatch", f"each moved to the {word} image", fix, sample.image + step, sample.box)


def _may_be_centres(truth: Truth) -> bool:
    return truth.table.source.box == "xywh" and not truth.reading.box


def _layout_fix(layout: str, sample: Table, truth: Truth) -> str:
    """Overlap cannot tell which side has centres where the other has corners."""
    is_either = layout.startswith("xywh") and sample.source.box.startswith("cxcywh") and _may_be_centres(truth)
    return f"Pass --box {layout}." + " Or, if the ground truth gives centres, --truth-box cxcywh." * is_either


def _on_other_truths(sample: Table, truth: Truth) -> Iterator[_Other]:
    """The mistakes that the images' bounds cannot show: centres of small objects, and any if there are no sizes."""
    true, stated = truth.table, truth.table.source.box
    if truth.reading.box or is_normalized(stated) or true.source.voc_pixels or true.source.row == "polygon":
        return
    layouts = {"xywh", "xyxy"} if np.isnan(true.images.sizes).all() else set()
    if _may_be_centres(truth) and not sample.source.box.startswith("cxcywh"):
        layouts.add("cxcywh")
    near = true.take(np.isin(true.image, sample.image))
    for layout in sorted(layouts - {stated}) if len(near) else ():
        meaning, fix = f"against the ground truth read as {layout}", f"Pass --truth-box {layout}."
        other = replace(truth, table=reread(near, layout, None))
        yield _Other("box-layout", meaning, fix, sample.image, sample.box, other)


def _is_beyond_chance(fit: Fit, other: _Other, truth: Truth, readings: int) -> bool:
    """Large or dense objects are hit by any box, so the same boxes are also tried on images that are not theirs."""
    occupied = np.flatnonzero(truth.images_with_objects)
    place = np.searchsorted(occupied, other.image)
    steps = {len(occupied) * eighth // 8 for eighth in range(1, 8)} - {0}
    shares = [measure_fit(truth, occupied[(place + step) % len(occupied)], other.box).share for step in steps]
    rate = min(float(np.mean(shares or [0.1])) * 1.5 + 0.03, 1)
    return chance_of_at_least(int((fit.iou > 0).sum()), len(fit.iou), rate) * readings < 1e-4


def _poor_fit(sample: Table, fit: Fit, others: list[_Other], bounds: Floats) -> list[Finding]:
    if len(sample) < 10 or fit.share >= 0.05:
        return []
    hint = "No other layout, scale or image order fits clearly better, so this may simply be a weak model."
    if (outside := np.mean(~inside_image(sample.box, bounds))) >= 0.3:
        fitting = [
            other
            for other in others
            if other.code == "box-layout" and not other.truth and inside_image(other.box, bounds).all()
        ]
        hint = f"{outside:.0%} of them are inverted or outside their image" + (
            f"; {fitting[0].meaning}, none are. If that is meant: {fitting[0].fix}" if fitting else "."
        )
    return [
        warning(
            "poor-fit", f"{sample.source.path}: only {fit.share:.0%} of the confident boxes overlap an object. {hint}"
        )
    ]
