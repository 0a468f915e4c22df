"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys

import pytest
from commands.running import cli, process, snapshot
from nightly.jobs import thinned
from reference.benchmark_scenes import written

from harness.pipeline import cluster as cluster_module

distributed = pytest.importorskip("distributed")
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


def die_at_the_next_model():
    """The function is a local one, so that it is sent whole to workers that cannot import the tests."""

    def arrange():
        from harness.pipeline import model

        model.match = lambda *_: os.kill(os.getpid(), signal.SIGKILL)

    return arrange


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_cluster_writes_what_threads_do(job, client):
    job.configure(
        'protocols = ["coco", "voc07"]\nbootstrap = 20\ndetails = true', '[models.gone]\npredictions = "gone.json"'
    )
    assert job.night().code == 2
    on_threads = snapshot(job.out)
    assert job.night("--no-cache", "--scheduler", client.scheduler.address).code == 2
    assert snapshot(job.out) == on_threads
    assert any(client.run(lambda: bool(cluster_module._benches)).values())


@pytest.mark.parametrize("protocol", ["dota", "kitti", "citypersons"])
def test_a_benchmark_s_rules_reach_the_workers(client, tmp_path, protocol):
    words = ["eval", *written(protocol, tmp_path)[1:], "--protocol", protocol, "--json"]
    there = cli(*words, "--scheduler", client.scheduler.address)
    assert there.code == 0 and there.json == cli(*words).json


def test_relative_paths_reach_the_workers(job, client):
    words = ["eval", "truth.json", "a.json", "--json"]
    there = process(*words, "--scheduler", client.scheduler.address, cwd=job.root)
    assert there.metrics == process(*words, cwd=job.root).metrics


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_worker_is_killed_in_the_middle_of_a_model(job, client):
    job.put(**{f"m{every}": thinned(every) for every in range(2, 8)})
    words = ["eval", job.root / "truth.json", *sorted(job.root.glob("m?.json")), "--json"]

    before = client.run(os.getpid)
    client.run(die_at_the_next_model(), workers=list(before)[:1])
    done = process(*words, "--scheduler", client.scheduler.address)
    assert done.code == 0 and done.json == cli(*words).json
    client.wait_for_workers(2)
    assert len(set(before.values()) - set(client.run(os.getpid).values())) == 1


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("words", [[], ["--jobs", 1]])
def test_the_last_worker_dies_and_none_comes(job, monkeypatch, words):
    monkeypatch.setattr(cluster_module, "REPLACEMENT_SECONDS", 0.5)
    monkeypatch.setattr(cluster_module, "POLL_SECONDS", 0.1)
    with distributed.LocalCluster(n_workers=0, **LOCAL) as cluster, distributed.Client(cluster) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        with subprocess.Popen([*command, "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]) as worker:
            try:
                client.wait_for_workers(1, timeout=60)
                client.run(die_at_the_next_model())
                done = job.night("--scheduler", cluster.scheduler_address, *words)
            finally:
                worker.kill()
    assert done.code == 2 and done.codes == {"cluster-failed"} and "last worker is gone" in done.err


def test_no_scheduler_is_a_plain_error(job, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = job.night("--scheduler", f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
    assert done.code == 2 and done.codes == {"cluster-failed"}


def test_what_a_worker_read_decides_what_is_reused(job, client):
    cluster = "--scheduler", client.scheduler.address
    assert [job.reused(*cluster), job.reused(*cluster), job.reused()] == [0, 2, 2]
    job.put(a=thinned(2))
    assert job.reused(*cluster) == 1


def test_a_worker_with_other_code_is_refused(job, client, monkeypatch):
    monkeypatch.setattr(cluster_module, "code_digest", lambda *_: "another")
    assert job.night("--scheduler", client.scheduler.address).codes == {"cluster-failed"}
