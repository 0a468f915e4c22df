"""CVAT for images: one XML file with boxes, which may be rotated, and polygons in continuous pixels."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree

from harness.core.arrays import Floats, factorize
from harness.core.boxes import is_normalized, to_xywh
from harness.core.flags import CROWD, DIFFICULT, IGNORE, OUTLINED
from harness.core.names import clean_name
from harness.core.settings import Reading
from harness.core.shapes import Masks
from harness.core.table import Classes, Images, Source, Table
from harness.findings import Finding, InputError, counted, note, warning
from harness.formats import files
from harness.formats.build import known_sizes, left_out, malformed
from harness.formats.cells import as_verdict
from harness.formats.folders import Folder
from harness.formats.splits import on_images_of_split
from harness.formats.xml_parsing import new_parser, parse_xml
from harness.geometry.quads import turned
from harness.support import limits

FLAG_ATTRIBUTES = {"difficult": DIFFICULT, "iscrowd": CROWD, "is_crowd": CROWD, "ignore": IGNORE}

NO_POINTS = np.empty((0, 2))
WITH_AREA = ("ellipse", "cuboid", "skeleton")  # A detection of one of these counts as false.


def read(path: Path, reading: Reading) -> Table:
    root = parse_xml(files.read_bytes(path, 16 * limits.RECORD_BYTES), str(path), new_parser(), reading.encoding)
    if root.find("track") is not None:
        raise InputError.of("unknown-format", f"{path} is CVAT for video. Export it as CVAT for images, or as COCO.")
    images = root.findall("image")
    shapes = [
        (row, shape) for row, image in enumerate(images) for shape in image.iterchildren("box", "polygon", "mask")
    ]
    declared = [clean_name(name.text or "") for name in root.iterfind("meta//labels/label/name")]
    corners, polygons, angles, scores, flags, names = [], [], [], [], [], []
    for _, shape in shapes:
        attributes = {(item.get("name") or "").lower(): item.text or "" for item in shape.iterchildren("attribute")}
        try:
            names.append(clean_name(shape.attrib["label"]))
            polygons.append(_polygon(shape))
            corners.append(_corners(shape, polygons[-1]))
            angles.append(float(shape.get("rotation", 0)) if shape.tag == "box" else 0.0)
            scores.append(float(attributes.get("score") or attributes.get("confidence") or shape.get("score") or "nan"))
        except KeyError, ValueError:
            problem = f"a <{shape.tag!s}> without a label, or without numbers for its coordinates or score"
            raise malformed(f"{path} line {shape.sourceline}", problem) from None
        flags.append(
            sum({bit for key, bit in FLAG_ATTRIBUTES.items() if key in attributes and as_verdict(attributes[key])})
        )
    classes, label = factorize([*(declared or sorted(names)), *names])
    layout, numbers = reading.box or "xyxy", np.array(corners, np.float64).reshape(-1, 4)
    table = Table(
        Images(
            [image.get("name") or image.get("id") or "" for image in images],
            known_sizes([image.get("width") for image in images], [image.get("height") for image in images]),
        ),
        Classes(classes, declared=bool(declared)),
        np.array([row for row, _ in shapes], np.int32),
        label[len(label) - len(names) :],
        to_xywh(numbers, layout),
        np.array(flags, np.uint8),
        Source(str(path), "cvat", layout, lines=np.array([shape.sourceline for _, shape in shapes])),
        score=None if np.isnan(scores).all() else np.array(scores),
        normalized=is_normalized(layout),
        findings=tuple(_left_out(path, images, shapes)),
    )
    table = turned(table, np.array(angles), reading.angle or "degrees-clockwise", numbers if layout == "xyxy" else None)
    if (lengths := np.array([own.size for own in polygons], np.int64)).any():
        masks = {"mask": Masks.of_polygons(np.concatenate(polygons).ravel(), lengths)} if reading.shapes else {}
        table = replace(table, flags=table.flags | (lengths > 0) * np.uint8(OUTLINED), shapes={**table.shapes, **masks})
    return on_images_of_split(table, [image.get("subset") or "default" for image in images], reading)


def _left_out(path: Path, images: list[etree._Element], shapes: list[tuple[int, etree._Element]]) -> Iterator[Finding]:
    others = [shape.tag for image in images for shape in image.iterchildren(*WITH_AREA, "points", "polyline")]
    if others:
        message = f"{path}: {counted(len(others), 'shape')} left out: only boxes, polygons and masks are read."
        yield (warning if set(others).intersection(WITH_AREA) else note)("shapes-skipped", message, len(others))
    groups = Counter(
        (row, shape.get("label"), group) for row, shape in shapes if (group := shape.get("group_id", "0")) != "0"
    )
    if parts := sum(count for count in groups.values() if count > 1):
        yield left_out(str(path), "`group_id`", parts, "each part is an object. CVAT's COCO export joins them")


def _polygon(shape: etree._Element) -> Floats:
    """Its points, of which another shape has none."""
    if shape.tag != "polygon":
        return NO_POINTS
    points = shape.attrib["points"].split(";")
    return np.array([list(map(float, point.split(","))) for point in points]).reshape(len(points), 2)


def _corners(shape: etree._Element, polygon: Floats) -> list[float]:
    """The box around a shape, before any rotation."""
    if len(polygon):
        return [*polygon.min(axis=0).tolist(), *polygon.max(axis=0).tolist()]
    if shape.tag == "mask":
        left, top, width, height = (float(shape.attrib[key]) for key in ("left", "top", "width", "height"))
        return [left, top, left + width, top + height]
    return [float(shape.attrib[key]) for key in ("xtl", "ytl", "xbr", "ybr")]


def read_export(folder: Folder, reading: Reading) -> Table:
    """An unpacked export, whose one XML file lies among the pictures."""
    return read(folder.root / folder.files("xml")[0], reading)
