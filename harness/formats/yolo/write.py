"""YOLO text: `labels` with a file per image, beside a data.yaml. Predictions get their score last, and classes.txt."""

import re
from pathlib import Path

import numpy as np
import yaml

from harness.core.boxes import from_xywh, in_units
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import InputError, quoted
from harness.formats.files import head_of, is_folder
from harness.formats.folders import scan
from harness.formats.writing import by_image, file_names, require_class_names, require_sizes
from harness.formats.yolo.layout import NOT_LABELS
from harness.support.atomic import Content
from harness.support.csv_text import number_texts


def label_files_in(root: Path) -> list[str]:
    texts = scan(root / "labels").files("txt") if is_folder(root / "labels") else []
    names = [f"labels/{name}" for name in texts if not NOT_LABELS.fullmatch(name.rpartition("/")[2])]
    return [name for name in names if re.match(r"\Z|\d[\d.]*([ \t]+-?[\d.][\d.eE+-]*){4}", head_of(root / name))]


def write(table: Table, reading: Reading) -> dict[str, Content]:
    require_class_names(table, "yolo")
    require_sizes(table, "yolo", in_fractions=True)
    classes = table.classes
    positions = list(classes.positions or range(len(classes)))
    fractions = in_units(table, normalized=True).box
    numbers = [
        np.array(positions, np.int64)[table.label],
        *from_xywh(fractions, "cxcywh").T,
        *([] if table.score is None else [table.score]),
    ]
    lines = [" ".join(fields) + "\n" for fields in zip(*map(number_texts, numbers), strict=True)]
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
        files["data.yaml"] = yaml.safe_dump(
            {"train": "images", "val": "images", **known}, allow_unicode=True, sort_keys=False
        )
    elif classes.named and positions:
        files["labels/classes.txt"] = "".join(
            f"{name_of.get(position, position)}\n" for position in range(max(positions) + 1)
        )
    return files
