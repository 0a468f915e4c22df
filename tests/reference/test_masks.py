"""COCO masks against pycocotools."""

import copy
import json
import math

import numpy as np
import pytest
from pycocotools import mask as mask_api
from reference.oracles.benchmarks import boundary
from reference.oracles.coco import coco_scores
from reference.real_data import real_data
from reference.scenes import Scene, make_scene, without
from reference.scores import assert_agrees
from scipy import ndimage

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


@pytest.mark.parametrize("seed", range(3))
def test_boundaries(seed):
    truth, results = make_scene(seed, masks=True, crowds=True, empties=True)
    metrics = harness.evaluate(truth, results, shape="boundary").metrics
    expected = boundary(*copy.deepcopy((truth, results)))
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_the_boundary_of_a_ragged_mask(seed):
    """Blocks of noise have holes, reach every edge, and run on from one column into the next."""
    rng = np.random.default_rng(seed)
    height, width = rng.integers(5, 240, 2).tolist()
    block = int(rng.integers(3, 30))
    true = np.kron(rng.random((height, width)) < 0.8, np.ones((block, block), bool))[:height, :width]
    found = np.roll(true, rng.integers(-2, 3, 2), (0, 1))
    square = np.ones((2 * max(round(0.02 * math.hypot(height, width)), 1) + 1,) * 2)
    rims = [mask & ~ndimage.binary_erosion(mask, square) for mask in (true, found)]
    expected = min((one & other).sum() / (one | other).sum() for one, other in ((true, found), rims))

    def record(mask):
        runs = mask_api.encode(np.asfortranarray(mask, np.uint8))
        return {"image_id": 1, "category_id": 1, "bbox": [0, 0, width, height], "segmentation": runs}

    truth = {"images": [{"id": 1, "width": width, "height": height}], "annotations": [record(true) | {"area": 9}]}
    rows = harness.evaluate(truth, [record(found) | {"score": 1}], shape="boundary").detections
    assert rows["IoU"].iloc[0] == pytest.approx(expected, abs=1e-15)
