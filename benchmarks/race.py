"""Run a row's contenders in turn, and hold them to the same numbers."""

import statistics
import sys
from dataclasses import dataclass

from .contenders import FAST_PEERS, Contender, Scores
from .process import BenchmarkError


@dataclass(frozen=True)
class Median:
    name: str
    seconds: float
    megabytes: float
    runs: int


def differences(first: Scores, other: Scores, tolerance: float) -> list[str]:
    """Every AP that `other` gives must be in `first`. Recall is compared where both use the same name."""
    found = []
    for model, (ours, theirs) in enumerate(zip(first, other, strict=True)):
        for name, value in theirs.items():
            if name in ours:
                # The peers write -1 for undefined.
                a, b = (-1 if number is None else number for number in (ours[name], value))
                if not abs(a - b) <= tolerance:
                    found.append(f"model {model} {name}: {a} and {b}")
            elif name.startswith("AP"):
                found.append(f"model {model} {name}: missing")
    return found


def race(contenders: list[Contender], runs: int, tolerance: float | None) -> list[Median]:
    """Take turns, so that a busy moment of the machine falls on everyone. Peers far off the pace run once."""
    samples = {contender.name: [] for contender in contenders}
    leader = contenders[0].name
    for turn in range(runs):
        for contender in contenders if turn % 2 == 0 else reversed(contenders):
            if turn and contender.tool not in ("harness", *FAST_PEERS):
                continue
            sample = contender.run()
            samples[contender.name].append(sample)
            print(f"  {contender.name}: {sample.seconds:.3f} s, {sample.megabytes:.0f} MB", file=sys.stderr)
            if tolerance is not None and (found := differences(samples[leader][0].scores, sample.scores, tolerance)):
                raise BenchmarkError(f"{leader} and {contender.name} disagree:\n  " + "\n  ".join(found))
    return [
        Median(
            name,
            statistics.median(sample.seconds for sample in taken),
            statistics.median(sample.megabytes for sample in taken),
            len(taken),
        )
        for name, taken in samples.items()
    ]
