"""The named subsets that a protocol scores beside all its objects. Each has one bit of a byte, for each row."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from harness.core.arrays import Array, Bools
from harness.core.protocols import LARGEST_AREA, Protocol
from harness.core.summaries import Subset
from harness.core.table import Table
from harness.support import limits

IN_NO_SUBSET = 255


def _in_band(low: float, high: float, table: Table) -> Bools:
    """Without the images' sizes there are no areas, so the size bands are empty."""
    if table.normalized:
        return np.zeros(len(table), bool)
    areas = table.areas()
    return (areas >= low) & (areas <= high)


def _in_whole(has_bands: bool, table: Table) -> Bools:
    """COCO's band of all sizes has edges too."""
    return _in_band(0, LARGEST_AREA, table) if has_bands and not table.normalized else np.ones(len(table), bool)


def subsets_of(protocol: Protocol) -> tuple[Subset, ...]:
    """The first is the main one, which under most protocols holds everything."""
    bands = [Subset(name, partial(_in_band, low, high)) for name, low, high in protocol.size_bands]
    named = (*bands, *protocol.summary.subsets)
    limits.require_within(len(named), limits.SUBSETS, protocol.name, "subsets")
    return protocol.summary.main or Subset("", partial(_in_whole, bool(bands))), *named


def outside_bits(subsets: Sequence[Subset], table: Table, of_detections: bool = False) -> Array:
    """For each row, bit `s` is set if it lies outside subset `s`."""
    if len(subsets) > 1:
        table = table.with_area(table.areas())  # The size bands then share one computation of the areas.
    bits = np.zeros(len(table), np.uint8)
    for place, subset in enumerate(subsets):
        members = (of_detections and subset.detections) or subset.members
        bits |= (~members(table)).view(np.uint8) * np.uint8(1 << place)
    return bits
