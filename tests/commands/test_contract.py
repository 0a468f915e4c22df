"""What `harness eval` and `harness check` promise: files, names, exit codes and what goes where."""

import json
import os
import shutil

import pytest
from commands.running import (
    DEMO,
    LARGE,
    MEDIUM,
    SMALL,
    STANDARD_FILES,
    TRUTH,
    by_hand,
    cli,
    csv_rows,
    snapshot,
    write,
    write_scene,
)
from reference.oracles.coco import coco_scores
from reference.scenes import Scene, make_scene

from harness.core.protocols import PROTOCOLS

BOX = (10, 10, 50, 50)


def test_results_and_csv_hold_the_reference_figures(tmp_path):
    scene = make_scene(1, empties=True, crowds=True)
    truth, model = write_scene(tmp_path, scene)
    weak = write(tmp_path / "weak.json", scene.results[::2])
    done = cli("eval", truth, weak, model, "--out", tmp_path / "out", "--json")
    assert (done.code, done.err) == (0, "")
    assert snapshot(tmp_path / "out").keys() == STANDARD_FILES
    assert (tmp_path / "out" / "results.json").read_text() == done.out

    (board,) = done.json["boards"]
    assert (done.json["schema"], board["protocol"]) == (1, "coco")
    assert (board["images"], board["objects"]) == (len(scene.truth["images"]), len(scene.truth["annotations"]))
    rows, class_rows = (csv_rows(tmp_path / "out" / name) for name in ("leaderboard.csv", "per_class.csv"))
    assert list(rows[0])[:6] == ["dataset", "protocol", "rank", "model", "AP", "AP50"]
    for rank, (name, results) in enumerate([("model", scene.results), ("weak", scene.results[::2])], 1):
        expected, found, row = coco_scores(Scene(scene.truth, results)), board["models"][rank - 1], rows[rank - 1]
        assert (found["name"], found["rank"], found["detections"]) == (name, rank, len(results))
        assert (row["model"], row["rank"]) == (name, str(rank))
        for metric, value in expected.metrics.items():
            assert found["metrics"][metric] == pytest.approx(value, abs=1e-12)
            assert float(row[metric]) == found["metrics"][metric]
        in_csv = {own["class"]: float(own["AP"]) if own["AP"] else None for own in class_rows if own["model"] == name}
        assert {key: own["AP"] for key, own in found["per_class"].items()} == in_csv
        assert in_csv == pytest.approx(expected.per_class["AP"], abs=1e-12)


def test_undefined_is_null_or_empty_and_people_see_points(tmp_path):
    files = write_scene(tmp_path, by_hand([(1, "cat", BOX), (2, "cat", BOX)], [(1, "cat", BOX, 0.9)]))
    shown = cli("eval", *files, "--out", tmp_path / "out").out
    (model,) = json.loads((tmp_path / "out" / "results.json").read_text())["boards"][0]["models"]
    assert model["metrics"]["APs"] is None and model["per_class"]["dog"]["AP"] is None
    assert csv_rows(tmp_path / "out" / "leaderboard.csv")[0]["APs"] == ""
    for text in (shown, (tmp_path / "out" / "leaderboard.md").read_text()):
        assert "n/a" in text and "50.5" in text and "-100" not in text  # 51 of 101 recall points


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["a/x.json", "b/y.json"], ["x", "y"]),
        (["a/x.json", "b/x.json", "y.json"], ["a/x", "b/x", "y"]),
        (["a/run/x.json", "b/run/x.json"], ["a/run/x", "b/run/x"]),
        (["old=a/x.json", "b/x.json"], ["old", "x"]),
        (["x=a/y.json", "b/x.json"], ["x", "b/x"]),
        (["v1.2.json"], ["v1.2"]),
        (["猫 1=x.json"], ["猫 1"]),
    ],
)
def test_model_names(tmp_path, monkeypatch, words, names):
    monkeypatch.chdir(tmp_path)
    for word in words:
        write(tmp_path / word.rpartition("=")[2], LARGE.read_text())
    done = cli("eval", TRUTH, *words, "--json")
    assert list(done.models) == names
    assert {model["rank"] for model in done.models.values()} == {1}  # equal scores share a rank


def test_names_of_folders_and_of_paths_with_an_equals_sign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(LARGE, "epoch=3.json")
    shutil.copytree(SMALL, "v1.5")
    done = cli("eval", TRUTH, "epoch=3.json", "best=epoch=3.json", "v1.5/", "--json")
    assert list(done.models) == ["epoch=3", "best", "v1.5"]
    assert "Two models" in cli("eval", TRUTH, f"a={LARGE}", f"a={SMALL}").err


@pytest.mark.parametrize("content", [None, "", '[{"image_id": 1, "bbox": [1', '[{"image_id": 1}]'])
@pytest.mark.parametrize("extras", [[], ["--details", "--bootstrap", 5, "--tex", "--verify"]])
def test_a_broken_model_does_not_stop_the_others(tmp_path, content, extras):
    broken = tmp_path / "broken.json" if content is None else write(tmp_path / "broken.json", content)
    done = cli("eval", TRUTH, broken, LARGE, "--out", tmp_path / "out", "--json", *extras)
    assert done.code == 2 and "broken.json" in done.err
    assert [(name, model["rank"]) for name, model in done.models.items()] == [("large", 1), ("broken", None)]
    assert done.models["broken"]["metrics"]["AP"] is None
    assert done.models["broken"]["findings"][0]["severity"] == "error"
    assert [(row["rank"], bool(row["AP"])) for row in csv_rows(tmp_path / "out" / "leaderboard.csv")] == [
        ("1", True),
        ("", False),
    ]


def test_no_detections_score_zero(tmp_path):
    empty = write(tmp_path / "empty.json", [])
    done = cli("eval", TRUTH, empty, "--json", "--verify", "--bootstrap", 5, "--details", "--out", tmp_path / "out")
    assert (done.metrics["AP"], done.metrics["FN"], done.metrics["precision"]) == (0, 236, None)


def test_models_without_scores_are_unranked_beside_others(tmp_path):
    plain = DEMO / "labels" / "val"
    done = cli("eval", TRUTH, LARGE, plain, "--json", "--verify", "--bootstrap", 5, "--details", "--out", tmp_path)
    assert done.code == 0 and done.models["val"]["rank"] is None and done.models["val"]["metrics"]["recall"] == 1
    assert "verify-does-not-apply" in done.codes


BAD_USAGE = [
    [],
    ["evaluate"],
    ["eval"],
    ["eval", TRUTH],
    ["eval", TRUTH, ""],
    ["eval", "absent.json", LARGE],
    ["eval", LARGE, TRUTH],
    ["run", "absent.toml"],
    ["run", DEMO],
    ["history", "absent.toml"],
    ["check", "absent.json"],
    ["explain", TRUTH, "absent.json"],
    ["explain", TRUTH, LARGE, "--expect", "high"],
    ["explain", TRUTH, LARGE, "--metric", "mAP"],
    ["protocols", "cocoa"],
    *(
        ["eval", TRUTH, LARGE, *options.split()]
        for options in [
            "--nonsense",
            "--protocol cocoa",
            "--protocol lvis",
            "--protocol coco-masks",
            "--protocol coco-keypoints",
            "--iou 50",
            "--iou 0.9:0.5",
            "--iou 0.5:0:0.9",
            "--iou nan",
            "--max-dets 0",
            "--jobs 0",
            "--bootstrap 1",
            "--seed -1",
            "--confidence inf",
            "--size-bands 1e200",
            "--only-classes unicorn",
            "--only-images @absent.txt",
            "--class-map absent.yaml",
            "--encoding base64",
        ]
    ),
]


@pytest.mark.parametrize("words", BAD_USAGE, ids=lambda words: " ".join(os.path.basename(word) for word in words))
def test_bad_input_exits_2_and_json_stands_alone(words):
    plain, as_json = cli(*words), cli(*words, "--json")
    assert (plain.code, as_json.code) == (2, 2)
    assert plain.err.startswith("error [")
    assert as_json.json["schema"] == 1 and '"severity": "error"' in as_json.out


def test_an_unreadable_truth_leaves_the_earlier_reports(tmp_path):
    cli("eval", TRUTH, LARGE, "--out", tmp_path)
    before = snapshot(tmp_path)
    assert cli("eval", tmp_path / "absent.json", LARGE, "--out", tmp_path).code == 2
    assert snapshot(tmp_path) == before


def test_a_folder_in_a_reports_place_leaves_the_earlier_reports(tmp_path):
    cli("eval", TRUTH, LARGE, "--out", tmp_path)
    (tmp_path / "leaderboard.tex").mkdir()
    before = snapshot(tmp_path)
    done = cli("eval", TRUTH, SMALL, "--out", tmp_path, "--tex", "--json")
    assert done.code == 2 and "cannot-write" in done.codes and done.models["small"]["rank"] == 1
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("extras", [[], ["--details"]])
def test_scores_are_shown_when_nothing_can_be_written(tmp_path, extras):
    done = cli("eval", TRUTH, LARGE, "--out", write(tmp_path / "file", ""), "--json", *extras)
    assert done.code == 2 and "cannot-write" in done.codes and done.models["large"]["rank"] == 1


def test_results_do_not_depend_on_the_threads(tmp_path):
    options = ["--protocol", "coco", "--protocol", "voc07", "--bootstrap", 20, "--details"]
    for jobs in (1, 2, 7):
        done = cli("eval", TRUTH, LARGE, MEDIUM, SMALL, *options, "--jobs", jobs, "--out", tmp_path / str(jobs))
        assert done.code == 0
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "2") == snapshot(tmp_path / "7")


def test_each_protocol_has_a_board_and_a_signature():
    boards = cli("eval", TRUTH, "--protocol", "voc07", LARGE, "--protocol", "coco", "--json").json["boards"]
    assert [board["protocol"] for board in boards] == ["voc07", "coco"]
    assert boards[0]["signature"] != boards[1]["signature"]


def test_the_signature_follows_the_content_and_not_the_place(tmp_path):
    def signature(truth):
        return cli("eval", truth, LARGE, "--json").json["boards"][0]["signature"]

    truth = json.loads(TRUTH.read_text())
    assert signature(write(tmp_path / "moved.json", truth)) == signature(TRUTH)
    truth["annotations"][7]["bbox"][0] += 0.01
    assert signature(write(tmp_path / "edited.json", truth)) != signature(TRUTH)


@pytest.mark.parametrize(
    ("spec", "singles"),
    [("0.5", ["AP50"]), ("0.3,0.5,0.7", ["AP30", "AP50", "AP70"]), ("0.5:0.95", ["AP50", "AP75"]), ("0.6:0.1:0.8", [])],
)
def test_single_thresholds_are_named(spec, singles):
    metrics = cli("eval", TRUTH, LARGE, "--iou", spec, "--json").metrics
    assert [name for name in metrics if name.startswith("AP") and name[2:].isdigit()] == singles


def test_max_dets_renames_the_recall():
    metrics = cli("eval", TRUTH, LARGE, "--max-dets", 300, "--json").metrics
    assert "AR300" in metrics and "AR100" not in metrics


def test_protocols_are_listed():
    assert all(name in cli("protocols").out for name in PROTOCOLS)
    rules = cli("protocols", "voc07", "coco", "--json").json["protocols"]
    assert [own["interpolation"] for own in rules.values()] == ["11-point", "101-point"]


def test_a_bare_ultralytics_asks_which():
    done = cli("eval", TRUTH, LARGE, "--protocol", "ultralytics")
    assert done.code == 2 and all(f"ultralytics-{version}" in done.err for version in ("8.0", "8.4.37", "8.4.176"))


def test_check_counts_and_reports_each_model(tmp_path):
    objects = [(1, "cat", BOX), (1, "cat", (0, 0, 10, 10)), (1, "dog", (0, 0, 200, 200), {"iscrowd": 1})]
    files = write_scene(tmp_path, by_hand(objects, [(1, "cat", BOX, 0.9)]))
    done = cli("check", *files, "--json")
    counts = {"images": 2, "empty_images": 1, "objects": 3, "small": 1, "medium": 1, "large": 1, "crowd": 1}
    assert done.code == 0 and done.json["statistics"].items() >= counts.items()
    assert done.json["models"][0]["detections"] == 1
    assert "3 objects" in cli("check", files[0]).out
    assert cli("check", *files, tmp_path / "absent.json").code == 2


def test_reports_of_an_earlier_run_are_named(tmp_path):
    assert "earlier run" not in cli("eval", TRUTH, LARGE, "--tex", "--out", tmp_path).out
    assert "not updated: leaderboard.tex" in cli("eval", TRUTH, SMALL, "--out", tmp_path).out


def test_a_misspelt_flag_gets_a_suggestion():
    assert "Did you mean '--protocol'" in cli("eval", TRUTH, LARGE, "--protocl", "voc07").err
