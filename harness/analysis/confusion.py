"""The confusion matrix at one confidence. Its diagonal is TP, a row adds up to the objects, a column to TP + FP."""

import numpy as np

from harness.analysis.counts import confident
from harness.analysis.errors import hit_objects, rows_at
from harness.evaluation.matching import FALSE, Outcomes, match_pairs, overlap, passing_ious
from harness.evaluation.ranking import rank
from harness.results import Columns


def confusion_cells(outcomes: Outcomes, confidence: float | None) -> Columns:
    """The cells that are not 0, by row in the list of classes. The row after the last class is the background.

    Hits keep their objects. The false positives are then matched with the missed objects of other classes.
    """
    objects, detections, protocol = outcomes.objects, outcomes.detections, outcomes.protocol
    table, true_label, background = detections.table, objects.table.label, len(detections.table.classes)
    kept = confident(outcomes, confidence)
    hit, is_false = hit_objects(outcomes, kept), rows_at(outcomes, kept[outcomes.status[kept] == FALSE])
    missed, passing = objects.counted & ~hit, passing_ious(protocol)[protocol.focus]

    pairs = overlap(objects, table, passing, is_false, across_classes=True)
    owner = pairs.detection
    is_open = missed[pairs.object] & (true_label[pairs.object] != table.label[owner])
    ranking = rank(np.unique(owner[is_open]), np.zeros(len(table), np.int32), 1, detections.score)
    matches = match_pairs(objects, ranking, detections.score, pairs.where(is_open), [passing], focus=0)
    won = (matches.lanes[0].hit & np.ulonglong(1)) > 0
    takers, taken = ranking.rows[matches.contenders[won]], matches.object[won]
    is_false[takers], missed[taken] = False, False

    def by_class(labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels, minlength=background)

    own, edge = np.arange(background), np.full(background, background)
    mixed, mixed_counts = np.unique(
        true_label[taken].astype(np.int64) * background + table.label[takers], return_counts=True
    )
    true = np.concatenate([own, own, edge, mixed // background])
    predicted = np.concatenate([own, edge, own, mixed % background])
    count = np.concatenate(
        [by_class(true_label[hit]), by_class(true_label[missed]), by_class(table.label[is_false]), mixed_counts]
    )
    return {
        "true": true[count > 0].tolist(),
        "predicted": predicted[count > 0].tolist(),
        "count": count[count > 0].tolist(),
    }
