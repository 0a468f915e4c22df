"""The command line: arguments, printing and exit codes. Nothing else prints or exits."""

import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from harness.cli.arguments import parser
from harness.findings import InputError
from harness.support.process import take_over

INTERRUPTED, PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code. Without arguments, it takes those of the process."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        parsed = parser(words).parse_args(words)
        from harness.cli import commands  # It brings in NumPy, which help does not need.

        return commands.COMMANDS[parsed.command](parsed)
    except SystemExit as finished:  # --help and --version
        return int(finished.code or 0)
    except InputError as failure:
        problem = failure
    except MemoryError:
        problem = InputError.of("limit-exceeded", "Out of memory. --jobs 1 scores one model at a time.")
    from harness.cli.output import show_failure

    show_failure(problem.findings, as_json="--json" in words)
    return 2


def run() -> NoReturn:
    """The `harness` script. It skips the interpreter's tear-down."""
    take_over()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = main()
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = INTERRUPTED
    except BrokenPipeError:
        code = PIPE_CLOSED
    except OSError as failure:
        print(f"error [cannot-write] {failure}", file=sys.stderr)
        code = 2
    sys.stderr.flush()
    os._exit(code)
