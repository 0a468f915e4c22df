"""A doubt about how to read a model's files is no reason to stop if every reading gives the same figures."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from harness.core.options import flag
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Doubt, InputError, note

NOTHING = 0.005  # A collapsed checkpoint scores up to about this much by chance.

Figures = Callable[[Table], Iterable[tuple[float | None, object]]]


def settled_by_scoring(
    failure: InputError, reading: Reading, load: Callable[[Reading], Table], figures: Figures
) -> Table:
    """The predictions under the first of the readings that are in doubt. If these differ, `failure` is raised."""
    try:
        tables = list(_under_each_reading(failure, reading, load))
        by_protocol = list(zip(*map(figures, tables), strict=True))
    except InputError:
        raise failure from None
    for scores in by_protocol:
        are_nothing = all(headline is not None and headline < NOTHING for headline, _ in scores)
        if not are_nothing and any(own != scores[0] for own in scores):
            raise failure
    return tables[0]


def _under_each_reading(failure: InputError, reading: Reading, load: Callable[[Reading], Table]) -> Iterator[Table]:
    doubt = next((found for found in failure.findings if isinstance(found, Doubt)), None)
    if doubt is None or len(doubt.choices) < 2 or getattr(reading, doubt.option) is not None:
        raise failure
    for choice in doubt.choices:
        stated: dict[str, Any] = {doubt.option: choice}
        other = replace(reading, **stated)
        try:
            tables = [load(other)]
        except InputError as further:
            tables = list(_under_each_reading(further, other, load))
        for table in tables:
            message = f"{table.source.path}: it can be read in several ways that score alike, and was read as with"
            yield table.noting(note("same-figures", f"{message} {flag(doubt.option)} {choice}."))
