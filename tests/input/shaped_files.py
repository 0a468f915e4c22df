"""One scene of rotated boxes in every form that tools write, and YOLO rows of polygons and poses."""

import math

import numpy as np
from input import files
from input.files import picture, put
from reference import benchmark_scenes as scenes
from reference.benchmark_scenes import HEIGHT, WIDTH, corners, far_corners, five_numbers, lines
from reference.scenes import Scene

ANGLES = {
    "radians-clockwise": lambda angle: angle,
    "radians-anticlockwise": lambda angle: -angle,
    "degrees-clockwise": math.degrees,
    "degrees-anticlockwise": lambda angle: -math.degrees(angle),
}


def in_field(field, kind):
    return lambda row: {field: [*five_numbers(row)[:4], ANGLES[kind](row.angle)]}


def as_ultralytics(row):
    return {"rbox": np.round(five_numbers(row), 3).tolist(), "poly": corners(row).ravel().tolist()}


def as_cvat(row):
    return {"bbox": list(row.box), "attributes": {"occluded": False, "rotation": math.degrees(row.angle) % 360}}


def names_in(scene):
    return sorted({row.name for image in scene for row in (*image.objects, *image.detections)})


def write_xml(folder, scene, content):
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    for image in scene:
        objects = "".join(f"<object><name>{row.name}</name>{content(row)}</object>" for row in image.objects)
        put(folder / f"{image.stem}.xml", f"<annotation>{size}{objects}</annotation>")
    return folder


def tags(names, values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in zip(names.split(), values, strict=True))


def rolabelimg(row):
    numbers = tags("cx cy w h angle", [*five_numbers(row)[:4], row.angle % math.pi])
    return f"<type>robndbox</type><robndbox>{numbers}</robndbox>"


def cvat_voc(row):
    left, top, right, bottom = far_corners(row)
    rotation = (
        f"<attributes><attribute>{tags('name value', ['rotation', math.degrees(row.angle)])}</attribute></attributes>"
    )
    return f"<bndbox>{tags('xmin ymin xmax ymax', [left + 1, top + 1, right, bottom])}</bndbox>{rotation}"


def cvat_text(scene):
    def box(row):
        fields = zip(
            ("xtl", "ytl", "xbr", "ybr", "rotation"), [*far_corners(row), math.degrees(row.angle)], strict=True
        )
        return f'<box label="{row.name}" {" ".join(f"{name}='{value}'" for name, value in fields)}/>'

    images = (
        f'<image name="{own.stem}.png" width="{WIDTH}" height="{HEIGHT}">{"".join(map(box, own.objects))}</image>'
        for own in scene
    )
    return f"<annotations>{''.join(images)}</annotations>"


def write_obb_rows(folder, scene, side):
    names = names_in(scene)
    for image in scene:
        rows = [
            [
                names.index(row.name),
                *(corners(row) / (WIDTH, HEIGHT)).ravel().tolist(),
                *[row.score] * (side == "detections"),
            ]
            for row in getattr(image, side)
        ]
        put(folder / f"{image.stem}.txt", lines(rows))
    return folder


def write_obb_dataset(root, scene):
    write_obb_rows(root / "labels" / "val", scene, "objects")
    for image in scene:
        put(root / "images" / "val" / f"{image.stem}.png", picture(WIDTH, HEIGHT))
    return put(root / "data.yaml", f"val: images/val\nnames: {names_in(scene)}\n")


def _json(side, fields):
    return lambda root, scene: put(root / f"{('truth', 'model')[side]}.json", scenes.as_coco(scene, fields)[side])


def _without_difficult(scene):
    return [image._replace(objects=[row._replace(luck=(1, 1, 1)) for row in image.objects]) for image in scene]


TRUTH = {
    "dota": lambda root, scene: scenes.write_dota(root / "dota", _without_difficult(scene))[0],
    "yolo": lambda root, scene: write_obb_dataset(root / "yolo", scene),
    "hotcoco": _json(0, in_field("obb", "radians-clockwise")),
    "detectron2": _json(0, in_field("bbox", "degrees-anticlockwise")),
    "polygons": _json(0, lambda row: {"bbox": list(row.box), "segmentation": [corners(row).ravel().tolist()]}),
    "cvat": lambda root, scene: put(root / "cvat.xml", cvat_text(scene)),
    "cvat-coco": _json(0, as_cvat),
    "cvat-voc": lambda root, scene: write_xml(root / "voc", scene, cvat_voc),
    "rolabelimg": lambda root, scene: write_xml(root / "voc", scene, rolabelimg),
}
PREDICTIONS = {
    "dota": lambda root, scene: scenes.write_dota(root / "task1", scene)[1],
    "yolo": lambda root, scene: write_obb_rows(root / "model", scene, "detections"),
    "ultralytics": _json(1, as_ultralytics),
    "hotcoco": _json(1, in_field("obb", "radians-clockwise")),
    "detectron2": _json(1, in_field("bbox", "degrees-anticlockwise")),
}


def with_polygons(scene):
    """Each box gets a pentagon that touches its four sides, clipped to its image."""

    def outlined(record):
        image = files.image_of(scene, record)
        x, y, width, height = record["bbox"]
        points = np.array([(0.1, 0.3), (0.53, 0), (1, 0.41), (0.77, 1), (0, 0.9)]) * (width, height) + (x, y)
        points = points.clip(0, (image["width"], image["height"]))
        box = [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]
        return record | {"bbox": box, "segmentation": [points.ravel().tolist()]}

    objects = list(map(outlined, scene.truth["annotations"]))
    return Scene(scene.truth | {"annotations": objects}, list(map(outlined, scene.results)))


def write_yolo_shapes(root, scene, shape, point_size=3, extra=""):
    """A dataset and a folder of predictions, with polygons or with poses."""
    ids = sorted(category["id"] for category in scene.truth["categories"])

    def row(record):
        image = files.image_of(scene, record)
        size = np.array([image["width"], image["height"]])
        if shape == "mask":
            numbers = (np.reshape(record["segmentation"][0], (-1, 2)) / size).ravel().tolist()
        else:
            points = np.reshape(record["keypoints"], (-1, 3)) / (*size, 1)
            points = np.where((points[:, 2:] == 0) & (point_size == 2), -0.001, points)[:, :point_size]
            numbers = [*files.laid_out(record["bbox"], "cxcywh-normalized", image), *points.ravel().tolist()]
        return [ids.index(record["category_id"]), *numbers, *([record["score"]] if "score" in record else [])]

    for folder, records in (("labels/val", scene.truth["annotations"]), ("model", scene.results)):
        for image in scene.truth["images"]:
            rows = [row(record) for record in records if record["image_id"] == image["id"]]
            put(root / folder / f"{files.stem(image)}.txt", lines(rows))
    files.write_pictures(root / "images" / "val", scene)
    points = len(scene.results[0].get("keypoints", ())) // 3
    skeleton = f"kpt_shape: [{points}, {point_size}]\n" if shape == "keypoints" else ""
    names = [category["name"] for category in sorted(scene.truth["categories"], key=lambda own: own["id"])]
    return put(root / "data.yaml", f"val: images/val\nnames: {names}\n{skeleton}{extra}"), root / "model"
