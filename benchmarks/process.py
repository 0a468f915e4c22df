"""Run one child and measure it.

A child's peak memory starts from its parent's, so nothing that the runner imports may load NumPy or a workload.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class BenchmarkError(Exception):
    """A program failed, or the numbers differ."""


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    output: str
    errors: str


def script(name: str) -> Path:
    return Path(sys.executable).with_name(name)


def module(name: str) -> list[str]:
    return [sys.executable, "-m", name]


def run(*arguments: object, **environment: str) -> Finished:
    command = [str(argument) for argument in arguments]
    environment = {"CI": "", **environment}  # Where it is set, a first night exits 2.
    # Files, because a full pipe would stall the child.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        try:
            # Not from the repository's root, where the source folder would hide the installed, compiled harness.
            child = subprocess.Popen(
                command, stdout=output, stderr=errors, cwd=Path(__file__).parent, env=os.environ | environment
            )
        except OSError as error:
            raise BenchmarkError(f"cannot start {command[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        printed, complaints = (file.read().decode(errors="replace") for file in (output, errors))
    if child.returncode:
        raise BenchmarkError(f"{shlex.join(command)} ended with {child.returncode}:\n{(complaints or printed)[-2000:]}")
    return Finished(seconds, usage.ru_maxrss * RSS_UNIT / 1e6, printed, complaints)
