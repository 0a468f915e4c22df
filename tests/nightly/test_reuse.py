import os
import shutil
from pathlib import Path

import pytest
from commands.running import DEMO, process, snapshot, write
from nightly.jobs import SCENE, reference_ap, thinned

import harness
from harness.nightly.cache import Cache


def edit_unseen(path, old, new):
    """Change the content, and keep the size and the times."""
    before, text = path.stat(), path.read_text()
    assert old in text and len(old) == len(new)
    path.write_text(text.replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("top", ["", "details = true\ntex = true\nbootstrap = 20\nverify = true\nat_recall = 0.5"])
def test_reused_output_is_fresh_output(job, top):
    job.configure(top)
    job.put(a=SCENE.results + SCENE.results[:3])
    assert job.reused() == 0
    fresh = snapshot(job.out)
    assert b"duplicate-detections" in fresh["results.json"]
    assert job.reused() == 2 and snapshot(job.out) == fresh
    assert job.reused("--no-cache") == 0 and snapshot(job.out) == fresh


def test_only_the_changed_model_is_scored(job):
    job.night()
    job.put(b=thinned(2))
    assert job.reused() == 1
    assert job.night().models["b"]["metrics"]["AP"] == pytest.approx(reference_ap(thinned(2)), abs=1e-12)
    os.utime(job.root / "a.json", (0, 0))
    assert job.reused() == 2


@pytest.mark.parametrize(("name", "key", "reused"), [("a", "score", 1), ("truth", "bbox", 0)])
def test_an_edit_that_keeps_size_and_time_is_noticed(job, name, key, reused):
    job.night()
    path = job.root / f"{name}.json"
    text = path.read_text()
    at = text.index(".", text.index(key)) + 1
    edit_unseen(path, text[: at + 1], text[:at] + str((int(text[at]) + 5) % 10))
    assert job.reused() == reused


def test_every_file_of_a_folder_counts(job):
    shutil.copytree(DEMO / "predictions/small", folder := job.root / "small")
    shutil.copy(DEMO / "coco.json", job.root / "truth.json")
    write(job.config, 'output = "out"\n[datasets.demo]\ntruth = "truth.json"\n[models.a]\npredictions = "small"')
    assert [job.reused(), job.reused()] == [0, 1]
    for change in (
        lambda: edit_unseen(folder / "000007.txt", " 0.", " 1."),
        lambda: (folder / "000001.txt").unlink(),
        lambda: (folder / "000002.txt").rename(folder / "000001.txt"),
        lambda: write(folder / "classes.txt", "balloon\ngem\nheart\nkite\nstar\n"),
    ):
        change()
        assert job.reused() == 0


@pytest.mark.parametrize(
    "top",
    [
        "iou = 0.5",
        'protocols = ["voc07"]',
        "drop_duplicates = true",
        "confidence = 0.3",
        'area = "box"',
        "bootstrap = 5",
    ],
)
def test_an_option_is_part_of_the_key(job, top):
    job.night()
    job.configure(top)
    assert job.reused() == 0


@pytest.mark.parametrize(
    ("option", "before", "after"),
    [('class_map = "side.txt"', "1: class00", "1: null"), ('only_classes = "@side.txt"', "class00", "class01")],
)
def test_a_file_that_an_option_names_is_part_of_the_key(job, option, before, after):
    job.configure(option)
    write(job.root / "side.txt", before)
    assert [job.reused(), job.reused()] == [0, 2]
    write(job.root / "side.txt", after)
    assert job.reused() == 0


def test_a_fix_that_keeps_the_version_is_noticed(job, tmp_path):
    package = shutil.copytree(Path(harness.__file__).parent, tmp_path / "site/harness")

    def reused():
        return process("run", job.config, cwd=package.parent).out.partition("Reused ")[2][0]

    assert [reused(), reused()] == ["0", "2"]
    with open(package / "evaluation/curves.py", "a") as source:
        source.write("# A fix.\n")
    assert reused() == "0"


@pytest.mark.parametrize(
    "damage", [os.unlink, lambda path: os.truncate(path, 200), lambda path: edit_unseen(path, '"AP": 0.', '"AP": 1.')]
)
def test_a_damaged_cache_costs_only_time(job, damage):
    job.night()
    fresh = snapshot(job.out)
    for entry in (job.out / ".cache").iterdir():
        damage(entry)
    assert job.reused() == 0 and snapshot(job.out) == fresh and len(job.runs()) == 2


def test_deleted_details_are_written_again(job):
    job.configure("details = true")
    job.night()
    fresh = snapshot(job.out)
    shutil.rmtree(job.out / "details")
    job.night()
    assert snapshot(job.out) == fresh


def test_the_cache_drops_what_was_used_longest_ago(job):
    job.night("--confidence", 0.5)
    for entry in (job.out / ".cache").iterdir():
        os.utime(entry, (0, 0))
    job.night()
    Cache(job.out).trim(most_bytes=2 * 4096)
    assert len(list((job.out / ".cache").iterdir())) == 2 and job.reused() == 2
