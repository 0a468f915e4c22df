"""LVIS, its fixed AP and its masks against the `lvis` package."""

import json
import random

import pytest
from reference.oracles.lvis import lvis_scores
from reference.real_data import real_data
from reference.scenes import Scene, encode_polygons, make_scene, without
from reference.scores import assert_agrees

import harness

SCENES = {
    "plain": {},
    "awkward": dict.fromkeys(["tied_scores", "tied_ious", "empties", "band_edges", "shuffled"], True),
    "crowds-are-ordinary": {"crowds": True},
}


def lvis_scene(seed, **switches):
    return make_scene(seed, lvis=True, classes=6, **switches)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", SCENES)
def test_boxes(kind, seed):
    scene = lvis_scene(seed, **SCENES[kind])
    assert_agrees(harness.evaluate(*scene, protocol="lvis"), lvis_scores(scene))


@pytest.mark.parametrize("seed", range(3))
def test_an_image_keeps_300_detections(seed):
    scene = lvis_scene(seed, flood=320, **SCENES["awkward"])
    assert_agrees(harness.evaluate(*scene, protocol="lvis"), lvis_scores(scene))


@pytest.mark.parametrize("seed", range(4))
def test_the_image_cap_comes_before_unverified_classes_are_dropped(seed):
    scene = lvis_scene(seed, images=16, **SCENES["awkward"])
    expected = lvis_scores(scene, per_image=4)
    del expected.metrics["AR4"]
    assert_agrees(harness.evaluate(*scene, protocol="lvis", max_dets_per_image=4), expected)


@pytest.mark.parametrize("seed", range(3))
def test_empty_boxes_are_discarded(seed):
    scene = lvis_scene(seed)
    for record in scene.truth["annotations"][::12]:
        record["bbox"][2] = record["area"] = 0
    for record in scene.results[::15]:
        record["bbox"][3] = 0
    assert_agrees(harness.evaluate(*scene, protocol="lvis"), lvis_scores(scene))


@pytest.mark.parametrize("seed", range(2))
def test_fixed_ap_has_no_image_cap(seed):
    scene = lvis_scene(seed, flood=320, **SCENES["awkward"])
    assert_agrees(harness.evaluate(*scene, protocol="lvis-fixed"), lvis_scores(scene, per_class=10_000))


@pytest.mark.parametrize("seed", range(6))
def test_fixed_ap_caps_each_class(seed):
    scene = lvis_scene(seed, **SCENES["awkward"])
    result = harness.evaluate(*scene, protocol="lvis-fixed", max_dets_per_class=7)
    assert_agrees(result, lvis_scores(scene, per_class=7))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("left_out", [(), ("bbox",)], ids=["with-boxes", "masks-alone"])
@pytest.mark.parametrize("kind", ["plain", "awkward"])
def test_masks(kind, left_out, seed):
    truth, results = lvis_scene(seed, masks=True, **SCENES[kind])
    scene = Scene(truth, without(results, *left_out))
    assert_agrees(harness.evaluate(*scene, protocol="lvis-masks"), lvis_scores(scene, "segm"))


@pytest.fixture(scope="module")
def real_scene():
    """Real annotations; the predictions are shifted copies of them, some in a negative or an unverified class."""
    truth = json.loads((real_data() / "lvis-100" / "gt.json").read_bytes())
    images = {image["id"]: image for image in truth["images"]}
    rng, results = random.Random(0), []
    for record in truth["annotations"]:
        image, (x, y, width, height) = images[record["image_id"]], record["bbox"]
        for _ in range(rng.choice([0, 1, 1, 2, 3])):
            shift = rng.gauss(0, 0.08) * width, rng.gauss(0, 0.08) * height
            polygons = [[value + shift[k % 2] for k, value in enumerate(part)] for part in record["segmentation"]]
            wrong = rng.choice([*image["neg_category_ids"], rng.choice(truth["annotations"])["category_id"]])
            results.append(
                {
                    "image_id": image["id"],
                    "category_id": record["category_id"] if rng.random() < 0.85 else wrong,
                    "bbox": [x + shift[0], y + shift[1], width, height],
                    "segmentation": encode_polygons(polygons, image),
                    "score": round(rng.uniform(0.01, 1), 3),
                }
            )
    return Scene(truth, results)


@pytest.mark.parametrize(
    ("protocol", "left_out", "settings"),
    [
        ("lvis", "segmentation", {}),
        ("lvis-fixed", "segmentation", {"per_class": 10_000}),
        ("lvis-masks", "bbox", {"kind": "segm"}),
    ],
)
def test_real_annotations(real_scene, protocol, left_out, settings):
    scene = Scene(real_scene.truth, without(real_scene.results, left_out))
    expected = lvis_scores(scene, **settings)
    assert_agrees(harness.evaluate(real_data() / "lvis-100" / "gt.json", scene.results, protocol=protocol), expected)
