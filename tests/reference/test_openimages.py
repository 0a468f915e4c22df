"""The Open Images challenge metric against effdet's evaluator."""

import json
import random

import pytest
from reference.oracles.openimages import openimages_scores
from reference.scenes import Scene, class_names, make_scene, without
from reference.scores import assert_agrees
from reference.tables import as_tables

import harness

SCENES = {
    "plain": {},
    "group-of": {"crowds": True, "empties": True, "shuffled": True},
    "overlapping-groups": {"crowds": True, "images": 3, "classes": 1, "objects": 20},
    "tied-ious": {"tied_ious": True, "crowds": True, "shuffled": True},
    "no-low-cap": {"flood": 320},
}

# Category 4 has two parents, and reaches category 1 through both. Category 6 stands alone.
CHILDREN = {"root": [1, 6], 1: [2, 3], 2: [4], 3: [4, 5]}
ANCESTORS = {1: [], 2: [1], 3: [1], 4: [1, 2, 3], 5: [1, 3], 6: []}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", SCENES)
def test_only_boxes_verify_a_class(kind, seed):
    scene = make_scene(seed, **SCENES[kind])
    assert_agrees(harness.evaluate(*scene, protocol="openimages"), openimages_scores(scene))


@pytest.mark.parametrize("seed", range(3))
def test_empty_detections_are_discarded(seed):
    scene = make_scene(seed, crowds=True)
    for record in scene.results[::15]:
        record["bbox"][2] = 0
    assert_agrees(harness.evaluate(*scene, protocol="openimages"), openimages_scores(scene))


@pytest.mark.parametrize("seed", range(5))
def test_negative_labels_in_a_coco_file(seed):
    truth, results = make_scene(seed, images=20, classes=5, crowds=True, lvis=True)
    truth["annotations"] = without(truth["annotations"], "ignore")
    truth["images"] = without(truth["images"], "not_exhaustive_category_ids")
    labels = {image["id"]: image["neg_category_ids"] for image in truth["images"]}
    expected = openimages_scores(Scene(truth, results), labels)
    assert_agrees(harness.evaluate(truth, results, protocol="openimages"), expected)


@pytest.mark.parametrize("seed", range(5))
def test_image_labels(seed, tmp_path):
    scene = make_scene(seed, images=20, classes=5, crowds=True)
    labels = draw_labels(scene, seed)
    result = harness.evaluate(
        *as_tables(scene), protocol="openimages", image_labels=write_labels(tmp_path, scene, labels)
    )
    assert_agrees(result, openimages_scores(scene, {image: list(signs) for image, signs in labels.items()}))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("labelled", [False, True], ids=["boxes-alone", "with-image-labels"])
def test_hierarchy(labelled, seed, tmp_path):
    """Boxes and positive labels go up, negative labels go down, and predictions stay as they are."""
    truth, results = make_scene(seed, images=20, classes=6, crowds=True)
    rng = random.Random(seed)
    results += [  # a model that sometimes names a parent as well
        result | {"category_id": parent, "score": rng.uniform(0.02, 1)}
        for result in results
        for parent in ANCESTORS[result["category_id"]]
        if rng.random() < 0.3
    ]
    scene = Scene(truth, results)
    labels = draw_labels(scene, seed) if labelled else {}
    options = {"image_labels": write_labels(tmp_path, scene, labels)} if labelled else {}

    copies = [o | {"category_id": parent} for o in truth["annotations"] for parent in ANCESTORS[o["category_id"]]]
    verified = {
        image: [other for category, present in signs.items() for other in [category, *implied(category, present)]]
        for image, signs in labels.items()
    }
    expected = openimages_scores(Scene(truth | {"annotations": truth["annotations"] + copies}, results), verified)
    hierarchy = write_hierarchy(tmp_path, scene)
    assert_agrees(harness.evaluate(*as_tables(scene), protocol="openimages", hierarchy=hierarchy, **options), expected)


def implied(category, present):
    return ANCESTORS[category] if present else [other for other, above in ANCESTORS.items() if category in above]


def draw_labels(scene, seed):
    """Image id to category to presence, for some of the classes that have no box in the image."""
    rng = random.Random(seed)
    boxed = {(o["image_id"], o["category_id"]) for o in scene.truth["annotations"]}
    return {
        image: {
            category: rng.random() < 0.4
            for category in class_names(scene.truth)
            if (image, category) not in boxed and rng.random() < 0.4
        }
        for image in (image["id"] for image in scene.truth["images"])
    }


def write_labels(folder, scene, labels):
    names = class_names(scene.truth)
    rows = [
        f"{image:06d},verification,{names[category]},{int(present)}\n"
        for image, signs in labels.items()
        for category, present in signs.items()
    ]
    path = folder / "image-labels.csv"
    path.write_text("".join(["ImageID,Source,LabelName,Confidence\n", *rows]))
    return path


def write_hierarchy(folder, scene):
    names = class_names(scene.truth) | {"root": "/m/0bl9f"}

    def node(category):
        below = {"Subcategory": [node(child) for child in CHILDREN[category]]} if category in CHILDREN else {}
        return {"LabelName": names[category], **below}

    path = folder / "hierarchy.json"
    path.write_text(json.dumps(node("root")))
    return path


def write_boxes(path, rows, score=""):
    lines = [f"a,{name},0.1,{right},0.1,0.5{score}\n" for name, right in rows]
    path.write_text("".join([f"ImageID,LabelName,XMin,XMax,YMin,YMax{score and ',Score'}\n", *lines]))
    return path


def test_its_own_files_need_their_verified_labels(tmp_path):
    truth = write_boxes(tmp_path / "boxes.csv", [("cat", 0.5)])
    truth.write_text(truth.read_text() + "b,dog,0.1,0.5,0.1,0.5\n")
    found = write_boxes(tmp_path / "found.csv", [("cat", 0.5), ("dog", 0.5)], ",0.9")
    found.write_text(found.read_text() + "b,dog,0.1,0.5,0.1,0.5,0.8\n")
    with pytest.raises(harness.InputError, match="--image-labels"):
        harness.evaluate(truth, found, "openimages")
    labels = tmp_path / "labels.csv"
    for rows, figure in (("a,dog,0\n", (1 + 1 / 2) / 2), ("", 1)):
        labels.write_text("ImageID,LabelName,Confidence\n" + rows)
        assert harness.evaluate(truth, found, "openimages", image_labels=labels).metrics["AP"] == pytest.approx(figure)


def test_boxes_that_were_expanded_already(tmp_path):
    tree = {"LabelName": "root", "Subcategory": [{"LabelName": "animal", "Subcategory": [{"LabelName": "cat"}]}]}
    (tmp_path / "tree.json").write_text(json.dumps(tree))
    rows = [("cat", 0.5), ("animal", 0.5)]
    sides = write_boxes(tmp_path / "boxes.csv", rows), write_boxes(tmp_path / "found.csv", rows, ",0.9")
    assert harness.evaluate(*sides, "openimages", hierarchy=tmp_path / "tree.json").metrics["AP"] == 1
