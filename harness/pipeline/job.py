"""A whole job: a plan scored on threads or a cluster, with reuse, history and gates if it is nightly, and reported."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness.core.overrides import protocol_label
from harness.core.results import Entry, Run
from harness.evaluation.scored import Scored
from harness.findings import InputError
from harness.pipeline.bench import Bench
from harness.pipeline.model import Scorer, score_model
from harness.pipeline.night import Night, has_verdict, write_verdict
from harness.pipeline.plan import Plan
from harness.pipeline.running import run_plan
from harness.report import report_files
from harness.support.atomic import write_files


def run_job(
    plan: Plan,
    night: Night | None = None,
    scheduler: str | None = None,
    on_model_done: Callable[[], None] = lambda: None,
) -> Run:
    scorer, folder = local_scorer(plan), plan.folder
    if night and folder and not has_verdict(folder):
        write_verdict(folder, night)
    with ExitStack() as stack:
        if scheduler:
            from harness.pipeline.cluster import on_cluster

            scorer, waiting_threads = stack.enter_context(on_cluster(scheduler, scorer))
            plan = replace(plan, jobs=plan.jobs or waiting_threads)
        if night and folder:
            from harness.nightly.cache import Cache
            from harness.pipeline.recording import check_store
            from harness.pipeline.reuse import reusing

            check_store(folder, plan, night)
            scorer = reusing(Cache(folder), scorer, night.reuse)
            stack.callback(Cache(folder).trim)
        run = run_plan(plan, scorer, on_model_done)
    if not folder:
        return run
    if night:
        run = _recorded(replace(run, label=night.label, time=night.time), folder, plan, night)
    elif not any(board.terms for board in run.boards) and (folder / "results.json").exists():
        return run  # Nothing was scored, so the earlier leaderboard is worth more.
    try:
        write_files(folder, report_files(run, plan.outputs, for_ci=bool(night)))
    except InputError as failure:  # Scores that cannot be written can still be shown.
        if night:
            write_verdict(folder, night, failure)
        return run.noting(*failure.findings)
    return run


def local_scorer(plan: Plan) -> Scorer:
    return partial(score_model, observe=_write_detections) if plan.outputs.details and plan.folder else score_model


def _write_detections(bench: Bench, entry: Entry, scored: Scored) -> Entry:
    """This one report is written as each model is scored, so that memory does not grow with the models."""
    from harness.report.details import write_detections

    keys = (bench.dataset.name, protocol_label(scored.protocol), entry.name)
    try:
        return replace(entry, written=write_detections(bench.plan.folder or Path(), keys, scored))
    except InputError as failure:  # The scores are good, and can still be shown.
        return replace(entry, card=entry.card.noting(*failure.findings))


def _recorded(run: Run, folder: Path, plan: Plan, night: Night) -> Run:
    """Scores that cannot be stored can still be shown."""
    from harness.pipeline.recording import recorded

    try:
        return recorded(run, folder, plan, night)
    except InputError as failure:
        return run.noting(*failure.findings)
