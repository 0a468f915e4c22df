"""`harness convert` and `harness check`, and tables in memory."""

import json

import numpy as np
import pytest
from input import files
from input.files import PREDICTIONS, SCENE, TRUTH, changed, put
from pycocotools.coco import COCO
from reference.oracles.coco import coco_scores
from reference.scenes import Scene, make_scene
from reference.scores import assert_agrees

import harness

TARGETS = {"coco": "out.json", "voc": "out", "yolo": "out", "csv": "out.csv"}
EMPTIES = make_scene(7, empties=True, tied_scores=True)


@pytest.fixture
def convert(command, tmp_path):
    def run(source, target, *options):
        destination = tmp_path / f"step{len(list(tmp_path.glob('step*')))}" / TARGETS[target]
        code, run.printed, errors = command("convert", source, destination, "--to", target, *options)
        assert code == 0, errors
        return destination

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("first", TARGETS)
@pytest.mark.parametrize("second", TARGETS)
def test_ground_truth_round_trips(convert, evaluate, tmp_path, first, second):
    images = "--images", files.write_pictures(tmp_path / "pictures", EMPTIES)
    truth = convert(convert(TRUTH["coco"](tmp_path, EMPTIES), first), second, *images * (first == "yolo"))
    outcome = evaluate(
        truth, PREDICTIONS["voc"](tmp_path, EMPTIES), *images * (second == "yolo"), "--ignore-unknown-classes"
    )
    assert outcome.scores(EMPTIES).document["boards"][0]["images"] == len(EMPTIES.truth["images"])


@pytest.mark.parametrize("source", PREDICTIONS)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("truth", ["coco", "voc", "yolo"])
def test_predictions_with_truth(convert, evaluate, tmp_path, source, target, truth):
    truth = TRUTH[truth](tmp_path)
    evaluate(truth, convert(PREDICTIONS[source](tmp_path), target, "--truth", truth)).scores().is_quiet()


@pytest.mark.parametrize("source", ["voc", "yolo", "xml", "csv", "text"])
@pytest.mark.parametrize("target", TARGETS)
def test_predictions_on_their_own(convert, evaluate, tmp_path, source, target):
    scene = files.with_file_names("photo{}.jpg")
    images = "--images", files.write_pictures(tmp_path / "pictures", scene)
    converted = convert(PREDICTIONS[source](tmp_path, scene), target, *images)
    for truth in ("coco", "voc", "yolo"):
        evaluate(TRUTH[truth](tmp_path, scene), converted).scores()


@pytest.mark.parametrize("target", TARGETS)
def test_results_on_their_own(command, convert, evaluate, tmp_path, target):
    results = PREDICTIONS["coco"](tmp_path)
    if target in ("coco", "csv"):
        evaluate(SCENE.truth, convert(results, target)).scores()
    else:
        code, _, errors = command("convert", results, tmp_path / "out", "--to", target)
        assert (code, "--truth" in errors, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.parametrize("kind", TRUTH)
def test_pycocotools_scores_what_is_written(convert, capsys, tmp_path, kind):
    source = TRUTH[kind](tmp_path)
    truth = convert(source, "coco")
    for results in (convert(PREDICTIONS["voc"](tmp_path), "coco", "--truth", path) for path in (truth, source)):
        COCO(truth).loadRes(str(results))
        scene = Scene(json.loads(truth.read_text()), json.loads(results.read_text()))
        assert files.expected(scene) == pytest.approx(files.expected(), abs=1e-9)


@pytest.mark.parametrize(
    ("protocol", "kind"), [("coco", "bbox"), ("coco-masks", "segm"), ("coco-keypoints", "keypoints")]
)
def test_shapes_survive(convert, tmp_path, protocol, kind):
    scene = make_scene(2, masks=True, keypoints=17, crowds=True, shuffled=True)
    truth = convert(TRUTH["coco"](tmp_path, scene), "coco")
    assert "not-kept" not in convert.printed
    results = convert(PREDICTIONS["coco"](tmp_path, scene), "coco")
    assert coco_scores(Scene(json.loads(truth.read_text()), json.loads(results.read_text())), kind) == coco_scores(
        scene, kind
    )
    assert_agrees(harness.evaluate(truth, results, protocol), coco_scores(scene, kind))


def test_lvis_fields_survive(convert, tmp_path):
    scene = make_scene(2, lvis=True, classes=6)
    written = json.loads(convert(TRUTH["coco"](tmp_path, scene), "coco").read_text())
    assert (written["images"], written["categories"]) == (scene.truth["images"], scene.truth["categories"])
    assert written["annotations"] == scene.truth["annotations"]


@pytest.mark.parametrize(
    ("target", "lost"),
    [
        ("coco", {"difficult"}),
        ("voc", {"crowd", "masks", "keypoints", "stored"}),
        ("yolo", {"crowd", "difficult", "masks", "stored"}),
        ("csv", {"masks", "keypoints"}),
    ],
)
def test_what_is_not_kept_is_said(convert, tmp_path, target, lost):
    convert(TRUTH["coco"](tmp_path, make_scene(2, masks=True, keypoints=3, crowds=True)), target)
    printed = convert.printed
    convert(files.write_voc(tmp_path / "voc", SCENE, changed(SCENE.truth["annotations"], difficult=1)), target)
    facts = ("crowd", "difficult", "masks", "keypoints", "stored")
    assert {fact for fact in facts if f"cannot hold {fact}" in printed + convert.printed} == lost


def test_csv_keeps_flags_and_areas(convert, evaluate, tmp_path):
    scene = make_scene(2, masks=True, crowds=True, shuffled=True, empties=True, tied_scores=True)
    evaluate(convert(convert(TRUTH["coco"](tmp_path, scene), "csv"), "coco"), scene.results).scores(scene)


@pytest.mark.parametrize("target", TARGETS)
def test_nothing_is_overwritten_unasked(command, convert, tmp_path, target):
    destination, other = convert(TRUTH["coco"](tmp_path), target), put(tmp_path / "small.json", files.SMALL.truth)
    before = contents(tmp_path)
    code, _, errors = command("convert", other, destination, "--to", target)
    assert (code, "--force" in errors, contents(tmp_path)) == (2, True, before)
    assert command("convert", destination, destination, "--to", target, "--force")[0] == 2
    assert command("convert", other, destination, "--to", target, "--force")[0] == 0
    assert len(harness.load(destination).images) == 4


@pytest.mark.parametrize("target", ["voc", "yolo"])
def test_only_label_files_are_ever_deleted(command, tmp_path, target):
    out = tmp_path / "out"
    kept = {
        "pom.xml": "<project/>",
        ".idea/a.xml": "<annotation/>",
        "labels/README.txt": "0 1 1 1 1",
        "labels/todo.txt": "Relabel the night images.",
        "labels/.backup/a.txt": "0 0.5 0.5 0.1 0.1",
        "labels/photo.jpg": "",
        "../elsewhere/a.xml": "<annotation/>",
        "../elsewhere/a.txt": "0 0.5 0.5 0.1 0.1",
    }
    paths = [put(out / name, text) for name, text in kept.items()]
    (out / "labels/linked").symlink_to(tmp_path / "elsewhere")
    arguments = "convert", TRUTH["coco"](tmp_path), out, "--to", target, "--force"
    assert command(*arguments)[0] == 2
    (out / "labels/linked").unlink()
    assert command(*arguments)[0] == 0
    assert [path.read_text() for path in paths] == list(kept.values())


def test_labels_of_other_splits_are_not_deleted(command, tmp_path):
    out = TRUTH["yolo"](tmp_path).parent
    before = contents(out)
    code, _, errors = command("convert", TRUTH["coco"](tmp_path), out, "--to", "yolo", "--force")
    assert (code, "labels/val" in errors, contents(out)) == (2, True, before)


def test_the_source_is_never_written_over(command, tmp_path):
    source = TRUTH["voc"](tmp_path)
    before = contents(tmp_path)
    assert command("convert", source.parent, source, "--to", "voc", "--force", "--voc-pixels", "continuous")[0] == 2
    assert contents(tmp_path) == before


@pytest.mark.parametrize("target", ["voc", "yolo"])
@pytest.mark.parametrize(
    "pattern", ["../../{}/x.jpg", "ROOT/{}/x.jpg", "..\\..\\{}\\x.jpg", "C:/{}/x", "{}\0.jpg", "{}" + "x" * 300]
)
def test_names_stay_inside_the_destination(command, tmp_path, target, pattern):
    source = TRUTH["coco"](tmp_path, files.with_file_names(pattern.replace("ROOT", str(tmp_path))))
    out = tmp_path / "a/b/out"
    assert command("convert", source, out, "--to", target)[0] in (0, 2)
    assert [path for path in contents(tmp_path) if not path.is_relative_to(out)] == [source]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("names", [["=1+1", '<b>&"x", y', "no"], ["007", "1", "null"]])
def test_names_stay_text(convert, tmp_path, target, names):
    converted = convert(TRUTH["coco"](tmp_path, files.with_names(names)), target)
    assert sorted(harness.load(converted).classes.names) == sorted(names)
    assert target != "csv" or ",=" not in converted.read_text()


def test_statistics(command, tmp_path):
    truth = make_scene(4, crowds=True, empties=True).truth
    code, out, _ = command("check", put(tmp_path / "truth.json", truth), "--json")
    statistics, objects = json.loads(out)["statistics"], truth["annotations"]
    wanted = {
        "images": 11,
        "empty_images": 2,
        "classes": 6,
        "objects": len(objects),
        "crowd": sum(r["iscrowd"] for r in objects),
        "small": sum(r["area"] < 32**2 for r in objects),
        "large": sum(r["area"] >= 96**2 for r in objects),
    }
    assert (code, {key: statistics[key] for key in wanted}) == (0, wanted)
    assert statistics["per_class"]["objects"] == [sum(r["category_id"] == k for r in objects) for k in range(1, 7)]


def test_check_reports_predictions(evaluate):
    evaluate(SCENE.truth, files.results_as(SCENE, "xyxy"), name="check").says("error", "box-layout")


@pytest.mark.parametrize("truth", ["coco", "voc", "yolo", "cvat"])
@pytest.mark.parametrize("predictions", PREDICTIONS)
def test_tables_and_frames_score_as_their_files(tmp_path, truth, predictions):
    # VOC has no class list, so numbers could not skip a class without objects.
    scene = make_scene(7, tied_scores=True, empties=truth != "voc")
    tables = harness.load(TRUTH[truth](tmp_path, scene)), harness.load(PREDICTIONS[predictions](tmp_path, scene))
    frames = [table.to_pandas() for table in tables]
    for sides in (tables, frames, [harness.from_pandas(frame) for frame in frames]):
        assert harness.evaluate(*sides).metrics["AP"] == pytest.approx(files.expected(scene)["AP"], abs=1e-9)
    assert len(harness.from_pandas(frames[0]).images) == len(scene.truth["images"])


def test_arrays_score_as_their_files():
    scene = make_scene(3, empties=True, tied_scores=True, crowds=True, shuffled=True)

    def table(records, **fields):
        keys = {"images": "image_id", "classes": "category_id", "boxes": "bbox", **fields}
        lists = {"all_images": "images", "all_classes": "categories"} if "area" in fields else {}
        return harness.from_arrays(
            **{name: np.array([r[key] for r in records]) for name, key in keys.items()},
            **{name: [item["id"] for item in scene.truth[key]] for name, key in lists.items()},
        )

    truth, results = (
        table(scene.truth["annotations"], crowd="iscrowd", area="area"),
        table(scene.results, scores="score"),
    )
    for sides in ((truth, results), (scene.truth, results), (truth.to_pandas(), results.to_pandas())):
        metrics = harness.evaluate(*sides).metrics
        assert {key: metrics[key] for key in files.expected(scene)} == pytest.approx(files.expected(scene), abs=1e-12)
