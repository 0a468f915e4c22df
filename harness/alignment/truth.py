"""The ground truth, checked and put in the order that decides tied scores."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from harness.alignment.completion import completed
from harness.alignment.truth_checks import check_boxes, check_kind
from harness.core.options import Reading
from harness.core.signature import boxes_digest, shapes_digest
from harness.core.table import Bools, ImageLabels, Ints, Table
from harness.findings import raise_errors
from harness.geometry.pairs import ObjectIndex, index_table
from harness.support.frozen import frozen


@frozen
class Truth:
    table: Table
    reading: Reading
    has_scores: bool

    @cached_property
    def index(self) -> ObjectIndex:
        return index_table(self.table, across_classes=True)

    @cached_property
    def images_with_objects(self) -> Bools:
        return np.diff(self.index.image_starts) > 0

    @cached_property
    def boxes_digest(self) -> str:
        return boxes_digest(self.table)

    @cached_property
    def shapes_digest(self) -> str:
        return shapes_digest(self.table)

    def describe(self, with_shapes: bool) -> dict[str, str]:
        """How it was read, and the digest of what a protocol uses of it. Where it lies is no part of this."""
        facts = self.table.source.describe()
        del facts["path"]
        return facts | {"digest": self.shapes_digest if with_shapes else self.boxes_digest}


def prepare_truth(table: Table, reading: Reading) -> Truth:
    raise_errors(findings := [*table.findings, *check_kind(table, reading)])
    has_scores = table.score is not None
    table = replace(table, score=None, rivals=())
    if reading.hierarchy or reading.image_labels:
        from harness.formats.tabular.open_images import with_side_files

        table = with_side_files(table, reading)
    table = completed(with_class_names(table, reading), reading)
    if reading.area == "box" or table.normalized:
        table = replace(table, area=None)
    raise_errors(findings := [*findings, *check_boxes(table, reading)])
    return Truth(replace(with_images_in_order(table), findings=tuple(findings)), reading, has_scores)


def with_class_names(table: Table, reading: Reading) -> Table:
    if not reading.classes or table.classes.named or table.classes.positions is None:
        return table
    from harness.formats.class_lists import read_class_list, with_class_list

    return with_class_list(table, read_class_list(reading.classes, reading.encoding))


def with_images_in_order(table: Table) -> Table:
    """By id where all are whole numbers, else by stem."""
    images = table.images
    by_id = images.ids and set(map(type, images.ids)) == {int}
    keys = images.ids if images.ids and by_id else list(zip(images.stems, images.paths, strict=True))
    order = sorted(range(len(images)), key=keys.__getitem__)
    place = np.argsort(order).astype(np.int32)
    if (place[1:] > place[:-1]).all():
        return table

    def moved(pairs: Ints) -> Ints:
        return np.column_stack([place[pairs[:, 0]], pairs[:, 1]])

    labels = table.image_labels
    labels = labels and ImageLabels(moved(labels.present), moved(labels.absent), moved(labels.not_exhaustive))
    return replace(table, images=images.take(order), image=place[table.image], image_labels=labels)
