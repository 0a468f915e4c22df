"""The command line: arguments, printing and exit codes. Nothing else prints or exits."""

import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from harness.cli.arguments import parser
from harness.findings import InputError

INTERRUPTED, PIPE_CLOSED = 130, 141
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # glibc


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code. Without arguments it is the process's own, and its only one."""
    is_only_command = arguments is None
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        parsed = parser(words).parse_args(words)
        if is_only_command and parsed.command in ("eval", "check") and parsed.jobs is None and parsed.encoding is None:
            _read_ahead(parsed)
        from harness.cli import commands  # only now, as it brings in NumPy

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


def _read_ahead(parsed: Namespace) -> None:
    from harness.core.protocols import protocol_named
    from harness.formats.coco.blocks import read_ahead

    first = [path for word in parsed.predictions[:1] for path in (word, word.partition("=")[2])]
    read_ahead([*first, parsed.truth], any(protocol_named(name).overlap != "box" for name in parsed.protocol or ()))


def _tune_process() -> None:
    """Settings that only the owner of a process may make."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    sys.setswitchinterval(0.0001)  # threads need the GIL only for moments, between compiled steps
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(M_ARENA_MAX, 1)  # one heap, so that a thread reuses what another has freed
            mallopt(M_TRIM_THRESHOLD, 64 << 20)
            mallopt(M_MMAP_THRESHOLD, 4 << 20)  # large columns are still given back at once


def run() -> NoReturn:
    """The `harness` script. It skips the interpreter's tear-down."""
    _tune_process()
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
