"""How each program is started, and how its numbers are read back."""

import json
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import process

Scores = list[dict[str, float | None]]  # one entry a model

FAST_PEERS = ("ultrafast-pycocotools", "hotcoco", "vernier")
SLOW_PEERS = ("faster-coco-eval", "pycocotools")
PEERS = (*FAST_PEERS, *SLOW_PEERS, "globox")


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    scores: Scores


@dataclass(frozen=True)
class Contender:
    name: str  # the tool, then any words that tell its routes apart
    run: Callable[[], Sample]

    @property
    def tool(self) -> str:
        return self.name.split()[0]


def ranked_scores(out: Path, models: Sequence[Path]) -> Scores:
    (board,) = json.loads((out / "results.json").read_bytes())["boards"]
    metrics = {model["name"]: model["metrics"] for model in board["models"]}
    return [metrics[model.stem] for model in models]


def command(*words: object, name: str = "harness", models: Sequence[Path] = ()) -> Contender:
    """The word OUT stands for a fresh path. The scores of `models` are read back from there."""

    def run() -> Sample:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "out")
            done = process.run(process.script("harness"), *(out if word == "OUT" else word for word in words))
            return Sample(done.seconds, done.megabytes, ranked_scores(out, models) if models else [])

    return Contender(name, run)


def harness_eval(truth: Path, models: Sequence[Path], *options: object, name: str = "harness") -> Contender:
    return command("eval", truth, *models, "--out", "OUT", *options, name=name, models=models)


def driver(name: str, module: str, *arguments: object) -> Contender:
    """One of `drivers/`, timed as a whole process unless it reports a time of its own."""

    def run() -> Sample:
        done = process.run(*process.module(f"drivers.{module}"), *arguments)
        report = json.loads(done.output.splitlines()[-1])
        return Sample(report.get("seconds", done.seconds), done.megabytes, report["scores"])

    return Contender(name, run)


def hotcoco_compare(truth: Path, models: Sequence[Path], resamples: int, measured: int) -> Contender:
    """Run `measured` resamples and scale up their cost alone, not that of reading and matching."""
    command = [process.script("coco"), "compare", "--json", "--gt", truth, "--dt-a", models[0], "--dt-b", models[1]]

    def run() -> Sample:
        fixed = process.run(*command).seconds
        done = process.run(*command, "--bootstrap", measured)
        report = json.loads(done.output)
        seconds = fixed + max(0, done.seconds - fixed) * resamples / measured
        return Sample(seconds, done.megabytes, [report["metrics_a"], report["metrics_b"]])

    return Contender("hotcoco", run)


def help_screen(name: str, command: str, without_numpy: bool = False) -> Contender:
    def run() -> Sample:
        if without_numpy:
            imports = process.run(process.script(command), "--help", PYTHONPROFILEIMPORTTIME="1").errors
            if re.search(r"\|\s+numpy$", imports, re.MULTILINE):
                raise process.BenchmarkError(f"{command} --help imports NumPy")
        done = process.run(process.script(command), "--help")
        return Sample(done.seconds, done.megabytes, [])

    return Contender(name, run)
