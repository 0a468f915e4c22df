"""Looking at a dataset without ranking: `check` and `explain`."""

from typing import Any

from harness.analysis.explain import Explanation, applies, explain
from harness.analysis.statistics import dataset_statistics
from harness.core.options import Settings
from harness.core.protocols import PROTOCOLS
from harness.core.results import Figure
from harness.findings import Finding, InputError, has_error, raise_errors
from harness.pipeline.bench import Prepared
from harness.pipeline.model import aligned
from harness.pipeline.plan import Dataset, Model, protocols_for
from harness.support.frozen import frozen
from harness.support.threads import parallel_map


@frozen
class Inspection:
    findings: tuple[Finding, ...]  # of the ground truth
    statistics: dict[str, Any] | None
    models: list[dict[str, Any]]  # name, findings, and for those that can be scored, detections and reading

    @property
    def has_error(self) -> bool:
        return has_error(self.findings) or any(has_error(model["findings"]) for model in self.models)


def inspect(dataset: Dataset) -> Inspection:
    prepared = Prepared(dataset)
    findings = tuple(dict.fromkeys(found for protocol in dataset.protocols for found in prepared.board(protocol)[1]))
    if has_error(findings):
        return Inspection(findings, None, [])

    def look_at(model: Model) -> dict[str, Any]:
        try:
            table = aligned(prepared, model)
        except InputError as failure:
            return {"name": model.name, "findings": failure.findings}
        return {
            "name": model.name,
            "findings": table.findings,
            "detections": len(table),
            "reading": table.source.describe(),
        }

    return Inspection(findings, dataset_statistics(prepared.truth().table), parallel_map(look_at, dataset.models))


def explain_model(
    dataset: Dataset, settings: Settings, is_protocol_named: bool, figure: Figure | None, metric: str | None
) -> tuple[Explanation, tuple[Finding, ...]]:
    """The files are read once. Unless protocols were named, all that apply to the data are tried."""
    prepared = Prepared(dataset, with_shapes=not is_protocol_named)
    predictions, truth = aligned(prepared, dataset.models[0]), prepared.truth().table
    if predictions.score is None:
        message = f"{predictions.source.path} has no scores, so it has no AP to explain. --score 1 scores all alike."
        raise InputError.of("no-scores", message)
    protocols = dataset.protocols
    if not is_protocol_named:
        protocols = tuple(each for each in protocols_for(PROTOCOLS, settings) if applies(each, truth, predictions))
    raise_errors(findings := (*prepared.board(dataset.protocols[0])[1], *predictions.findings))
    return explain(truth, predictions, protocols, figure, metric), findings
