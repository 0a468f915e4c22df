"""The split that was meant is read, and nothing else in its place."""

import shutil

import pytest
from input import files
from input.files import PREDICTIONS, SCENE, TRUTH, changed, put, with_file_names, write_pictures, write_rows
from reference.scenes import Scene, make_scene

OTHER = make_scene(7)  # Its images have the same names as the scene's.
APART = with_file_names("other{}.jpg", OTHER)


def write_split(root, name, scene):
    write_pictures(root / "images" / name, scene)
    write_rows(root / "labels" / name, scene, scene.truth["annotations"])


def described(file, /, **entries):
    return put(
        file, "".join(f"{key}: {value}\n" for key, value in entries.items()) + "names: [class00, class01, class02]"
    )


@pytest.fixture
def predictions(tmp_path):
    return PREDICTIONS["yolo"](tmp_path)


@pytest.mark.parametrize("key", ["val", "valid", "validation", "test"])
@pytest.mark.parametrize("train", [OTHER, APART], ids=["same names", "other names"])
def test_the_split_that_the_predictions_fit(evaluate, tmp_path, predictions, key, train):
    write_split(tmp_path, "a", train)
    write_split(tmp_path, "b", SCENE)
    truth = described(tmp_path / "data.yaml", train="images/a", **{key: "images/b"})
    evaluate(truth, predictions).scores().says("note", "split-chosen", key)


def test_models_that_fit_different_splits(command, tmp_path, predictions):
    write_split(tmp_path, "val", SCENE)
    write_split(tmp_path, "test", OTHER)
    truth = described(tmp_path / "data.yaml", val="images/val", test="images/test")
    done = command("eval", truth, predictions, write_rows(tmp_path / "other", OTHER, OTHER.results), "--json")
    assert (done.code, done.codes) == (2, {"ambiguous-split"})


def test_a_missing_split_is_not_replaced_by_the_training_set(evaluate, tmp_path, predictions):
    write_split(tmp_path, "train", SCENE)
    truth = described(tmp_path / "data.yaml", train="images/train", val="images/gone")
    evaluate(truth, predictions).says("error", "missing-path", "images/gone")
    evaluate(truth, predictions, "--split", "train").scores()


def test_a_lone_test_split_stands_in_only_if_it_fits(evaluate, tmp_path, predictions):
    write_split(tmp_path, "test", SCENE)
    truth = described(tmp_path / "data.yaml", train="images/train", val="images/val", test="images/test")
    evaluate(truth, predictions).scores().says("note", "split-chosen", "test")
    evaluate(truth, write_rows(tmp_path / "other", OTHER, OTHER.results)).says("error", "missing-path", "images/val")


def test_a_written_path_comes_before_a_guess(evaluate, tmp_path, predictions):
    write_split(tmp_path, "val", SCENE)
    write_split(tmp_path / "copy", "val", OTHER)
    evaluate(described(tmp_path / "copy/data.yaml", val="../images/val"), predictions).scores()
    evaluate(described(tmp_path / "copy/data.yaml", path="..", val="images/val"), predictions).scores()


def test_paths_from_the_root_of_a_yolov5_checkout(evaluate, tmp_path, predictions):
    write_split(tmp_path / "set", "val", SCENE)
    truth = described(tmp_path / "data/own.yaml", val="set/images/val")
    evaluate(truth, predictions).scores().says("note", "path-guessed")


def test_a_split_column(evaluate, tmp_path):
    header, *rows = files.csv_text(SCENE, SCENE.truth["annotations"]).splitlines()
    others = files.csv_text(APART, APART.truth["annotations"]).splitlines()[1:]
    lines = [f"{header},subset", *(f"{row},train" for row in others), *(f"{row},test" for row in rows)]
    truth, predictions = put(tmp_path / "latest/all.csv", "\n".join(lines)), PREDICTIONS["csv"](tmp_path)
    evaluate(truth, predictions, "--split", "test").scores().is_quiet()
    evaluate(truth, predictions).scores().says("note", "split-chosen")
    unseen = {"images": changed(APART.truth["images"], id=lambda i: i["id"] + 100)}
    unseen["annotations"] = changed(
        APART.truth["annotations"], image_id=lambda o: o["image_id"] + 100, id=lambda o: o["id"] + 900
    )
    whole = Scene(SCENE.truth | {key: SCENE.truth[key] + more for key, more in unseen.items()}, SCENE.results)
    evaluate(truth, predictions, "--split", "all").scores(whole)
    evaluate(put(truth, "\n".join(lines).replace(",test", ",Test.", 1)), predictions).scores()
    evaluate(put(truth, "\n".join(lines).replace(",test", ",train", 1)), predictions, "--split", "test").says(
        "warning", "split-leak"
    )


def test_the_fault_of_a_split_that_cannot_be_read(evaluate, tmp_path, predictions):
    write_split(tmp_path, "train", APART)
    write_split(tmp_path, "val", SCENE)
    put(tmp_path / "labels/val/000001.txt", "0 0.5 oops 0.1 0.1")
    truth = described(tmp_path / "data.yaml", train="images/train", val="images/val")
    evaluate(truth, predictions).says("error", "malformed-record", "000001.txt")


def test_the_subsets_of_cvat(evaluate, tmp_path):
    extra = '<image id="99" name="x.jpg" subset="Train"><box label="class00" xtl="1" ytl="1" xbr="9" ybr="9"/></image>'
    text = (
        files.cvat_text()
        .replace("<image ", '<image subset="Validation" ')
        .replace("</annotations>", extra + "</annotations>")
    )
    evaluate(put(tmp_path / "annotations.xml", text), PREDICTIONS["csv"](tmp_path), "--split", "val").scores()


def test_a_file_that_is_named_for_another_split(evaluate, tmp_path):
    truth = put(tmp_path / "instances_train.json", SCENE.truth)
    evaluate(truth, SCENE.results, "--split", "val").says("error", "unknown-split")


@pytest.mark.parametrize("kind", ["voc", "text"])
@pytest.mark.parametrize("name", ["backup", "old", "labels_bak", "Copy of labels"])
def test_a_backup_among_the_labels(evaluate, tmp_path, kind, name):
    truth = TRUTH[kind](tmp_path)
    shutil.copytree(TRUTH[kind](tmp_path / "elsewhere", APART), truth / name)
    evaluate(truth, PREDICTIONS["text"](tmp_path)).scores().says("note", "backup-skipped", name)


@pytest.mark.parametrize(("name", "scene"), [("v1", SCENE), ("backup_of_unmatched", APART)])
def test_a_copy_under_any_other_name(evaluate, tmp_path, name, scene):
    truth = TRUTH["text"](tmp_path)
    shutil.copytree(TRUTH["text"](tmp_path / "elsewhere", scene), truth / name)
    evaluate(truth, PREDICTIONS["text"](tmp_path)).says("error", "ambiguous-folder", name)


def test_pictures_in_two_splits(evaluate, command, tmp_path):
    for name, scene in (("train", APART), ("val", SCENE)):
        write_split(tmp_path, name, scene)
    for number, path in enumerate(sorted(tmp_path.glob("images/*/*"))):
        path.write_bytes(path.read_bytes() + b"%03d" % number)
    truth = described(tmp_path / "data.yaml", train="images/train", val="images/val")
    assert command("check", truth).code == 0 and "split-leak" not in command("check", truth).out
    shutil.copy(tmp_path / "images/val/000001.jpg", tmp_path / "images/train/copied.jpg")
    (tmp_path / "images/train/linked.jpg").symlink_to(tmp_path / "images/val/000002.jpg")
    (leak,) = (found for found in command("check", truth, "--json").json["findings"] if found["code"] == "split-leak")
    assert leak["count"] == 2 and "copied.jpg" in leak["message"] and "linked.jpg" in leak["message"]


@pytest.mark.parametrize("marks", [("train", "train", "test"), ("val", "valid")])
@pytest.mark.parametrize("by_image", [False, True])
def test_predictions_on_the_whole_of_a_file(evaluate, tmp_path, marks, by_image):
    objects = SCENE.truth["annotations"]
    header, *rows = files.csv_text(SCENE, objects).splitlines()
    marked = [
        f"{row},{marks[own['image_id' if by_image else 'id'] % len(marks)]}"
        for row, own in zip(rows, objects, strict=True)
    ]
    evaluate(
        put(tmp_path / "all.csv", "\n".join([f"{header},split", *marked])), PREDICTIONS["csv"](tmp_path)
    ).scores().is_quiet()


@pytest.mark.parametrize("name", ["backup_camera", "old town"])
def test_a_subfolder_that_only_sounds_like_a_backup(evaluate, tmp_path, name):
    truth = TRUTH["text"](tmp_path)
    put(truth / name / "000001.txt", (truth / "000001.txt").read_text())
    (truth / "000001.txt").unlink()
    evaluate(truth, PREDICTIONS["text"](tmp_path)).scores()


@pytest.mark.parametrize("name", ["000002 - Copy", "000002 (1)", "000002 copy 2", "000002_backup"])
def test_a_copy_of_one_file(evaluate, tmp_path, name):
    truth = TRUTH["voc"](tmp_path)
    shutil.copy(truth / "000002.xml", truth / f"{name}.xml")
    evaluate(truth, PREDICTIONS["voc"](tmp_path)).says("error", "ambiguous-folder", name)


def test_a_folder_for_each_class(evaluate, tmp_path):
    truth = TRUTH["text"](tmp_path)
    for path in list(truth.iterdir()):
        put(truth / ("trash" if path.stem < "000004" else "glass") / path.name, path.read_text())
        path.unlink()
    put(truth / "classes.txt", "class00\nclass01\nclass02\n")
    evaluate(truth, PREDICTIONS["text"](tmp_path)).scores()
