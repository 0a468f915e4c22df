"""COCO JSON: a dataset file (LVIS too), a results list, or a dataset file whose annotations have scores."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.arrays import Array, Ints
from harness.core.boxes import is_normalized, to_xywh
from harness.core.names import Id, as_id, clean_name
from harness.core.settings import Reading
from harness.core.shapes import Masks, Ragged, ShapeColumn
from harness.core.summaries import STATED_HEIGHT, VISIBILITY
from harness.core.table import AREA, Classes, ImageLabels, Images, Source, Table
from harness.findings import Code, Finding, InputError, counted, error, listed, note, quoted, warning
from harness.formats import files
from harness.formats.build import ORDINARY, UPRIGHT, distinct_names, known_sizes, left_out, malformed, merge_codes
from harness.formats.coco._json import PROBLEMS, Records
from harness.formats.coco.blocks import Document, read_records
from harness.formats.splits import on_images_of_split
from harness.support import limits

Fields = dict[str, list[Any]]


def read(path: Path, reading: Reading) -> Table:
    with files.read_errors(path):
        if reading.encoding in (None, "utf-8", "utf-8-sig"):
            document = Document.of_file(path)
        else:
            document = Document.in_memory(
                str(path), files.read_text(path, reading.encoding, limits.INPUT_BYTES).encode()
            )
        return _read_document(document, reading)


def from_objects(value: dict[str, Any] | Sequence[Any], reading: Reading) -> Table:
    """A COCO dict or list that is already in memory. It takes the same road as a file."""
    import orjson

    try:
        text = orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS)
    except TypeError as failure:
        raise malformed("The COCO records", str(failure)) from None
    return _read_document(Document.in_memory("<COCO records>", text), reading)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):  # pycocotools gives run lengths as bytes.
        return value.decode()
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} is no JSON value")
    return value.tolist()


def _read_document(document: Document, reading: Reading) -> Table:
    records, is_list = read_records(document, reading.shapes)
    layout = reading.box or "xywh"
    unit = "record" if is_list else "annotation"
    source = Source(
        document.name,
        "coco-results" if is_list else "coco",
        layout,
        unit=unit,
        lists_images=not is_list,
        is_results=is_list,
        drawn_crowds=records.drawn_crowds,
    )
    _check_records(records, source)
    columns = records.take_columns()

    def column(name: str, dtype: type) -> Array:
        return np.frombuffer(columns[name], dtype)

    box = to_xywh(column("box", np.float64).reshape(-1, 4), layout)
    image_ids, image = _plain_ids(records.image_keys.ids(), column("image", np.int32))
    category_ids, label = _plain_ids(records.category_keys.ids(), column("label", np.int32))
    lists = {name: _without_repeats(fields) for name, fields in records.lists.items()}
    findings: list[Finding] = []
    images, classes = _unlisted_images(image_ids), _unlisted_classes(category_ids)
    if lists.get("images", {}).get("id"):
        images = _listed_images(lists["images"], source)
        image = _rows_of(image_ids, images.row_of_id, image, source, "images", findings)
    if lists.get("categories", {}).get("id"):
        classes = _listed_classes(lists["categories"], set(category_ids), source)
        row_of_id = {key: row for row, key in enumerate(classes.ids or ())}
        label = _rows_of(category_ids, row_of_id, label, source, "categories", findings)
    if findings:
        raise InputError(findings)
    limits.require_within(len(classes), limits.CLASSES, document.name, "classes")
    has_scores = records.has_scores or (is_list and not len(box))
    table = Table(
        images,
        classes,
        image,
        label,
        box,
        column("flags", np.uint8),
        source,
        score=column("score", np.float64) if has_scores else None,
        attributes={AREA: column("area", np.float64)} if records.has_areas else {},
        shapes=_shapes(records, column),
        image_labels=_image_labels(lists["images"], classes) if "images" in lists else None,
        normalized=is_normalized(layout),
        findings=() if is_list or has_scores else _id_findings(column("annotation_id", np.float64), source),
    )
    if len(stated := column("height_and_visibility", np.float64).reshape(-1, 2)):
        attributes = {**table.attributes, STATED_HEIGHT: stated[:, 0].copy(), VISIBILITY: stated[:, 1].copy()}
        table = replace(table, attributes=attributes, source=replace(source, benchmark="citypersons"))
    if records.has_rotations:
        from harness.formats.coco.rotations import with_rotations

        numbers = column("rotations", np.float64).reshape(-1, 8)
        table = with_rotations(table, column("rotation_form", np.uint8), numbers, reading)
    return _in_split(table.noting(*_left_out(records, source)), lists.get("images", {}).get("split", []), reading)


def _without_repeats(fields: Fields) -> Fields:
    """An entry that repeats another in every field that is read says nothing new."""
    if len(set(map(str, fields["id"]))) == len(fields["id"]):
        return fields
    entries = {repr(entry): entry for entry in zip(*fields.values(), strict=True)}
    return dict(zip(fields, map(list, zip(*entries.values(), strict=True)), strict=True))


def _left_out(records: Records, source: Source) -> Iterator[Finding]:
    """pycocotools reads neither field, and its figures are the reference."""
    if records.angles and not records.has_rotations:
        yield left_out(source.path, "`angle`", records.angles, UPRIGHT)
    if records.difficult:
        yield left_out(source.path, "`difficult`", records.difficult, f"{ORDINARY}, as in pycocotools")


def _in_split(table: Table, splits: list[Any], reading: Reading) -> Table:
    """COCO has no such field, so pycocotools scores the whole file, and so does a run that names no split."""
    if not any(splits):
        return table
    names = [str(split) for split in splits]
    if reading.split or len(set(names)) == 1:
        return on_images_of_split(table, names, reading)
    message = f"{table.source.path}: its images have a `split`, and all were read. --split takes one of"
    return table.noting(warning("field-left-out", f"{message} {listed(sorted(set(names)), most=12)}."))


def _check_records(records: Records, source: Source) -> None:
    if not records.has_annotations and "images" not in records.lists:
        keys = listed([quoted(key) for key in records.top_keys], most=6) or "none"
        raise InputError.of(
            "unknown-format",
            f"{source.path} is JSON but not COCO: expected a list of results, or an object with "
            f"`images`, `annotations` and `categories`. Its keys: {keys}.",
        )
    if count := records.problem_count:
        more = f" ({counted(count - 1, 'more record')} also malformed)" if count > 1 else ""
        message = f"{source.locate(records.problem_record)} {PROBLEMS[records.problem]}{more}."
        raise InputError([error("malformed-record", message, count)])
    limits.require_within(records.count, limits.ROWS, source.path, "boxes")


def _plain_ids(ids: list[Any], codes: Ints) -> tuple[list[Id], Ints]:
    """The id `"7"` is the id 7."""
    if str not in set(map(type, ids)):
        return ids, codes
    plain: list[Any] = [as_id(key) for key in ids]
    return merge_codes([(plain, codes)]), codes


def _shapes(records: Records, column: Callable[[str, type], Array]) -> dict[str, ShapeColumn]:
    def ragged(name: str, dtype: type) -> Ragged:
        ends = column(f"{name}_end", np.int64)
        return Ragged(column(name, dtype), np.append(0, ends[:-1]), ends)

    shapes: dict[str, ShapeColumn] = {}
    if records.has_masks:
        kind, size = column("mask_kind", np.uint8), column("mask_size", np.int32).reshape(-1, 2)
        shapes["mask"] = Masks(kind, size, ragged("mask_numbers", np.float64), ragged("mask_text", np.uint8))
    if records.has_keypoints:
        shapes["keypoints"] = ragged("keypoints", np.float64)
    return shapes


def _unlisted_images(ids: list[Id]) -> Images:
    return Images(list(map(str, ids)), np.full((len(ids), 2), np.nan), ids, named=False)


def _unlisted_classes(ids: list[Id]) -> Classes:
    return Classes([str(key) for key in ids], named=False, ids=ids)


def _listed_ids(fields: Fields, source: Source, noun: str, code: Code) -> list[Id]:
    ids: list[Any] = fields["id"] if set(map(type, fields["id"])) == {int} else [as_id(key) for key in fields["id"]]
    if None in ids:
        raise malformed(f"{source.path} {noun} {ids.index(None) + 1}", "no id that is a whole number or text")
    if len(set(ids)) < len(ids):
        repeated = [quoted(key) for key, count in Counter(ids).items() if count > 1]
        raise InputError.of(
            code,
            f"{source.path}: more than one {noun} has the id {listed(repeated)}, so annotations cannot be told apart. "
            "Files merged without renumbering are the usual cause: give each its own id.",
        )
    return ids


def _listed_images(fields: Fields, source: Source) -> Images:
    ids = _listed_ids(fields, source, "image", "repeated-image-ids")
    names = fields["file_name"]
    if set(map(type, names)) != {str}:  # CityPersons has `im_name`, and LVIS a URL only.
        urls = [url.rpartition("/")[2] if isinstance(url, str) else None for url in fields["coco_url"]]
        choices = zip(names, fields["im_name"], urls, strict=True)
        names = [next((str(name) for name in own if name is not None), None) for own in choices]
    named = any(names)
    if not all(names):
        names = [name or str(key) for name, key in zip(names, ids, strict=True)]
    return Images(names, known_sizes(fields["width"], fields["height"]), ids, named)


def _listed_classes(fields: Fields, used: set[Id], source: Source) -> Classes:
    ids = _listed_ids(fields, source, "category", "repeated-category-ids")
    rows = sorted(range(len(ids)), key=lambda row: (isinstance(ids[row], str), ids[row]))
    first, *others = rows
    above_all = fields["name"][first] and all(fields["supercategory"][row] == fields["name"][first] for row in others)
    is_parent = bool(others) and above_all and ids[first] not in used and fields["supercategory"][first] == "none"
    rows = others if is_parent else rows
    names = [clean_name(ids[row] if fields["name"][row] in (None, "") else fields["name"][row]) for row in rows]
    kept_ids = [ids[row] for row in rows]
    return Classes(
        distinct_names(names, kept_ids),
        named=any(name is not None for name in fields["name"]),
        declared=True,
        ids=kept_ids,
        parent_id=ids[first] if is_parent else None,
        frequencies=[str(fields["frequency"][row]) for row in rows] if any(fields["frequency"]) else None,
    )


def _rows_of(
    ids: list[Id], row_of_id: dict[Id, int], codes: Ints, source: Source, list_name: str, findings: list[Finding]
) -> Ints:
    rows = np.array([row_of_id.get(key, -1) for key in ids], np.int32)[codes]
    if len(strays := np.flatnonzero(rows < 0)):
        message = (
            f"{source.locate(int(strays[0]))} refers to the id {quoted(ids[codes[strays[0]]])}, which the file's "
            f"`{list_name}` list lacks ({counted(len(strays), 'such annotation')}). Add it, or remove them."
        )
        findings.append(error("unlisted-id", message, len(strays)))
    return rows


def _image_labels(fields: Fields, classes: Classes) -> ImageLabels | None:
    if not any(isinstance(ids, list) for ids in fields["neg_category_ids"]):
        return None
    row_of_id: dict[Id | None, int] = {key: row for row, key in enumerate(classes.ids or ())}

    def pairs(lists: list[Any]) -> Ints:
        keys = ((image, as_id(key)) for image, ids in enumerate(lists) if isinstance(ids, list) for key in ids)
        return np.array([(image, row_of_id[key]) for image, key in keys if key in row_of_id], np.int32).reshape(-1, 2)

    return ImageLabels(pairs([]), pairs(fields["neg_category_ids"]), pairs(fields["not_exhaustive_category_ids"]))


def _id_findings(ids: Array, source: Source) -> tuple[Finding, ...]:
    findings = []
    ordered = np.sort(ids[np.abs(ids) < 2**53])  # Larger ids were rounded, and may only seem equal.
    if repeats := int((ordered[1:] == ordered[:-1]).sum()):
        message = (
            f"{source.path}: {counted(repeats, 'annotation')} with an id that another has. Each counts as an object "
            "here; pycocotools lets one overwrite the other, so its figures will differ."
        )
        findings.append(warning("repeated-annotation-ids", message, repeats))
    if (ids == 0).any():
        message = (
            f"{source.path} has an annotation with id 0. It counts like any other here; pycocotools takes a match "
            "with it for a false positive, so its figures can be a little lower."
        )
        findings.append(note("annotation-id-zero", message))
    return tuple(findings)
