"""Write scenes in each format. This shares no code with the harness, so the demo is a fair test of its readers."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .scenes import CLASSES, Box, Scene

XML = """\
<annotation>
  <filename>{scene.file_name}</filename>
  <size><width>{scene.width}</width><height>{scene.height}</height><depth>3</depth></size>
{objects}</annotation>
"""
XML_OBJECT = """\
  <object>
    <name>{}</name>
    <difficult>0</difficult>
    <bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>
  </object>
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def json_list(records: Iterable[dict[str, Any]]) -> str:
    """A record a line, so that the file reads well."""
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]"


def coco_truth(path: Path, scenes: list[Scene]) -> None:
    objects = [(scene, thing) for scene in scenes for thing in scene.things]
    images = json_list(
        {"id": scene.id, "file_name": scene.file_name, "width": scene.width, "height": scene.height} for scene in scenes
    )
    categories = json_list({"id": number, "name": name} for number, name in enumerate(CLASSES, 1))
    annotations = json_list(
        {
            "id": number,
            "image_id": scene.id,
            "category_id": thing.label + 1,
            "bbox": thing.box,
            "area": thing.box[2] * thing.box[3],
            "iscrowd": 0,
        }
        for number, (scene, thing) in enumerate(objects, 1)
    )
    info = json.dumps({"description": "Synthetic shapes, drawn by datasets/draw_demo.py"})
    write(
        path, f'{{"info": {info},\n"categories": {categories},\n"images": {images},\n"annotations": {annotations}}}\n'
    )


def coco_results(path: Path, scenes: list[Scene]) -> None:
    records = (
        {"image_id": scene.id, "category_id": thing.label + 1, "bbox": thing.box, "score": thing.score}
        for scene in scenes
        for thing in scene.things
    )
    write(path, json_list(records) + "\n")


def corners(box: Box) -> list[float]:
    """VOC's are 1-based and inclusive."""
    x, y, w, h = box
    return [round(value, 2) for value in (x + 1, y + 1, x + w, y + h)]


def voc_truth(folder: Path, scenes: list[Scene]) -> None:
    for scene in scenes:
        objects = "".join(XML_OBJECT.format(CLASSES[thing.label], *corners(thing.box)) for thing in scene.things)
        write(folder / f"{scene.stem}.xml", XML.format(scene=scene, objects=objects))


def row(*fields: object) -> str:
    return " ".join(map(str, fields)) + "\n"


def voc_results(folder: Path, scenes: list[Scene]) -> None:
    for label, name in enumerate(CLASSES):
        rows = (
            row(scene.stem, thing.score, *corners(thing.box))
            for scene in scenes
            for thing in scene.things
            if thing.label == label
        )
        write(folder / f"comp4_det_val_{name}.txt", "".join(rows))


def fractions(box: Box, scene: Scene) -> list[float]:
    x, y, w, h = box
    return [(x + w / 2) / scene.width, (y + h / 2) / scene.height, w / scene.width, h / scene.height]


def yolo_truth(folder: Path, scenes: list[Scene]) -> None:
    names = "".join(f"  {label}: {name}\n" for label, name in enumerate(CLASSES))
    write(folder / "data.yaml", f"# Synthetic shapes, drawn by datasets/draw_demo.py\nval: images/val\nnames:\n{names}")
    for scene in scenes:
        rows = (row(thing.label, *fractions(thing.box, scene)) for thing in scene.things)
        write(folder / "labels" / "val" / f"{scene.stem}.txt", "".join(rows))


def yolo_results(folder: Path, scenes: list[Scene]) -> None:
    for scene in scenes:
        # Six significant digits, as Ultralytics writes them.
        rows = (
            row(thing.label, *(f"{value:g}" for value in fractions(thing.box, scene)), thing.score)
            for thing in scene.things
        )
        write(folder / f"{scene.stem}.txt", "".join(rows))
