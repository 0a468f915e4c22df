"""Write a workload as COCO or LVIS JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from . import outlines, text
from .scenes import Detections, Truth

Fields = dict[str, tuple[str, Any]]
Header = dict[str, Any]


def header(truth: Truth) -> Header:
    """Everything in a ground-truth file but its annotations."""
    images = [
        {"file_name": f"{image:012d}.jpg", "height": height, "width": width, "id": image}
        for image, (width, height) in zip(truth.ids.tolist(), truth.frames.tolist(), strict=True)
    ]
    categories = [{"id": number, "name": name} for number, name in enumerate(truth.names, 1)]
    return {"info": {"description": "synthetic"}, "images": images, "categories": categories}


def federated_header(rng: np.random.Generator, truth: Truth) -> Header:
    """With LVIS's class frequencies, and each image's absent and partly labelled classes."""
    document = header(truth)
    classes = len(truth.names)
    labels = np.split(truth.label + 1, np.searchsorted(truth.image, np.arange(1, len(truth.ids))))
    checked = np.hstack([truth.themes[:, -3:], rng.integers(classes, size=(len(truth.ids), 6))]) + 1
    for image, present, candidates in zip(document["images"], labels, checked.tolist(), strict=True):
        positive = set(present.tolist())
        image["neg_category_ids"] = sorted(set(candidates) - positive)
        image["not_exhaustive_category_ids"] = [label for label in sorted(positive) if rng.random() < 0.07]
    for position, category in enumerate(document["categories"]):
        category["frequency"] = "fcr"[3 * position // classes]
    return document


def annotations(truth: Truth, polygons: bool) -> Fields:
    area = truth.box[:, 2] * truth.box[:, 3]
    return {
        **({"segmentation": ("[[@]]", outlines.ellipses(truth.box))} if polygons else {}),
        "area": ("@", (area * np.pi / 4).round(4) if polygons else area),
        "iscrowd": ("@", truth.crowd.astype(int)),
        "image_id": ("@", truth.ids[truth.image]),
        "bbox": ("[@]", truth.box),
        "category_id": ("@", truth.label + 1),
        "id": ("@", np.arange(1, len(area) + 1)),
    }


def results(truth: Truth, found: Detections) -> Fields:
    return {
        "image_id": ("@", truth.ids[found.image]),
        "category_id": ("@", found.label + 1),
        "bbox": ("[@]", found.box),
        "score": ("@", found.score),
    }


def write_truth(path: Path, document: Header, fields: Fields) -> None:
    with path.open("wb") as file:
        file.write(json.dumps(document).removesuffix("}").encode() + b', "annotations": ')
        text.write_records(file, fields)
        file.write(b"}")


def write_results(path: Path, fields: Fields) -> None:
    with path.open("wb") as file:
        text.write_records(file, fields)


def reorder(path: Path) -> None:
    """Rewrite a file as another exporter might: indented, keys reversed, and with fields that no one asked for."""

    def restyle(record: dict[str, Any]) -> dict[str, Any]:
        extra = {"attributes": {"occluded": False, "note": "a }, { b"}} if "bbox" in record else {}
        return extra | dict(reversed(record.items()))

    document = json.loads(path.read_bytes(), object_hook=restyle)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.JSONEncoder(indent=2).iterencode(document))
