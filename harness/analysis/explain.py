"""One model under every protocol and convention, and the search for a variant that gives a published figure."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from harness.core.boxes import reread
from harness.core.options import VocPixels
from harness.core.overrides import overridden
from harness.core.protocols import BENCHMARKS, PROTOCOLS, Protocol, for_shape
from harness.core.results import ROUNDING, Figure, Metrics, difference
from harness.core.table import Table
from harness.evaluation.matching import match
from harness.evaluation.metrics import leading, measure, reported
from harness.evaluation.objects import images_with_predictions, prepare_objects
from harness.evaluation.requirements import BY_DETECTION_RULES, require_fitting, require_sizes
from harness.evaluation.scope import bad_images, named_classes
from harness.evaluation.scored import Scored
from harness.findings import InputError, quoted
from harness.geometry import SHAPES, needs_shapes, shape_of
from harness.support.frozen import frozen, frozen_value
from harness.support.threads import parallel_map

Change = tuple[str, Any]  # an option and its value

# Rules that act after matching, so that their changes cost no new match.
AFTER_MATCHING: dict[str, Sequence[Any]] = {
    "interpolation": ("all-point", "11-point", "101-point", "trapezoid", "trapezoid-ramp", "11-point-decimal"),
    "empty_classes": ("skip", "zero"),
}
CONVENTIONS: dict[str, Sequence[Any]] = {
    "shape": tuple(SHAPES),
    "matching": ("best-free", "best-overall"),
    "voc_pixels": ("inclusive", "continuous"),
    "difficult": ("ignore", "count", "drop", "crowd"),
    "crowd": ("count", "drop"),
    "iou_test": (">=", ">"),
    "duplicate_objects": ("count", "drop"),
    "max_dets": (None, 100, 300),
    "skip_unpredicted_images": (True,),
    "min_score": (0.01, 0.05, 0.1, 0.25, 0.3, 0.5),
    "round_scores": (3, 2),
    "size_offset": (1.0, -1.0),
    "detection_area": ("box", "mask"),
    "bad_images": ("keep", "skip"),
}
PAIRS_TRIED = 40
NAMES_TRIED = 3  # A figure without a metric is tried as so many of those whose values are nearest.


@frozen_value
class Variant:
    """A protocol with up to two conventions changed."""

    protocol: str
    changes: tuple[Change, ...] = ()


@frozen
class Goal:
    """A published figure. Without a metric, it may be any of the leading ones."""

    figure: Figure
    metric: str | None = None


@frozen
class Lead:
    """A variant that comes near the goals, with the metric that stands for each and its value."""

    variant: Variant
    values: dict[str, float]  # in the order of the goals

    def distance(self, goals: Sequence[Goal]) -> float:
        return max(abs(value - goal.figure.value) for value, goal in zip(self.values.values(), goals, strict=True))

    def meets(self, goals: Sequence[Goal]) -> bool:
        return all(goal.figure.matches(value) for value, goal in zip(self.values.values(), goals, strict=True))


@frozen
class Explanation:
    protocols: dict[str, Metrics]
    shown: list[str]  # the protocols' leading metrics, and any that were asked for
    priced: str  # the protocol whose conventions are priced
    effects: list[tuple[Change, Metrics]]  # each change of it that moves a metric
    unpredicted_images: int
    goals: Sequence[Goal] = ()
    leads: list[Lead] = field(default_factory=list)  # those that give every figure, or else the nearest
    found: bool = True
    tried: int = 0
    shape: str | None = None  # what the protocols for boxes were given to compare, where that had been left open


def applies(protocol: Protocol, truth: Table, predictions: Table) -> bool:
    """A benchmark's protocol is tried on its own files, unless it is one for any rotated boxes."""
    classes, labels, shape = truth.classes, truth.image_labels, shape_of(protocol)
    has_shapes = not shape.held_as or (shape.held_as in truth.shapes and shape.held_as in predictions.shapes)
    if shape.held_as == "mask":
        has_shapes = has_shapes and all(table.shapes["mask"].present().all() for table in (truth, predictions))
    fits = {
        None: True,
        "lvis": classes.frequencies and labels,
        "openimages": labels and not classes.frequencies,
    }
    named = PROTOCOLS[protocol.name]
    is_at_home = named not in BENCHMARKS or protocol.name == truth.source.benchmark
    if not (has_shapes and (is_at_home or (named.shape == "rotated" and truth.quads)) and fits[protocol.verified]):
        return False
    try:
        require_fitting(truth, protocol)
        if protocol.clips_boxes:
            require_sizes(predictions, protocol)
    except InputError:
        return False
    return shape.fits(predictions, protocol)


def _with_voc_pixels(table: Table, pixels: VocPixels | None) -> Table:
    return reread(table, table.source.box, pixels) if pixels and table.source.voc_pixels else table


def reshaped(protocol: Protocol, shape: str) -> Protocol:
    """The protocol for another shape, with the rules that were overridden."""
    if shape == protocol.shape:
        return protocol
    kept = {rule: value for rule, value in protocol.overrides().items() if rule != "shape"}
    return replace(for_shape(PROTOCOLS[protocol.name], shape), named_iou=protocol.named_iou, **kept)


class _Scorer:
    def __init__(self, truth: Table, predictions: Table, protocols: Sequence[Protocol]) -> None:
        self.tables, self.protocols = (truth, predictions), {protocol.name: protocol for protocol in protocols}
        self.leading = {protocol.name: list(leading(protocol)) for protocol in protocols}
        self.scores: dict[Variant, Metrics] = {}

    def changes(self, name: str) -> Iterator[Change]:
        """Those that can have an effect on this data."""
        protocol, (truth, predictions) = self.protocols[name], self.tables
        pixels = truth.source.voc_pixels or predictions.source.voc_pixels
        has_effect = {
            "voc_pixels": pixels is not None and not (truth.quads or predictions.quads),
            "difficult": truth.difficult.any(),
            "crowd": truth.crowd.any(),
            "duplicate_objects": any(found.code == "duplicate-objects" for found in truth.findings),
            "size_offset": not truth.normalized and not needs_shapes(protocol),
            "detection_area": protocol.size_bands and (shape_of(protocol).has_area or predictions.area is not None),
            "bad_images": bad_images(truth, replace(protocol, bad_images="skip")) is not None,
            "skip_unpredicted_images": not images_with_predictions(predictions, truth).all(),
        }
        if protocol.matcher == "by-object":
            has_effect |= dict.fromkeys(BY_DETECTION_RULES, False)
        if protocol.only_classes is None:  # Where a protocol names its classes, papers give a figure for each.
            for row in np.flatnonzero(named_classes(truth.classes, protocol.scored_classes)).tolist():
                yield "only_classes", (truth.classes.names[row],)
        lowest = 0.0 if predictions.score is None or not len(predictions) else predictions.score.min()
        for rule, values in (AFTER_MATCHING | CONVENTIONS).items():
            if not has_effect.get(rule, True):
                continue
            current = pixels if rule == "voc_pixels" else getattr(protocol, rule)
            for value in values:
                # VOC's corners less a pixel are its continuous ones, which have a change of their own.
                is_needless = (rule == "min_score" and value <= lowest) or (
                    rule == "size_offset" and pixels and value < 0
                )
                if value != current and not is_needless and (rule != "shape" or self._may_compare(protocol, value)):
                    yield rule, value

    def _may_compare(self, protocol: Protocol, shape: str) -> bool:
        """Rules that have a name of their own for a shape are tried under that name."""
        changed = reshaped(protocol, shape)
        return changed.name == protocol.name and applies(changed, *self.tables)

    def score(self, variants: Sequence[Variant]) -> None:
        groups: dict[Variant, list[Variant]] = {}
        for variant in variants:
            matched = tuple(change for change in variant.changes if change[0] not in AFTER_MATCHING)
            groups.setdefault(Variant(variant.protocol, matched), []).append(variant)
        for scores in parallel_map(lambda group: self._score_group(*group), list(groups.items())):
            self.scores |= scores

    def _protocol(self, variant: Variant) -> Protocol:
        protocol, changes = self.protocols[variant.protocol], dict(variant.changes)
        return overridden(reshaped(protocol, changes.pop("shape", protocol.shape)), changes)

    def _score_group(self, matched: Variant, variants: list[Variant]) -> dict[Variant, Metrics]:
        pixels, protocol = dict(matched.changes).get("voc_pixels"), self._protocol(matched)
        truth, predictions = (_with_voc_pixels(table, pixels) for table in self.tables)
        predicted = images_with_predictions(predictions, truth) if protocol.skip_unpredicted_images else None
        outcomes = match(prepare_objects(truth, protocol, predicted), predictions)
        return {variant: _own_metrics(Scored(outcomes, self._protocol(variant))) for variant in variants}

    def leads(self, variant: Variant, goals: Sequence[Goal], metrics: Metrics | None = None) -> list[Lead]:
        """Each way to give every goal a metric of its own, by the variant's scores unless others are given.

        A paper's mAP may be any of the leading metrics, or a benchmark's subset. One that only repeats the headline is
        left out. A subset's name may stand for a longer one, as `MR_heavy` does for `MR_heavy_from_0`.
        """
        known = {
            name: value
            for name, value in (self.scores[variant] if metrics is None else metrics).items()
            if value is not None
        }
        protocol, leading = self.protocols[variant.protocol], self.leading[variant.protocol]
        usual = [name for name in leading if len(protocol.iou) > 1 or not name[-1].isdigit()]
        if protocol.summary.subsets or sum(goal.metric is None for goal in goals) > len(usual):
            usual = [name for name in known if name in usual or name not in leading]

        def meant_by(metric: str) -> list[str]:
            return [metric, *(name for name in known if "_" in metric and name.startswith(f"{metric}_"))]

        choices = [
            sorted(
                (name for name in (meant_by(goal.metric) if goal.metric else usual) if name in known),
                key=lambda name, goal=goal: abs(known[name] - goal.figure.value),  # type: ignore[misc]
            )[: NAMES_TRIED if len(goals) <= NAMES_TRIED else 1]
            for goal in goals
        ]
        picks = (names for names in itertools.product(*choices) if len(set(names)) == len(goals))
        return [Lead(variant, {name: known[name] for name in names}) for names in picks]


def _own_metrics(scored: Scored) -> Metrics:
    """Counts at a confidence are left out, since no paper's headline is one."""
    own = {name: each for name, each in reported(scored.protocol).items() if not each.metric.in_every_protocol}
    return measure(scored, leading(scored.protocol) | own)[0]


def explain(
    truth: Table, predictions: Table, protocols: Sequence[Protocol], goals: Sequence[Goal], metrics: Sequence[str]
) -> Explanation:
    """The first protocol is the one whose conventions are priced; with figures to find, all of them are."""
    scorer = _Scorer(truth, predictions, protocols)
    standard = [Variant(protocol.name) for protocol in protocols]
    singles = [
        Variant(base.protocol, (change,))
        for base in standard[: None if goals else 1]
        for change in scorer.changes(base.protocol)
    ]
    scorer.score([*standard, *singles])
    scores = scorer.scores
    known = dict.fromkeys(name for base in standard for name in scores[base])
    asked = [*metrics, *(goal.metric for goal in goals if goal.metric)]
    if unknown := [name for name in asked if name not in known]:
        raise InputError.of("bad-option", f"The metric must be one of {', '.join(known)}, not {quoted(unknown[0])}.")
    if len(named := [goal.metric for goal in goals if goal.metric]) > len(set(named)):
        raise InputError.of("bad-option", "--expect gives two figures for one metric.")
    singles = [variant for variant in singles if _differ(scores[variant], scores[Variant(variant.protocol)])]
    priced = protocols[0].name
    effects = [(variant.changes[0], scores[variant]) for variant in singles if variant.protocol == priced]
    unpredicted = int((~images_with_predictions(predictions, truth)).sum())
    names = list(dict.fromkeys([*(name for own in scorer.leading.values() for name in own), *asked]))
    explanation = Explanation({base.protocol: scores[base] for base in standard}, names, priced, effects, unpredicted)
    return _searched(explanation, scorer, singles, goals) if goals else explanation


def _differ(one: Metrics, other: Metrics) -> bool:
    """By more than the order of a sum can explain."""
    return any(abs((value or 0) - (other[name] or 0)) > ROUNDING for name, value in one.items() if name in other)


def _searched(explanation: Explanation, scorer: _Scorer, singles: list[Variant], goals: Sequence[Goal]) -> Explanation:
    """Two changes nearly add up, so only the pairs whose sums come nearest to the figures are really scored."""
    scores, guesses = scorer.scores, {}
    for first, second in itertools.combinations(singles, 2):
        if first.protocol == second.protocol and first.changes[0][0] != second.changes[0][0]:
            pair, base = Variant(first.protocol, first.changes + second.changes), scores[Variant(first.protocol)]
            sums: Metrics = {
                name: value + change
                for name, value in scores[first].items()
                if value is not None and (change := difference(scores[second], base, name)) is not None
            }
            guesses[pair] = min((lead.distance(goals) for lead in scorer.leads(pair, goals, sums)), default=1.0)

    def leads(variants: Sequence[Variant]) -> list[Lead]:
        return [lead for variant in variants for lead in scorer.leads(variant, goals)]

    def is_needless(variant: Variant, found: list[Lead]) -> bool:
        """Whether part of its changes already gives the figures."""
        simpler = (lead.variant for lead in found if lead.variant.protocol == variant.protocol)
        return any(set(other.changes) < set(variant.changes) for other in simpler)

    simple = leads([*map(Variant, explanation.protocols), *singles])
    found = [lead for lead in simple if lead.meets(goals)]
    pairs = sorted((pair for pair in guesses if not is_needless(pair, found)), key=guesses.__getitem__)
    scorer.score(pairs := pairs[: PAIRS_TRIED * (1 if found else 3)])
    everything = [*simple, *leads(pairs)]
    found = [lead for lead in everything if lead.meets(goals)]
    found = [lead for lead in found if not is_needless(lead.variant, found)]
    nearest = sorted(everything, key=lambda lead: lead.distance(goals))[:5]
    return replace(explanation, goals=goals, leads=found or nearest, found=bool(found), tried=len(scores))
