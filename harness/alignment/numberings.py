"""The ways that a predicted class can stand for a class of the ground truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.alignment.votes import Votes
from harness.core.arrays import Bools, Ints
from harness.core.names import as_id, class_number
from harness.core.table import Classes
from harness.support.frozen import frozen

UNKNOWN, DROPPED = -1, -2
PARENT = "(parent category)"
COCO_IDS = [key for key in range(1, 91) if key not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]

Entries = dict[str, str | None]  # A class map's file has these. None drops a class.


@frozen
class Numbering:
    rows: Ints  # the true class of each predicted one
    names: Sequence[str | None]  # for those the ground truth lacks; None where a number is outside its list
    meaning: str = ""
    option: str | None = None  # the --class-map that selects it

    def fits(self, used: Bools) -> bool:
        """Whether every class that is predicted is in range."""
        return all(self.names[row] is not None for row in np.flatnonzero(used & (self.rows == UNKNOWN)).tolist())


@frozen
class Target:
    """The ground truth's classes, and the list that positions point into if it is not theirs."""

    true: Classes
    listing: Classes | None
    ignores_case: bool = False

    def by_name(self, names: Sequence[str | None], meaning: str = "", option: str | None = None) -> Numbering:
        row_of: dict[Any, int] = {name: row for row, name in enumerate(self.true.names)}
        if self.ignores_case:
            folded = {name.casefold(): row for name, row in row_of.items()}
            row_of = {name: folded[name.casefold()] for name in names if name and name.casefold() in folded} | row_of
        return Numbering(np.array([row_of.get(name, UNKNOWN) for name in names], np.int32), names, meaning, option)

    def by_id(self, ids: Sequence[Any], meaning: str, option: str | None) -> Numbering:
        true = self.true
        name_of: dict[Any, str] = dict(zip(true.ids or (), true.names, strict=False))
        if true.parent_id is not None:
            name_of[true.parent_id] = PARENT
        spare = [None if true.declared or key is None else str(key) for key in ids]
        return self.by_name([name_of.get(key, name) for key, name in zip(ids, spare, strict=True)], meaning, option)

    def by_position(self, positions: Sequence[Any], meaning: str, option: str | None) -> Numbering:
        classes = self.listing if self.listing and self.listing.named and self.true.named else self.true
        name_of: dict[Any, str] = dict(zip(classes.positions or range(len(classes)), classes.names, strict=True))
        # Without a list, any number is a class.
        if not (classes.named or classes.declared) and classes.positions is not None:
            name_of = {key: str(key) for key in positions if isinstance(key, int) and key >= 0}
        return self.by_name([name_of.get(key) for key in positions], meaning, option)

    def shifted(self, numbers: Sequence[Any], are_ids: bool, offset: int) -> Numbering:
        moved = [key + offset if isinstance(key, int) else None if offset else key for key in numbers]
        sign = f" {'+' if offset > 0 else '-'} {abs(offset)}" if offset else ""
        if are_ids and self.true.ids:
            return self.by_id(moved, f"category id = number{sign}", str(offset))
        return self.by_position(moved, f"position in the class list = number{sign}", str(offset))

    def from_coco91(self, numbers: Sequence[Any]) -> Numbering:
        position_of = {key: position for position, key in enumerate(COCO_IDS)}
        return self.by_position(
            [position_of.get(key) for key in numbers], "COCO's 91 ids for its 80 classes", "coco91-to-80"
        )

    def from_coco80(self, numbers: Sequence[Any], first: int) -> Numbering:
        id_of = dict(enumerate(COCO_IDS, first))
        join = self.by_id if self.true.ids else self.by_position
        return join([id_of.get(key) for key in numbers], f"COCO's 80 classes counted from {first}", "coco80-to-91")

    def commonest_offset(self, numbers: Sequence[Any], are_ids: bool, votes: Votes) -> int:
        """It takes two classes to show one, since any single class fits some offset."""
        theirs: Sequence[Any] = (are_ids and self.true.ids) or self.true.positions or range(len(self.true))
        given, true = (
            np.array([key if isinstance(key, int) and abs(key) < 2**31 else np.nan for key in keys])
            for keys in (numbers, theirs)
        )
        offsets = true[votes.true] - given[votes.predicted]
        values, counts = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
        return int(values[counts.argmax()]) if len(values) and votes.true.min() < votes.true.max() else 0

    def alternatives(self, numbers: Sequence[Any], are_ids: bool, offset: int = 0) -> list[Numbering]:
        """The usual accidents, and one more offset."""
        found = [self.shifted(numbers, are_ids, own) for own in dict.fromkeys((0, -1, 1, offset))]
        if len(self.listing or self.true) == len(COCO_IDS) or not (self.true.named or self.true.declared):
            found.append(self.from_coco91(numbers))
        if set(COCO_IDS) >= set(self.true.ids or ()) and max(self.true.ids or [0]) > 11:  # type: ignore[operator]
            found += [self.from_coco80(numbers, first) for first in (0, 1)]
        return found


def numbers_of(classes: Classes, true: Classes) -> tuple[Sequence[Any], bool] | None:
    """The numbers that predicted classes go by, and whether they are ids. None if they go by name."""
    names_join = not set(classes.names).isdisjoint(true.names)
    if classes.positions is not None and not (classes.named and true.named):
        return classes.positions, False
    if classes.ids and not classes.named:
        is_text = all(isinstance(key, str) for key in classes.ids)
        return None if is_text and names_join and not set(classes.ids) & set(true.ids or ()) else (classes.ids, True)
    if classes.ids and not names_join and [as_id(name) for name in classes.names] == list(classes.ids):
        return classes.ids, True
    spelled = [class_number(name) for name in classes.names]
    if not names_join and None not in spelled:  # Converters write numbers as names for want of a list.
        return spelled, False
    return (classes.ids, True) if classes.ids and not true.named and not names_join else None
