"""Named columns to a table. CSV files, DataFrames and arrays all arrive here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.arrays import Array, Floats, Ints, factorize
from harness.core.boxes import as_fractions, is_normalized, to_xywh
from harness.core.flags import CROWD, DIFFICULT
from harness.core.names import Id, as_id, class_number, clean_name
from harness.core.options import Layout
from harness.core.settings import Reading
from harness.core.table import AREA, Classes, Images, Source, Table
from harness.findings import quoted
from harness.formats.build import classes_of_labels, distinct_names, known_sizes, malformed
from harness.support.frozen import frozen

# What each column may be called, without case, spaces or underscores; earlier names win.
NAMES = {
    "image": ("image", "filename", "imagename", "imagepath", "filepath", "file", "path", "img", "frame"),
    "image_id": ("imageid", "imgid"),
    "class": ("class", "classname", "label", "labelname", "category", "categoryname", "name", "cls"),
    "class_name": ("classname", "labelname", "categoryname", "name", "label"),  # beside a class that is a number
    "category_id": ("categoryid",),
    "class_id": ("classid", "labelid"),
    "score": ("score", "confidence", "conf", "probability", "prob", "scores", "confidencescore", "detectionscore"),
    "image_width": ("imagewidth", "imgwidth"),
    "image_height": ("imageheight", "imgheight"),
    "area": ("area",),
    "crowd": ("crowd", "iscrowd", "isgroupof"),
    "difficult": ("difficult",),
}
_WIDTH, _HEIGHT = ("width", "w", "bboxwidth", "bboxw"), ("height", "h", "bboxheight", "bboxh")
_LEFT, _TOP = ("xmin", "x1", "left", "xtl", "x", "bboxx"), ("ymin", "y1", "top", "ytl", "y", "bboxy")
BOX_NAMES: dict[Layout, tuple[tuple[str, ...], ...]] = {
    "xyxy": (_LEFT, _TOP, ("xmax", "x2", "right", "xbr"), ("ymax", "y2", "bottom", "ybr")),
    "xywh": (_LEFT, _TOP, _WIDTH, _HEIGHT),
    "cxcywh": (
        ("cx", "xc", "xcenter", "centerx", "xcentre"),
        ("cy", "yc", "ycenter", "centery", "ycentre"),
        _WIDTH,
        _HEIGHT,
    ),
}
BOX_FIELDS = ("box0", "box1", "box2", "box3")
KEY_FIELDS = ("image", "image_id", "class", "class_name", "category_id", "class_id")
EXPECTED = "columns for the image, the class and the box, such as image, class, xmin, ymin, xmax, ymax, score"

Keyed = tuple[list[Any], Ints]  # distinct values, and each row's place among them; -1 for a blank


@frozen
class Header:
    places: dict[str, int]  # each field's column
    layout: Layout
    is_open_images: bool


def plain_heading(heading: object) -> str:
    return re.sub(r"(?i)[(\[](?:px|pixels?)[)\]]|[\W_]", "", str(heading)).lower()


def recognize(headings: Iterable[object]) -> Header | None:
    plain = [plain_heading(heading) for heading in headings]

    def place(names: Sequence[str]) -> int | None:
        return next((plain.index(name) for name in names if name in plain), None)

    for layout, box_names in BOX_NAMES.items():
        names = NAMES | dict(zip(BOX_FIELDS, box_names, strict=True))
        if layout == "xyxy":  # Beside corners, width and height are the image's.
            names |= {
                "image_width": (*NAMES["image_width"], "width"),
                "image_height": (*NAMES["image_height"], "height"),
            }
        places = {field: column for field, choices in names.items() if (column := place(choices)) is not None}
        if places.get("class_name") == places.get("class"):
            places.pop("class_name", None)
        has_keys = places.keys() & {"image", "image_id"} and places.keys() & {"class", "category_id", "class_id"}
        if has_keys and places.keys() >= set(BOX_FIELDS):
            is_open_images = {"imageid", "labelname"} <= set(plain)
            return Header(places, as_fractions(layout) if is_open_images else layout, is_open_images)
    return None


def assemble(keys: dict[str, Keyed], numbers: dict[str, Array], box: Floats, source: Source, reading: Reading) -> Table:
    """`source.box` is the layout of `box`. A row with neither class nor box only says that its image exists."""
    _check_agreement(keys, source)
    images, image = _images(keys, numbers)
    classes, label = _classes(keys)
    flags = np.zeros(len(box), np.uint8)
    for name, bit in (("crowd", CROWD), ("difficult", DIFFICULT)):
        if name in numbers:
            flags[numbers[name] > 0] |= bit
    score, area = (
        np.ascontiguousarray(numbers[name], np.float64) if name in numbers else None for name in ("score", "area")
    )
    table = Table(
        images,
        classes,
        image,
        label,
        to_xywh(box, source.box),
        flags,
        source,
        score=score,
        attributes={} if area is None else {AREA: area},
        normalized=is_normalized(source.box),
    )
    if len(blank := np.flatnonzero((image < 0) | (label < 0))):
        if len(boxed := blank[~np.isnan(box[blank]).all(axis=1)]):
            raise malformed(table.locate(boxed), f"a box without {'an image' if image[boxed[0]] < 0 else 'a class'}")
        table = table.take((image >= 0) & (label >= 0))
    if table.score is not None and len(table) and reading.side != "predictions" and np.isnan(table.score).all():
        return replace(table, score=None)
    return table


def _check_agreement(keys: dict[str, Keyed], source: Source) -> None:
    """If one of two columns was edited, as to merge classes, there is no telling which is meant."""
    for field, other_field in (("category_id", "class"), ("class", "category_id"), ("image_id", "image")):
        if field in keys and other_field in keys:
            (values, codes), (others, other_codes) = (
                _distinct(keys[field], _id_or_text),
                _distinct(keys[other_field], _id_or_text),
            )
            rows = np.flatnonzero((codes >= 0) & (other_codes >= 0))
            partner = np.empty(len(values), np.int32)
            partner[codes[rows]] = other_codes[rows]
            if len(odd := rows[partner[codes[rows]] != other_codes[rows]]):
                code, other = codes[odd[0]], other_codes[odd[0]]
                problem = (
                    f"the {field} {quoted(values[code])} goes with the {other_field} {quoted(others[other])} "
                    f"here, and with {quoted(others[partner[code]])} elsewhere. Drop the column that is out of date"
                )
                raise malformed(source.locate(int(odd[0])), problem)


def _paired(keys: dict[str, Keyed], key_field: str, other_field: str) -> list[Any] | None:
    """For each distinct value of one column, the value that another has on the same rows."""
    if other_field not in keys:
        return None
    (values, codes), (others, other_codes) = keys[key_field], keys[other_field]
    if len(values) == len(others) and np.array_equal(codes, other_codes):  # The unused values are then in step too.
        return others
    other_of = np.full(len(values) + 1, -1)
    other_of[codes] = other_codes
    paired = [others[code] if code >= 0 else None for code in other_of[:-1].tolist()]
    return None if None in paired else paired


def _distinct(keyed: Keyed, normalize: Any) -> Keyed:
    values, codes = keyed
    distinct, places = factorize(map(normalize, values))
    return distinct, codes if len(distinct) == len(values) else np.append(places, np.int32(-1))[codes]


def _id_or_text(value: Any) -> Id:
    return str(value) if (key := as_id(value)) is None else key


def _images(keys: dict[str, Keyed], numbers: dict[str, Array]) -> tuple[Images, Ints]:
    field = "image_id" if "image_id" in keys else "image"
    values, image = keys[field] = _distinct(keys[field], _id_or_text)
    names = _paired(keys, field, "image") if field == "image_id" else None
    sizes = np.full((len(values) + 1, 2), np.nan)
    if "image_width" in numbers and "image_height" in numbers:
        sizes[image] = known_sizes(numbers["image_width"], numbers["image_height"])  # type: ignore[arg-type]
    has_ids = field == "image_id" and (names is not None or all(isinstance(value, int) for value in values))
    texts = [str(name) for name in names or values]
    return Images(texts, sizes[:-1], values if has_ids else None, named=names is not None or not has_ids), image


def _classes(keys: dict[str, Keyed]) -> tuple[Classes, Ints]:
    if "category_id" in keys:
        ids, label = keys["category_id"] = _distinct(keys["category_id"], _id_or_text)
        names = _paired(keys, "category_id", "class")
        order = sorted(range(len(ids)), key=lambda row: (isinstance(ids[row], str), ids[row]))
        ids, texts = [ids[row] for row in order], [clean_name((names or ids)[row]) for row in order]
        label = np.append(np.argsort(order), -1).astype(np.int32)[label]
        return Classes(distinct_names(texts, ids), named=names is not None, ids=ids), label
    values, label = keys.get("class") or keys["class_id"]
    texts = [str(value).strip() for value in values]
    numbered = all(class_number(text) is not None for text in texts)
    if numbered and "class" in keys and (names := _names_of_numbers(keys)):
        texts, numbered = names, False
    classes, rows = classes_of_labels(texts, numbered)
    return classes, np.append(rows, np.int32(-1))[label]


def _names_of_numbers(keys: dict[str, Keyed]) -> list[str] | None:
    """The names in a second column, as YOLOv5 writes `class` and `name`, if they go with the numbers one to one."""
    names = _paired(keys, "class", "class_name")
    if not names or not len(names) == len(set(names)) == len(keys["class_name"][0]):
        return None
    return [str(name) for name in names]
