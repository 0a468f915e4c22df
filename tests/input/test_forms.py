"""Files as people have them give the same result as the clean file."""

import json
import re
import shutil
import unicodedata

import pytest
from input import files
from input.files import PREDICTIONS, SCENE, TRUTH, changed, put, rewrite, write_rows, write_voc, write_yolo
from reference.scenes import Scene, make_scene, without

OBJECTS = SCENE.truth["annotations"]
UNBANDED = ("AP", "AP50", "AP75", "AR1", "AR10", "AR100")


@pytest.mark.parametrize("truth", TRUTH)
@pytest.mark.parametrize("predictions", PREDICTIONS)
def test_every_pairing_scores_as_pycocotools(evaluate, tmp_path, truth, predictions):
    needs_sizes = predictions == "yolo" and truth in ("csv", "text")
    options = ["--images", files.write_pictures(tmp_path / "pictures")] if needs_sizes else []
    evaluate(TRUTH[truth](tmp_path), PREDICTIONS[predictions](tmp_path), *options).scores().is_quiet()


@pytest.mark.parametrize("truth", ["coco", "voc", "yolo"])
@pytest.mark.parametrize("predictions", ["coco", "voc", "yolo"])
def test_pairings_with_tied_scores_and_band_edges(evaluate, tmp_path, truth, predictions):
    scene = make_scene(5, tied_scores=True, tied_ious=True, band_edges=True)
    scene = files.with_truth(
        scene, annotations=changed(scene.truth["annotations"], area=lambda r: r["bbox"][2] * r["bbox"][3])
    )
    evaluate(TRUTH[truth](tmp_path, scene), PREDICTIONS[predictions](tmp_path, scene)).scores(scene)


TEXT_FORMS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "tabs": lambda text: text.replace(" ", "\t"),
    "commas": lambda text: text.replace(" ", ","),
    "commas and spaces": lambda text: text.replace(" ", ", "),
    "spaces": lambda text: "  " + text.replace(" ", "   ").replace("\n", " \n "),
    "exponents": lambda text: re.sub(r"\d+\.\d+", lambda m: f"{float(m[0]):.18e}", text),
    "decimal commas": lambda text: text.replace(".", ","),
    "class 0.0": lambda text: re.sub(r"(?m)^(\d) ", r"\1.0 ", text),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
@pytest.mark.parametrize(("truth", "predictions"), [("yolo", "yolo"), ("text", "text"), ("voc", "voc")])
def test_text(evaluate, tmp_path, form, truth, predictions):
    sides = TRUTH[truth](tmp_path), PREDICTIONS[predictions](tmp_path)
    rewrite(tmp_path, TEXT_FORMS[form])
    evaluate(*sides).scores().is_quiet()


@pytest.mark.parametrize("truth", TRUTH)
@pytest.mark.parametrize("predictions", ["voc", "text", "xml", "csv"])
def test_class_names(evaluate, tmp_path, truth, predictions):
    names = ["traffic light", "café 猫", "zone 2"]
    untidy = [f"{unicodedata.normalize('NFD', name)} " for name in names]
    sides = (
        TRUTH[truth](tmp_path, files.with_names(untidy)),
        PREDICTIONS[predictions](tmp_path, files.with_names(names)),
    )
    evaluate(*sides).scores().is_quiet()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("kind", ["coco", "yolo", "csv", "text", "voc", "cvat"])
def test_other_encodings_are_named(evaluate, tmp_path, kind, encoding):
    scene = files.with_names(["café", "naïve", "über"])
    sides = TRUTH[kind](tmp_path, scene), PREDICTIONS["text"](tmp_path, scene)
    for suffix in ("json", "yaml", "csv", "txt", "xml"):
        rewrite(tmp_path, str, f"*.{suffix}", encoding)
    evaluate(*sides).says("error", "wrong-encoding", "--encoding")
    evaluate(*sides, "--encoding", encoding).scores()


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_xml_follows_its_declaration(evaluate, tmp_path, encoding):
    scene = files.with_names(["猫", "狗", "鸟"])
    head = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\n'
    truth = rewrite(TRUTH["voc"](tmp_path, scene), lambda text: head + text, "*.xml", encoding)
    evaluate(truth, PREDICTIONS["text"](tmp_path, scene)).scores()


@pytest.mark.parametrize("pattern", ["a.b.{}.JPG", "my photo [{}] (copy).jpeg", "é{}.Png", "{} 7.jpg"])
@pytest.mark.parametrize(("truth", "predictions"), [("coco", "yolo"), ("voc", "voc"), ("yolo", "csv"), ("yolo", "xml")])
def test_file_names(evaluate, tmp_path, pattern, truth, predictions):
    scene = files.with_file_names(pattern)
    sides = TRUTH[truth](tmp_path, scene), PREDICTIONS[predictions](tmp_path, scene)
    for path in [*tmp_path.rglob("*.txt"), *tmp_path.rglob("*.xml")]:
        path.rename(path.with_suffix(path.suffix.upper()))
    evaluate(*sides).scores().is_quiet()


def test_other_files_among_labels(evaluate, tmp_path):
    truth, predictions = TRUTH["yolo"](tmp_path), PREDICTIONS["yolo"](tmp_path)
    for folder in (truth.parent / "labels/val", predictions):
        put(folder / "classes.txt", "class00\nclass01\nclass02\n")
        put(folder / "notes.json", {"categories": []})
        for name in (".DS_Store", "._000001.txt", ".ipynb_checkpoints/000001.txt", "Thumbs.db", "val.cache"):
            put(folder / name, b"\0\5\xff")
    evaluate(truth, predictions).scores().is_quiet()
    evaluate(truth.parent / "labels/val", predictions).scores().is_quiet()


@pytest.mark.parametrize("truth", ["coco", "voc", "yolo"])
def test_subfolders_and_repeated_stems(evaluate, tmp_path, truth):
    images = changed(SCENE.truth["images"], file_name=lambda i: f"{'ab'[i['id'] % 2]}/f{i['id'] // 2}.jpg")
    scene = files.with_truth(images=images)
    sides = TRUTH[truth](tmp_path, scene), PREDICTIONS["yolo"](tmp_path, scene)
    evaluate(*sides).scores().is_quiet()
    evaluate(sides[0], sides[1] / "a").says("error", "ambiguous-stem", "f1")


def test_one_image_in_two_prediction_files(evaluate, tmp_path):
    predictions = PREDICTIONS["yolo"](tmp_path)
    put(predictions / "more/000001.txt", (predictions / "000002.txt").read_text())
    evaluate(SCENE.truth, predictions).says("error", "ambiguous-stem", "000001")


def _ids(change):
    """The scene with every id changed."""
    keys = {"image_id": lambda r: change(r["image_id"]), "category_id": lambda r: change(r["category_id"])}
    truth = {name: changed(records, id=lambda r: change(r["id"])) for name, records in SCENE.truth.items()}
    return truth | {"annotations": changed(truth["annotations"], **keys)}, changed(SCENE.results, **keys)


def _quoted(records):
    return json.loads(json.dumps(records), parse_float=str, parse_int=str)


def _roboflow():
    children = changed(SCENE.truth["categories"], supercategory="things")
    return SCENE.truth | {"categories": [{"id": 0, "name": "things", "supercategory": "none"}, *children]}


COCO_FORMS = {
    "reversed keys": json.loads(json.dumps(SCENE), object_pairs_hook=lambda pairs: dict(reversed(pairs))),
    "indented": [json.dumps(side, indent="\t").replace("\n", "\r\n") for side in SCENE],
    "bom": ["\ufeff" + json.dumps(side) for side in SCENE],
    "unknown fields": (
        SCENE.truth
        | {"licenses": [{"id": 1}], "annotations": changed(OBJECTS, extra={"bbox": [{"id": 1}], "area": 0})},
        changed(SCENE.results, extra={"score": 0, "image_id": [1]}),
    ),
    "bare": (SCENE.truth | {"annotations": without(OBJECTS, "area", "iscrowd", "id")}, SCENE.results),
    "ids from 0": _ids(lambda key: key - 1),
    "text ids": _ids(lambda key: f"k{key}"),
    "long ids": _ids(lambda key: key + 10**20),
    "float ids": (SCENE.truth, _ids(float)[1]),
    "quoted truth": (_quoted(SCENE.truth), SCENE.results),
    "quoted results": (SCENE.truth, _quoted(SCENE.results)),
    "categories reversed": (SCENE.truth | {"categories": SCENE.truth["categories"][::-1]}, SCENE.results),
    "parent category": (_roboflow(), SCENE.results),
    "whole file with scores": (SCENE.truth, SCENE.truth | {"annotations": SCENE.results}),
    "annotations only": (SCENE.truth, {"annotations": SCENE.results}),
    "stems as ids": (SCENE.truth, changed(SCENE.results, image_id=lambda r: f"{r['image_id']:06d}")),
    "names as ids": (SCENE.truth, changed(SCENE.results, category_id=lambda r: f"class{r['category_id'] - 1:02d}")),
}


@pytest.mark.parametrize("form", COCO_FORMS)
def test_coco(evaluate, form):
    evaluate(*COCO_FORMS[form]).scores().is_quiet()


def test_coco_named_txt(evaluate, tmp_path):
    evaluate(put(tmp_path / "a.txt", SCENE.truth), put(tmp_path / "b.txt", SCENE.results)).scores()


@pytest.mark.parametrize("form", ["categories reversed", "parent category", "ids from 0"])
def test_positions_point_into_categories_by_id(evaluate, tmp_path, form):
    evaluate(COCO_FORMS[form][0], PREDICTIONS["yolo"](tmp_path)).scores().is_quiet()


def test_repeated_annotation_ids(evaluate):
    truth = SCENE.truth | {"annotations": changed(OBJECTS, id=1)}
    evaluate(truth, SCENE.results).scores().says("warning", "repeated-annotation-ids", "pycocotools")


PART = "<part><name>hand</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></part>"
VOC_FORMS = {
    "parts": ("<object>", "<object>" + PART),
    "order": (r"(<name>.*?</name>)(.*?)(<xmin>.*?</xmin>)(.*?)(</bndbox>)", r"\2\4\3\5\1"),
    "no difficult": ("<difficult>0</difficult>", ""),
    "unspecified": ("<difficult>0", "<difficult>Unspecified"),
    "false": ("<difficult>0", "<difficult>False"),
    "size 0": (r"(<width>|<height>)\d+", r"\g<1>0"),
    "no size": ("<size>.*</size>", ""),
    "stale filename": (r"<filename>\w+", "<filename>000002"),
    "confidence": ("score>", "confidence>"),
    "padded": (r">([\w.]+)<", r">\n  \1\n<"),
}


@pytest.mark.parametrize("form", VOC_FORMS)
def test_voc(evaluate, tmp_path, form):
    sides = TRUTH["voc"](tmp_path), PREDICTIONS["xml"](tmp_path)
    rewrite(tmp_path, lambda text: re.sub(*VOC_FORMS[form], text), "*.xml")
    evaluate(*sides).scores().is_quiet()


@pytest.mark.parametrize("word", ["1", "true"])
def test_difficult_objects_are_not_missed(evaluate, tmp_path, word):
    hard = OBJECTS[0] | {"bbox": [0, 0, 3, 3], "difficult": word}
    evaluate(write_voc(tmp_path / "voc", SCENE, [*OBJECTS, hard]), PREDICTIONS["voc"](tmp_path)).scores()


def test_devkit_split(evaluate, tmp_path):
    root, predictions = TRUTH["voc"](tmp_path).parent, PREDICTIONS["voc"](tmp_path)
    shutil.copy(root / "Annotations/000001.xml", root / "Annotations/other.xml")
    put(root / "ImageSets/Main/test.txt", "".join(f"{files.stem(image)}\r\n" for image in SCENE.truth["images"]))
    put(root / "ImageSets/Main/class00_test.txt", "000001  1\n")
    evaluate(root, predictions).scores()
    put(root / "ImageSets/Main/train.txt", "other\n")
    evaluate(root, predictions).scores().says("note", "split-chosen", "test")
    evaluate(root, []).says("error", "ambiguous-split", "--split")
    evaluate(root, predictions, "--split", "val").says("error", "unknown-split", "test")
    evaluate(root, predictions, "--split", "test").scores()


NAMES = "names: [class00, class01, class02]\n"
DESCRIPTIONS = {
    "mapping": "val: images/val\nnames:\n  2: class02\n  0: class00\n  1: class01\n",
    "roboflow": "train: ../images/train\nval: ../images/val\nnc: 3\n" + NAMES,
    "list file": "val: val.txt\n" + NAMES,
    "list of folders": "val: [images/val]\n" + NAMES,
    "other machine": "path: /home/someone/data\nval: images/val\n" + NAMES,
    "windows": "path: C:\\data\nval: C:\\data\\images\\val\n" + NAMES,
    "download": "val: images/val\ndownload: |\n  raise SystemExit(7)\n" + NAMES,
}


@pytest.mark.parametrize("form", DESCRIPTIONS)
def test_data_yaml(evaluate, tmp_path, form):
    truth = put(TRUTH["yolo"](tmp_path), DESCRIPTIONS[form])
    put(truth.parent / "val.txt", "".join(f"./images/val/{image['file_name']}\n" for image in SCENE.truth["images"]))
    evaluate(truth, PREDICTIONS["voc"](tmp_path)).scores().is_quiet()
    evaluate(truth.parent, PREDICTIONS["voc"](tmp_path)).scores()


def test_darknet(evaluate, tmp_path):
    root = files.write_pictures(write_rows(tmp_path / "set/obj", SCENE, OBJECTS)).parent
    put(root / "obj.names", "class00\nclass01\nclass02\n")
    put(root / "train.txt", "".join(f"data/obj/{image['file_name']}\n" for image in SCENE.truth["images"]))
    put(root / "obj.data", "classes = 3\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/\n")
    for truth in (root, root / "obj.data", root / "train.txt", root / "obj"):
        evaluate(truth, PREDICTIONS["voc"](tmp_path)).scores().is_quiet()


def test_yolo_without_sizes(evaluate, tmp_path):
    truth = write_rows(tmp_path / "bare", SCENE, OBJECTS)
    outcome = evaluate(truth, PREDICTIONS["yolo"](tmp_path)).scores(only=UNBANDED).says("note", "no-image-sizes")
    assert [outcome.metrics[key] for key in ("APs", "APm", "APl")] == [None] * 3
    evaluate(truth, SCENE.results).says("error", "missing-sizes", "--images")
    evaluate(truth, SCENE.results, "--images", files.write_pictures(tmp_path / "pictures")).scores()


def test_image_without_label_file_is_background(evaluate, tmp_path):
    scene = files.with_truth(annotations=[r for r in OBJECTS if r["image_id"] != 8])
    predictions = PREDICTIONS["yolo"](tmp_path)
    evaluate(write_yolo(tmp_path / "yolo", scene), predictions).scores(scene).is_quiet()
    bare = write_rows(tmp_path / "x/bare", scene, scene.truth["annotations"])
    evaluate(bare, predictions).says("error", "unknown-images", "--images", "--unknown-images background")
    evaluate(bare, predictions, "--images", tmp_path / "yolo/images").scores(scene)


def test_exif_rotation(evaluate, tmp_path):
    truth = TRUTH["yolo"](tmp_path)
    for image in SCENE.truth["images"]:
        put(truth.parent / "images/val" / image["file_name"], files.picture(image["height"], image["width"], 6))
    evaluate(truth, SCENE.results).scores()


def test_sizes_come_from_the_ground_truth_first(evaluate, tmp_path):
    for image in SCENE.truth["images"]:
        put(tmp_path / "images" / image["file_name"], files.picture(8, 8))
    evaluate(SCENE.truth, PREDICTIONS["yolo"](tmp_path), "--images", tmp_path / "images").scores()


def _scored(fields):
    return lambda name, box, score: [name, *fields(*box), *([] if score is None else [score])]


def _triangle(x, y, w, h):
    return [x - w / 2, y - h / 2, x + w / 2, y - h / 4, x, y + h / 2]


def _pose(*visibility):
    def fields(x, y, w, h):
        points = [(x - w / 4, y), (x, y + h / 3), (x + w / 5, y - h / 4), (x, y)]
        return [x, y, w, h, *(number for point in points for number in (*point, *visibility))]

    return fields


ROWS = {
    "triangle": _scored(_triangle),
    "polygon": _scored(lambda x, y, w, h: _triangle(x, y, w, h) + [x, y] * (int(x * 100) % 4)),
    "quadrilateral": _scored(lambda x, y, w, h: [*_triangle(x, y, w, h), x - w / 2, y]),
    "pose": _scored(_pose(2)),
    "pose with confidences": _scored(_pose(0.75)),
    "flat pose": _scored(_pose()),
    "tracked": lambda name, box, score: [name, *box, score, int(box[0] * 9) + 1],
    "score second": files.score_second,
}


@pytest.mark.parametrize("scene", [SCENE, files.SMALL], ids=["usual", "small"])
@pytest.mark.parametrize("row", ROWS)
def test_predicted_rows(evaluate, tmp_path, row, scene):
    evaluate(scene.truth, write_rows(tmp_path / "model", scene, scene.results, ROWS[row])).scores(scene)


@pytest.mark.parametrize("row", ["triangle", "polygon", "quadrilateral", "pose", "flat pose"])
def test_true_rows(evaluate, tmp_path, row):
    shape = {"pose": "kpt_shape: [4, 3]", "flat pose": "kpt_shape: [4, 2]"}.get(row, "")
    evaluate(write_yolo(tmp_path / "yolo", SCENE, ROWS[row], shape), SCENE.results).scores()
    evaluate(write_yolo(tmp_path / "yolo", SCENE, ROWS[row]), SCENE.results).scores()
    evaluate(write_rows(tmp_path / "a/bare", SCENE, OBJECTS, ROWS[row]), PREDICTIONS["yolo"](tmp_path)).scores(
        only=UNBANDED
    )


def test_rows_that_nothing_decides(evaluate, tmp_path):
    """Each reading puts one of the two rows on an object, and they give it different scores."""
    truth = put(tmp_path / "truth/a.txt", "0 0.3 0.3 0.2 0.2\n0 0.7 0.7 0.2 0.2\n").parent
    predictions = put(tmp_path / "model/a.txt", "0 0.3 0.3 0.2 0.2 0.05\n0 0.4 0.7 0.7 0.2 0.2\n").parent
    evaluate(truth, predictions).says("error", "ambiguous-rows", "--row")
    assert evaluate(truth, predictions, "--row", "score-last").metrics["AP"] == pytest.approx(51 / 101 / 2)


@pytest.mark.parametrize("row", [None, files.score_second])
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("layout", ["xywh", "cxcywh"])
def test_pixel_text(evaluate, tmp_path, row, named, layout):
    predictions = write_rows(tmp_path / "model", SCENE, SCENE.results, row, layout, named)
    evaluate(SCENE.truth, predictions).says("error", "box-layout", f"--box {layout}")
    evaluate(SCENE.truth, predictions, "--box", layout).scores()


def _csv(*layout):
    return files.csv_text(SCENE, SCENE.results, *layout)


CSV_FORMS = {
    "semicolons": _csv().replace(",", ";"),
    "tabs": _csv().replace(",", "\t"),
    "decimal commas": re.sub(r"(\d)\.(\d)", r"\1,\2", _csv().replace(",", ";")),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', _csv()),
    "title": "\ufeffDetections, May\r\n\r\n" + _csv().replace("\n", "\r\n") + ",,,,,,\r\n",
    "sizes": _csv("xywh", "File Name,Label,X,Y,Width,Height"),
    "centres": _csv("cxcywh", "image,class,cx,cy,w,h"),
    "open images": _csv("xyxy-normalized", "ImageID,LabelName,XMin,YMin,XMax,YMax"),
}


@pytest.mark.parametrize("form", CSV_FORMS)
def test_csv(evaluate, tmp_path, form):
    evaluate(SCENE.truth, put(tmp_path / "model.csv", CSV_FORMS[form])).scores().is_quiet()


@pytest.mark.parametrize("truth", ["coco", "voc", "yolo"])
def test_ultralytics_stems_lose_their_zeros(evaluate, tmp_path, truth):
    scene = files.with_file_names("00012{}.jpg")
    results = changed(SCENE.results, image_id=lambda r: 120 + r["image_id"])
    evaluate(TRUTH[truth](tmp_path, scene), results).scores().is_quiet()


def test_classes_option_names_positions(evaluate, tmp_path):
    predictions = write_rows(tmp_path / "model", SCENE, SCENE.results, lambda c, box, score: [2 - c, *box, score])
    listing = put(tmp_path / "names.txt", "class02\nclass01\nclass00\n")
    for kind in ("coco", "voc", "yolo"):
        evaluate(TRUTH[kind](tmp_path), predictions, "--classes", listing).scores().is_quiet()


def test_class_map_renames_merges_and_drops(evaluate, tmp_path):
    predictions = PREDICTIONS["text"](tmp_path, files.with_names(["car", "truck", "tree"]))
    mapping = put(tmp_path / "map.yaml", "car: class00\ntruck: class00\ntree: null\n")
    merged = changed([r for r in SCENE.results if r["category_id"] != 3], category_id=1)
    evaluate(SCENE.truth, predictions).says("error", "no-class-joins", "--class-map")
    evaluate(SCENE.truth, predictions, "--class-map", mapping).scores(Scene(SCENE.truth, merged))
