"""Seeded random scenes: COCO ground truth, and the results of a plausible model on it.

With every switch off a scene is clean and free of ties. Boxes lie inside their image, `area` is `w * h`, ids count
from 1, every class has objects and scores lie in (0.01, 1). Most detections sit on an object; the rest are loose boxes,
duplicates, wrong classes and strays. Some objects overlap a neighbour of their class, so matching rules differ on them.
"""

import math
import random
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pycocotools import mask as mask_api

GRID = 8
BAND_EDGE_SIZES = [(32, 32), (16, 64), (96, 96), (72, 128)]


class Scene(NamedTuple):
    """A COCO ground-truth dict and a COCO results list, both ready for `json.dumps`."""

    truth: dict
    results: list[dict]


@dataclass(frozen=True)
class Switches:
    """What a scene holds; the keyword arguments of `make_scene`."""

    images: int = 8
    classes: int = 3
    objects: int = 4  # per image on average, before neighbours and crowds
    tied_scores: bool = False  # scores to one decimal
    tied_ious: bool = False  # integer boxes on a grid, duplicate objects, IoUs exactly on thresholds
    crowds: bool = False  # large regions, and crowds that nearly cover an ordinary object
    empties: bool = False  # adds images and classes with no objects, no detections, or neither
    band_edges: bool = False  # objects and detections of area exactly 32² and 96²
    flood: int = 0  # this many more detections in one image and class; the very lowest scores there are hits
    shuffled: bool = False  # sparse ids, and every list in random order
    masks: bool = False  # objects get polygons or RLE and their mask's area; results get compressed RLE
    keypoints: int = 0  # points per object; some objects have none labelled
    lvis: bool = False  # negative and non-exhaustive classes, frequencies, and a few objects with `ignore`


def make_scene(seed: int, **switches) -> Scene:
    """Draw a scene. The same seed and `Switches` always give the same one."""
    return _Painter(random.Random(seed), Switches(**switches)).paint()


def without(records: list[dict], *keys: str) -> list[dict]:
    """Copies of the records with those keys left out."""
    return [{key: value for key, value in record.items() if key not in keys} for record in records]


def class_names(truth: dict) -> dict[int, str]:
    """Category id to name, by ascending id."""
    return dict(sorted((category["id"], category["name"]) for category in truth["categories"]))


class _Shape(NamedTuple):
    """An object's outline and pose as fractions of its box, so that a detection can carry them in another box."""

    outline: list[list[tuple[float, float]]]
    pose: list[tuple[float, float]]


class _Painter:
    def __init__(self, rng, switches):
        self.rng, self.on = rng, switches
        self.annotations, self.results = [], []

    def paint(self):
        on, rng = self.on, self.rng
        spare = 3 if on.empties else 0
        images = [self.image(image_id) for image_id in self.ids(on.images + spare)]
        categories = [{"id": id_, "name": f"class{k:02d}"} for k, id_ in enumerate(self.ids(on.classes + spare))]
        self.classes = [category["id"] for category in categories[: on.classes]]

        for k, category in enumerate(self.classes):
            self.populate(images[k % on.images], category)
        for image in images[: on.images]:
            for _ in range(rng.randint(1, 2 * on.objects - 1)):
                self.populate(image, rng.choice(self.classes))
            for _ in range(rng.randint(0, 2)):
                self.stray(image, rng.choice(self.classes))
            if on.crowds and (image is images[0] or rng.random() < 0.5):
                self.crowd_region(image, rng.choice(self.classes))
        if on.flood:
            self.flood(rng.choice(images[: on.images]), rng.choice(self.classes))
        if on.empties:
            self.add_object(images[-3], self.classes[0], self.box(images[-3]), self.shape())
            self.stray(images[-2], self.classes[0])
            self.add_object(images[0], categories[-3]["id"], self.box(images[0]), self.shape())
            self.stray(images[0], categories[-2]["id"])

        if on.keypoints:
            for category in categories:
                category["keypoints"] = [f"point{k}" for k in range(on.keypoints)]
        if on.lvis:
            self.federate(images, categories)
        if on.shuffled:
            for records in (images, categories, self.annotations, self.results):
                rng.shuffle(records)
        for annotation, annotation_id in zip(self.annotations, self.ids(len(self.annotations)), strict=True):
            annotation["id"] = annotation_id
        return Scene({"images": images, "categories": categories, "annotations": self.annotations}, self.results)

    def ids(self, count):
        return self.rng.sample(range(1, 20 * count), count) if self.on.shuffled else list(range(1, count + 1))

    def image(self, image_id):
        width, height = self.rng.choice([(320, 240), (256, 352), (400, 304)])
        return {"id": image_id, "file_name": f"{image_id:06d}.jpg", "width": width, "height": height}

    # What happens in an image

    def populate(self, image, category):
        """An object, perhaps with a close neighbour, and what the model makes of them."""
        rng, shape = self.rng, self.shape()
        box = self.box(image)
        boxes = [box]
        if self.on.tied_ious and rng.random() < 0.15:
            boxes.append(box)
        elif self.on.tied_ious and rng.random() < 0.3:
            # A detection midway has the same IoU with both, and its choice decides what later ones can take.
            boxes.append(_inside(image, [box[0] + GRID, *box[1:]]))
            self.add_result(image, category, _inside(image, [box[0] + GRID // 2, *box[1:]]), shape, self.score(0.7, 1))
        elif rng.random() < 0.25:
            boxes.append(self.near(image, box, 0.12))
        for placed in boxes:
            self.add_object(image, category, placed, shape)
            self.detect(image, category, placed, shape)
        if self.on.crowds and rng.random() < 0.2:
            self.add_object(image, category, self.near(image, box, 0.1), shape, crowd=True)

    def detect(self, image, category, box, shape):
        rng = self.rng
        if rng.random() < 0.8:
            self.add_result(image, category, self.near(image, box, rng.uniform(0.01, 0.12)), shape, self.score(0.3, 1))
        if rng.random() < 0.25:
            self.add_result(image, category, self.near(image, box, 0.08), shape, self.score(0.02, 0.9))
        if rng.random() < 0.15:
            self.add_result(image, category, self.near(image, box, 0.3), shape, self.score(0.02, 0.8))
        if rng.random() < 0.2:
            loose = self.near(image, box, rng.choice([0.05, 0.3]))
            self.add_result(image, rng.choice(self.classes), loose, shape, self.score(0.02, 0.7))

    def stray(self, image, category):
        self.add_result(image, category, self.box(image), self.shape(), self.score(0.02, 0.7))

    def crowd_region(self, image, category):
        rng = self.rng
        x, y, width, height = region = self.box(image, (160, 128))
        self.add_object(image, category, region, self.shape(), crowd=True)
        for _ in range(rng.randint(0, 3)):
            part = [x + rng.uniform(0, width - 16), y + rng.uniform(0, height - 16), 40, 32]
            self.add_result(image, category, self.near(image, part, 0.1), self.shape(), self.score(0.1, 0.9))

    def flood(self, image, category):
        targets = [(self.box(image), self.shape()) for _ in range(20)]
        for box, shape in targets:
            self.add_object(image, category, box, shape)
        for _ in range(self.on.flood - 3):
            box, shape = self.rng.choice(targets[3:])
            self.add_result(image, category, self.near(image, box, 0.12), shape, self.score(0.02, 1))
        for box, shape in targets[:3]:
            self.add_result(image, category, self.near(image, box, 0.02), shape, self.score(0.011, 0.019))

    def federate(self, images, categories):
        rng = self.rng
        for k, category in enumerate(categories):
            category["frequency"] = "fcr"[k % 3]
        for image in images:
            present = sorted({a["category_id"] for a in self.annotations if a["image_id"] == image["id"]})
            absent = [category["id"] for category in categories if category["id"] not in present]
            image["neg_category_ids"] = [category for category in absent if rng.random() < 0.5]
            image["not_exhaustive_category_ids"] = [category for category in present if rng.random() < 0.25]
        for annotation in self.annotations:
            if rng.random() < 0.08:
                annotation["ignore"] = 1

    # Geometry and scores

    def box(self, image, size=None):
        rng, whole = self.rng, self.on.tied_ious
        if size is None and self.on.band_edges and rng.random() < 0.5:
            size, whole = rng.choice(BAND_EDGE_SIZES), True
        if size is None:
            side = math.exp(rng.uniform(math.log(16), math.log(150)))
            size = [side * rng.uniform(0.75, 1.3) for _ in range(2)]
            if whole:
                size = [GRID * round(length / GRID) for length in size]
        corner = [rng.uniform(0, image["width"] - size[0]), rng.uniform(0, image["height"] - size[1])]
        return [GRID * int(value / GRID) for value in corner] + list(size) if whole else corner + list(size)

    def near(self, image, box, spread):
        """A box like `box`, off by about `spread` of its size."""
        rng = self.rng
        x, y, width, height = box
        if self.on.tied_ious and rng.random() < 0.3:
            return _inside(image, [int(x), int(y), width, int(height * rng.choice([0.5, 0.75, 1]))])
        moved = [
            x + rng.gauss(0, spread) * width,
            y + rng.gauss(0, spread) * height,
            width * math.exp(rng.gauss(0, spread)),
            height * math.exp(rng.gauss(0, spread)),
        ]
        if self.on.band_edges and width * height in (32**2, 96**2) and rng.random() < 0.5:
            moved[2:] = width, height
        if self.on.tied_ious:
            moved = [2 * round(value / 2) for value in moved]
        return _inside(image, moved)

    def score(self, low, high):
        score = self.rng.uniform(low, high)
        return max(round(score, 1), 0.015) if self.on.tied_scores else score

    def shape(self):
        rng = self.rng
        if self.on.tied_ious:
            outline = [[(0, 0), (1, 0), (1, 1), (0, 1)]]
        elif rng.random() < 0.2:
            outline = [[(0, 0), (0.45, 0.1), (0.4, 1), (0, 0.9)], [(0.55, 0), (1, 0.1), (1, 1), (0.6, 0.8)]]
        else:
            spokes = [(k * math.tau / 9, rng.uniform(0.35, 0.5)) for k in range(9)]
            outline = [[(0.5 + r * math.cos(angle), 0.5 + r * math.sin(angle)) for angle, r in spokes]]
        return _Shape(outline, [(rng.random(), rng.random()) for _ in range(self.on.keypoints)])

    # Records

    def add_object(self, image, category, box, shape, crowd=False):
        rng = self.rng
        area = box[2] * box[3]
        record = {"image_id": image["id"], "category_id": category, "bbox": list(box), "iscrowd": int(crowd)}
        if self.on.masks:
            polygons = _polygons(shape, box)
            rle = encode_polygons(polygons, image)
            record["segmentation"] = _uncompressed(rle) if crowd else rle if rng.random() < 0.2 else polygons
            area = float(mask_api.area(rle))
        if self.on.band_edges:
            # The stored area decides an object's band, whatever its box says.
            edges = [edge for edge in (32**2, 96**2) if edge <= box[2] * box[3] <= 1.5 * edge]
            area = edges[0] if edges else area
        record["area"] = area
        if self.on.keypoints:
            unlabelled = crowd or rng.random() < 0.1
            flags = [0 if unlabelled else rng.choice([0, 1, 2, 2]) for _ in shape.pose]
            points = zip(_placed(shape.pose, box), flags, strict=True)
            record["keypoints"] = [n for (x, y), v in points for n in ((round(x), round(y), v) if v else (0, 0, 0))]
            record["num_keypoints"] = sum(flag > 0 for flag in flags)
        self.annotations.append(record)

    def add_result(self, image, category, box, shape, score):
        record = {"image_id": image["id"], "category_id": category, "bbox": list(box), "score": score}
        if self.on.masks:
            record["segmentation"] = encode_polygons(_polygons(shape, box), image)
        if self.on.keypoints:
            record["keypoints"] = [n for x, y in _placed(shape.pose, box) for n in (x, y, 1)]
        self.results.append(record)


def encode_polygons(polygons: list[list[float]], image: dict) -> dict:
    """The compressed RLE of COCO polygons, as a results file holds it."""
    rle = mask_api.merge(mask_api.frPyObjects(polygons, image["height"], image["width"]))
    return {"size": [image["height"], image["width"]], "counts": rle["counts"].decode()}


def _inside(image, box):
    """The box moved, and shrunk only if it must be, to lie in the image."""
    x, y, width, height = box
    width, height = min(max(width, 2), image["width"]), min(max(height, 2), image["height"])
    return [min(max(x, 0), image["width"] - width), min(max(y, 0), image["height"] - height), width, height]


def _placed(points, box):
    return [(box[0] + u * box[2], box[1] + v * box[3]) for u, v in points]


def _polygons(shape, box):
    return [[round(float(n), 2) for point in _placed(part, box) for n in point] for part in shape.outline]


def _uncompressed(rle):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools' own, under NumPy 2
        pixels = mask_api.decode(rle).ravel(order="F")
    changes = np.flatnonzero(np.diff(pixels, prepend=0))
    return {"size": rle["size"], "counts": np.diff([0, *changes, pixels.size]).tolist()}
