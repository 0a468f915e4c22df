"""A metric is one entry of `METRICS`. Ranking, bold cells, gates, intervals and charts follow from it.

A protocol's `Summary` says which it reports and how each is broken down, so that `AP` also gives `AP50` and `APs`.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from harness.core.arrays import Array, Floats
from harness.core.protocols import Protocol
from harness.core.results import Metrics, defined
from harness.core.summaries import Breakdown
from harness.evaluation.curves import defined_mean, with_empty_classes
from harness.evaluation.detections import within_cap
from harness.evaluation.matching import match_ranked
from harness.evaluation.recall import recall_within, ultralytics_precision_recall
from harness.evaluation.scored import Scored
from harness.evaluation.subsets import subsets_of
from harness.support.frozen import frozen

Unit = Literal["points", "count", "confidence"]  # A fraction is shown in points.

SMALLER_CAPS, SMALLER_CAPS_PER_IMAGE = (1, 10), (1, 10, 100)
FREQUENCIES = ("r", "c", "f")


Values = tuple[float | None, Array | None]  # the value over all classes, and that of each class


@frozen
class Metric:
    unit: Unit
    higher_is_better: bool | None  # None where neither is
    measure: Callable[[Scored, Reported], Values]
    in_every_protocol: bool = False  # If so, no `Summary` lists it.
    needs_scores: bool = True
    can_resample: bool = False  # It is true of those that read only the parts of `Scored` that follow weights.


class Reported(NamedTuple):
    """One value that a protocol reports, such as AP50: its metric, and what that is taken over."""

    family: str  # the name of its metric
    metric: Metric
    subset: int = 0
    threshold: int | None = None
    frequency: str | None = None
    cap: int | None = None
    first_rows: int | None = None  # a cap per image that goes by the order of the file
    by_class: bool = False  # whether each class's value is reported too

    @property
    def sign(self) -> int:
        """The factor that makes a better value a larger one."""
        return -1 if self.metric.higher_is_better is False else 1


def averaged(cells: Floats, scored: Scored, part: Reported) -> Values:
    """The mean of a value that is given by subset, threshold and class, over the part's cells that are defined."""
    chosen = cells[part.subset] if part.threshold is None else cells[part.subset, part.threshold, None]
    if part.frequency:
        frequencies = scored.outcomes.objects.table.classes.frequencies or ()
        chosen = chosen[:, [row for row, own in enumerate(frequencies) if own == part.frequency]]
    return defined_mean(chosen, scored.class_weights), chosen.mean(axis=0) if part.by_class else None


def _average_precision(scored: Scored, part: Reported) -> Values:
    area, _ = scored.curves
    return averaged(area, scored, part)


def _average_recall(scored: Scored, part: Reported) -> Values:
    if part.first_rows:  # A cap that does not go by score changes the matches of those that it leaves.
        outcomes = scored.outcomes
        capped = within_cap(outcomes.detections, part.first_rows)
        return averaged(Scored(match_ranked(outcomes.objects, capped), scored.protocol).curves[1], scored, part)
    if part.cap is None:
        _, recall = scored.curves
        return averaged(recall, scored, part)
    by_class = with_empty_classes(recall_within(scored.outcomes, part.cap), scored.outcomes, scored.protocol)
    return defined_mean(by_class), by_class


def _miss_rate(scored: Scored, part: Reported) -> Values:
    return averaged(scored.miss_rates, scored, part)


def _as_ultralytics(place: int) -> Metric:
    def measure(scored: Scored, _: Reported) -> Values:
        by_class = scored.shared(ultralytics_precision_recall)[place]
        return defined_mean(by_class), by_class

    return Metric("points", True, measure)


def _at_confidence(name: str, unit: Unit, higher_is_better: bool) -> Metric:
    def measure(scored: Scored, _: Reported) -> Values:
        pooled, by_class = scored.counts
        return pooled[name], by_class[name]

    return Metric(unit, higher_is_better, measure, in_every_protocol=True, needs_scores=False)


METRICS: dict[str, Metric] = {
    "AP": Metric("points", True, _average_precision, can_resample=True),
    "AR": Metric("points", True, _average_recall),
    "MR": Metric("points", False, _miss_rate, can_resample=True),
    "P": _as_ultralytics(0),
    "R": _as_ultralytics(1),
    "precision": _at_confidence("precision", "points", higher_is_better=True),
    "recall": _at_confidence("recall", "points", higher_is_better=True),
    "F1": _at_confidence("F1", "points", higher_is_better=True),
    "TP": _at_confidence("TP", "count", higher_is_better=True),
    "FP": _at_confidence("FP", "count", higher_is_better=False),
    "FN": _at_confidence("FN", "count", higher_is_better=False),
    "confidence": Metric("confidence", None, lambda scored, _: (scored.confidence, None), in_every_protocol=True),
}


def _parts(family: str, breakdown: Breakdown, protocol: Protocol) -> Iterator[tuple[str, Reported]]:
    """Each part with the suffix of its name. Only the headline's metric has its thresholds for each class too."""
    part = partial(Reported, family, METRICS[family])
    if breakdown == "all":
        yield "", part(by_class=True)
    elif breakdown == "threshold":
        for suffix, index in protocol.single_thresholds().items():
            yield suffix, part(threshold=index, by_class=protocol.headline.startswith(family))
    elif breakdown in ("subset", "subset-and-class"):
        for index, subset in enumerate(subsets_of(protocol)[1:], 1):
            yield subset.name, part(subset=index, by_class=breakdown == "subset-and-class")
    elif breakdown == "frequency":
        for frequency in FREQUENCIES:
            yield frequency, part(frequency=frequency)
    elif breakdown == "smaller-cap":
        for cap in SMALLER_CAPS:
            if protocol.max_dets is None or cap < protocol.max_dets:
                yield str(cap), part(cap=cap)
    elif breakdown == "first-rows":
        for cap in SMALLER_CAPS_PER_IMAGE:
            if protocol.max_dets_per_image is None or cap < protocol.max_dets_per_image:
                yield str(cap), part(first_rows=cap)
    else:
        own_cap = protocol.max_dets if breakdown == "cap" else protocol.max_dets_per_image
        yield str(own_cap or ""), part(by_class=True)


def reported(protocol: Protocol) -> dict[str, Reported]:
    """Everything that the protocol reports, by name and in the order of a leaderboard's columns."""
    found = {}
    for family, breakdown in protocol.summary.metrics:
        for suffix, part in _parts(family, breakdown, protocol):
            name = family + suffix
            found[name] = part._replace(by_class=True) if name == protocol.headline else part
    shared = {name: metric for name, metric in METRICS.items() if metric.in_every_protocol}
    return found | {name: Reported(name, metric, by_class=True) for name, metric in shared.items()}


def leading(protocol: Protocol) -> dict[str, Reported]:
    """The headline, and the others of its subset that the bootstrap resamples: AP, AP50 and AP75, or AP and MR."""
    everything = reported(protocol)
    headline = everything[protocol.headline]

    def is_beside(name: str, own: Reported) -> bool:
        if own.family == headline.family:
            return own.threshold is not None
        return name == own.family and own.metric.can_resample

    return {protocol.headline: headline} | {
        name: own for name, own in everything.items() if own.subset == headline.subset and is_beside(name, own)
    }


def measure(scored: Scored, wanted: Mapping[str, Reported]) -> tuple[Metrics, dict[str, Array]]:
    """The values overall, and those that are reported for each class."""
    overall: Metrics = {}
    per_class = {}
    for name, own in wanted.items():
        value, by_class = own.metric.measure(scored, own)
        is_known = scored.has_scores or not own.metric.needs_scores
        overall[name] = defined(value) if is_known and value is not None else None
        if own.by_class and by_class is not None:
            per_class[name] = by_class if is_known else np.full(len(by_class), np.nan)
    return overall, per_class


def by_threshold(scored: Scored, own: Reported) -> list[float | None]:
    """The value at each of the protocol's thresholds."""
    parts = [own._replace(threshold=index, by_class=False) for index in range(len(scored.protocol.iou))]
    values = [own.metric.measure(scored, part)[0] for part in parts]
    return [defined(value) if scored.has_scores and value is not None else None for value in values]
