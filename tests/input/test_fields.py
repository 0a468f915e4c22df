"""Each field that can change a score is kept, or the run says that it was left out."""

import re

import pytest
from input import files
from input.files import (
    LARGE,
    PREDICTIONS,
    SCENE,
    TRUTH,
    changed,
    image_of,
    put,
    rewrite,
    with_names,
    with_truth,
    write_rows,
)
from reference.oracles.coco import coco_scores
from reference.scenes import Scene, class_names, make_scene, without

import harness

OBJECTS = SCENE.truth["annotations"]


def table(path, records, **columns):
    """A CSV file with the image, the class, any score, and a column for each function of a record and its image."""
    names = class_names(SCENE.truth)
    cells = {"image": lambda r, image: image["file_name"], "class": lambda r, _: names[r["category_id"]]}
    cells |= columns | ({"score": lambda r, _: r["score"]} if "score" in records[0] else {})
    rows = [[cell(r, image_of(SCENE, r)) for cell in cells.values()] for r in records]
    return put(path, "".join(",".join(map(str, row)) + "\n" for row in [cells, *rows]))


def box(*names, layout="xywh"):
    return {name: lambda r, _, at=at: files.laid_out(r["bbox"], layout)[at] for at, name in enumerate(names)}


def size(width, height):
    return {width: lambda _, image: image["width"], height: lambda _, image: image["height"]}


CORNERS = box("xmin", "ymin", "xmax", "ymax", layout="xyxy")


@pytest.mark.parametrize(
    "columns",
    [
        size("width", "height") | box("x", "y", "bbox_width", "bbox_height"),
        box("x", "y", "width", "height") | size("w", "h"),
        size("width", "height") | box("x", "y", "w", "h"),
        size("width", "height") | CORNERS,
        box("left", "top", "width", "height") | CORNERS,
    ],
    ids=",".join,
)
def test_two_widths(evaluate, tmp_path, columns):
    evaluate(SCENE.truth, table(tmp_path / "model.csv", SCENE.results, **columns)).scores()
    pictures = files.write_pictures(tmp_path / "pictures")
    truth = table(tmp_path / "truth.csv", OBJECTS, **columns)
    evaluate(truth, PREDICTIONS["yolo"](tmp_path), "--images", pictures).scores()


@pytest.mark.parametrize(
    ("name", "other", "same"),
    [
        ("confidence", lambda r, _: 1 - r["score"], lambda r, _: r["score"]),
        ("label", lambda r, _: f"kind{r['image_id']}", lambda r, _: f"kind{r['category_id']}"),
    ],
)
def test_two_columns_that_fit_one_field(evaluate, tmp_path, name, other, same):
    path = tmp_path / "model.csv"
    evaluate(SCENE.truth, table(path, SCENE.results, **CORNERS, **{name: other})).says(
        "error", "ambiguous-columns", name
    )
    evaluate(SCENE.truth, table(path, SCENE.results, **CORNERS, **{name: same})).scores()


def test_an_ignore_column(evaluate, tmp_path):
    stray = OBJECTS[0] | {"bbox": [0, 0, 3, 3], "ignore": 1}
    truth = table(tmp_path / "truth.csv", [*OBJECTS, stray], **CORNERS, ignore=lambda r, _: r.get("ignore", 0))
    evaluate(truth, PREDICTIONS["csv"](tmp_path)).says("warning", "ignore-field")
    evaluate(truth, PREDICTIONS["csv"](tmp_path), "--ignore-field", "use").scores()


def test_fields_that_are_not_read_are_named(evaluate, tmp_path):
    turned = table(tmp_path / "truth.csv", OBJECTS, **CORNERS, angle=lambda *_: 30)
    evaluate(turned, PREDICTIONS["csv"](tmp_path)).scores().says("warning", "field-left-out", "'angle'")
    for field, value in (("attributes", {"angle": 20.0}), ("difficult", 1)):
        scene = with_truth(annotations=changed(OBJECTS, **{field: value}))
        evaluate(*scene).scores().says("warning", "field-left-out")
    evaluate(*with_truth(annotations=changed(OBJECTS, attributes={"rotation": 0.0}))).is_quiet()
    voc = rewrite(
        TRUTH["voc"](tmp_path), lambda text: text.replace("<bndbox>", "<ignore>1</ignore><bndbox>", 1), "*.xml"
    )
    evaluate(voc, PREDICTIONS["voc"](tmp_path)).scores().says("warning", "field-left-out", "<ignore>")


@pytest.mark.parametrize("span_bytes", [1000, 10**7])
@pytest.mark.parametrize("fields", [{"angle": 30}, {"attributes": {"angle": -0.5}}])
def test_a_results_list_has_its_angles_named(evaluate, tmp_path, monkeypatch, span_bytes, fields):
    monkeypatch.setattr("harness.formats.coco.blocks.SPAN_BYTES", span_bytes)
    predictions = put(tmp_path / "turned.json", [result | fields for result in SCENE.results])
    assert predictions.stat().st_size > 3000
    verdict = evaluate(TRUTH["coco"](tmp_path), predictions)
    verdict.scores().says("warning", "field-left-out", "angle", f"({len(SCENE.results)} such boxes)")


def test_fields_that_change_no_score_of_a_results_list_are_not_named(evaluate, tmp_path):
    results = [result | {"angle": 0, "difficult": 1} for result in SCENE.results]
    evaluate(TRUTH["coco"](tmp_path), results).scores().is_quiet()


@pytest.mark.parametrize("cells", ["0,0,0,0", "-1,-1,-1,-1", ",,,"])
def test_rows_that_only_list_an_image(evaluate, tmp_path, cells):
    scene = with_truth(annotations=[o for o in OBJECTS if o["image_id"] != 2])
    truth = put(
        tmp_path / "truth.csv", files.csv_text(scene, scene.truth["annotations"]) + f"000002.jpg,class00,{cells}\n"
    )
    evaluate(truth, PREDICTIONS["csv"](tmp_path)).scores(scene)


def test_empty_boxes_that_pycocotools_would_count(evaluate):
    rest = [o for o in OBJECTS if o["image_id"] > 2]
    marks = [OBJECTS[0] | {"id": 900 + key, "image_id": key, "bbox": [0, 0, 0, 0], "area": 0} for key in (1, 2)]
    scene = with_truth(annotations=rest + marks)
    evaluate(*scene).says("error", "placeholder-rows", "--empty-boxes drop-all")
    evaluate(*scene, "--empty-boxes", "drop-all").scores(with_truth(annotations=rest))
    evaluate(*scene, "--empty-boxes", "count").scores(scene)


@pytest.mark.parametrize("slip", ["Class00", "ｃｌａｓｓ００", "class00.", "CLASS00 ,"])
@pytest.mark.parametrize("form", ["voc", "yolo"])
def test_a_rare_spelling(evaluate, tmp_path, slip, form):
    truth = rewrite(TRUTH["voc"](tmp_path), lambda text: text.replace("class00", slip, 1), "000001.xml")
    predictions = PREDICTIONS[form](tmp_path)
    evaluate(truth, predictions).says("error", "class-spelling", slip, "--class-map")
    evaluate(truth, predictions, "--class-map", put(tmp_path / "map.json", {slip: "class00"})).scores()


def test_a_spelling_of_the_predictions(evaluate, tmp_path):
    truth, predictions = (
        TRUTH["voc"](tmp_path),
        PREDICTIONS["csv"](tmp_path, with_names(["Class00", "class01", "class02"])),
    )
    evaluate(truth, predictions).says("error", "class-spelling", "'Class00'")
    evaluate(truth, predictions, "--class-map", put(tmp_path / "map.json", {"Class00": "class00"})).scores()


@pytest.mark.parametrize("names", [["a", "A", "b"], ["C", "C++", "C#"], ["007", "7", "8"]], ids=" ".join)
@pytest.mark.parametrize(("true", "found"), [("csv", "csv"), ("text", "text"), ("coco", "csv"), ("voc", "xml")])
def test_names_that_are_held_apart(evaluate, tmp_path, names, true, found):
    rare = next(o for o in OBJECTS if o["category_id"] == 2)
    objects = changed(OBJECTS, category_id=lambda o: 1 if o["category_id"] == 2 and o is not rare else o["category_id"])
    scene = with_names(names, with_truth(annotations=objects))
    evaluate(TRUTH[true](tmp_path, scene), PREDICTIONS[found](tmp_path, scene)).scores(scene)


def test_track_ids_without_scores(evaluate, tmp_path):
    numbered = [r | {"score": number} for number, r in enumerate(SCENE.results, 1)]
    predictions = write_rows(tmp_path / "model", SCENE, numbered)
    evaluate(SCENE.truth, predictions).says("error", "ambiguous-rows", "--row tracked")
    evaluate(SCENE.truth, predictions, "--row", "tracked").says("warning", "no-scores")
    evaluate(SCENE.truth, predictions, "--row", "score-last").scores(Scene(SCENE.truth, numbered))


@pytest.mark.parametrize("options", [[], ["--row", "tracked"]])
@pytest.mark.parametrize("tracks", [2, 900])
def test_track_ids_after_polygons(evaluate, tmp_path, options, tracks):
    def row(name, box, score):
        left, top, right, bottom = box
        return [
            name,
            left,
            top,
            right,
            top,
            right,
            bottom,
            *[left, bottom] * (1 + name),
            score,
            1 + int(score * 1000) % tracks,
        ]

    evaluate(
        SCENE.truth, write_rows(tmp_path / "model", SCENE, SCENE.results, row, "xyxy-normalized"), *options
    ).scores()


@pytest.mark.parametrize("glue", ["", " "])
def test_labels_with_no_line_break_at_all(evaluate, tmp_path, glue):
    truth = rewrite(TRUTH["yolo"](tmp_path, LARGE).parent / "labels", lambda text: text.replace("\n", glue))
    evaluate(truth, LARGE.results).says("error", "joined-rows", "line break")


def test_darknets_difficult_list(evaluate, tmp_path):
    hard = [OBJECTS[0] | {"image_id": key, "bbox": [1, 1, 9, 9]} for key in (1, 3)]
    for folder, objects in (("easy", OBJECTS), ("hard", hard)):
        files.write_pictures(write_rows(tmp_path / folder, SCENE, objects))
        put(tmp_path / f"{folder}.txt", "".join(f"{folder}/{image['file_name']}\n" for image in SCENE.truth["images"]))
    put(tmp_path / "obj.names", "class00\nclass01\nclass02\n")
    truth = put(tmp_path / "obj.data", "classes = 3\nvalid = easy.txt\ndifficult = hard.txt\nnames = obj.names\n")
    on_hard = Scene(SCENE.truth, [*SCENE.results, *changed(hard, score=0.999)])
    predictions = PREDICTIONS["yolo"](tmp_path, on_hard)
    evaluate(truth, predictions).scores(only=["AP", "AP50"])
    evaluate(truth, predictions, "--difficult", "drop").scores(on_hard)


def test_masks_that_cvat_marks_as_crowds(evaluate):
    scene = make_scene(0, masks=True)
    brushed = changed(
        scene.truth["annotations"], attributes={"occluded": False}, iscrowd=lambda o: int("counts" in o["segmentation"])
    )
    truth = scene.truth | {"annotations": brushed}
    evaluate(truth, scene.results).says("error", "doubtful-crowds", "--crowd count")
    evaluate(truth, scene.results, "--crowd", "count").scores(scene)
    evaluate(truth, scene.results, "--crowd", "crowd").scores(Scene(truth, scene.results))


def test_segmentations_that_only_repeat_the_box(evaluate):
    truth, results = make_scene(0, masks=True)
    truth["annotations"] = changed(truth["annotations"], segmentation=lambda o: [o["bbox"]])
    evaluate(truth, results, "--protocol", "coco-masks").says("error", "bad-mask", "fewer than three points")


def test_keypoints_without_areas(evaluate):
    scene = make_scene(0, keypoints=17)
    truth = scene.truth | {"annotations": without(scene.truth["annotations"], "area")}
    evaluate(truth, scene.results, "--protocol", "coco-keypoints").says("error", "missing-area", "--area box")
    stated = evaluate(truth, scene.results, "--protocol", "coco-keypoints", "--area", "box")
    assert stated.metrics["AP"] == pytest.approx(coco_scores(scene, "keypoints").metrics["AP"], abs=1e-9)


def test_a_class_that_only_the_predictions_have_is_averaged_in(evaluate, tmp_path):
    truth = put(tmp_path / "truth.csv", "image,class,xmin,ymin,xmax,ymax\na,cat,0,0,9,9\n")
    found = put(tmp_path / "model.csv", "image,class,xmin,ymin,xmax,ymax,score\na,cat,0,0,9,9,.9\na,dog,20,0,29,9,.8\n")
    assert evaluate(truth, found, "--empty-classes", "zero").metrics["AP"] == pytest.approx(1 / 2)


FOREIGN = {
    "MOT": ("gt.txt", "1,1,912,484,97,109,1,1,0.9\n2,1,913,484,97,109,1,1,0.85\n"),
    "keras-yolo": ("val.txt", "img/a.jpg 48,240,195,371,11 8,12,352,498,14\nimg/b.jpg 1,2,30,40,0\n"),
    "Kaggle": ("submission.csv", "image_id,PredictionString\na,0.9 10 10 50 50\n"),
    "BDD100K": ("det.json", [{"name": "a.jpg", "labels": [{"category": "car", "box2d": {"x1": 1, "y1": 1}}]}]),
    "VIA": ("via.json", {"a.jpg1": {"filename": "a.jpg", "regions": [{"shape_attributes": {"name": "rect"}}]}}),
    "MOT, with a header": (
        "det.csv",
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n1,0,14,7,16,33,0.6,-1,-1,-1\n",
    ),
    "BDD100K, as submitted": (
        "a.json",
        [{"name": "a.jpg", "timestamp": 1, "category": "car", "bbox": [1, 1, 9, 9], "score": 1}],
    ),
    "LabelMe": ("a.json", {"shapes": [{"label": "cat", "points": [[1, 1], [9, 9]], "shape_type": "rectangle"}]}),
    "WIDER FACE": ("val_bbx_gt.txt", "0--Parade/a.jpg\n1\n345 211 4 4 2 0 0 0 2 0\n"),
}


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize("in_folder", [False, True])
def test_a_format_that_is_not_read_is_named(evaluate, tmp_path, name, in_folder):
    path = put(tmp_path / "set" / FOREIGN[name][0], FOREIGN[name][1])
    path = path.parent if in_folder else path
    evaluate(path, SCENE.results, "--truth-box", "xywh").says("error", "foreign-format", name.partition(",")[0])
    evaluate(SCENE.truth, path).says("error", "foreign-format", name.partition(",")[0])


def test_two_common_spellings_of_which_one_is_predicted(evaluate, tmp_path):
    truth = rewrite(TRUTH["voc"](tmp_path, LARGE), lambda text: text.replace("class00", "Class00"), "*[13579].xml")
    outcome = evaluate(truth, predictions := PREDICTIONS["csv"](tmp_path, LARGE)).says("error", "class-spelling")
    (entries,) = {
        re.search(r"\{.*?\}", found["message"])[0] for found in outcome.findings if found["severity"] == "error"
    }
    evaluate(truth, predictions, "--class-map", put(tmp_path / "map.json", entries)).scores(LARGE).is_quiet()


def test_columns_of_a_table_of_predictions(evaluate, tmp_path):
    text, path = files.csv_text(SCENE, SCENE.results), tmp_path / "model.csv"
    evaluate(SCENE.truth, put(path, text.replace("score", "det_score").replace("class,", "pred_label,"))).scores()
    header, *rows = text.splitlines()
    pooled = [f"{header},model", *(f"{row},{name}" for name in "ab" for row in rows)]
    evaluate(SCENE.truth, put(path, "\n".join(pooled))).says("error", "ambiguous-columns", "several models")
    evaluate(SCENE.truth, put(path, "\n".join(pooled[: len(rows) + 1]))).scores()


@pytest.mark.parametrize(("true", "found"), [("{:02d}", "{}"), ("{}", "{:03d}"), ("{:02d}", "{:02d}")])
def test_class_numbers_with_zeros_in_front(evaluate, tmp_path, true, found):
    truth, model = (with_names([form.format(number) for number in (1, 2, 10)]) for form in (true, found))
    evaluate(TRUTH["csv"](tmp_path, truth), PREDICTIONS["csv"](tmp_path, model)).scores()


@pytest.mark.parametrize("side", ["truth", "results"])
def test_only_one_side_has_both_007_and_7(evaluate, tmp_path, side):
    scene = with_names(["007", "7", "8"])
    if side == "truth":
        scene = Scene(
            scene.truth, changed(scene.results, category_id=lambda r: {2: 3}.get(r["category_id"], r["category_id"]))
        )
    else:
        scene = with_truth(
            scene, annotations=changed(OBJECTS, category_id=lambda o: {2: 3}.get(o["category_id"], o["category_id"]))
        )
    evaluate(TRUTH["csv"](tmp_path, scene), PREDICTIONS["csv"](tmp_path, scene)).scores(scene)


def test_a_vowel_sign_is_no_punctuation(evaluate, tmp_path):
    scene = with_names(["लड़का", "लड़की", "x"], Scene(SCENE.truth, [r for r in SCENE.results if r["category_id"] != 2]))
    evaluate(TRUTH["voc"](tmp_path, scene), PREDICTIONS["csv"](tmp_path, scene)).scores(scene)


def test_further_columns_that_hold_something_else():
    frame = harness.load(SCENE.truth).to_pandas()
    frame = frame.assign(img=[[1]] * len(frame), dataset=[{}] * len(frame), ignore="ask later")
    assert harness.evaluate(frame, SCENE.results).metrics["AP"] == pytest.approx(files.expected()["AP"], abs=1e-9)


def test_names_that_numbers_hold_apart(evaluate, tmp_path):
    """The predictions' numbers are positions among the names in alphabetical order."""
    scene = with_names(["A+", "A-", "B"], make_scene(1, images=30))

    def thinned(records):
        return [r for r in records if r["category_id"] != 2 or r["image_id"] < 6]

    scene = Scene(scene.truth | {"annotations": thinned(scene.truth["annotations"])}, thinned(scene.results))
    evaluate(TRUTH["voc"](tmp_path, scene), PREDICTIONS["yolo"](tmp_path, scene)).scores(scene)


@pytest.mark.parametrize("mark", ["0", "-1", "null"])
def test_a_ground_truth_of_only_placeholders_has_no_objects(evaluate, tmp_path, mark):
    rows = "".join(f"{name}.jpg,cat,{mark},{mark},{mark},{mark}\n" for name in "abc")
    truth = put(tmp_path / "truth.csv", f"image,class,xmin,ymin,xmax,ymax\n{rows}")
    evaluate(truth, SCENE.results).says("error", "no-objects")
