"""Warnings and errors: the right value, the code, and the option that the message names."""

import json
import math
import os
import re

import pytest
from input import files
from input.files import LARGE, PREDICTIONS, SCENE, TRUTH, changed, put, rewrite, write_rows
from reference.scenes import Scene, without

import harness
from harness.support import limits

OBJECTS = SCENE.truth["annotations"]


def with_results(results, scene=SCENE):
    return Scene(scene.truth, results)


@pytest.mark.parametrize("kind", ["coco", "voc", "xml", "yolo", "csv"])
def test_no_detections_score_zero(evaluate, tmp_path, kind):
    if kind == "yolo":
        path = put(tmp_path / "model/000001.txt", "").parent
    elif kind == "csv":
        path = put(tmp_path / "model.csv", "image,class,xmin,ymin,xmax,ymax,score\n")
    else:
        path = PREDICTIONS[kind](tmp_path, with_results([]))
    outcome = evaluate(SCENE.truth, path).says("warning", "no-detections")
    assert (outcome.metrics["AP"], outcome.model["rank"]) == (0, 1)


@pytest.mark.parametrize("text", ["", " \n", json.dumps(SCENE.results)[:-1], json.dumps(SCENE.results)[:500]])
def test_unfinished_json(evaluate, text):
    evaluate(SCENE.truth, text).says("error", "malformed-file", "given-model.json")


@pytest.mark.parametrize("kind", PREDICTIONS)
def test_inverted_detections_are_false_positives(evaluate, tmp_path, kind):
    def scene(*boxes):
        return with_results([*SCENE.results, *(SCENE.results[0] | {"bbox": box, "score": 0.999} for box in boxes)])

    path = PREDICTIONS[kind](tmp_path, scene([50, 50, -20, 20], [50, 50, -20, -20], [50, 50, 0, 9]))
    evaluate(SCENE.truth, path).scores(scene(*[[50, 50, 0, 0]] * 3)).says("warning", "inverted-boxes", "3 boxes")


@pytest.mark.parametrize("kind", TRUTH)
def test_inverted_objects_are_kept(evaluate, tmp_path, kind):
    def scene(box):
        return files.with_truth(annotations=[*OBJECTS, OBJECTS[0] | {"bbox": box, "area": 0, "id": 999}])

    outcome = evaluate(TRUTH[kind](tmp_path, scene([50, 50, -20, 20])), PREDICTIONS["voc"](tmp_path))
    outcome.scores(scene([50, 50, 0, 0])).says("warning", "inverted-objects", "1 object")


@pytest.mark.parametrize("kind", ["coco", "voc", "yolo"])
def test_duplicates(evaluate, tmp_path, kind):
    doubled = with_results(SCENE.results + SCENE.results[:9])
    path = PREDICTIONS[kind](tmp_path, doubled)
    evaluate(SCENE.truth, path).scores(doubled).says("warning", "duplicate-detections", "9 exact", "--drop-duplicates")
    evaluate(SCENE.truth, path, "--drop-duplicates").scores().is_quiet()

    doubled = files.with_truth(annotations=OBJECTS + changed(OBJECTS[:4], id=lambda r: r["id"] + 999))
    path = TRUTH[kind](tmp_path, doubled)
    evaluate(path, SCENE.results).scores(doubled).says("warning", "duplicate-objects", "4 exact")
    evaluate(path, SCENE.results, "--duplicate-objects", "drop").scores()
    clean = evaluate(SCENE.truth, SCENE.results, "--protocol", "ultralytics-8.4.176").metrics["AP"]
    assert evaluate(path, SCENE.results, "--protocol", "ultralytics-8.4.176").metrics["AP"] == pytest.approx(clean)


def test_names_that_the_truth_lacks(evaluate, tmp_path):
    predictions = PREDICTIONS["voc"](tmp_path, files.with_names(["class00", "class01", "clas02"]))
    rest = with_results([r for r in SCENE.results if r["category_id"] != 3])
    outcome = evaluate(TRUTH["voc"](tmp_path), predictions).scores(rest)
    outcome.says("warning", "classes-without-objects", "Did you mean 'class02'")
    assert outcome.model["per_class"]["clas02"]["AP"] is None
    for kind in ("coco", "yolo", "cvat"):
        truth = TRUTH[kind](tmp_path)
        evaluate(truth, predictions).says("error", "unknown-classes", "--ignore-unknown-classes")
        evaluate(truth, predictions, "--ignore-unknown-classes").scores(rest)


@pytest.mark.parametrize("kind", ["coco", "yolo", "xml", "csv", "text"])
def test_no_scores(evaluate, tmp_path, kind):
    path = PREDICTIONS[kind](tmp_path, with_results(without(SCENE.results, "score")))
    outcome = evaluate(SCENE.truth, path).says("warning", "no-scores", "--score 1")
    assert (outcome.metrics["AP"], outcome.model["rank"]) == (None, None)
    assert 0 < outcome.metrics["F1"] < 1
    evaluate(SCENE.truth, path, "--score", "1").scores(with_results(changed(SCENE.results, score=1)))


def test_cut_and_tied_scores(evaluate, command, tmp_path):
    cut = with_results([r for r in SCENE.results if r["score"] >= 0.25])
    lowest = min(r["score"] for r in cut.results)
    evaluate(*cut).scores(cut).says("warning", "scores-cut", "understated", f"{lowest:g}")
    tied = with_results(changed(SCENE.results, score=lambda r: round(r["score"] * 2) / 2))
    evaluate(*tied).scores(tied).says("warning", "tied-scores", "order")

    barely = put(tmp_path / "barely.json", [r for r in SCENE.results if r["score"] >= 0.09])
    full = put(tmp_path / "full.json", [*SCENE.results, SCENE.results[0] | {"score": 0.001}])
    assert "cut" in command("eval", TRUTH["coco"](tmp_path), barely, full)[1]


def test_low_coverage(evaluate):
    few = with_results([r for r in SCENE.results if r["image_id"] <= 2])
    evaluate(*few).scores(few).says("warning", "low-coverage", "2 of the 8")


def test_cap_below_objects(evaluate):
    boxes = [[20 * (k % 15), 20 * (k // 15), 15, 15] for k in range(150)]
    objects = [OBJECTS[0] | {"id": k + 1, "bbox": box, "area": 225} for k, box in enumerate(boxes)]
    scene = Scene(SCENE.truth | {"annotations": objects}, changed(objects, score=lambda r: r["id"] / 151))
    evaluate(*scene).scores(scene).says("warning", "cap-below-objects", "--max-dets 150")
    assert evaluate(*scene, "--max-dets", "150").metrics["AP"] == pytest.approx(1)


def test_zero_based_voc(evaluate, tmp_path):
    scene = files.with_truth(annotations=[*OBJECTS, OBJECTS[0] | {"bbox": [0, 0, 9, 9], "area": 81, "id": 999}])
    truth = TRUTH["voc"](tmp_path, scene)
    rewrite(truth, lambda text: re.sub(r"(?<=min>)[\d.]+", lambda m: str(float(m[0]) - 1), text), "*.xml")
    outcome = evaluate(truth, SCENE.results).says("warning", "zero-based-voc", "--voc-pixels continuous")
    outcome.says("note", "voc-pixels", "inclusive")
    evaluate(truth, SCENE.results, "--voc-pixels", "continuous").scores(scene).is_quiet()


def test_ignore_field_and_implausible_area(evaluate):
    scene = files.with_truth(
        annotations=[*OBJECTS, OBJECTS[0] | {"bbox": [0, 0, 3, 3], "area": 9, "id": 999, "ignore": 1}]
    )
    evaluate(*scene).scores(scene).says("warning", "ignore-field", "--ignore-field use")
    evaluate(*scene, "--ignore-field", "use").scores()
    for area in (0, 320 * 240):
        scene = files.with_truth(annotations=changed(OBJECTS, area=area))
        evaluate(*scene).scores(scene).says("warning", "implausible-area", "--area box")
        evaluate(*scene, "--area", "box").scores().is_quiet()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", PREDICTIONS)
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_numbers_that_are_not_finite(evaluate, tmp_path, kind, value):
    first, *rest = SCENE.results
    for results in (
        [first | {"score": value}, *rest],
        [first | {"bbox": [1, 1, value, 5]}, *rest],
        changed(SCENE.results, bbox=[value] * 4),
        changed(SCENE.results, score=value),
    ):
        outcome = evaluate(SCENE.truth, path := PREDICTIONS[kind](tmp_path, with_results(results)))
        assert outcome.says("error", "not-finite", path.name).errors == ["not-finite"]


@pytest.mark.parametrize("kind", TRUTH)
def test_objects_that_are_not_finite(evaluate, tmp_path, kind):
    scene = files.with_truth(annotations=[OBJECTS[0] | {"bbox": [1, 1, math.nan, 5]}, *OBJECTS[1:]])
    evaluate(TRUTH[kind](tmp_path, scene), SCENE.results).says("error", "not-finite")


@pytest.mark.parametrize("fields", [{"score": None}, {"bbox": [1, None, 3, 4]}, {"score": "high"}])
def test_nulls(evaluate, fields):
    results = [*SCENE.results[:4], SCENE.results[4] | fields]
    evaluate(SCENE.truth, results).says("error", "not-finite", "record 5")


@pytest.mark.parametrize("kind", PREDICTIONS)
def test_unknown_images(evaluate, tmp_path, kind):
    objects = [r for r in OBJECTS if r["image_id"] != 8]
    truth = SCENE.truth | {"images": SCENE.truth["images"][:7], "annotations": objects}
    path, pictures = PREDICTIONS[kind](tmp_path), files.write_pictures(tmp_path / "pictures")
    outcome = evaluate(truth, path).says("error", "unknown-images", "--unknown-images ignore", "background")
    assert outcome.errors == ["unknown-images"]
    known = Scene(truth, [r for r in SCENE.results if r["image_id"] != 8])
    evaluate(truth, path, "--unknown-images", "ignore").scores(known)
    outcome = evaluate(truth, path, "--unknown-images", "background", "--images", pictures)
    outcome.scores(files.with_truth(annotations=objects))


def test_ids_of_another_coco_file(evaluate, tmp_path):
    results = changed(SCENE.results, image_id=lambda row: row["image_id"] + 5000)
    outcome = evaluate(TRUTH["voc"](tmp_path), results, "--unknown-images", "ignore")
    outcome.says("error", "unknown-images", "No image joins", "COCO ids")


def test_ids_that_repeat_or_are_unlisted(evaluate):
    images = SCENE.truth["images"]
    evaluate(SCENE.truth | {"images": images + images[:1]}, SCENE.results).scores()
    other = changed(images[:1], file_name="other.jpg")
    evaluate(SCENE.truth | {"images": images + other}, SCENE.results).says("error", "repeated-image-ids")
    evaluate(SCENE.truth | {"images": images[1:]}, SCENE.results).says("error", "unlisted-id", "annotation 1")


@pytest.mark.parametrize("truth", ["coco", "voc", "yolo", "csv", "text"])
@pytest.mark.parametrize("predictions", PREDICTIONS)
def test_swapped_paths(evaluate, tmp_path, truth, predictions):
    evaluate(PREDICTIONS[predictions](tmp_path), TRUTH[truth](tmp_path)).says("error", "swapped-paths")


def test_nothing_to_read(evaluate, tmp_path):
    evaluate(tmp_path / "absent", SCENE.results).says("error", "missing-path", "absent")
    evaluate(SCENE.truth, tmp_path / "absent").says("error", "missing-path", "absent")
    evaluate(SCENE.truth, put(tmp_path / "a/weights.pt", b"\0").parent).says("error", "nothing-readable")
    evaluate(SCENE.truth, tmp_path / "a/weights.pt").says("error", "unknown-format")
    for kind in ("coco", "voc", "yolo", "cvat"):
        evaluate(TRUTH[kind](tmp_path, files.with_truth(annotations=[])), SCENE.results).says("error", "no-objects")


def test_errors_name_the_line(evaluate, tmp_path):
    predictions = PREDICTIONS["yolo"](tmp_path)
    row = "0 0.5 0.5 0.1 0.1 0.9\n"
    for bad in ("0 0.5 0.5 0.1\n", "0 0.5 0.5 0.1 0.1\n", "0 0.5 oops 0.1 0.1 0.9\n", "0.5 0.5 0.5 0.1 0.1 0.9\n"):
        put(predictions / "000003.txt", f"\n{row}\r\n{bad}")
        evaluate(SCENE.truth, predictions).says("error", "malformed-record", "000003.txt line 4")


def test_one_overlong_row_does_not_make_polygons(evaluate, tmp_path):
    predictions = PREDICTIONS["yolo"](tmp_path)
    put(predictions / "000003.txt", "0 0.5 0.5 0.1 0.1 0.9 0 0.4 0.4 0.1 0.1 0.8\n")
    evaluate(SCENE.truth, predictions).says("error", "joined-rows", "000003.txt line 1")
    truth = TRUTH["yolo"](tmp_path)
    put(truth.parent / "labels/val/000003.txt", "0 0.5 0.5 0.1 0.1 0.9\n")
    evaluate(truth, SCENE.results).says("error", "malformed-record", "000003.txt line 1")


def test_entities_and_tags_are_refused(evaluate, tmp_path):
    secret = put(tmp_path / "private.txt", "PRIVATE")
    for entity in (f'SYSTEM "{secret.as_uri()}"', '"class00"'):
        head = f"<!DOCTYPE annotation [<!ENTITY e {entity}>]>"
        truth = rewrite(TRUTH["voc"](tmp_path), lambda text, head=head: head + text.replace("class00", "&e;"), "*.xml")
        assert "PRIVATE" not in str(evaluate(truth, SCENE.results).says("error", "unsafe-content").document)
    description = put(TRUTH["yolo"](tmp_path), f"val: images/val\nnames: !!python/object/apply:os.remove ['{secret}']")
    evaluate(description, SCENE.results).says("error", "unsafe-content", "line 2")
    assert secret.exists()


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 100_000])
def test_nesting_limit(evaluate, tmp_path, depth):
    nested = "[" * depth + "]" * depth
    evaluate(SCENE.truth, f'[{{"extra": {nested}}}]').says("error", "limit-exceeded", "nest")
    assert evaluate(put(tmp_path / "data.yaml", f"names: {nested[:2000]}"), SCENE.results).errors
    assert evaluate(put(tmp_path / "a.xml", "<annotation>" + "<a>" * depth), SCENE.results).errors


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("a.json", limits.INPUT_BYTES),
        ("a.csv", limits.INPUT_BYTES),
        ("data.yaml", limits.SETTINGS_BYTES),
        ("voc/a.xml", limits.RECORD_BYTES),
        ("labels/a.txt", limits.RECORD_BYTES),
    ],
)
def test_size_limits(evaluate, tmp_path, name, limit):
    os.truncate(put(tmp_path / name, ""), limit + 1)  # sparse, so it takes no space
    evaluate(tmp_path / name.partition("/")[0], SCENE.results).says("error", "limit-exceeded")


def test_class_limit(evaluate, tmp_path):
    evaluate(put(tmp_path / "data.yaml", "nc: 999999999"), SCENE.results).says("error", "limit-exceeded")


def _many_mistakes():
    results = changed(files.results_as(LARGE, "xyxy"), category_id=lambda r: r["category_id"] - 1)
    return [*results, results[0], results[1] | {"image_id": 999}]


def test_mistakes_are_reported_in_one_pass(evaluate):
    outcome = evaluate(LARGE.truth, [*_many_mistakes(), LARGE.results[0] | {"score": math.nan}])
    outcome.says("error", "box-layout", "--box xyxy").says("error", "class-mismatch", "--class-map 1")
    outcome.says("error", "unknown-images").says("error", "not-finite").says("warning", "duplicate-detections")


def test_options_as_arguments_and_config_keys(command, tmp_path):
    options = {"box": "xyxy", "class_map": 1, "unknown_images": "ignore", "drop_duplicates": True}
    wanted = pytest.approx(files.expected(LARGE)["AP"], abs=1e-9)
    with pytest.raises(harness.InputError, match="--box xyxy"):
        harness.evaluate(LARGE.truth, _many_mistakes())
    assert harness.evaluate(LARGE.truth, _many_mistakes(), **options).metrics["AP"] == wanted

    TRUTH["coco"](tmp_path, LARGE), put(tmp_path / "a.json", _many_mistakes())
    write_rows(tmp_path / "b", LARGE, LARGE.results, lambda c, box, score: [c + 10, score, *box], "xywh")
    put(tmp_path / "map.json", {str(k + 10): f"class0{k}" for k in range(6)})
    config = (
        'output = "out"\n[datasets.d]\ntruth = "truth.json"\n[models.a]\npredictions = "a.json"\n'
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
        + '[models.b]\npredictions = "b"\nbox = "xywh"\nrow = "score-second"\nclass_map = "map.json"\n'
    )
    code, out, _ = command("run", put(tmp_path / "job.toml", config), "--json")
    assert (code, [model["metrics"]["AP"] for model in json.loads(out)["boards"][0]["models"]]) == (0, [wanted] * 2)
