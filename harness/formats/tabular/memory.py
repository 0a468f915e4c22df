"""Arrays and DataFrames to a table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.core.arrays import Array, Floats, factorize, occurring
from harness.core.settings import Reading
from harness.core.table import REGIONS, UNVOUCHED, Source, Table
from harness.findings import InputError, counted, listed, note, quoted
from harness.formats.build import malformed
from harness.formats.tabular.columns import Fields, Keyed, assemble
from harness.formats.tabular.headings import EXPECTED, recognize, settle

if TYPE_CHECKING:
    import pandas as pd

ARRAYS, FRAME = "<arrays>", "<DataFrame>"


def as_floats(values: Any, name: str) -> Floats:
    """A copy, so that the caller's array stays theirs to change."""
    try:
        return np.asarray(values).astype(np.float64, order="C")
    except (TypeError, ValueError) as failure:
        raise malformed(name, f"expected numbers ({failure})") from None


def as_boxes(values: Any, name: str) -> Floats:
    box = as_floats(values, name)
    if box.size and (box.shape[-1:] != (4,) or box.ndim > 2):
        raise malformed(name, f"expected four numbers for each box, but the shape is {box.shape}")
    return box.reshape(-1, 4)


def _keyed(values: Any, name: str, others: Any) -> Keyed:
    """The distinct values, those in `others` first, and each row's place among them."""
    column = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if column.ndim != 1:
        raise malformed(name, f"expected one id or name for each box, but the shape is {column.shape}")
    if column.dtype.kind in "iu" and len(column) and int(column.max()) - int(low := column.min()) < 8 * len(column):
        offsets = (column - low).astype(np.intp, copy=False)
        present = np.zeros(offsets.max() + 1, bool)
        present[offsets] = True
        distinct = [int(low) + offset for offset in np.flatnonzero(present).tolist()]
        codes = (np.cumsum(present, dtype=np.int32) - np.int32(1))[offsets]
    else:
        heads = np.flatnonzero(np.append(True, column[1:] != column[:-1])[: len(column)])  # Equal values come in runs.
        distinct, codes = factorize(column[heads].tolist())
        codes = np.repeat(codes, np.diff(heads, append=len(column)))
    if blank := [value for value in distinct if value is None or value != value]:
        raise malformed(name, f"{blank[0]} is neither an id nor a name")
    if others is None:
        return distinct, codes
    known = np.asarray(others, object).tolist()
    merged, places = factorize([*known, *distinct])
    if len(merged) > len(set(known)):
        strays = [quoted(value) for value in merged[len(set(known)) :]]
        raise InputError.of("unlisted-id", f"{name} has {listed(strays)}, which all_{name} lacks.")
    return merged, places[len(known) :][codes]


def from_columns(
    images: Any,
    classes: Any,
    boxes: Any,
    numbers: Mapping[str, Any],
    all_images: Any,
    all_classes: Any,
    reading: Reading,
) -> Table:
    """Whole numbers are ids, as in COCO; text is a name."""
    box = as_boxes(boxes, "boxes")
    image, label = _keyed(images, "images", all_images), _keyed(classes, "classes", all_classes)
    given = {name: as_floats(values, name).reshape(-1) for name, values in numbers.items() if values is not None}
    columns: dict[str, Array] = {"images": image[1], "classes": label[1], **given}
    for name, column in columns.items():
        if len(column) != len(box):
            raise malformed(name, f"{len(column):,} values for {len(box):,} boxes")
    image_names, class_names = (any(isinstance(value, str) for value in keyed[0]) for keyed in (image, label))
    keys = {"image" if image_names else "image_id": image, "class" if class_names else "category_id": label}
    source = Source(ARRAYS, "arrays", reading.box or "xywh", unit="row", lists_images=all_images is not None)
    table = assemble(Fields(keys, given, box), source, reading)
    return replace(table, classes=replace(table.classes, declared=all_classes is not None))


def from_frame(frame: pd.DataFrame, reading: Reading) -> Table:
    """Unused categories of the image and class columns are images and classes without boxes, unless rows were cut."""
    import pandas as pd

    if "bbox" in frame and not recognize(frame.columns):  # COCO records, as `DataFrame(results)` has them
        boxes = as_boxes(frame["bbox"].tolist(), "The column 'bbox'")
        frame = frame.assign(**dict(zip(("x", "y", "width", "height"), boxes.T, strict=True)))
    if not (header := recognize(frame.columns)):
        raise InputError.of("unknown-format", f"The DataFrame needs {EXPECTED}. It has {listed(list(frame), most=12)}.")
    keyed: dict[int, Keyed] = {}
    numbers: dict[int, Floats] = {}
    for place in header.columns(are_keys=True):
        try:
            values = pd.Categorical(frame.iloc[:, place])
        except TypeError:  # It holds lists or the like, and so is no second image, class or split.
            if place in header.required:
                raise malformed(
                    FRAME, f"the column {quoted(frame.columns[place])} must hold names or numbers"
                ) from None
            continue
        keyed[place] = values.categories.tolist(), values.codes.astype(np.int32)
    for place in header.columns(are_keys=False):
        column = frame.iloc[:, place]
        if place in header.required or pd.api.types.is_numeric_dtype(column):
            numbers[place] = as_floats(column.to_numpy(na_value=np.nan), f"The column {quoted(column.name)}")
    stated = frame.attrs.get("box") if header.layout == "xywh" else None
    source = Source(FRAME, "frame", reading.box or stated or header.layout, unit="row")
    fields = settle(header, keyed, numbers, FRAME)
    table = assemble(fields, source, reading)
    if table.score is None and reading.side != "predictions":
        table = _without_emptied_images(table, frame, fields)
    sizes, known = table.images.sizes.copy(), frame.attrs.get("empty_image_sizes", {})
    if known:
        for row in np.flatnonzero(np.isnan(sizes[:, 0])).tolist():
            sizes[row] = known.get(table.images.names[row], np.nan)
    attributes = dict(table.images.attributes)
    if regions := frame.attrs.get(REGIONS):
        by_image = (as_boxes(regions.get(name, []), "The ignored regions") for name in table.images.names)
        attributes[REGIONS] = np.fromiter(by_image, object)
    return replace(table, images=replace(table.images, sizes=sizes, attributes=attributes))


def _without_emptied_images(table: Table, frame: pd.DataFrame, fields: Fields) -> Table:
    """An image whose rows were filtered away may be out of the set, or background. It is no longer listed.

    Predictions on it are then on an unknown image, for which an option says which is meant.
    """
    is_listed = occurring(table.image, len(table.images))
    if is_listed.all() or table.source.split:
        return table
    if "objects_by_class" in frame.attrs:
        before, now = frame.attrs["objects_by_class"], np.bincount(table.label, minlength=len(table.classes))
        if all(count in (0, before.get(name)) for name, count in zip(table.classes.names, now.tolist(), strict=True)):
            return table  # Only whole classes were dropped, so the images are all still in the set.
    values, codes = fields.keys.get("image") or fields.keys["image_id"]
    named = {*frame.attrs.get("empty_images", ()), *(str(values[code]) for code in np.unique(codes[codes >= 0]))}
    is_listed |= np.array([name in named for name in table.images.names])
    if is_listed.all():
        return table
    if "objects_by_class" not in frame.attrs and (frame.index.dtype.kind != "i" or frame.index.max() <= len(frame)):
        # No row is known to be gone, so the predictions must show whether these are background.
        return replace(table, images=replace(table.images, attributes={UNVOUCHED: ~is_listed}))
    message = (
        f"{FRAME}: {counted(int((~is_listed).sum()), 'image')} lost every row to a filter, and left the set. "
        "To keep them as background, pass --unknown-images background."
    )
    return table.on_images(is_listed).noting(note("images-filtered", message))
