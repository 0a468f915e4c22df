"""Results with a file per class, whose rows are an image, a score and then coordinates."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from harness.core.arrays import Floats
from harness.core.boxes import is_normalized, to_xywh
from harness.core.options import Layout, VocPixels
from harness.core.settings import Reading
from harness.core.table import Images, Table
from harness.findings import InputError, listed
from harness.formats.build import classes_of_labels, malformed
from harness.formats.folders import Folder
from harness.formats.rows.scan import read_rows


def read_class_rows(
    folder: Folder,
    class_of_file: Mapping[str, str],
    reading: Reading,
    format: str,
    fields: str,
    layout: Layout,
    voc_pixels: VocPixels | None = None,
) -> tuple[Table, Floats]:
    """The table, and the coordinates that `fields` names. If there are more than four, its boxes are left at 0."""
    names, count = list(class_of_file), len(fields.split())
    classes, label_of_file = classes_of_labels(list(class_of_file.values()), numbered=False)
    if len(classes) < len(names):
        twice = [name for name, row in zip(names, label_of_file, strict=True) if (label_of_file == row).sum() > 1]
        raise InputError.of(
            "ambiguous-folder",
            f"{folder.root} has several files for one class, as from more than one run: {listed(twice)}. "
            "Give each run its own folder.",
        )
    paths = folder.paths(names)
    rows = read_rows(paths, reading.encoding, most_numbers=1 + count, per_class=True)
    source = rows.source(folder.root, paths, format)
    source = replace(source, box=layout, voc_pixels=voc_pixels, is_results=True, class_files=len(paths))
    if len(short := np.flatnonzero(rows.length != 1 + count)):
        raise malformed(source.locate(int(short[0])), f"expected `image score {fields}`")
    table = Table(
        Images.unsized(rows.labels),
        classes,
        rows.label,
        label_of_file[rows.file],
        to_xywh(rows.columns(1, 4), layout, voc_pixels) if count == 4 else np.zeros((len(rows), 4)),
        np.zeros(len(rows), np.uint8),
        source,
        score=rows.columns(0, 1)[:, 0].copy(),
        normalized=is_normalized(layout),
    )
    return table, rows.columns(1, count)
