"""Overlap and matching: from two tables and a protocol to an outcome per detection, threshold and subset."""

from collections.abc import Sequence

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints, gathered
from harness.core.protocols import Protocol
from harness.core.table import Table
from harness.evaluation._matching import match_lanes
from harness.evaluation.detections import Detections, rank_detections
from harness.evaluation.objects import Objects
from harness.evaluation.ranking import Ranking, group_spans
from harness.geometry import SHAPES
from harness.geometry.pairs import ObjectIndex, Pairs
from harness.support.frozen import frozen, lazy
from harness.support.threads import parallel_map, spans

CONTENDERS_PER_TASK = 32_768
FALSE, HIT, IGNORED = range(3)  # what became of a detection in one lane


@frozen
class Lanes:
    """Outcomes at some thresholds in every subset: bit `subset * len(thresholds) + threshold`, for each contender."""

    thresholds: slice
    hit: Array
    ignored: Array

    @property
    def width(self) -> int:
        return int(self.thresholds.stop - self.thresholds.start)


@frozen
class Matches:
    """Only contenders, the ranked detections that overlap an object, can be anything but false."""

    contenders: Ints  # their places in the ranking
    starts: Array  # of each class among them
    lanes: list[Lanes]
    object: Ints  # what each met at the focus threshold among all objects, or -1


@frozen
class Outcomes:
    """Everything that is read off a model's matches is read off this."""

    objects: Objects
    detections: Detections
    matches: Matches

    @property
    def protocol(self) -> Protocol:
        return self.objects.protocol

    @lazy
    def status(self) -> Array:
        """FALSE, HIT or IGNORED for each ranked detection, at the focus threshold among all objects."""
        focus, matches = self.protocol.focus, self.matches
        lanes = next(lanes for lanes in matches.lanes if focus < lanes.thresholds.stop)
        bit = np.ulonglong(1 << (focus - lanes.thresholds.start))
        status: Array = (self.detections.outside & 1) * np.uint8(IGNORED)
        status[matches.contenders[(lanes.ignored & bit) > 0]] = IGNORED
        status[matches.contenders[(lanes.hit & bit) > 0]] = HIT
        return status

    @lazy
    def ranked_scores(self) -> Floats:
        return gathered(self.detections.score, self.detections.ranking.rows)

    def matched_objects(self) -> Ints:
        """For each ranked detection, the object that it hit or was ignored for, or -1."""
        matched = np.full(len(self.status), -1, np.int32)
        matched[self.matches.contenders] = self.matches.object
        return matched

    def object_counts(self) -> Array:
        """By subset and class, with zeros for classes that only the predictions have."""
        counts = self.objects.counts
        return np.pad(counts, ((0, 0), (0, len(self.detections.table.classes) - counts.shape[1])))


def passing_ious(protocol: Protocol) -> Floats:
    """The least IoU that passes each threshold."""
    precision = protocol.arithmetic if SHAPES[protocol.shape].follows_arithmetic else "float64"
    thresholds = np.array(protocol.iou, precision).astype(np.float64)
    return np.nextafter(thresholds, 2) if protocol.iou_test == ">" else np.minimum(thresholds, 1 - 1e-10)


def overlap(
    objects: Objects, table: Table, floor: float, wanted: Bools | None = None, index: ObjectIndex | None = None
) -> Pairs:
    """The pairs that reach `floor`, by the protocol's measure."""
    return SHAPES[objects.protocol.shape].overlaps(objects.shapes, index or objects.index, table, wanted, floor)


def match(objects: Objects, predictions: Table) -> Outcomes:
    detections = rank_detections(predictions, objects)
    thresholds = passing_ious(objects.protocol)
    pairs = overlap(objects, detections.table, thresholds[0], detections.is_ranked())
    matches = match_pairs(objects, detections.ranking, detections.score, pairs, thresholds, objects.protocol.focus)
    return Outcomes(objects, detections, matches)


def match_pairs(
    objects: Objects, ranking: Ranking, score: Floats, pairs: Pairs, thresholds: Sequence[float] | Floats, focus: int
) -> Matches:
    """Match in the ranking's order. Its groups must share no objects, as they are matched side by side."""
    protocol, subsets = objects.protocol, len(objects.subsets)
    contenders = np.flatnonzero(gathered(pairs.starts[1:] > pairs.starts[:-1], ranking.rows)).astype(np.int32)
    starts = np.searchsorted(contenders, ranking.starts.astype(np.int32)).astype(np.int64)
    rows = ranking.rows[contenders]
    matched = np.full(len(rows), -1, np.int32)
    parts = [slice(starts[groups.start], starts[groups.stop]) for groups in group_spans(starts, CONTENDERS_PER_TASK)]

    def match_word(word: slice) -> Lanes:
        lanes = Lanes(word, np.empty(len(rows), np.ulonglong), np.empty(len(rows), np.ulonglong))
        used = np.zeros(len(objects.table), np.ulonglong)
        focus_lane = 1 << (focus - word.start) if word.start <= focus < word.stop else 0
        word_thresholds = np.array(thresholds[word])

        def match_part(part: slice) -> None:
            match_lanes(
                rows=rows[part],
                score=score,
                pair_starts=pairs.starts,
                pair_object=pairs.object,
                pair_iou=pairs.iou,
                uncounted=objects.uncounted,
                role=objects.role,
                thresholds=word_thresholds,
                subsets=subsets,
                best_free=protocol.matching == "best-free",
                last_on_ties=protocol.iou_ties == "last",
                focus=focus_lane,
                taken=used,
                hit=lanes.hit[part],
                ignored=lanes.ignored[part],
                matched=matched[part],
            )

        parallel_map(match_part, parts)
        return lanes

    return Matches(contenders, starts, parallel_map(match_word, spans(len(thresholds), 64 // subsets)), matched)
