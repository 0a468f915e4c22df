"""From a source to a complete table. All that is read is read here, before alignment starts."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.alignment.completion import in_pixels, with_boxes
from harness.alignment.placeholders import without_placeholders
from harness.alignment.spellings import respelt
from harness.alignment.truth import Scope, Truth, checked_truth
from harness.alignment.truth_checks import check_kind
from harness.core.flags import OUTLINED
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import InputError, raise_errors
from harness.formats import sources
from harness.support.deferred import deferred
from harness.support.threads import both

# A night on which every score is reused never needs the diagnoses.
align = deferred("alignment.predictions", "align")


def load_table(source: object, reading: Reading) -> Table:
    """Ground truth or predictions on their own. The checks come when the table is scored."""
    return _completed(sources.load(source, reading), reading)


def load_truth(source: object, reading: Reading, with_pictures: bool = False) -> Truth:
    table = sources.load(source, reading)
    raise_errors(findings := (*table.findings, *check_kind(table, reading)))
    objects = _completed(replace(table, score=None, rivals=(), findings=findings), reading)
    if with_pictures:
        from harness.formats.pictures import locate_pictures, picture_folders

        objects = replace(
            objects, images=locate_pictures(objects.images, picture_folders(table.source, reading.images))
        )
    return checked_truth(objects, reading, has_scores=table.score is not None)


def load_predictions(
    source: object,
    reading: Reading,
    truth: Callable[[], Truth],
    meanwhile: Callable[[], object] = lambda: None,
    scope: Callable[[], Scope] = Scope,
) -> Table:
    """The predictions, aligned with the ground truth. `meanwhile` runs while they are read.

    A fault of the ground truth is raised first.
    """
    try:
        loaded = [both(meanwhile, lambda: sources.load(source, reading))[1]]
    finally:
        true = truth()
    if isinstance(reading.class_map, Path | dict):
        from harness.formats.class_lists import read_class_map

        reading = replace(reading, class_map=read_class_map(reading.class_map, reading.encoding))
    if reading.unknown_images == "background" and true.reading.images:
        loaded.append(_with_background_sizes(loaded.pop(), true, true.reading.images))
    # No name holds the table, so its columns are freed as they are replaced.
    return align(loaded.pop(), true, reading, scope())


def _completed(table: Table, reading: Reading) -> Table:
    """The table with its side files, a box on every row, and in pixels where the sizes can be found."""
    if table.score is None and reading.side != "predictions":
        table = respelt(without_placeholders(table, reading), reading.respellings)
    if reading.hierarchy or reading.image_labels:
        from harness.formats.tabular.open_images import with_side_files

        table = with_side_files(table, reading)
    table = with_boxes(in_pixels(_with_picture_sizes(table, reading)))
    if reading.area != "box":
        return table
    return table.with_area(table.box_areas() if table.flagged(OUTLINED).any() else None)


def _with_picture_sizes(table: Table, reading: Reading) -> Table:
    """Sizes that the annotations lack, from pictures that were named or lie in a usual place."""
    if not np.isnan(table.images.sizes).any() or not table.images.named:
        return table
    from harness.formats.pictures import picture_folders, with_sizes

    try:
        images = with_sizes(table.images, picture_folders(table.source, reading.images))
    except InputError:
        if reading.images or table.normalized:
            raise
        return table  # No one asked for the pictures, and boxes in pixels may never need them.
    return table.for_each_reading(lambda own: replace(own, images=images))


def _with_background_sizes(table: Table, truth: Truth, folder: Path) -> Table:
    """Only their pictures give the sizes of images that the ground truth lacks, for going between units."""
    images, known = table.images, set(truth.table.images.stems)
    rows = [row for row, stem in enumerate(images.stems) if stem not in known and math.isnan(images.sizes[row, 0])]
    if not rows or table.normalized == truth.table.normalized:
        return table
    from harness.formats.pictures import with_sizes

    sizes = images.sizes.copy()
    sizes[rows] = with_sizes(images.take(rows), [folder]).sizes
    sized = replace(images, sizes=sizes)
    return table.for_each_reading(lambda own: replace(own, images=sized))
