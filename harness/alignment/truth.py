"""The ground truth, checked and put in the order that decides tied scores."""

from dataclasses import replace

import numpy as np

from harness.alignment.spellings import Misspelling, misspellings
from harness.alignment.truth_checks import check_boxes
from harness.core.arrays import Bools
from harness.core.protocols import Protocol
from harness.core.settings import Reading
from harness.core.signature import benchmark_facts, boxes_digest, shapes_digest, signed_reading
from harness.core.table import Table
from harness.findings import raise_errors
from harness.geometry import is_rotated, needs_shapes
from harness.geometry.pairs import ObjectIndex, index_table
from harness.support.frozen import frozen, lazy
from harness.support.hashing import digest_of


@frozen
class Truth:
    table: Table
    reading: Reading
    has_scores: bool

    @lazy
    def index(self) -> ObjectIndex:
        return index_table(self.table, across_classes=True)

    @lazy
    def images_with_objects(self) -> Bools:
        return np.diff(self.index.image_starts) > 0

    @lazy
    def is_rotated(self) -> bool:
        return is_rotated(self.table)

    @lazy
    def misspellings(self) -> list[Misspelling]:
        return misspellings(self.table)

    @lazy
    def boxes_digest(self) -> str:
        return boxes_digest(self.table)

    @lazy
    def shapes_digest(self) -> str:
        return shapes_digest(self.table)

    def signed(self, protocol: Protocol) -> dict[str, str]:
        """How it was read, and the digest of what the protocol uses of it."""
        digest = self.shapes_digest if needs_shapes(protocol) else self.boxes_digest
        if facts := benchmark_facts(self.table, protocol):
            digest = digest_of(digest, *facts)
        return signed_reading(self.table.source) | {"digest": digest}


@frozen
class Scope:
    """What the protocols of a run will look at. A doubt about anything else is not worth a finding."""

    images: Bools | None = None  # None stands for all of them
    skips_unpredicted: bool = False
    ignores_classes: bool = False
    shapes: frozenset[str] = frozenset()  # the entries of `Table.shapes` that are compared


def checked_truth(table: Table, reading: Reading, has_scores: bool) -> Truth:
    """The table must be complete, with a box on every row."""
    if table.normalized:
        table = table.with_area(None)
    raise_errors(findings := (*table.findings, *check_boxes(table, reading)))
    return Truth(replace(with_images_in_order(table), findings=findings), reading, has_scores)


def with_images_in_order(table: Table) -> Table:
    """By id where all are whole numbers, else by stem."""
    images = table.images
    by_id = images.ids and set(map(type, images.ids)) == {int}
    keys = images.ids if images.ids and by_id else list(zip(images.stems, images.paths, strict=True))
    order = sorted(range(len(images)), key=keys.__getitem__)
    place = np.argsort(order).astype(np.int32)
    if (place[1:] > place[:-1]).all():
        return table
    labels = table.image_labels and table.image_labels.renumbered(place)
    return replace(table, images=images.take(order), image=place[table.image], image_labels=labels)
