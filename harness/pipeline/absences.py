"""Models that have a baseline, and are not in tonight's run."""

from collections.abc import Sequence

from harness.core.results import Check, Waiver
from harness.findings import Finding, error, listed, note
from harness.nightly.baselines import drop_baselines
from harness.nightly.remarks import accept_flags
from harness.nightly.store import Store, storable
from harness.pipeline.night import Night
from harness.pipeline.plan import Plan

Holder = tuple[str, str, str | None]  # a dataset, a model with a baseline on it, and the glob that found the model


def absent_holders(held: Sequence[Holder], plan: Plan) -> list[Holder]:
    present = {(storable(dataset.name), storable(model.name)) for dataset in plan.datasets for model in dataset.models}
    return [holder for holder in held if holder[:2] not in present]


def vanished_models(
    store: Store, absent: Sequence[Holder], plan: Plan, night: Night
) -> tuple[list[str], list[Check], list[Finding]]:
    """A file that a glob no longer finds would otherwise leave the gate unnoticed.

    It gives the models whose baselines were dropped by an acceptance, and the checks and findings about the missing.
    """
    datasets = {storable(dataset.name): dataset for dataset in plan.datasets}
    gates = {
        (storable(own.name), model.glob): model.gate for own in plan.datasets for model in own.models if model.glob
    }
    forgotten, checks = [], []
    missed: dict[tuple[str, bool], list[str]] = {}
    for dataset, model, glob in absent:
        gate = gates.get((dataset, glob or ""))
        is_missed = (dataset, glob) in gates and not (gate and gate.against)
        is_forgotten = (is_missed and night.accept) or (dataset in datasets and model in night.accepted_models)
        if is_forgotten:
            drop_baselines(store, dataset, model)
            forgotten.append(model)
        elif is_missed:
            missed.setdefault((dataset, bool(gate)), []).append(model)
        if is_missed and gate:
            where = (datasets[dataset].name, datasets[dataset].protocols[0].name, model)
            waiver: Waiver | None = "accepted" if is_forgotten else None
            checks.append(Check("gate", *where, "found", "not compared", "the glob no longer finds it", {}, waiver))
    findings = []
    for (dataset, is_gated), gone in missed.items():
        message = f"{dataset}: the glob no longer finds {listed(gone)}. If that is meant, run again with "
        findings.append((error if is_gated else note)("model-vanished", f"{message}{accept_flags(gone)}.", len(gone)))
    return forgotten, checks, findings


def missing_baseline_hint(absent: Sequence[Holder], is_empty: bool, night: Night) -> str:
    if is_empty and night.is_in_ci:
        return (
            " The history is empty and CI is set, so it may have been lost. Keep the output folder between nights, or"
            " hold the models to one of them with `against`."
        )
    unused = [f"{model} on {dataset}" for dataset, model, _ in absent]
    if not unused:
        return ""
    return f" A baseline does not follow a new name, so if this was {listed(unused)}, see that it passes as that first."
