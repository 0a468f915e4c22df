"""The benchmarks' own files: under other protocols, beside other formats, as people save them, and when damaged."""

import json
import re
import shlex
import sys

import pytest
from commands.running import cli, csv_rows
from input.files import put, rewrite
from reference import benchmark_scenes as scenes
from reference.benchmark_scenes import BENCHMARKS, Image, Row, as_coco, written
from reference.oracles import benchmarks as oracles
from reference.oracles import naive_benchmarks as naive
from reference.oracles.coco import coco_scores
from reference.scenes import Scene

import harness
from harness.formats.benchmarks.crowdhuman import LINES_PER_TASK

IN_TEXT = ("dota", "kitti", "visdrone", "widerface")


def assert_as_coco(metrics, scene, is_crowd=lambda row: False):
    truth, results = as_coco(scene, lambda row: {"bbox": list(row.box), "iscrowd": int(is_crowd(row))})
    expected = coco_scores(Scene(truth, results)).metrics
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def without(scene, name):
    return [Image(own.stem, *([row for row in rows if row.name != name] for rows in own[1:])) for own in scene]


def test_kitti_by_the_rules_of_coco(evaluate, tmp_path):
    scene, *sides = written("kitti", tmp_path)
    verdict = evaluate(*sides).says("note", "own-protocol", "--protocol kitti", "ignored regions")
    assert_as_coco(verdict.metrics, without(scene, "DontCare"))


def test_visdrone_by_the_rules_of_coco(evaluate, tmp_path):
    scene, *sides = written("visdrone", tmp_path)
    moved = [
        own._replace(detections=[row._replace(box=[side + row.luck[1] for side in row.box]) for row in own.detections])
        for own in without(scene, 0)
    ]
    verdict = evaluate(*sides).says("note", "own-protocol", "--protocol visdrone")
    assert_as_coco(verdict.metrics, moved, lambda row: row.luck[0] <= 0.1 or row.name == 11)


@pytest.mark.parametrize(
    ("protocol", "is_crowd"), [("crowdhuman", lambda row: min(row.luck[:2]) < 0.1), ("widerface", lambda row: False)]
)
def test_people_and_faces_by_the_rules_of_coco(evaluate, tmp_path, protocol, is_crowd):
    scene, *sides = written(protocol, tmp_path)
    assert_as_coco(evaluate(*sides).says("note", "own-protocol", protocol).metrics, scene, is_crowd)


@pytest.mark.parametrize("protocol", BENCHMARKS)
def test_predictions_in_another_format(evaluate, tmp_path, protocol):
    _, truth, predictions = written(protocol, tmp_path)
    own = evaluate(truth, predictions, "--protocol", protocol)
    assert "own-protocol" not in str(own.findings)
    assert cli("convert", predictions, tmp_path / "other", "--to", "csv", "--truth", truth).code == 0
    assert evaluate(truth, tmp_path / "other", "--protocol", protocol).metrics == pytest.approx(own.metrics)


@pytest.mark.parametrize("protocol", ["dota", "kitti", "visdrone"])
def test_the_root_of_a_dataset(evaluate, tmp_path, protocol):
    _, truth, predictions = written(protocol, tmp_path)
    put(tmp_path / "calib" / "im00.txt", "P0: 7.2 0.0 6.0 0.0\n")
    by_root, by_labels = (evaluate(own, predictions, "--protocol", protocol) for own in (tmp_path, truth))
    assert (
        by_root.code == 0 and by_root.document["boards"][0]["signature"] == by_labels.document["boards"][0]["signature"]
    )


SAVED = {
    "CRLF and a BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines and stray spaces": lambda text: "\n" + text.replace("\n", " \n\n"),
    "tabs": lambda text: re.sub(r"(?<=\w)[ ,](?=[-\w])", "\t", text),
    "no last line end": str.rstrip,
}


@pytest.mark.parametrize("protocol", IN_TEXT)
def test_text_as_people_save_it(evaluate, tmp_path, protocol):
    clean = evaluate(*written(protocol, tmp_path / "clean", images=4)[1:], "--protocol", protocol).metrics
    for name, change in SAVED.items():
        sides = [rewrite(side, change) for side in written(protocol, tmp_path / name, images=4)[1:]]
        assert evaluate(*sides, "--protocol", protocol).metrics == clean, name
    sides = [rewrite(side, str, encoding="utf-16") for side in written(protocol, tmp_path / "wide", images=4)[1:]]
    evaluate(*sides, "--protocol", protocol).says("error", "wrong-encoding", "utf-16")
    assert evaluate(*sides, "--protocol", protocol, "--encoding", "utf-16").metrics == clean


@pytest.mark.parametrize(
    ("protocol", "side", "row"),
    [
        ("dota", 0, "1 2 3 4 5 6 7 8"),
        ("dota", 0, "1 2 3 4 5 6 7 ship 0"),
        ("dota", 0, "1 2 3 x 5 6 7 8 ship 0"),
        ("dota", 0, "1 2 3 4 5 6 7 8 9 ship 0"),
        ("dota", 0, "1 2 3 4 5 6 7 8 ship 0 1 2 3 4 5 6 7 8 ship 0"),
        ("dota", 1, "im00 0.5 1 2 3 4"),
        ("kitti", 0, "Car 0 0 0 1 2 30 40"),
        ("kitti", 1, "Car 0 0 0 1 2 30 40 0 0 0 0 0 0 0"),
        ("visdrone", 0, "1,2,30,40,1,12,0,0"),
        ("visdrone", 0, "1,2,30,40,1,car,0,0"),
        ("visdrone", 1, "1,2,30,40,0.5,4,-1"),
        ("widerface", 1, "1 2 30 40"),
    ],
)
def test_a_damaged_row_is_located(evaluate, tmp_path, protocol, side, row):
    sides = written(protocol, tmp_path, images=4)[1:]
    path = min(sides[side].rglob("*.txt"))
    put(path, path.read_text() + row)
    line = len(path.read_text().splitlines())
    evaluate(*sides, "--protocol", protocol).says("error", "malformed-record", f"{path.name} line {line}")


def test_what_else_dota_allows(evaluate, tmp_path):
    square = "10 10 40 10 40 40 10 40"
    put(
        tmp_path / "labelTxt/a.txt",
        f"acquisition dates:2016-1-1\n{square} storage tank\n{square} 737 0\n{square} 737 2\n",
    )
    put(tmp_path / "labelTxt/b.txt", "")
    for task, numbers in (("Task1", square), ("Task2", "10 10 40 40")):
        for name, rows in (("storage tank", f"a 0.9 {numbers}"), ("737", "")):
            put(tmp_path / task / f"{task}_{name}.txt", rows)
        verdict = evaluate(tmp_path / "labelTxt", tmp_path / task, "--protocol", "dota")
        assert {name: (own["objects"], own["TP"]) for name, own in verdict.model["per_class"].items()} == {
            "737": (1, 0),
            "storage tank": (1, 1),
        }


def test_kitti_compares_names_without_case(evaluate, tmp_path):
    _, truth, predictions = written("kitti", tmp_path)
    expected = evaluate(truth, predictions, "--protocol", "kitti").metrics
    rewrite(truth, str.upper, "im0[12].txt"), rewrite(predictions, str.lower)
    assert evaluate(truth, predictions, "--protocol", "kitti").metrics == expected


def test_a_miscounted_file_of_faces(evaluate, tmp_path):
    _, *sides = written("widerface", tmp_path)
    expected = evaluate(*sides, "--protocol", "widerface").metrics
    rewrite(sides[1], lambda text: re.sub(r"\n\d+\n", "\n1\n", text), "im00.txt")
    assert evaluate(*sides, "--protocol", "widerface").says("warning", "miscounted-rows").metrics == expected


def test_matlab_files(evaluate, tmp_path, monkeypatch):
    _, truth, predictions = written("widerface", tmp_path)
    assert evaluate(truth / "wider_easy_val.mat", predictions, "--protocol", "widerface").code == 0
    put(truth / "wider_hard_val.mat", (truth / "wider_hard_val.mat").read_bytes()[:200])
    evaluate(truth, predictions).says("error", "malformed-file", "wider_hard_val.mat")
    (truth / "wider_hard_val.mat").unlink()
    evaluate(truth, predictions, "--protocol", "widerface").says("error", "protocol-does-not-apply", "hard")
    monkeypatch.setitem(sys.modules, "scipy.io", None)
    evaluate(truth, predictions).says("error", "missing-library", "pip install scipy")


def test_results_of_crowdhuman(evaluate, tmp_path):
    scene, truth, predictions = written("crowdhuman", tmp_path)
    expected, records = evaluate(truth, predictions, "--protocol", "crowdhuman").metrics, scenes.as_odgt(scene)[1]
    as_list = put(tmp_path / "mmdet.json", json.dumps(records, indent=4))
    assert evaluate(truth, as_list, "--protocol", "crowdhuman").metrics == expected
    unsized = [{key: own[key] for key in ("ID", "dtboxes")} for own in records]
    evaluate(truth, unsized, "--protocol", "crowdhuman").says("error", "missing-sizes", "--images")
    evaluate(truth, records * 2).says("error", "repeated-image-ids")
    evaluate(predictions, truth).says("error", "swapped-paths")
    put(predictions, predictions.read_text().replace('"score"', '"conf"'))
    evaluate(truth, predictions).says("error", "malformed-record", "line 1", "score")


def test_an_odgt_that_is_read_in_several_parts(evaluate, tmp_path):
    scene, truth, predictions = written("crowdhuman", tmp_path, images=2 * LINES_PER_TASK + 5)
    lines = predictions.read_text().splitlines()
    put(predictions, "\n\n".join(lines))
    loaded = harness.load(predictions)
    assert loaded.box.tolist() == [list(row.box) for image in scene for row in image.detections]
    put(predictions, "\n\n".join(lines)[:-9])
    evaluate(truth, predictions).says("error", "malformed-file", f"line {2 * len(lines) - 1}")


def test_sizes_that_would_clip_objects_away(evaluate, tmp_path):
    scene, truth, _ = written("crowdhuman", tmp_path)
    halved = [own | {"width": own["width"] // 2} for own in scenes.as_odgt(scene)[1]]
    evaluate(truth, halved, "--protocol", "crowdhuman").says("error", "wrong-sizes", "--images")
    assert evaluate(truth, halved).code == 0


def test_ignored_regions_survive_a_dataframe(tmp_path):
    _, *sides = written("visdrone", tmp_path, images=8)
    metrics = harness.evaluate(*(harness.load(side).to_pandas() for side in sides), "visdrone").metrics
    assert metrics["AP"] == pytest.approx(naive.visdrone(*sides)["AP"], abs=1e-12)
    assert "ignored regions" not in cli("convert", sides[1], tmp_path / "a.csv", "--to", "csv", "--truth", sides[0]).out


def test_rows_that_all_have_a_field_too_many(evaluate, tmp_path):
    _, truth, predictions = written("kitti", tmp_path)
    rewrite(predictions, lambda text: text.replace("\n", " 0.5\n"))
    evaluate(truth, predictions).says("error", "malformed-record", "every row has 17 fields")


def test_explain_tries_each_subset_and_the_classes_of_kitti(tmp_path):
    def first_match(sides, figure):
        return cli("explain", *sides, "--expect", figure, "--json").json["matches"][0]

    scene, *sides = written("citypersons", tmp_path / "people")
    figure = f"{oracles.citypersons(scene)['MR_heavy_from_0']:.7f}"
    assert {first_match(sides, own)["metric"] for own in (figure, f"MR_heavy={figure}")} == {"MR_heavy_from_0"}
    scene, *sides = written("kitti", tmp_path / "cars")
    command = first_match(sides, f"{oracles.kitti_precisions(scene)[0, 2, 1:].mean():.7f}")["command"]
    assert command.endswith("--protocol kitti --only-classes Car")


def test_tags_of_crowdhuman(evaluate, tmp_path):
    _, truth, predictions = written("crowdhuman", tmp_path)
    clean, text = evaluate(truth, predictions), truth.read_text()
    padded = evaluate(put(truth, text.replace('"person"', '"person "', 9)), predictions)
    assert padded.metrics == clean.metrics and "field-left-out" not in str(padded.findings)
    evaluate(put(truth, text.replace('"person"', '"Person"', 2)), predictions).says(
        "warning", "field-left-out", "'Person'", "2 such boxes"
    )


@pytest.mark.parametrize("protocol", ["citypersons", "kitti", "widerface"])
def test_a_protocol_needs_the_facts_of_its_own_files(evaluate, tmp_path, protocol):
    scene, truth, predictions = written(protocol, tmp_path)
    evaluate(*as_coco(scene), "--protocol", protocol).says("error", "protocol-does-not-apply")
    said = cli("convert", truth, tmp_path / "new.json", "--to", "coco").out
    assert (f"what {protocol} chooses" in said) == (protocol != "citypersons")
    if protocol == "citypersons":
        before, after = (evaluate(own, predictions, "--protocol", protocol) for own in (truth, tmp_path / "new.json"))
        assert before.metrics == after.metrics


def test_occlusion_and_regions_are_signed_where_they_count(tmp_path):
    def signatures(change):
        _, truth, predictions = written("kitti", tmp_path)
        rewrite(truth, change)
        return [harness.evaluate(truth, predictions, name).signature for name in ("kitti", "coco")]

    plain = signatures(str)
    for pattern, text in ((r"(?m)^(Car \S+) 0 ", r"\1 3 "), (r"(DontCare \S+ \S+ \S+) \S+", r"\1 -99")):
        changed = signatures(lambda own, pattern=pattern, text=text: re.sub(pattern, text, own))
        assert changed[0] != plain[0] and changed[1] == plain[1]


@pytest.mark.parametrize("protocol", BENCHMARKS)
def test_every_analysis_works(tmp_path, protocol):
    _, *sides = written(protocol, tmp_path / "in")
    done = cli("eval", *sides, "--protocol", protocol, "--bootstrap", 20, "--details", "--out", tmp_path, "--json")
    (model,) = done.models.values()
    headline = next(name for name in model if name.endswith("_by_threshold")).removesuffix("_by_threshold")
    assert model["bootstrap"]["interval"][0] < done.metrics[headline] < model["bootstrap"]["interval"][1]
    rows = csv_rows(next((tmp_path / "details").glob("detections*")))
    assert sum(row["outcome"] == "TP" and row["confident"] == "true" for row in rows) == done.metrics["TP"] > 0
    lead = cli("explain", *sides, "--expect", f"{done.metrics[headline]:.7f}", "--json").json["matches"][0]
    assert shlex.split(lead["command"])[-2:] == ["--protocol", protocol]


@pytest.mark.parametrize("protocol", ["citypersons", "crowdhuman"])
def test_a_miss_rate_is_better_when_lower(tmp_path, protocol):
    people = [Row("person", (100, 50, 40, 100), 1 - place / 100, luck=(1, 0.99, 1)) for place in range(10)]

    def night(found, images=10, *words):
        scene = [Image(f"im{at}", [row], [row] * (at < found)) for at, row in enumerate(people[:images])]
        truth, predictions = BENCHMARKS[protocol][1](tmp_path, scene)
        config = f'protocols = ["{protocol}"]\n[datasets.d]\ntruth = "{truth.name}"\n'
        config += f'[models.m]\npredictions = "{predictions.name}"\n[gate]\nmax_drop_points = {{ MR = 5 }}'
        return cli("run", put(tmp_path / "job.toml", config), *words, "--json")

    assert night(8, 10, "--accept").metrics["MR"] == pytest.approx(0.2)
    assert [night(9).code, night(6).code, night(6, 9).code, night(8, 9).code] == [0, 1, 1, 0]


def test_a_miss_rate_beside_the_headline_is_resampled_for_a_gate(tmp_path):
    def night(found, *words):
        people = [Row("person", (100, 50, 40, 100), 1 - place / 100, luck=(1, 1, 1)) for place in range(10)]
        scene = [Image(f"im{at}", [row], [row] * (at < found)) for at, row in enumerate(people)]
        truth, predictions = scenes.write_crowdhuman(tmp_path, scene)
        config = f'protocols = ["crowdhuman"]\nbootstrap = 50\n[datasets.d]\ntruth = "{truth.name}"\n[models.m]\n'
        config += f'predictions = "{predictions.name}"\n[gate]\nsignificant = true\nmax_drop_points = {{ MR = 5 }}'
        return cli("run", put(tmp_path / "job.toml", config), *words).code

    assert [night(9, "--accept"), night(8), night(1)] == [0, 0, 1]
