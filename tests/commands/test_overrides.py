"""Every rule as a flag, a config key and a keyword, each on a case that is worked by hand."""

import json
from typing import NamedTuple

import numpy as np
import pytest
from commands.running import by_hand, cli, write, write_scene
from reference.oracles.naive import voc_scores
from reference.scenes import encode_polygons, make_scene

import harness
from harness.core.options import RULE_OPTIONS, flag

A, B, FAR = (0, 0, 100, 100), (200, 0, 100, 100), (500, 500, 100, 100)
HALF_OF_A, CORNER_OF_A = (0, 0, 100, 50), (0, 0, 20, 20)
NEXT_TO_A, BETWEEN, LEFT_OF_A = (20, 0, 100, 100), (10, 0, 100, 100), (-20, 0, 100, 100)
CROWD, DIFFICULT = {"iscrowd": 1}, {"difficult": 1}


def cat(box, detail=(), image=1):
    return image, "cat", box, detail


def dog(box, detail=()):
    return 1, "dog", box, detail


class Case(NamedTuple):
    rule: str
    value: object
    objects: list
    detections: list
    before: float
    after: float
    protocol: str = "voc12"  # one threshold and the area under the curve, which is easy to work out
    metric: str = "AP"


ONE, TWO = [cat(A)], [cat(A), cat(B)]
BOTH_HIT = [cat(A, 0.9), cat(B, 0.8)]
TWICE_ON_B = [cat(B, 0.9), cat(B, 0.8), cat(A, 0.7)]
CASES = [
    Case("iou", 0.6, ONE, [cat(HALF_OF_A, 0.9)], 1, 0),
    Case("iou_test", ">", ONE, [cat(HALF_OF_A, 0.9)], 1, 0),
    Case("max_dets", 1, TWO, BOTH_HIT, 1, 1 / 2),
    Case(
        "max_dets", "none", ONE, [*(cat((500 + k, 0, 9, 9), 0.9) for k in range(100)), cat(A, 0.1)], 0, 1 / 101, "coco"
    ),
    Case("max_dets", 1, [cat(A), dog(B)], [cat(A, 0.9), dog(B, 0.8)], 1, 1 / 2, "ultralytics-8.0", "recall"),
    Case("max_dets_per_image", 1, [cat(A), dog(B)], [cat(A, 0.9), dog(B, 0.8)], 1, 1 / 2),
    Case("max_dets_per_class", 1, [cat(A), cat(A, image=2)], [cat(A, 0.9), cat(A, 0.8, 2)], 1, 1 / 2),
    Case("matching", "best-free", [cat(A), cat(NEXT_TO_A)], [cat(A, 0.9), cat((1, 0, 100, 100), 0.8)], 1 / 2, 1),
    Case("interpolation", "11-point", TWO, [cat(A, 0.9)], 1 / 2, 6 / 11),
    Case("interpolation", "101-point", TWO, [cat(A, 0.9)], 1 / 2, 51 / 101),
    Case("interpolation", "trapezoid", TWO, [cat(A, 0.9)], 1 / 2, 0.495),
    Case("interpolation", "trapezoid-ramp", TWO, [cat(A, 0.9)], 1 / 2, 3 / 4),
    Case("iou_ties", "last", [cat(A), cat(NEXT_TO_A)], [cat(BETWEEN, 0.9), cat(LEFT_OF_A, 0.8)], 1 / 2, 1),
    Case("score_ties", "image", ONE, [cat(FAR, 0.9, 2), cat(A, 0.9)], 1 / 2, 1),
    Case("arithmetic", "float32", ONE, [cat((0, 0, 100, 50 - 1e-9), 0.9)], 0, 1),
    Case("difficult", "count", [cat(A), cat(B, DIFFICULT)], [cat(A, 0.9)], 1, 1 / 2),
    Case("difficult", "drop", [cat(A), cat(B, DIFFICULT)], [cat(B, 0.9), cat(A, 0.8)], 1, 1 / 2),
    Case("difficult", "crowd", [cat(B), cat(A, DIFFICULT)], [cat(CORNER_OF_A, 0.9), cat(B, 0.8)], 1 / 2, 1),
    Case("crowd", "count", [cat(A), cat(B, CROWD)], [cat(A, 0.9)], 1, 1 / 2),
    Case("crowd", "drop", [cat(A), cat(B, CROWD)], [cat(B, 0.9), cat(A, 0.8)], 1, 1 / 2),
    Case("crowd", "crowd", [cat(B), cat(A, CROWD)], [cat(CORNER_OF_A, 0.9), cat(B, 0.8)], 1 / 2, 1),
    Case("crowd", "group", [cat(B), cat(A, CROWD)], [cat(CORNER_OF_A, 0.9)], 0, 1 / 2),
    Case("crowd", "missed", [cat(B), cat(A, CROWD)], [cat(B, 0.9), cat(A, 0.8)], 1, 1 / 2),
    Case("ignored_objects", "crowd", [cat(B), cat(A, DIFFICULT)], [cat(CORNER_OF_A, 0.9), cat(B, 0.8)], 1 / 2, 1),
    Case("interpolation", "40-point", [*TWO, cat(FAR)], [cat(A, 0.9)], 1 / 3, 13 / 40),
    Case("interpolation", "trapezoid-raw", TWO, BOTH_HIT, 1, 1 / 2),
    Case("ignore_field", "use", [cat(A), cat(B, {"ignore": 1})], [cat(A, 0.9)], 1 / 2, 1),
    Case("ignored_objects", "used-once", [cat(A), cat(B, DIFFICULT)], TWICE_ON_B, 1, 1 / 2),
    Case("duplicate_objects", "drop", [cat(A), cat(A)], [cat(A, 0.9)], 1 / 2, 1),
    Case("empty_boxes", "drop", ONE, [cat((500, 0, 0, 9), 0.9), cat(A, 0.8)], 1 / 2, 1),
    Case("empty_classes", "zero", ONE, [cat(A, 0.9)], 1, 1 / 2),
    Case("size_bands", [32, 150], [cat(A), cat((300, 300, 200, 200))], [cat(A, 0.9)], 51 / 101, 0, "coco", "APl"),
    # The IoU is 49.5 / 100 as written, and 50.5 / 101 with a pixel more.
    Case("size_offset", 1, ONE, [cat((0, 0, 100, 49.5), 0.9)], 0, 1),
    Case("min_score", 0.85, TWO, BOTH_HIT, 1, 1 / 2),
    Case("round_scores", 1, ONE, [cat(FAR, 0.89), cat(A, 0.91)], 1, 1 / 2),
    Case("round_corners", 0, ONE, [cat((0, 0, 100, 49.8), 0.9)], 0, 1),
    Case("only_classes", ["cat"], [cat(A), dog(B)], [cat(A, 0.9)], 1 / 2, 1),
    Case("only_images", ["im1"], [cat(A), cat(A, image=2)], [cat(FAR, 0.95, 2), cat(A, 0.9)], 1 / 4, 1),
    Case("skip_unpredicted_images", True, [cat(A), cat(A, image=2)], [cat(A, 0.9)], 1 / 2, 1),
    Case("class_agnostic", True, [cat(A), dog(B)], BOTH_HIT, 1 / 2, 1),
]


def write_case(folder, scene):
    """COCO cannot say `difficult`, so a scene with such objects is written as CSV."""
    objects, results = scene[0]["annotations"], scene[1]
    if not any("difficult" in record for record in objects):
        return write_scene(folder, scene)

    def csv(records, key):
        rows = [",".join(map(str, ["im1", "cat", *record["bbox"], record.get(key, 0)])) for record in records]
        return "\n".join([f"image,class,x,y,width,height,{key}", *rows])

    return write(folder / "truth.csv", csv(objects, "difficult")), write(folder / "model.csv", csv(results, "score"))


def three_ways(folder, scene, protocol, rule, value):
    """The label, signature and metrics by flag, by config and by keyword."""
    truth, model = write_case(folder, scene)
    words = [] if value is True else [",".join(map(str, value)) if isinstance(value, list) else value]
    config = write(
        folder / "job.toml",
        f'protocols = ["{protocol}"]\n{rule} = {json.dumps(value)}\n'
        f'[datasets.d]\ntruth = "{truth.name}"\n[models.m]\npredictions = "{model.name}"\n',
    )
    for done in (
        cli("eval", truth, model, "--protocol", protocol, flag(rule), *words, "--json"),
        cli("run", config, "--json"),
    ):
        board = done.json["boards"][0]
        yield board["protocol"], board["signature"], done.metrics
    result = harness.evaluate(truth, model, protocol, **{rule: value})
    yield result.protocol, result.signature, result.metrics


def check_override(folder, scene, case):
    standard = harness.evaluate(*write_case(folder, scene), case.protocol)
    assert (standard.protocol, standard.metrics[case.metric]) == (case.protocol, pytest.approx(case.before))
    by_flag, by_config, by_keyword = three_ways(folder, scene, case.protocol, case.rule, case.value)
    assert by_flag == by_config == by_keyword
    label, signature, metrics = by_flag
    assert label.startswith(f"{case.protocol} ({flag(case.rule)[2:]}") and signature != standard.signature
    assert metrics[case.metric] == pytest.approx(case.after)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.rule}={case.value}")
def test_override(tmp_path, case):
    check_override(tmp_path, by_hand(case.objects, case.detections), case)


def test_sigmas(tmp_path):
    """Points 10 pixels off on an area of 100²: the similarity is exp(-100 / (8e4 sigma²)), 0.61 for a sigma of 0.05."""
    truth, results = by_hand([cat(A, {"keypoints": [50, 50, 2] * 17, "num_keypoints": 17})], [cat(A, 0.9)])
    results[0]["keypoints"] = [60, 50, 1] * 17
    person = np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89]) / 1000
    before = np.mean(np.exp(-100 / (8e4 * person**2)).mean() >= np.linspace(0.5, 0.95, 10))
    check_override(tmp_path, (truth, results), Case("sigmas", [0.05] * 17, [], [], before, 0.3, "coco-keypoints"))


def test_detection_area(tmp_path):
    """A false line of 100 pixels in a box of 100 x 100 outranks the hit. It is small only by its mask."""
    small = (0, 0, 20, 20)
    truth, results = by_hand(
        [cat(small, {"segmentation": [[0, 0, 20, 0, 20, 20, 0, 20]]})], [cat(FAR, 0.9), cat(small, 0.8)]
    )
    for record, outline in zip(
        results, ([500, 500, 600, 500, 600, 501, 500, 501], [0, 0, 20, 0, 20, 20, 0, 20]), strict=True
    ):
        record["segmentation"] = encode_polygons([outline], truth["images"][0])
    check_override(tmp_path, (truth, results), Case("detection_area", "mask", [], [], 1, 1 / 2, "coco-masks", "APs"))


def test_shape(tmp_path):
    """Two triangles fill one box between them."""
    truth, results = by_hand([cat(A, {"segmentation": [[0, 0, 100, 0, 0, 100]]})], [cat(A, 0.9)])
    results[0]["segmentation"] = [[100, 0, 100, 100, 0, 100]]
    check_override(tmp_path, (truth, results), Case("shape", "mask", [], [], 1, 0))


def test_every_rule_has_a_case():
    """Only a YOLO dataset has bad images, so that rule is tested with its reader."""
    assert {case.rule for case in CASES} | {"shape", "sigmas", "detection_area", "bad_images"} == {
        option.name for option in RULE_OPTIONS
    }


@pytest.mark.parametrize("options", [{"iou": "0.5:0.05:0.95"}, {"max_dets": 100}, {"size_bands": "32,96"}])
def test_restating_a_rule_is_no_override(options):
    scene = make_scene(0)
    result = harness.evaluate(*scene, **options)
    assert (result.protocol, result.signature) == ("coco", harness.evaluate(*scene).signature)


def test_the_order_of_a_subset_is_no_part_of_the_signature(tmp_path):
    scene, listing = make_scene(0), write(tmp_path / "classes.txt", "class01\nclass00\n\nclass01\n")
    subsets = (["class00", "class01"], "class01,class00", {"class00", "class01"}, f"@{listing}")
    assert len({harness.evaluate(*scene, only_classes=subset).signature for subset in subsets}) == 1


def test_a_keyword_of_none_is_not_given():
    assert harness.evaluate(*make_scene(0), max_dets=None).protocol == "coco"


def test_models_scored_on_different_images_are_not_ranked_together():
    truth, results = by_hand([cat(A), cat(A, image=2)], [cat(A, 0.9), cat(A, 0.8, 2)])
    board = harness.leaderboard(truth, {"a": results, "b": results[:1]}, skip_unpredicted_images=True).to_pandas()
    assert list(board["rank"]) == [1, 1] and board.signature.nunique() == 2


@pytest.mark.parametrize("seed", range(3))
def test_the_textbook_recipe(tmp_path, seed):
    """Corners with "+1", the best free object, and the area under the curve."""
    scene = make_scene(seed, tied_ious=True)
    files = write_scene(tmp_path, scene)
    done = cli("eval", *files, "--protocol", "voc12", "--matching", "best-free", "--iou", "0.3,0.5,0.75", "--json")
    expected = voc_scores(scene, "all-point", (0.3, 0.5, 0.75), matching="best-free").metrics
    assert {name: done.metrics[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def test_voc_pixels(tmp_path):
    """Corners 1..10 and 1..5 high: 50 of 100 pixels if both ends count, and 36 of 81 if not."""
    corners = "<xmin>1</xmin><ymin>1</ymin><xmax>10</xmax><ymax>10</ymax>"
    write(
        tmp_path / "xml/a.xml", f"<annotation><object><name>cat</name><bndbox>{corners}</bndbox></object></annotation>"
    )
    write(tmp_path / "run/comp4_det_test_cat.txt", "a 0.9 1 1 10 5\n")
    inclusive, continuous = (
        harness.evaluate(tmp_path / "xml", tmp_path / "run", "voc12", voc_pixels=reading)
        for reading in ("inclusive", "continuous")
    )
    assert (inclusive.metrics["AP"], continuous.metrics["AP"]) == (1, 0)
    assert inclusive.signature != continuous.signature


def test_skipping_unpredicted_images_keeps_predicted_background():
    """A false positive on a background image outranks the one hit, so precision is 1/2 at full recall."""
    truth, results = by_hand([cat(A), cat(A, image=2)], [cat(A, 0.9, image=3), cat(A, 0.8)])
    options = {"unknown_images": "background", "skip_unpredicted_images": True}
    result = harness.evaluate(truth, results, verify=True, **options)
    assert result.metrics["AP"] == pytest.approx(1 / 2) and result.checks[0].passed
    assert harness.evaluate(truth, results, only_images=[1], **options).metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("protocol", "cap", "advised"),
    [
        ("coco", "max_dets", "max_dets"),
        ("coco", "max_dets_per_image", "max_dets_per_image"),
        ("ultralytics-8.0", "max_dets", "max_dets"),
    ],
)
def test_the_advised_option_lifts_a_cap_that_is_too_low(protocol, cap, advised):
    scene = by_hand([cat(A), cat(B)], [cat(A, 0.9), cat(B, 0.8)])
    capped = harness.evaluate(*scene, protocol, **{cap: 1})
    (found,) = (found for found in capped.findings if found.code == "cap-below-objects")
    assert capped.metrics["recall"] == 1 / 2 and f"Pass {flag(advised)} 2 " in found.message
    assert harness.evaluate(*scene, protocol, **{cap: 1} | {advised: 2}).metrics["recall"] == 1


def test_a_minimum_score_evens_out_models_that_were_cut_differently():
    truth, deep = by_hand([cat(A)], [cat((k, 0, 100, 100), k / 500) for k in range(1, 500)])
    models = {"deep": deep, "cut": [row for row in deep if row["score"] >= 0.3]}
    uneven, even = harness.leaderboard(truth, models), harness.leaderboard(truth, models, min_score=0.3)
    assert any("--min-score 0.3." in found.message for found in uneven.findings)
    assert "scores-cut-differently" not in {found.code for found in even.findings}
