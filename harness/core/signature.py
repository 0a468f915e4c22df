"""Signatures, which stand for all that a score was measured on and by.

Baselines store them, so a run must be signed alike by every release. tests/released pins them.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from harness.core.arrays import Array
from harness.core.flags import CROWD, DIFFICULT, IGNORE
from harness.core.protocols import Protocol
from harness.core.table import REGIONS, Source, Table
from harness.support.frozen import frozen
from harness.support.hashing import digest_of

# The first release signed these, in this order. Never add to them.
FIRST_RULES = tuple(
    "overlap arithmetic iou_epsilon iou iou_test matching iou_ties score_ties difficult crowd ignore_field "
    "ignored_objects duplicate_objects max_dets max_dets_per_image max_dets_per_class min_score round_scores "
    "round_corners empty_boxes verified size_bands interpolation precision_epsilon empty_classes summary sigmas "
    "only_classes only_images skip_unpredicted_images class_agnostic".split()
)
# These are signed by the images that they leave, and only where they leave some out.
SIGNED_BY_EFFECT = ("bad_images",)
SIGNED_READING = ("format", "box", "voc_pixels", "row", "split")


@frozen
class Terms:
    """What a score was measured on and by. Only scores with equal signatures are comparable."""

    signature: str
    truth: dict[str, str]  # how the ground truth was read, and the digest of its content
    images: int
    objects: int


def stored_rules(protocol: Protocol) -> dict[str, Any]:
    """Every rule under the name and with the value that stored files give it."""
    rules = protocol.rules() | {"summary": protocol.summary.name}
    return {"overlap": rules.pop("shape"), **rules}


def signed_rules(protocol: Protocol) -> dict[str, Any]:
    """A later rule is signed only where it differs from its default, which must score as if the rule were absent."""
    rules, defaults = stored_rules(protocol), {own.name: own.default for own in fields(protocol)}
    later = sorted(rule for rule in rules.keys() - {*FIRST_RULES, *SIGNED_BY_EFFECT} if rules[rule] != defaults[rule])
    return {rule: rules[rule] for rule in (*FIRST_RULES, *later)}


def signed_reading(source: Source) -> dict[str, str]:
    """How a ground truth was read. Where it lies is no part of this."""
    return {fact: value for fact, value in source.describe().items() if fact in SIGNED_READING}


def signature_of(protocol: Protocol, truth: dict[str, str]) -> str:
    return f"{protocol.name}|rules:{digest_of(signed_rules(protocol))[:10]}|truth:{digest_of(truth)[:16]}"


def boxes_digest(table: Table) -> str:
    """The digest of all that a protocol for boxes uses of a ground truth."""
    images, classes, labels = table.images, table.classes, table.image_labels
    return digest_of(
        *(list(images.names), images.ids and list(images.ids), np.nan_to_num(images.sizes)),
        [list(column or ()) for column in (classes.names, classes.ids, classes.frequencies, classes.ancestors)],
        *(table.image, table.label, table.box, table.areas(), table.flags & (CROWD | DIFFICULT | IGNORE)),
        *((labels.present, labels.absent, labels.not_exhaustive) if labels else ()),
    )


def shapes_digest(table: Table) -> str:
    """The digest of all that the other protocols use."""
    shapes = [array for column in table.shapes.values() for array in column.arrays()]
    sigmas = [table.source.sigmas] if table.source.sigmas else []
    return digest_of(boxes_digest(table), table.flags, *shapes, *sigmas)


def benchmark_facts(table: Table, protocol: Protocol) -> list[Array]:
    """What a benchmark's protocol uses of a ground truth, beyond its shapes."""
    facts = [table.attributes[name] for name in protocol.summary.attributes if name in table.attributes]
    if protocol.regions != "unused" and REGIONS in table.images.attributes:
        facts += table.images.attributes[REGIONS].tolist()
    return facts
