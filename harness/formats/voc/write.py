"""Pascal VOC XML, a file per image. Predictions get a <score>, and rotated boxes roLabelImg's <robndbox>."""

import re
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from harness.core.arrays import Floats
from harness.core.boxes import from_xywh
from harness.core.settings import Reading
from harness.core.table import Table
from harness.formats.files import head_of, is_folder
from harness.formats.folders import scan
from harness.formats.writing import by_image, file_names, require_class_names, require_sizes
from harness.geometry.quads import areas_and_crossings, smallest_rectangles, unturned
from harness.support.atomic import Content
from harness.support.csv_text import number_texts
from harness.support.escaping import printable

OBJECT = (
    "  <object>\n    <name>{}</name>\n    <difficult>{:d}</difficult>\n{}"
    "    <bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>\n{}  </object>\n"
)
TURNED = (
    "    <type>robndbox</type>\n    <robndbox><cx>{}</cx><cy>{}</cy><w>{}</w><h>{}</h><angle>{}</angle></robndbox>\n"
)
RECTANGLE_SHARE = 0.999  # A quad that fills so much of its smallest rectangle is one, but for rounding.
IMAGE = (
    '<?xml version="1.0" encoding="utf-8"?>\n<annotation>\n  <filename>{}</filename>\n'
    "  <size><width>{}</width><height>{}</height><depth>3</depth></size>\n{}</annotation>\n"
)


def _texts(numbers: Floats) -> list[str]:
    """Many VOC readers take whole numbers only, so those have no point."""
    return [text.removesuffix(".0") or "0" for text in number_texts(numbers)]


def _turned(table: Table) -> list[str]:
    """roLabelImg's angles lie between 0 and half a turn."""
    if not table.quads:
        return [""] * len(table)
    box, radians = unturned(smallest_rectangles(table.quads.corners))
    numbers = np.column_stack([box, radians % np.pi]).round(12)
    return list(map(TURNED.format, *map(_texts, numbers.T), strict=True))


def shape_losses(table: Table) -> dict[str, tuple[int, str]]:
    if not table.quads:
        return {}
    corners = table.quads.corners
    own, around = (areas_and_crossings(each)[0] for each in (corners, smallest_rectangles(corners)))
    words = "rotated boxes that are no rectangles: {} become the smallest around them, which changes scores"
    return {"rotated": (int((own < RECTANGLE_SHARE * around).sum()), words)}


def label_files_in(root: Path) -> list[str]:
    names = scan(root).files("xml") if is_folder(root) else []
    return [name for name in names if re.match(r"(<[?!][^>]*>\s*)*<annotation[\s/>]", head_of(root / name))]


def _objects(table: Table, reading: Reading) -> list[str]:
    names = np.array([escape(printable(name)) for name in table.classes.names], object)[table.label]
    scores = (
        [""] * len(table)
        if table.score is None
        else [f"    <score>{text}</score>\n" for text in number_texts(table.score)]
    )
    corners = from_xywh(table.box, "xyxy", reading.voc_pixels or "inclusive").round(10)
    fields = (names, table.difficult.tolist(), scores, *map(_texts, corners.T), _turned(table))
    return list(map(OBJECT.format, *fields, strict=True))


def write(table: Table, reading: Reading) -> dict[str, Content]:
    require_class_names(table, "voc")
    require_sizes(table, "voc", in_fractions=False)
    objects = by_image(table, _objects(table, reading))
    pictures = [escape(printable(name)) for name in table.images.names]
    files = map(IMAGE.format, pictures, *map(_texts, table.images.sizes.T), objects, strict=True)
    return {f"{name}.xml": content for name, content in zip(file_names(table), files, strict=True)}
