"""A parallel map whose nested calls share one budget of threads.

Models, the blocks of a file and the classes of a model all go through `parallel_map`. An inner call takes a thread
only when the outer ones have none to use, so one model gets every core and many models get one each.
"""

import contextvars
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any


def usable_cores() -> int:
    """The cores that this process may use, within a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota(Path("/sys/fs/cgroup")) or cores)


def cpu_quota(cgroup: Path) -> int | None:
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in files).split())
            if quota > 0:
                return math.ceil(quota / period)
    return None


class _Budget:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._spare = threads - 1
        self._lock = threading.Lock()

    def take(self) -> bool:
        with self._lock:
            granted = self._spare > 0
            self._spare -= granted
        return granted

    def add(self, count: int) -> None:
        with self._lock:
            self._spare += count

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Let others use this thread's share while it waits. Taking it back never blocks, so nothing deadlocks."""
        self.add(1)
        try:
            yield
        finally:
            self.add(-1)


_limit: contextvars.ContextVar[_Budget | None] = contextvars.ContextVar("limit", default=None)


@cache
def _all_cores() -> _Budget:
    return _Budget(usable_cores())


def _budget() -> _Budget:
    return _limit.get() or _all_cores()


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    token = _limit.set(_Budget(threads) if threads else _budget())
    try:
        yield
    finally:
        _limit.reset(token)


class _Work[Item, Value]:
    """The items of one `parallel_map`, which any number of threads take from."""

    def __init__(self, function: Callable[[Item], Value], items: Sequence[Item]) -> None:
        self.function, self.queue, self.count = function, enumerate(items), len(items)
        self.budget = _budget()
        self.results: dict[int, Value] = {}
        self.failures: dict[int, BaseException] = {}
        self.helpers: list[threading.Thread] = []

    def run(self) -> None:
        for index, item in self.queue:
            if index + 1 < self.count and len(self.helpers) + 1 < self.budget.threads and self.budget.take():
                self._call_for_help()
            try:
                self.results[index] = self.function(item)
            except BaseException as failure:
                self.failures[index] = failure
            if self.failures:
                return

    def _call_for_help(self) -> None:
        helper = threading.Thread(target=contextvars.copy_context().run, args=[self._assist], daemon=True)
        try:
            helper.start()
        except RuntimeError:  # There is no memory for its stack, or the system allows no more threads.
            self.budget.add(1)
        else:
            self.helpers.append(helper)

    def _assist(self) -> None:
        self.run()
        self.budget.add(1)


def parallel_map[Item, Value](function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """Results in the items' order. Items start in order, and the first item's exception is the one raised."""
    work = _Work(function, items)
    work.run()
    if work.helpers:
        with work.budget.lent():
            for helper in work.helpers:
                helper.join()
    if work.failures:
        raise work.failures[min(work.failures)]
    return [work.results[index] for index in range(len(items))]


def both[Item, Value](first: Callable[[], Item], second: Callable[[], Value]) -> tuple[Item, Value]:
    steps: list[Callable[[], Any]] = [first, second]
    one, other = parallel_map(lambda step: step(), steps)
    return one, other


def spans(count: int, size: int) -> list[slice]:
    """`range(count)` cut into pieces of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


class Once[Value]:
    """A value that the first thread to ask computes and the others wait for. A failure is raised to each."""

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute = compute
        self._lock = threading.Lock()
        self._outcome: list[Value] | Exception = []

    def start(self) -> bool:
        """Compute the value here and now. False if another thread is at it."""
        if is_free := self._lock.acquire(blocking=False):
            self._settle()
        return is_free

    def __call__(self) -> Value:
        if not self._lock.acquire(blocking=False):
            with _budget().lent():
                self._lock.acquire()
        self._settle()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome[0]

    def _settle(self) -> None:
        try:
            if not self._outcome:
                self._outcome = [self._compute()]
        except Exception as failure:
            self._outcome = failure
        finally:
            self._lock.release()
