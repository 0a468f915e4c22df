"""A plan to a run: every dataset's models scored, ranked and checked."""

from collections.abc import Callable
from dataclasses import replace

from harness.core.results import Board, Entry, Run, Score
from harness.findings import has_error
from harness.pipeline.bench import Prepared
from harness.pipeline.boards import ranked, summaries
from harness.pipeline.expectations import expectation_checks, unknown_metrics, verifications
from harness.pipeline.model import Task, score_model
from harness.pipeline.plan import Dataset, Plan
from harness.support.threads import parallel_map, thread_limit

# Gives a model's score under each of its dataset's protocols, and whether they were reused.
Scorer = Callable[[Dataset, Prepared, Task], tuple[list[Score], bool]]


def score_here(_: Dataset, prepared: Prepared, task: Task) -> tuple[list[Score], bool]:
    return score_model(prepared, task), False


def run_plan(plan: Plan, scorer: Scorer = score_here, on_model_done: Callable[[], None] = lambda: None) -> Run:
    with thread_limit(plan.jobs):
        parts = parallel_map(lambda dataset: _boards_of(dataset, plan, scorer, on_model_done), plan.datasets)
    merged: dict[tuple[str, str, str | None], Board] = {}
    for board in (board for part in parts for board in part):  # a dataset has parts if its models read it differently
        key = board.dataset, board.protocol, board.signature
        if earlier := merged.get(key):
            findings = tuple(dict.fromkeys(earlier.findings + board.findings))
            board = replace(board, entries=earlier.entries + board.entries, findings=findings)
        merged[key] = board
    boards = tuple(part for board in merged.values() for part in ranked(board))
    checks = (*verifications(boards), *expectation_checks(boards, plan.expectations))
    return Run(boards, checks, tuple(unknown_metrics(boards, plan.expectations)), summaries(boards))


def _boards_of(dataset: Dataset, plan: Plan, scorer: Scorer, on_model_done: Callable[[], None]) -> list[Board]:
    prepared = Prepared(dataset)

    def score(task: Task) -> tuple[list[Score], bool]:
        scores = scorer(dataset, prepared, task)
        on_model_done()
        return scores

    analysis = plan.analysis
    tasks = [Task(dataset.name, model, analysis, plan.outputs, plan.folder) for model in dataset.models]
    results = parallel_map(score, tasks)
    boards = []
    for index, protocol in enumerate(dataset.protocols):
        terms, findings = prepared.board(protocol)
        entries = tuple(
            Entry(
                model.name,
                Score() if has_error(findings) else scores[index],
                model.info,
                reused=reused,
                glob=model.glob,
            )
            for model, (scores, reused) in zip(dataset.models, results, strict=True)
        )
        boards.append(Board(dataset.name, protocol, terms, entries, findings, analysis.bootstrap, analysis.seed))
    return boards
