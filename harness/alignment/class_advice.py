"""What to tell a user whose classes are numbered in another way than they were read."""

import json
from collections.abc import Callable

import numpy as np

from harness.alignment.class_diagnosis import Mismatch
from harness.alignment.numberings import UNKNOWN, Entries
from harness.core.arrays import Bools, Ints
from harness.core.settings import Reading
from harness.core.table import Classes, Table
from harness.findings import Finding, counted, error, listed, quoted, warning

MOST_ENTRIES = 100  # A longer class map is not spelt out in a message.

RowsUnder = Callable[[Entries], Ints | None]  # It applies a class map, and gives None if that leaves a doubt.


def mismatch_finding(
    mismatch: Mismatch, table: Table, true: Classes, reading: Reading, rows_under: RowsUnder
) -> Finding:
    votes, rows, current = mismatch.votes, mismatch.rows, mismatch.current
    if other := mismatch.numbering:
        strays = ", and --ignore-unknown-classes for the numbers that are then out of range"
        meaning, fix = other.meaning, f"Pass --class-map {other.option}{'' if other.fits(mismatch.used) else strays}."
    else:
        meaning, fix = _another_order(mismatch, table.classes, true, rows_under)
    if table.classes.named and true.positions is not None:
        fix += " Or the ground truth's class list has a line too many, or is out of order."
    changed = mismatch.moved[votes.predicted]
    message = (
        f"{table.source.path}: read as {meaning}, {votes.right(rows)[changed].sum():,} of the "
        f"{counted(int(changed.sum()), 'box')} on an object that this changes have its class; as they are, "
        f"{votes.right(current)[changed].sum():,}. {fix}"
    )
    are_left_out = reading.ignore_unknown_classes and not other and (current[mismatch.moved] == UNKNOWN).all()
    is_overruled = reading.class_map is not None or are_left_out
    return (error if mismatch.is_certain and not is_overruled else warning)("class-mismatch", message)


def _another_order(mismatch: Mismatch, found: Classes, true: Classes, rows_under: RowsUnder) -> tuple[str, str]:
    """What it is, and the fix. A class map is spelt out only if it is sure to put every class right."""
    rows, used = mismatch.rows, mismatch.used

    def entries_of(classes: Bools) -> Entries:
        known = np.flatnonzero(classes & (rows != UNKNOWN)).tolist()
        return {found.names[row]: true.names[rows[row]] if rows[row] >= 0 else None for row in known}

    def does_it(entries: Entries) -> bool:
        applied = rows_under(entries) if len(entries) <= MOST_ENTRIES else None
        return applied is not None and bool((applied == rows)[used].all())

    moved = entries_of(mismatch.moved)
    working = next(filter(does_it, (moved, entries_of(used))), None) if mismatch.is_whole else None
    content = json.dumps(working, ensure_ascii=False) if working else "the name of each of the model's classes"
    has_list = true.named and not found.named and (found.positions is not None or not true.ids)
    own_list = "--classes FILE with the model's own list, or " if has_list else ""
    pairs = [f"{quoted(name)} is {quoted(to)}" for name, to in moved.items()]
    return f"another order ({listed(pairs)})", f"Pass {own_list}--class-map FILE with {content}."
