"""Stores of every format open whole, and their baselines gate. Never make a dump again.

Each dump is of two nights on two cats. The model `a` found both, and then only one. Release c8a0e2c wrote the first.
"""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from commands.running import by_hand, write
from nightly.jobs import message

from harness.core.settings import Reading
from harness.nightly.first_digest import first_digest
from harness.nightly.store import as_document, from_document

CATS = [(image, "cat", (10, 10, 50, 50)) for image in (1, 2, 3)]
CONFIG = """output = "out"
[datasets.set]
truth = "truth.json"
[models.a]
predictions = "a.json"
[gate]
max_drop_points = { AP = 1 }
"""


def find(job, found, images=2):
    truth, results = by_hand(CATS[:images], [(*row, 0.9) for row in CATS[:found]], images)
    job.put(truth=truth, a=results)


def restore(job, version):
    write(job.config, CONFIG)
    job.out.mkdir()
    with closing(sqlite3.connect(job.store)) as database:
        database.executescript(Path(__file__).with_name(f"format-{version}.sql").read_text())


def assert_whole(job):
    stored = [(run["label"], run["scores"][0]["per_class"]["cat"]["AP"]) for run in job.runs("--per-class")]
    assert stored[:2] == [("both", pytest.approx(1)), ("one", pytest.approx(51 / 101))]


@pytest.mark.parametrize("version", [1, 2])
def test_a_store_opens_whole_and_gates(job, version):
    restore(job, version)
    before, runs = job.store.read_bytes(), job.runs("--per-class")
    assert job.store.read_bytes() == before
    find(job, 1)
    done = job.night()
    assert done.code == 1 and done.models["a"]["AP_change"] == pytest.approx(51 / 101 - 1)
    assert [done.failed[0]["values"][key]["label"] for key in ("baseline_from", "failing_since")] == ["both", "one"]
    assert ("baseline-lacks-predictions" in done.codes) == (version == 1)
    assert job.runs("--per-class")[:2] == runs and job.sql("PRAGMA user_version") == [(2,)]
    assert_whole(job)


def test_the_predictions_of_format_2_are_scored_again(job):
    restore(job, 2)
    find(job, 1, images=3)
    done = job.night()
    assert done.code == 1 and done.models["a"]["AP_change"] == pytest.approx(51 / 101 - 1)


def test_a_baseline_gains_its_predictions_only_from_the_same_ones(job):
    restore(job, 1)
    for found, images, code in ((1, 2, 1), (1, 3, 2), (3, 3, 2), (2, 2, 0), (1, 3, 1), (3, 3, 0)):
        find(job, found, images)
        assert job.night().code == code
    assert [score["baseline"] for run in job.runs() for score in run["scores"]] == [True] + [False] * 7


def test_the_same_file_is_known_on_other_terms(job):
    restore(job, 1)
    for found, code in ((2, 0), (1, 1)):
        find(job, found, images=3)
        assert job.night().code == code


def test_a_stored_empty_first_night_is_not_compared(job):
    restore(job, 1)
    fields = from_document(job.sql("SELECT content FROM baselines")[0][0])
    fields["metrics"] = dict.fromkeys(fields["metrics"], 0)
    job.sql(f"UPDATE baselines SET content = x'{as_document(fields).hex()}'")
    find(job, 1)
    done = job.night()
    assert done.code == 2 and "finds no object" in message(done, "baseline-not-comparable")


@pytest.mark.parametrize(
    ("count", "digest"), [(3, "bc2e8041c1ce735a2f8d41c452c65dfb"), (600, "bfa6103aaef5f30aded8ca751d592cb4")]
)
def test_folders_have_the_digests_that_the_release_gave_them(tmp_path, count, digest):
    for number in range(count):
        write(tmp_path / f"{number}.txt", f"0 0.5 0.5 0.1 0.1 0.{number + 1}\n")
    assert first_digest(tmp_path, Reading()) == digest


KILLED_AT_STATEMENT = """
import os, signal, sys
import harness.cli
from harness.nightly import store

class Doomed(store.Store):
    def __init__(self, place):
        super().__init__(place)
        self.execute("PRAGMA cache_size = 1")  # So changes reach the file before the commit.
        self.set_trace_callback(lambda text: text.startswith(sys.argv[1]) and os.kill(os.getpid(), signal.SIGKILL))

store.Store = Doomed
harness.cli.main(sys.argv[2:])
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("statement", ["ALTER TABLE baselines ADD COLUMN truth", "INSERT INTO runs", "DELETE FROM"])
def test_a_killed_migration_loses_nothing(job, statement):
    restore(job, 1)
    find(job, 2)
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_STATEMENT, statement, "run", job.config], cwd=job.root)
    assert killed.returncode == -signal.SIGKILL and job.summary().startswith("# Did not finish")
    assert_whole(job)
    assert job.sql("PRAGMA user_version") == [(1,)] and job.sql("PRAGMA integrity_check") == [("ok",)]
    find(job, 1)
    assert job.night().code == 1 and len(job.runs()) == 3
