"""`harness run` on configs that are written beside a workload."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import process
from .contenders import Contender, Sample, command, ranked_scores

NIGHTS = 1000


def write_config(folder: Path, name: str, models: Sequence[Path], datasets: int = 1, truth: str = "truth.json") -> Path:
    """Its output folder has the same name, and starts empty."""
    lines = [f'output = "{name}"', "[gate]", "max_drop_points = { AP = 100 }"]
    for number in range(datasets):
        lines += [f"[datasets.set{number}]", f'truth = "{truth}"']
    for number, model in enumerate(models):
        lines += [f"[models.model{number}]", f"predictions = {json.dumps(str(model))}"]
    shutil.rmtree(folder / name, ignore_errors=True)
    (config := folder / f"{name}.toml").write_text("\n".join(lines), encoding="utf-8")
    return config


def night(folder: Path, models: Sequence[Path], changed: int = 0) -> Contender:
    """A night after an earlier one. The first `changed` models are copies that grow by a space each time."""
    copies = [Path(shutil.copy(model, folder / f"changing-{model.name}")) for model in models[:changed]]
    timed = command("run", write_config(folder, "night", [*copies, *models[changed:]]))
    timed.run()

    def run() -> Sample:
        for copy in copies:
            with copy.open("ab") as file:
                file.write(b" ")
        return replace(timed.run(), scores=ranked_scores(folder / "night", models))

    return Contender("harness", run)


def relabelled_night(folder: Path, models: Sequence[Path]) -> Contender:
    """A night after one with another label. Every model has changed too, so each baseline has to be scored again."""
    process.run(*process.module("drivers.relabel"), folder / "truth.json", folder / "relabelled.json")
    before = write_config(folder, "before", [*models[1:], models[0]], truth="relabelled.json")
    command("run", before).run()
    timed = command("run", write_config(folder, "after", models), "--no-cache")

    def run() -> Sample:
        shutil.copytree(folder / "before", folder / "after", dirs_exist_ok=True)
        return timed.run()

    return Contender("harness", run)


def first_night(folder: Path, models: Sequence[Path]) -> Contender:
    return command("run", write_config(folder, "first", models), "--out", "OUT")


def suite(folder: Path, models: Sequence[Path], datasets: int = 1, name: str = "harness") -> Contender:
    """A night after an earlier one, with nothing reused."""
    timed = command(
        "run", write_config(folder, f"suite-{datasets}-{len(models)}", models, datasets), "--no-cache", name=name
    )
    timed.run()
    return timed


def after_many_nights(folder: Path, models: Sequence[Path], verb: str, *options: str) -> Contender:
    config = write_config(folder, "history", models)
    process.run(*process.module("drivers.nights"), config, NIGHTS)
    return command(verb, config, *options)
