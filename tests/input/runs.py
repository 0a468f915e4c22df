"""Synthetic datasets and models of a chosen quality, with the variety of sizes and classes that real ones have."""

from typing import NamedTuple

import numpy as np
from reference.scenes import Scene

SIZES = {
    "photos": [(640, 480), (640, 427), (480, 640), (500, 375), (640, 480), (612, 612), (427, 640), (500, 333)],
    "cameras": [(1920, 1080), (1280, 720), (1024, 768), (800, 1200), (2048, 1536)],
    "video": [(1280, 720)],
}


class Skill(NamedTuple):
    recall: float
    looseness: float  # of a box's edges, as a share of its sides
    accuracy: float  # the share of the objects found that get their own class
    strays: float  # false boxes for each object
    highest_stray: float  # Hits score from 0.2 to 1.


STRONG = Skill(0.92, 0.04, 0.96, 0.5, 0.5)
MIDDLING = Skill(0.65, 0.10, 0.75, 1.5, 0.8)
WEAK = Skill(0.3, 0.22, 0.4, 3, 1)


def _box(rng, size, sides):
    extent = np.minimum(np.exp(rng.uniform(*np.log(sides)) + rng.normal(0, 0.25, 2)) * min(size), size)
    return np.concatenate([rng.uniform(0, 1, 2) * (size - extent), extent])


def _near(rng, box, size, looseness):
    corners = np.concatenate([box[:2], box[:2] + box[2:]]) + rng.normal(0, looseness, 4) * np.tile(box[2:], 2)
    low, high = np.sort(np.clip(corners.reshape(2, 2), 0, size), axis=0)
    return np.concatenate([low, np.maximum(high - low, 1)])


def make_run(rng, skill, images=40, objects=4, classes=6, sizes="photos", sides=(0.05, 0.6)):
    """`sides` bounds an object's side as a share of its image's. The commonest class has four times the rarest's."""
    frequency = rng.permutation(np.linspace(1, 4, classes))
    ids, frequency = np.arange(1, classes + 1), frequency / frequency.sum()
    truth = {"images": [], "annotations": [], "categories": [{"id": int(k), "name": f"class{k:02d}"} for k in ids]}
    results = []

    def add(records, image, label, box, **fields):
        records.append({"image_id": image, "category_id": int(label), "bbox": box.tolist(), **fields})

    for image in range(1, images + 1):
        width, height = size = SIZES[sizes][rng.integers(len(SIZES[sizes]))]
        truth["images"].append({"id": image, "file_name": f"{image:06d}.jpg", "width": width, "height": height})
        size, count = np.array(size), rng.integers(1, 2 * objects)
        for label in rng.choice(ids, count, p=frequency):
            box, number = _box(rng, size, sides), len(truth["annotations"]) + 1
            add(truth["annotations"], image, label, box, id=number, area=box[2] * box[3], iscrowd=0)
            for chance, highest in ((skill.recall, 1), (skill.recall / 5, 0.6)):
                if rng.random() < chance:
                    named = label if rng.random() < skill.accuracy else rng.choice(ids, p=frequency)
                    add(results, image, named, _near(rng, box, size, skill.looseness), score=rng.uniform(0.2, highest))
        for label in rng.choice(ids, rng.poisson(skill.strays * count), p=frequency):
            add(results, image, label, _box(rng, size, sides), score=rng.uniform(0.1, 1) ** 2 * skill.highest_stray)
    return Scene(truth, results)
