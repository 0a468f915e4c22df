"""COCO boxes against pycocotools."""

import numpy as np
import pytest
from pycocotools import mask as mask_api
from reference.oracles.coco import coco_scores
from reference.scenes import Scene, class_names, make_scene
from reference.scores import assert_agrees
from reference.tables import as_tables

import harness

AWKWARD = dict.fromkeys(["tied_scores", "tied_ious", "crowds", "empties", "band_edges", "shuffled"], True)
SCENES = {
    "plain": {},
    "tied-scores": {"tied_scores": True, "shuffled": True},
    "tied-ious": {"tied_ious": True},
    "crowds": {"crowds": True},
    "empties": {"empties": True},
    "band-edges": {"band_edges": True},
    "over-the-cap": {"flood": 130, "tied_scores": True},
    "one-dense-class": {"images": 2, "classes": 1, "objects": 30, "crowds": True},
}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", SCENES)
def test_one_difficulty_at_a_time(kind, seed):
    scene = make_scene(seed, **SCENES[kind])
    assert_agrees(harness.evaluate(*scene), coco_scores(scene))


@pytest.mark.parametrize("seed", range(40))
def test_every_difficulty_at_once(seed):
    scene = make_scene(seed, flood=110 if seed % 4 == 0 else 0, **AWKWARD)
    assert_agrees(harness.evaluate(*scene), coco_scores(scene))


def test_a_larger_scene():
    scene = make_scene(0, images=150, classes=12, **AWKWARD)
    assert_agrees(harness.evaluate(*scene), coco_scores(scene))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("iou", "thresholds"),
    [
        pytest.param("0.5:0.95", np.linspace(0.5, 0.95, 10), id="range"),
        pytest.param([0.75], [0.75], id="one"),
        pytest.param([0.1, 0.3, 0.5, 0.7], [0.1, 0.3, 0.5, 0.7], id="low"),
        pytest.param([0.5, 1.0], [0.5, 1.0], id="up-to-1"),
        *(  # four size bands each: 64, 68 and 140 lanes
            pytest.param(values, values, id=f"{len(values)}-thresholds")
            for values in ([k / 50 for k in range(48 - count, 48)] for count in (16, 17, 35))
        ),
    ],
)
def test_other_thresholds(iou, thresholds, seed):
    scene = make_scene(seed, **AWKWARD)
    assert_agrees(harness.evaluate(*scene, iou=iou), coco_scores(scene, iouThrs=np.array(thresholds)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("caps", [[1], [1, 3], [1, 10], [1, 10, 50], [1, 10, 300]], ids=lambda caps: str(caps[-1]))
def test_other_caps(caps, seed):
    scene = make_scene(seed, flood=150, **AWKWARD)
    assert_agrees(harness.evaluate(*scene, max_dets=caps[-1]), coco_scores(scene, maxDets=caps))


@pytest.mark.parametrize("seed", range(3))
class TestOverrides:
    def test_only_classes(self, seed):
        scene = make_scene(seed, classes=5, **AWKWARD)
        chosen = dict(list(class_names(scene.truth).items())[::2])
        result = harness.evaluate(*scene, only_classes=list(chosen.values()))
        assert_agrees(result, coco_scores(scene, catIds=list(chosen)))

    def test_only_images(self, seed):
        scene = make_scene(seed, **AWKWARD)
        chosen = [image["id"] for image in scene.truth["images"][::2]]
        assert_agrees(harness.evaluate(*scene, only_images=chosen), coco_scores(scene, imgIds=chosen))

    def test_class_agnostic(self, seed):
        scene = make_scene(seed, crowds=True, shuffled=True)  # no ties: pycocotools would break them by class
        assert_agrees(harness.evaluate(*scene, class_agnostic=True), coco_scores(scene, useCats=0))

    def test_min_score(self, seed):
        scene = make_scene(seed, **AWKWARD)
        kept = Scene(scene.truth, [result for result in scene.results if result["score"] >= 0.45])
        assert_agrees(harness.evaluate(*scene, min_score=0.45), coco_scores(kept))

    @pytest.mark.parametrize(
        ("options", "stand_in"),
        [
            pytest.param({}, {"iscrowd": 0, "area": -1}, id="default"),
            pytest.param({"difficult": "ignore"}, {"iscrowd": 0, "area": -1}, id="ignore"),  # outside every band
            pytest.param({"difficult": "count"}, {"iscrowd": 0}, id="count"),
            pytest.param({"difficult": "crowd"}, {"iscrowd": 1}, id="crowd"),
            pytest.param({"difficult": "drop"}, None, id="drop"),
        ],
    )
    def test_difficult_objects(self, options, stand_in, seed):
        scene = make_scene(seed, crowds=True, tied_ious=True, band_edges=True)
        objects = [
            o | stand_in if o["iscrowd"] else o for o in scene.truth["annotations"] if stand_in or not o["iscrowd"]
        ]
        expected = coco_scores(Scene(scene.truth | {"annotations": objects}, scene.results))
        assert_agrees(harness.evaluate(*as_tables(scene, flag="difficult"), **options), expected)


@pytest.mark.parametrize("tied_ious", [False, True])
def test_iou_is_bit_exact(tied_ious):
    truth, results = make_scene(0, tied_ious=tied_ious)
    a, b = (np.array([record["bbox"] for record in rows], dtype=float) for rows in (results, truth["annotations"]))
    np.testing.assert_array_equal(harness.iou(a, b), mask_api.iou(a, b, [0] * len(b)))
