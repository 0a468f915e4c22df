"""The same per-model task on Dask distributed. Workers read the files themselves, from a shared file system."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from harness.core.results import Entry, Scorecard
from harness.core.signature import Terms
from harness.findings import InputError, error
from harness.formats import inputs
from harness.formats.inputs import Inputs, recording
from harness.pipeline.bench import Bench
from harness.pipeline.model import Scorer, entry_of
from harness.pipeline.plan import Model, Plan, anchored
from harness.support.hashing import code_digest
from harness.version import VERSION

CONNECT_SECONDS, WORKER_SECONDS = 10, 60
REPLACEMENT_SECONDS = 30  # A worker that is restarted is back well within this.
POLL_SECONDS = 1
KEPT_TRUTHS = 2

_benches: dict[str, Bench] = {}  # A worker keeps the latest ground truths here, by dataset of a job.
_benches_lock = threading.Lock()


def _failed(model: Model, message: str) -> Entry:
    return entry_of(model, Scorecard((error("cluster-failed", message),)))


def _release() -> str:
    """Compiled files differ from one build to the next, so only the sources are compared."""
    return f"{VERSION} (code {code_digest('harness', '.py', '.pyx', '.pxi')[:8]})"


def _on_worker(release: str, token: str, plan: Plan, scorer: Scorer) -> tuple[list[Entry], Inputs]:
    (dataset,) = plan.datasets
    (model,) = dataset.models
    if release != _release():
        message = f"A worker has harness {_release()}, and this job {release}. Install the same on all."
        return [_failed(model, message)] * len(dataset.protocols), Inputs()
    with _benches_lock:
        bench = _benches[token] = _benches.pop(token) if token in _benches else Bench(dataset, plan)
        for old in list(_benches)[:-KEPT_TRUTHS]:
            del _benches[old]
    with recording(read := Inputs()):
        return scorer(bench, model), read


class _Tasks:
    """Dask would wait for a worker for ever, so a watchman cancels the tasks of a cluster that has lost its last."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.pending: set[Any] = set()
        self.is_deserted, self.is_over = threading.Event(), threading.Event()

    def run(self, *call: Any) -> Any:
        try:
            if not self.is_deserted.is_set():
                self.pending.add(future := self.client.submit(*call, pure=False))
                try:
                    return future.result()
                finally:
                    self.pending.discard(future)
        except CancelledError:
            if not self.is_deserted.is_set():
                raise
        raise TimeoutError(f"the last worker is gone, and no other came within {REPLACEMENT_SECONDS} s.")

    def watch(self) -> None:
        last_seen = time.monotonic()
        while not self.is_over.wait(POLL_SECONDS):
            with suppress(OSError, RuntimeError):  # If the scheduler is gone, the client fails the tasks itself.
                if self.client.nthreads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > REPLACEMENT_SECONDS:
                    self.is_deserted.set()
                    self.client.cancel(list(self.pending))


@contextmanager
def on_cluster(address: str, scorer: Scorer) -> Iterator[tuple[Scorer, int]]:
    """A scorer that has the cluster call `scorer`, and how many tasks to keep under way."""
    try:
        from distributed import Client
    except ImportError:
        message = '--scheduler needs Dask distributed. In the checkout: pip install ".[cluster]".'
        raise InputError.of("bad-option", message) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as failure:
        raise InputError.of("cluster-failed", f"Cannot reach a Dask scheduler at {address}: {failure}.") from None
    job, tasks = os.urandom(8).hex(), _Tasks(client)

    def score(bench: Bench, model: Model) -> list[Entry]:
        dataset, reading = bench.dataset, bench.dataset.reading
        with suppress(InputError):  # The split may have been chosen by all the models, and a worker has only one.
            reading = replace(reading, split=bench.truth().reading.split)
        part = replace(dataset, reading=reading, models=(model,))
        plan = anchored(replace(bench.plan, datasets=(part,), expectations=()))
        arguments = (_release(), f"{job}-{id(dataset)}", plan, scorer)
        try:
            entries, read = tasks.run(_on_worker, *arguments)
        except Exception as failure:  # Dask has already tried other workers.
            message = f"The cluster could not score {model.source}: {type(failure).__name__}: {failure}"
            return [_failed(model, message)] * len(dataset.protocols)
        if own := inputs.current():
            own.add(read)
        boards = map(bench.board, dataset.protocols)
        return [_checked(entry, board.terms, model) for entry, board in zip(entries, boards, strict=True)]

    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            message = f"The scheduler at {address} has had no worker for {WORKER_SECONDS} s."
            raise InputError.of("cluster-failed", message) from None
        threading.Thread(target=tasks.watch, daemon=True).start()
        try:
            yield score, 2 * sum(client.nthreads().values())  # type: ignore[no-untyped-call]
        finally:
            tasks.is_over.set()


def _checked(entry: Entry, terms: Terms | None, model: Model) -> Entry:
    theirs = entry.card.terms
    if theirs and terms and theirs.truth["digest"] != terms.truth["digest"]:
        return _failed(model, "A worker read another ground truth than this job did. They must share one file system.")
    return entry
