"""Slips that leave every file valid, and would otherwise give a plausible wrong number."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from input import files
from input.files import LARGE, PREDICTIONS, TRUTH
from pycocotools.coco import COCO
from reference.scenes import Scene, make_scene, without

import harness

AP = pytest.approx(files.expected(LARGE)["AP"], abs=1e-9)


def codes(result):
    return {found.code for found in result.findings}


@pytest.mark.parametrize(("scale", "layout"), [(1, "xywh"), (1e-3, "xyxy")])
def test_both_sides_share_a_wrong_layout(scale, layout):
    def table(rows, **columns):
        boxes = np.array([row["bbox"] for row in rows]) * scale
        boxes[:, 2:] += boxes[:, :2]
        keys = {"images": [row["image_id"] for row in rows], "classes": [row["category_id"] for row in rows]}
        return harness.from_arrays(**keys, **columns, boxes=boxes, box=layout, all_images=range(1, 41))

    sides = table(LARGE.truth["annotations"]), table(LARGE.results, scores=[row["score"] for row in LARGE.results])
    right = "xyxy" if scale == 1 else "xyxy-normalized"
    with pytest.raises(harness.InputError, match=f"--truth-box {right} "):
        harness.evaluate(*sides)
    result = harness.evaluate(*sides, box=right, truth_box=right)
    assert result.metrics["AP"] == AP and "box-layout" not in codes(result)


@pytest.mark.parametrize("column", ["class", "category_id"])
def test_one_of_two_class_columns_was_edited(column):
    truth = harness.load(LARGE.truth).to_pandas()
    with pytest.raises(harness.InputError, match="out of date"):
        harness.evaluate(truth.assign(**{column: truth[column].iloc[0]}), LARGE.results)


@pytest.mark.parametrize("forget", [lambda frame: frame, lambda frame: pd.DataFrame(frame.to_dict("series"))])
@pytest.mark.parametrize("renumber", [False, True])
def test_objects_were_filtered_but_not_their_images(forget, renumber):
    truth = harness.load(LARGE.truth).to_pandas()
    kept = forget(truth[truth["image_id"].isin(range(10, 25))])
    kept = kept.reset_index(drop=True) if renumber else kept
    with pytest.raises(harness.InputError, match="--unknown-images background"):
        harness.evaluate(kept, LARGE.results)
    objects = [row for row in LARGE.truth["annotations"] if 10 <= row["image_id"] < 25]
    as_background = Scene(LARGE.truth | {"annotations": objects}, LARGE.results)
    on_their_own = Scene(as_background.truth, [row for row in LARGE.results if 10 <= row["image_id"] < 25])
    for scene, options in (
        (as_background, {"unknown_images": "background"}),
        (on_their_own, {"unknown_images": "ignore"}),
    ):
        result = harness.evaluate(kept, LARGE.results, **options)
        assert result.metrics["AP"] == pytest.approx(files.expected(scene)["AP"], abs=1e-9)


def test_a_whole_class_was_filtered_out():
    truth = harness.load(LARGE.truth).to_pandas()
    scene = Scene(
        LARGE.truth | {"annotations": [o for o in LARGE.truth["annotations"] if o["category_id"] == 1]}, LARGE.results
    )
    result = harness.evaluate(truth[truth["class"] == "class00"], LARGE.results, only_classes=["class00"])
    assert result.metrics["AP"] == pytest.approx(files.expected(scene)["AP"], abs=1e-9)


def test_images_whose_labels_are_missing(evaluate):
    truth = LARGE.truth | {"annotations": [row for row in LARGE.truth["annotations"] if row["image_id"] < 16]}
    evaluate(truth, LARGE.results).says("warning", "unlabelled-images")
    evaluate(truth, [row for row in LARGE.results if row["image_id"] < 16 or row["score"] < 0.2]).is_quiet()
    evaluate(truth, LARGE.results, "--only-images", ",".join(map(str, range(1, 16)))).is_quiet()


@pytest.mark.parametrize(("missing", "severity"), [(3, "note"), (4, "warning")])
def test_a_tenth_of_the_images_without_predictions_is_flagged(evaluate, missing, severity):
    scene = Scene(LARGE.truth, [row for row in LARGE.results if row["image_id"] > missing])
    evaluate(*scene).scores(scene).says(severity, "low-coverage", f"{40 - missing} of the 40")
    evaluate(*scene, "--only-images", "5,6,7").is_quiet()


def test_a_class_file_is_missing(evaluate, tmp_path):
    folder = PREDICTIONS["voc"](tmp_path, LARGE)
    next(folder.glob("*class00.txt")).unlink()
    rest = Scene(LARGE.truth, [row for row in LARGE.results if row["category_id"] != 1])
    evaluate(LARGE.truth, folder).scores(rest).says("warning", "unpredicted-classes", "class00")


def test_a_minimum_score_in_percent(evaluate):
    evaluate(*LARGE, "--min-score", 50).says("warning", "no-detections", "--min-score 50")


@pytest.mark.parametrize(("shapes", "switch"), [("masks", True), ("keypoints", 17)])
def test_shapes_under_a_protocol_for_boxes(evaluate, shapes, switch):
    truth, results = make_scene(0, **{shapes: switch})
    evaluate(truth, without(results, "bbox")).says("warning", "boxes-from-shapes", f"--shape {shapes[:4]}")
    both = evaluate(truth, without(results, "bbox"), "--protocol", "coco", "--protocol", f"coco-{shapes}")
    assert "boxes-from-shapes" not in {found["code"] for found in both.findings}


def test_splits_deep_in_a_folder(evaluate, tmp_path):
    files.write_voc(tmp_path / "set/export/train", LARGE)
    files.write_voc(tmp_path / "set/export/val", files.SCENE)
    evaluate(tmp_path / "set", files.SCENE.results).scores().says("note", "split-chosen", "val")
    evaluate(tmp_path / "set", files.SCENE.results, "--split", "val").scores()
    evaluate(*LARGE, "--split", "val").says("note", "split-unused")


def test_converted_predictions_join_the_truth_that_they_were_converted_with(command, evaluate, tmp_path):
    def spread(rows, key):
        return [row | {key: 3 * row[key]} for row in rows]

    images = [row | {"file_name": f"{row['id']:06d}.jpg"} for row in spread(LARGE.truth["images"], "id")]
    truth = LARGE.truth | {"images": images, "annotations": spread(LARGE.truth["annotations"], "image_id")}
    scene = Scene(truth, spread(LARGE.results, "image_id"))
    true, found = TRUTH["voc"](tmp_path, scene), PREDICTIONS["voc"](tmp_path, scene)
    assert command("convert", found, tmp_path / "found.json", "--to", "coco", "--truth", true)[0] == 0
    evaluate(true, tmp_path / "found.json").scores(LARGE)


def test_what_people_have_in_memory():
    truth = COCO()
    truth.dataset = LARGE.truth
    assert harness.evaluate(truth, pd.DataFrame(LARGE.results)).metrics["AP"] == AP


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda result: pickle.loads(pickle.dumps(result))])
def test_a_result_can_leave_its_process(duplicate):
    result = harness.evaluate(*make_scene(0, masks=True), "coco-masks")
    assert duplicate(result).errors.equals(result.errors)


@pytest.mark.parametrize("run", [1e300, 2.5])
def test_damaged_run_lengths_are_converted_as_written(command, tmp_path, run):
    mask = {"size": [2, 2], "counts": [1, run]}
    source = files.put(tmp_path / "a.json", [LARGE.results[0] | {"segmentation": mask}])
    assert command("convert", source, tmp_path / "b.json", "--to", "coco")[0] == 0
    assert json.loads((tmp_path / "b.json").read_text())[0]["segmentation"] == mask


def test_a_few_images_were_filtered_out_before_a_merge():
    truth = harness.load(LARGE.truth).to_pandas()
    kept = truth[truth["image_id"].isin(range(1, 35))].merge(pd.DataFrame({"crowd": [False], "camera": ["a"]}))
    with pytest.raises(harness.InputError, match="--unknown-images ignore"):
        harness.evaluate(kept, LARGE.results)
