"""Judging another reading of the boxes against the present one, on the boxes that it changes."""

import numpy as np

from harness.alignment.box_rivals import Rival
from harness.alignment.evidence import (
    CLEARLY,
    FALSE_ALARM,
    ON_OBJECT,
    Fit,
    chance_of_at_least,
    is_better,
    lead,
    measure_fit,
)
from harness.alignment.resize_fitting import moved
from harness.alignment.truth import Truth
from harness.core.arrays import Array, Bools, Floats
from harness.core.boxes import from_xywh, to_xywh
from harness.core.table import Table
from harness.geometry.pairs import iou_matrix
from harness.support.frozen import frozen, lazy

LEAST_SHARE = 0.2  # A reading that mends a smaller share of the boxes that it moves far has been lucky with a few.
UNUSUAL_SHARE = 0.4  # One that no tool is known to write must put this share of the surest boxes on objects.
TIGHT_SHARE, TIGHT_IOU = 0.8, 0.85  # Chance gives loose overlaps, never tight ones on most boxes.
ENOUGH_OBJECTS = 3  # One or two objects can fit any reading.
SAME_PLACE = 0.7  # Objects with this IoU may be one object in several frames, on which a model errs alike.
CERTAIN_LEAD, CLEAR_LEAD = 4.5, 3  # These are in standard errors.
NEAR_MISS = 0.45  # A box that overlaps no object is taken to have this IoU.
LEAST_GAIN = 0.025  # A reading that adds less IoU to the boxes that it changes would hardly change a score.
# Hits are counted at each of these IoUs. Seven trials give only a rough rate of chance, so a margin is added to it.
CHANCE_LEVELS = ((ON_OBJECT, 0.03), (0.7, 0.008))
READINGS = 10  # About so many have the chance to fit, and ten times as many for each number that is fitted.
# A model's boxes are seldom off centre by more than the first share of a side, and never off by more than the second.
USUAL_BIAS, MOST_BIAS = 0.1, 0.35
BIAS_PASSES = 3


@frozen
class Contest:
    """A rival against the present reading, judged on the boxes that it changes."""

    sample: Table
    truth: Truth
    current: Fit
    rival: Rival

    @lazy
    def fit(self) -> Fit:
        return measure_fit(self.rival.truth or self.truth, self.rival.image, self.rival.box)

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
        if not self.changed.any() or not (self.rival.is_usual or self._fits_the_surest()):
            return False
        mended = self._objects_under(self.moved_far & (self.fit.iou > self.current.iou + CLEARLY))
        has_enough = mended >= max(ENOUGH_OBJECTS, 2 + self.rival.unknowns)
        is_proved = (has_enough and self.mends_most and self._is_no_accident(self.moved_far)) or (
            self._lead(self.fit, self.current, LEAST_GAIN) >= CERTAIN_LEAD and self._is_no_accident(self.changed)
        )
        return is_proved and not self._is_only_bias()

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

    def _fits_the_surest(self) -> bool:
        rows, score = np.flatnonzero(self.changed), self.sample.score
        if score is not None:
            rows = rows[np.argsort(-score[rows])[: len(rows) // 3 + 1]]
        return bool(np.mean(self.fit.iou[rows] > 0) >= UNUSUAL_SHARE)

    def _objects_under(self, rows: Bools) -> int:
        """Several boxes on one object are one piece of evidence."""
        objects = self.fit.object[rows & (self.fit.iou > 0)]
        return len(set((objects if self.rival.is_usual else _places(objects, self.truth)).tolist()))

    def _is_only_bias(self) -> bool:
        """A large bias excuses a mistake that tools are known to make only if it fits better than the mistake does."""
        rival, sample = self.rival, self.sample
        fit = _without_bias(rival.image, rival.box, self.fit, rival.truth or self.truth, USUAL_BIAS)
        usual, most = (
            _without_bias(sample.image, sample.box, self.current, self.truth, by) for by in (USUAL_BIAS, MOST_BIAS)
        )
        other = usual if rival.code == "box-scale" and rival.is_usual else most
        is_ahead = is_better(fit.iou[self.changed], other.iou[self.changed]) or self._lead(fit, other) >= CLEAR_LEAD
        return not is_ahead or self._lead(most, fit) >= CLEAR_LEAD / 2

    def _lead(self, fit: Fit, other: Fit, least_gain: float = 0) -> float:
        objects = np.where(other.iou > 0, other.object, fit.object)
        rows = self.changed & (objects >= 0)
        # A box that only just comes to overlap an object has not gained all of that IoU.
        gain = np.maximum(fit.iou[rows], NEAR_MISS) - np.maximum(other.iou[rows], NEAR_MISS)
        if gain.sum() <= least_gain * rows.sum():
            return 0.0
        # The same objects, read in another way, have other rows, so each box then counts on its own.
        return lead(gain, None if self.rival.truth else _places(objects[rows], self.truth))

    def _is_no_accident(self, rows: Bools) -> bool:
        if self.is_tight(rows):
            return True
        rival, iou = self.rival, self.fit.iou
        elsewhere = overlaps_by_chance(rival.truth or self.truth, rival.image[rows], rival.box[rows])
        if elsewhere.size:
            groups = -1 - np.arange(rows.sum())
            groups[iou[rows] > 0] = _places(self.fit.object[rows & (iou > 0)], rival.truth or self.truth)
            if lead(iou[rows] - elsewhere.mean(axis=0), groups) >= CERTAIN_LEAD + rival.unknowns / 2:
                return True
        chances = []
        for least, margin in CHANCE_LEVELS:
            hits = self._objects_under(rows & (iou >= least))
            # The misses repeat each other as much as the hits do.
            trials = round(hits * rows.sum() / max(int((rows & (iou >= least)).sum()), 1))
            rate = float(np.mean(elsewhere >= least)) * 1.25 + margin if elsewhere.size else 6 * margin
            chances.append(chance_of_at_least(hits, trials, rate))
        return bool(min(chances) * READINGS * 10**rival.unknowns < FALSE_ALARM)


def _iou(box: Floats, other: Floats) -> Floats:
    """Row by row. It is 0 for an inverted box."""
    sides = np.minimum(box[:, :2] + box[:, 2:], other[:, :2] + other[:, 2:]) - np.maximum(box[:, :2], other[:, :2])
    common = np.maximum(sides, 0).prod(axis=1)
    return np.asarray(common / np.maximum(box[:, 2:].prod(axis=1) + other[:, 2:].prod(axis=1) - common, 1e-300))


def _without_bias(image: Array, xywh: Floats, fit: Fit, truth: Truth, most_shift: float) -> Fit:
    """A model may draw every box too large or to one side. That is its own fault, and no mistake in the file."""
    box, sides = from_xywh(xywh, "cxcywh"), xywh[:, [2, 3, 2, 3]]
    most = np.array([most_shift, most_shift, MOST_BIAS, MOST_BIAS])
    for _ in range(BIAS_PASSES):  # Only the boxes that overlap show the bias, and they understate it.
        if (hits := fit.iou > 0).any():
            true = from_xywh(truth.table.box[fit.object[hits]], "cxcywh")
            bias = np.clip(np.median((true - box[hits]) / sides[hits], axis=0), -most, most)
            fit = measure_fit(truth, image, to_xywh(box + bias * sides, "cxcywh"))
    return fit


def _places(objects: Array, truth: Truth) -> Array:
    """For each of these objects, the first of them that lies in the same place."""
    box = truth.table.box[objects]
    return np.asarray((iou_matrix(box, box) >= SAME_PLACE).argmax(axis=1)) if len(box) else objects


def overlaps_by_chance(truth: Truth, image: Array, box: Floats) -> Floats:
    """Large or dense objects are hit by any box, so the same boxes are tried on images that are not theirs."""
    occupied = np.flatnonzero(truth.images_with_objects)
    place = np.searchsorted(occupied, image)
    steps = {len(occupied) * eighth // 8 for eighth in range(1, 8)} - {0}
    return np.array([measure_fit(truth, occupied[(place + step) % len(occupied)], box).iou for step in steps])
