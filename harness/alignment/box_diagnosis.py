"""Whether another reading of the boxes fits the ground truth so much better that this one must be a mistake."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.alignment import box_rivals, row_checks
from harness.alignment.box_rivals import Rival
from harness.alignment.evidence import (
    CLEARLY,
    FALSE_ALARM,
    ON_OBJECT,
    Fit,
    chance_of_at_least,
    first_alike,
    is_better,
    lead,
    measure_each,
    measure_fit,
)
from harness.alignment.resize_fitting import moved
from harness.alignment.row_checks import FRACTION_LAYOUTS, PIXEL_LAYOUTS, fits_image
from harness.alignment.truth import Truth
from harness.core.arrays import Array, Bools, Floats
from harness.core.boxes import is_normalized
from harness.core.flags import UNBOXED
from harness.core.options import Layout
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Finding, error, warning
from harness.support.frozen import frozen, lazy

GOOD_FIT = 0.6  # Boxes on wrong images, or in a layout that no option reads, never overlap this share of the time.
FEW_PAIRS, MANY_PAIRS = 1_500, 20_000  # A resizing is estimated from more pairs where the fit is not good.
LEAST_SHARE = 0.2  # A reading that mends a smaller share of the boxes that it moves far has been lucky with a few.
TIGHT_SHARE, TIGHT_IOU = 0.8, 0.85  # Chance gives loose overlaps, never tight ones on most boxes.
ENOUGH_OBJECTS = 3  # One or two objects can fit any reading.
CERTAIN_LEAD, CLEAR_LEAD, SOME_LEAD = 4.5, 3, 1.5  # These are in standard errors.
LEAST_GAIN = 0.04  # A reading that adds less IoU to the boxes that it changes would hardly change a score.
# Hits are counted at each of these IoUs. Seven trials give only a rough rate of chance, so a margin is added to it.
CHANCE_LEVELS = ((ON_OBJECT, 0.03), (0.7, 0.008))
READINGS = 10  # About so many have the chance to fit, and ten times as many for each number that is fitted.
MOST_BIAS, BIAS_ROUNDS = 0.3, 3  # A model is off by at most this share of a side.
POOR_FIT = 0.05  # Even an early checkpoint puts this share of its most confident boxes on objects.
ENOUGH_BOXES = 10  # With fewer, a poor fit says nothing.
MANY_OUTSIDE = 0.3  # Detectors that do not clip still keep most of their boxes inside the image.
TINY_OBJECT = 4  # Among objects of so few pixels, a box may truly be about one pixel wide.


@frozen
class _Contest:
    """A rival against the present reading, judged on the boxes that it changes."""

    sample: Table
    truth: Truth
    current: Fit
    rival: Rival

    @lazy
    def fit(self) -> Fit:
        return measure_fit(self.rival.truth or self.truth, self.rival.image, self.rival.box)

    @lazy
    def unbiased(self) -> Fit:
        return _without_bias(self.sample, self.current, self.truth)

    @lazy
    def changed(self) -> Bools:
        if self.rival.box is self.sample.box:
            return np.ones(len(self.sample), bool)
        return moved(self.sample, self.rival.box)

    @lazy
    def moved_far(self) -> Bools:
        """A model's own looseness cannot bring these boxes onto their objects."""
        if self.rival.box is self.sample.box:
            return self.current.iou < np.maximum(self.fit.iou - 2 * CLEARLY, ON_OBJECT)
        return self.changed & (_iou(self.sample.box, self.rival.box) < ON_OBJECT)

    @property
    def mends_most(self) -> bool:
        far, changed = self.moved_far, self.changed
        has_share = np.sum(self.fit.iou[far] > self.current.iou[far] + CLEARLY) >= max(LEAST_SHARE * far.sum(), 1)
        return bool(has_share) and is_better(self.fit.iou[changed], self.current.iou[changed])

    @property
    def is_certain(self) -> bool:
        """A few boxes that come from afar to lie on objects are proof, and so are many that lie better."""
        mended = self._objects_under(self.moved_far & (self.fit.iou > self.current.iou + CLEARLY))
        has_enough = mended >= max(ENOUGH_OBJECTS, 2 + self.rival.unknowns)
        if has_enough and self.mends_most and self._is_no_accident(self.moved_far):
            return is_better(self.fit.iou[self.changed], self.unbiased.iou[self.changed]) or self._lies_better()
        return self._lies_better() and self._is_no_accident(self.changed)

    def is_tight(self, rows: Bools) -> bool:
        iou = self.fit.iou[rows]
        return bool(np.mean(iou > 0) >= TIGHT_SHARE and np.median(iou) >= TIGHT_IOU)

    def evidence(self) -> str:
        def overlap(fit: Fit) -> str:
            iou = fit.iou[self.changed & (fit.iou > 0)]
            return f"{len(iou)}, with a mean IoU of {iou.mean():.2f}" if len(iou) else "none"

        return (
            f"{self.rival.meaning}, the confident boxes fit. Of the {self.changed.sum()} that this changes, those on "
            f"an object would be {overlap(self.fit)}; as {self.sample.source.box}, {overlap(self.current)}. "
            f"{self.rival.fix}"
        )

    def _objects_under(self, rows: Bools) -> int:
        """Several boxes on one object are one piece of evidence."""
        return len(set(self.fit.object[rows].tolist()) - {-1})

    def _lies_better(self) -> bool:
        rows, current = self.changed, self.current
        gain = (self.fit.iou - current.iou)[rows]
        objects = np.where(current.iou > 0, current.object, self.fit.object)[rows]
        if not len(gain) or gain.mean() < LEAST_GAIN or lead(gain, objects) < CERTAIN_LEAD:
            return False
        return lead((self.fit.iou - self.unbiased.iou)[rows], objects) >= CLEAR_LEAD

    def _is_no_accident(self, rows: Bools) -> bool:
        if self.is_tight(rows):
            return True
        rival, iou = self.rival, self.fit.iou
        elsewhere = _overlaps_by_chance(rival.truth or self.truth, rival.image[rows], rival.box[rows])
        chances = []
        for least, margin in CHANCE_LEVELS:
            hits = self._objects_under(rows & (iou >= least))
            misses = int((rows & (iou == 0)).sum()) + self._objects_under(rows) - hits
            rate = float(np.mean(elsewhere >= least)) * 1.5 + margin if elsewhere.size else 6 * margin
            chances.append(chance_of_at_least(hits, hits + misses, rate))
        return bool(min(chances) * READINGS * 10**rival.unknowns < FALSE_ALARM)


def diagnose_boxes(sample: Table, truth: Truth, reading: Reading, pixel_rows: str | None) -> tuple[Fit, list[Finding]]:
    """The best fit found, and what stands in its way. `pixel_rows` locates fractions that must be pixels."""
    current, source = measure_fit(truth, sample.image, sample.box), sample.source
    if source.row == "polygon" and pixel_rows:
        return current, [row_checks.pixel_polygons(pixel_rows, reading)]
    if not len(sample) or sample.flagged(UNBOXED).any():
        return current, []
    numbers = box_rivals.as_written(sample)
    are_tiny = (
        not is_normalized(source.box)
        and row_checks.look_like_fractions(numbers)
        and np.median(truth.table.box[:, 2:]) > TINY_OBJECT
    )
    layouts = FRACTION_LAYOUTS if are_tiny or (is_normalized(source.box) and not pixel_rows) else PIXEL_LAYOUTS
    others = [] if source.row == "polygon" else [layout for layout in layouts if layout != source.box]
    in_layouts = [box_rivals.in_layout(layout, numbers, sample, truth) for layout in others]
    contest = _best_contest(sample, numbers, in_layouts, truth, current)
    if pixel_rows:
        return _wrong_unit(
            f"{pixel_rows}: pixels, where {source.box} has fractions", contest, current, layouts, reading
        )
    if are_tiny and not reading.box:
        return _wrong_unit(f"{source.path}: every box is a fraction of a pixel", contest, current, layouts, reading)
    if contest and contest.is_certain:
        report = warning if _is_overruled(contest.rival, reading) else error
        return contest.fit, [report(contest.rival.code, f"{source.path}: {contest.evidence()}")]
    if contest and contest.rival in in_layouts and contest.mends_most and contest.is_tight(contest.changed):
        return current, [warning("box-layout", f"{source.path}: {contest.evidence()}")]
    return current, _poor_fit(sample, current, in_layouts, truth)


def _best_contest(
    sample: Table, numbers: Floats, in_layouts: list[Rival], truth: Truth, current: Fit
) -> _Contest | None:
    """The rival that fits best, since advice from any other would not clear the finding."""
    rivals, is_good = list(in_layouts), current.share >= GOOD_FIT
    if not is_good:
        rivals += [*box_rivals.on_other_images(sample, truth), *box_rivals.on_other_truths(sample, truth)]
        rivals += box_rivals.in_odd_layouts(numbers, sample) if in_layouts else ()
    rivals += box_rivals.resized(sample, truth, current, FEW_PAIRS if is_good else MANY_PAIRS)
    if not rivals:
        return None
    best = _Contest(sample, truth, current, _first_of_the_best(rivals, truth))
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
    return [best] if _Contest(reread, truth, fit, best).is_certain else []


def _first_of_the_best(rivals: list[Rival], truth: Truth) -> Rival:
    overlaps = [measure_each(rival.truth or truth, rival.image, rival.box[None])[0] for rival in rivals]
    return rivals[first_alike(np.array(overlaps), SOME_LEAD)]


def _is_overruled(rival: Rival, reading: Reading) -> bool:
    return bool(reading.join if rival.code == "image-mismatch" else reading.box and not rival.truth)


def _wrong_unit(
    problem: str, contest: _Contest | None, current: Fit, layouts: Sequence[Layout], reading: Reading
) -> tuple[Fit, list[Finding]]:
    """The present layout cannot be right, whether or not another fits."""
    report = warning if reading.box else error
    if contest and (contest.is_certain if contest.rival.unknowns else contest.mends_most):
        return contest.fit, [report("box-layout", f"{problem}: {contest.evidence()}")]
    fix = f"Pass --box with the right one of {', '.join(layouts[:3])}, or correct those rows."
    return current, [report("box-layout", f"{problem}. {fix}")]


def _iou(box: Floats, other: Floats) -> Floats:
    """Row by row. It is 0 for an inverted box."""
    sides = np.minimum(box[:, :2] + box[:, 2:], other[:, :2] + other[:, 2:]) - np.maximum(box[:, :2], other[:, :2])
    common = np.maximum(sides, 0).prod(axis=1)
    return np.asarray(common / np.maximum(box[:, 2:].prod(axis=1) + other[:, 2:].prod(axis=1) - common, 1e-300))


def _without_bias(sample: Table, fit: Fit, truth: Truth) -> Fit:
    """A model may draw every box too large or to one side. That is its own fault, and no mistake in the file."""
    box, sides = sample.box, sample.box[:, [2, 3, 2, 3]]
    for _ in range(BIAS_ROUNDS):  # Only the boxes that overlap show the bias, and they understate it.
        if (hits := fit.iou > 0).any():
            bias = np.median((truth.table.box[fit.object[hits]] - box[hits]) / sides[hits], axis=0)
            fit = measure_fit(truth, sample.image, box + np.clip(bias, -MOST_BIAS, MOST_BIAS) * sides)
    return fit


def _overlaps_by_chance(truth: Truth, image: Array, box: Floats) -> Floats:
    """Large or dense objects are hit by any box, so the same boxes are tried on images that are not theirs."""
    occupied = np.flatnonzero(truth.images_with_objects)
    place = np.searchsorted(occupied, image)
    steps = {len(occupied) * eighth // 8 for eighth in range(1, 8)} - {0}
    return np.array([measure_fit(truth, occupied[(place + step) % len(occupied)], box).iou for step in steps])


def _poor_fit(sample: Table, fit: Fit, in_layouts: list[Rival], truth: Truth) -> list[Finding]:
    if len(sample) < ENOUGH_BOXES or fit.share >= GOOD_FIT / 2:
        return []
    if fit.share >= POOR_FIT:
        elsewhere = _overlaps_by_chance(truth, sample.image, sample.box)
        if len(sample) < 3 * ENOUGH_BOXES or not elsewhere.size or fit.share > 1.5 * np.mean(elsewhere > 0):
            return []
    hint = (
        "No other layout, scale or image order fits clearly better. They may have been made on another split, whose "
        "images have the same ids, or the model may simply be weak."
    )
    bounds = np.broadcast_to(box_rivals.unit_of("xywh-normalized", sample), sample.box.shape)[:, :2]
    if (outside := np.mean(~fits_image(sample.box, bounds))) >= MANY_OUTSIDE:
        fitting = [rival for rival in in_layouts if fits_image(rival.box, bounds).all()]
        hint = f"{outside:.0%} of them are inverted or outside their image" + (
            f"; {fitting[0].meaning}, none are." if fitting else ". Were they made on another split?"
        )
    message = f"{sample.source.path}: only {fit.share:.0%} of the confident boxes overlap an object"
    return [warning("poor-fit", f"{message}, as many as chance might give. {hint}")]
