"""Scenes as files, written without any of the harness's code."""

import json
from functools import cache
from io import BytesIO

from PIL import Image
from reference.oracles.coco import coco_scores
from reference.scenes import Scene, class_names, make_scene

SCENE = make_scene(1)
SMALL = make_scene(3, images=4, objects=1)
LARGE = make_scene(2, images=40, classes=6)


@cache
def _oracle(text):
    return coco_scores(Scene(*json.loads(text))).metrics


def expected(scene=SCENE):
    """pycocotools' twelve numbers."""
    return _oracle(json.dumps(scene))


def put(path, content):
    """Bytes and text as they are, anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def rewrite(folder, change, pattern="*.txt", encoding="utf-8"):
    for path in folder.rglob(pattern):
        path.write_bytes(change(path.read_bytes().decode()).encode(encoding))
    return folder


def changed(records, **fields):
    """Copies with each field set to a value, or to what a function makes of the record."""
    return [r | {key: new(r) if callable(new) else new for key, new in fields.items()} for r in records]


def stem(image):
    return image["file_name"].rpartition(".")[0]


def image_of(scene, record):
    return next(image for image in scene.truth["images"] if image["id"] == record["image_id"])


def by_image(scene, records):
    return [(image, [r for r in records if r["image_id"] == image["id"]]) for image in scene.truth["images"]]


def laid_out(box, layout, image=None):
    x, y, w, h = box
    numbers = {
        "xywh": [x, y, w, h],
        "xyxy": [x, y, x + w, y + h],
        "yxyx": [y, x, y + h, x + w],
        "cxcywh": [x + w / 2, y + h / 2, w, h],
        "voc": [x + 1, y + 1, x + w, y + h],
    }[layout.removesuffix("-normalized")]
    if layout.endswith("-normalized"):
        return [number / side for number, side in zip(numbers, [image["width"], image["height"]] * 2, strict=True)]
    return numbers


def results_as(scene, layout):
    return changed(scene.results, bbox=lambda r: laid_out(r["bbox"], layout, image_of(scene, r)))


@cache
def picture(width, height, orientation=1):
    exif, file = Image.Exif(), BytesIO()
    exif[274] = orientation
    Image.new("L", (width, height)).save(file, "JPEG", exif=exif)
    return file.getvalue()


def write_pictures(folder, scene=SCENE):
    for image in scene.truth["images"]:
        put(folder / image["file_name"], picture(image["width"], image["height"]))
    return folder


def write_rows(folder, scene, records, row=None, layout="cxcywh-normalized", named=False):
    """A text file for each image with records. `row` arranges the class, the box and the score."""
    names = class_names(scene.truth)
    label = names if named else {key: position for position, key in enumerate(names)}
    row = row or (lambda name, box, score: [name, *box, *([] if score is None else [score])])
    folder.mkdir(parents=True, exist_ok=True)
    for image, own in by_image(scene, records):
        rows = [row(label[r["category_id"]], laid_out(r["bbox"], layout, image), r.get("score")) for r in own]
        if rows:
            put(folder / f"{stem(image)}.txt", "".join(" ".join(map(str, fields)) + "\n" for fields in rows))
    return folder


def score_second(name, box, score):
    return [name, *([] if score is None else [score]), *box]


def write_yolo(root, scene=SCENE, row=None, extra=""):
    write_pictures(root / "images" / "val", scene)
    write_rows(root / "labels" / "val", scene, scene.truth["annotations"], row)
    names = json.dumps(list(class_names(scene.truth).values()), ensure_ascii=False)
    return put(root / "data.yaml", f"val: images/val\nnames: {names}\n{extra}")


def write_voc(folder, scene=SCENE, records=None):
    names = class_names(scene.truth)
    for image, own in by_image(scene, scene.truth["annotations"] if records is None else records):
        objects = "".join(
            "<object><name>{}</name><difficult>{}</difficult>{}<bndbox><xmin>{}</xmin><ymin>{}</ymin>"
            "<xmax>{}</xmax><ymax>{}</ymax></bndbox></object>\n".format(
                names[r["category_id"]],
                r.get("difficult", 0),
                f"<score>{r['score']}</score>" if "score" in r else "",
                *laid_out(r["bbox"], "voc"),
            )
            for r in own
        )
        size = "<size><width>{width}</width><height>{height}</height></size>".format(**image)
        text = f"<annotation><filename>{image['file_name']}</filename>{size}\n{objects}</annotation>\n"
        put(folder / f"{stem(image)}.xml", text)
    return folder


def write_comp4(folder, scene=SCENE):
    for key, name in class_names(scene.truth).items():
        own = [r for r in scene.results if r["category_id"] == key]
        rows = [[stem(image_of(scene, r)), r["score"], *laid_out(r["bbox"], "voc")] for r in own]
        put(folder / f"comp4_det_test_{name}.txt", "".join(" ".join(map(str, row)) + "\n" for row in rows))
    return folder


def csv_text(scene, records, layout="xyxy", header="image,class,xmin,ymin,xmax,ymax"):
    names, rows = class_names(scene.truth), [header + ",score" * ("score" in records[0])]
    for r in records:
        image = image_of(scene, r)
        cells = [image["file_name"], names[r["category_id"]], *laid_out(r["bbox"], layout, image), r.get("score")]
        rows.append(",".join(str(cell) for cell in cells if cell is not None))
    return "\n".join(rows) + "\n"


def cvat_text(scene=SCENE):
    names = class_names(scene.truth)
    labels = "".join(f"<label><name>{name}</name></label>" for name in names.values())
    lines = [f"<annotations><version>1.1</version><meta><task><labels>{labels}</labels></task></meta>"]
    for image, own in by_image(scene, scene.truth["annotations"]):
        lines.append('<image id="{id}" name="{file_name}" width="{width}" height="{height}">'.format(**image))
        box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'
        lines += [*(box.format(names[r["category_id"]], *laid_out(r["bbox"], "xyxy")) for r in own), "</image>"]
    return "\n".join([*lines, "</annotations>\n"])


TRUTH = {
    "coco": lambda root, scene=SCENE: put(root / "truth.json", scene.truth),
    "voc": lambda root, scene=SCENE: write_voc(root / "voc" / "Annotations", scene),
    "yolo": lambda root, scene=SCENE: write_yolo(root / "yolo", scene),
    "cvat": lambda root, scene=SCENE: put(root / "cvat.xml", cvat_text(scene)),
    "csv": lambda root, scene=SCENE: put(root / "truth.csv", csv_text(scene, scene.truth["annotations"])),
    "text": lambda root, scene=SCENE: write_rows(root / "text", scene, scene.truth["annotations"], None, "voc", True),
}
PREDICTIONS = {
    "coco": lambda root, scene=SCENE: put(root / "model.json", scene.results),
    "voc": lambda root, scene=SCENE: write_comp4(root / "comp4", scene),
    "yolo": lambda root, scene=SCENE: write_rows(root / "model", scene, scene.results),
    "xml": lambda root, scene=SCENE: write_voc(root / "model-xml", scene, scene.results),
    "csv": lambda root, scene=SCENE: put(root / "model.csv", csv_text(scene, scene.results)),
    "text": lambda root, scene=SCENE: write_rows(root / "model-text", scene, scene.results, score_second, "voc", True),
}


def with_truth(scene=SCENE, **lists):
    return Scene(scene.truth | lists, scene.results)


def with_names(names, scene=SCENE):
    return with_truth(scene, categories=changed(scene.truth["categories"], name=lambda c: names[c["id"] - 1]))


def with_file_names(pattern, scene=SCENE):
    return with_truth(scene, images=changed(scene.truth["images"], file_name=lambda i: pattern.format(i["id"])))
