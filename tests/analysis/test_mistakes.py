"""Operating points, confusion, calibration and the lists of mistakes, against recounts of pycocotools' outcomes."""

from collections import Counter

import numpy as np
import pytest
from commands.running import by_hand, cli, csv_rows, write, write_scene
from reference.oracles.coco import coco_outcomes
from reference.scenes import Scene, make_scene

import harness

A, B, C, FAR = (0, 0, 100, 100), (200, 0, 100, 100), (400, 0, 100, 100), (500, 500, 100, 100)
BACKGROUND = "(background)"
SCENES = {
    "plain": {},
    "ties": {"tied_scores": True, "tied_ious": True},
    "ignored-and-empty": {"crowds": True, "empties": True, "shuffled": True},
    "over-the-cap": {"flood": 130},
}


@pytest.fixture(params=SCENES)
def scene(request):
    return make_scene(4, **SCENES[request.param])


def pooled(scene):
    outcomes = coco_outcomes(scene).values()
    return sum(objects for objects, _ in outcomes), [pair for _, detections in outcomes for pair in detections]


def test_operating_points(scene):
    objects, detections = pooled(scene)
    points = []  # by falling confidence
    for confidence in sorted({score for score, _ in detections}, reverse=True):
        kept = [hit for score, hit in detections if score >= confidence]
        points.append((confidence, sum(kept) / len(kept), sum(kept) / objects))
    wanted = [0.3, 0.5, 0.8, 0.9, 1]
    expected = [max((p for p in points if p[1] >= least), key=lambda p: p[2], default=None) for least in wanted]
    expected += [next((p for p in points if p[2] >= least), None) for least in wanted]
    found = harness.evaluate(*scene, at_precision=wanted, at_recall=wanted).operating_points
    np.testing.assert_allclose(found[["confidence", "precision", "recall"]], [p or [np.nan] * 3 for p in expected])


@pytest.mark.parametrize("confidence", [0, 0.5])
def test_confusion_adds_up(scene, confidence):
    matrix = harness.evaluate(*scene, confidence=confidence).confusion
    for name, (objects, detections) in coco_outcomes(scene).items():
        kept = [hit for score, hit in detections if score >= confidence]
        assert (matrix.loc[name, name], matrix.loc[name].sum(), matrix[name].sum()) == (sum(kept), objects, len(kept))
    assert matrix.loc[BACKGROUND, BACKGROUND] == 0


WORKED = by_hand(
    [(1, "cat", A), (1, "cat", B), (1, "dog", C), (2, "dog", A), (2, "cat", C)],
    [
        (1, "cat", A, 0.95),  # a hit
        (1, "dog", A, 0.9),  # on a cat that is taken
        (1, "dog", B, 0.85),  # on a cat that is not
        (1, "cat", (0, 0, 100, 90), 0.75),  # again
        (1, "dog", (400, 0, 100, 30), 0.65),  # too loose
        (2, "cat", FAR, 0.55),
        (2, "dog", A, 0.15),  # a hit below the confidence
    ],
)


def test_confusion_by_hand():
    matrix = harness.evaluate(*WORKED, confidence=0.5).confusion
    assert list(matrix.index) == list(matrix.columns) == ["cat", "dog", BACKGROUND]
    assert matrix.to_numpy().tolist() == [[1, 1, 1], [0, 0, 2], [2, 2, 0]]


def test_the_table_of_detections_by_hand(tmp_path):
    cli("eval", *write_scene(tmp_path, WORKED), "--confidence", 0.5, "--details", "--out", tmp_path)
    (path,) = tmp_path.glob("details/detections--*.csv")
    keys = ("image", "class", "outcome", "error")
    found = [(*(row[key] for key in keys), float(row["score"] or 0), float(row["IoU"])) for row in csv_rows(path)]
    assert sorted(found) == [
        ("im1.jpg", "cat", "FP", "Dupe", 0.75, 0.9),
        ("im1.jpg", "cat", "TP", "", 0.95, 1),
        ("im1.jpg", "cat", "missed", "", 0, 0),
        ("im1.jpg", "dog", "FP", "Cls", 0.85, 1),
        ("im1.jpg", "dog", "FP", "Cls", 0.9, 1),
        ("im1.jpg", "dog", "FP", "Loc", 0.65, 0.3),
        ("im1.jpg", "dog", "missed", "", 0, 0.3),
        ("im2.jpg", "cat", "FP", "Bkg", 0.55, 0),
        ("im2.jpg", "cat", "missed", "Miss", 0, 0),
        ("im2.jpg", "dog", "TP", "", 0.15, 1),
    ]


def test_the_table_of_detections(scene):
    result = harness.evaluate(*scene, confidence=0.5)
    table = result.detections
    for name, (objects, detections) in coco_outcomes(scene).items():
        own = table[table["class"] == name]
        counted = own[own.outcome.isin(["TP", "FP"])]
        assert sorted(zip(counted.score, counted.outcome == "TP", strict=True)) == sorted(detections)
        assert (own.outcome == "missed").sum() == objects - sum(hit for _, hit in detections)
    assert (table.confident == (table.score >= 0.5)).all() and (table.IoU[table.outcome == "TP"] >= 0.5).all()
    assert table.error.value_counts().to_dict() == result.errors["count"].to_dict()


def test_calibration(scene):
    _, detections = pooled(scene)
    bins = [[pair for pair in detections if k / 10 <= pair[0] < (k + 1) / 10 + (k == 9)] for k in range(10)]
    result = harness.evaluate(*scene)
    expected = [[len(own), *(np.mean(own, axis=0) if own else [np.nan] * 2)] for own in bins]
    np.testing.assert_allclose(result.calibration[["detections", "score", "precision"]], expected)
    gaps = [abs(sum(score - hit for score, hit in own)) for own in bins]
    assert result.calibration_error == pytest.approx(sum(gaps) / len(detections))


def test_scores_that_are_no_probabilities_have_no_calibration():
    truth, results = make_scene(0)
    result = harness.evaluate(truth, [record | {"score": 10 * record["score"] - 5} for record in results])
    assert result.calibration.empty and result.calibration_error is None


def test_worst_images(scene):
    expected = {}
    for image in scene.truth["images"]:
        objects, results = (
            [record for record in records if record["image_id"] == image["id"]]
            for records in (scene.truth["annotations"], scene.results)
        )
        count, detections = len(objects), []
        if results:
            count, detections = pooled(Scene(scene.truth | {"annotations": objects}, results))
        kept = Counter(hit for score, hit in detections if score >= 0.4)
        if kept[False] or count > kept[True]:
            expected[image["file_name"]] = [kept[True], kept[False], count - kept[True]]
    worst = harness.evaluate(*scene, confidence=0.4).worst_images
    assert dict(zip(worst.image, worst[["TP", "FP", "FN"]].to_numpy().tolist(), strict=True)) == expected
    assert (worst.FP + worst.FN).is_monotonic_decreasing


def models_with_strays():
    strays = {
        "a": [(1, "cat", B, 0.9), (2, "dog", C, 0.7), (1, "cat", FAR, 0.9), (1, "cat", FAR, 0.8), (2, "cat", A, 0.1)],
        "b": [(1, "cat", (205, 0, 100, 100), 0.95), (2, "dog", C, 0.6), (1, "dog", FAR, 0.9), (2, "cat", A, 0.1)],
        "c": [(1, "cat", B, 0.6), (2, "cat", FAR, 0.9), (2, "cat", A, 0.9)],
    }
    on_the_object = [(1, "cat", A, 0.99), (1, "dog", A, 0.9)]
    scenes = {name: by_hand([(1, "cat", A)], on_the_object + rows) for name, rows in strays.items()}
    return scenes["a"][0], {name: results for name, (_, results) in scenes.items()}


def test_likely_label_errors():
    """Not one model twice, another class or image, a low score, or a place where something is labelled."""
    found = harness.leaderboard(*models_with_strays(), confidence=0.5).label_errors
    assert found[["image", "class", "x", "agreeing", "models"]].to_numpy().tolist() == [
        ["im1.jpg", "cat", 205, 3, "a, b, c"],
        ["im2.jpg", "dog", 400, 2, "a, b"],
    ]


def test_the_files_of_details(tmp_path):
    truth, models = models_with_strays()
    paths = [write(tmp_path / f"{name}.json", content) for name, content in {"truth": truth, **models}.items()]
    done = cli("eval", *paths, "--confidence", 0.5, "--details", "--out", tmp_path, "--json")
    tables = {path.stem: csv_rows(path) for path in tmp_path.glob("details/*.csv")}
    assert done.code == 0 and [row["agreeing"] for row in tables["label_errors"]] == ["3", "2"]

    def of_c(table, *keys):
        return [[row[key] for key in keys] for row in tables[table] if row["model"] == "c"]

    assert [row for row in of_c("errors", "type", "count") if row[1] != "0"] == [["Cls", "1"], ["Bkg", "3"]]
    assert of_c("worst_images", "image", "FP") == [["im1.jpg", "2"], ["im2.jpg", "2"]]
    cells = [[BACKGROUND, "cat", "3"], [BACKGROUND, "dog", "1"], ["cat", "cat", "1"]]
    assert sorted(of_c("confusion", "true", "predicted", "count")) == cells
    assert of_c("calibration", "detections", "precision")[-1] == ["4", "0.25"]
    assert sorted(len(rows) for name, rows in tables.items() if name.startswith("detections")) == [5, 6, 7]


@pytest.mark.parametrize(
    ("switches", "words"),
    [
        ({"masks": True}, "--protocol coco-masks"),
        ({"keypoints": 17}, "--protocol coco-keypoints"),
        ({"lvis": True}, "--protocol lvis"),
        ({}, "--protocol openimages"),
        ({}, "--protocol darknet --only-classes class01"),
        ({}, "--class-agnostic --min-score 0.3"),
        ({}, "--iou 0.05 --skip-unpredicted-images"),
        ({}, "--min-score 2"),
    ],
)
def test_the_analyses_agree_with_the_counts_under_any_rules(tmp_path, switches, words):
    files = write_scene(tmp_path, make_scene(1, crowds=True, empties=True, **switches))
    metrics = cli("eval", *files, *words.split(), "--details", "--bootstrap", 3, "--out", tmp_path, "--json").metrics
    cells, worst = (csv_rows(tmp_path / "details" / f"{name}.csv") for name in ("confusion", "worst_images"))
    assert sum(int(row["count"]) for row in cells if row["true"] == row["predicted"]) == metrics["TP"]
    assert sum(int(row["count"]) for row in cells if row["true"] != BACKGROUND) == metrics["TP"] + metrics["FN"]
    assert [sum(int(row[key]) for row in worst) for key in ("FP", "FN")] == [metrics["FP"], metrics["FN"]]
