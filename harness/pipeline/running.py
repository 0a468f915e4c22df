"""A plan to a run: every dataset's models scored, ranked and checked. Every command and call that scores comes here."""

import os
from collections.abc import Callable
from dataclasses import replace

from harness.core.results import Board, Entry, Run, Scorecard
from harness.pipeline.bench import Bench
from harness.pipeline.boards import ranked_boards
from harness.pipeline.expectations import expectation_checks, unknown_metrics, verifications
from harness.pipeline.model import Scorer, entry_of, score_model
from harness.pipeline.plan import Model, Plan
from harness.pipeline.suites import summaries
from harness.support.threads import parallel_map, thread_limit


def run_plan(plan: Plan, scorer: Scorer = score_model, on_model_done: Callable[[], None] = lambda: None) -> Run:
    with thread_limit(plan.jobs):
        parts = parallel_map(lambda dataset: _scored(Bench(dataset, plan), scorer, on_model_done), plan.datasets)
    boards = ranked_boards([board for part in parts for board in part])
    checks = (*verifications(boards), *expectation_checks(boards, plan.expectations))
    by_protocol, left_out = summaries(boards)
    findings = (*unknown_metrics(boards, plan.expectations), *left_out)
    return Run(boards, checks, findings, by_protocol, folders=_folders(plan))


def _folders(plan: Plan) -> tuple[str, ...]:
    inputs = [dataset.source for dataset in plan.datasets]
    inputs += [model.source for dataset in plan.datasets for model in dataset.models]
    paths = [os.path.normpath(source) for source in inputs if isinstance(source, str | os.PathLike)]
    return tuple({os.getcwd(), *(os.path.dirname(path) for path in paths if os.path.isabs(path))} - {os.sep})


def _scored(bench: Bench, scorer: Scorer, on_model_done: Callable[[], None]) -> list[tuple[Board, list[Entry]]]:
    """Each protocol's empty board, and the entries for it."""

    def score(model: Model) -> list[Entry]:
        entries = scorer(bench, model)
        on_model_done()
        return [replace(entry, path=model.path) for entry in entries]  # A reused or remote one has another.

    dataset = bench.dataset
    by_protocol = zip(*parallel_map(score, dataset.models), strict=True)
    unscored = [entry_of(model, Scorecard()) for model in dataset.models]  # The board itself says why.
    boards = map(bench.board, dataset.protocols)
    return [
        (board, list(entries) if board.terms else unscored) for board, entries in zip(boards, by_protocol, strict=True)
    ]
