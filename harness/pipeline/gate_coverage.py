"""Limits that made no check, which is known only once the datasets are read."""

from collections.abc import Iterator, Sequence

from harness.core.results import Check
from harness.findings import Finding, error, listed, quoted, warning
from harness.pipeline.plan import Dataset, Model, Plan


def ungated_datasets(checks: Sequence[Check], plan: Plan) -> Iterator[Finding]:
    made = {(check.dataset, check.model, check.name) for check in checks}

    def is_ungated(dataset: Dataset, model: Model) -> bool:
        drops = model.gate.drops if model.gate and model.gate.against != model.name else []
        return bool(drops) and not any((dataset.name, model.name, limit.name) in made for limit in drops)

    for dataset in plan.datasets:
        if names := [model.name for model in dataset.models if is_ungated(dataset, model)]:
            message = f"{dataset.name} has no metric or class that the gate limits a drop in, for {listed(names)}."
            yield warning("gate-does-not-apply", message, len(names))


def unknown_classes(checks: Sequence[Check], plan: Plan) -> Iterator[Finding]:
    """A limit on a class that no dataset has would pass for ever."""
    made = {check.name for check in checks}
    names = (
        limit.class_name
        for dataset in plan.datasets
        for model in dataset.models
        for limit in (model.gate.limits if model.gate else ())
        if limit.class_name is not None and limit.name not in made
    )
    for name in dict.fromkeys(names):
        yield error("bad-config", f"A gate names the class {quoted(name)}, but no object that is scored has it.")
