"""The extra columns that a user gives a model, such as its latency."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from harness.core.results import Info
from harness.findings import InputError, quoted
from harness.pipeline.plan import Dataset
from harness.report.records import own_columns


def checked_info(given: Any, where: str) -> Info:
    """A model's extra columns, as numbers and text."""
    if not isinstance(given, Mapping):
        raise InputError.of("bad-option", f"{where}must be a table of numbers or text, not {quoted(given)}.")
    info: Info = {}
    for name, value in given.items():
        cell = _as_cell(value)
        is_finite = isinstance(cell, str) or abs(cell) < 1e300
        if isinstance(value, list | dict) or not is_finite:
            raise InputError.of("bad-option", f"{where}{name} must be a finite number or text, not {quoted(value)}.")
        info[str(name)] = cell
    return info


def _as_cell(value: Any) -> str | float:
    """NumPy's numbers become Python's, and anything that is no number becomes text."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return int(value) if isinstance(value, Integral) else float(value)


def require_free_columns(datasets: Sequence[Dataset]) -> None:
    """An extra column must not take the place of one that any board of the run has."""
    columns = [(model.name, column) for dataset in datasets for model in dataset.models for column in model.info]
    if not columns:
        return
    protocols = {protocol for dataset in datasets for protocol in dataset.protocols}
    taken = {column for protocol in protocols for column in own_columns(protocol)}
    for model, column in columns:
        if column in taken:
            message = f"The info of {model} cannot have {quoted(column)}: the leaderboard has such a column itself."
            raise InputError.of("bad-option", message)
