"""Which class of the ground truth each predicted class is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.alignment.class_advice import mismatch_finding
from harness.alignment.class_diagnosis import find_mismatch
from harness.alignment.evidence import clear_winner
from harness.alignment.numberings import DROPPED, PARENT, UNKNOWN, Entries, Numbering, Target, numbers_of
from harness.alignment.prediction_checks import check_spellings
from harness.alignment.truth import Scope, Truth
from harness.alignment.votes import Votes
from harness.core import values
from harness.core.arrays import Bools, Ints, gathered, occurring
from harness.core.boxes import is_normalized
from harness.core.names import bare_spelling, class_number
from harness.core.settings import Reading
from harness.core.table import Classes, Table
from harness.findings import (
    Doubt,
    Finding,
    InputError,
    counted,
    error,
    has_error,
    listed,
    note,
    quoted,
    suggestion,
    warning,
)

MOSTLY_RIGHT = 0.9  # With this share of right classes, no other numbering of all of them can be much better.


def join_classes(
    table: Table, truth: Truth, reading: Reading, votes: Votes, scope: Scope
) -> tuple[Table, list[Finding]]:
    """The table on the ground truth's classes, followed by any that only the predictions have.

    A class map that was given as a file must already have been read.
    """
    true, used = truth.table.classes, occurring(table.label, len(table.classes))
    numbering, others, findings = _numbering(table, true, reading, used, votes)
    if has_error(findings):
        return table, findings
    if not scope.ignores_classes:
        findings += check_spellings(table, truth, numbering, used, votes, reading)
    joins = bool(others) or (numbering.rows[used] >= 0).any()  # Otherwise that is the fault to name.
    if joins and len(votes) and not scope.ignores_classes and not has_error(findings):

        def rows_under(entries: Entries) -> Ints | None:
            other, _, doubts = _numbering(table, true, replace(reading, class_map=entries), used, votes)
            return None if has_error(doubts) else other.rows

        if mismatch := find_mismatch(numbering, others, used, votes):
            findings.append(mismatch_finding(mismatch, table, true, reading, rows_under))
    if has_error(findings):  # Its advice comes first, and may leave no class unknown.
        return table, findings
    table, unknown = _with_classes(table, numbering, used, true, reading, scope)
    return table, [*findings, *unknown]


def _numbering(
    table: Table, true: Classes, reading: Reading, used: Bools, votes: Votes
) -> tuple[Numbering, list[Numbering], list[Finding]]:
    """The numbering to use, and any others that are worth trying. An option for one would replace a file's entries."""
    found, true = _as_spelt(table.classes, true), _as_spelt(true, table.classes)
    target = Target(true, found.listing, true.ignores_case or found.ignores_case)
    numbers = numbers_of(found, true)
    is_by_option = isinstance(reading.class_map, int | str)
    if numbers is None and found.ids and is_by_option and set(found.names).isdisjoint(true.names):
        numbers = found.ids, True
    entries = reading.class_map if isinstance(reading.class_map, dict) else {}
    mapped = _from_file(entries, found, target, numbers is not None)
    possible = _candidates(found, target, numbers, reading)
    if not (table.source.format == "yolo" and is_normalized(table.source.box)):
        possible += _numbers_as_names(found, target, reading)
    numbering, findings = _choose(list(map(mapped, possible)), used, votes, table.source.path)
    is_alphabetical = true.named and not (target.listing or true.declared or true.ids)
    if len(table) and not findings and numbering.option != "FILE" and numbers and not numbers[1] and is_alphabetical:
        message = (
            f"{table.source.path}: class numbers were read as positions in the ground truth's names, in alphabetical "
            f"order ({listed(true.names)}). --classes FILE gives another list."
        )
        findings.append(note("class-numbering", message))
    if entries and len(table):
        findings += _unused_entries(entries, table, numbering)
    if not numbers or entries or votes.share(numbering.rows) >= MOSTLY_RIGHT:
        return numbering, [], findings
    return numbering, target.alternatives(*numbers, target.commonest_offset(*numbers, votes)), findings


def _as_spelt(classes: Classes, other: Classes) -> Classes:
    """`007` is a name and not the number 7 where the other side has that name."""
    if (
        not classes.spellings
        or not other.named
        or (set(classes.spellings) - set(classes.names)).isdisjoint(other.names)
    ):
        return classes
    return replace(classes, names=classes.spellings, named=True, positions=None)


def _candidates(
    found: Classes, target: Target, numbers: tuple[Sequence[Any], bool] | None, reading: Reading
) -> list[Numbering]:
    if numbers is None:
        return [target.by_name(found.names)]
    keys, are_ids = numbers
    if isinstance(reading.class_map, int):
        return [target.shifted(keys, are_ids, reading.class_map)]
    if reading.class_map == "coco91-to-80":
        return [target.from_coco91(keys)]
    if reading.class_map == "coco80-to-91":
        return [target.from_coco80(keys, first) for first in ((0, 1) if are_ids else (0,))]
    if are_ids and not target.true.ids:
        return [other for other in target.alternatives(keys, are_ids) if other.option != "1"]
    return [target.shifted(keys, are_ids, 0)]


def _numbers_as_names(found: Classes, target: Target, reading: Reading) -> list[Numbering]:
    """Classes may be called `5`, `10` and `20`, which a CSV cell or a row in pixels cannot tell from positions."""
    if found.named or not found.positions or not target.true.named or target.listing:
        return []
    numbers = set(found.positions)
    names = [name for name in target.true.names if class_number(name) in numbers]
    spelt = set(names)
    names = [name for name in names if name == str(class_number(name)) or str(class_number(name)) not in spelt]
    name_of = {class_number(name): name for name in names}
    if isinstance(reading.class_map, int | str) or not len(names) == len(name_of) == len(numbers):
        return []
    return [target.by_name([name_of[number] for number in found.positions], "the classes' names", "FILE")]


def _unused_entries(entries: Entries, table: Table, numbering: Numbering) -> list[Finding]:
    """Only a note, as one map may serve several models. An entry for a spelling may be for the ground truth."""
    found = table.classes
    known = {str(key) for key in (*found.names, *(found.ids or ()), *numbering.names) if key is not None}
    if not (
        unused := [
            key for key, to in entries.items() if key not in known and bare_spelling(key) != bare_spelling(to or "")
        ]
    ):
        return []
    message = f"{table.source.path} has no class {listed([quoted(key) for key in unused])} for --class-map to change."
    return [note("class-map-unused", message + suggestion(unused[0], sorted(known - entries.keys())), len(unused))]


def _from_file(entries: Entries, found: Classes, target: Target, are_numbers: bool) -> Callable[[Numbering], Numbering]:
    """What a class map's entries make of a numbering. Classes that it does not mention join as usual."""
    if not entries:
        return lambda numbering: numbering
    true = target.true
    columns = (true.ids or true.positions or range(len(true)), true.names)
    row_of = {str(key): row for column in columns for row, key in enumerate(column)}
    if strays := [name for name in entries.values() if name is not None and name not in row_of]:
        message = f"--class-map maps to {listed([quoted(name) for name in strays])}, which the ground truth lacks."
        raise InputError.of("bad-option", message + suggestion(strays[0], true.names))

    def mapped(numbering: Numbering) -> Numbering:
        rows = numbering.rows.copy()
        for row, name in enumerate(found.names):
            keys = (name, numbering.names[row] if are_numbers else str(found.ids[row]) if found.ids else None)
            if (key := next((key for key in keys if key in entries), None)) is not None:
                rows[row] = DROPPED if (to := entries[key]) is None else row_of[to]
        return replace(numbering, rows=rows)

    return mapped


def _choose(candidates: list[Numbering], used: Bools, votes: Votes, path: str) -> tuple[Numbering, list[Finding]]:
    """The numbering that the range of the numbers and the overlapping boxes support."""
    first_of_each: dict[tuple[bytes, bool], Numbering] = {}
    for candidate in candidates:
        first_of_each.setdefault((candidate.rows[used].tobytes(), candidate.fits(used)), candidate)
    distinct = list(first_of_each.values())
    if len(distinct) == 1 or not used.any():
        return distinct[0], []
    in_range = [other for other in distinct if other.fits(used)]
    # It takes three votes to overrule a numbering that fits the range of the numbers.
    winner = clear_winner([votes.right(other.rows) for other in distinct], least=3 if in_range else 1)
    if winner is None and in_range:
        winner = clear_winner([votes.right(other.rows) for other in in_range])
        winner = None if winner is None else distinct.index(in_range[winner])
    if winner is None:
        shares = "; ".join(
            f"{other.meaning} (--class-map {other.option}): {votes.share(other.rows):.0%}"
            for other in in_range or distinct
        )
        message = (
            f"{path}: cannot tell how its classes are numbered. Overlapping boxes that would have the right class: "
            f"{shares}. Pass --class-map with the right one, or with a file that maps each number."
        )
        options = [other.option or "" for other in in_range or distinct]
        choices = () if "FILE" in options else tuple(map(values.class_map, options))
        return distinct[0], [Doubt("ambiguous-classes", "error", message, option="class_map", choices=choices)]
    chosen = distinct[winner]
    evidence = (
        f"{votes.share(chosen.rows):.0%} of the confident boxes on an object then have its class"
        if len(votes)
        else "only this fits their range"
    )
    message = f"{path}: class numbers were read as {chosen.meaning} (--class-map {chosen.option}); {evidence}."
    return chosen, [note("class-numbering", message)]


def _with_classes(
    table: Table, numbering: Numbering, used: Bools, true: Classes, reading: Reading, scope: Scope
) -> tuple[Table, list[Finding]]:
    rows = numbering.rows.copy()
    unknown = np.flatnonzero(used & (rows == UNKNOWN)).tolist()
    names = [numbering.names[row] for row in unknown]
    findings, classes = [], true
    if unknown:
        boxes = np.flatnonzero(np.isin(table.label, unknown))
        shown = [name or table.classes.names[row] for row, name in zip(unknown, names, strict=True)]
        hints = "".join(suggestion(name, true.names) for name in names[:3] if name and true.named)
        message = (
            f"{table.locate(boxes[:1])}: {counted(len(boxes), 'prediction')} of {counted(len(unknown), 'class')} "
            f"that the ground truth lacks: {listed([quoted(name) for name in shown])}.{hints}"
        )
        is_allowed = all(name and (not true.declared or name == PARENT) for name in names)
        if (
            not scope.ignores_classes
            and not (rows[used] >= 0).any()
            and (true.named != table.classes.named or true.named or true.declared)
        ):
            fix = (
                "--class-map with an offset, or a file that renames them"
                if true.named
                else "--classes FILE to name its numbers, or --class-map"
            )
            theirs = listed([quoted(key) for key in (true.ids if true.ids and not table.classes.named else true.names)])
            findings.append(
                error("no-class-joins", f"{message} No class joins at all: it has {theirs}. Pass {fix}.", len(boxes))
            )
        elif reading.ignore_unknown_classes:
            findings.append(note("unknown-classes", f"{message} They were left out.", len(boxes)))
        elif is_allowed or scope.ignores_classes:
            fate = (
                "They are classes without objects: out of the mean unless --empty-classes zero, with their false "
                "positives shown. --class-map FILE renames them."
            )
            if scope.ignores_classes:
                findings.append(note("unknown-classes", f"{message} They count, as classes are ignored.", len(boxes)))
            else:
                findings.append(warning("classes-without-objects", f"{message} {fate}", len(boxes)))
            added = sorted({name or "" for name in names})
            row_of = {name: len(true) + index for index, name in enumerate(added)}
            rows[unknown] = [row_of[name or ""] for name in names]
            classes = Classes([*true.names, *added], true.named, ids=true.ids and [*true.ids, *added])
        else:
            fix = "--class-map if they are numbered or named differently, or --ignore-unknown-classes to leave them out"
            own_list = "" if true.declared else "--classes FILE with the model's class list, "
            findings.append(error("unknown-classes", f"{message} Pass {own_list}{fix}.", len(boxes)))
    table = replace(table, classes=classes, label=gathered(rows, table.label))
    return table.take(table.label >= 0) if (rows[used] < 0).any() else table, findings
