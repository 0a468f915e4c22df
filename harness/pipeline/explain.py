"""`explain`: one model, read once and scored under many variants."""

from collections.abc import Sequence

from harness.analysis.explain import Explanation, Goal, applies, explain
from harness.core.protocols import Protocol
from harness.findings import Finding, InputError, raise_errors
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
        protocols = [each for each in candidates if applies(each, truth, predictions)] or dataset.protocols
        raise_errors(findings := (*bench.board(dataset.protocols[0]).findings, *predictions.findings))
        return explain(truth, predictions, protocols, goals, metrics), findings
