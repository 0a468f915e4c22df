"""Overlap and matching: from two tables and a protocol to an outcome per detection, threshold and subset."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints, gathered
from harness.core.protocols import Protocol
from harness.core.table import Classes, Table
from harness.evaluation._matching import match_lanes
from harness.evaluation.detections import Detections, rank_detections
from harness.evaluation.objects import Objects
from harness.evaluation.ranking import Ranking, group_spans
from harness.evaluation.scope import named_classes
from harness.geometry import shape_of
from harness.geometry.pairs import ObjectIndex, Pairs
from harness.support.deferred import deferred
from harness.support.frozen import frozen, lazy
from harness.support.threads import parallel_map, spans

if TYPE_CHECKING:
    from harness.evaluation.by_object import Round

CONTENDERS_PER_TASK = 32_768
FALSE, HIT, IGNORED = range(3)  # what became of a detection in one lane
NO_PAIRS, NO_BITS = Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)), np.empty(0, np.uint8)

_match_by_object = deferred("evaluation.by_object", "match_by_object")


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
    object: Ints  # what each met at the focus threshold in the main subset, or -1
    rounds: Sequence[Round] = ()  # where the objects choose, what is needed to let them choose again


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
        """At the focus threshold, in the main subset."""
        return self.status_in(0, self.protocol.focus)

    def status_in(self, subset: int, threshold: int) -> Array:
        """FALSE, HIT or IGNORED for each ranked detection."""
        matches = self.matches
        lanes = next(lanes for lanes in matches.lanes if threshold < lanes.thresholds.stop)
        bit = np.ulonglong(1 << (subset * lanes.width + threshold - lanes.thresholds.start))
        status: Array = (self.detections.outside >> subset & 1) * np.uint8(IGNORED)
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


def class_thresholds(protocol: Protocol, classes: Classes, index: int) -> Floats:
    """One of the protocol's thresholds for each class, or that class's own."""
    thresholds = np.full(len(classes), protocol.iou[index])
    for name, own in protocol.class_iou:
        thresholds[named_classes(classes, [name])] = own
    return thresholds


def passing_ious(protocol: Protocol, given: Floats | None = None) -> Floats:
    """The least IoU that passes each of the protocol's thresholds, or each of those given."""
    precision = protocol.arithmetic if shape_of(protocol).follows_arithmetic else "float64"
    thresholds = np.array(protocol.iou if given is None else given, precision).astype(np.float64)
    return np.nextafter(thresholds, 2) if protocol.iou_test == ">" else np.minimum(thresholds, 1 - 1e-10)


def overlap(
    objects: Objects, table: Table, floor: float, wanted: Bools | None = None, index: ObjectIndex | None = None
) -> Pairs:
    """The pairs that reach `floor`, by the protocol's measure."""
    return shape_of(objects.protocol).overlaps(objects.shapes, index or objects.index, table, wanted, floor)


def match(objects: Objects, predictions: Table) -> Outcomes:
    if objects.protocol.clips_boxes:  # The sizes may be known only to the predictions.
        objects = objects.clipped_to(predictions.images.sizes)
    return match_ranked(objects, rank_detections(predictions, objects))


def match_ranked(objects: Objects, detections: Detections) -> Outcomes:
    protocol, table, wanted = objects.protocol, detections.table, detections.is_ranked()
    if protocol.matcher == "by-object":
        return Outcomes(objects, detections, _match_by_object(objects, detections))
    thresholds = passing_ious(protocol)
    pairs = overlap(objects, table, thresholds[0], wanted)
    covers = overlap(objects.as_crowds, table, thresholds[0], wanted) if objects.as_crowds else NO_PAIRS
    left_out = detections.outside if protocol.outside_detections == "left-out" else NO_BITS
    ranking, score = detections.ranking, detections.score
    matches = match_pairs(objects, ranking, score, pairs, thresholds, protocol.focus, covers, left_out)
    return Outcomes(objects, detections, matches)


def match_pairs(
    objects: Objects,
    ranking: Ranking,
    score: Floats,
    pairs: Pairs,
    thresholds: Sequence[float] | Floats,
    focus: int,
    covers: Pairs = NO_PAIRS,
    left_out: Array = NO_BITS,
) -> Matches:
    """Match in the ranking's order. Its groups must share no objects, as they are matched side by side."""
    protocol, subsets = objects.protocol, len(objects.subsets)
    is_paired = pairs.starts[1:] > pairs.starts[:-1]
    is_paired[covers.paired] = True
    contenders = np.flatnonzero(gathered(is_paired, ranking.rows)).astype(np.int32)
    left_out = left_out[contenders] if len(left_out) else left_out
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
                cover_starts=covers.starts,
                cover_object=covers.object,
                cover_share=covers.iou,
                left_out=left_out[part],
                uncounted=objects.unmatchable,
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
