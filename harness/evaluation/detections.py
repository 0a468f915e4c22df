"""Which detections a protocol scores, and in what order."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints, gathered, occurring
from harness.core.boxes import clipped, from_xywh, grown, to_xywh
from harness.core.flags import OUTLINED
from harness.core.protocols import Protocol
from harness.core.table import Table
from harness.evaluation.objects import Objects, as_one_class
from harness.evaluation.ranking import NO_TIE_BREAK, Ranking, rank
from harness.evaluation.regions import half_covered
from harness.evaluation.requirements import require_sizes
from harness.evaluation.scope import in_unscored_class
from harness.evaluation.subsets import IN_NO_SUBSET, outside_bits
from harness.geometry import shape_of
from harness.support.frozen import frozen, lazy
from harness.support.threads import both


@frozen
class Detections:
    table: Table
    score: Floats  # all 1 if the table has none
    tie_break: Ints
    ranking: Ranking  # by class; rows that the protocol leaves out are not in it
    place_in_image: Array  # of each ranked detection, among those of its image and class; counted up to 255
    outside: Array  # of each ranked detection: a bit for each subset in which it is ignored unless it matches

    def is_ranked(self) -> Bools | None:
        """Which rows of the table are in the ranking; None if all are."""
        if len(self.ranking.rows) == len(self.table):
            return None
        return occurring(self.ranking.rows, len(self.table))

    def where(self, keep: Bools) -> Detections:
        """Only these of the ranked ones."""
        ranking = self.ranking.where(keep)
        return replace(self, ranking=ranking, place_in_image=self.place_in_image[keep], outside=self.outside[keep])

    @lazy
    def ranked_images(self) -> Ints:
        return gathered(self.table.image, self.ranking.rows)


def rank_detections(predictions: Table, objects: Objects) -> Detections:
    protocol = objects.protocol
    table = _with_band_areas(grown(_rounded(predictions, protocol), protocol.size_offset), protocol)
    if protocol.clips_boxes:
        require_sizes(table, protocol)
        table = clipped(table, table.images.sizes)
    keep = _rows_in_scope(table, objects)
    if protocol.cap_order == "file" and protocol.max_dets_per_image:
        keep = _first_of_each_image(table, keep, protocol.max_dets_per_image)
    if protocol.class_agnostic:
        table = table if keep is None else table.take(keep)
        table = table if objects.verified is None else table.take(objects.verified.holds(table))
        table, keep = as_one_class(table, protocol), None
    score = np.ones(len(table)) if table.score is None else table.score
    images, classes = len(table.images), len(table.classes)
    rows = np.arange(len(table), dtype=np.int32) if keep is None else np.flatnonzero(keep).astype(np.int32)

    # LVIS caps first and filters afterwards, so a detection that is never scored still takes a place.
    rows = _best_of_each(rows, table.image, images, score, protocol.max_dets_per_image)
    rows = _best_of_each(rows, table.label, classes, score, protocol.max_dets_per_class)
    if objects.verified and not protocol.class_agnostic:
        rows = rows[objects.verified.holds(table)[rows]]
    if protocol.empty_boxes != "count":
        rows = rows[(table.box[rows, 2:] > 0).all(axis=1) if table.area is None else table.areas()[rows] > 0]

    tie_break = table.image if protocol.score_ties == "image" else NO_TIE_BREAK
    ranking, outside = both(
        lambda: rank(rows, table.label, classes, score, tie_break),
        lambda: outside_bits(objects.subsets, table, of_detections=True),
    )
    place = ranking.places_in_image(table.image, images)
    if protocol.max_dets and len(place) and place.max() >= protocol.max_dets:
        within_cap = place < protocol.max_dets
        ranking, place = ranking.where(within_cap), place[within_cap]
    if objects.not_exhaustive and not protocol.class_agnostic:
        outside[objects.not_exhaustive.holds(table)] = IN_NO_SUBSET
    if (is_unscored := in_unscored_class(table, protocol, objects.kept_classes)) is not None:
        outside[is_unscored] = IN_NO_SUBSET
    place = np.minimum(place, 255, out=place).astype(np.uint8)
    return Detections(table, score, tie_break, ranking, place, gathered(outside, ranking.rows))


def _with_band_areas(table: Table, protocol: Protocol) -> Table:
    if not len(table):
        return table
    shape, kind = shape_of(protocol), protocol.detection_area
    if kind == "auto" and not (protocol.size_bands and shape.has_area and table.flagged(OUTLINED).any()):
        return table
    return table.with_area(shape.bounds(table)[1] if shape.bounds and kind != "box" else None)


def _rows_in_scope(table: Table, objects: Objects) -> Bools | None:
    """The rows that are left by the rules that come before the caps; None if all are."""
    tests = []
    if objects.protocol.min_score is not None and table.score is not None:
        tests.append(table.score >= objects.protocol.min_score)
    if (on_kept_images := objects.on_kept_images(table)) is not None:
        tests.append(on_kept_images)
    if (classes := objects.kept_classes) is not None and not objects.protocol.scored_classes:
        tests.append(np.pad(classes, (0, len(table.classes) - len(classes)))[table.label])
    if objects.protocol.regions == "delete":
        tests.append(~half_covered(table, objects.table.images))
    if objects.protocol.empty_images == "skip":
        tests.append(occurring(objects.table.image, len(table.images))[table.image])
    return np.logical_and.reduce(tests) if tests else None


def _first_of_each_image(table: Table, keep: Bools | None, cap: int) -> Bools:
    """Of the rows to keep, those that come first in the file."""
    rows = np.arange(len(table), dtype=np.int32) if keep is None else np.flatnonzero(keep).astype(np.int32)
    places = Ranking(rows, np.array([0, len(rows)], np.int64)).places_in_image(table.image, len(table.images))
    return occurring(rows[places < cap], len(table))


def within_cap(detections: Detections, cap: int) -> Detections:
    """Those that come first in the file for their image."""
    is_first = _first_of_each_image(detections.table, detections.is_ranked(), cap)
    return detections.where(is_first[detections.ranking.rows])


def _best_of_each(rows: Ints, group: Ints, groups: int, score: Floats, cap: int | None) -> Ints:
    if cap is None or len(rows) <= cap or np.bincount(group).max() <= cap:
        return rows
    ranking = rank(rows, group, groups, score)
    return ranking.rows[ranking.places() < cap]


def _rounded(table: Table, protocol: Protocol) -> Table:
    if protocol.round_scores is not None and table.score is not None:
        table = replace(table, score=_as_printed(table.score, protocol.round_scores))
    if protocol.round_corners is not None and not table.normalized:
        corners = _as_printed(from_xywh(table.box, "xyxy", "inclusive"), protocol.round_corners)
        table = replace(table, box=to_xywh(corners, "xyxy", "inclusive"))
    return table


def _as_printed(values: Floats, decimals: int) -> Floats:
    """Round as formatting does. NumPy scales first, which can tip a value that is near a half the wrong way."""
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.round(values, decimals)
        doubtful = ~(np.abs(np.abs(values - rounded) * 10.0**decimals - 0.5) > 1e-6) | ~np.isfinite(rounded)
    rounded[doubtful] = [round(value, decimals) for value in values[doubtful].tolist()]
    return rounded
