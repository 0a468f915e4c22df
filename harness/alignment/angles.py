"""Whether the angles of rotated boxes are in the unit and the direction that they were read in."""

from dataclasses import replace
from itertools import filterfalse

import numpy as np

from harness.alignment.contest import CERTAIN_LEAD, CLEAR_LEAD, ENOUGH_OBJECTS, LEAST_GAIN, TIGHT_IOU, TIGHT_SHARE
from harness.alignment.evidence import CLEARLY, MOST_BOXES, ON_OBJECT, confident_rows, is_better, lead
from harness.alignment.row_checks import check_angle_range, unstated_angles
from harness.alignment.truth import Truth
from harness.core.arrays import Floats, distinct
from harness.core.boxes import may_be_radians, to_xywh
from harness.core.options import ANGLE_KINDS
from harness.core.settings import Reading
from harness.core.table import ANGLE, Table
from harness.findings import Finding, error, has_error, note, warning
from harness.geometry.pairs import ANY_OVERLAP, Pairs, find_pairs, index_boxes
from harness.geometry.quads import bounds_of, clockwise_radians, turned_corners, unturned, upright_corners
from harness.geometry.rotated import corners_of, polygon_ious
from harness.support.frozen import frozen, lazy

SAME_IOU = 1e-6
MOST_FOR_OPEN_ANGLES = 4000  # Where both sides are read the wrong way round, their overlap is only a little worse.


Option = tuple[str, str]  # the name and the value of one that would have a side read in another way
Slip = tuple[str, str]  # what would undo it, and how the file is mended
MIRRORED = ("mirrored", "If the corners were computed from angles, reverse the direction")
QUARTER_TURNED = ("turned by 90 degrees", "Swap the width and the height, or measure the angle from the x axis")


@frozen
class _Side:
    """Some rows of the ground truth or of the predictions."""

    table: Table
    reading: Reading
    corners: Floats

    @lazy
    def other_readings(self) -> dict[Option, Floats]:
        source, angles = self.table.source, self.table.attributes.get(ANGLE)
        if angles is None or not source.angle:
            return {}
        box = unturned(self.corners)[0]
        kinds = [own for own in ANGLE_KINDS if own != source.angle and ("degrees" in own or may_be_radians(angles))]
        readings = {("angle", str(kind)): turned_corners(box, clockwise_radians(angles, kind)) for kind in kinds}
        if source.box == "cxcywh" and not self.reading.box:  # Five numbers may start with a corner.
            readings["box", "xywh"] = self.corners + box[:, None, 2:] / 2
        if source.box == "xywh" and source.format in ("csv", "frame") and not self.reading.box:
            readings["box", "cxcywh"] = self.corners - box[:, None, 2:] / 2
        return readings

    @property
    def reversal(self) -> Option:
        unit, _, direction = str(self.table.source.angle).partition("-")
        return "angle", f"{unit}-{'anticlockwise' if direction == 'clockwise' else 'clockwise'}"

    def is_flattened_by(self, option: Option) -> bool:
        return "degrees" in option[1] and "radians" in str(self.table.source.angle)

    def flattened(self) -> Floats:
        return turned_corners(unturned(self.corners)[0], np.zeros(len(self.corners)))


@frozen
class _Rival:
    options: dict[_Side, Option]  # for each side that an option would read in another way
    iou: Floats  # each detection's best
    slip: Slip | None = None  # one in the predictions that no option undoes

    @property
    def merit(self) -> float:
        """At 45 degrees a quarter turn is the other direction, which is the likelier mistake."""
        return float(self.iou.sum()) * (0.99 if self.slip == QUARTER_TURNED else 1)


def _mirrored(corners: Floats) -> Floats:
    return corners * [-1, 1] + corners.mean(axis=1, keepdims=True) * [2, 0]


def _quarter_turned(corners: Floats) -> Floats:
    centre = corners.mean(axis=1, keepdims=True)
    return np.ascontiguousarray(centre + (corners - centre)[:, :, ::-1] * [-1, 1])


def _at_any_angle(table: Table) -> Floats:
    """A square that holds each box however it is turned."""
    box = table.box
    return to_xywh(np.hstack([box[:, :2] + box[:, 2:] / 2, np.hypot(*box[:, 2:].T)[:, None].repeat(2, 1)]), "cxcywh")


def _near_objects(sample: Table, true: Table) -> tuple[Table, Pairs]:
    index = index_boxes(true.image, None, _at_any_angle(true), len(true.images))
    pairs = find_pairs(index, sample.image, None, _at_any_angle(sample), ANY_OVERLAP)
    rows = distinct(pairs.object)
    return true.take(rows), replace(pairs, object=np.searchsorted(rows, pairs.object).astype(np.int32))


def diagnose_angles(table: Table, truth: Truth, reading: Reading, compares_corners: bool) -> list[Finding]:
    are_settled = table.source.is_angle_settled and truth.table.source.is_angle_settled
    sample = table.take(confident_rows(table, len(truth.table), MOST_BOXES if are_settled else MOST_FOR_OPEN_ANGLES))
    findings = _by_overlap(sample, truth, reading, compares_corners)
    return findings if has_error(findings) else [*findings, *check_angle_range(table, reading)]


def _by_overlap(sample: Table, truth: Truth, reading: Reading, compares_corners: bool) -> list[Finding]:
    """Where nothing says what the angles mean, the overlap must bear out the reading. Elsewhere it must refute it."""
    near, pairs = _near_objects(sample, truth.table)
    by_corners = compares_corners or bool(sample.quads and near.quads)
    found, true = (
        _Side(table, own, corners_of(table) if by_corners or table.quads else upright_corners(table.box))
        for table, own in ((sample, reading), (near, truth.reading))
    )

    def fit(*sides: Floats) -> Floats:
        corners, true_corners = (own if by_corners else upright_corners(bounds_of(own)) for own in sides)
        return replace(pairs, iou=polygon_ious(pairs, corners, true_corners)).best()[0]

    current = fit(found.corners, true.corners)
    own, theirs = found.other_readings, true.other_readings
    rivals = [_Rival({found: option}, fit(corners, true.corners)) for option, corners in own.items()]
    rivals += [_Rival({true: option}, fit(found.corners, corners)) for option, corners in theirs.items()]
    for one, other in dict.fromkeys([*zip(own, own, strict=True), (found.reversal, true.reversal)]):
        if one in own and other in theirs:
            rivals.append(_Rival({found: one, true: other}, fit(own[one], theirs[other])))
    if by_corners and sample.quads and not own:
        rivals.append(_Rival({}, fit(_mirrored(found.corners), true.corners), MIRRORED))
    if sample.quads:  # Another direction may mend a few of these boxes, and must not be taken for the cause.
        rivals.append(_Rival({}, fit(_quarter_turned(found.corners), true.corners), QUARTER_TURNED))
    if (reversal := found.reversal) in own:
        rivals.append(_Rival({found: reversal}, fit(_quarter_turned(own[reversal]), true.corners), QUARTER_TURNED))
    rivals = [rival for rival in rivals if (np.abs(rival.iou - current) > SAME_IOU).any()]

    def is_only_flatter(rival: _Rival) -> bool:
        """Radians that are taken for degrees all but vanish, and the model's errors in them vanish too."""
        if not any(side.is_flattened_by(option) for side, option in rival.options.items()):
            return False
        flat = fit(*(side.flattened() if side in rival.options else side.corners for side in (found, true)))
        return lead(_gains(rival.iou, flat)) < CLEAR_LEAD

    open_sides = tuple(side for side in (found, true) if not side.table.source.is_angle_settled)

    def is_open(rival: _Rival) -> bool:
        return not rival.slip and rival.options.keys() <= set(open_sides)

    best = next(filterfalse(is_only_flatter, sorted(rivals, key=lambda rival: -rival.merit)), None)
    if best and _is_certain(best.iou, current, are_open=is_open(best)):
        return [_mistake(best, current, found)]
    if not open_sides or not len(sample):
        return []
    # Two sides that were guessed to be alike are taken to be so, since a mistake in one alone would have shown.
    fewest = len(open_sides) if sample.source.angle == near.source.angle else 1
    doubts = [rival.iou for rival in rivals if is_open(rival) and len(rival.options) >= fewest]
    if all(lead(_gains(current, iou)) >= CLEAR_LEAD or is_better(current, iou, ENOUGH_OBJECTS) for iou in doubts):
        return [_confirmed(side) for side in open_sides]
    return [unstated_angles(side.table, side.reading) for side in open_sides]


def _gains(iou: Floats, other: Floats) -> Floats:
    """A box that is on no object under either reading says nothing of them."""
    return np.where(np.maximum(iou, other) >= ON_OBJECT, iou - other, 0)


def _is_certain(iou: Floats, current: Floats, are_open: bool) -> bool:
    """Many boxes that fit better are proof, and so are a few that come from afar to fit tightly."""
    gain = _gains(iou, current)
    is_changed, is_moved = np.abs(gain) > SAME_IOU, np.abs(gain) > CLEARLY
    if lead(gain) >= CERTAIN_LEAD and (are_open or gain[is_changed].mean() >= LEAST_GAIN):
        return True
    return is_better(iou, current, ENOUGH_OBJECTS) and bool(np.mean(iou[is_moved] >= TIGHT_IOU) >= TIGHT_SHARE)


def _confirmed(side: _Side) -> Finding:
    source = side.table.source
    message = f"{source.path}: its angles were read as {source.angle}, and no other reading fits as well."
    return note("angle-convention", f"{message} {side.reading.flag('angle')} states it.")


def _mistake(rival: _Rival, current: Floats, found: _Side) -> Finding:
    is_changed = np.abs(_gains(rival.iou, current)) > SAME_IOU
    evidence = (
        f"the confident boxes fit. The {is_changed.sum()} that this changes would have a mean IoU of "
        f"{rival.iou[is_changed].mean():.2f}, and have {current[is_changed].mean():.2f}"
    )
    sides = {side: "its" if side is found else "the ground truth's" for side in rival.options}
    changes = [
        f"{sides[side]} {'angles' if name == 'angle' else 'boxes'} read as {value}"
        for side, (name, value) in rival.options.items()
    ]
    flags = " ".join(f"{side.reading.flag(name)} {value}" for side, (name, value) in rival.options.items())
    fixes = [f"Pass {flags}."] if flags else []
    is_overruled = any(getattr(side.reading, name) for side, (name, _) in rival.options.items())
    if rival.slip:
        is_overruled = bool(found.reading.angle) or not found.other_readings  # Corners have no option to overrule it.
        changes.append(f"each box {rival.slip[0]}")
        fixes += [f"{rival.slip[1]}.", "They were scored as written." if is_overruled else "--angle overrules this."]
    message = f"{found.table.source.path}: with {' and '.join(changes)}, {evidence}. {' '.join(fixes)}"
    is_layout = any(name == "box" for name, _ in rival.options.values())
    return (warning if is_overruled else error)("box-layout" if is_layout else "angle-convention", message)
