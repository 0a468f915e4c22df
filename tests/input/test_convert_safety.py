"""`convert` never removes or replaces what it read, and says what `--force` did."""

import os
import random

import pytest
from commands.running import cli
from input import files
from input.files import LARGE, SMALL, TRUTH, put

from harness.formats import writers


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def assert_refused(root, *words):
    before = contents(root)
    done = cli("convert", *words, "--force")
    assert (done.code, "cannot-write" in done.err) == (2, True), done
    assert contents(root) == before


def through_another_link(target, link):
    middle = link.parent.with_name(f"middle-{link.name}")
    middle.symlink_to(target)
    link.symlink_to(middle)


@pytest.mark.parametrize("link", [os.symlink, os.link, through_another_link])
@pytest.mark.parametrize("prefix", ["", "renamed-"])
@pytest.mark.parametrize("target", ["voc", "yolo"])
def test_a_subset_of_links_into_the_destination(tmp_path, target, prefix, link):
    everything = tmp_path / "all"
    assert cli("convert", TRUTH["coco"](tmp_path, LARGE), everything, "--to", target).code == 0
    (subset := tmp_path / "subset").mkdir()
    labels = sorted(path for path in everything.rglob("*.[xt]*") if path.stat().st_size)
    for path in random.Random(0).sample(labels, 3):
        link(path, subset / f"{prefix}{path.name}")
    assert_refused(tmp_path, subset, everything, "--to", target)


def test_links_in_the_destination_that_the_source_goes_through(tmp_path):
    real = TRUTH["voc"](tmp_path)
    for folder, towards in ((tmp_path / "out", real), (tmp_path / "subset", tmp_path / "out")):
        folder.mkdir()
        for path in real.iterdir():
            (folder / path.name).symlink_to(towards / path.name)
    assert_refused(tmp_path, tmp_path / "subset", tmp_path / "out", "--to", "voc")


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_destination_spelt_through_a_folder_that_is_still_to_be_made(tmp_path, force):
    real, classes = TRUTH["voc"](tmp_path), put(tmp_path / "classes.txt", "a\nb\nc")
    (subset := tmp_path / "subset").mkdir()
    (subset / "a.xml").symlink_to(max(real.iterdir(), key=os.path.getsize))
    rows = put(tmp_path / "rows.csv", "image,class,x,y,width,height\na,0,1,1,5,5")
    before = contents(tmp_path)
    assert cli("convert", subset, real.parent / "new/.." / real.name, "--to", "voc", *force).code == 2
    assert cli("convert", rows, tmp_path / "new/../classes.txt", "--to", "csv", "--classes", classes, *force).code == 2
    assert contents(tmp_path) == before


def test_side_files(tmp_path):
    truth, rows = TRUTH["coco"](tmp_path), files.PREDICTIONS["yolo"](tmp_path)
    names = "\n".join(category["name"] for category in files.SCENE.truth["categories"])
    classes, class_map = put(tmp_path / "out/labels/classes.txt", names), put(tmp_path / "map.json", {})
    assert_refused(tmp_path, rows, tmp_path / "out", "--to", "yolo", "--truth", truth, "--classes", classes)
    assert_refused(tmp_path, rows, classes, "--to", "csv", "--truth", truth, "--classes", classes)
    assert_refused(tmp_path, rows, class_map, "--to", "coco", "--truth", truth, "--class-map", class_map)


def test_a_picture_that_was_never_opened(tmp_path):
    assert_refused(tmp_path, TRUTH["voc"](tmp_path), put(tmp_path / "a.jpg", files.picture(8, 8)), "--to", "coco")


def test_files_that_the_reader_found_by_itself(tmp_path):
    description = TRUTH["yolo"](tmp_path)
    for read in (
        description,
        next(description.parent.rglob("*.jpg")),
        next(description.parent.rglob("labels/*/*.txt")),
    ):
        assert_refused(tmp_path, description.parent / "labels/val", read, "--to", "coco")


@pytest.mark.parametrize("target", writers())
def test_force_says_what_it_did(tmp_path, target):
    out = tmp_path / "out"
    first = cli("convert", TRUTH["coco"](tmp_path, LARGE), out, "--to", target, "--force")
    before = contents(tmp_path)
    done = cli("convert", TRUTH["coco"](tmp_path, SMALL), out, "--to", target, "--force")
    removed = before.keys() - contents(tmp_path).keys()
    assert "--force" not in first.out and "--force replaced" in done.out
    assert len(removed) == (40 - 4 if writers()[target].label_files else 0)
    assert all(path.name in done.out for path in removed) and ("removed 36 label files" in done.out) == bool(removed)
