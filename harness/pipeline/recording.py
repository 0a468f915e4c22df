"""A scored run through its gates and into the history, as one transaction."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.results import Board, Entry, Run, Waiver
from harness.evaluation.metrics import reported
from harness.findings import InputError
from harness.nightly import history
from harness.nightly.baselines import baselines_of, drop_baselines, drop_unused_annotations, holders
from harness.nightly.history import Stamp
from harness.nightly.judgements import Judgement
from harness.nightly.remarks import remarks
from harness.nightly.store import Store, opened, storable
from harness.pipeline.absences import absent_holders, missing_baseline_hint, vanished_models
from harness.pipeline.gate_coverage import ungated_datasets, unknown_classes
from harness.pipeline.judging import Hearing, judged
from harness.pipeline.naming import no_such_model
from harness.pipeline.night import Night
from harness.pipeline.plan import Dataset, Model, Plan, anchored
from harness.pipeline.reuse import code_version
from harness.pipeline.standards import Candidate
from harness.support.hashing import digest_of
from harness.support.threads import Once, parallel_map, thread_limit

if TYPE_CHECKING:
    from harness.pipeline.rereading import Rereading


def check_store(folder: Path, plan: Plan, night: Night) -> None:
    """A store that cannot be used, or a name that cannot be accepted, stops the job before any work."""
    with opened(folder) as store:
        datasets = {storable(dataset.name) for dataset in plan.datasets}
        names = [model.name for dataset in plan.datasets for model in dataset.models]
        names += [model for dataset, model, _ in holders(store) if dataset in datasets]
    for name in night.accepted_models:
        if name not in names:
            raise InputError.of("bad-option", no_such_model("--accept-model", name, names))


def recorded(run: Run, folder: Path, plan: Plan, night: Night) -> Run:
    with opened(folder, for_writing=True) as store, thread_limit(plan.jobs):
        is_empty, held = history.is_empty(store), holders(store)
        stamp = history.add_run(store, night.time, night.label)
        judgements = _judgements(store, stamp, run, anchored(plan), night, is_empty)
        absent = absent_holders(held, plan)
        forgotten, vanished, findings = vanished_models(store, absent, plan, night)
        checks = [*(check for own in judgements for check in own.checks), *vanished]
        accepted = [own.entry.name for own in judgements if own.is_recorded and night.accepts(own.entry.name)]
        hint = missing_baseline_hint([own for own in absent if own[1] not in forgotten], is_empty, night)
        findings += remarks(judgements, checks, list(dict.fromkeys([*accepted, *forgotten])), hint)
        findings += ungated_datasets(checks, plan)
        entries = {(id(own.board), own.entry.name): own.entry for own in judgements}
        boards = [
            replace(board, entries=tuple(entries[id(board), entry.name] for entry in board.entries))
            for board in run.boards
        ]
        run = replace(run, boards=tuple(boards), checks=(*run.checks, *checks), gate_findings=tuple(findings))
        run = run.noting(*unknown_classes(checks, plan))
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
        against, method = model.gate and model.gate.against, _method(plan, model)
        baselines = {} if against else baselines_of(store, dataset.name, model.name)
        protocols = tuple(protocol.name for protocol in dataset.protocols)
        references = places.get((dataset.name, against), {}) if against else {}
        waiver: Waiver | None = "accepted" if night.accepts(model.name) else first_night
        table, judgements = Once(lambda: rereading().bench.predictions(model)), []
        for protocol, (board, entry) in places[dataset.name, model.name].items():
            reference = references[protocol][1] if protocol in references else None
            hearing = Hearing(stamp, baselines, protocols, reference, is_empty, waiver)
            candidate = Candidate(store, model, board, entry, reported(board.protocol), method, rereading, table)
            judgements.append(judged(candidate, hearing))
        if waiver == "accepted" and all(own.is_recorded for own in judgements):
            drop_baselines(store, dataset.name, model.name, but=protocols)
        return judgements

    def of_dataset(dataset: Dataset) -> list[Judgement]:
        rereading = Once(partial(_rereading, store, dataset, plan))
        return [own for part in parallel_map(partial(of_model, dataset, rereading), dataset.models) for own in part]

    return [own for part in parallel_map(of_dataset, plan.datasets) for own in part]
