"""The mistakes themselves: a row per detection and missed object, and the images with the most."""

from typing import Any

import numpy as np

from harness.analysis.errors import BKG, MISS, TYPES, classify_errors, hit_objects
from harness.analysis.localisation import best_ious
from harness.core.arrays import Array
from harness.core.results import Columns
from harness.core.shapes import CORNER_COLUMNS
from harness.core.table import Table
from harness.evaluation.matching import FALSE, HIT, overlap
from harness.evaluation.scored import Scored
from harness.geometry import shape_of
from harness.geometry.pairs import ANY_OVERLAP
from harness.support.deferred import deferred

OUTCOMES = ("FP", "TP", "ignored", "missed")  # the first three by `Outcomes.status`
BOX_COLUMNS = ("x", "y", "width", "height")
WORST_IMAGES = 50
GALLERY_IMAGES = 6
MOST_DRAWN = 300
MOST_UNLABELLED = 1000

_corners_of = deferred("geometry.rotated", "corners_of")


def _at_confidence(scored: Scored) -> dict[str, tuple[Table, Array]]:
    objects, table = scored.outcomes.objects, scored.outcomes.detections.table
    kept, status, ranked = scored.is_confident, scored.outcomes.status, scored.outcomes.detections.ranking.rows
    missed = np.flatnonzero(objects.counted & ~hit_objects(scored.outcomes, kept))
    hits, false = ranked[kept & (status == HIT)], ranked[kept & (status == FALSE)]
    return {"TP": (table, hits), "FP": (table, false), "FN": (objects.table, missed)}


def detection_rows(scored: Scored) -> dict[str, Array]:
    """Scored detections, then the objects that none hit. Image, class, outcome and error type are codes."""
    outcomes, errors = scored.outcomes, scored.shared(classify_errors)
    true, table, ranked = outcomes.objects.table, outcomes.detections.table, outcomes.detections.ranking.rows
    kind, unmatched = np.full(len(ranked), -1), np.flatnonzero(errors.unmatched)
    kind[errors.places] = errors.kind

    def both(found: Array, missed: Any) -> Array:
        return np.concatenate([found, np.broadcast_to(missed, (len(unmatched), *found.shape[1:]))])

    columns = {
        "image": both(table.image[ranked], true.image[unmatched]),
        "class": both(table.label[ranked], true.label[unmatched]),
        "score": both(outcomes.ranked_scores * (np.nan if table.score is None else 1), np.nan),
        "IoU": both(_ious(scored), best_ious(outcomes, ANY_OVERLAP)[unmatched]),
        "outcome": both(outcomes.status, OUTCOMES.index("missed")),
        "error": both(kind, np.where(errors.missed[unmatched], MISS, -1)),
        "confident": both(scored.is_confident, False),
        **dict(zip(BOX_COLUMNS, both(table.box[ranked], true.box[unmatched]).T, strict=True)),
    }
    if outcomes.protocol.shape == "rotated":
        corners = both(_corners_of(table)[ranked], _corners_of(true)[unmatched])
        columns |= dict(zip(CORNER_COLUMNS, corners.reshape(-1, 8).T, strict=True))
    order = np.argsort(columns["image"], kind="stable")
    return {name: column[order] for name, column in columns.items()}


def detection_legends(scored: Scored) -> dict[str, Any]:
    """What the codes of `detection_rows` stand for."""
    table = scored.outcomes.detections.table
    return {"image": table.images.names, "class": table.classes.names, "outcome": OUTCOMES, "error": TYPES}


def _ious(scored: Scored) -> Array:
    """With the object that each ranked detection matched or was aimed at; else its best with any."""
    outcomes = scored.outcomes
    objects, detections = outcomes.objects, outcomes.detections
    table, ranked = detections.table, detections.ranking.rows
    pairs = overlap(objects, table, ANY_OVERLAP, detections.is_ranked(), objects.index_across_classes)
    meant = np.full(len(table), -1)
    meant[ranked] = outcomes.matched_objects()
    errors = scored.shared(classify_errors)
    meant[ranked[errors.places]] = errors.target
    meant = meant[pairs.detection]
    return pairs.where((meant < 0) | (meant == pairs.object)).best()[0][ranked]


def _worst(scored: Scored) -> tuple[Array, dict[str, Array]]:
    images = len(scored.outcomes.detections.table.images)
    counts = {
        name: np.bincount(table.image[rows], minlength=images) for name, (table, rows) in _at_confidence(scored).items()
    }
    wrong = counts["FP"] + counts["FN"]
    worst = np.argsort(-wrong, kind="stable")[:WORST_IMAGES]
    return worst[wrong[worst] > 0], counts


def worst_images(scored: Scored) -> Columns:
    """By false positives plus misses at the confidence."""
    worst, counts = _worst(scored)
    names = scored.outcomes.detections.table.images.names
    return {
        "image": [names[row] for row in worst],
        **{name: values[worst].tolist() for name, values in counts.items()},
    }


def gallery(scored: Scored) -> Columns:
    """The worst images that have a picture, with rows of outcome, class, score, box, and the lines of another shape.

    A shape with an area of its own is drawn without its box.
    """
    shape = shape_of(scored.protocol)
    found, pictures = scored.outcomes.detections.table, scored.outcomes.objects.table.images.pictures
    worst = [int(row) for row in _worst(scored)[0] if row < len(pictures) and pictures[row]][:GALLERY_IMAGES]
    boxes: dict[int, list[list[Any]]] = {row: [] for row in worst}
    for outcome, (table, rows) in _at_confidence(scored).items():
        for image in worst:
            shown = table.take(rows[table.image[rows] == image][-MOST_DRAWN:])
            outlines = shape.outlines(shown) if shape.outlines else [[] for _ in range(len(shown))]
            for row, lines in enumerate(outlines):
                score = None if shown.score is None else float(shown.score[row])
                box = None if shape.has_area else shown.box[row].tolist()
                name = found.classes.names[shown.label[row]]
                boxes[image].append([outcome, name, score, box, [line.tolist() for line in lines]])
    sizes = np.ones((len(worst), 2)) if found.normalized else np.nan_to_num(found.images.sizes[worst])
    return {
        "image": [found.images.names[row] for row in worst],
        "row": worst,
        "size": sizes.tolist(),
        "boxes": [boxes[row][-MOST_DRAWN:] for row in worst],
    }


def unlabelled(scored: Scored) -> Columns:
    """The most confident detections that lie on no object at all."""
    outcomes, errors = scored.outcomes, scored.shared(classify_errors)
    places = errors.places[(errors.kind == BKG) & scored.is_confident[errors.places]]
    places = places[np.argsort(-outcomes.ranked_scores[places], kind="stable")[:MOST_UNLABELLED]]
    table = outcomes.detections.table.take(outcomes.detections.ranking.rows[places])
    return {
        "image": [table.images.names[row] for row in table.image],
        "class": [table.classes.names[row] for row in table.label],
        "score": outcomes.ranked_scores[places].tolist(),
        **dict(zip(BOX_COLUMNS, table.box.T.tolist(), strict=True)),
    }
