"""A config is strict, its paths are relative to it, and it can expect published figures."""

import shutil

import pytest
from commands.running import DEMO, LARGE, STANDARD_FILES, by_hand, cli, csv_rows, snapshot, write, write_scene
from reference.real_data import REPOSITORY

from harness.pipeline.config import read_config

BOX = (10, 10, 50, 50)
BODY = '[datasets.pets]\ntruth = "truth.json"\n[models.m]\npredictions = "model.json"\n'


@pytest.fixture
def run(tmp_path):
    """Runs a config on a model whose AP is 51/101, or 50.495 points."""
    write_scene(tmp_path, by_hand([(1, "cat", BOX), (2, "cat", BOX)], [(1, "cat", BOX, 0.9)]))
    return lambda text, *words: cli("run", write(tmp_path / "job.toml", text), "--json", *words)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "datasets"),
        ("output = \n" + BODY, "line 1"),
        ('outptu = "x"\n' + BODY, "Did you mean 'output'"),
        ('protocol = "coco"\n' + BODY, "Did you mean 'protocols'"),
        ("output = 3\n" + BODY, "output must be a path"),
        ("protocols = []\n" + BODY, "protocols must be"),
        ('protocols = ["cocoa"]\n' + BODY, "Unknown protocol"),
        ('html = "yes"\n' + BODY, "true or false"),
        ("bootstrap = true\n" + BODY, "bootstrap must be"),
        ("max_dets = 1.5\n" + BODY, "whole number"),
        ("iou = {a = 1}\n" + BODY, "iou must be"),
        ("only_classes = true\n" + BODY, "only_classes must be"),
        ("only_classes = [['cat']]\n" + BODY, "only_classes must be"),
        ("classes = [true]\n" + BODY, "classes must be"),
        ("datasets = 1\nmodels = 1", "must be a table"),
        ("[datasets]\n[models]", "at least one"),
        (BODY.replace("[models.m]", "[[models]]"), "must be a table"),
        (BODY.replace("truth =", "thruth ="), "[datasets.pets]"),
        (BODY.replace('"model.json"', "3"), "predictions must be"),
        (BODY.replace('"model.json"', "{}"), "predictions"),
        (BODY + "[models.other]\npredictions = {}", "[models.other]"),
        (BODY.replace('"model.json"', '{pest = "model.json"}'), "'pest'"),
        (BODY + "iou = 0.5", "[models.m] unknown option 'iou'"),
        (BODY + 'datasets = ["wild"]', "'wild'"),
        (BODY + "info = 3", "table"),
        (BODY + "info = {AP50 = 3}", "column"),
        (BODY + "info = {ms = nan}", "finite"),
        (BODY + '[datasets.wild]\ntruth = "x"\nbootstrap = 5', "unknown option"),
        (BODY + "[gate]\nmax_drop = {AP = 1}", "[gate] unknown option"),
        (BODY + "[gate]\nmin = 70", "must be a table"),
        (BODY + "[gate]\nmin = {AP = -1}", "points"),
        (BODY + "[gate]\nmin = {mAP = 1}", "'mAP'"),
        (BODY + "[gate]\nmin = {FP = 1}", "FP"),
        (BODY + "[gate]\nclass_min = {class = 1}", "class"),
        (BODY + "[gate]\nclass_min = {APs = 1}", "'APs'"),
        (BODY + "[gate]\nsignificant = true\nmax_drop_points = {F1 = 1}", "significant"),
        (BODY + "[expect]\nvalue = 50", "[[expect]]"),
        (BODY + "[[expect]]\nmetric = 'AP'", "value"),
        (BODY + "[[expect]]\nvalue = 721", "points"),
        (BODY + "[[expect]]\nvalue = 50\nmodel = 'n'", "`model`"),
        (BODY + "[[expect]]\nvalue = 50\nmetric = 'mAP'", "'mAP'"),
        ('protocols = ["coco", "voc07"]\n' + BODY + "[[expect]]\nvalue = 50", "`protocol`"),
    ],
)
def test_a_bad_config_is_refused(run, text, message):
    done = run(text)
    assert done.code == 2 and message in done.err and done.codes


def test_paths_are_relative_to_the_file(tmp_path, monkeypatch):
    shutil.copytree(DEMO / "predictions" / "small", tmp_path / "runs" / "demo" / "small")
    shutil.copy(DEMO / "coco.json", tmp_path)
    write(tmp_path / "configs" / "names.txt", "balloon\ngem\nheart\nkite\nstar\n")
    write(tmp_path / "configs" / "kept.txt", "000001\n000002\n")
    text = """output = "../out"
        only_images = "@kept.txt"
        [datasets.demo]
        truth = "../coco.json"
        [models.small]
        predictions = "../runs/{dataset}/small"
        classes = "names.txt"
        info = { latency_ms = 2.5, backbone = "tiny" }
    """
    write(tmp_path / "configs" / "job.toml", text)
    monkeypatch.chdir(tmp_path / "runs" / "demo")
    done = cli("run", "../../configs/job.toml", "--json")
    assert done.code == 0 and done.json["boards"][0]["images"] == 2
    assert snapshot(tmp_path / "out").keys() >= STANDARD_FILES
    (row,) = csv_rows(tmp_path / "out" / "leaderboard.csv")
    assert (row["dataset"], row["latency_ms"], row["backbone"]) == ("demo", "2.5", "tiny")


def test_the_nearest_setting_wins(run, tmp_path):
    results = [{"image_id": 1, "category_id": 1, "bbox": [10, 10, 60, 60], "score": 0.9}]
    write(tmp_path / "corners.json", results)
    text = 'iou = 0.9\nseed = 1\nbootstrap = 3\nbox = "xywh"\n' + BODY.replace("[models", "iou = 0.75\n[models")
    done = run(text + '[models.corners]\npredictions = "corners.json"\nbox = "xyxy"', "--seed", 2)
    (board,) = done.json["boards"]
    assert (board["protocol"], board["bootstrap"]) == ("coco (iou 0.75)", {"resamples": 3, "seed": 2})
    assert [model["metrics"]["AP"] for model in board["models"]] == pytest.approx([51 / 101] * 2)


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ("value = 50.5", 0),
        ("value = 50", 0),
        ("value = 50.0", 1),
        ("value = 50.50", 0),
        ("value = 50.500", 1),
        ("value = 5_0.500", 1),
        ("value = 0.505", 0),
        ("value = 0.504", 1),
        ("value = '50.5%'", 0),
        ("value = '0.5%'", 1),
        ("value = 50.2\ntolerance = 0.3", 0),
        ("value = 50.2\ntolerance = 0.29", 1),
        ("value = 66.7\nmetric = 'F1'", 0),
        ("value = 0\nmetric = 'APs'", 1),
    ],
)
def test_an_expected_figure_is_held_to_its_printed_precision(run, lines, code):
    assert run(f"{BODY}[[expect]]\n{lines}").code == code


def test_an_expected_figure_is_in_the_reports(run, tmp_path):
    expect = "[[expect]]\nmodel = 'm'\nprotocol = 'voc12'\nvalue = 52.1\nsource = 'table 3'"
    (check,) = run(f'protocols = ["coco", "voc12"]\n{BODY}{expect}').failed
    assert [check["values"][key] for key in ("published", "ours", "difference")] == pytest.approx([0.521, 0.5, -0.021])
    report = (tmp_path / "reports" / "job" / "leaderboard.md").read_text().replace("\\", "")
    assert all(text in report for text in ("52.1", "50.000", "-2.100", "table 3"))


def test_a_misspelt_expectation_does_not_lose_the_scores(run, tmp_path):
    done = run(f"{BODY}[[expect]]\nvalue = 50\nmetric = 'mAP'")
    assert done.code == 2 and done.models["m"]["rank"] == 1
    assert (tmp_path / "reports" / "job" / "results.json").read_text() == done.out


def test_a_windows_editor_may_have_saved_it(run):
    assert run("\ufeff" + BODY.replace("\n", "\r\n")).code == 0


@pytest.mark.parametrize("path", sorted((REPOSITORY / "configs").glob("*.toml")), ids=lambda path: path.name)
def test_the_example_configs(path, tmp_path):
    sources = [model.source.resolve() for dataset in read_config(path).datasets for model in dataset.models]
    if LARGE in sources:
        assert cli("run", path, "--out", tmp_path).code == 0
