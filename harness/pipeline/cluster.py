"""The same per-model task on Dask distributed. Workers read the files themselves, from a shared file system."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.core.results import Score, Terms
from harness.findings import InputError, error
from harness.pipeline.bench import Prepared
from harness.pipeline.model import Task, score_model
from harness.pipeline.plan import Dataset
from harness.pipeline.running import Scorer
from harness.version import VERSION

CONNECT_SECONDS, WORKER_SECONDS = 10, 60
KEPT_TRUTHS = 2

_truths: dict[str, Prepared] = {}  # on a worker: the latest ground truths, by dataset of a job
_truths_lock = threading.Lock()


def _failed(message: str) -> Score:
    return Score((error("cluster-failed", message),))


def _on_worker(version: str, token: str, dataset: Dataset, task: Task) -> list[Score]:
    if version != VERSION:
        message = f"A worker has harness {VERSION}, and this job {version}. Install the same on all."
        return [_failed(message)] * len(dataset.protocols)
    with _truths_lock:
        prepared = _truths[token] = _truths.pop(token) if token in _truths else Prepared(dataset)
        for old in list(_truths)[:-KEPT_TRUTHS]:
            del _truths[old]
    return score_model(prepared, task)


def _absolute(record: Any, **changes: Any) -> Any:
    """A worker has its own working directory."""
    paths = {name: value.absolute() for name, value in vars(record).items() if isinstance(value, Path)}
    return replace(record, **paths | changes)


@contextmanager
def on_cluster(address: str) -> Iterator[tuple[Scorer, int]]:
    """A scorer that waits for the cluster, and how many tasks to keep under way."""
    try:
        from distributed import Client
    except ImportError:
        message = '--scheduler needs Dask distributed. In the checkout: pip install ".[cluster]".'
        raise InputError.of("bad-option", message) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as failure:
        raise InputError.of("cluster-failed", f"Cannot reach a Dask scheduler at {address}: {failure}.") from None
    job = os.urandom(8).hex()

    def score(dataset: Dataset, prepared: Prepared, task: Task) -> tuple[list[Score], bool]:
        sent = _absolute(dataset, reading=_absolute(dataset.reading), models=())
        model = _absolute(task.model, reading=_absolute(task.model.reading))
        arguments = (VERSION, f"{job}-{id(dataset)}", sent, _absolute(task, model=model))
        try:
            scores = client.submit(_on_worker, *arguments, pure=False).result()
        except Exception as failure:  # Dask has already tried other workers
            message = f"The cluster could not score {task.model.source}: {type(failure).__name__}: {failure}"
            scores = [_failed(message)] * len(dataset.protocols)
        terms = [prepared.board(protocol)[0] for protocol in dataset.protocols]
        return [_checked(*pair) for pair in zip(scores, terms, strict=True)], False

    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            message = f"The scheduler at {address} has had no worker for {WORKER_SECONDS} s."
            raise InputError.of("cluster-failed", message) from None
        yield score, 2 * sum(client.nthreads().values())  # type: ignore[no-untyped-call]


def _checked(score: Score, terms: Terms | None) -> Score:
    if score.terms and terms and score.terms.truth["digest"] != terms.truth["digest"]:
        return _failed("A worker read another ground truth than this job did. They must share one file system.")
    return score
