"""CVAT for images: one XML file with boxes and polygons in continuous pixels."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from lxml import etree

from harness.core.arrays import factorize
from harness.core.boxes import is_normalized, to_xywh
from harness.core.flags import CROWD, DIFFICULT, IGNORE
from harness.core.names import clean_name
from harness.core.settings import Reading
from harness.core.table import Classes, Images, Source, Table
from harness.findings import Finding, InputError, counted, note, warning
from harness.formats import files
from harness.formats.build import known_sizes, left_out, malformed
from harness.formats.cells import as_verdict
from harness.formats.folders import Folder
from harness.formats.splits import on_images_of_split
from harness.formats.xml_parsing import new_parser, parse_xml
from harness.support import limits

FLAG_ATTRIBUTES = {"difficult": DIFFICULT, "iscrowd": CROWD, "is_crowd": CROWD, "ignore": IGNORE}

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
    corners, scores, flags, names = [], [], [], []
    for _, shape in shapes:
        attributes = {(item.get("name") or "").lower(): item.text or "" for item in shape.iterchildren("attribute")}
        try:
            names.append(clean_name(shape.attrib["label"]))
            corners.append(_corners(shape))
            scores.append(float(attributes.get("score") or attributes.get("confidence") or shape.get("score") or "nan"))
        except KeyError, ValueError:
            problem = f"a <{shape.tag!s}> without a label, or without numbers for its coordinates or score"
            raise malformed(f"{path} line {shape.sourceline}", problem) from None
        flags.append(
            sum({bit for key, bit in FLAG_ATTRIBUTES.items() if key in attributes and as_verdict(attributes[key])})
        )
    classes, label = factorize([*(declared or sorted(names)), *names])
    layout = reading.box or "xyxy"
    table = Table(
        Images(
            [image.get("name") or image.get("id") or "" for image in images],
            known_sizes([image.get("width") for image in images], [image.get("height") for image in images]),
        ),
        Classes(classes, declared=bool(declared)),
        np.array([row for row, _ in shapes], np.int32),
        label[len(label) - len(names) :],
        to_xywh(np.array(corners, np.float64).reshape(-1, 4), layout),
        np.array(flags, np.uint8),
        Source(str(path), "cvat", layout, lines=np.array([shape.sourceline for _, shape in shapes])),
        score=None if np.isnan(scores).all() else np.array(scores),
        normalized=is_normalized(layout),
        findings=tuple(_left_out(path, images, shapes)),
    )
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


def _corners(shape: etree._Element) -> list[float]:
    """The upright box around a shape."""
    if shape.tag == "polygon":
        xs, ys = zip(*(map(float, point.split(",")) for point in shape.attrib["points"].split(";")), strict=True)
        return [float(np.min(xs)), float(np.min(ys)), float(np.max(xs)), float(np.max(ys))]
    if shape.tag == "mask":
        left, top, width, height = (float(shape.attrib[key]) for key in ("left", "top", "width", "height"))
        return [left, top, left + width, top + height]
    left, top, right, bottom = (float(shape.attrib[key]) for key in ("xtl", "ytl", "xbr", "ybr"))
    if not (angle := math.radians(float(shape.get("rotation", 0)))):
        return [left, top, right, bottom]
    cos, sin, width, height = abs(math.cos(angle)), abs(math.sin(angle)), right - left, bottom - top
    grow_x, grow_y = (width * cos + height * sin - width) / 2, (width * sin + height * cos - height) / 2
    return [left - grow_x, top - grow_y, right + grow_x, bottom + grow_y]


def read_export(folder: Folder, reading: Reading) -> Table:
    """An unpacked export, whose one XML file lies among the pictures."""
    return read(folder.root / folder.files("xml")[0], reading)
