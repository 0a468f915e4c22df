"""YOLO text: `labels` with a file per image, beside a data.yaml. Predictions get their score last, and classes.txt."""

import re
from pathlib import Path

import numpy as np
import yaml

from harness.core.arrays import Floats, distinct
from harness.core.boxes import from_xywh, in_units
from harness.core.flags import OUTLINED, POLYGONS, UNBOXED
from harness.core.settings import Reading
from harness.core.shapes import Masks, Ragged
from harness.core.table import Table
from harness.findings import InputError, quoted
from harness.formats.files import head_of, is_folder
from harness.formats.folders import scan
from harness.formats.writing import by_image, file_names, require_class_names, require_sizes
from harness.formats.yolo.layout import NOT_LABELS
from harness.geometry import SHAPES
from harness.geometry.quads import upright_corners
from harness.support.atomic import Content
from harness.support.csv_text import number_texts

BOX_SLACK = 1.0  # A polygon that comes within so many pixels of its box has that box.


def label_files_in(root: Path) -> list[str]:
    texts = scan(root / "labels").files("txt") if is_folder(root / "labels") else []
    names = [f"labels/{name}" for name in texts if not NOT_LABELS.fullmatch(name.rpartition("/")[2])]
    return [name for name in names if re.match(r"\Z|\d[\d.]*([ \t]+-?[\d.][\d.eE+-]*){4}", head_of(root / name))]


def _written_shape(table: Table) -> str:
    """A row holds one shape. Poses must all have as many points, and masks can be written only as polygons."""
    if table.quads:
        return "rotated"
    if table.keypoints and len(counts := _numbers_of_poses(table.keypoints)) == 1 and counts[0] % 3 == 0:
        return "keypoints"
    return "mask" if table.masks and (table.masks.kind == POLYGONS).any() else "box"


def _numbers_of_poses(points: Ragged) -> list[int]:
    return distinct((points.ends - points.starts)[points.present()]).tolist()


def _skeleton(table: Table) -> dict[str, list[float]]:
    if not table.keypoints or _written_shape(table) != "keypoints":
        return {}
    sigmas = {"kpt_oks_sigmas": list(table.source.sigmas)} if table.source.sigmas else {}
    return {"kpt_shape": [_numbers_of_poses(table.keypoints)[0] // 3, 3], **sigmas}


def _parts(masks: Masks, row: int) -> list[Floats]:
    """Fewer than three points cover nothing."""
    polygons = masks.polygons(row) if masks.kind[row] == POLYGONS else []
    return [polygon[: len(polygon) // 2 * 2] for polygon in polygons if len(polygon) >= 6]


def _ring(parts: list[Floats]) -> Floats:
    """One outline for all the parts. It goes to each and comes back along the same line, which covers nothing."""
    first, *others = parts
    return np.concatenate([first, *(piece for part in others for piece in (first[:2], part, part[:2]))])


def _fields(table: Table) -> list[str]:
    """What each row has between its class and its score."""
    shape, numbers = _written_shape(table), from_xywh(table.box, "cxcywh")
    if shape == "mask" and (masks := table.masks):
        boxes = upright_corners(table.box).reshape(-1, 8)
        rings = (_ring(_parts(masks, row) or [boxes[row]]) for row in range(len(table)))
        return [" ".join(number_texts(ring)) for ring in rings]
    if shape == "keypoints" and (points := table.keypoints):
        poses, rows = np.zeros((len(table), _numbers_of_poses(points)[0])), np.flatnonzero(points.present())
        poses[rows] = points.values[points.starts[rows, None] + np.arange(poses.shape[1])]
        numbers = np.hstack([numbers, poses])
    elif table.quads:
        numbers = table.quads.corners.reshape(-1, 8)
    return list(map(" ".join, zip(*map(number_texts, numbers.T), strict=True)))


def shape_losses(table: Table) -> dict[str, tuple[int, str]]:
    shape = _written_shape(table)
    losses = {shape: (0, "")}
    if shape == "mask" and (masks := table.masks):
        lacking = sum(not _parts(masks, row) for row in range(len(table)))
        losses[shape] = lacking, "masks that are no polygons, or boxes among polygons: {} get the outline of their box"
        rows = np.flatnonzero((masks.kind == POLYGONS) & ~table.flagged(OUTLINED | UNBOXED)).tolist()
        moved = sum(bool(own := _parts(masks, row)) and not _spans_box(own, table.box[row]) for row in rows)
        losses["box"] = moved, "a box beside a polygon: {} get the polygon's bounds, unless you pass --shape box"
    elif shape != "box":
        for name in table.shapes.keys() - {shape}:
            words = f"{SHAPES[name].plural} beside another shape: {{}} lose them, unless you pass --shape {name}"
            losses[name] = int(table.shapes[name].present().sum()), words
    return losses


def _spans_box(parts: list[Floats], box: Floats) -> bool:
    points = np.concatenate(parts).reshape(-1, 2)
    return bool(np.abs([points.min(axis=0) - box[:2], points.max(axis=0) - box[:2] - box[2:]]).max() <= BOX_SLACK)


def write(table: Table, reading: Reading) -> dict[str, Content]:
    require_class_names(table, "yolo")
    require_sizes(table, "yolo", in_fractions=True)
    classes = table.classes
    positions = list(classes.positions or range(len(classes)))
    fields = _fields(in_units(table, normalized=True))
    scores = [""] * len(table) if table.score is None else [f" {text}" for text in number_texts(table.score)]
    numbers = number_texts(np.array(positions, np.int64)[table.label])
    lines = [f"{number} {middle}{score}\n" for number, middle, score in zip(numbers, fields, scores, strict=True)]
    names = file_names(table)
    if taken := next((name for name in names if NOT_LABELS.fullmatch(f"{name.rpartition('/')[2]}.txt")), None):
        raise InputError.of(
            "cannot-write",
            f"The labels of the image {quoted(taken)} would be taken for a list. Rename it, or use coco or csv.",
        )
    files: dict[str, Content] = {
        f"labels/{name}.txt": text for name, text in zip(names, by_image(table, lines), strict=True)
    }
    name_of = dict(zip(positions, classes.names, strict=True))
    if table.score is None and reading.side != "predictions":
        known = {"names": name_of} if classes.named else {"nc": max(positions, default=-1) + 1}
        description = {"train": "images", "val": "images", **known, **_skeleton(table)}
        files["data.yaml"] = yaml.safe_dump(description, allow_unicode=True, sort_keys=False)
    elif classes.named and positions:
        files["labels/classes.txt"] = "".join(
            f"{name_of.get(position, position)}\n" for position in range(max(positions) + 1)
        )
    return files
