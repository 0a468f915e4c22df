"""`--verify` agrees where it should, says where it does not apply, and can fail."""

import pytest
from commands.running import DEMO, LARGE, MEDIUM, SMALL, TRUTH, cli, write_scene
from reference.real_data import real_data
from reference.scenes import make_scene, without
from reference.tables import as_tables

import harness
from harness.pipeline import model

HARD = {"crowds": True, "empties": True, "tied_scores": True, "tied_ious": True, "band_edges": True, "shuffled": True}
SHAPES = {"coco": {}, "coco-masks": {"masks": True}, "coco-keypoints": {"keypoints": 17}}
OVERRIDES = [
    {},
    {"iou": "0.1,0.3,0.5,1"},
    {"iou": 0.01},
    *({"max_dets": cap} for cap in (1, 3, 10, 50, "none")),
    {"size_bands": "20,40,80"},
    {"size_bands": "none"},
    *({"crowd": rule} for rule in ("ignore", "count", "drop")),
    {"duplicate_objects": "drop"},
    {"min_score": 0.5, "round_scores": 0},
    {"round_corners": 0},
    {"only_classes": "class00,class02"},
    {"skip_unpredicted_images": True},
    {"class_agnostic": True},
    {"class_agnostic": True, "only_classes": "class00,class02", "min_score": 0.3},
]


def assert_verified(*sources, **options):
    (check,) = harness.evaluate(*sources, verify=True, **options).checks
    assert check.passed, check.message


@pytest.mark.parametrize("options", OVERRIDES, ids=str)
@pytest.mark.parametrize("protocol", SHAPES)
def test_protocols_and_overrides(protocol, options):
    assert_verified(*make_scene(0, images=5, **HARD, **SHAPES[protocol]), protocol=protocol, **options)


@pytest.mark.parametrize("protocol", ["coco-masks", "coco-keypoints"])
def test_results_without_boxes(protocol):
    truth, results = make_scene(1, crowds=True, **SHAPES[protocol])
    assert_verified(truth, without(results, "bbox"), protocol=protocol)


def test_a_custom_skeleton():
    assert_verified(*make_scene(1, keypoints=3), protocol="coco-keypoints", sigmas=[0.1, 0.05, 0.2])


@pytest.mark.parametrize("rule", ["ignore", "count", "crowd", "drop"])
def test_difficult_objects(rule):
    assert_verified(*as_tables(make_scene(2, **HARD), flag="difficult"), difficult=rule)


def test_what_pycocotools_gets_wrong_does_not_count():
    truth, results = make_scene(3, flood=130, lvis=True)
    for record in [*truth["annotations"], *truth["images"], *truth["categories"]]:
        record["id"] -= 1
    for record in [*truth["annotations"], *results]:
        record["image_id"] -= 1
        record["category_id"] -= 1
    for record in results[::20]:
        record["bbox"][2] *= -1
    results[20]["bbox"][3] *= -1
    assert_verified(truth, results)
    assert_verified(truth, results, ignore_field="use", only_images="0,1,2")


def test_images_that_the_truth_lacks():
    truth, results = make_scene(3)
    results.append(results[0] | {"image_id": 999, "score": 0.99})
    assert_verified(truth, results, unknown_images="background")


@pytest.mark.parametrize("truth", [TRUTH, DEMO / "voc", DEMO / "data.yaml"], ids=lambda path: path.name)
def test_the_demo_in_each_format(truth):
    done = cli("eval", truth, MEDIUM, SMALL, "--verify", "--json")
    assert done.code == 0 and [check["passed"] for check in done.json["checks"]] == [True, True]


@pytest.mark.parametrize(
    ("truth", "results", "protocol"),
    [
        ("coco-100/gt.json", "coco-100/masks.json", "coco-masks"),
        ("coco-keypoints/gt.json", "coco-keypoints/poses.json", "coco-keypoints"),
    ],
)
def test_real_shapes(truth, results, protocol):
    assert_verified(real_data() / truth, real_data() / results, protocol=protocol)


@pytest.mark.parametrize("words", ["--protocol voc07", "--matching best-overall", "--crowd group"])
def test_it_says_where_it_does_not_apply(words):
    done = cli("eval", TRUTH, LARGE, "--verify", "--json", *words.split())
    assert done.code == 0 and "verify-does-not-apply" in done.codes and "checks" not in done.json


@pytest.mark.parametrize("fault", ["AP", "ARm", "undefined", "class"])
def test_a_wrong_figure_fails(tmp_path, monkeypatch, fault):
    def wrong(scored, wanted, measure=model.measure):
        metrics, per_class = measure(scored, wanted)
        if fault == "class":
            return metrics, per_class | {"AP": per_class["AP"] + [0, 1e-10, 0]}
        return metrics | ({"APs": None} if fault == "undefined" else {fault: metrics[fault] + 1e-10}), per_class

    monkeypatch.setattr(model, "measure", wrong)
    done = cli("eval", *write_scene(tmp_path, make_scene(0)), "--verify", "--json")
    assert done.code == 1
    assert done.failed[0]["values"]["difference"] == pytest.approx(1 if fault == "undefined" else 1e-10, rel=1e-3)
