"""Floors, and limits on how much worse than its baseline a model may get."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import field

import numpy as np

from harness.analysis.bootstrap import p_value, significant
from harness.core.arrays import Floats
from harness.core.results import ROUNDING, Board, Check, Columns, Entry, Scorecard
from harness.evaluation.metrics import Reported
from harness.findings import listed
from harness.nightly.history import Baseline
from harness.support.frozen import frozen

NAMED_CLASSES = 5


@frozen
class Gate:
    """Limits by metric, as fractions. A drop is a change for the worse, so it is a rise where lower is better."""

    min: dict[str, float] = field(default_factory=dict)
    class_min: dict[str, float] = field(default_factory=dict)
    max_drop: dict[str, float] = field(default_factory=dict)
    max_class_drop: dict[str, float] = field(default_factory=dict)
    significant: bool = False


def _or_worst(value: float | None, sign: int) -> float:
    """An undefined value counts as the worst there is."""
    if value is None:
        return 0.0 if sign > 0 else 1.0
    return value


@frozen
class _Comparison:
    """One metric of one model, tonight and at its baseline. Without a baseline it is compared with itself."""

    metric: str
    now: Scorecard
    before: Scorecard
    reported: Mapping[str, Reported]
    headline: str
    wants_significance: bool
    same_draws: bool

    @property
    def sign(self) -> int:
        return self.reported[self.metric].sign

    @property
    def class_column(self) -> str:
        """A metric without values for each class goes by the headline's."""
        return self.metric if self.metric in self.now.per_class else self.headline

    def class_drops(self) -> dict[str, float]:
        """How much worse each class got, the worst first."""
        now, before = self.now.by_class(self.class_column), self.before.by_class(self.class_column)
        sign = self.reported[self.class_column].sign
        drops = {
            name: sign * (value - _or_worst(now.get(name), sign)) for name, value in before.items() if value is not None
        }
        fallen = [name for name, drop in drops.items() if drop > ROUNDING]
        return {name: drops[name] for name in sorted(fallen, key=drops.__getitem__, reverse=True)}

    def paired(self, before: Columns, now: Columns) -> Floats | None:
        """The drop in each resample that both runs have; None if significance is not wanted or cannot be judged."""
        if not (self.wants_significance and self.same_draws and before.get(self.metric) and now.get(self.metric)):
            return None
        count = min(len(before[self.metric]), len(now[self.metric]))
        old, new = (np.array(samples[self.metric][:count], np.float64) for samples in (before, now))
        shared = (..., slice(min(old.shape[-1], new.shape[-1])))  # The ground truth's classes come first in both.
        return self.sign * (old[shared] - new[shared])

    def unjudged(self) -> str:
        return "; the baseline has no matching resamples to judge significance by" if self.wants_significance else ""


_Test = Callable[[_Comparison, float], tuple[bool, str]]  # Given a limit, it says whether that holds, and why.


def gate_checks(
    gate: Gate, board: Board, entry: Entry, baseline: Baseline | None, reported: Mapping[str, Reported]
) -> Iterator[Check]:
    """A limit applies wherever the protocol has its metric. Drops need a baseline."""
    card, same_draws = entry.card, baseline is not None and baseline.seed == board.seed
    before = baseline.card if baseline else card
    tests: list[tuple[str, dict[str, float], Collection[str], _Test]] = [
        ("min", gate.min, reported, _floor),
        ("class_min", gate.class_min, card.per_class, _class_floor),
        ("max_drop_points", gate.max_drop if baseline else {}, reported, _drop),
        ("max_class_drop_points", gate.max_class_drop if baseline else {}, card.per_class, _class_drop),
    ]
    for name, limits, available, test in tests:
        for metric, limit in limits.items():
            if metric not in reported or metric not in available:
                continue
            if card.metrics[metric] is None:
                passed, message = False, f"{metric} is undefined"
            else:
                headline = board.protocol.headline
                passed, message = test(
                    _Comparison(metric, card, before, reported, headline, gate.significant, same_draws), limit
                )
            values = {"metric": metric, "value": card.metrics[metric], "limit": limit}
            values["baseline"] = before.metrics.get(metric) if baseline else None
            yield Check(
                "gate", board.dataset, board.protocol_label, entry.name, f"{name} {metric}", passed, message, values
            )


def _points(value: float) -> str:
    return f"{value * 100:.2f}"


def _with_points(values: dict[str, float], sign: int = 1) -> str:
    return listed([f"{name} {_points(sign * value)}" for name, value in values.items()], most=NAMED_CLASSES)


def _fell_most(comparison: _Comparison) -> str:
    drops, sign = comparison.class_drops(), comparison.reported[comparison.class_column].sign
    return f". {'Fell' if sign > 0 else 'Rose'} most: {_with_points(drops, -sign)}" if drops else ""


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
    return False, f"{comparison.metric} is below {_points(floor)} for {_with_points(lowest_first)}"


def _drop(comparison: _Comparison, limit: float) -> tuple[bool, str]:
    before, now = (
        _or_worst(card.metrics.get(comparison.metric), comparison.sign) for card in (comparison.before, comparison.now)
    )
    drop, noun = comparison.sign * (before - now), "drop" if comparison.sign > 0 else "rise"
    message = (
        f"{comparison.metric} went from {_points(before)} to {_points(now)}; the limit is a {noun} of {_points(limit)}"
    )
    if drop <= limit + ROUNDING:
        return True, message
    if (samples := comparison.paired(comparison.before.samples, comparison.now.samples)) is None:
        return False, message + comparison.unjudged() + _fell_most(comparison)
    p = p_value(drop, samples)
    if significant([p])[0]:
        return False, f"{message}, and the {noun} is significant (p = {p:.2g}){_fell_most(comparison)}"
    return True, f"{message}, but the {noun} is not significant (p = {p:.2g})"


def _class_drop(comparison: _Comparison, limit: float) -> tuple[bool, str]:
    drops = {name: drop for name, drop in comparison.class_drops().items() if drop > limit + ROUNDING}
    remark, verb = comparison.unjudged(), "fell" if comparison.sign > 0 else "rose"
    samples = comparison.paired(comparison.before.class_samples, comparison.now.class_samples) if drops else None
    if samples is not None:
        counts = comparison.before.by_class("objects")
        p_values = {
            name: p_value(drops[name], samples[:, row]) if name in drops else 1
            for row, name in enumerate(counts)
            if counts[name] or name in drops
        }
        verdicts = dict(zip(p_values, significant(list(p_values.values())), strict=True))
        drops, remark = {name: drop for name, drop in drops.items() if verdicts[name]}, ""
    if not drops:
        how = f"{verb} significantly" if comparison.wants_significance else verb
        return True, f"no class's {comparison.metric} {how} by more than {_points(limit)}"
    return (
        False,
        f"{comparison.metric} {verb} by more than {_points(limit)} for {_with_points(drops, -comparison.sign)}{remark}",
    )
