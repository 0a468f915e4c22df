"""Lists, tables and names as people type them: the clean file's result, or an error that names the cause."""

import json
import re

import pytest
from input import files
from input.files import PREDICTIONS, SCENE, TRUTH, changed, put, rewrite, write_rows

OBJECTS = SCENE.truth["annotations"]
NAMES = "class00\nclass01\nclass02\n"
CSV = files.csv_text(SCENE, SCENE.results)
HEADER, *ROWS = CSV.splitlines()


@pytest.mark.parametrize(("truth", "predictions"), [("yolo", "csv"), ("coco", "yolo"), ("text", "text")])
def test_pictures_named_like_lists(evaluate, tmp_path, truth, predictions):
    stems = ["test", "train", "val", "labels", "license", "readme1", "a", "b"]
    scene = files.with_truth(images=changed(SCENE.truth["images"], file_name=lambda i: f"{stems[i['id'] - 1]}.jpg"))
    evaluate(TRUTH[truth](tmp_path, scene), PREDICTIONS[predictions](tmp_path, scene)).scores().is_quiet()


def test_lists_among_labels_are_no_labels(evaluate, tmp_path):
    predictions = PREDICTIONS["yolo"](tmp_path)
    put(predictions / "test.txt", "images/shot 2020 01 02 3.jpg\n")
    put(predictions / "README.txt", "Rows look like\n0 0.5 0.5 0.1 0.1 0.9\n")
    evaluate(SCENE.truth, predictions).scores().is_quiet()


CLASS_LISTS = {
    "comment.txt": "# From the May run\n" + NAMES,
    "quoted.txt": re.sub(r"(\w+)", r'"\1"', NAMES),
    "numbered.txt": "2: class02\n0: class00\n1: class01\n",
    "columns.txt": "0  class00\n1\tclass01\n2,class02\n",
    "indices.json": json.dumps({"class02": 2, "class00": 0, "class01": 1}),
}


@pytest.mark.parametrize("name", CLASS_LISTS)
def test_class_lists(evaluate, tmp_path, name):
    listing = put(tmp_path / "lists" / name, CLASS_LISTS[name])
    evaluate(SCENE.truth, PREDICTIONS["yolo"](tmp_path), "--classes", listing).scores().is_quiet()


@pytest.mark.parametrize("names", [["#", '"', "#1"], ["0 stars", "1 star", "2 stars"]])
def test_class_names_that_resemble_markup(evaluate, tmp_path, names):
    truth, listing = files.with_names(names).truth, put(tmp_path / "names.txt", "\n".join(names))
    evaluate(truth, PREDICTIONS["yolo"](tmp_path), "--classes", listing).scores().is_quiet()


def test_where_yolo_keeps_names_and_pictures(evaluate, tmp_path):
    root, predictions = TRUTH["yolo"](tmp_path).parent, PREDICTIONS["csv"](tmp_path)
    put(root / "Classes.TXT", NAMES)
    put(root / "val.txt", "".join(f'"images\\val\\{image["file_name"]}"\n' for image in SCENE.truth["images"]))
    evaluate(put(root / "data.yaml", "val: val.txt\nnames: Classes.TXT\n"), predictions).scores().is_quiet()
    (root / "data.yaml").unlink()
    evaluate(root / "labels/val", predictions).scores().is_quiet()


def test_pictures_without_any_labels(evaluate, tmp_path):
    truth = TRUTH["yolo"](tmp_path)
    (truth.parent / "labels").rename(truth.parent / "boxes")
    evaluate(truth, SCENE.results).says("error", "no-objects", "no label file", "`labels`")


def test_a_class_list_with_a_line_too_many(evaluate, tmp_path):
    truth = files.write_pictures(write_rows(tmp_path / "set", SCENE, OBJECTS))
    put(truth / "classes.txt", "__background__\n" + NAMES)
    evaluate(truth, PREDICTIONS["csv"](tmp_path)).says("error", "class-mismatch", "ground truth's class list")


def test_quoted_names_in_rows(evaluate, tmp_path):
    scene = files.with_names(["traffic light", "car", "stop sign"])
    predictions = rewrite(PREDICTIONS["text"](tmp_path, scene), lambda text: re.sub(r"([a-z]+ [a-z]+)", r'"\1"', text))
    evaluate(scene.truth, predictions).scores().is_quiet()


def test_digits_among_letters(evaluate, tmp_path):
    scene = files.with_names(["1", "10", "A"])
    evaluate(TRUTH["text"](tmp_path, scene), PREDICTIONS["text"](tmp_path, scene)).scores().is_quiet()


@pytest.mark.parametrize("names", [["5", "10", "20"], ["1", "2", "3"], ["2", "1", "0"], ["01", "02", "03"]])
def test_classes_called_by_numbers(evaluate, tmp_path, names):
    scene = files.with_names(names)
    evaluate(scene.truth, PREDICTIONS["csv"](tmp_path, scene)).scores().is_quiet()
    evaluate(scene.truth, PREDICTIONS["text"](tmp_path, scene), "--box", "xyxy").scores().is_quiet()
    evaluate(scene.truth, PREDICTIONS["csv"](tmp_path, files.with_names("012"))).scores().is_quiet()
    evaluate(scene.truth, PREDICTIONS["yolo"](tmp_path)).scores().is_quiet()


def test_a_column_of_flags_after_corners(evaluate, tmp_path):
    truth = write_rows(tmp_path / "truth", SCENE, OBJECTS, lambda name, box, _: [name, *box, 0], "voc", True)
    evaluate(truth, PREDICTIONS["csv"](tmp_path)).says("error", "malformed-record", "difficult", "--truth-row tracked")
    evaluate(truth, PREDICTIONS["csv"](tmp_path), "--truth-row", "tracked").scores()


STRAY_BOXES = {
    "wrapped": (r"(?s)<object>.*</object>", r"<objects>\g<0></objects>"),
    "capital": ("object>", "Object>"),
    "two in one object": (r"<bndbox>.*?</bndbox>", r"\g<0>\g<0>"),
}


@pytest.mark.parametrize("form", STRAY_BOXES)
def test_voc_boxes_are_never_skipped(evaluate, tmp_path, form):
    truth = rewrite(TRUTH["voc"](tmp_path), lambda text: re.sub(*STRAY_BOXES[form], text), "000001.xml")
    evaluate(truth, SCENE.results).says("error", "malformed-record", "000001.xml line 2", "<bndbox>")


def test_an_empty_split_list(evaluate, tmp_path):
    root = TRUTH["voc"](tmp_path).parent
    put(root / "ImageSets/Main/test.txt", "")
    evaluate(root, SCENE.results).says("error", "no-objects", "test.txt")


CSV_FORMS = {
    "units": CSV.replace("xmin", "X min (px)").replace("ymin", "ymin [pixels]"),
    "confidence score": CSV.replace("score", "Confidence Score"),
    "scores": CSV.replace("score", "scores"),
    "joined files": "\n".join(["\ufeff" + HEADER, *ROWS[:9], "\ufeff" + HEADER, *ROWS[9:]]),
    "number and name": re.sub(r"class0(\d)", lambda m: f"{7 - int(m[1])},{m[0]}", CSV.replace("class,", "class,name,")),
    "number and other name": re.sub(r"class0(\d)", r"\1,run", CSV.replace("class,", "class,name,")),
}


@pytest.mark.parametrize("form", CSV_FORMS)
def test_csv(evaluate, tmp_path, form):
    evaluate(SCENE.truth, put(tmp_path / "model.csv", CSV_FORMS[form])).scores().is_quiet()


def test_two_columns_of_one_name(evaluate, tmp_path):
    text = "\n".join([HEADER + ",score", *(row + ",0.5" for row in ROWS)])
    evaluate(SCENE.truth, put(tmp_path / "model.csv", text)).says("error", "malformed-file", "two columns", "score")


@pytest.mark.parametrize(("name", "fix"), [("model.xlsx", "as CSV"), ("model.json.gz", "Unpack")])
def test_files_that_need_a_step_first(evaluate, tmp_path, name, fix):
    evaluate(SCENE.truth, put(tmp_path / name, b"PK\3\4\0")).says("error", "unknown-format", fix)


LABELS = "ImageID,Source,LabelName,Confidence\na,verification,cat,1\nb,verification,cat,0\n"
LABEL_FORMS = {
    "clean": LABELS,
    "semicolons": LABELS.replace(",", ";").replace(";0", ";0,0"),
    "tabs": LABELS.replace(",", "\t"),
    "title": "Verified labels\n\n" + LABELS.replace("\n", "\n \n"),
    "exponents": LABELS.replace(",1", ",1.0E+00").replace(",0", ",0E+00"),
    "words": LABELS.replace(",1", ",TRUE").replace(",0", ",FALSE"),
}


def _with_image_labels(evaluate, root, labels):
    """A false box where cats were ruled out outranks the only true one, so AP is 1/2. Unverified, it would be 1."""
    header = "ImageID,LabelName,XMin,XMax,YMin,YMax,Confidence\n"
    truth = put(root / "truth.csv", header + "a,cat,0.1,0.5,0.1,0.5,1\nb,,,,,,\n")
    predictions = put(root / "model.csv", header + "a,cat,0.1,0.5,0.1,0.5,0.01\nb,cat,0.1,0.5,0.1,0.5,0.9\n")
    return evaluate(truth, predictions, "--protocol", "openimages", "--image-labels", put(root / "labels.csv", labels))


@pytest.mark.parametrize("form", LABEL_FORMS)
def test_image_labels(evaluate, tmp_path, form):
    assert _with_image_labels(evaluate, tmp_path, LABEL_FORMS[form]).is_quiet().metrics["AP"] == 0.5


@pytest.mark.parametrize("value", ["nan", "0.7", "", "10"])
def test_image_labels_that_are_no_verdict(evaluate, tmp_path, value):
    outcome = _with_image_labels(evaluate, tmp_path, LABELS.replace(",0", f",{value}"))
    outcome.says("error", "malformed-record", "labels.csv line 3", "0 or 1")


@pytest.mark.parametrize(
    ("name", "text"),
    [("map.yaml", "car: class00\ncar: class01\n"), ("map.json", '{"car": "class00", "car": "class01"}')],
)
def test_a_class_mapped_twice(evaluate, tmp_path, name, text):
    evaluate(*SCENE, "--class-map", put(tmp_path / name, text)).says("error", "malformed-file", "two different", "car")


def test_a_misspelt_class_map(evaluate, tmp_path):
    outcome = evaluate(*SCENE, "--class-map", put(tmp_path / "map.yaml", "clas00: NULL\n"))
    outcome.scores().says("note", "class-map-unused", "clas00", "Did you mean 'class00'")


@pytest.mark.parametrize(("glue", "count", "severity"), [("", 1, "warning"), (" ", 2, "error")])
def test_yolo_boxes_without_line_breaks(evaluate, tmp_path, glue, count, severity):
    truth = rewrite(TRUTH["yolo"](tmp_path).parent, lambda text: text.replace("\n", glue, count), "000001.txt")
    evaluate(truth, SCENE.results).says(severity, "joined-rows", "000001.txt line 1", "--truth-row polygon")
    evaluate(truth, SCENE.results, "--truth-row", "polygon").is_quiet()


def test_a_few_polygons_among_boxes(evaluate, tmp_path):
    def row(name, box, _):
        x, y, w, h = box
        return [name, x - w / 2, y - h / 2, x + w / 2, y, x, y + h / 2] if x < 0.25 else [name, *box]

    evaluate(files.write_yolo(tmp_path, SCENE, row), SCENE.results).scores().is_quiet()


@pytest.mark.parametrize("glue", ["", " "])
@pytest.mark.parametrize("side", [0, 1])
def test_named_boxes_without_line_breaks(evaluate, tmp_path, glue, side):
    sides = TRUTH["text"](tmp_path), PREDICTIONS["text"](tmp_path)
    rewrite(sides[side], lambda text: text.replace("\n", glue, 1), "000001.txt")
    evaluate(*sides).says("error", "malformed-record", "000001.txt line 1", "line break")


def test_byte_order_marks_from_appending(evaluate, tmp_path):
    predictions = rewrite(PREDICTIONS["yolo"](tmp_path), lambda text: text.replace("\n", "\n\ufeff"))
    evaluate(SCENE.truth, predictions).scores().is_quiet()


def test_frames_named_like_voc_results(evaluate, tmp_path):
    scene = files.with_file_names("det_cam_{}.jpg")
    evaluate(scene.truth, PREDICTIONS["yolo"](tmp_path, scene)).scores().is_quiet()


def test_voc_results_named_by_class_alone(evaluate, tmp_path):
    predictions = PREDICTIONS["voc"](tmp_path)
    for path in list(predictions.iterdir()):
        path.rename(path.with_name(path.name.removeprefix("comp4_det_test_")))
    evaluate(SCENE.truth, predictions).says("error", "unknown-images", "comp4_det_<split>_<class>.txt")


def test_quotes_in_a_column_that_is_not_read(evaluate, tmp_path):
    def with_remark(remark):
        return put(tmp_path / "model.csv", "\n".join([HEADER + ",remark", ROWS[0], f"{ROWS[1]},{remark}", *ROWS[2:]]))

    evaluate(SCENE.truth, with_remark('"blurred,\nat night"')).scores().is_quiet()
    evaluate(SCENE.truth, with_remark('"blurred')).says("error", "malformed-record", "line 3", "unclosed quote")


def test_a_title_with_other_line_separators(evaluate, tmp_path):
    evaluate(SCENE.truth, put(tmp_path / "model.csv", "\fRun\u2028May\n" + CSV)).scores().is_quiet()


def test_stems_rounded_by_a_spreadsheet(evaluate, tmp_path):
    predictions = put(tmp_path / "model.csv", re.sub(r"\d+\.jpg", "2.02001E+13", CSV))
    evaluate(SCENE.truth, predictions).says("error", "unknown-images", "spreadsheet")


def test_sides_in_different_encodings(evaluate, tmp_path):
    truth = put(tmp_path / "truth.csv", files.csv_text(SCENE, OBJECTS))
    predictions = put(tmp_path / "model.csv", CSV.encode("utf-16"))
    evaluate(truth, predictions, "--encoding", "utf-16").says("error", "wrong-encoding", "truth.csv", "both sides")


def test_windows_path_in_a_config(command, tmp_path):
    code, _, errors = command("run", put(tmp_path / "run.toml", '[datasets.val]\ntruth = "C:\\Users\\val.json"\n'))
    assert code == 2
    assert "line 2" in errors
    assert "forward slashes" in errors
