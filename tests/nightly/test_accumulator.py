import pickle
import random

import numpy as np
import pytest
from reference.oracles.coco import coco_scores
from reference.scenes import class_names, make_scene

import harness


def samples(scene):
    """A prediction and a target for each image, as a data loader has them."""

    def record(rows, image, **keys):
        own = [row for row in rows if row["image_id"] == image["id"]]
        return {
            name: np.array([row[key] for row in own])
            for name, key in ({"boxes": "bbox", "labels": "category_id"} | keys).items()
        }

    return [
        (
            record(scene.results, image, scores="score"),
            record(scene.truth["annotations"], image, iscrowd="iscrowd", area="area") | {"image_id": image["id"]},
        )
        for image in scene.truth["images"]
    ]


@pytest.mark.parametrize("seed", range(6))
def test_ranks_with_repeated_images_give_pycocotools_figures(seed):
    scene = make_scene(seed, images=12, crowds=True, empties=True, tied_scores=True, shuffled=True)
    rng, drawn = random.Random(seed), samples(scene)
    drawn += rng.sample(drawn, 3)
    rng.shuffle(drawn)
    ranks = [harness.Accumulator(box="xywh", classes=class_names(scene.truth)) for _ in range(3)]
    for at in range(0, len(drawn), 2):
        rng.choice(ranks).update(*zip(*drawn[at : at + 2], strict=True))
    first, *others = pickle.loads(pickle.dumps(ranks))
    result, expected = first.merge(*others).compute(), coco_scores(scene)
    assert len(first) == len(scene.truth["images"])
    assert {name: result.metrics[name] for name in expected.metrics} == pytest.approx(expected.metrics, abs=1e-12)
    defined = {name: ap for name, ap in expected.per_class["AP"].items() if ap is not None}
    assert result.per_class["AP"].dropna().to_dict() == pytest.approx(defined, abs=1e-12)


def test_lists_of_corners_and_buffers_that_are_reused():
    accumulator, boxes = harness.Accumulator("voc12"), np.array([[0, 0, 10, 10]], np.float32)
    target = {"boxes": [[0, 0, 10, 10]], "labels": [0]}
    accumulator.update([{"boxes": boxes, "scores": [0.9], "labels": [0]}], [target | {"image_id": "a"}])
    boxes += 50
    accumulator.update([{"boxes": [], "scores": [], "labels": []}], [target | {"image_id": "b"}])
    assert accumulator.compute().metrics["AP"] == 0.5
    accumulator.reset()
    with pytest.raises(harness.InputError, match="empty"):
        accumulator.compute()


@pytest.mark.parametrize(
    ("found", "true", "words"),
    [
        ({"scores": [0.5, 0.5]}, {}, "more or fewer scores"),
        ({"boxes": [[0, 0, 1]]}, {}, "shape"),
        ({"scores": [np.nan]}, {}, "NaN"),
        ({}, {"labels": [0.5]}, "whole numbers"),
        ({}, {"image_id": 1, "boxes": [[5, 5, 9, 9]]}, "came twice"),
    ],
)
def test_bad_batches_are_named(found, true, words):
    accumulator, good = harness.Accumulator(), {"boxes": [[0, 0, 9, 9]], "labels": [0], "scores": [0.5]}
    accumulator.update([good], [good | {"image_id": 1}])
    with pytest.raises(harness.InputError, match=words):
        accumulator.update([good | found], [good | {"image_id": 2} | true])
        accumulator.compute()


def filled(drawn, **options):
    accumulator = harness.Accumulator(**options)
    accumulator.update(*zip(*drawn, strict=True))
    return accumulator


def test_a_second_epoch_needs_a_reset():
    drawn = samples(make_scene(0))
    later = [(found | {"scores": found["scores"] / 2}, true) for found, true in drawn]
    expected = pytest.approx(coco_scores(make_scene(0)).metrics["AP"], abs=1e-12)
    assert filled(drawn + drawn, box="xywh").compute().metrics["AP"] == expected
    assert filled(drawn + later[:2], box="xywh").compute().metrics["AP"] == expected
    with pytest.raises(harness.InputError, match="reset"):
        filled(drawn + later, box="xywh").compute()


def test_sides_in_two_layouts_and_the_key_crowd():
    scene = make_scene(0, images=20, crowds=True)
    drawn = samples(scene)
    for _, true in drawn:
        true["boxes"] = true["boxes"].reshape(-1, 4) @ [[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]]
        true["crowd"] = true.pop("iscrowd")
    for options, advice in (({}, "--box xywh"), ({"box": "xywh"}, "--truth-box xyxy")):
        with pytest.raises(harness.InputError, match=advice):
            filled(drawn, **options).compute()
    found = filled(drawn, box="xywh", truth_box="xyxy").compute()
    assert found.metrics["AP"] == pytest.approx(coco_scores(scene).metrics["AP"], abs=1e-9)


def test_a_stated_layout_overrules_a_doubt_about_the_scale():
    boxes = np.random.default_rng(0).uniform(0, 400, (40, 1, 2)) + np.array([[0], [60]])
    targets = [{"image_id": key, "boxes": box.reshape(1, 4), "labels": [0]} for key, box in enumerate(boxes)]
    predictions = [{"boxes": own["boxes"] / 4, "scores": [0.9], "labels": [0]} for own in targets]
    unstated, stated = harness.Accumulator(), harness.Accumulator(box="xyxy")
    for accumulator in (unstated, stated):
        accumulator.update(predictions, targets)
    with pytest.raises(harness.InputError, match="box-scale"):
        unstated.compute()
    assert stated.compute().metrics["AP"] == 0
