"""Named columns to a table. CSV files, DataFrames and arrays all arrive here."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from harness.core.arrays import Array, Floats, Ints, factorize, occurring
from harness.core.boxes import is_normalized, to_xywh
from harness.core.flags import CROWD, DIFFICULT, IGNORE, OUTLINED
from harness.core.names import Id, as_id, bare_spelling, class_number, clean_name
from harness.core.settings import Reading
from harness.core.shapes import Quads
from harness.core.table import AREA, Classes, Images, Source, Table
from harness.findings import Finding, InputError, counted, quoted, warning
from harness.formats.build import (
    UPRIGHT,
    classes_of_labels,
    distinct_names,
    has_leading_zero,
    known_sizes,
    left_out,
    malformed,
    padded_twins,
)
from harness.formats.splits import choose_part, purpose_of
from harness.support.frozen import frozen

Keyed = tuple[list[Any], Ints]  # distinct values, and each row's place among them; -1 for a blank

APART = 0.02  # A box that differs from its corners' by this share of its width and height is another one.


@frozen
class Fields:
    """One column for each field."""

    keys: dict[str, Keyed]
    numbers: dict[str, Array]
    box: Floats
    findings: Sequence[Finding] = ()
    corners: Floats | None = None  # eight numbers a row
    angles: Mapping[str, Floats] = field(default_factory=dict)  # by heading


def assemble(fields: Fields, source: Source, reading: Reading) -> Table:
    """`source.box` is the layout of the box. A row with neither class nor box only says that its image exists."""
    if "split" in fields.keys:
        fields, source = _in_one_split(fields, source, reading)
    keys, numbers, box = fields.keys, fields.numbers, fields.box
    _check_agreement(keys, source)
    images, image = _images(keys, numbers)
    classes, label = _classes(keys)
    flags = np.zeros(len(box), np.uint8)
    for name, bit in (("crowd", CROWD), ("difficult", DIFFICULT), ("ignore", IGNORE)):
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
        findings=tuple(fields.findings),
    )
    if fields.corners is not None:
        table = _with_corners(table, fields.corners)
    if fields.angles:
        table = _with_angles(table, fields.angles, reading)
    if len(blank := np.flatnonzero((image < 0) | (label < 0))):
        if len(boxed := blank[~np.isnan(table.box[blank]).all(axis=1)]):
            raise malformed(table.locate(boxed), f"a box without {'an image' if image[boxed[0]] < 0 else 'a class'}")
        table = table.take((image >= 0) & (label >= 0))
    if table.score is not None and len(table) and reading.side != "predictions" and np.isnan(table.score).all():
        return replace(table, score=None)
    return table


def _with_corners(table: Table, numbers: Floats) -> Table:
    """A row may have corners, a box, or both. If only one of the two was edited, there is no telling which is meant."""
    from harness.geometry.quads import bounds_of, upright_corners

    has_corners = ~np.isnan(numbers).all(axis=1)
    corners = np.where(has_corners[:, None, None], numbers.reshape(-1, 4, 2), upright_corners(table.box))
    corners = np.ascontiguousarray(corners)
    bounds = bounds_of(corners)
    with np.errstate(invalid="ignore", over="ignore"):
        is_apart = (np.abs(bounds - table.box) > APART * bounds[:, 2:].sum(axis=1, keepdims=True)).any(axis=1)
    if (is_apart & has_corners).sum() > has_corners.sum() / 2:
        message = f"{table.locate(np.flatnonzero(is_apart))}: the box is not the one around the four corners."
        raise InputError.of("ambiguous-columns", f"{message} Drop the columns that are out of date.")
    box, flags = np.where(has_corners[:, None], bounds, table.box), table.flags | has_corners * np.uint8(OUTLINED)
    return replace(table, box=box, flags=flags, shapes={"rotated": Quads(corners)})


def _with_angles(table: Table, columns: Mapping[str, Floats], reading: Reading) -> Table:
    """A column called `angle` may hold anything, so only the option makes it the box's."""
    path, flag = table.source.path, reading.flag("angle")
    if not reading.angle:
        counts = {heading: int((np.abs(angles) > 0).sum()) for heading, angles in columns.items()}
        effect = f"{UPRIGHT}. {flag} with its unit and direction turns them"
        return table.noting(*(left_out(path, quoted(own), count, effect) for own, count in counts.items() if count))
    if len(columns) > 1 or table.normalized:
        raise InputError.of("bad-option", f"{path}: {flag} needs one column of angles, and boxes in pixels.")
    from harness.geometry.quads import turned

    (angles,) = columns.values()
    return turned(table, np.where(np.isnan(angles), 0.0, angles), reading.angle)


def _in_one_split(fields: Fields, source: Source, reading: Reading) -> tuple[Fields, Source]:
    """The other rows lose their image and box but stay, so that messages count rows as the file does."""
    keys = dict(fields.keys)
    values, codes = keys.pop("split")
    names = _split_names(values, codes)
    split = choose_part(sorted(set(names[np.unique(codes)].tolist())), reading, source.path, "score" in fields.numbers)
    if split is None:
        return replace(fields, keys=keys), source
    kept, findings = (names == split)[codes], list(fields.findings)
    image = (keys.get("image_id") or keys["image"])[1]
    if count := len(np.intersect1d(image[kept], image[~kept & (image >= 0)])):
        message = f"{source.path}: {counted(count, 'image')} with rows in {split} and in another split"
        findings.append(warning("split-leak", f"{message}. Only those in {split} were read.", count))
    for name in keys.keys() & {"image", "image_id"}:
        values, own = keys[name]
        own = np.where(kept, own, np.int32(-1))
        is_used = occurring(own[own >= 0], len(values))
        place = np.append(np.cumsum(is_used) - 1, -1).astype(np.int32)
        keys[name] = list(itertools.compress(values, is_used)), place[own]
    box = np.where(kept[:, None], fields.box, np.nan)
    corners = None if fields.corners is None else np.where(kept[:, None], fields.corners, np.nan)
    return replace(fields, keys=keys, box=box, findings=findings, corners=corners), replace(source, split=split)


def _split_names(values: list[Any], codes: Ints) -> Array:
    """Each value in its commonest spelling, since `Test` among `test` is no other split. The last is for blanks."""
    names, counts = list(map(str, values)), np.bincount(codes[codes >= 0], minlength=len(values))
    keys = [(bare.isalpha() and purpose_of(bare)) or bare for bare in map(bare_spelling, names)]
    usual = {keys[row]: names[row] for row in np.argsort(counts, kind="stable").tolist()}
    return np.array([*(usual[key] for key in keys), "(blank)"])


def _check_agreement(keys: dict[str, Keyed], source: Source) -> None:
    """If one of two columns was edited, as to merge classes, there is no telling which is meant."""
    for name, other_name in (("category_id", "class"), ("class", "category_id"), ("image_id", "image")):
        if name in keys and other_name in keys:
            (values, codes), (others, other_codes) = (
                _distinct(keys[name], _id_or_text),
                _distinct(keys[other_name], _id_or_text),
            )
            rows = np.flatnonzero((codes >= 0) & (other_codes >= 0))
            partner = np.empty(len(values), np.int32)
            partner[codes[rows]] = other_codes[rows]
            if len(odd := rows[partner[codes[rows]] != other_codes[rows]]):
                code, other = codes[odd[0]], other_codes[odd[0]]
                problem = (
                    f"the {name} {quoted(values[code])} goes with the {other_name} {quoted(others[other])} "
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
    classes, rows = classes_of_labels(texts, numbered and not padded_twins(texts))
    if not classes.named and any(map(has_leading_zero, texts)):
        spelling_of = dict(zip(rows.tolist(), texts, strict=True))
        classes = replace(classes, spellings=[spelling_of[row] for row in range(len(classes))])
    return classes, np.append(rows, np.int32(-1))[label]


def _names_of_numbers(keys: dict[str, Keyed]) -> list[str] | None:
    """The names in a second column, as YOLOv5 writes `class` and `name`, if they go with the numbers one to one."""
    names = _paired(keys, "class", "class_name")
    if not names or not len(names) == len(set(names)) == len(keys["class_name"][0]):
        return None
    return [str(name) for name in names]
