"""A format, a metric, a shape, a subset or an analysis is one entry, and everything else follows from it."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from commands.running import by_hand, cli, csv_rows, write

import harness
from harness.analysis import ANALYSES, Analysis
from harness.core.protocols import PROTOCOLS
from harness.core.summaries import Subset, Summary
from harness.evaluation.metrics import METRICS, Metric, averaged
from harness.formats import FORMATS, Format, Writer, files
from harness.geometry import SHAPES, Shape
from harness.geometry.pairs import candidate_pairs

# Each of ten images has a cat, and the first five have it on the right. A model finds the first few exactly.
CATS = [(image, "cat", (600 if image <= 5 else 100, 10, 50, 50)) for image in range(1, 11)]


def finding(count):
    return by_hand(CATS, [(*cat, 1 - cat[0] / 100) for cat in CATS[:count]], images=10, classes=["cat"])


def read_toy(path, reading):
    """A line of JSON for each box, which the reader of COCO files would take for its own but for the suffix."""
    rows = [json.loads(line) for line in files.read_lines(path, reading.encoding)]
    images, classes, scores, boxes = zip(*rows, strict=True)
    table = harness.from_arrays(images=images, classes=classes, scores=scores, boxes=boxes)
    return replace(table, source=replace(table.source, path=str(path), format="toy"))


def write_toy(table, _):
    rows = zip(table.image, table.label, table.score.tolist(), table.box.tolist(), strict=True)
    lines = [[table.images.names[image], table.classes.names[label], score, box] for image, label, score, box in rows]
    return {"": "\n".join(map(json.dumps, lines))}


def toy_file(path, count):
    return write(path, "\n".join(json.dumps([f"im{k}", name, 1 - k / 100, box]) for k, name, box in CATS[:count]))


def miss_rate(scored, part):
    _, recall = scored.curves
    return averaged(1 - recall, scored, part)


@pytest.fixture
def toys(monkeypatch, tmp_path):
    monkeypatch.setitem(FORMATS, "toy", Format("toy lines", ("toy",), read=read_toy, writer=Writer(write_toy, ())))
    monkeypatch.setitem(METRICS, "miss", Metric("points", False, miss_rate, in_every_protocol=True, can_resample=True))
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "truth.json", finding(0)[0])
    toy_file(tmp_path / "weak.toy", 2)
    toy_file(tmp_path / "good.toy", 9)


@pytest.fixture
def led_by_miss(toys, monkeypatch):
    summary = Summary("toy", (("AP", "all"), ("miss", "threshold")), headline="miss")
    monkeypatch.setitem(PROTOCOLS, "toy", replace(PROTOCOLS["coco"], name="toy", summary=summary))


def night(tmp_path, gate, top=""):
    config = f'output = "out"\n{top}\n[datasets.set]\ntruth = "truth.json"\n[models.all]\npredictions = "*.toy"\n'
    return cli("run", write(tmp_path / "job.toml", f"{config}[gate]\n{gate}"), "--json")


def test_a_format_is_detected_offered_and_written(toys, tmp_path):
    assert cli("eval", "truth.json", "good.toy", "--json").metrics["AP"] == pytest.approx(91 / 101)
    assert "toy lines" in " ".join(cli("eval", "--help").out.split())
    assert "toy lines" in cli("check", write(tmp_path / "a.unknown", "?")).err
    write(tmp_path / "model.json", finding(4)[1])
    assert cli("convert", "model.json", "run/a.toy", "--to", "toy", "--truth", "truth.json").code == 0
    assert cli("eval", "truth.json", "run", "--json").metrics["AP"] == pytest.approx(41 / 101)


def test_a_format_may_share_its_suffix(toys, monkeypatch, tmp_path):
    def files_in(folder):
        return [name for name in folder.files("json") if name.endswith(".toy.json")]

    def read_folder(folder, reading):
        return read_toy(folder.root / files_in(folder)[0], reading)

    entry = Format("toy folders", ("json",), lambda *_: False, files_in=files_in, read_folder=read_folder)
    monkeypatch.setitem(FORMATS, "toy-folder", entry)
    write(tmp_path / "coco/results.json", finding(4)[1])
    toy_file(tmp_path / "toys/a.toy.json", 4)
    for folder in ("coco", "toys"):
        done = cli("eval", "truth.json", folder, "--json")
        assert done.metrics["AP"] == pytest.approx(41 / 101) and "mixed-folder" not in done.codes


def test_a_lower_is_better_metric_is_in_every_report(toys, tmp_path):
    done = cli("eval", "truth.json", "weak.toy", "good.toy", "--out", "out", "--html", "--tex")
    out = tmp_path / "out"
    assert done.code == 0 and re.search(r"(?m) miss$", done.out)
    for name in ("leaderboard.csv", "per_class.csv"):
        assert [float(row["miss"]) for row in csv_rows(out / name)] == pytest.approx([0.1, 0.8])
    markdown, latex = (out / "leaderboard.md").read_text(), (out / "leaderboard.tex").read_text()
    assert "| **10.0** |" in markdown and "| 80.0 |" in markdown
    assert r"& \textbf{10.0} &" in latex and "& 80.0 &" in latex
    html = (out / "report.html").read_text()
    assert 'class="best">10.0<' in html and 'class="best">80.0<' not in html


@pytest.mark.parametrize("key", ["max_drop_points", "max_class_drop_points"])
def test_a_gate_fails_when_it_rises_and_passes_when_it_falls(toys, tmp_path, key):
    gate = f"{key} = {{ miss = 5 }}"
    assert night(tmp_path, gate).code == 0
    toy_file(tmp_path / "weak.toy", 6)
    toy_file(tmp_path / "good.toy", 7)
    done = night(tmp_path, gate)
    assert (done.code, len(done.json["checks"]), [check["model"] for check in done.failed]) == (1, 2, ["good"])
    assert re.search("rise|rose", done.failed[0]["message"]) and "FAIL" in (tmp_path / "out/summary.md").read_text()
    assert night(tmp_path, "min = { miss = 5 }").codes == {"bad-config"}


def test_as_a_headline_it_ranks_resamples_and_is_recorded(led_by_miss, tmp_path):
    gate, top = (
        "max_drop_points = { miss = 5 }\nsignificant = true",
        'protocols = ["toy"]\nbootstrap = 200\nhtml = true',
    )
    good, weak = night(tmp_path, gate, top).json["boards"][0]["models"]
    assert [(good["name"], good["rank"]), (weak["name"], weak["rank"])] == [("good", 1), ("weak", 2)]
    assert weak["bootstrap"]["gap"] == pytest.approx(0.7) and not weak["bootstrap"]["tied_with_leader"]
    # The standard error of a share of 0.8 among ten images is 0.126.
    assert weak["bootstrap"]["interval"][0] == pytest.approx(0.8 - 1.96 * 0.126, abs=0.06)
    toy_file(tmp_path / "good.toy", 1)
    done = night(tmp_path, gate, top)
    assert done.code == 1 and done.models["good"]["miss_change"] == pytest.approx(0.8)
    assert "the rise is significant" in done.failed[0]["message"]
    assert "miss over time" in (tmp_path / "out/report.html").read_text()
    assert {"miss_low", "miss_change"} <= csv_rows(tmp_path / "out/leaderboard.csv")[0].keys()
    assert "+80.00" in cli("history", "job.toml").out
    assert cli("explain", "truth.json", "weak.toy", "--protocol", "toy", "--expect", "80.0").code == 0


def test_a_subset_is_any_mask(toys, monkeypatch, tmp_path):
    right = Subset("_right", lambda table: table.box[:, 0] > 500)
    odd_images = Subset("_odd", lambda table: table.image % 2 == 0)
    summary = Summary("toy", (("AP", "subset"),), headline="AP_right", subsets=(right, odd_images))
    monkeypatch.setitem(PROTOCOLS, "toy", replace(PROTOCOLS["voc12"], name="toy", summary=summary))
    result = harness.evaluate(*finding(3), "toy", bootstrap=50)
    assert [result.metrics["AP_right"], result.metrics["AP_odd"]] == pytest.approx([3 / 5, 2 / 5])
    assert result.interval[0] < 3 / 5 < result.interval[1]
    harness.leaderboard("truth.json", ["good.toy"], "toy").write("out", html=True)
    assert "AP_right by class" in (tmp_path / "out/report.html").read_text()


def test_a_shape(monkeypatch):
    def by_left_edge(objects, index, detections, wanted, floor):
        pairs = candidate_pairs(index, detections, wanted)
        alike = detections.box[pairs.detection, 0] == objects.box[pairs.object, 0]
        return replace(pairs, iou=np.ones(len(alike))).where(alike)

    monkeypatch.setitem(SHAPES, "edge", Shape("edges", "likeness", lambda objects, *_: objects, by_left_edge))
    monkeypatch.setitem(PROTOCOLS, "toy", replace(PROTOCOLS["voc12"], name="toy", shape="edge"))
    truth, results = finding(4)
    results = [row | {"bbox": [row["bbox"][0], 10, 50, 10]} for row in results]
    result = harness.evaluate(truth, results, "toy")
    assert result.metrics["AP"] == pytest.approx(4 / 10) and "likeness 0.5" in repr(result)
    assert result.errors["count"]["Miss"] == 6 and harness.evaluate(truth, results, "voc12").metrics["AP"] == 0


def test_an_analysis(toys, monkeypatch, tmp_path):
    monkeypatch.setitem(
        ANALYSES, "lowest", Analysis(lambda scored: {"score": [float(scored.outcomes.ranked_scores.min())]})
    )
    done = cli("eval", "truth.json", "weak.toy", "--details", "--out", "out", "--json")
    assert done.models["weak"]["lowest"] == [{"score": 0.98}]
    assert csv_rows(tmp_path / "out/details/lowest.csv")[0]["score"] == "0.98"
    assert harness.evaluate("truth.json", "weak.toy").lowest["score"].tolist() == [0.98]
