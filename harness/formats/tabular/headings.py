"""Which column holds what. Where several fit one field, all are read, and their values decide or the run stops."""

import re
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import field

import numpy as np

from harness.core.arrays import Array, Floats, Ints
from harness.core.boxes import as_fractions
from harness.core.options import Layout
from harness.core.shapes import CORNER_COLUMNS
from harness.findings import InputError, quoted
from harness.formats.splits import purpose_of
from harness.formats.tabular.columns import Fields, Keyed
from harness.support.frozen import frozen


def _predicted(*names: str) -> tuple[str, ...]:
    return tuple(start + name for start in ("pred", "predicted", "det", "detection", "box", "bbox") for name in names)


# What each column may be called, without case, spaces or underscores.
NAMES = {
    "image": ("image", "filename", "imagename", "imagepath", "filepath", "file", "path", "img", "frame"),
    "image_id": ("imageid", "imgid"),
    "class": (
        "class",
        "classname",
        "label",
        "labelname",
        "category",
        "categoryname",
        "name",
        "cls",
        *_predicted("class", "label"),
    ),
    "class_name": ("classname", "labelname", "categoryname", "name", "label"),  # beside a class that is a number
    "category_id": ("categoryid",),
    "class_id": ("classid", "labelid"),
    "split": ("split", "subset", "set", "partition", "datasplit", "datasetsplit", "dataset", "phase", "stage", "mode"),
    "score": (
        "score",
        "confidence",
        "conf",
        "probability",
        "prob",
        "scores",
        "confidencescore",
        *_predicted("score", "confidence", "conf"),
    ),
    "model": ("model", "modelname", "run", "checkpoint", "epoch"),
    "image_width": ("imagewidth", "imgwidth", "imagew", "imgw"),
    "image_height": ("imageheight", "imgheight", "imageh", "imgh"),
    "area": ("area",),
    "crowd": ("crowd", "iscrowd", "isgroupof"),
    "difficult": ("difficult", "isdifficult"),
    "ignore": ("ignore", "ignored"),
    "angle": ("angle", "rotation", "theta"),
}
_OF_BOX = ("bbox", "box", "bb", "b", "rect", "object", "obj", "")
_WIDTH, _HEIGHT = (tuple(start + end for start in _OF_BOX for end in (side[0], side)) for side in ("width", "height"))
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
ONLY_CORNERS: tuple[Layout, tuple[tuple[str, ...], ...]] = ("xyxy", ())
BOX_FIELDS = ("box0", "box1", "box2", "box3")
KEY_FIELDS = ("image", "image_id", "class", "class_name", "category_id", "class_id", "split", "model")
NEARLY_ALL = 0.9  # The odd row may be wrong about its image's size, or may have been clipped.
EXPECTED = "columns for the image, the class and the box, such as image, class, xmin, ymin, xmax, ymax, score"


@frozen
class Header:
    places: dict[str, int]  # the first column that fits each field
    layout: Layout
    is_open_images: bool
    headings: Sequence[str] = ()
    others: dict[str, list[int]] = field(default_factory=dict)  # further columns that fit a field, or may matter

    @property
    def required(self) -> list[int]:
        """Those that must be readable. The others may turn out to hold something else."""
        return [place for name, place in self.places.items() if name not in ("ignore", "class_name")]

    def columns(self, are_keys: bool) -> list[int]:
        """Those of ids and names, or those of numbers."""
        fields = [*((name, [place]) for name, place in self.places.items()), *self.others.items()]
        return sorted({place for name, places in fields if (name in KEY_FIELDS) == are_keys for place in places})


def plain_heading(heading: object) -> str:
    return re.sub(r"(?i)[(\[](?:px|pixels?)[)\]]|[\W_]", "", str(heading)).lower()


def has_image_and_class(fields: Set[str]) -> bool:
    return bool(fields & {"image", "image_id"} and fields & {"class", "category_id", "class_id"})


def recognize(headings: Iterable[object]) -> Header | None:
    written = list(map(str, headings))
    plain = list(map(plain_heading, written))

    def columns(names: Sequence[str]) -> list[int]:
        return [place for name in names if name in plain for place, own in enumerate(plain) if own == name]

    corners = {name: [plain.index(name)] for name in CORNER_COLUMNS} if set(CORNER_COLUMNS) <= set(plain) else {}
    plain = ["" if own in corners else own for own in plain]  # `x1` is then no edge of an upright box.
    for layout, box_names in [*BOX_NAMES.items(), *([ONLY_CORNERS] if corners else [])]:
        names = NAMES | dict(zip(BOX_FIELDS, box_names, strict=False))
        found = {name: fitting for name, choices in names.items() if (fitting := columns(choices))} | corners
        if not (has_image_and_class(found.keys()) and found.keys() >= set(BOX_FIELDS[: len(box_names)])):
            continue
        if "class_name" in found and found["class_name"][0] == found["class"][0]:
            del found["class_name"]
        places = {name: own[0] for name, own in found.items() if name not in ("split", "angle", "model")}
        others = {name: own[name in places :] for name, own in found.items()} | {"corner": columns(["x3", "x4"])}
        for name in BOX_FIELDS[:2]:  # A plain `x` beside a named edge is a centre or a map's, and no second box.
            others[name] = [place for place in others.get(name, ()) if len(plain[place]) > 1]
        if layout == "xyxy":
            others |= {"width": columns(_WIDTH), "height": columns(_HEIGHT)}
        is_open_images = {"imageid", "labelname"} <= set(plain)
        return Header(places, as_fractions(layout) if is_open_images else layout, is_open_images, written, others)
    return None


def settle(header: Header, keyed: dict[int, Keyed], numbered: dict[int, Floats], path: str) -> Fields:
    """The columns come by their places. A further column may be absent from `numbered` if it holds no numbers."""

    def others(name: str) -> list[int]:
        return [place for place in header.others.get(name, ()) if place in keyed or _has_values(numbered.get(place))]

    def refuse(first: int, second: int, meaning: str) -> InputError:
        one, other = (quoted(header.headings[place]) for place in (first, second))
        message = f"{path}: the columns {one} and {other} could both be {meaning}, and they differ."
        return InputError.of("ambiguous-columns", f"{message} Drop or rename the one that is not.")

    if others("corner"):
        message = f"{path} has columns for some of a box's four corners. Give it all of {', '.join(CORNER_COLUMNS)}."
        raise InputError.of("malformed-file", message)
    places = {name: place for name, place in header.places.items() if place in keyed or place in numbered}
    image = keyed[places.get("image_id", places.get("image", -1))][1]
    sides = list(zip(*(others(name) for name in _side_fields(header)), strict=False))
    with np.errstate(invalid="ignore", over="ignore"):  # Numbers that are not finite get their own finding.
        places |= _sizes(header, sides, numbered, image, refuse)
    for name in places.keys() - {"class_name", *_side_fields(header)}:
        for other in others(name):
            if not _agrees(header, name, other, keyed, numbered):
                raise refuse(places[name], other, f"the {'box' if name in BOX_FIELDS else name}")
    if splits := [place for place in others("split") if _names_splits(header.headings[place], keyed[place])]:
        if differing := [place for place in splits[1:] if not _follows(keyed[place], keyed[splits[0]])]:
            raise refuse(splits[0], differing[0], "the split")
        places["split"] = splits[0]
    for place in others("model") if "score" in places else ():
        if not _follows(keyed[place], ([], image)):
            message = f"{path}: its column {quoted(header.headings[place])} gives several models for one image."
            fix = "Save a file for each, or drop that column if they are to be scored as one."
            raise InputError.of("ambiguous-columns", f"{message} {fix}")
    numbers = {name: numbered[place] for name, place in places.items() if name not in KEY_FIELDS}
    box, corners = (
        np.column_stack([numbers.pop(name) for name in names]) if names[0] in numbers else None
        for names in (BOX_FIELDS, CORNER_COLUMNS)
    )
    return Fields(
        {name: keyed[place] for name, place in places.items() if name in KEY_FIELDS},
        numbers,
        np.full((len(image), 4), np.nan) if box is None else box,
        corners=corners,
        angles={header.headings[place]: numbered[place] for place in others("angle") if corners is None},
    )


def _has_values(column: Floats | None) -> bool:
    return column is not None and not np.isnan(column).all()


def _names_splits(heading: str, column: Keyed) -> bool:
    """A heading such as `set` or `mode` may mean anything, unless the values are those of splits."""
    return bool(column[0]) and (plain_heading(heading) == "split" or any(purpose_of(str(own)) for own in column[0]))


def _follows(column: Keyed, first: Keyed) -> bool:
    """Whether the first column's value fixes this one's, so that this one tells no more rows apart."""
    rows = (first[1] >= 0) & (column[1] >= 0)
    return _share_in_step(column[1][rows], first[1][rows]) == 1


def _share_in_step(values: Array, group: Ints) -> float:
    """The share of the rows that have the value of their group's last row."""
    one_of = np.zeros(group.max(initial=0) + 1, values.dtype)
    one_of[group] = values
    return float(np.mean(one_of[group] == values)) if len(values) else 1.0


def _agrees(header: Header, name: str, other: int, keyed: dict[int, Keyed], numbered: dict[int, Floats]) -> bool:
    first = header.places[name]
    if name not in KEY_FIELDS:
        return np.array_equal(numbered[first], numbered[other], equal_nan=True)
    if name == "class" and plain_heading(header.headings[other]) == "name":  # It may be anything's name.
        return True
    # Where images go by id, two of them may share a name.
    return _follows(keyed[other], keyed[header.places.get("image_id", first) if name == "image" else first])


def _side_fields(header: Header) -> tuple[str, str]:
    """Those under which the further widths and heights are listed."""
    return ("width", "height") if header.layout.startswith("xyxy") else ("box2", "box3")


def _sizes(
    header: Header,
    pairs: list[tuple[int, int]],
    numbered: dict[int, Floats],
    image: Ints,
    refuse: Callable[[int, int, str], InputError],
) -> dict[str, int]:
    """Which widths and heights are the box's, and which the image's. An image's are the same on all its rows."""
    places, found = header.places, {}

    def values(pair: tuple[int, int]) -> Floats:
        return np.column_stack([numbered[place] for place in pair])

    own = (places["box2"], places["box3"]) if "box2" in places else (places["x3"], places["y3"])
    if "box2" not in places:
        corners = np.column_stack([numbered[places[name]] for name in CORNER_COLUMNS])
        box_sides = np.ptp(corners.reshape(-1, 4, 2), axis=1)
    elif header.layout.startswith("xyxy"):
        box_sides = np.abs(values(own) - values((places["box0"], places["box1"])))
    else:
        own, *pairs = sorted([own, *pairs], key=lambda pair: np.nansum(values(pair)[~np.isnan(numbered[own[0]])]))
        found, box_sides = {"box2": own[0], "box3": own[1]}, values(own)
    for pair in pairs:
        sides = values(pair)
        rows = ~np.isnan(sides).any(axis=1) & (image >= 0)
        boxed = rows & ~np.isnan(box_sides).any(axis=1)
        # VOC's sides are a pixel longer than the corners' difference, and clipping may have changed a few.
        rounding = 1.01 if np.nanmax(box_sides, initial=0) > 2 else 0.01
        if boxed.any() and np.mean((np.abs(sides - box_sides)[boxed] <= rounding).all(axis=1)) >= NEARLY_ALL:
            continue
        are_fractions = np.nanmax(sides, initial=0) <= 1
        if not are_fractions and all(_share_in_step(side, image[rows]) >= NEARLY_ALL for side in sides[rows].T):
            if "image_width" not in places.keys() | found.keys():
                found |= {"image_width": pair[0], "image_height": pair[1]}
        elif not (are_fractions and header.layout == "xyxy"):  # A copy of the box in fractions does no harm.
            raise refuse(own[0], pair[0], "what gives the box's width")
    return found
