"""Whether another reading of the boxes fits the ground truth so much better that this one must be a mistake."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.alignment import box_rivals, row_checks
from harness.alignment.box_rivals import Rival
from harness.alignment.contest import Contest, overlaps_by_chance
from harness.alignment.evidence import Fit, first_alike, measure_each, measure_fit
from harness.alignment.row_checks import FRACTION_LAYOUTS, PIXEL_LAYOUTS, fits_image
from harness.alignment.truth import Truth
from harness.core.arrays import Floats
from harness.core.boxes import is_normalized
from harness.core.flags import OUTLINED, UNBOXED
from harness.core.options import Layout
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Doubt, Finding, error, warning

GOOD_FIT = 0.6  # Boxes on wrong images, or in a layout that no option reads, never overlap this share of the time.
FEW_PAIRS, MANY_PAIRS = 1_500, 20_000  # A resizing is estimated from more pairs where the fit is not good.
SOME_LEAD = 1.5  # A reading is named before a simpler one only if it leads by so many standard errors.
POOR_FIT = 0.05  # Even an early checkpoint puts this share of its most confident boxes on objects.
ENOUGH_BOXES = 10  # With fewer, a poor fit says nothing.
MANY_OUTSIDE = 0.3  # Detectors that do not clip still keep most of their boxes inside the image.
TINY_OBJECT = 4  # Among objects of so few pixels, a box may truly be about one pixel wide.


def diagnose_boxes(sample: Table, truth: Truth, reading: Reading, pixel_rows: str | None) -> tuple[Fit, list[Finding]]:
    """The best fit found, and what stands in its way. `pixel_rows` locates fractions that must be pixels."""
    current, source = measure_fit(truth, sample.image, sample.box), sample.source
    if source.row == "polygon" and pixel_rows:
        return current, [row_checks.pixel_polygons(pixel_rows, reading)]
    if not len(sample):
        return current, []
    if sample.flagged(UNBOXED).any():
        return current, _shapes_at_another_scale(sample, truth, current, reading)
    numbers = box_rivals.as_written(sample)
    are_tiny = (
        not is_normalized(source.box)
        and row_checks.look_like_fractions(numbers)
        and np.median(truth.table.box[:, 2:]) > TINY_OBJECT
    )
    layouts = FRACTION_LAYOUTS if are_tiny or (is_normalized(source.box) and not pixel_rows) else PIXEL_LAYOUTS
    others = [] if sample.flagged(OUTLINED).any() else [layout for layout in layouts if layout != source.box]
    in_layouts = [box_rivals.in_layout(layout, numbers, sample, truth) for layout in others]
    contest = _best_contest(sample, numbers, in_layouts, truth, current)
    if pixel_rows:
        return _wrong_unit(
            f"{pixel_rows}: pixels, where {source.box} has fractions", contest, current, layouts, reading
        )
    if are_tiny and not reading.box:
        return _wrong_unit(f"{source.path}: every box is a fraction of a pixel", contest, current, layouts, reading)
    if contest and contest.is_certain:
        return current if contest.rival.truth else contest.fit, [_finding(contest, reading)]
    if contest and contest.rival in in_layouts and contest.mends_most and contest.is_tight(contest.changed):
        return current, [warning("box-layout", f"{source.path}: {contest.evidence()}")]
    return current, _poor_fit(sample, current, in_layouts, truth)


def _best_contest(
    sample: Table, numbers: Floats, in_layouts: list[Rival], truth: Truth, current: Fit
) -> Contest | None:
    """The rival that fits best, since advice from any other would not clear the finding."""
    rivals, is_good = list(in_layouts), current.share >= GOOD_FIT
    if not is_good:
        rivals += [*box_rivals.on_other_images(sample, truth), *box_rivals.on_other_truths(sample, truth)]
        rivals += box_rivals.in_odd_orders(numbers, sample) if in_layouts else ()
        rivals += box_rivals.reflected(sample)
    rivals += box_rivals.resized(sample, truth, current, FEW_PAIRS if is_good else MANY_PAIRS)
    if not rivals:
        return None
    best = Contest(sample, truth, current, _first_of_the_best(rivals, truth))
    if is_good:
        return best
    # The boxes may be in another layout and at another scale as well.
    layouts = [layout for layout in in_layouts if layout is best.rival or best.fit.share < GOOD_FIT]
    twofold = [rival for layout in layouts for rival in _resized_too(layout, sample, truth)]
    return replace(best, rival=_first_of_the_best([best.rival, *twofold], truth)) if twofold else best


def _resized_too(layout: Rival, sample: Table, truth: Truth) -> list[Rival]:
    """The resizing that would be found once the advice to use this layout was followed, if any."""
    reread, fit = replace(sample, box=layout.box), measure_fit(truth, sample.image, layout.box)
    if not (rivals := list(box_rivals.resized(reread, truth, fit, MANY_PAIRS, layout))):
        return []
    best = _first_of_the_best(rivals, truth)
    return [best] if Contest(reread, truth, fit, best).is_certain else []


def _shapes_at_another_scale(sample: Table, truth: Truth, current: Fit, reading: Reading) -> list[Finding]:
    """The bounds of a pose are smaller than its object's box, so only a resizing that mends most is believed."""
    if current.share >= GOOD_FIT / 2 or not (rivals := list(box_rivals.resized(sample, truth, current, MANY_PAIRS))):
        return []
    contest = Contest(sample, truth, current, _first_of_the_best(rivals, truth))
    return [_finding(contest, reading)] if contest.mends_most and contest.is_certain else []


def _first_of_the_best(rivals: list[Rival], truth: Truth) -> Rival:
    overlaps = [measure_each(rival.truth or truth, rival.image, rival.box[None])[0] for rival in rivals]
    return rivals[first_alike(np.array(overlaps), SOME_LEAD)]


def _finding(contest: Contest, reading: Reading) -> Finding:
    rival = contest.rival
    is_overruled = reading.join if rival.code == "image-mismatch" else reading.box and not rival.truth
    return (warning if is_overruled else error)(rival.code, f"{contest.sample.source.path}: {contest.evidence()}")


def _wrong_unit(
    problem: str, contest: Contest | None, current: Fit, layouts: Sequence[Layout], reading: Reading
) -> tuple[Fit, list[Finding]]:
    """The present layout cannot be right, whether or not another fits."""
    report = warning if reading.box else error
    if contest and (contest.is_certain if contest.rival.unknowns else contest.mends_most):
        return contest.fit, [report("box-layout", f"{problem}: {contest.evidence()}")]
    fix = f"Pass --box with the right one of {', '.join(layouts[:3])}, or correct those rows."
    if reading.box or contest is None:
        return current, [report("box-layout", f"{problem}. {fix}")]
    choices = (contest.sample.source.box, *layouts)
    return current, [Doubt("box-layout", "error", f"{problem}. {fix}", option="box", choices=choices)]


def _poor_fit(sample: Table, fit: Fit, in_layouts: list[Rival], truth: Truth) -> list[Finding]:
    if len(sample) < ENOUGH_BOXES or fit.share >= GOOD_FIT / 2:
        return []
    if fit.share >= POOR_FIT:
        elsewhere = overlaps_by_chance(truth, sample.image, sample.box)
        if len(sample) < 3 * ENOUGH_BOXES or not elsewhere.size or fit.share > 1.5 * np.mean(elsewhere > 0):
            return []
    hint = (
        "No other layout, scale or image order fits clearly better. They may have been made on another split, whose "
        "images have the same ids, or the model may simply be weak."
    )
    bounds = box_rivals.image_bounds(sample)
    if (outside := np.mean(~fits_image(sample.box, bounds))) >= MANY_OUTSIDE:
        fitting = [rival for rival in in_layouts if fits_image(rival.box, bounds).all()]
        hint = f"{outside:.0%} of them are inverted or outside their image" + (
            f"; {fitting[0].meaning}, none are." if fitting else ". Were they made on another split?"
        )
    message = f"{sample.source.path}: only {fit.share:.0%} of the confident boxes overlap an object"
    return [warning("poor-fit", f"{message}, as many as chance might give. {hint}")]
