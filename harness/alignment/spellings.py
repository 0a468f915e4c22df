"""Class names that differ only in case, character width or trailing punctuation, where no list declares them."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.core.names import bare_spelling
from harness.core.table import Table
from harness.findings import Finding, Severity, counted, listed, note, quoted
from harness.support.frozen import frozen

RARE = 0.5  # A slip has at most this share of the rows that the usual spelling has.


@frozen
class Misspelling:
    name: str
    usual: str
    where: str
    count: int
    is_rare: bool = True

    @property
    def pair(self) -> set[str]:
        return {self.name, self.usual}

    def finding(self, severity: Severity) -> Finding:
        merged, apart = (json.dumps({self.name: to}, ensure_ascii=False) for to in (self.usual, self.name))
        message = (
            f"{self.where}: the class {quoted(self.name)} ({counted(self.count, 'box')}) is spelt {quoted(self.usual)} "
            f"elsewhere. Correct it, or pass --class-map FILE with {merged} to merge them, or {apart} if they differ."
        )
        return Finding("class-spelling", severity, message, self.count)


def misspellings(truth: Table) -> list[Misspelling]:
    """The ground truth's other spellings of its own classes, beside the commonest of each."""
    names = truth.classes.names
    if truth.classes.declared or not truth.classes.named or len(set(map(bare_spelling, names))) == len(names):
        return []
    counts = np.bincount(truth.label, minlength=len(names))
    commonest = {bare_spelling(names[row]): row for row in np.argsort(counts, kind="stable").tolist()}
    usual = [commonest[bare_spelling(name)] for name in names]
    return [
        replace(misspelling(truth, row, names[usual[row]]), is_rare=bool(counts[row] <= RARE * counts[usual[row]]))
        for row in range(len(names))
        if counts[row] and row != usual[row]
    ]


def misspelling(table: Table, label: int, usual: str) -> Misspelling:
    rows = np.flatnonzero(table.label == label)
    return Misspelling(table.classes.names[label], usual, table.locate(rows[:1]), len(rows))


def respelt(truth: Table, respellings: Sequence[tuple[str, str]]) -> Table:
    """With each of these names merged into the other, where the table has both."""
    row_of = {name: row for row, name in enumerate(truth.classes.names)} if respellings else {}
    moves = {row_of[name]: row_of[to] for name, to in respellings if name in row_of and to in row_of}
    if truth.classes.declared or not moves or not moves.keys().isdisjoint(moves.values()):
        return truth
    target = np.array([moves.get(row, row) for row in range(len(truth.classes))], np.int32)
    merged = replace(truth, label=target[truth.label]).in_classes(target == np.arange(len(target)))
    pairs = [f"{quoted(truth.classes.names[row])} into {quoted(truth.classes.names[to])}" for row, to in moves.items()]
    return merged.noting(note("class-spelling", f"{truth.source.path}: --class-map merged {listed(pairs)} here too."))
