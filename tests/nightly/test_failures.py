"""Killed jobs, full disks and jobs that share a store."""

import json
import random
import sqlite3
import subprocess
import time
from contextlib import closing
from xml.etree import ElementTree

import pytest
from commands.running import HARNESS, csv_rows, process, snapshot
from nightly.jobs import SCENE, reference_ap, thinned

resource = pytest.importorskip("resource")


def start(job, *words):
    return subprocess.Popen([*HARNESS, "run", job.config, *words], stdout=subprocess.DEVNULL)


def assert_whole(job, finished):
    runs = job.runs("--per-class")
    assert {run["label"] for run in runs} >= set(finished)
    assert all([len(score["per_class"]) for score in run["scores"]] == [3, 3] for run in runs)
    with closing(sqlite3.connect(job.store)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT count(*) FROM runs").fetchone() == (len(runs),)
    assert len(job.results()["boards"][0]["models"]) == 2
    assert [bool(row["signature"]) for row in csv_rows(job.out / "leaderboard.csv")] == [True, True]
    assert [bool(row["FN"]) for row in csv_rows(job.out / "per_class.csv")] == [True] * 6
    assert "Signature `" in (job.out / "leaderboard.md").read_text()
    if (junit := job.out / "junit.xml").exists():  # A disk that is quite full has no room even for an error.
        names = [case.get("name") for case in ElementTree.parse(junit).iter("testcase")]
        assert sorted(names) in (["run"], ["a: scored", "b: scored"], ["a: scored", "b: scored", "run"])


def assert_next_night_works(job):
    job.put(a=SCENE.results)
    done = job.night()
    assert done.code == 0 and done.models["a"]["metrics"]["AP"] == pytest.approx(reference_ap(SCENE.results), abs=1e-12)


def test_killed_at_random_moments(job):
    """A run is mostly start-up, so each kill waits for one of the writes to begin."""
    rng, finished, killed = random.Random(0), ["first"], 0
    job.night("--label", "first")
    for number in range(24):
        job.put(a=thinned(2 + number))
        watched = rng.choice([job.out / ".cache", job.out, job.store])
        before, running = watched.stat().st_mtime_ns, start(job, "--label", str(number))
        while running.poll() is None and watched.stat().st_mtime_ns == before:
            pass
        time.sleep(rng.choice([0, 0, 0.001, 0.005, 0.2]) * rng.random())
        running.kill()
        if running.wait() == 0:
            finished.append(str(number))
        else:
            killed += 1
        assert_whole(job, finished)
    assert killed
    assert_next_night_works(job)


@pytest.mark.parametrize("room", [0, 600, 3000, 9000, 20000])
def test_a_full_disk(job, room):
    job.night("--label", "first")
    before = snapshot(job.out)
    job.put(a=thinned(2))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = process("run", job.config, "--json", preexec_fn=limit)
    assert done.code == 2 and "Traceback" not in done.err and done.codes & {"cannot-write", "history-unusable"}
    assert done.models["a"]["metrics"]["AP"] == pytest.approx(reference_ap(thinned(2)), abs=1e-12)
    after = snapshot(job.out)
    assert after.pop("summary.md", b"# Could not finish").startswith(b"# Could not finish")
    assert b'errors="1"' in after.pop("junit.xml", b'errors="1"')
    del before["summary.md"], before["junit.xml"]
    assert after.keys() == before.keys() and (after == before or job.results() == json.loads(done.out))
    assert_whole(job, ["first"])
    assert_next_night_works(job)


def test_four_jobs_share_a_new_store(job):
    labels = []
    for wave in range(3):
        job.put(a=thinned(2 + wave))
        labels += [f"{wave}-{number}" for number in range(4)]
        assert [running.wait() for running in [start(job, "--label", label) for label in labels[-4:]]] == [0] * 4
        assert_whole(job, labels)
    assert len(job.runs()) == 12 and sum(score["baseline"] for run in job.runs() for score in run["scores"]) == 2
    assert_next_night_works(job)


def test_each_unusable_reading_of_the_ground_truth_is_reported(job):
    job.configure(end='hierarchy = "one.json"\n[models.c]\npredictions = "a.json"\nhierarchy = "other.json"')
    done = job.night()
    assert done.code == 2 and "one.json" in done.err and "other.json" in done.err
