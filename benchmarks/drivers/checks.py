"""Processor time of an `eval` on one thread, or of its joins and checks alone. Arguments: checks|all TRUTH MODEL..."""

import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from harness.alignment import truth
from harness.cli import main
from harness.pipeline import loading

from .stopwatch import report

spent = []


def clocked(function: Callable[..., Any], finish: Callable[[Any], Any] = lambda value: value) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        start = time.process_time()
        value = finish(function(*arguments))
        spent.append(time.process_time() - start)
        return value

    return call


if __name__ == "__main__":
    loading.align = clocked(loading.align)
    truth.check_boxes = clocked(truth.check_boxes, list)
    with tempfile.TemporaryDirectory() as out:
        if code := main(["eval", *sys.argv[2:], "--out", out, "--jobs", "1"]):
            sys.exit(code)
    report(sum(spent) if sys.argv[1] == "checks" else time.process_time(), {})
