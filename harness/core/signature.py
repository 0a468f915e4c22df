"""Digests of tables, settings and files. They detect change; they are no defence against forgery."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from harness.core.flags import CROWD, DIFFICULT, IGNORE
from harness.core.table import Array, Ragged, Table

BLOCK_BYTES = 256 << 10


def digest_of(*parts: Any) -> str:
    """Of arrays, bytes, and anything that JSON can hold."""
    state = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
        elif not isinstance(part, bytes):
            part = json.dumps(part, default=str).encode()
        state.update(len(part).to_bytes(8, "little"))
        state.update(part)
    return state.hexdigest()


def file_digest(path: Path | str) -> str:
    state, block = xxhash.xxh3_128(), memoryview(bytearray(BLOCK_BYTES))
    with open(path, "rb", buffering=0) as file:
        while count := file.readinto(block):
            state.update(block[:count])
    return state.hexdigest()


def boxes_digest(table: Table) -> str:
    """Of all that box protocols use. Baselines store it, so what goes in must not change between releases."""
    images, classes, labels = table.images, table.classes, table.image_labels
    return digest_of(
        *(list(images.names), images.ids and list(images.ids), np.nan_to_num(images.sizes)),
        [list(column or ()) for column in (classes.names, classes.ids, classes.frequencies, classes.ancestors)],
        *(table.image, table.label, table.box, table.areas(), table.flags & (CROWD | DIFFICULT | IGNORE)),
        *((labels.present, labels.absent, labels.not_exhaustive) if labels else ()),
    )


def shapes_digest(table: Table) -> str:
    def parts(ragged: Ragged | None) -> Iterable[Array]:
        return (ragged.values, ragged.starts, ragged.ends) if ragged else ()

    masks = table.masks
    mask_parts = (masks.kind, masks.size, *parts(masks.numbers), *parts(masks.text)) if masks else ()
    return digest_of(boxes_digest(table), table.flags, *mask_parts, *parts(table.keypoints))
