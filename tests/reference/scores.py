"""What an oracle answers, and the check of a harness result against it."""

import math
from typing import NamedTuple

import pytest


class Scores(NamedTuple):
    """Under the harness's names; None is undefined. `per_class` is column, then class name."""

    metrics: dict[str, float | None]
    per_class: dict[str, dict[str, float | None]]


def assert_agrees(result, expected: Scores, tolerance: float = 1e-12) -> None:
    """Every expected value is in the result. A class whose value is undefined may be NaN or have no row."""
    __tracebackhide__ = True
    pairs = {key: (result.metrics.get(key, "absent"), value) for key, value in expected.metrics.items()}
    for column, values in expected.per_class.items():
        found = result.per_class[column]
        for name, value in values.items():
            cell = float(found.get(name, math.nan))
            pairs[f"{column} of {name}"] = (None if math.isnan(cell) else cell, value)
    wrong = [
        f"{key}: got {got!r}, expected {value!r}"
        for key, (got, value) in pairs.items()
        if got != (value if value is None else pytest.approx(value, rel=0, abs=tolerance))
    ]
    if wrong:
        pytest.fail("\n".join([f"{len(wrong)} of {len(pairs)} values differ", *wrong[:30]]))
