"""Write a workload as VOC and as YOLO folders, each beside the same data converted to COCO JSON for the peers."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from . import coco, text
from .scenes import FRAMES, Boxes, Detections, Truth

XML_HEAD = """<annotation>
\t<folder>synthetic</folder>
\t<filename>{stem}.jpg</filename>
\t<size>
\t\t<width>{width}</width>
\t\t<height>{height}</height>
\t\t<depth>3</depth>
\t</size>
\t<segmented>0</segmented>
"""
XML_OBJECT = """\t<object>
\t\t<name>@</name>
\t\t<pose>Unspecified</pose>
\t\t<truncated>0</truncated>
\t\t<difficult>0</difficult>
\t\t<bndbox>
\t\t\t<xmin>@</xmin>
\t\t\t<ymin>@</ymin>
\t\t\t<xmax>@</xmax>
\t\t\t<ymax>@</ymax>
\t\t</bndbox>
\t</object>
"""


def stems(truth: Truth) -> list[str]:
    return [f"{image:012d}" for image in truth.ids.tolist()]


def made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def in_whole_pixels(truth: Truth) -> Truth:
    box = truth.box.round()
    # On a size band's very edge, the last bit of a format's arithmetic would choose the band.
    box[np.isin(box[:, 2] * box[:, 3], (32**2, 96**2)), 2] += 1
    return replace(truth, box=box)


def corners(box: np.ndarray) -> np.ndarray:
    """VOC's are 1-based and inclusive."""
    return np.hstack([box[:, :2] + 1, box[:, :2] + box[:, 2:]]).round(6)


def write_voc(folder: Path, truth: Truth, models: list[Detections]) -> None:
    names, images = np.array(truth.names), np.array(stems(truth))
    annotations = made(folder / "Annotations")
    objects = text.fill(XML_OBJECT, names[truth.label], *corners(truth.box).T)
    bodies = text.grouped(objects, truth.image, len(images))
    for stem, (width, height), body in zip(images, truth.frames, bodies, strict=True):
        head = XML_HEAD.format(stem=stem, width=width, height=height)
        (annotations / f"{stem}.xml").write_bytes(head.encode() + body + b"</annotation>\n")
    coco.write_truth(folder / "truth.json", coco.header(truth), coco.annotations(truth, polygons=False))

    for model, exact in enumerate(models):
        found = replace(exact, box=exact.box.round(6), score=exact.score.round(6))  # darknet writes six decimals
        rows = text.fill("@ @ @\n", images[found.image], found.score, corners(found.box), separator=" ")
        results = made(folder / f"model{model}")
        for name, body in zip(names, text.grouped(rows, found.label, len(names)), strict=True):
            (results / f"comp4_det_test_{name}.txt").write_bytes(body)
        coco.write_results(folder / f"model{model}.json", coco.results(truth, found))


def write_labels(folder: Path, truth: Truth, boxes: Boxes, *scores: np.ndarray) -> np.ndarray:
    """Write one YOLO file an image, and return the pixel boxes that its rounded fractions stand for."""
    frames = np.tile(truth.frames[boxes.image], 2)
    unit = (np.hstack([boxes.box[:, :2] + boxes.box[:, 2:] / 2, boxes.box[:, 2:]]) / frames).round(6)
    rows = text.fill("@ @\n", boxes.label, np.column_stack([unit, *scores]), separator=" ")
    made(folder)
    for stem, body in zip(stems(truth), text.grouped(rows, boxes.image, len(truth.ids)), strict=True):
        (folder / f"{stem}.txt").write_bytes(body)
    return np.hstack([unit[:, :2] - unit[:, 2:] / 2, unit[:, 2:]]) * frames


def blank_picture(width: int, height: int) -> bytes:
    file = io.BytesIO()
    Image.new("L", (width, height)).save(file, "JPEG", optimize=True)
    return file.getvalue()


def write_yolo(folder: Path, truth: Truth, models: list[Detections]) -> None:
    # YOLO keeps sizes only in the pictures, so reading their headers is part of the job.
    blanks = {(width, height): blank_picture(width, height) for width, height in FRAMES.tolist()}
    pictures = made(folder / "images" / "val")
    for stem, (width, height) in zip(stems(truth), truth.frames.tolist(), strict=True):
        (pictures / f"{stem}.jpg").write_bytes(blanks[width, height])
    (folder / "data.yaml").write_text(f"val: images/val\nnames: [{', '.join(truth.names)}]\n", encoding="utf-8")
    written = replace(truth, box=write_labels(folder / "labels" / "val", truth, truth))
    coco.write_truth(folder / "truth.json", coco.header(truth), coco.annotations(written, polygons=False))

    for model, found in enumerate(models):
        score = found.score.round(6)
        box = write_labels(folder / f"model{model}", truth, found, score)
        # A converter would not write the noise of its own arithmetic; fewer digits are quicker for the peers.
        converted = replace(found, box=box.round(7), score=score)
        coco.write_results(folder / f"model{model}.json", coco.results(truth, converted))
