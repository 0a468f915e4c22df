"""A leaderboard writes the numbers that it shows, or nothing."""

import json

import pytest
from commands.running import snapshot, write, write_scene
from input.files import SCENE, expected
from nightly.jobs import Job, thinned

import harness

CHANGES = {
    "fewer": lambda truth, model: write(model, SCENE.results[::2]),
    "same ranking": lambda truth, model: write(model, [row | {"score": row["score"] / 2} for row in SCENE.results]),
    "deleted": lambda truth, model: model.unlink(),
    "truth": lambda truth, model: write(truth, SCENE.truth | {"annotations": SCENE.truth["annotations"][1:]}),
    "deleted truth": lambda truth, model: truth.unlink(),
}


@pytest.mark.parametrize("outputs", [{"details": True}, {"html": True}, {"figures": "svg"}])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_file_is_refused(tmp_path, change, outputs):
    truth, model = write_scene(tmp_path, SCENE)
    board = harness.leaderboard(truth, {"steady": SCENE.results, "model": model})
    CHANGES[change](truth, model)
    board.write(tmp_path / "out")
    before = snapshot(tmp_path / "out")
    assert json.loads(before["results.json"])["boards"][0]["models"][1]["metrics"]["AP"] == pytest.approx(
        expected()["AP"]
    )
    for call in (lambda: board.write(tmp_path / "out", **outputs), lambda: board.label_errors):
        with pytest.raises(harness.InputError, match="input-changed"):
            call()
    assert snapshot(tmp_path / "out") == before


def test_another_working_folder_is_no_change(tmp_path, monkeypatch):
    write_scene(tmp_path / "here", SCENE)
    monkeypatch.chdir(tmp_path / "here")
    board = harness.leaderboard("truth.json", ["model.json"])
    monkeypatch.chdir(tmp_path)
    board.write("out", details=True)
    assert (tmp_path / "out/leaderboard.md").read_text() == board.to_markdown()


def test_changed_records_in_memory_are_refused(tmp_path):
    records = list(SCENE.results)
    board = harness.leaderboard(SCENE.truth, {"model": records})
    records.pop()
    with pytest.raises(harness.InputError, match="input-changed"):
        board.write(tmp_path, details=True)


def test_a_night_keeps_its_verdict_also_if_it_was_reused(tmp_path):
    job = Job(tmp_path)
    job.configure("bootstrap = 10", '[models.gone]\npredictions = "gone.json"\n[gate]\nmax_drop_points = { AP = 1 }')
    job.night()
    job.put(a=thinned(2))
    board = harness.run(job.config)
    board.write(tmp_path / "again", details=True)
    again = snapshot(tmp_path / "again")
    assert "FAIL" in board.to_markdown() and "details/errors.csv" in again
    assert again["leaderboard.csv"] == snapshot(job.out)["leaderboard.csv"]
    assert (tmp_path / "again/leaderboard.md").read_text(encoding="utf-8") == board.to_markdown()
