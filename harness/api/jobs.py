"""Configs and their history."""

from __future__ import annotations  # `inspect.signature` must not need pandas to be imported.

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from harness.api.views import Leaderboard, frame_of
from harness.core import values
from harness.core.options import Option, parse_options
from harness.report.records import history_columns

if TYPE_CHECKING:
    from pandas import DataFrame


def _model_names(value: object) -> tuple[str, ...]:
    names = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    return tuple(map(values.text, names))


_ARGUMENTS = (
    Option("accept_model", "", _model_names, ""),
    *(Option(name, "", values.text, "") for name in ("label", "scheduler")),
    *(Option(name, "", values.switch, "") for name in ("accept", "cache")),
    Option("last", "", values.whole(1), ""),
)


def run(
    config: str | os.PathLike[str],
    *,
    label: str | None = None,
    accept: bool = False,
    accept_model: str | Iterable[str] | None = None,
    cache: bool = True,
    scheduler: str | None = None,
) -> Leaderboard:
    """Do what `harness run` does with a config, reports included. `passed`, `checks` and `findings` say how it went.

    `label` is stored with the run. `accept` makes its results the baselines, and `accept_model` does so for one model
    or a list of them. `cache=False` scores every model, even if nothing has changed. `scheduler` is the address of a
    Dask cluster to score on.
    """
    from harness.pipeline.config import read_config, verdict_folder
    from harness.pipeline.job import run_job
    from harness.pipeline.night import Night, replacing_verdict

    given = {"label": label or None, "accept": accept, "accept_model": accept_model, "cache": cache}
    models = parse_options(given | {"scheduler": scheduler}, _ARGUMENTS, "run: ").get("accept_model", ())
    night = Night(label, accept, models, cache)
    with replacing_verdict(night, verdict_folder(Path(config))):
        plan = read_config(Path(config))
        return Leaderboard(run_job(plan, night, scheduler), plan)


def history(config: str | os.PathLike[str], *, last: int | None = None, per_class: bool = False) -> DataFrame:
    """A row for each run, dataset, protocol and model, oldest first.

    `config` is a config or its output folder. `last` keeps only so many runs, and `per_class` gives a row per class.
    """
    from harness.nightly.history import records
    from harness.nightly.store import opened
    from harness.pipeline.config import output_folder

    last = parse_options({"last": last}, _ARGUMENTS, "history: ").get("last")
    with opened(output_folder(Path(config))) as store:
        return frame_of(history_columns(records(store, last, per_class), per_class))
