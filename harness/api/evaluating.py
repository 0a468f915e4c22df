"""Scoring one model, or ranking several."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from harness.api.docstrings import with_options
from harness.api.views import Leaderboard, Result
from harness.core.options import SCORING_OPTIONS, parse_options
from harness.core.results import Entry, Info
from harness.evaluation.scored import Scored
from harness.findings import InputError, raise_errors
from harness.pipeline.bench import Bench
from harness.pipeline.info import checked_info, require_free_columns
from harness.pipeline.model import score_model
from harness.pipeline.naming import model_names
from harness.pipeline.plan import plan_for
from harness.pipeline.running import run_plan


@with_options(SCORING_OPTIONS)
def evaluate(truth: object, predictions: object, protocol: str = "coco", **options: object) -> Result:
    """Score one model under one protocol, and give its metrics, findings and analyses.

    `truth` and `predictions` are each a path, a table, a DataFrame, or COCO records as a dict, a list or a pycocotools
    object. Raises InputError, with every finding, if the input cannot be scored.
    """
    name = model_names([predictions], [None])[0] if isinstance(predictions, str | os.PathLike) else "model"
    plan = plan_for(truth, {name: predictions}, [protocol], parse_options(options, SCORING_OPTIONS))
    kept: list[Scored] = []

    def keep(_: Bench, entry: Entry, scored: Scored) -> Entry:
        kept.append(scored)
        return entry

    run = run_plan(plan, partial(score_model, observe=keep))
    raise_errors(run.findings)
    raise_errors(run.boards[0].entries[0].card.findings)
    return Result(run, kept[0])


@with_options(SCORING_OPTIONS)
def leaderboard(
    truth: object,
    models: Mapping[str, object] | Iterable[str | os.PathLike[str]],
    protocol: str | Iterable[str] = "coco",
    *,
    info: Mapping[str, Info] | None = None,
    **options: object,
) -> Leaderboard:
    """Rank models on one ground truth, with a board for each protocol.

    `truth` and each model are what `evaluate` takes. `models` is a dict by name, or a list of paths. `info` holds extra
    columns by model, as in `{"large": {"latency_ms": 31}}`.

    A broken model is listed unranked, with its findings. A broken ground truth raises InputError.
    """
    given = parse_options(options, SCORING_OPTIONS)
    if not isinstance(models, Mapping):
        paths = list(models) if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError.of("bad-option", "Predictions that are not paths need names: pass {name: predictions}.")
        models = dict(zip(model_names(paths, [None] * len(paths)), paths, strict=True))
    if not models:
        raise InputError.of("bad-option", "A leaderboard needs at least one model.")
    if info is not None and (not isinstance(info, Mapping) or info.keys() - models.keys()):
        raise InputError.of("bad-option", "`info` must be {name: {column: value}}, and name only these models.")
    columns = {str(name): checked_info(own, "info ") for name, own in (info or {}).items()}
    plan = plan_for(truth, {str(name): source for name, source in models.items()}, protocol, given, columns)
    require_free_columns(plan.datasets)
    run = run_plan(plan := replace(plan, fingerprints=True))
    raise_errors(run.findings)
    return Leaderboard(run, plan)
