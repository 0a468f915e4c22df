"""What several writers need: sizes, ids, and a file for each image."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from harness.core.boxes import unsized_images
from harness.core.names import Id
from harness.core.table import Classes, Images, Table
from harness.findings import InputError, counted, listed, quoted

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*]|^\.')


def require_sizes(table: Table, target: str, in_fractions: bool) -> None:
    """Going between pixels and fractions needs the size of every image with a box."""
    if table.normalized != in_fractions and (unsized := unsized_images(table)):
        message = (
            f"{table.source.path}: {target} needs the size of {counted(len(unsized), 'image')}: {listed(unsized)}."
        )
        raise InputError.of(
            "missing-sizes", f"{message} Pass --images DIR with the pictures, or for predictions --truth."
        )


def require_class_names(table: Table, target: str) -> None:
    if table.classes.ids and not table.classes.named:
        message = (
            f"{table.source.path} has category ids only, which mean nothing in {target}. "
            "Pass --truth with the ground truth."
        )
        raise InputError.of("unknown-classes", message)


def image_ids_of(images: Images) -> Sequence[Id]:
    """Their own; or their stems, if those are numbers, which is how they join; or else their places from 1."""
    if images.ids:
        return images.ids
    numbers = [int(stem) for stem in images.stems if re.fullmatch("[0-9]{1,15}", stem)]
    return numbers if len(set(numbers)) == len(images) else range(1, len(images) + 1)


def category_ids(classes: Classes) -> Sequence[Id]:
    """Their own, or their positions counted from 1."""
    return classes.ids or [position + 1 for position in classes.positions or range(len(classes))]


def file_names(table: Table) -> list[str]:
    """Stems, or paths where stems repeat. No name can lead out of the folder, or be hidden in it."""
    images = table.images
    keys = images.stems if len(set(images.stems)) == len(images) else images.paths
    names = [
        "/".join(part for part in key.split("/") if part not in ("", ".", "..") and part[1:] != ":") for key in keys
    ]
    counts = Counter(names)
    unfit = [
        quoted(original)
        for name, original in zip(names, images.names, strict=True)
        if not name or counts[name] > 1 or any(map(_UNSAFE.search, name.split("/")))
    ]
    if unfit:
        message = (
            f"{table.source.path}: {listed(unfit)} cannot each be the name of a file of its own. Rename them, "
            "or use coco or csv."
        )
        raise InputError.of("cannot-write", message)
    return names


def by_image(table: Table, lines: Sequence[str]) -> list[str]:
    """Each image's lines, joined in the rows' order."""
    ordered = np.array(lines, object)[np.argsort(table.image, kind="stable")].tolist()
    ends = np.cumsum(np.bincount(table.image, minlength=len(table.images))).tolist()
    return ["".join(ordered[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
