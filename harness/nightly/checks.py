"""Holding one model's figures to one limit of its gate."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from harness.analysis.bootstrap import p_value, significant
from harness.core.arrays import Floats
from harness.core.results import ROUNDING, Columns, Scorecard, Verdict, verdict_of
from harness.evaluation.metrics import Reported
from harness.findings import listed
from harness.nightly.gates import Gate, Limit
from harness.support.frozen import frozen

NAMED_CLASSES = 5


class Ruling(NamedTuple):
    verdict: Verdict
    message: str
    excused: tuple[str, ...] = ()  # the metric or classes whose drop is over the limit, but not significant


@frozen
class Comparison:
    """A model's figures and those that it is held to, on the same terms."""

    before: Scorecard
    now: Scorecard
    same_draws: bool = True  # whether their resamples are paired


def applies(limit: Limit, card: Scorecard, reported: Mapping[str, Reported]) -> bool:
    """A limit applies wherever the protocol has its metric, and the dataset has its class."""
    if limit.metric not in reported or (limit.is_by_class and not reported[limit.metric].by_class):
        return False
    if limit.class_name is None or not card.terms:
        return True
    has_value = card.by_class(limit.metric).get(limit.class_name) is not None
    return bool(card.by_class("objects").get(limit.class_name)) or (limit.bound == "ceiling" and has_value)


def _or_worst(value: float | None, sign: int) -> float:
    """An undefined value counts as the worst there is."""
    if value is None:
        return 0.0 if sign > 0 else 1.0
    return value


def _points(value: float) -> str:
    return f"{value * 100:.2f}"


def _class_drops(comparison: Comparison, metric: str, sign: int) -> dict[str, float]:
    """How much worse each class got, the worst first."""
    now, before = comparison.now.by_class(metric), comparison.before.by_class(metric)
    drops = {
        name: sign * (value - _or_worst(now.get(name), sign)) for name, value in before.items() if value is not None
    }
    fallen = [name for name, drop in drops.items() if drop > ROUNDING]
    return {name: drops[name] for name in sorted(fallen, key=drops.__getitem__, reverse=True)}


@frozen
class Trial:
    """One limit on one model. A drop needs a comparison, and the others use it only to name the classes that fell."""

    limit: Limit
    gate: Gate
    card: Scorecard
    comparison: Comparison | None
    reported: Mapping[str, Reported]
    headline: str

    @property
    def metric(self) -> str:
        return self.limit.metric

    @property
    def allowed(self) -> float:
        return self.gate.limits[self.limit]

    @property
    def sign(self) -> int:
        return self.reported[self.metric].sign

    def shown(self, value: float) -> str:
        return _points(value) if self.reported[self.metric].metric.unit == "points" else f"{value:,.10g}"

    def value_in(self, card: Scorecard) -> float | None:
        name = self.limit.class_name
        return card.metrics.get(self.metric) if name is None else card.by_class(self.metric).get(name)

    def covers(self, name: str) -> bool:
        """Whether a limit by class is on this one."""
        if self.limit.class_name is not None:
            return name == self.limit.class_name
        return Limit(self.limit.bound, self.metric, True, name) not in self.gate.limits

    def fell_most(self) -> str:
        """A metric without values for each class goes by the headline's."""
        metric = self.metric if self.metric in self.card.per_class else self.headline
        own = self.reported[metric]
        if not self.comparison or own.metric.unit != "points":
            return ""
        drops = _class_drops(self.comparison, metric, own.sign)
        changes = [f"{name} {_points(-own.sign * drop)}" for name, drop in drops.items()]
        verb = "Fell" if own.sign > 0 else "Rose"
        return f". {verb} most: {listed(changes, most=NAMED_CLASSES)}" if drops else ""

    def paired(self, comparison: Comparison, before: Columns, now: Columns) -> Floats | None:
        """The drop in each resample that both runs have; None if significance is not wanted or cannot be judged."""
        if not (self.gate.significant and comparison.same_draws and before.get(self.metric) and now.get(self.metric)):
            return None
        count = min(len(before[self.metric]), len(now[self.metric]))
        old, new = (np.array(samples[self.metric][:count], np.float64) for samples in (before, now))
        shared = (..., slice(min(old.shape[-1], new.shape[-1])))  # The ground truth's classes come first in both.
        return self.sign * (old[shared] - new[shared])

    def unjudged(self) -> str:
        return "; the baseline has no matching resamples to judge significance by" if self.gate.significant else ""


def ruling(trial: Trial, obstacle: str = "") -> Ruling:
    """`obstacle` says why there is no comparison."""
    limit, comparison = trial.limit, trial.comparison
    if not trial.card.terms:
        return Ruling("not compared", f"{limit.name}: the model could not be scored")
    if trial.card.metrics.get(limit.metric) is None:
        return Ruling("failed", f"{limit.metric} is undefined")
    if limit.bound != "drop":
        return _class_bound(trial) if limit.is_by_class else _bound(trial)
    if comparison is None:
        return Ruling("not compared", f"{limit.name}: {obstacle}")
    before = comparison.before
    if before.metrics.get(limit.metric) is None or (limit.is_by_class and limit.metric not in before.per_class):
        return Ruling("not compared", f"{limit.name}: there is no {limit.metric} to compare with")
    return _class_drop(trial, comparison) if limit.is_by_class else _drop(trial, comparison)


def _bound_words(trial: Trial) -> tuple[int, str, str]:
    """The sign of a value's distance from the limit where that holds, and the words for holding and failing."""
    shown = trial.shown(trial.allowed)
    if trial.limit.bound == "floor":
        return 1, f"at least {shown}", f"below {shown}"
    return -1, f"at most {shown}", f"above {shown}"


def _bound(trial: Trial) -> Ruling:
    value, (sign, within, beyond) = trial.card.metrics[trial.metric] or 0, _bound_words(trial)
    if sign * (value - trial.allowed) >= -ROUNDING:
        return Ruling("passed", f"{trial.metric} {trial.shown(value)} is {within}")
    return Ruling("failed", f"{trial.metric} {trial.shown(value)} is {beyond}{trial.fell_most()}")


def _class_bound(trial: Trial) -> Ruling:
    """A floor is on the classes that have objects, but a class without any can still have false positives."""
    objects, (sign, within, beyond) = trial.card.by_class("objects"), _bound_words(trial)
    values = {
        name: _or_worst(value, trial.sign)
        for name, value in trial.card.by_class(trial.metric).items()
        if trial.covers(name) and (objects[name] or (value is not None and sign < 0))
    }
    outside = [name for name, value in values.items() if sign * (value - trial.allowed) < -ROUNDING]
    if outside:
        outside.sort(key=lambda name: sign * values[name])
        named = listed([f"{name} {trial.shown(values[name])}" for name in outside], most=NAMED_CLASSES)
        return Ruling("failed", f"{trial.metric} is {beyond} for {named}")
    if (name := trial.limit.class_name) is None:
        return Ruling("passed", f"every class's {trial.metric} is {within}")
    return Ruling("passed", f"{trial.metric} of {name}, {trial.shown(values[name])}, is {within}")


def _drop(trial: Trial, comparison: Comparison) -> Ruling:
    before, now = (_or_worst(trial.value_in(card), trial.sign) for card in (comparison.before, comparison.now))
    drop, noun = trial.sign * (before - now), "drop" if trial.sign > 0 else "rise"
    message = f"{trial.metric} went from {_points(before)} to {_points(now)}"
    message += f"; the limit is a {noun} of {_points(trial.allowed)}"
    if drop <= trial.allowed + ROUNDING:
        return Ruling("passed", message)
    if (samples := trial.paired(comparison, comparison.before.samples, comparison.now.samples)) is None:
        return Ruling("failed", message + trial.unjudged() + trial.fell_most())
    p = p_value(drop, samples)
    if significant([p])[0]:
        return Ruling("failed", f"{message}, and the {noun} is significant (p = {p:.2g}){trial.fell_most()}")
    return Ruling(
        "passed", f"{message}, but the {noun} is not significant (p = {p:.2g}){trial.fell_most()}", (trial.metric,)
    )


def _insignificant(trial: Trial, comparison: Comparison, drops: dict[str, float], samples: Floats) -> tuple[str, ...]:
    """Every class under the limit counts as a comparison, whether it fell or not."""
    counts = comparison.before.by_class("objects")
    p_values = {
        name: p_value(drops[name], samples[:, row]) if name in drops else 1
        for row, name in enumerate(counts)
        if trial.covers(name) and (counts[name] or name in drops)
    }
    is_significant = dict(zip(p_values, significant(list(p_values.values())), strict=True))
    return tuple(name for name in drops if not is_significant[name])


def _class_drop(trial: Trial, comparison: Comparison) -> Ruling:
    metric, sign, own_name = trial.metric, trial.sign, trial.limit.class_name
    before = comparison.before.by_class(metric)
    if own_name is not None and before.get(own_name) is None:
        return Ruling("not compared", f"{trial.limit.name}: the class has no {metric} to compare with")
    fallen = _class_drops(comparison, metric, sign)
    drops = {name: drop for name, drop in fallen.items() if trial.covers(name) and drop > trial.allowed + ROUNDING}
    samples = trial.paired(comparison, comparison.before.class_samples, comparison.now.class_samples) if drops else None
    excused = () if samples is None else _insignificant(trial, comparison, drops, samples)
    failing = [name for name in drops if name not in excused]

    def moves(names: Sequence[str]) -> str:
        starts = {name: before[name] or 0 for name in names}
        texts = [f"{name} from {_points(at)} to {_points(at - sign * drops[name])}" for name, at in starts.items()]
        return listed(texts, most=NAMED_CLASSES)

    verb, stem = ("fell", "fall") if sign > 0 else ("rose", "rise")
    by = f"by more than {_points(trial.allowed)}"
    if failing:
        message = f"{metric} {verb} {by} for {moves(failing)}{trial.unjudged() if samples is None else ''}"
    else:
        subject = f"no class's {metric} {verb}" if own_name is None else f"{metric} of {own_name} did not {stem}"
        message = f"{subject} significantly {by}" if trial.gate.significant else f"{subject} {by}"
    if excused:
        message += f". Over the limit, but not significant: {moves(excused)}"
    return Ruling(verdict_of(not failing), message, excused)
