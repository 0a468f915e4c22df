"""Precision, recall, F1 and their counts against a recount of the oracles' outcomes."""

from fractions import Fraction

import numpy as np
import pytest
from reference.oracles.coco import coco_outcomes
from reference.oracles.naive import voc_outcomes
from reference.scenes import make_scene
from reference.scores import Scores, assert_agrees
from reference.tables import as_tables

import harness

SCENES = {
    "plain": {},
    "ties": {"tied_scores": True, "tied_ious": True},
    "ignored-and-empty": {"crowds": True, "empties": True, "tied_scores": True},
    "over-the-cap": {"flood": 130},
}


def recount(outcomes, confidence):
    """The counts, and those of the ratios that are defined."""
    kept = [hit for _, detections in outcomes for score, hit in detections if score >= confidence]
    objects, hits = sum(count for count, _ in outcomes), sum(kept)
    counts = {"TP": hits, "FP": len(kept) - hits, "FN": objects - hits}
    if kept:
        counts["precision"] = hits / len(kept)
    if objects:
        counts |= {"recall": hits / objects, "F1": 2 * hits / (len(kept) + objects)}
    return counts


def best_f1_confidence(outcomes):
    def exact_f1(confidence):
        counts = recount(outcomes, confidence)
        return Fraction(2 * counts["TP"], 2 * counts["TP"] + counts["FP"] + counts["FN"])

    return max(sorted({score for _, detections in outcomes for score, _ in detections}, reverse=True), key=exact_f1)


def expected_counts(by_class, confidence):
    outcomes = list(by_class.values())
    if confidence is None:
        confidence = best_f1_confidence(outcomes)
    per_class = {}
    for name, (objects, detections) in by_class.items():
        if objects or detections:
            for column, value in (recount([(objects, detections)], confidence) | {"objects": objects}).items():
                per_class.setdefault(column, {})[name] = value
    return Scores(recount(outcomes, confidence) | {"confidence": confidence}, per_class)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("confidence", [None, 0, 0.5])  # 0.5 is itself a score where scores are tied
@pytest.mark.parametrize("kind", SCENES)
@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_counts(protocol, kind, confidence, seed):
    scene = make_scene(seed, **SCENES[kind])
    if protocol == "coco":
        sources, outcomes = scene, coco_outcomes(scene)
    else:
        sources, outcomes = as_tables(scene, flag="difficult"), voc_outcomes(scene)
    options = {} if confidence is None else {"confidence": confidence}
    assert_agrees(harness.evaluate(*sources, protocol=protocol, **options), expected_counts(outcomes, confidence))


def two_objects(hit_scores, stray_scores):
    objects = [[0, 0, 50, 50], [100, 0, 50, 50]]
    boxes = objects + [[200 + 60 * k, 0, 50, 50] for k in range(len(stray_scores))]
    truth = harness.from_arrays(images=["a"] * 2, classes=["thing"] * 2, boxes=objects)
    found = harness.from_arrays(
        images=["a"] * len(boxes), classes=["thing"] * len(boxes), boxes=boxes, scores=hit_scores + stray_scores
    )
    return truth, found


def test_equal_f1_goes_to_the_higher_confidence():
    result = harness.evaluate(*two_objects([0.9, 0.6], [0.8, 0.7]))  # F1 is 2/3 at 0.9 and 4/6 at 0.6
    assert_agrees(result, Scores({"confidence": 0.9, "TP": 1, "FP": 0, "FN": 1, "F1": 2 / 3}, {}))


def test_tied_scores_are_kept_together():
    result = harness.evaluate(*two_objects([0.9, 0.6], [0.6]))  # a cut inside the tie would give F1 1
    assert_agrees(result, Scores({"confidence": 0.6, "TP": 2, "FP": 1, "FN": 0, "F1": 4 / 5}, {}))


@pytest.mark.parametrize("seed", range(20))
def test_the_best_f1_among_many_false_positives(seed):
    rng = np.random.default_rng(seed)
    objects, count = int(rng.integers(1, 40)), 400
    is_hit = np.arange(count) < rng.integers(1, objects + 1)
    scores = (rng.random(count) ** np.where(is_hit, 1, rng.choice([1, 5, 50]))).round(rng.choice([1, 3]))
    truth = harness.from_arrays(
        images=np.arange(objects), classes=["a"] * objects, boxes=[[0, 0, 9, 9]] * objects, all_images=np.arange(count)
    )
    boxes = np.where(is_hit[:, None], [0, 0, 9, 9], [500, 300, 3, 90])
    found = harness.from_arrays(images=np.arange(count), classes=["a"] * count, boxes=boxes, scores=scores)
    f1 = {cut: 2 * (is_hit & (scores >= cut)).sum() / ((scores >= cut).sum() + objects) for cut in sorted(scores)[::-1]}
    assert harness.evaluate(truth, found, "voc12").metrics["confidence"] == max(f1, key=f1.get)
