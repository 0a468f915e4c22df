"""Whatever is edited, moved or spelt otherwise, a night gives what a night without the cache would."""

import ast
import json
import random
import shutil
from pathlib import Path

import pytest
from commands.running import cli, snapshot
from input import files
from input.files import PREDICTIONS, SCENE, put
from reference.scenes import class_names

import harness
from harness.pipeline import model

NAMES = list(class_names(SCENE.truth).values())


def yolo_run(root):
    files.write_rows(root / "run/labels/val", SCENE, SCENE.results)
    files.write_pictures(root / "run/images/val")


def description(root, path="."):
    yolo_run(root)
    return put(root / "run/data.yaml", f"path: {path}\nval: images/val\nnames: {json.dumps(NAMES)}\n")


def picture_list(root):
    yolo_run(root)
    put(root / "classes.txt", "\n".join(NAMES))
    return put(root / "val.txt", "".join(f"run/images/val/{image['file_name']}\n" for image in SCENE.truth["images"]))


def names_file(root):
    picture_list(root).rename(root / "run/val.txt")
    put(root / "run/lists/my.names", "\n".join(NAMES))
    return put(root / "run/obj.data", "valid = val.txt\nnames = lists/my.names\n")


SOURCES = PREDICTIONS | {
    "data.yaml": description,
    "absolute data.yaml": lambda root: description(root, root / "run"),
    "picture list": picture_list,
    "names file": names_file,
}


def make_job(root, source):
    put(root / "truth.json", SCENE.truth)
    predictions = SOURCES[source](root).relative_to(root).as_posix()
    return put(
        root / "job.toml",
        f'output = "out"\n[datasets.set]\ntruth = "truth.json"\n[models.a]\npredictions = "{predictions}"',
    )


def night(config, *words):
    """Whether the model was reused, and what was reported."""
    done = cli("run", config, *words)
    return "Reused 1 of 1" in done.out, snapshot(Path(config).parent / "out")


def edit(path, rng):
    lines = path.read_bytes().splitlines(keepends=True)
    change = rng.choice(["halve", "reverse", "remove", "rename"])
    if change == "remove":
        path.unlink()
    elif change == "rename":
        path.rename(path.with_name(f"x{path.name}"))
    else:
        path.write_bytes(
            b"".join(lines[::2] if change == "halve" else reversed([line.rstrip() + b"\n" for line in lines]))
        )


@pytest.mark.parametrize("source", SOURCES)
def test_no_edit_of_any_file_leaves_a_stale_score(tmp_path, source):
    config, rng = make_job(tmp_path, source), random.Random(0)
    paths = sorted(path for path in tmp_path.rglob("*") if path.is_file() and path != config)
    some_of_each = {(path.parent, path.suffix, path.stem[-1].isdigit() or path.stem): path for path in paths}
    for path in [*some_of_each.values()] * 2:
        assert night(config)[1] == night(config, "--no-cache")[1] and night(config)[0]
        content = path.read_bytes()
        edit(path, rng)
        assert night(config)[1] == night(config, "--no-cache")[1], path
        path.with_name(f"x{path.name}").unlink(missing_ok=True)
        path.write_bytes(content)


@pytest.mark.parametrize("source", ["data.yaml", "picture list", "names file"])
def test_emptied_labels_behind_an_unchanged_file_fail_the_gate(tmp_path, source):
    config = make_job(tmp_path, source)
    put(config, config.read_text() + "\n[gate]\nmax_drop_points = { AP = 1 }")
    assert cli("run", config).code == 0
    gone = SCENE.truth["images"][::2]
    for image in gone:
        put(tmp_path / f"run/labels/val/{files.stem(image)}.txt", "")
    left = [row for row in SCENE.results if files.image_of(SCENE, row) not in gone]
    done = cli("run", config, "--json")
    assert done.code == 1
    assert done.models["a"]["metrics"]["AP"] == pytest.approx(files.expected(SCENE._replace(results=left))["AP"])


def test_a_list_whose_pictures_are_all_gone_never_scores_zero(tmp_path):
    config = make_job(tmp_path, "picture list")
    assert cli("run", config).code == 0
    shutil.rmtree(tmp_path / "run")
    done = cli("run", config, "--json")
    assert (done.code, done.codes, done.models["a"]["rank"]) == (2, {"missing-path"}, None)


def test_a_file_that_was_looked_for_and_appears_is_noticed(tmp_path):
    config = make_job(tmp_path, "picture list")
    label = next((tmp_path / "run/labels/val").iterdir())
    hidden = label.rename(tmp_path / "hidden")
    assert [night(config)[0], night(config)[0]] == [False, True]
    hidden.rename(label)
    assert not night(config)[0]


@pytest.mark.parametrize("source", SOURCES)
def test_where_the_job_starts_makes_no_difference(tmp_path, monkeypatch, source):
    make_job(tmp_path / "job", source)
    (tmp_path / "link").symlink_to(tmp_path / "job")
    night(tmp_path / "job/job.toml")
    put(tmp_path / "job/night.log", "A file that no reader looks at.")
    for folder, config in (
        ("job", "job.toml"),
        (".", "job/job.toml"),
        ("job/out", "../job.toml"),
        (".", "link/job.toml"),
    ):
        monkeypatch.chdir(tmp_path / folder)
        reused, reports = night(config)
        assert reused and reports == night(config, "--no-cache")[1]
        assert source.startswith("absolute") or str(tmp_path).encode() not in reports["results.json"]


@pytest.mark.parametrize("source", SOURCES)
def test_a_copied_job_follows_the_files_that_it_now_reads(tmp_path, source):
    night(make_job(tmp_path / "first", source))
    config = shutil.copytree(tmp_path / "first", tmp_path / "second") / "job.toml"
    assert night(config)[0] == (source in PREDICTIONS)
    for place in ("first", "second"):
        for labels in (tmp_path / place).glob("run/labels/val/*.txt"):
            labels.write_text("")
        assert night(config)[1] == night(config, "--no-cache")[1]


def test_a_file_that_changes_while_it_is_scored_is_not_stored(tmp_path, monkeypatch):
    config, before = make_job(tmp_path, "coco"), (tmp_path / "model.json").read_bytes()

    def match_after_a_change(*arguments, match=model.match):
        put(tmp_path / "model.json", [])
        return match(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(model, "match", match_after_a_change)
        night(config)
    put(tmp_path / "model.json", before)
    assert not night(config)[0]


def test_readers_go_to_the_file_system_only_through_one_module():
    direct = set("open FileIO scandir listdir iterdir glob rglob walk stat exists isdir isfile is_dir is_file".split())
    direct |= {"read_bytes", "read_text"}
    package, strays = Path(harness.__file__).parent, []
    for path in (
        *package.glob("formats/**/[a-z]*.py"),
        *package.glob("alignment/*.py"),
        package / "pipeline/loading.py",
    ):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
            if called.rpartition(".")[2] in direct and not called.startswith(("files.", "document.")):
                strays.append(path.name)
    assert set(strays) == {"files.py", "picture_headers.py"}  # The second is called by the first alone.
