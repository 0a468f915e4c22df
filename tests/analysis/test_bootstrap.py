"""The paired bootstrap: its resamples, its intervals and its verdicts."""

import numpy as np
import pytest
from analysis.population import Population
from commands.running import LARGE, MEDIUM, SMALL, TRUTH, by_hand, cli
from reference.oracles.coco import coco_scores
from reference.oracles.naive import voc_scores
from reference.scenes import Scene, make_scene

import harness
from harness.analysis.bootstrap import compare_with_leader, image_weights, resample, significant


def duplicated(scene, weights):
    """Each image as often as its weight says. The weights are in the order of the ids."""
    images = sorted(scene.truth["images"], key=lambda image: image["id"])
    copies = list(enumerate((image for image, count in zip(images, weights, strict=True) for _ in range(count)), 1))

    def copied(records):
        return [row | {"image_id": k} for k, image in copies for row in records if row["image_id"] == image["id"]]

    objects = [row | {"id": k} for k, row in enumerate(copied(scene.truth["annotations"]), 1)]
    truth = scene.truth | {"images": [image | {"id": k} for k, image in copies], "annotations": objects}
    return Scene(truth, copied(scene.results))


ORACLES = {
    "coco": coco_scores,
    "coco-masks": lambda scene: coco_scores(scene, "segm"),
    "voc07": lambda scene: voc_scores(scene, "11-point"),
    "voc12": lambda scene: voc_scores(scene, "all-point"),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("protocol", ORACLES)
def test_a_resample_equals_scoring_duplicated_images(protocol, seed):
    scene = make_scene(seed, crowds=True, empties=True, shuffled=True, masks=protocol == "coco-masks")
    scored = harness.evaluate(*scene, protocol)._scored
    samples, class_samples = resample(scored, 3, seed, ["AP"])
    for index in range(3):
        weights = image_weights(scored.outcomes, seed, index)
        assert weights.sum() == len(scene.truth["images"]) and weights.max() > 1
        expected = ORACLES[protocol](duplicated(scene, weights))
        for metric, values in samples.items():
            assert values[index] == pytest.approx(expected.metrics[metric], abs=1e-12)
        assert class_samples["AP"][index] == pytest.approx(list(expected.per_class["AP"].values()), abs=1e-6)


def intervals(*words):
    done = cli("eval", TRUTH, *words, "--bootstrap", 50, "--json")
    return {name: model["bootstrap"] for name, model in done.models.items()}


def test_it_is_seeded_and_does_not_depend_on_the_other_models():
    first = intervals(LARGE, MEDIUM)
    assert intervals(MEDIUM, SMALL, LARGE).items() >= first.items()
    assert intervals(LARGE, MEDIUM, "--seed", 1)["large"]["interval"] != first["large"]["interval"]


def test_resamples_are_paired():
    found = intervals(LARGE, f"twin={LARGE}", SMALL)
    assert (found["twin"]["gap_interval"], found["twin"]["tied_with_leader"]) == ([0, 0], True)
    assert found["small"]["gap_interval"][0] > 0 and not found["small"]["tied_with_leader"]


def test_resamples_without_objects_are_left_out():
    box = (0, 0, 50, 50)
    result = harness.evaluate(*by_hand([(1, "cat", box)], [(1, "cat", box, 0.9)], images=5), bootstrap=30)
    assert result.interval == pytest.approx((1, 1))


def test_too_few_defined_resamples_claim_nothing():
    leader, other = compare_with_leader([0.6, 0.5], [[0.6, None], [0.5, None]])
    assert leader.interval == (0, 1) and other.tied_with_leader


@pytest.mark.parametrize(
    ("p_values", "verdicts"),
    [
        ([0.04], [True]),
        ([0.04, 0.03], [False, False]),
        ([0.04, 0.02], [True, True]),
        ([0.03, 0.01, 0.04], [False, True, False]),
        ([], []),
    ],
)
def test_holm(p_values, verdicts):
    assert significant(p_values) == verdicts


def test_the_board_allows_for_the_number_of_comparisons():
    """A gap of 2.1 standard errors has p = 0.036: enough alone, and not as one of two."""
    noise = np.tile([-0.01, 0.01], 500)
    leader, other = np.full(1000, 0.5), 0.479 + noise
    assert not compare_with_leader([0.5, 0.479], [leader, other])[1].tied_with_leader
    assert all(found.tied_with_leader for found in compare_with_leader([0.5, 0.479, 0.479], [leader, other, other]))


def test_intervals_cover_the_population_about_95_percent_of_the_time():
    """With five classes on 100 images AP is biased enough that percentile intervals would cover about 80%."""
    ap, gap = Population(classes=5, images=10_000).coverage(size=100, trials=200, resamples=60)
    assert 0.9 <= ap <= 0.99 and 0.9 <= gap <= 0.99
