"""TIDE's six error types, and the AP that each costs at the focus threshold."""

import numpy as np

from harness.core.arrays import Array, Bools, Ints, gathered, occurring
from harness.core.results import Columns, defined
from harness.evaluation.curves import areas_of_statuses, defined_mean, with_empty_classes
from harness.evaluation.matching import FALSE, HIT, IGNORED, Outcomes, class_thresholds, overlap, passing_ious
from harness.evaluation.ranking import rank
from harness.evaluation.scored import Scored
from harness.support.frozen import frozen
from harness.support.threads import parallel_map

TYPES = ("Cls", "Loc", "Both", "Dupe", "Bkg", "Miss")
CLS, LOC, BOTH, DUPE, BKG, MISS = range(6)
BACKGROUND_IOU = 0.1  # This is TIDE's own.


@frozen
class Errors:
    """The false positives, in the ranking's order, and the objects that were not hit."""

    places: Array  # in the ranking
    kind: Array
    target: Ints  # the object that a Loc or Cls error was aimed at, else -1
    unmatched: Bools  # by object
    missed: Bools  # unmatched, and the target of no error


def hit_objects(outcomes: Outcomes, is_kept: Bools | bool = True) -> Bools:
    """The objects hit by the kept ones among the ranked detections."""
    is_hit = (is_kept & (outcomes.status == HIT)).take(outcomes.matches.contenders)
    return occurring(outcomes.matches.object[is_hit], len(outcomes.objects.table))


def rows_where(outcomes: Outcomes, is_kept: Bools) -> Bools:
    """A mask over the ranked detections, as one over the predictions' rows."""
    mask = np.zeros(len(outcomes.detections.table), bool)
    mask[outcomes.detections.ranking.rows.astype(np.intp)] = is_kept
    return mask


def classify_errors(outcomes: Outcomes) -> Errors:
    objects, table, protocol = outcomes.objects, outcomes.detections.table, outcomes.protocol
    is_false = outcomes.status == FALSE
    places = np.flatnonzero(is_false)
    rows, by_class = outcomes.detections.ranking.rows[places], class_thresholds(protocol, table.classes, protocol.focus)
    floor = min(BACKGROUND_IOU, passing_ious(protocol, by_class).min())
    threshold = gathered(by_class[table.label], rows) if protocol.class_iou else by_class[:1]
    passing = passing_ious(protocol, threshold)
    pairs = overlap(objects, table, floor, rows_where(outcomes, is_false), objects.index_across_classes)
    counted, same = objects.counted[pairs.object], objects.table.label[pairs.object] == table.label[pairs.detection]
    (own_iou, own), (other_iou, other) = parallel_map(
        lambda keep: [gathered(column, rows) for column in pairs.where(keep).best()], [counted & same, counted & ~same]
    )
    kind = np.full(len(rows), BOTH, np.uint8)  # The first type that fits wins, so they are set in reverse.
    kind[np.maximum(own_iou, other_iou) <= BACKGROUND_IOU] = BKG
    kind[own_iou >= passing] = DUPE
    kind[other_iou >= passing] = CLS
    kind[(own_iou >= BACKGROUND_IOU) & (own_iou <= threshold)] = LOC
    target: Array = np.where(kind == LOC, own, np.where(kind == CLS, other, -1))
    unmatched = objects.counted & ~hit_objects(outcomes)
    missed = unmatched.copy()
    missed[target[target >= 0]] = False
    return Errors(places, kind, target, unmatched, missed)


def error_costs(scored: Scored) -> Columns:
    """Each type's count, and how much AP would rise if that type alone were fixed."""
    outcomes, errors = scored.outcomes, scored.shared(classify_errors)
    detections, true_label = outcomes.detections, outcomes.objects.table.label
    objects, promoted = outcomes.object_counts()[0], _promoted(outcomes, errors)

    def fixed(kind: int | None) -> float:
        status, starts, counts = outcomes.status.copy(), detections.ranking.starts, objects
        status[errors.places[errors.kind == kind]] = IGNORED
        mended = promoted[errors.kind[promoted] == kind]
        status[errors.places[mended]] = HIT
        if kind == MISS:
            counts = objects - np.bincount(true_label[errors.missed], minlength=len(objects))
        if kind == CLS and len(mended):  # The promoted ones change class, and so their place in the ranking.
            rows, label = detections.ranking.rows, detections.table.label.copy()
            label[rows[errors.places[mended]]] = true_label[errors.target[mended]]
            by_row = np.empty(len(label), np.uint8)
            by_row[rows] = status
            ranking = rank(rows[status != IGNORED], label, len(counts), detections.score, detections.tie_break)
            status, starts = by_row[ranking.rows], ranking.starts
        areas = areas_of_statuses(status, starts, counts, scored.protocol)
        return defined_mean(with_empty_classes(areas, outcomes, scored.protocol), scored.class_weights)

    *repaired, base = parallel_map(fixed, [*range(len(TYPES)), None])
    counts = [*np.bincount(errors.kind, minlength=MISS).tolist(), int(errors.missed.sum())]
    costs = [None if detections.table.score is None else defined(float(np.maximum(ap - base, 0))) for ap in repaired]
    return {"type": list(TYPES), "count": counts, "cost": costs}


def _promoted(outcomes: Outcomes, errors: Errors) -> Array:
    """For each unmatched object, the most confident error aimed at it."""
    aimed = np.flatnonzero(errors.target >= 0)
    aimed = aimed[errors.unmatched[errors.target[aimed]]]
    rows = outcomes.detections.ranking.rows[errors.places[aimed]]
    aimed = aimed[np.lexsort((rows, -outcomes.detections.score[rows]))]
    return aimed[np.unique(errors.target[aimed], return_index=True)[1]]
