"""COCO JSON: a dataset file, or a results list for predictions that have ids."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from harness.core.arrays import Ints
from harness.core.flags import COMPRESSED, IGNORE, NO_KEYPOINTS, POLYGONS, UNBOXED
from harness.core.names import Id
from harness.core.settings import Reading
from harness.core.shapes import Masks
from harness.core.summaries import CITYPERSONS, VISIBILITY
from harness.core.table import Table
from harness.formats.writing import category_ids, image_ids_of, require_sizes
from harness.geometry import SHAPES, with_shape_areas
from harness.geometry.quads import smallest_rectangles, unturned
from harness.support.atomic import Content
from harness.support.threads import spans

ROWS_AT_ONCE = 50_000
Record = dict[str, Any]


def write(table: Table, reading: Reading) -> dict[str, Content]:
    require_sizes(table, "coco", in_fractions=False)
    is_list = table.score is not None and (
        reading.side == "predictions" or not (table.images.named or table.classes.named)
    )
    if not is_list and (outline := next((name for name in ("rotated", "mask") if name in table.shapes), None)):
        table = with_shape_areas(table, SHAPES[outline])
    return {"": _pieces(table, is_list)}


def _storable(key: Id) -> Id:
    return key if isinstance(key, str) or abs(key) < 2**63 else str(key)


def _pieces(table: Table, is_list: bool) -> Iterator[bytes]:
    image_ids = [_storable(key) for key in image_ids_of(table.images)]
    class_ids = [_storable(key) for key in category_ids(table.classes)]
    if not is_list:
        lists = {
            "info": {},
            "images": _images(table, image_ids, class_ids),
            "categories": _categories(table, class_ids),
        }
        yield orjson.dumps(lists)[:-1] + b',"annotations":'
    yield b"["
    for rows in spans(len(table), ROWS_AT_ONCE):
        part = table.take(np.arange(rows.start, rows.stop))
        records = _annotations(part, image_ids, class_ids, None if is_list else rows.start + 1)
        yield (b"," if rows.start else b"") + orjson.dumps(records)[1:-1]
    yield b"]\n" if is_list else b"]}\n"


def _images(table: Table, ids: list[Id], class_ids: list[Id]) -> list[Record]:
    images = table.images
    records: list[Record] = [{"id": key} for key in ids]
    for record, name, path, size in zip(records, images.names, images.paths, images.sizes.tolist(), strict=True):
        if images.named:
            record["file_name"] = (
                (f"{name}.jpg" if name == path and not images.ids else name).encode(errors="replace").decode()
            )
        if size[0] == size[0]:
            record["width"], record["height"] = (int(side) if side.is_integer() else side for side in size)

    def add(field: str, pairs: Ints) -> None:
        for record in records:
            record[field] = []
        for image, label in pairs.tolist():
            records[image][field].append(class_ids[label])

    if table.image_labels:
        add("neg_category_ids", table.image_labels.absent)
        add("not_exhaustive_category_ids", table.image_labels.not_exhaustive)
    return records


def _categories(table: Table, ids: list[Id]) -> list[Record]:
    classes = table.classes
    records: list[Record] = [{"id": key, "name": name} for key, name in zip(ids, classes.names, strict=True)]
    for record, frequency in zip(records, classes.frequencies or (), strict=False):
        record["frequency"] = frequency
    return records


def _annotations(table: Table, image_ids: list[Id], class_ids: list[Id], first_id: int | None) -> list[Record]:
    """A results list has no ids, and none of the facts of a ground truth."""
    columns = {
        "image_id": np.array(image_ids, object)[table.image].tolist(),
        "category_id": np.array(class_ids, object)[table.label].tolist(),
        "bbox": table.box.tolist(),
    }
    if table.score is not None:
        columns["score"] = table.score.tolist()
    if first_id:
        columns |= {
            "id": list(range(first_id, first_id + len(table))),
            "area": table.areas().tolist(),
            "iscrowd": table.crowd.astype(int).tolist(),
        }
        if VISIBILITY in table.attributes:
            columns["height"], columns["vis_ratio"] = (
                table.attributes[name].tolist() for name in CITYPERSONS.attributes
            )
    if table.quads:  # The corners are exact, and the five numbers are what hotcoco reads.
        box, radians = unturned(smallest_rectangles(table.quads.corners))
        columns["obb"] = np.column_stack([box, radians]).tolist()
        columns["poly"] = table.quads.corners.reshape(-1, 8).tolist()
    records = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    for row in np.flatnonzero(table.flagged(IGNORE)).tolist():
        records[row]["ignore"] = 1
    if not first_id:
        for row in np.flatnonzero(table.flagged(UNBOXED)).tolist():
            del records[row]["bbox"]  # Its presence decides which area pycocotools uses.
    if masks := table.masks:
        for row in np.flatnonzero(masks.present()).tolist():
            records[row]["segmentation"] = _segmentation(masks, row)
    if points := table.keypoints:
        for row in np.flatnonzero(points.present()).tolist():
            records[row]["keypoints"] = points[row].tolist()
            if first_id:
                records[row]["num_keypoints"] = (
                    0 if table.flags[row] & NO_KEYPOINTS else int((points[row][2::3] > 0).sum())
                )
    return records


def _segmentation(masks: Masks, row: int) -> Any:
    if masks.kind[row] == POLYGONS:
        return [polygon.tolist() for polygon in masks.polygons(row)]
    size = masks.size[row].tolist()
    if masks.kind[row] == COMPRESSED:
        return {"size": size, "counts": masks.text[row].tobytes().decode()}
    runs = masks.numbers[row].tolist()  # A damaged one stays as it was, for scoring to name.
    return {"size": size, "counts": [int(run) if run.is_integer() and abs(run) < 2**53 else run for run in runs]}
