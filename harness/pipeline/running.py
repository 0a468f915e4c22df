"""A plan to a run: every dataset's models scored, ranked and checked. Every command and call that scores comes here."""

from collections.abc import Callable

from harness.core.results import Board, Entry, Run, Scorecard
from harness.pipeline.bench import Bench
from harness.pipeline.boards import ranked_boards, summaries
from harness.pipeline.expectations import expectation_checks, unknown_metrics, verifications
from harness.pipeline.model import Scorer, entry_of, score_model
from harness.pipeline.plan import Model, Plan
from harness.support.threads import parallel_map, thread_limit


def run_plan(plan: Plan, scorer: Scorer = score_model, on_model_done: Callable[[], None] = lambda: None) -> Run:
    with thread_limit(plan.jobs):
        parts = parallel_map(lambda dataset: _scored(Bench(dataset, plan), scorer, on_model_done), plan.datasets)
    boards = ranked_boards([board for part in parts for board in part])
    checks = (*verifications(boards), *expectation_checks(boards, plan.expectations))
    return Run(boards, checks, tuple(unknown_metrics(boards, plan.expectations)), summaries(boards))


def _scored(bench: Bench, scorer: Scorer, on_model_done: Callable[[], None]) -> list[tuple[Board, list[Entry]]]:
    """Each protocol's empty board, and the entries for it."""

    def score(model: Model) -> list[Entry]:
        entries = scorer(bench, model)
        on_model_done()
        return entries

    dataset = bench.dataset
    by_protocol = zip(*parallel_map(score, dataset.models), strict=True)
    unscored = [entry_of(model, Scorecard()) for model in dataset.models]  # The board itself says why.
    boards = map(bench.board, dataset.protocols)
    return [
        (board, list(entries) if board.terms else unscored) for board, entries in zip(boards, by_protocol, strict=True)
    ]
