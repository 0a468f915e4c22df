"""Seeded synthetic scenes for the benchmarks, and each benchmark's own files for them.

A scene is a list of images, each with its objects and its detections. Boxes lie on a coarse grid, so that overlaps fall
exactly on thresholds and heights exactly on limits.
"""

import json
import math
import random
from typing import NamedTuple

import numpy as np
from input.files import picture, put

WIDTH, HEIGHT = 400, 300


class Row(NamedTuple):
    name: str
    box: tuple  # x, y, width, height
    score: float = 1.0
    angle: float = 0.0  # clockwise radians about the centre
    luck: tuple = (0, 0, 0)  # Each format makes its flags and fields from these numbers between 0 and 1.


class Image(NamedTuple):
    stem: str
    objects: list[Row]
    detections: list[Row]


def draw(seed, names, images=12, objects=6, heights=(20, 25, 30, 40, 50, 60, 75, 90)):
    """The last image has no objects. Scores never tie, and the rows are in no order."""
    rng = random.Random(seed)

    def anywhere():
        box = rng.randrange(-10, 360, 5), rng.randrange(-10, 260, 5), rng.randrange(20, 80, 10), rng.choice(heights)
        return Row(rng.choice(names), box, rng.random() / 2, rng.uniform(-1.5, 1.5), tuple(rng.random() for _ in "abc"))

    def near(row, reach):
        box = tuple(value + rng.choice([-reach, 0, 0, 0, reach]) for value in row.box)
        name = row.name if rng.random() < 0.8 else rng.choice(names)
        return Row(name, box, rng.random(), row.angle + rng.gauss(0, 0.1), anywhere().luck)

    scene = []
    for number in range(images):
        true = [anywhere() for _ in range(rng.randint(1, 2 * objects) if number < images - 1 else 0)]
        true += [near(row, 5) for row in true if rng.random() < 0.25]
        found = [near(row, rng.choice([1, 2, 5, 10])) for row in true for _ in range(rng.choice([0, 1, 1, 2, 3]))]
        found += [anywhere() for _ in range(rng.randint(1, 4))]
        scene.append(Image(f"im{number:02d}", *(rng.sample(rows, len(rows)) for rows in (true, found))))
    return scene


def repeated(scene, weights):
    copies = [image for image, weight in zip(scene, weights, strict=True) for _ in range(weight)]
    return [image._replace(stem=f"im{number:02d}") for number, image in enumerate(copies)]


def five_numbers(row):
    x, y, width, height = row.box
    return [x + width / 2, y + height / 2, width, height, row.angle]


def corners(row):
    x, y, width, height, angle = five_numbers(row)
    along = np.array([math.cos(angle), math.sin(angle)]) * width / 2
    across = np.array([-math.sin(angle), math.cos(angle)]) * height / 2
    return np.array([(x, y) + one * along + other * across for one, other in ((-1, -1), (1, -1), (1, 1), (-1, 1))])


def far_corners(row):
    x, y, width, height = row.box
    return [x, y, x + width, y + height]


def lines(rows, gap=" "):
    return "".join(gap.join(map(str, fields)) + "\n" for fields in rows)


def write_dota(root, scene, outline=corners):
    for image in scene:
        rows = [[*outline(row).ravel().tolist(), row.name, int(row.luck[0] < 0.15)] for row in image.objects]
        put(root / "labelTxt" / f"{image.stem}.txt", "imagesource:GoogleEarth\ngsd:null\n" + lines(rows))
    found = [(image.stem, row) for image in scene for row in image.detections]
    for name in {row.name for _, row in found}:
        rows = [[stem, row.score, *corners(row).ravel().tolist()] for stem, row in found if row.name == name]
        put(root / "model" / f"Task1_{name}.txt", lines(rows))
    return root / "labelTxt", root / "model"


def as_coco(scene, fields=lambda row: {"bbox": list(row.box)}):
    names = sorted({row.name for image in scene for row in (*image.objects, *image.detections)})

    def records(side):
        rows = [(number, row) for number, image in enumerate(scene, 1) for row in getattr(image, side)]
        return [({"image_id": key, "category_id": names.index(row.name) + 1} | fields(row), row) for key, row in rows]

    truth = {
        "images": [
            {"id": key, "file_name": f"{image.stem}.png", "width": WIDTH, "height": HEIGHT}
            for key, image in enumerate(scene, 1)
        ],
        "categories": [{"id": key, "name": name} for key, name in enumerate(names, 1)],
        "annotations": [
            {"id": key, "iscrowd": 0, "area": row.box[2] * row.box[3], **record}
            for key, (record, row) in enumerate(records("objects"), 1)
        ],
    }
    return truth, [record | {"score": row.score} for record, row in records("detections")]


def as_citypersons(scene):
    def fields(row):
        visible = (0.1, 0.2, 0.5, 0.65, 0.8, 0.9, 1, 1)[int(row.luck[1] * 8)]
        return {"bbox": list(row.box), "height": row.box[3], "vis_ratio": visible, "ignore": int(row.luck[0] < 0.15)}

    truth, results = as_coco(scene, fields)
    for image in truth["images"]:
        image["im_name"] = image.pop("file_name")
    return truth, [{key: own[key] for key in ("image_id", "category_id", "bbox", "score")} for own in results]


def write_citypersons(root, scene):
    truth, results = as_citypersons(scene)
    return put(root / "val_gt.json", truth), put(root / "model.json", results)


def as_odgt(scene):
    def person(row):
        tag, extra = "mask" if row.luck[0] < 0.1 else "person", {"ignore": 1} if row.luck[1] < 0.1 else {}
        boxes = {"fbox": list(row.box), "vbox": [0, 0, 9, 9], "hbox": [0, 0, 5, 5]}
        return {"tag": tag, **boxes, "extra": extra, "head_attr": {"ignore": int(row.luck[2] < 0.3)}}

    def result(image):
        boxes = [{"box": list(row.box), "score": row.score, "tag": 1} for row in image.detections]
        return {"ID": f"1,{image.stem}", "width": WIDTH, "height": HEIGHT, "dtboxes": boxes}

    return [{"ID": f"1,{own.stem}", "gtboxes": list(map(person, own.objects))} for own in scene], list(
        map(result, scene)
    )


def write_crowdhuman(root, scene):
    sides = zip(("gt.odgt", "model.odgt"), as_odgt(scene), strict=True)
    return tuple(put(root / name, "".join(f"{json.dumps(own)}\n" for own in records)) for name, records in sides)


def truncation_and_occlusion(row):
    return (0, 0, 0, 0.15, 0.3, 0.5, 0.6)[int(row.luck[0] * 7)], (0, 0, 0, 1, 2, 3)[int(row.luck[1] * 6)]


def write_kitti(root, scene):
    unused = [-1, -1, -1, -1000, -1000, -1000, -10]
    for image in scene:
        true = [[row.name, *truncation_and_occlusion(row), 0.5, *far_corners(row), *unused] for row in image.objects]
        found = [[row.name, -1, -1, -10, *far_corners(row), *unused, row.score] for row in image.detections]
        put(root / "label_2" / f"{image.stem}.txt", lines(true))
        put(root / "model" / f"{image.stem}.txt", lines(row for row in found if row[0] != "DontCare"))
    return root / "label_2", root / "model"


def write_visdrone(root, scene):
    """Names are class numbers here."""
    for image in scene:
        true = [[*row.box, int(row.luck[0] > 0.1 and row.name not in (0, 11)), row.name, 0, 1] for row in image.objects]
        found = [[*(value + row.luck[1] for value in row.box), row.score, row.name, -1, -1] for row in image.detections]
        put(root / "annotations" / f"{image.stem}.txt", lines(true, ","))
        put(root / "model" / f"{image.stem}.txt", lines((row for row in found if row[5]), ","))
        put(root / "images" / f"{image.stem}.png", picture(WIDTH, HEIGHT))
    return root / "annotations", root / "model"


SHARES_OF_FACES = {"easy": 0.3, "medium": 0.6, "hard": 0.85}


def write_widerface(root, scene):
    from scipy.io import savemat

    def cells(values):
        column = np.empty((len(values), 1), object)
        for place, value in enumerate(values):
            column[place, 0] = value
        return column

    events = {"0--Even": scene[::2], "1--Odd": scene[1::2]}

    def by_image(value):
        return cells([cells(list(map(value, images))) for images in events.values()])

    def listed(share):
        return by_image(lambda own: np.flatnonzero([row.luck[0] < share for row in own.objects])[:, None] + 1)

    (root / "ground_truth").mkdir(parents=True)
    faces = {
        "event_list": cells(list(events)),
        "file_list": by_image(lambda image: image.stem),
        "face_bbx_list": by_image(lambda image: np.array([row.box for row in image.objects], np.int32).reshape(-1, 4)),
    }
    savemat(root / "ground_truth" / "wider_face_val.mat", faces, do_compression=True)
    for name, share in SHARES_OF_FACES.items():
        savemat(root / "ground_truth" / f"wider_{name}_val.mat", {"gt_list": listed(share)}, do_compression=True)
    for event, images in events.items():
        for image in images:
            rows = [[image.stem], [len(image.detections)], *([*row.box, row.score] for row in image.detections)]
            put(root / "model" / event / f"{image.stem}.txt", lines(rows))
    return root / "ground_truth", root / "model"


# For each protocol, the classes of its scenes and its writer.
BENCHMARKS = {
    "dota": (("plane", "small-vehicle", "A320"), write_dota),
    "citypersons": (("pedestrian",), write_citypersons),
    "crowdhuman": (("person",), write_crowdhuman),
    "widerface": (("face",), write_widerface),
    "kitti": (("Car", "Car", "Car", "Van", "Pedestrian", "Person_sitting", "Cyclist", "Tram", "DontCare"), write_kitti),
    "visdrone": ((0, 1, 1, 4, 4, 4, 9, 11), write_visdrone),
}


def written(protocol, root, seed=0, **sizes):
    """A scene, and the paths of its ground truth and its predictions."""
    names, write = BENCHMARKS[protocol]
    scene = draw(seed, names, **sizes)
    return scene, *write(root, scene)
