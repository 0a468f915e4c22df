"""A scored run through its gates and into the history, as one transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.results import Board, Check, Entry, Run, Waiver
from harness.findings import Finding, InputError, error, listed, note, quoted, suggestion, warning
from harness.nightly import history
from harness.nightly.baselines import baselines_of, drop_baselines, drop_unused_annotations, holders
from harness.nightly.history import Stamp
from harness.nightly.judgements import Judgement
from harness.nightly.remarks import accept_flags, remarks
from harness.nightly.store import Store, opened, storable
from harness.pipeline.judging import Hearing, judged
from harness.pipeline.night import Night
from harness.pipeline.plan import Dataset, Model, Plan, anchored
from harness.pipeline.reuse import code_version
from harness.pipeline.standards import Candidate
from harness.support.hashing import digest_of
from harness.support.threads import Once, parallel_map, thread_limit

if TYPE_CHECKING:
    from harness.pipeline.rereading import Rereading

Holder = tuple[str, str, str | None]  # a dataset, a model with a baseline on it, and the glob that found the model


def check_store(folder: Path, plan: Plan, night: Night) -> None:
    """A store that cannot be used, or a name that cannot be accepted, stops the job before any work."""
    with opened(folder) as store:
        datasets = {storable(dataset.name) for dataset in plan.datasets}
        names = [model.name for dataset in plan.datasets for model in dataset.models]
        names += [model for dataset, model, _ in holders(store) if dataset in datasets]
    for name in night.accepted_models:
        if name not in names:
            hint = suggestion(name, names) or f" The models are {listed(list(dict.fromkeys(names)), most=10)}."
            raise InputError.of("bad-option", f"--accept-model names {quoted(name)}, which is no model.{hint}")


def recorded(run: Run, folder: Path, plan: Plan, night: Night) -> Run:
    with opened(folder, for_writing=True) as store, thread_limit(plan.jobs):
        is_empty, held = history.is_empty(store), holders(store)
        stamp = history.add_run(store, night.time, night.label)
        judgements = _judgements(store, stamp, run, anchored(plan), night, is_empty)
        absent = _absent(held, plan)
        forgotten, vanished, findings = _vanished(store, absent, plan, night)
        checks = [*(check for own in judgements for check in own.checks), *vanished]
        accepted = [own.entry.name for own in judgements if own.is_recorded and night.accepts(own.entry.name)]
        hint = _missing_baseline_hint([own for own in absent if own[1] not in forgotten], is_empty, night)
        findings += remarks(judgements, checks, list(dict.fromkeys([*accepted, *forgotten])), hint)
        findings += _ungated_datasets(checks, plan)
        entries = {(id(own.board), own.entry.name): own.entry for own in judgements}
        boards = [
            replace(board, entries=tuple(entries[id(board), entry.name] for entry in board.entries))
            for board in run.boards
        ]
        run = replace(run, boards=tuple(boards), checks=(*run.checks, *checks), gate_findings=tuple(findings))
        run = run.noting(*_unknown_classes(checks, plan))
        history.add_results(store, stamp, run)
        drop_unused_annotations(store)
        if plan.outputs.has_charts:
            run = replace(run, boards=tuple(replace(own, trend=history.trend(store, own)) for own in run.boards))
        return run


def _rereading(store: Store, dataset: Dataset, plan: Plan) -> Rereading:
    from harness.pipeline.rereading import Rereading

    return Rereading(store, dataset, plan)


def _method(plan: Plan, model: Model) -> str:
    """Stored figures stand for as long as the same code and options would give them again."""
    extras = plan.extras
    draws = (extras.bootstrap, extras.seed, extras.resampled_by_class) if model.gate and model.gate.significant else ()
    return digest_of(code_version(), extras.confidence, draws)


def _judgements(store: Store, stamp: Stamp, run: Run, plan: Plan, night: Night, is_empty: bool) -> list[Judgement]:
    first_night: Waiver | None = "first night" if is_empty and not night.is_in_ci else None
    places: dict[tuple[str, str], dict[str, tuple[Board, Entry]]] = {}
    for board, entry in run.entries():
        places.setdefault((board.dataset, entry.name), {})[board.protocol.name] = board, entry

    def of_model(dataset: Dataset, rereading: Once[Rereading], model: Model) -> list[Judgement]:
        baselines, method = baselines_of(store, dataset.name, model.name), _method(plan, model)
        protocols = tuple(protocol.name for protocol in dataset.protocols)
        references = places.get((dataset.name, model.gate.against or ""), {}) if model.gate else {}
        waiver: Waiver | None = "accepted" if night.accepts(model.name) else first_night
        table, judgements = Once(lambda: rereading().bench.predictions(model)), []
        for protocol, (board, entry) in places[dataset.name, model.name].items():
            reference = references[protocol][1] if protocol in references else None
            hearing = Hearing(store, stamp, baselines, protocols, reference, is_empty, waiver)
            judgements.append(judged(Candidate(model, board, entry, method, rereading, table), hearing))
        if waiver == "accepted" and all(own.is_recorded for own in judgements):
            drop_baselines(store, dataset.name, model.name, but=protocols)
        return judgements

    def of_dataset(dataset: Dataset) -> list[Judgement]:
        rereading = Once(partial(_rereading, store, dataset, plan))
        return [own for part in parallel_map(partial(of_model, dataset, rereading), dataset.models) for own in part]

    return [own for part in parallel_map(of_dataset, plan.datasets) for own in part]


def _absent(held: Sequence[Holder], plan: Plan) -> list[Holder]:
    present = {(storable(dataset.name), storable(model.name)) for dataset in plan.datasets for model in dataset.models}
    return [holder for holder in held if holder[:2] not in present]


def _vanished(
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


def _missing_baseline_hint(absent: Sequence[Holder], is_empty: bool, night: Night) -> str:
    if is_empty and night.is_in_ci:
        return (
            " The history is empty and CI is set, so it may have been lost. Keep the output folder between nights, or"
            " hold the models to one of them with `against`."
        )
    unused = [f"{model} on {dataset}" for dataset, model, _ in absent]
    if not unused:
        return ""
    return f" A baseline does not follow a new name, so if this was {listed(unused)}, see that it passes as that first."


def _ungated_datasets(checks: Sequence[Check], plan: Plan) -> Iterator[Finding]:
    made = {(check.dataset, check.model, check.name) for check in checks}

    def is_ungated(dataset: Dataset, model: Model) -> bool:
        drops = model.gate.drops if model.gate and model.gate.against != model.name else []
        return bool(drops) and not any((dataset.name, model.name, limit.name) in made for limit in drops)

    for dataset in plan.datasets:
        if names := [model.name for model in dataset.models if is_ungated(dataset, model)]:
            message = f"{dataset.name} has no metric or class that the gate limits a drop in, for {listed(names)}."
            yield warning("gate-does-not-apply", message, len(names))


def _unknown_classes(checks: Sequence[Check], plan: Plan) -> Iterator[Finding]:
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
