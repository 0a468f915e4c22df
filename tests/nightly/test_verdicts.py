"""A night says "Passed" only if it compared, and its files say so of that night alone."""

import os
import re
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest
from commands.running import HARNESS, by_hand, cli, write
from nightly.jobs import DROP, SCENE, message, thinned

import harness
from harness.pipeline import model

CHECK = "a: gate max_drop_points AP"


def without_scores(results):
    return [{key: value for key, value in row.items() if key != "score"} for row in results]


def test_a_first_night_records_and_says_that_it_compared_nothing(job):
    job.gate()
    done = job.night()
    assert done.code == 0 and len(done.checks("not compared", "first night")) == 2
    assert job.summary().startswith("# First night, nothing was compared") and job.junit()[CHECK] == "skipped"
    assert job.night().code == 0 and job.summary().startswith("# Passed") and job.junit()[CHECK] is None


@pytest.mark.parametrize(("value", "code"), [("true", 2), ("1", 2), ("woodpecker", 2), ("", 0), ("false", 0), ("0", 0)])
def test_in_ci_an_empty_history_may_be_a_lost_one(job, monkeypatch, value, code):
    monkeypatch.setenv("CI", value)
    job.gate()
    assert [job.night().code, job.night().code] == [code, code]
    assert job.junit()[CHECK] == ("error" if code else None)
    assert job.summary().startswith("# Not compared" if code else "# Passed")
    assert [job.night("--accept").code, job.night().code] == [0, 0]


@pytest.mark.parametrize(("old", "new"), [("datasets.set", "datasets.other"), ("models.a", "models.other")])
def test_a_new_name_does_not_hide_a_regression(job, old, new):
    job.gate()
    job.night()
    job.put(a=thinned(2))
    write(job.config, job.config.read_text().replace(old, new))
    for _ in range(2):
        done = job.night()
        assert done.code == 2 and "a on set" in message(done, "no-baseline")
    job.gate()
    assert job.night().code == 1


BROKEN = {
    "empty": [],
    "on no object": [row | {"bbox": [0, 0, 1, 1]} for row in SCENE.results[:5]],
    "without scores": without_scores(SCENE.results),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_first_result_is_no_baseline(job, kind):
    job.gate()
    job.put(a=BROKEN[kind])
    first = job.night()
    assert first.code != 0 and "--accept" not in first.err
    job.put(a=SCENE.results)
    assert [job.night().code, job.night("--accept-model", "a").code] == [2, 0]
    job.put(a=thinned(2))
    assert job.night().code == 1


def test_a_run_that_stopped_early_is_no_baseline(job):
    objects = [(image, "cat", (10, 10, 50, 50)) for image in range(1, 201)]
    truth, results = by_hand(objects, [(*row, row[0] / 300) for row in objects], images=200)
    job.put(truth=truth, a=results[:40], b=results)
    job.gate()
    done = job.night()
    assert done.code == 2 and "a has nothing on most images" in message(done, "no-baseline")


def test_an_empty_result_is_no_baseline_for_a_later_gate(job):
    job.put(a=[])
    job.night()
    job.put(a=SCENE.results)
    job.night()
    job.gate()
    job.put(a=thinned(2))
    assert job.night().code == 1


@pytest.mark.parametrize(("limits", "code"), [(DROP, 2), ("", 0)])
def test_a_new_model_is_shown_as_new(job, limits, code):
    job.gate(limits)
    job.night()
    job.gate(limits, end='[models.c]\npredictions = "a.json"')
    done = job.night()
    assert done.code == code and done.models["c"]["new"] and "AP_change" not in done.models["c"]
    assert re.search(r"\| c \| [^|]+ \| new \|", job.summary()) and "new" not in done.models["a"]


def test_accepting_one_model_leaves_the_other_red(job):
    job.gate()
    job.night()
    job.put(a=thinned(2), b=thinned(2))
    for words in (["--accept-model", "a"], []):
        done = job.night(*words)
        assert done.code == 1 and [check["model"] for check in done.failed] == ["b"]
    assert harness.run(job.config, accept_model="b").verdict == "Accepted"
    assert harness.run(job.config).verdict == "Passed"


def test_an_unknown_model_cannot_be_accepted(job):
    done = job.night("--accept-model", "c")
    assert done.code == 2 and done.codes == {"bad-option"} and not job.runs()


@pytest.mark.parametrize("words", [["--accept"], ["--accept-model", "a"]])
def test_an_acceptance_lists_what_it_waived(job, words):
    job.gate()
    job.night()
    job.put(a=thinned(2), truth=SCENE.truth | {"annotations": SCENE.truth["annotations"][1:]})
    done = job.night(*words)
    (waived,) = done.checks("failed", "accepted")
    assert done.code == 0 and job.summary().startswith("# Accepted") and job.junit()[CHECK] == "skipped"
    went = re.search(r"AP went from [\d.]+ to [\d.]+", waived["message"])[0]
    assert went in job.summary() and went in cli("history", job.config).out
    last = job.runs()[-1]
    assert last["verdict"] == "Accepted" and [(own["model"], own["verdict"]) for own in last["waived"]] == [
        ("a", "failed")
    ]
    assert harness.history(job.config, last=1).set_index("model")["waived"].to_dict() == {
        "a": "max_drop_points AP failed",
        "b": "",
    }


def test_no_advice_would_hide_another_models_failure(job):
    job.gate(end='[models.all]\npredictions = "runs/*.json"')
    job.put(**{"runs/x": SCENE.results, "runs/y": SCENE.results})
    job.night()
    job.put(a=thinned(2), **{"runs/new one": SCENE.results})
    (job.root / "runs/y.json").unlink()
    done = job.night()
    assert re.findall(r"--accept\S*(?: '[^']+'| \w+)?", done.err) == ["--accept-model y", "--accept-model 'new one'"]
    done = job.night("--accept-model", "y", "--accept-model", "new one")
    assert done.code == 1 and [check["model"] for check in done.failed] == ["a"]


def test_a_failure_names_its_baselines_night_and_its_own_first(job):
    job.gate()
    nights = {"mon": 1, "tue": 2, "wed": 1, "thu": 2, "fri": None, "sat": 2}
    for label, step in nights.items():
        job.put(a=SCENE.results[::step] if step else "not JSON")
        done = job.night("--label", label)
    (failed,), times = done.failed, {run["label"]: run["time"] for run in job.runs()}
    assert failed["values"]["failing_since"] == {"run": 4, "time": times["thu"], "label": "thu"}
    assert failed["values"]["baseline_from"] == {"run": 1, "time": times["mon"], "label": "mon"}
    assert re.search(r"since run 4 \(.* UTC, thu\); the baseline is from run 1 \(.* UTC, mon\)", job.summary())


def test_the_files_carry_the_time_and_label(job):
    job.configure("html = true")
    job.night("--label", "abc123")
    day, clock = job.runs()[0]["time"][:19].split("T")
    for name in ("summary.md", "junit.xml", "report.html"):
        text = (job.out / name).read_text()
        assert "abc123" in text and re.search(f"{day}.{clock}", text)


def assert_unfinished(job):
    assert job.summary().startswith("# Did not finish: tonight") and job.junit() == {"run": "error"}
    assert all(words in (job.out / "junit.xml").read_text() for words in ("did not finish", "tonight"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_stopped_job_does_not_leave_a_pass(job, name):
    """The job waits for ever on a config that is a pipe."""
    job.night()
    os.mkfifo(pipe := job.root / "waiting.toml")
    script = "import harness.cli, harness.pipeline.config as c; c._content = lambda path: open(path); harness.cli.run()"
    words = ["run", pipe, "--out", job.out, "--label", "tonight"]
    with subprocess.Popen([HARNESS[0], "-c", script, *words], cwd=job.root) as running:
        deadline = time.monotonic() + 60
        while job.summary().startswith("# Passed") and time.monotonic() < deadline:
            time.sleep(0.01)
        running.send_signal(getattr(signal, name))
        try:
            running.wait(10)
        finally:
            running.kill()
    assert_unfinished(job)


@pytest.mark.parametrize("nights_before", [0, 1])
def test_running_out_of_memory_does_not_leave_a_pass(job, monkeypatch, nights_before):
    def fail(*_):
        raise MemoryError

    for _ in range(nights_before):
        job.night()
    monkeypatch.setattr(model, "match", fail)
    assert job.night("--no-cache", "--label", "tonight").code == 2
    assert_unfinished(job)


def test_junit_names_are_distinct(job):
    job.configure(end='[[expect]]\nmodel = "a"\nvalue = 99\n' * 3)
    job.night()
    cases = list(ElementTree.parse(job.out / "junit.xml").iter("testcase"))
    assert len(cases) == len({case.get("name") for case in cases}) == 2 + 3


def test_the_summary_fits_a_comment(job):
    names, limits = [f"{number} {'*é' * 200}" for number in range(30)], "{ AP = 99, AP50 = 99, AP75 = 99 }"
    job.gate(f"min = {limits}", end="".join(f'[models."{name}"]\npredictions = "b.json"\n' for name in names))
    assert job.night("--label", "<" * 70_000).code == 1
    assert len(job.summary().encode()) < 60_000 and "96 failed" in job.summary() and "the rest" in job.summary()
    assert (job.out / "leaderboard.md").read_text().count("| FAIL |") == 96
