"""COCO keypoints against pycocotools."""

import json

import numpy as np
import pytest
from reference.oracles.coco import coco_scores
from reference.real_data import real_data
from reference.scenes import Scene, make_scene, without
from reference.scores import assert_agrees

import harness

SCENES = {
    "plain": {"classes": 1},
    "crowds": {"classes": 2, "crowds": True, "empties": True, "shuffled": True},
    "ties": {"classes": 1, "tied_scores": True, "tied_ious": True, "band_edges": True, "shuffled": True},
    "over-the-cap": {"classes": 1, "flood": 30},
}


def poses_alone(seed, **switches):
    truth, results = make_scene(seed, **switches)
    return Scene(truth, without(results, "bbox"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", SCENES)
def test_poses_alone(kind, seed):
    scene = poses_alone(seed, keypoints=17, **SCENES[kind])
    assert_agrees(harness.evaluate(*scene, protocol="coco-keypoints"), coco_scores(scene, "keypoints"))


@pytest.mark.parametrize("seed", range(4))
def test_results_with_boxes_take_their_area_from_the_box(seed):
    scene = make_scene(seed, keypoints=17, classes=1, crowds=True)
    assert_agrees(harness.evaluate(*scene, protocol="coco-keypoints"), coco_scores(scene, "keypoints"))


@pytest.mark.parametrize("points", [3, 5, 17, 133])
def test_custom_sigmas(points):
    scene = poses_alone(points, keypoints=points, crowds=True)
    sigmas = np.linspace(0.03, 0.15, points)
    result = harness.evaluate(*scene, protocol="coco-keypoints", sigmas=sigmas.tolist())
    assert_agrees(result, coco_scores(scene, "keypoints", kpt_oks_sigmas=sigmas))


def test_real_poses():
    paths = [real_data() / "coco-keypoints" / name for name in ("gt.json", "poses.json")]
    scene = Scene(*(json.loads(path.read_bytes()) for path in paths))
    assert_agrees(harness.evaluate(*paths, protocol="coco-keypoints"), coco_scores(scene, "keypoints"))
