"""Open Images' side files: the class hierarchy, and the labels verified for whole images."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.findings import InputError
from harness.formats import files
from harness.formats.build import malformed
from harness.formats.class_lists import read_json
from harness.formats.columns import plain_heading
from harness.options import Reading
from harness.table import ImageLabels, Images, Table, clean_name, without_picture_suffix


def with_side_files(table: Table, reading: Reading) -> Table:
    """Images and classes that only these files name join the table's lists."""
    if reading.image_labels:
        table = _with_image_labels(table, reading.image_labels, reading.encoding)
    if reading.hierarchy:
        ancestors = _ancestors(read_json(reading.hierarchy, reading.encoding), reading.hierarchy)
        table, row_of = _with_classes(table, list(ancestors))
        rows = [sorted(row_of[above] for above in ancestors.get(name, ())) for name in table.classes.names]
        table = replace(table, classes=replace(table.classes, ancestors=rows))
    return table


def _with_classes(table: Table, names: list[str]) -> tuple[Table, dict[str, int]]:
    classes = table.classes
    added = sorted(set(names) - set(classes.names))
    if added:
        ids = classes.ids and [*classes.ids, *added]
        classes = replace(classes, names=[*classes.names, *added], ids=ids, positions=None, frequencies=None)
    return replace(table, classes=classes), {name: row for row, name in enumerate(classes.names)}


def _ancestors(root: Any, path: Path) -> dict[str, set[str]]:
    """Every class below the root, with the classes above it. A class may stand in several branches."""
    ancestors: dict[str, set[str]] = {}
    pending: list[tuple[Any, tuple[str, ...] | None]] = [(root, None)]
    while pending:
        node, above = pending.pop()
        children = node.get("Subcategory", []) if isinstance(node, dict) else None
        if not isinstance(children, list) or not isinstance(node.get("LabelName"), str):
            raise InputError.of(
                "malformed-file", f"{path}: each node needs a `LabelName`, and may have a `Subcategory` list."
            )
        name = clean_name(node["LabelName"])
        if above is not None:
            ancestors.setdefault(name, set()).update(set(above) - {name})
        pending += [(child, () if above is None else (*above, name)) for child in children]
    return ancestors


def _with_image_labels(table: Table, path: Path, encoding: str | None) -> Table:
    with files.reading(path), open(path, encoding=encoding or "utf-8-sig", newline="") as file:
        reader = csv.reader(file)
        try:
            headings = [plain_heading(heading) for heading in next(reader, [])]
            image, label, verdict = (headings.index(name) for name in ("imageid", "labelname", "confidence"))
            rows = [(cells[image].strip(), cells[label], float(cells[verdict]) > 0) for cells in reader if any(cells)]
        except UnicodeError:
            raise
        except (ValueError, IndexError, csv.Error):
            raise malformed(
                f"{path} line {reader.line_num}", "expected ImageID, LabelName and a Confidence of 0 or 1"
            ) from None
    cleaned = {name: clean_name(name) for name in {name for _, name, _ in rows}}
    table, class_row = _with_classes(table, list(cleaned.values()))
    images = table.images
    image_row = {str(key): row for key, row in images.row_of_id.items()} | {
        stem: row for row, stem in enumerate(images.stems)
    }
    stems = {name: without_picture_suffix(name) for name in {name for name, _, _ in rows}}
    if added := sorted(set(stems.values()) - image_row.keys()):
        image_row |= {stem: len(images) + index for index, stem in enumerate(added)}
        sizes = np.vstack([images.sizes, np.full((len(added), 2), np.nan)])
        images = Images([*images.names, *added], sizes, images.ids and [*images.ids, *added], images.named)
    labels = np.array(
        [(image_row[stems[name]], class_row[cleaned[kind]], is_there) for name, kind, is_there in rows], np.int32
    )
    pairs, present = labels.reshape(-1, 3)[:, :2], labels.reshape(-1, 3)[:, 2] > 0
    return replace(table, images=images, image_labels=ImageLabels(pairs[present], pairs[~present], pairs[:0]))
