"""The confusion matrix at one confidence. Its diagonal is TP, a row adds up to the objects, a column to TP + FP."""

import numpy as np

from harness.analysis.errors import hit_objects, rows_where
from harness.core.arrays import distinct
from harness.core.results import Columns
from harness.evaluation.matching import FALSE, match_pairs, overlap, passing_ious
from harness.evaluation.ranking import rank
from harness.evaluation.scored import Scored


def confusion_cells(scored: Scored) -> Columns:
    """The cells that are not 0, by row in the list of classes. The row after the last class is the background.

    Hits keep their objects. The false positives are then matched with the missed objects of other classes.
    """
    outcomes = scored.outcomes
    objects, detections, protocol = outcomes.objects, outcomes.detections, outcomes.protocol
    table, true_label, background = detections.table, objects.table.label, len(detections.table.classes)
    kept = scored.is_confident
    hit, is_false = hit_objects(outcomes, kept), kept & (outcomes.status == FALSE)
    missed, passing = objects.counted & ~hit, passing_ious(protocol)[protocol.focus]

    pairs = overlap(objects, table, passing, rows_where(outcomes, is_false), objects.index_across_classes.among(missed))
    pairs = pairs.where(true_label[pairs.object] != table.label[pairs.detection])
    ranking = rank(distinct(pairs.detection), np.zeros(len(table), np.int32), 1, detections.score)
    matches = match_pairs(objects, ranking, detections.score, pairs, [passing], focus=0)
    won = (matches.lanes[0].hit & np.ulonglong(1)) > 0
    mistaken_for, taken = table.label[ranking.rows[matches.contenders[won]]], matches.object[won]
    missed[taken] = False

    def by_class(labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels, minlength=background)

    false = scored.counts[1]["FP"] - by_class(mistaken_for)
    own, edge = np.arange(background), np.full(background, background)
    mixed, mixed_counts = np.unique(true_label[taken].astype(np.int64) * background + mistaken_for, return_counts=True)
    true = np.concatenate([own, own, edge, mixed // background])
    predicted = np.concatenate([own, edge, own, mixed % background])
    count = np.concatenate([by_class(true_label[hit]), by_class(true_label[missed]), false, mixed_counts])
    return {
        "true": true[count > 0].tolist(),
        "predicted": predicted[count > 0].tolist(),
        "count": count[count > 0].tolist(),
    }
