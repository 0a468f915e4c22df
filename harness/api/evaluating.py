"""Scoring one model, or ranking several."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from harness.api.views import Leaderboard, Result
from harness.core.options import SCORING_OPTIONS, parse_options
from harness.core.results import Board, Entry, Info, Run
from harness.findings import InputError, raise_errors
from harness.pipeline.bench import Prepared
from harness.pipeline.boards import ranked
from harness.pipeline.expectations import verifications
from harness.pipeline.model import aligned, score_table
from harness.pipeline.plan import checked_info, dataset_for, model_names, plan_for
from harness.pipeline.running import run_plan
from harness.support.threads import thread_limit


def evaluate(truth: Any, predictions: Any, protocol: str = "coco", **options: Any) -> Result:
    """Score one model. Each side is a path, a table, a DataFrame or COCO records; options are the command line's.

    Raises InputError, with every finding, if the input cannot be scored.
    """
    settings = parse_options(options, SCORING_OPTIONS)
    name = model_names([predictions], [None])[0] if isinstance(predictions, str | os.PathLike) else "model"
    dataset = dataset_for(truth, {name: predictions}, [protocol], settings)
    plan, prepared, (rules,) = plan_for(dataset, settings), Prepared(dataset), dataset.protocols
    with thread_limit(plan.jobs):
        score, insight = score_table(prepared, aligned(prepared, dataset.models[0]), rules, plan.analysis)
    _, findings = prepared.board(rules)
    entries = (Entry(name, score),)
    board = Board(dataset.name, rules, None, entries, findings, plan.analysis.bootstrap, plan.analysis.seed)
    boards = tuple(ranked(board))
    return Result(Run(boards, tuple(verifications(boards))), insight)


def leaderboard(
    truth: Any,
    models: Mapping[str, Any] | Iterable[str | os.PathLike[str]],
    protocol: str | Iterable[str] = "coco",
    *,
    info: Mapping[str, Info] | None = None,
    **options: Any,
) -> Leaderboard:
    """Rank models, given by name or as a list of paths. `info` holds extra columns by model, such as latency.

    A broken model is listed unranked, with its findings. A broken ground truth raises InputError.
    """
    settings = parse_options(options, SCORING_OPTIONS)
    if not isinstance(models, Mapping):
        paths = list(models) if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError.of("bad-option", "Predictions that are not paths need names: pass {name: predictions}.")
        models = dict(zip(model_names(paths, [None] * len(paths)), paths, strict=True))
    dataset = dataset_for(truth, {str(name): source for name, source in models.items()}, protocol, settings)
    if not models:
        raise InputError.of("bad-option", "A leaderboard needs at least one model.")
    if info is not None:
        if not isinstance(info, Mapping) or info.keys() - models.keys():
            raise InputError.of("bad-option", "`info` must be {name: {column: value}}, and name only these models.")
        columns = {str(name): checked_info(own, "info ") for name, own in info.items()}
        described = (replace(model, info=columns.get(model.name, {})) for model in dataset.models)
        dataset = replace(dataset, models=tuple(described))
    run = run_plan(plan := plan_for(dataset, settings))
    raise_errors(run.findings)
    return Leaderboard(run, plan)
