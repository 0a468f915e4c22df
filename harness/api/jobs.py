"""Configs and their history."""

from __future__ import annotations  # `inspect.signature` must not need pandas to be imported.

import os
from pathlib import Path
from typing import TYPE_CHECKING

from harness.api.views import Leaderboard, frame_of
from harness.core import values
from harness.core.options import Option, parse_options
from harness.report.records import history_columns

if TYPE_CHECKING:
    from pandas import DataFrame

_ARGUMENTS = (
    *(Option(name, "", values.text, "") for name in ("label", "scheduler")),
    *(Option(name, "", values.switch, "") for name in ("accept", "cache")),
    Option("last", "", values.whole(1), ""),
)


def run(
    config: str | os.PathLike[str],
    *,
    label: str | None = None,
    accept: bool = False,
    cache: bool = True,
    scheduler: str | None = None,
) -> Leaderboard:
    """Do what `harness run` does with a config, reports included. `passed`, `checks` and `findings` say how it went.

    `label` is stored with the run. `accept` makes its scores the baselines. `cache=False` scores every model, even if
    nothing has changed. `scheduler` is the address of a Dask cluster to score on.
    """
    from harness.pipeline.config import output_folder, read_config
    from harness.pipeline.job import Night, replacing_verdict, run_job

    given = {"label": label or None, "accept": accept, "cache": cache, "scheduler": scheduler}
    parse_options(given, _ARGUMENTS, "run: ")
    with replacing_verdict(lambda: output_folder(Path(config))):
        plan = read_config(Path(config))
        return Leaderboard(run_job(plan, Night(label, accept, cache), scheduler), plan)


def history(config: str | os.PathLike[str], *, last: int | None = None, per_class: bool = False) -> DataFrame:
    """A row for each run, dataset, protocol and model, oldest first.

    `config` is a config or its output folder. `last` keeps only so many runs, and `per_class` gives a row per class.
    """
    from harness.nightly.history import opened
    from harness.pipeline.config import output_folder

    last = parse_options({"last": last}, _ARGUMENTS, "history: ").get("last")
    with opened(output_folder(Path(config))) as store:
        return frame_of(history_columns(store.records(last, per_class), per_class))
