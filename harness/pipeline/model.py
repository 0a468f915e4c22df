"""The task that threads and cluster workers share: one model, from its files to an entry under each protocol."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from harness.analysis import analyses_for
from harness.analysis.warnings import check_outcomes
from harness.core.overrides import protocol_label
from harness.core.protocols import Protocol
from harness.core.results import Columns, Entry, Metrics, Scorecard, plain_list
from harness.core.table import Table
from harness.evaluation.counts import reaching
from harness.evaluation.matching import match
from harness.evaluation.metrics import Reported, by_threshold, measure
from harness.evaluation.scored import Scored
from harness.findings import Finding, InputError, note, raise_errors
from harness.pipeline.bench import Bench
from harness.pipeline.plan import Model
from harness.support.hashing import digest_of
from harness.support.threads import both

# It gives a model's entry under each of the bench's protocols.
Scorer = Callable[[Bench, Model], list[Entry]]
# It may use the matches before they are dropped, and gives back the entry.
Observer = Callable[[Bench, Entry, Scored], Entry]


def entry_of(model: Model, card: Scorecard) -> Entry:
    return Entry(model.name, card, model.info, model.glob, path=model.path)


def score_model(bench: Bench, model: Model, observe: Observer | None = None) -> list[Entry]:
    """Never raises for bad input: that becomes a scorecard with nothing but findings."""
    try:
        table = bench.predictions(model)
    except InputError as failure:
        return [entry_of(model, Scorecard(failure.findings))] * len(bench.dataset.protocols)
    fingerprint = fingerprint_of(table) if bench.plan.fingerprints else None

    def under(protocol: Protocol) -> Entry:
        try:
            objects = bench.objects_for(protocol, table)
            raise_errors(of_shapes := bench.shape_findings(protocol, table))
            scored = Scored(match(objects, table), protocol, bench.plan.extras)
            entry = entry_of(model, _scorecard(bench, scored, table, fingerprint).noting(*of_shapes))
            return observe(bench, entry, scored) if observe else entry
        except InputError as failure:
            return entry_of(model, Scorecard((*table.findings, *failure.findings)))

    return [under(protocol) for protocol in bench.dataset.protocols]


def fingerprint_of(table: Table) -> str:
    shapes = [array for column in table.shapes.values() for array in column.arrays()]
    return digest_of(list(table.classes.names), table.image, table.label, table.box, table.score, table.area, *shapes)


def measured(bench: Bench, scored: Scored) -> Scorecard:
    """The figures that a gate compares."""
    outcomes, protocol = scored.outcomes, scored.protocol
    wanted = bench.reported[protocol]
    # These two are most of the work, and need not wait for each other.
    both(lambda: scored.counts, lambda: scored.curves)
    metrics, per_class = measure(scored, wanted)
    columns = {"class": list(outcomes.detections.table.classes.names), "objects": outcomes.object_counts()[0]}
    samples, class_samples = _resampled(scored, wanted[protocol.headline])
    return Scorecard(
        terms=bench.terms(outcomes.objects),
        headline=metrics[protocol.headline],
        metrics=metrics,
        per_class={name: plain_list(values) for name, values in (columns | per_class).items()},
        samples=samples,
        class_samples=class_samples,
    )


def _scorecard(bench: Bench, scored: Scored, table: Table, fingerprint: str | None) -> Scorecard:
    protocol = scored.protocol
    raise_errors(doubts := list(check_outcomes(scored.outcomes)))
    card = measured(bench, scored)
    difference, remarks = _verified(scored, card) if scored.extras.verify else (None, ())
    return replace(
        card,
        findings=(*table.findings, *doubts, *remarks),
        reading=table.source.describe(),
        fingerprint=fingerprint,
        detections=len(table),
        lowest_score=float(table.score.min()) if table.score is not None and len(table) else None,
        by_threshold=by_threshold(scored, bench.reported[protocol][protocol.headline]),
        operating_points=_operating_points(scored),
        reference_difference=difference,
        analyses=analyses_for(scored, bench.plan.outputs),
    )


def _operating_points(scored: Scored) -> list[Metrics]:
    if not scored.has_scores:
        return []
    by_precision = [reaching(scored.sweep, "precision", value) for value in scored.extras.at_precision]
    return by_precision + [reaching(scored.sweep, "recall", value) for value in scored.extras.at_recall]


def _resampled(scored: Scored, headline: Reported) -> tuple[Columns, Columns]:
    extras = scored.extras
    if not (extras.bootstrap and scored.has_scores and headline.metric.can_resample):
        return {}, {}
    from harness.analysis.bootstrap import resample

    return resample(scored, extras.bootstrap, extras.seed, extras.resampled_by_class)


def _verified(scored: Scored, card: Scorecard) -> tuple[float | None, tuple[Finding, ...]]:
    """The largest difference from pycocotools, or why there is none."""
    from harness.analysis import verify

    if not verify.applies(scored.protocol):
        reason = f"{protocol_label(scored.protocol)}: pycocotools has no such protocol"
    elif not scored.has_scores:
        reason = "predictions without scores"
    else:
        by_class = np.array(card.per_class["AP"], np.float64)
        return min(verify.largest_difference(scored.outcomes, card.metrics, by_class), 1.0), ()
    return None, (note("verify-does-not-apply", f"--verify does not apply to {reason}."),)
