"""Open Images' side files: the class hierarchy, and the labels verified for whole images."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.names import clean_name, without_picture_suffix
from harness.core.settings import Reading
from harness.core.table import ImageLabels, Images, Table
from harness.findings import InputError, quoted
from harness.formats.build import malformed
from harness.formats.cells import as_verdict
from harness.formats.class_lists import read_json
from harness.formats.tabular.headings import Header, plain_heading
from harness.formats.tabular.read import opened

LABEL_COLUMNS = ("imageid", "labelname", "confidence")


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


def _label_header(headings: list[str]) -> Header | None:
    plain = list(map(plain_heading, headings))
    places = {name: plain.index(name) for name in LABEL_COLUMNS if name in plain}
    return Header(places, "xyxy", is_open_images=True) if len(places) == len(LABEL_COLUMNS) else None


def _read_image_labels(path: Path, encoding: str | None) -> list[tuple[str, str, bool]]:
    rows, verdict_of = [], cache(as_verdict)
    with opened(path, encoding, _label_header, "ImageID, LabelName and Confidence") as (header, _, records, _):
        image, label, confidence = header.places.values()
        for cells in records:
            verdict = verdict_of(cells[confidence])
            if verdict is None or not (cells[image] and cells[label]):
                found = ", ".join(quoted(cells[place]) for place in header.places.values())
                problem = f"expected an ImageID, a LabelName and a Confidence of 0 or 1, not {found}"
                raise malformed(f"{path} line {cells[-1]}", problem)
            rows.append((cells[image].strip(), cells[label], verdict))
    return rows


def _with_image_labels(table: Table, path: Path, encoding: str | None) -> Table:
    rows = _read_image_labels(path, encoding)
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
