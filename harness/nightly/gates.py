"""Floors, and limits on the drop from a baseline."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.analysis.bootstrap import p_value, significant
from harness.core.results import Board, Check, Entry
from harness.findings import listed
from harness.nightly.history import Baseline
from harness.pipeline.plan import Gate

ROUNDING = 1e-12
NAMED_CLASSES = 5


def _points(value: float) -> str:
    return f"{value * 100:.2f}"


def gate_checks(gate: Gate, board: Board, entry: Entry, baseline: Baseline | None) -> Iterator[Check]:
    """A limit applies wherever the protocol has its metric. Drops need a baseline."""
    score = entry.score
    tests: list[tuple[str, dict[str, float], Any, Any]] = [
        ("min", gate.min, score.metrics, _floor),
        ("class_min", gate.class_min, score.per_class, _class_floor),
        ("max_drop_points", gate.max_drop if baseline else {}, score.metrics, _drop),
        ("max_class_drop_points", gate.max_class_drop if baseline else {}, score.per_class, _class_drop),
    ]
    for name, limits, available, test in tests:
        for metric in (metric for metric in limits if metric in available):
            if score.metrics.get(metric, 0) is None:
                passed, message = False, f"{metric} is undefined"
            else:
                passed, message = test(_Comparison(gate, board, entry, baseline, metric), limits[metric])
            values = {"metric": metric, "value": score.metrics.get(metric), "limit": limits[metric]}
            values["baseline"] = baseline.score.metrics.get(metric) if baseline else None
            yield Check("gate", board.dataset, board.protocol, entry.name, f"{name} {metric}", passed, message, values)


class _Comparison:
    def __init__(self, gate: Gate, board: Board, entry: Entry, baseline: Baseline | None, metric: str) -> None:
        self.metric, self.now, self.before = metric, entry.score, baseline.score if baseline else entry.score
        self.wants_significance = gate.significant
        self.same_draws = baseline is not None and baseline.seed == board.seed

    def class_drops(self) -> dict[str, float]:
        """The classes that fell, the furthest first. A metric without per-class values goes by AP's."""
        column = self.metric if self.metric in self.now.per_class else "AP"
        now, before = self.now.by_class(column), self.before.by_class(column)
        drops = {name: value - (now.get(name) or 0) for name, value in before.items() if value is not None}
        fallen = [name for name, drop in drops.items() if drop > ROUNDING]
        return {name: drops[name] for name in sorted(fallen, key=drops.__getitem__, reverse=True)}

    def paired(self, field: str) -> Any:
        """The drop in each resample that both runs have; None if significance is not wanted or cannot be judged."""
        before, now = (getattr(score, field).get(self.metric) for score in (self.before, self.now))
        if not (self.wants_significance and self.same_draws and before and now):
            return None
        count = min(len(before), len(now))
        before, now = np.array(before[:count], np.float64), np.array(now[:count], np.float64)
        shared = (..., slice(min(before.shape[-1], now.shape[-1])))  # the ground truth's classes come first in both
        return before[shared] - now[shared]

    def unjudged(self) -> str:
        return "; the baseline has no matching resamples to judge significance by" if self.wants_significance else ""


def _named(values: dict[str, float], sign: int = 1) -> str:
    return listed([f"{name} {_points(sign * value)}" for name, value in values.items()], most=NAMED_CLASSES)


def _fell_most(comparison: _Comparison) -> str:
    return f". Fell most: {_named(drops, -1)}" if (drops := comparison.class_drops()) else ""


def _floor(comparison: _Comparison, floor: float) -> tuple[bool, str]:
    value = comparison.now.metrics[comparison.metric] or 0
    if value >= floor - ROUNDING:
        return True, f"{comparison.metric} {_points(value)} is at least {_points(floor)}"
    return False, f"{comparison.metric} {_points(value)} is below {_points(floor)}{_fell_most(comparison)}"


def _class_floor(comparison: _Comparison, floor: float) -> tuple[bool, str]:
    values, objects = comparison.now.by_class(comparison.metric), comparison.now.by_class("objects")
    low = {name: value or 0 for name, value in values.items() if objects[name] and (value or 0) < floor - ROUNDING}
    if not low:
        return True, f"every class's {comparison.metric} is at least {_points(floor)}"
    lowest_first = {name: low[name] for name in sorted(low, key=low.__getitem__)}
    return False, f"{comparison.metric} is below {_points(floor)} for {_named(lowest_first)}"


def _drop(comparison: _Comparison, limit: float) -> tuple[bool, str]:
    before, now = (score.metrics.get(comparison.metric) or 0 for score in (comparison.before, comparison.now))
    message = (
        f"{comparison.metric} went from {_points(before)} to {_points(now)}; the limit is a drop of {_points(limit)}"
    )
    if before - now <= limit + ROUNDING:
        return True, message
    if (samples := comparison.paired("samples")) is None:
        return False, message + comparison.unjudged() + _fell_most(comparison)
    p = p_value(before - now, samples)
    if significant([p])[0]:
        return False, f"{message}, and the drop is significant (p = {p:.2g}){_fell_most(comparison)}"
    return True, f"{message}, but the drop is not significant (p = {p:.2g})"


def _class_drop(comparison: _Comparison, limit: float) -> tuple[bool, str]:
    drops = {name: drop for name, drop in comparison.class_drops().items() if drop > limit + ROUNDING}
    remark = comparison.unjudged()
    if drops and (samples := comparison.paired("class_samples")) is not None:
        counts = comparison.before.by_class("objects")
        p_values = {
            name: p_value(drops[name], samples[:, row]) if name in drops else 1
            for row, name in enumerate(counts)
            if counts[name] or name in drops
        }
        verdicts = dict(zip(p_values, significant(list(p_values.values())), strict=True))
        drops, remark = {name: drop for name, drop in drops.items() if verdicts[name]}, ""
    if not drops:
        fell = "fell significantly" if comparison.wants_significance else "fell"
        return True, f"no class's {comparison.metric} {fell} by more than {_points(limit)}"
    return False, f"{comparison.metric} fell by more than {_points(limit)} for {_named(drops, -1)}{remark}"
