import sqlite3
from contextlib import closing

import pytest
from commands.running import cli, csv_rows
from nightly.jobs import SCENE, reference_ap, thinned
from reference.oracles.coco import coco_scores

import harness


def test_every_night_is_kept_with_its_figures(job):
    job.night("--label", "first")
    job.put(a=thinned(5))
    job.night("--label", "second")
    first, second = job.runs("--per-class")
    assert [first["label"], second["label"]] == ["first", "second"] and first["time"] <= second["time"]
    before, now = ({score["model"]: score for score in run["scores"]} for run in (first, second))
    expected = coco_scores(SCENE)
    assert {name: before["a"]["metrics"][name] for name in expected.metrics} == pytest.approx(
        expected.metrics, abs=1e-12
    )
    per_class = {name: figures["AP"] for name, figures in before["a"]["per_class"].items()}
    assert per_class == pytest.approx(expected.per_class["AP"], abs=1e-12)
    assert now["a"]["metrics"]["AP"] == pytest.approx(reference_ap(thinned(5)), abs=1e-12)
    assert before["a"]["signature"] == now["a"]["signature"] == job.results()["boards"][0]["signature"]
    assert [before[name]["predictions_digest"] == now[name]["predictions_digest"] for name in "ab"] == [False, True]
    assert [run["label"] for run in job.runs("--last", 1)] == ["second"]


def test_the_change_is_shown_everywhere(job):
    job.configure("html = true")
    assert job.night().models["a"]["AP_change"] == 0
    job.put(a=thinned(5))
    change = reference_ap(thinned(5)) - reference_ap(SCENE.results)
    assert job.night().models["a"]["AP_change"] == pytest.approx(change, abs=1e-12)
    row = next(row for row in csv_rows(job.out / "leaderboard.csv") if row["model"] == "a")
    assert float(row["AP_change"]) == pytest.approx(change, abs=1e-12)
    for name in ("leaderboard.md", "summary.md", "report.html"):
        assert f"{change * 100:+.2f}" in (job.out / name).read_text()
    assert "AP over time" in (job.out / "report.html").read_text()
    assert f"{change * 100:+.2f}" in cli("history", job.config).out


def test_the_api(job):
    assert harness.history(job.config).empty and not job.out.exists()
    assert harness.run(job.config, label="x").passed
    frame = harness.history(job.config).set_index("model")
    assert frame["AP"]["a"] == pytest.approx(reference_ap(SCENE.results), abs=1e-12) and set(frame["label"]) == {"x"}
    assert len(harness.history(job.config, per_class=True)) == 2 * len(SCENE.truth["categories"])


def test_the_output_folder_stands_for_its_config(job):
    job.night("--label", "x")
    assert cli("history", job.out, "--json").json["runs"][0]["label"] == "x"


def test_a_label_stays_text(job):
    label = "'); DROP TABLE runs; --\x1b[2J"
    job.night("--label", label)
    assert job.runs()[0]["label"] == label
    assert "\x1b" not in cli("history", job.config).out + (job.out / "summary.md").read_text()


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("PRAGMA user_version = 3", "history-too-new"),
        ("PRAGMA application_id = 7", "history-unusable"),
        (None, "history-unusable"),
    ],
)
def test_a_store_that_is_not_ours_to_change_is_refused_untouched(job, statement, code):
    job.night()
    if statement:
        with closing(sqlite3.connect(job.store)) as database:
            database.execute(statement)
    else:
        job.store.write_bytes(b"not a database" * 100)
    before = job.store.read_bytes(), job.results()
    for words in (["run"], ["run", "--accept"], ["history"]):
        done = cli(*words, job.config, "--json")
        assert done.code == 2 and done.codes == {code}
    assert (job.store.read_bytes(), job.results()) == before and code in (job.out / "summary.md").read_text()
