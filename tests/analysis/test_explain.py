"""`harness explain` finds the reading behind a figure, and the commands that it prints give that figure."""

import shlex

import pytest
from commands.running import DEMO, LARGE, MEDIUM, SMALL, TRUTH, cli, write_scene
from reference.oracles.coco import coco_scores
from reference.oracles.naive import voc_scores
from reference.real_data import real_data
from reference.scenes import Scene, make_scene

from harness.core.options import flag
from harness.core.overrides import rule_text
from harness.formats import sources


def run_command(lead):
    program, *words = shlex.split(lead["command"])
    assert program == "harness"
    return cli(*words, "--json").metrics[lead["metric"]]


def matches(*words):
    done = cli("explain", *words, "--json")
    assert done.code == 0, done.err or done.json["nearest"]
    for lead in done.json["matches"][:3]:
        assert run_command(lead) == pytest.approx(lead["value"], abs=1e-12)
    return done.json["matches"]


def test_roboflow_left_two_images_out():
    folder = real_data() / "yolo-roboflow"
    leads = matches(folder / "data.yaml", folder / "predictions.json", "--metric", "AP50", "--expect", "0.8004")
    assert "ultralytics-8.0, 2 images without predictions left out" in [lead["meaning"] for lead in leads]


def test_yolov2_was_scored_by_voc12():
    folder = real_data() / "voc2007"
    first = matches(folder / "VOC2007", folder / "detections" / "yolov2", "--expect", "74.52")[0]
    assert (first["protocol"], first["changes"]) == ("voc12", {})


SCENE = make_scene(5, images=20, empties=True, crowds=True)


def cut(scene):
    return Scene(scene.truth, [record for record in scene.results if record["score"] >= 0.5])


def rounded(scene):
    return Scene(scene.truth, [record | {"score": round(record["score"], 2)} for record in scene.results])


def predicted_only(scene):
    seen = {record["image_id"] for record in scene.results}
    objects = [record for record in scene.truth["annotations"] if record["image_id"] in seen]
    return Scene(scene.truth | {"annotations": objects}, scene.results)


def crowds_counted(scene):
    objects = [record | {"iscrowd": 0} for record in scene.truth["annotations"]]
    return Scene(scene.truth | {"annotations": objects}, scene.results)


def coco_ap(scene):
    return coco_scores(scene).metrics["AP"]


def ap_with_zeros(scene):
    aps = coco_scores(scene).per_class["AP"].values()
    return sum(ap or 0 for ap in aps) / len(aps)


ACCIDENTS = [
    (lambda: coco_ap(cut(SCENE)), "coco", {"min_score": 0.5}),
    (lambda: coco_ap(rounded(SCENE)), "coco", {"round_scores": 2}),
    (lambda: coco_ap(predicted_only(SCENE)), "coco", {"skip_unpredicted_images": True}),
    (lambda: ap_with_zeros(SCENE), "coco", {"empty_classes": "zero"}),
    (lambda: coco_ap(cut(crowds_counted(SCENE))), "coco", {"crowd": "count", "min_score": 0.5}),
    (lambda: ap_with_zeros(cut(SCENE)), "coco", {"empty_classes": "zero", "min_score": 0.5}),
    (lambda: ap_with_zeros(crowds_counted(SCENE)), "coco", {"empty_classes": "zero", "crowd": "count"}),
    (lambda: voc_scores(SCENE, "11-point").metrics["AP"], "voc07", {}),
    (lambda: voc_scores(SCENE, "all-point", matching="best-free").metrics["AP"], "voc12", {"matching": "best-free"}),
]


@pytest.mark.parametrize(("figure", "protocol", "changes"), ACCIDENTS, ids=[str(case[1:]) for case in ACCIDENTS])
def test_a_planted_accident_is_found(tmp_path, figure, protocol, changes):
    leads = matches(*write_scene(tmp_path / "a folder's name", SCENE), "--expect", f"{100 * figure():.6f}")
    assert (protocol, changes) in [(lead["protocol"], lead["changes"]) for lead in leads]
    assert [len(lead["changes"]) for lead in leads] == sorted(len(lead["changes"]) for lead in leads)


@pytest.mark.parametrize(
    "words",
    [
        [TRUTH, MEDIUM],
        [DEMO / "voc", SMALL, "--classes", DEMO / "data.yaml", "--protocol", "voc07"],
        [DEMO / "voc", MEDIUM, "--voc-pixels", "continuous", "--iou", "0.7"],
        [DEMO / "data.yaml", MEDIUM, "--protocol", "ultralytics-8.0", "--max-dets", 5],
        [TRUTH, LARGE, "--protocol", "detectron2-voc", "--max-dets", 2, "--min-score", 0.4],
    ],
    ids=range(5),
)
def test_every_priced_convention_is_what_eval_gives(words):
    conventions = cli("explain", *words, "--json").json["conventions"]
    assert conventions
    for convention in conventions:
        ((rule, value),) = convention["changes"].items()
        change = [flag(rule)] if value is True else [flag(rule), rule_text(rule, value)]
        found = cli("eval", *words, *change, "--json").metrics
        assert {name: found[name] for name in convention["metrics"]} == pytest.approx(convention["metrics"]), change


def test_options_are_kept_in_the_command(tmp_path):
    expected = coco_scores(SCENE, useCats=0).metrics["AP75"]
    words = ["--class-agnostic", "--metric", "AP75", "--expect", f"{expected:.7f}"]
    assert run_command(matches(*write_scene(tmp_path, SCENE), *words)[0]) == pytest.approx(expected)


def test_no_match_exits_1_with_the_nearest():
    done = cli("explain", TRUTH, LARGE, "--expect", "99.99", "--json")
    values = [lead["value"] for lead in done.json["nearest"]]
    assert (done.code, done.json["matches"]) == (1, []) and values == sorted(values, reverse=True)
    assert run_command(done.json["nearest"][0]) == pytest.approx(values[0])
    assert "The nearest" in cli("explain", TRUTH, LARGE, "--expect", "99.99").out


def test_a_match_is_called_a_lead_and_the_files_are_read_once(monkeypatch):
    read, load = [], sources.load
    monkeypatch.setattr(sources, "load", lambda source, reading: read.append(source) or load(source, reading))
    done = cli("explain", TRUTH, LARGE, "--expect", "72")
    assert done.code == 0 and "not a proof" in done.out and sorted(read) == [TRUTH, LARGE]


@pytest.mark.parametrize(
    ("switches", "words", "extra"),
    [
        ({}, [], set()),
        ({"masks": True}, [], {"coco-masks"}),
        ({"keypoints": 17}, [], {"coco-keypoints"}),
        ({"keypoints": 3}, [], set()),
        ({"keypoints": 3}, ["--sigmas", "0.1,0.1,0.1"], {"coco-keypoints"}),
        ({"lvis": True}, [], {"lvis", "lvis-fixed"}),
    ],
)
def test_the_protocols_that_apply_are_shown(tmp_path, switches, words, extra):
    done = cli("explain", *write_scene(tmp_path, make_scene(0, **switches)), *words, "--json")
    assert done.code == 0, done.err
    assert {name for name in done.json["protocols"] if name.startswith(("coco", "lvis"))} == {"coco", *extra}


def test_a_named_protocol_that_does_not_apply_is_an_error():
    assert cli("explain", TRUTH, LARGE, "--protocol", "coco", "--protocol", "coco-masks").code == 2


@pytest.mark.parametrize(
    "form", ["--expect {AP} --expect {AP50} --expect {AP75}", "--expect AP75={AP75},AP={AP},AP50={AP50}"]
)
def test_several_figures_at_once(tmp_path, form):
    figures = {name: f"{100 * value:.2f}" for name, value in coco_scores(cut(SCENE)).metrics.items() if name in form}
    files = write_scene(tmp_path, SCENE)
    first = matches(*files, *form.format(**figures).split())[0]
    assert (first["changes"], set(first["values"])) == ({"min_score": 0.5}, {"AP", "AP50", "AP75"})
    for name in ("AP", "AP75"):
        assert cli("explain", *files, *form.format(**figures | {name: "12.34"}).split()).code == 1


def test_a_pixel_added_to_every_side(tmp_path):
    def grown(records):
        return [
            record | {"bbox": [*record["bbox"][:2], *(side + 1 for side in record["bbox"][2:])]} for record in records
        ]

    metrics = coco_scores(
        Scene(SCENE.truth | {"annotations": grown(SCENE.truth["annotations"])}, grown(SCENE.results))
    ).metrics
    first = matches(*write_scene(tmp_path, SCENE), "--expect", f"AP={metrics['AP']:.6f}")[0]
    assert (first["protocol"], first["changes"]) == ("coco", {"size_offset": 1})
