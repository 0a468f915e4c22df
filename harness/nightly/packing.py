"""A table as few bytes, without loss. The bytes are a ZIP archive, whose layout is in docs/nightly.md."""

import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from harness.core.arrays import Array, evenly
from harness.core.table import Classes, Images, Source, Table
from harness.geometry import SHAPES

MOST_DECIMALS = 8
SAMPLED_VALUES, SAMPLED_BYTES = 1000, 4096


def _as_whole(values: Array, decimals: int) -> Array | None:
    """The values in units of their last decimal, if that loses nothing."""
    whole = np.rint(values * 10**decimals).astype(np.int32)
    return whole if (whole / 10**decimals == values).all() else None


def _narrowed(values: Array) -> tuple[Array, int]:
    """Most numbers were written with a few decimals, or by a float32 model. The second value is a divisor."""
    if values.dtype != np.float64:
        return values, 1
    sample = values.ravel()[evenly(values.size, SAMPLED_VALUES)]
    with np.errstate(invalid="ignore", over="ignore"):
        for decimals in range(MOST_DECIMALS + 1):
            if _as_whole(sample, decimals) is not None and (whole := _as_whole(values, decimals)) is not None:
                return whole, 10**decimals
        single = values.astype(np.float32)
    return single if np.array_equal(single, values, equal_nan=True) else values, 1


def _planes(values: Array) -> Array:
    """All the first bytes, then all the second, and so on. Bytes in the same place are alike, and compress better."""
    little = np.ascontiguousarray(values.T, values.dtype.newbyteorder("<"))
    return np.ascontiguousarray(little.reshape(-1, 1).view(np.uint8).T)


def _columns(table: Table) -> dict[str, Array | None]:
    shapes = {name: type(column).joined([column]).arrays() for name, column in table.shapes.items()}
    return {
        "sizes": table.images.sizes,
        **{name: getattr(table, name) for name in ("image", "label", "box", "flags", "score", "area")},
        **{f"images.{name}": column for name, column in table.images.attributes.items() if column.dtype == bool},
        **{f"{name}.{at}": array for name, arrays in shapes.items() for at, array in enumerate(arrays)},
    }


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    """The low bytes of numbers are noise, which would take most of the time to compress and gain nothing."""
    sample = content[:SAMPLED_BYTES]
    is_noise = len(zlib.compress(sample, 1)) >= len(sample)
    # A member that is made from its name alone has a fixed date, so equal tables give equal bytes.
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_STORED if is_noise else zipfile.ZIP_DEFLATED, 1)


def packed(table: Table) -> bytes:
    """It keeps what scoring uses of predictions, and any marks on the images."""
    images, layouts, buffer = table.images, {}, io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, column in _columns(table).items():
            if column is not None:
                values, divisor = _narrowed(column)
                layouts[name] = (column.shape, column.dtype.name, values.dtype.name, divisor)
                for place, plane in enumerate(_planes(values)):
                    _add(archive, f"{name}/{place}", plane.tobytes())
        header = {
            "images": {"names": list(images.names), "ids": images.ids and list(images.ids), "named": images.named},
            "classes": list(table.classes.names),
            "normalized": table.normalized,
            "columns": layouts,
        }
        _add(archive, "header.json", json.dumps(header).encode())
    return buffer.getvalue()


def _restored(
    archive: zipfile.ZipFile, name: str, shape: list[int], kind: str, stored_kind: str, divisor: int
) -> Array:
    stored = np.dtype(stored_kind).newbyteorder("<")
    planes = [np.frombuffer(archive.read(f"{name}/{place}"), np.uint8) for place in range(stored.itemsize)]
    values = np.column_stack(planes).view(stored).reshape(shape[::-1]).T
    return np.ascontiguousarray(values if divisor == 1 else values / divisor, kind)


def unpacked(content: bytes) -> Table:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        header = json.loads(archive.read("header.json"))
        columns = {name: _restored(archive, name, *layout) for name, layout in header["columns"].items()}

    def under(group: str) -> dict[str, Any]:
        return {name.partition(".")[2]: own for name, own in columns.items() if name.startswith(f"{group}.")}

    table = Table(
        Images(sizes=columns["sizes"], attributes=under("images"), **header["images"]),
        Classes(header["classes"]),
        source=Source("<baseline>", "baseline"),
        score=columns.get("score"),
        shapes={
            name: shape.column.of_arrays(*arrays.values())
            for name, shape in SHAPES.items()
            if shape.column and (arrays := under(name))
        },
        normalized=header["normalized"],
        image=columns["image"],
        label=columns["label"],
        box=columns["box"],
        flags=columns["flags"],
    )
    return table.with_area(columns.get("area"))
