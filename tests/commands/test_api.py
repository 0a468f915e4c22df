"""The Python API's results, its two building blocks, and its errors."""

import json

import numpy as np
import pytest
from commands.running import LARGE, MEDIUM, SMALL, TRUTH, cli, snapshot
from pycocotools import mask as mask_api
from reference.oracles.coco import coco_scores
from reference.oracles.naive import curve, integrate
from reference.scenes import Scene
from reference.scores import assert_agrees

import harness


def test_every_kind_of_source_gives_the_reference_figures():
    scene = Scene(json.loads(TRUTH.read_text()), json.loads(LARGE.read_text()))
    truth, found, expected = harness.load(TRUTH), harness.load(LARGE), coco_scores(scene)
    for pair in ((str(TRUTH), str(LARGE)), scene, (truth, found), (truth.to_pandas(), found.to_pandas())):
        assert_agrees(harness.evaluate(*pair), expected)


def test_a_leaderboard_writes_what_the_command_does(tmp_path):
    board = harness.leaderboard(TRUTH, [SMALL, LARGE, MEDIUM], ["coco", "voc07"], bootstrap=10)
    board.write(tmp_path / "api", details=True, tex=True)
    options = ["--protocol", "coco", "--protocol", "voc07", "--bootstrap", 10, "--details", "--tex"]
    cli("eval", TRUTH, SMALL, LARGE, MEDIUM, *options, "--out", tmp_path / "cli")
    assert snapshot(tmp_path / "api") == snapshot(tmp_path / "cli")
    assert board.passed and list(board.to_pandas().model) == ["large", "medium", "small"] * 2
    assert len(board.per_class) == 2 * 3 * 5 and "large" in board.to_markdown() and "large" in repr(board)


def test_a_broken_model_is_unranked_and_a_broken_truth_raises():
    board = harness.leaderboard(TRUTH, {"good": LARGE, "bad": "absent.json"}, info={"good": {"ms": np.float32(2)}})
    frame = board.to_pandas().set_index("model")
    assert not board.passed and board.findings[0].code == "missing-path"
    assert frame.ms["good"] == 2 and frame.loc["bad", ["rank", "AP"]].isna().all()
    with pytest.raises(harness.InputError, match=r"absent\.json"):
        harness.leaderboard("absent.json", [LARGE])


@pytest.mark.parametrize("results", [LARGE, []], ids=["large", "empty"])
def test_every_table_of_a_result_opens(results):
    result = harness.evaluate(TRUTH, results, at_recall=0.5)
    for name in "per_class operating_points localisation errors confusion worst_images detections curves".split():
        assert len(getattr(result, name)), name
    assert "AP50" in repr(result) and "<table" in result._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: harness.evaluate(TRUTH, LARGE, max_det=5), "Did you mean 'max_dets'"),
        (lambda: harness.evaluate(TRUTH, LARGE, iou=[]), "thresholds"),
        (lambda: harness.evaluate(TRUTH, LARGE, iou=np.array(2.0)), "thresholds"),
        (lambda: harness.evaluate(TRUTH, LARGE, only_classes={"gem": 1}), "list"),
        (lambda: harness.evaluate(TRUTH, LARGE, class_map=np.arange(3)), "offset"),
        (lambda: harness.evaluate(TRUTH, LARGE, verify="no"), "true or false"),
        (lambda: harness.evaluate(TRUTH, LARGE, ["coco"]), "Unknown protocol"),
        (lambda: harness.evaluate(TRUTH, None), "Expected a path"),
        (lambda: harness.leaderboard(TRUTH, {}), "at least one"),
        (lambda: harness.leaderboard(TRUTH, harness.load(LARGE)), "need names"),
        (lambda: harness.leaderboard(TRUTH, [[]]), "need names"),
        (lambda: harness.leaderboard(TRUTH, [LARGE], info={"other": {}}), "info"),
        (lambda: harness.leaderboard(TRUTH, [LARGE], info=["large"]), "info"),
        (lambda: harness.leaderboard(TRUTH, [LARGE], info={"large": {"AP": 1}}), "column"),
        (lambda: harness.run("absent.toml"), "absent.toml"),
        (lambda: harness.run("absent.toml", label=7), "label"),
        (lambda: harness.history("absent.toml", last=0), "last"),
        (lambda: harness.iou([1, 2, 3], [1, 2, 3, 4]), "four numbers"),
        (lambda: harness.iou([0, 0, np.nan, 1], [1, 2, 3, 4]), "NaN"),
        (lambda: harness.iou([0, 0, 1, 1], [0, 0, 1, 1], box="corners"), "xyxy"),
        (lambda: harness.average_precision([1, 1], [0.5]), "equally long"),
        (lambda: harness.average_precision([0.5, 1, 1], [1, 0.5, 0.6]), "swapped"),
        (lambda: harness.average_precision([1], [1], "simpson"), "all-point"),
    ],
)
def test_bad_calls_say_what_is_wrong(call, message):
    with pytest.raises(harness.InputError, match=message):
        call()


def test_iou_by_hand():
    assert harness.iou([0, 0, 10, 10], [5, 0, 10, 10]) == pytest.approx(50 / 150)
    assert harness.iou([0, 0, 10, 10], [5, 0, 15, 10], box="xyxy") == pytest.approx(50 / 150)
    assert harness.iou([1, 1, 10, 10], [1, 1, 10, 5], box="xyxy", voc_pixels="inclusive") == 0.5
    assert harness.iou([0, 0, 0, 0], [0, 0, 0, 0]) == 0
    assert harness.iou([0, 0, 1, 1], [[0, 0, 1, 1], [5, 5, 1, 1]]).tolist() == [1, 0]
    assert harness.iou([], [[0, 0, 1, 1]]).shape == (0, 1)


def test_iou_matches_pycocotools():
    a, b = np.split(np.random.default_rng(0).uniform(0, 50, (70, 4)), [30])
    assert (harness.iou(a, b) == mask_api.iou(a, b, [0] * len(b))).all()


@pytest.mark.parametrize("method", ["all-point", "11-point", "101-point"])
@pytest.mark.parametrize("seed", range(5))
def test_average_precision(method, seed):
    hits = np.random.default_rng(seed).random(30) < 0.5
    precision, recall = curve(25, [(0, bool(hit)) for hit in hits])
    expected = pytest.approx(integrate(precision, recall, method), abs=1e-12)
    assert harness.average_precision(precision, recall, method) == expected
    assert harness.average_precision(precision[::-1], recall[::-1], method) == expected


def test_average_precision_of_nothing_is_zero():
    assert harness.average_precision([], []) == 0


def test_a_frame_may_have_a_column_named_source():
    scene = Scene(json.loads(TRUTH.read_text()), json.loads(LARGE.read_text()))
    frame = harness.load(TRUTH).to_pandas().assign(source="camera 1")
    assert_agrees(harness.evaluate(frame, LARGE), coco_scores(scene))


def test_none_means_the_default_in_the_building_blocks():
    assert harness.iou([10, 0, 10, 10], [10, 0, 10, 5], box=None) == 0.5
    assert harness.average_precision([1, 0.5], [0.5, 1], method=None) == 0.5 * 1 + 0.5 * 0.5


def test_an_info_column_named_findings_is_no_warning():
    shown = repr(harness.leaderboard(TRUTH, {"a": LARGE}, info={"a": {"Findings": "see the wiki"}}))
    assert "see the wiki" in shown and "a !" not in shown
