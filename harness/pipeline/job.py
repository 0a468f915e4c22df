"""A whole job: a plan scored on threads or a cluster, with reuse, history and gates if it is nightly, and reported."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness.core.overrides import protocol_label
from harness.core.results import Entry, Run
from harness.evaluation.scored import Scored
from harness.findings import InputError
from harness.pipeline.bench import Bench
from harness.pipeline.model import Scorer, score_model
from harness.pipeline.plan import Plan
from harness.pipeline.running import run_plan
from harness.report import report_files, verdict_files
from harness.support.atomic import write_files
from harness.support.frozen import frozen


@frozen
class Night:
    """How `harness run` treats the history."""

    label: str | None = None
    accept: bool = False
    reuse: bool = True


def run_job(
    plan: Plan,
    night: Night | None = None,
    scheduler: str | None = None,
    on_model_done: Callable[[], None] = lambda: None,
) -> Run:
    scorer, folder = local_scorer(plan), plan.folder
    with ExitStack() as stack:
        if scheduler:
            from harness.pipeline.cluster import on_cluster

            scorer, waiting_threads = stack.enter_context(on_cluster(scheduler, scorer))
            plan = replace(plan, jobs=plan.jobs or waiting_threads)
        if night and folder:
            from harness.nightly import history
            from harness.nightly.cache import Cache
            from harness.pipeline.reuse import reusing

            with history.opened(folder):  # A store that cannot be used stops the job before any work.
                scorer = reusing(Cache(folder), scorer, night.reuse)
            stack.callback(Cache(folder).trim)
        run = run_plan(plan, scorer, on_model_done)
    if not folder:
        return run
    if night:
        run = _attempt(replace(run, label=night.label), lambda run: _recorded(run, folder, plan, night))
    elif not any(board.terms for board in run.boards) and (folder / "results.json").exists():
        return run  # Nothing was scored, so the earlier leaderboard is worth more.
    return _attempt(run, lambda run: write_files(folder, report_files(run, plan.outputs, for_ci=bool(night))))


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


@contextmanager
def replacing_verdict(find_folder: Callable[[], Path]) -> Iterator[None]:
    """A night that stops before scoring must not leave yesterday's verdict for CI to show."""
    try:
        yield
    except InputError as failure:
        with suppress(InputError, OSError):
            if ((folder := find_folder()) / "summary.md").exists():
                write_files(folder, verdict_files(Run(run_findings=failure.findings)))
        raise


def _recorded(run: Run, folder: Path, plan: Plan, night: Night) -> Run:
    from harness.nightly.baselines import record
    from harness.nightly.history import opened

    with opened(folder, for_writing=True) as history:
        return record(run, history, plan.gate, night.accept, with_trends=plan.outputs.has_charts)


def _attempt(run: Run, step: Callable[[Run], Run | None]) -> Run:
    """Scores that cannot be stored can still be shown."""
    try:
        return step(run) or run
    except InputError as failure:
        return replace(run, run_findings=(*run.run_findings, *failure.findings))
