"""Mistakes are named from the evidence, and weak models are not taken for mistakes."""

import json
import random

import numpy as np
import pytest
from input import files
from input.files import LARGE, PREDICTIONS, SCENE, SMALL, TRUTH, changed, image_of, put, results_as, write_rows
from input.mistakes import resized, with_boxes
from input.runs import MIDDLING, STRONG, make_run
from reference.scenes import Scene, make_scene, without

import harness

SIZES = pytest.mark.parametrize("scene", [LARGE, SMALL], ids=["large", "small"])
COCO_IDS = [key for key in range(1, 91) if key not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
LAYOUTS = ["xyxy", "cxcywh", "yxyx", "xywh-normalized", "xyxy-normalized", "cxcywh-normalized"]


def renumbered(scene, change):
    return changed(scene.results, category_id=lambda r: change(r["category_id"]))


def errors_of(truth, predictions, **options):
    try:
        harness.evaluate(truth, predictions, **options)
    except harness.InputError as failure:
        return [found for found in failure.findings if found.severity == "error"]
    return []


def test_the_small_scene_is_small():
    assert 5 <= len(SMALL.results) <= 20


@SIZES
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_of_results(evaluate, scene, layout):
    results = results_as(scene, layout)
    assert evaluate(scene.truth, results).says("error", "box-layout", f"--box {layout}.").errors == ["box-layout"]
    evaluate(scene.truth, results, "--box", layout).scores(scene)


@pytest.mark.parametrize("layout", ["xyxy", "cxcywh", "xywh-normalized"])
def test_layouts_are_noticed_on_any_small_set(layout):
    for seed in range(25):
        scene = make_scene(seed, images=4, objects=1)
        assert [found.code for found in errors_of(scene.truth, results_as(scene, layout))] == ["box-layout"], seed


@SIZES
@pytest.mark.parametrize("layout", ["xyxy", "cxcywh", "xywh-normalized"])
def test_layout_of_ground_truth(evaluate, scene, layout):
    objects = changed(scene.truth["annotations"], bbox=lambda r: files.laid_out(r["bbox"], layout, image_of(scene, r)))
    truth = scene.truth | {"annotations": objects}
    evaluate(truth, scene.results).says("error", "box-layout", f"--truth-box {layout}")
    evaluate(truth, scene.results, "--truth-box", layout).scores(scene)


@SIZES
@pytest.mark.parametrize("layout", ["xywh", "cxcywh", "xywh-normalized", "xyxy-normalized"])
def test_layout_of_yolo_rows(evaluate, tmp_path, scene, layout):
    predictions = write_rows(tmp_path / "model", scene, scene.results, layout=layout)
    evaluate(scene.truth, predictions).says("error", "box-layout", f"--box {layout}.")
    evaluate(scene.truth, predictions, "--box", layout).scores(scene)


def test_pixels_in_yolo_ground_truth(evaluate, tmp_path):
    truth = TRUTH["yolo"](tmp_path, LARGE)
    write_rows(truth.parent / "labels/val", LARGE, LARGE.truth["annotations"], layout="cxcywh")
    evaluate(truth, LARGE.results).says("error", "box-layout", "--truth-box cxcywh")
    evaluate(truth, LARGE.results, "--truth-box", "cxcywh").scores(LARGE)


def test_pixels_in_polygons(evaluate, tmp_path):
    def row(name, box, score):
        left, top, right, bottom = box
        return [name, left, top, right, top, right, bottom, *[left, bottom] * (name % 2), *([score] if score else [])]

    predictions = write_rows(tmp_path / "model", LARGE, LARGE.results, row, "xyxy")
    evaluate(LARGE.truth, predictions).says("error", "box-layout", "--box")
    evaluate(LARGE.truth, predictions, "--box", "xywh").scores(LARGE)
    truth = TRUTH["yolo"](tmp_path, LARGE)
    write_rows(truth.parent / "labels/val", LARGE, LARGE.truth["annotations"], row, "xyxy")
    evaluate(truth, LARGE.results).says("error", "box-layout", "--truth-box")
    evaluate(truth, LARGE.results, "--truth-box", "xywh").scores(LARGE)


@SIZES
@pytest.mark.parametrize("meaning", ["letterboxed 640", "of a 640 x 640"])
def test_network_scale(evaluate, scene, meaning):
    def scaled(record):
        image = image_of(scene, record)
        (x, y, w, h), width, height = record["bbox"], image["width"], image["height"]
        if meaning.startswith("of"):
            return [x * 640 / width, y * 640 / height, w * 640 / width, h * 640 / height]
        side = max(width, height)
        return [value * 640 / side for value in (x + (side - width) / 2, y + (side - height) / 2, w, h)]

    evaluate(scene.truth, changed(scene.results, bbox=scaled)).says("error", "box-scale", meaning)


@SIZES
@pytest.mark.parametrize("offset", [-1, 1])
def test_shifted_ids(evaluate, scene, offset):
    results = renumbered(scene, lambda key: key - offset)
    evaluate(scene.truth, results).says("error", "class-mismatch", f"--class-map {offset}")
    evaluate(scene.truth, results, "--class-map", offset).scores(scene)


@SIZES
@pytest.mark.parametrize("kind", ["voc", "yolo"])
@pytest.mark.parametrize("first", [0, 1])
def test_ids_against_positions(evaluate, tmp_path, scene, kind, first):
    outcome = evaluate(TRUTH[kind](tmp_path, scene), renumbered(scene, lambda key: key - 1 + first))
    outcome.scores(scene).says("note", "class-numbering", f"--class-map {-first}")


def test_numbering_that_nothing_decides(evaluate, tmp_path):
    """Each numbering gives one of the two boxes its object's class, but not the same one."""
    objects = [next(o for o in SCENE.truth["annotations"] if o["category_id"] == key) for key in (1, 3)]
    results = [o | {"category_id": key, "score": 0.5} for o, key in zip(objects, (1, 2), strict=True)]
    truth = TRUTH["yolo"](tmp_path)
    evaluate(truth, results).says("error", "ambiguous-classes", "--class-map")
    stated = Scene(SCENE.truth, results)
    evaluate(truth, results, "--class-map", "-1").scores(stated)


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_a_collapsed_checkpoint_scores_nothing_under_any_reading(evaluate, tmp_path, form):
    rows = [{"image_id": key, "category_id": 2, "score": key / 1000} for key in range(1, 9)]
    whole = changed(rows, bbox=lambda r: [0, 0, image_of(SCENE, r)["width"], image_of(SCENE, r)["height"]])
    outcome = evaluate(TRUTH["yolo"](tmp_path), PREDICTIONS[form](tmp_path, Scene(SCENE.truth, whole)))
    assert outcome.says("note", "same-figures").metrics["AP"] == 0


def with_80_classes(scene):
    """The scene's classes become every thirteenth of COCO's, under COCO's ids."""
    ids = {"category_id": lambda r: COCO_IDS[r["category_id"] * 13]}
    categories = [{"id": key, "name": f"class{key:02d}"} for key in COCO_IDS]
    truth = scene.truth | {"categories": categories, "annotations": changed(scene.truth["annotations"], **ids)}
    return Scene(truth, changed(scene.results, **ids))


@SIZES
@pytest.mark.parametrize("first", [0, 1])
def test_80_classes_against_91_ids(evaluate, scene, first):
    scene = with_80_classes(scene)
    results = renumbered(scene, lambda key: COCO_IDS.index(key) + first)
    evaluate(scene.truth, results).says("error", "class-mismatch", "--class-map coco80-to-91")
    evaluate(scene.truth, results, "--class-map", "coco80-to-91").scores(scene)


@SIZES
def test_91_ids_against_80_classes(evaluate, tmp_path, scene):
    scene = with_80_classes(scene)
    truth = TRUTH["yolo"](tmp_path, scene)
    evaluate(truth, scene.results).scores(scene).says("note", "class-numbering", "coco91-to-80")
    evaluate(truth, scene.results, "--class-map", "coco91-to-80").scores(scene)


def test_permuted_ids(evaluate, tmp_path):
    order = {1: 4, 2: 6, 3: 1, 4: 5, 5: 3, 6: 2}
    results = renumbered(LARGE, order.get)
    evaluate(LARGE.truth, results).says("error", "class-mismatch", "--class-map FILE")
    mapping = put(tmp_path / "map.yaml", "".join(f"{given}: {true}\n" for true, given in order.items()))
    evaluate(LARGE.truth, results, "--class-map", mapping).scores(LARGE).is_quiet()


def test_permuted_ids_on_a_small_set(evaluate):
    scene = make_scene(4, images=8, objects=1, classes=4)
    outcome = evaluate(scene.truth, renumbered(scene, {1: 3, 2: 1, 3: 4, 4: 2}.get)[:20])
    assert "class-mismatch" in [found["code"] for found in outcome.findings]


@SIZES
def test_ids_and_stems_disagree(evaluate, scene):
    count = len(scene.truth["images"])
    images = changed(scene.truth["images"], file_name=lambda image: f"{image['id'] % count + 1:06d}.jpg")
    truth, by_stem = (
        scene.truth | {"images": images},
        changed(scene.results, image_id=lambda r: r["image_id"] % count + 1),
    )
    evaluate(truth, scene.results).scores(scene).says("note", "image-join", "Joined by id")
    evaluate(truth, by_stem).scores(scene).says("note", "image-join", "Joined by stem")
    evaluate(truth, by_stem, "--join", "stem").scores(scene)
    astray = changed(scene.results, bbox=[0, 0, 2, 2])
    assert evaluate(truth, astray).says("note", "same-figures", "--join id").metrics["AP"] == 0
    mixed = scene.results + changed(by_stem, score=lambda r: r["score"] - 1e-3)
    evaluate(truth, mixed).says("error", "ambiguous-image-join", "--join")
    evaluate(truth, mixed, "--join", "id").scores(Scene(truth, mixed))


def _random_box(rng, image):
    width, height = rng.uniform(4, image["width"]), rng.uniform(4, image["height"])
    return [rng.uniform(0, image["width"] - width), rng.uniform(0, image["height"] - height), width, height]


def _loose(rng, box, spread):
    x, y, w, h = box
    return [
        x + rng.gauss(0, spread) * w,
        y + rng.gauss(0, spread) * h,
        *(n * rng.lognormvariate(0, spread) for n in (w, h)),
    ]


WEAK_MODELS = {
    "as drawn": lambda rng, scene: {},
    "random boxes": lambda rng, scene: {"bbox": lambda r: _random_box(rng, image_of(scene, r))},
    "loose": lambda rng, scene: {"bbox": lambda r: _loose(rng, r["bbox"], 0.3)},
    "very loose": lambda rng, scene: {"bbox": lambda r: _loose(rng, r["bbox"], 0.7)},
    "random classes": lambda rng, scene: {"category_id": lambda r: rng.choice(scene.truth["categories"])["id"]},
    "one class": lambda rng, scene: {"category_id": rng.choice(scene.truth["categories"])["id"]},
    "random scores": lambda rng, scene: {"score": lambda r: rng.random()},
}
SHAPES = [
    {"images": 1, "objects": 1, "classes": 1},
    {"images": 2, "objects": 1, "classes": 2},
    {"images": 4, "objects": 1},
    {"images": 8, "classes": 5, "crowds": True, "empties": True},
    {"images": 3, "objects": 40, "classes": 2},
]


@pytest.mark.parametrize("model", WEAK_MODELS)
@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: f"{shape['images']} images")
def test_weak_models_get_no_error(model, shape):
    for seed in range(10):
        scene = make_scene(seed, **shape)
        assert errors_of(scene.truth, changed(scene.results, **WEAK_MODELS[model](random.Random(seed), scene))) == [], (
            seed
        )


@pytest.mark.parametrize(
    "words",
    [
        "longer side is 640",
        "shorter side is 800 and longer side at most 1333",
        "longer side is at most 512",
        "letterboxed 1024 x 1024 input, without enlarging",
        "both sides to a square",
        "longer side is 640, letterboxed to a stride of 32 and half",
        "shorter side is 800, letterboxed to a stride of 32",
        "own size, letterboxed to a stride of 64",
        "both sides to 800 x 704",
        "coordinates plus -200 in x and 100 in y",
    ],
)
def test_a_resizing_is_named_and_can_be_overruled(evaluate, words):
    """Most of the photos are 640 on their longer side already, so the first changes few boxes."""
    scene = make_run(np.random.default_rng(0), STRONG, images=80, sizes="cameras" if "1333" in words else "photos")
    wrong = Scene(scene.truth, resized(scene, words))
    evaluate(*wrong).says("error", "box-scale", words)
    evaluate(*wrong, "--box", "xywh").scores(wrong).says("warning", "box-scale")


def test_a_wrong_layout_at_a_wrong_scale(evaluate):
    scaled = Scene(LARGE.truth, resized(LARGE, "of a 416 x 416 input"))
    evaluate(LARGE.truth, results_as(scaled, "xyxy")).says("error", "box-scale", "416 x 416", "--box xyxy")


@pytest.mark.parametrize(
    ("canvas", "words"),
    [
        (lambda size: [size.max()] * 2, "fractions of a padded square"),
        (lambda size: np.array([2, 1]) * max(size / [2, 1]), "2 times as wide as high, letterboxed"),
        (
            lambda size: np.ceil(np.rint(size * 288 / size.max()) / 32) * 32 * size.max() / 288,
            "longer side is 288, letter",
        ),
    ],
)
def test_fractions_of_a_padded_input(evaluate, tmp_path, canvas, words):
    def padded(box, image):
        size = np.array([image["width"], image["height"]])
        return np.r_[box[:2] + (canvas(size) - size) / 2, box[2:]] * np.tile(size / canvas(size), 2)

    scene = make_run(np.random.default_rng(0), STRONG, images=80, sides=(0.03, 0.2))
    predictions = write_rows(tmp_path / "model", scene, with_boxes(scene, padded))
    evaluate(scene.truth, predictions).says("error", "box-scale", words)


def test_poses_at_another_scale(evaluate):
    truth, results = make_scene(0, images=30, keypoints=17)
    halved = changed(without(results, "bbox"), keypoints=lambda r: [value / 2 for value in r["keypoints"]])
    evaluate(truth, halved, "--protocol", "coco-keypoints").says("error", "box-scale")


def test_a_scale_where_no_size_is_known(evaluate, tmp_path):
    halved = Scene(LARGE.truth, resized(LARGE, "0.5 times the true coordinates"))
    evaluate(TRUTH["csv"](tmp_path, LARGE), PREDICTIONS["csv"](tmp_path, halved)).says(
        "error", "box-scale", "0.5 times"
    )


def test_the_bottom_before_the_top(evaluate, tmp_path):
    def row(name, box, score):
        return files.score_second(name, [box[0], box[3], box[2], box[1]], score)

    predictions = write_rows(tmp_path / "model", LARGE, LARGE.results, row, "voc", named=True)
    evaluate(LARGE.truth, predictions).says("error", "box-layout", "left, bottom, right, top")
    truth = write_rows(tmp_path / "truth", LARGE, LARGE.truth["annotations"], row, "voc", named=True)
    assert "--truth-box" not in str(evaluate(truth, predictions).says("error", "box-layout", "bottom before").findings)


def test_large_boxes_near_the_origin_are_not_corners(evaluate):
    rng = random.Random(0)
    objects = changed(
        LARGE.truth["annotations"][::4],
        bbox=lambda _: [rng.uniform(5, 25) for _ in "xy"] + [rng.uniform(90, 150) for _ in "wh"],
    )
    objects = changed(objects, area=lambda o: o["bbox"][2] * o["bbox"][3])
    results = changed(
        objects, bbox=lambda o: [*o["bbox"][:2], *(1.15 * side for side in o["bbox"][2:])], score=lambda _: rng.random()
    )
    scene = Scene(LARGE.truth | {"annotations": objects}, results)
    evaluate(*scene).scores(scene)


def test_a_stated_join_overrules_a_shift_of_the_images(evaluate):
    late = Scene(LARGE.truth, [r | {"image_id": r["image_id"] + 1} for r in LARGE.results if r["image_id"] < 40])
    evaluate(*late).says("error", "image-mismatch", "previous image")
    evaluate(*late, "--join", "id").scores(late).says("warning", "image-mismatch")


def test_predictions_of_another_split_with_the_same_ids(evaluate):
    evaluate(LARGE.truth, make_scene(9, images=40, classes=6).results).says("warning", "poor-fit", "another split")


def test_classes_do_not_matter_where_they_are_ignored(evaluate):
    merged = Scene(
        LARGE.truth | {"annotations": changed(LARGE.truth["annotations"], category_id=1)},
        changed(LARGE.results, category_id=1),
    )
    evaluate(LARGE.truth, renumbered(LARGE, lambda key: key + 1), "--class-agnostic").scores(merged, ["AP"]).is_quiet()


def test_two_classes_in_the_other_order(evaluate, tmp_path):
    scene = make_scene(0, images=20, classes=2)
    truth = TRUTH["voc"](tmp_path, scene)
    predictions = PREDICTIONS["yolo"](tmp_path, Scene(scene.truth, renumbered(scene, lambda key: 3 - key)))
    evaluate(truth, predictions).says("error", "class-mismatch", "--classes", '{"0": "class01", "1": "class00"}')
    evaluate(truth, predictions, "--classes", put(tmp_path / "own.txt", "class01\nclass00\n")).scores(scene)


def test_names_that_have_changed_places(evaluate, tmp_path):
    swapped = Scene(LARGE.truth, renumbered(LARGE, lambda key: {2: 5, 5: 2}.get(key, key)))
    predictions, entries = PREDICTIONS["csv"](tmp_path, swapped), {"class01": "class04", "class04": "class01"}
    evaluate(LARGE.truth, predictions).says("error", "class-mismatch", json.dumps(entries))
    evaluate(LARGE.truth, predictions, "--class-map", put(tmp_path / "map.json", entries)).scores(LARGE)
    evaluate(LARGE.truth, predictions, "--class-map", 0).scores(swapped).says("warning", "class-mismatch")


def test_a_class_map_is_spelt_out_only_if_every_class_has_votes(evaluate):
    scene = make_run(np.random.default_rng(0), MIDDLING, images=60, classes=80)
    outcome = evaluate(scene.truth, renumbered(scene, lambda key: key * 7 % 80 + 1))
    outcome.says("error", "class-mismatch", "the name of each of the model's classes")


def test_another_word_for_a_class(evaluate, tmp_path):
    names = ["couch", *(f"class{key:02d}" for key in range(1, 6))]
    truth, predictions = TRUTH["voc"](tmp_path, LARGE), PREDICTIONS["csv"](tmp_path, files.with_names(names, LARGE))
    evaluate(truth, predictions).says("error", "class-mismatch", '{"couch": "class00"}')
    evaluate(truth, predictions, "--class-map", put(tmp_path / "map.yaml", "couch: class00")).scores(LARGE)
    rest = Scene(LARGE.truth, [r for r in LARGE.results if r["category_id"] != 1])
    evaluate(truth, predictions, "--ignore-unknown-classes").scores(rest)


def test_the_advised_layout_keeps_the_pixels_of_voc(evaluate, tmp_path):
    def row(name, box, score):
        return files.score_second(name, [box[1], box[0], box[3], box[2]], score)

    scene = make_run(np.random.default_rng(0), STRONG, sides=(0.02, 0.06))
    predictions = write_rows(tmp_path / "model", scene, scene.results, row, "voc", named=True)
    evaluate(scene.truth, predictions).says("error", "box-layout", "--box yxyx.")
    evaluate(scene.truth, predictions, "--box", "yxyx").scores(scene)


def test_the_only_class_with_objects_goes_by_another_number(evaluate):
    truth = LARGE.truth | {"annotations": changed(LARGE.truth["annotations"], category_id=1)}
    evaluate(truth, changed(LARGE.results, category_id=5)).says("warning", "class-mismatch", "'5' is 'class00'")
