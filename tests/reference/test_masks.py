"""COCO masks against pycocotools."""

import json

import pytest
from reference.oracles.coco import coco_scores
from reference.real_data import real_data
from reference.scenes import Scene, make_scene, without
from reference.scores import assert_agrees

import harness

SCENES = {
    "plain": {},
    "crowds": {"crowds": True, "empties": True, "shuffled": True},
    "ties": {"tied_scores": True, "tied_ious": True, "band_edges": True, "crowds": True, "shuffled": True},
    "over-the-cap": {"flood": 110},
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", SCENES)
def test_masks_alone(kind, seed):
    truth, results = make_scene(seed, masks=True, **SCENES[kind])
    scene = Scene(truth, without(results, "bbox"))
    assert_agrees(harness.evaluate(*scene, protocol="coco-masks"), coco_scores(scene, "segm"))


@pytest.mark.parametrize("seed", range(4))
def test_results_with_boxes_take_their_area_from_the_box(seed):
    scene = make_scene(seed, masks=True, crowds=True)
    assert_agrees(harness.evaluate(*scene, protocol="coco-masks"), coco_scores(scene, "segm"))


def test_boxes_of_a_scene_with_masks():
    scene = make_scene(0, masks=True, crowds=True)
    assert_agrees(harness.evaluate(*scene), coco_scores(scene))


def test_real_masks():
    paths = [real_data() / "coco-100" / name for name in ("gt.json", "masks.json")]
    scene = Scene(*(json.loads(path.read_bytes()) for path in paths))
    assert_agrees(harness.evaluate(*paths, protocol="coco-masks"), coco_scores(scene, "segm"))
