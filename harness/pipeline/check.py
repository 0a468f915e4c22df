"""`check`: reading and aligning, without scoring."""

from harness.analysis.statistics import Inspection, dataset_statistics
from harness.core.results import Entry, Scorecard
from harness.findings import InputError, has_error
from harness.pipeline.bench import Bench
from harness.pipeline.model import entry_of
from harness.pipeline.plan import Model, Plan
from harness.support.threads import parallel_map, thread_limit


def inspect(plan: Plan) -> Inspection:
    (dataset,) = plan.datasets
    bench = Bench(dataset, plan)

    def look_at(model: Model) -> Entry:
        try:
            table = bench.predictions(model)
        except InputError as failure:
            return entry_of(model, Scorecard(failure.findings))
        return entry_of(model, Scorecard(table.findings, reading=table.source.describe(), detections=len(table)))

    with thread_limit(plan.jobs):
        findings = tuple(
            dict.fromkeys(found for protocol in dataset.protocols for found in bench.board(protocol).findings)
        )
        if has_error(findings):
            return Inspection(findings, None, [])
        return Inspection(findings, dataset_statistics(bench.truth().table), parallel_map(look_at, dataset.models))
