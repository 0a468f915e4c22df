"""`explain`: one model, read once and scored under many variants."""

from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.explain import Explanation, Goal, applies, explain, reshaped
from harness.analysis.shape_warnings import check_shapes, leaves_shape_open
from harness.core.protocols import Protocol
from harness.findings import Finding, InputError, raise_errors
from harness.geometry import needs_shapes
from harness.pipeline.bench import Bench
from harness.pipeline.plan import Plan
from harness.support.threads import thread_limit


def explain_model(
    plan: Plan, candidates: Sequence[Protocol], goals: Sequence[Goal], metrics: Sequence[str]
) -> tuple[Explanation, tuple[Finding, ...]]:
    """It tries those of the candidates that apply to the data or, if there are none, the plan's own protocols."""
    (dataset,) = plan.datasets
    bench = Bench(dataset, plan, with_shapes=bool(candidates))
    with thread_limit(plan.jobs):
        predictions, truth = bench.predictions(dataset.models[0]), bench.truth().table
        if predictions.score is None:
            message = (
                f"{predictions.source.path} has no scores, so it has no AP to explain. --score 1 scores all alike."
            )
            raise InputError.of("no-scores", message)
        is_open = leaves_shape_open(bench.truth(), predictions)
        if is_open:  # The bounds, and any other shape, are then among the conventions.
            candidates = [
                each if needs_shapes(each) else reshaped(each, "rotated") for each in candidates or dataset.protocols
            ]
        protocols = [each for each in dict.fromkeys(candidates) if applies(each, truth, predictions)]
        protocols = sorted(protocols or dataset.protocols, key=lambda each: each.name != truth.source.benchmark)
        raise_errors(own := bench.board(dataset.protocols[0]).findings)
        remarks = check_shapes(bench.truth(), predictions, protocols[0], protocols)
        findings = (*(found for found in own if found.code != "own-protocol"), *predictions.findings, *remarks)
        raise_errors(findings)
        explanation = explain(truth, predictions, protocols, goals, metrics)
        return replace(explanation, shape="rotated" if is_open else None), findings
