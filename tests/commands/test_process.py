"""What only a real process shows: imports, terminals, pipes and limits."""

import json
import os
import subprocess
import sys
import threading
import time

import pytest
from commands.running import HARNESS, LARGE, MEDIUM, SMALL, TRUTH, cli, process, snapshot, write

from harness.cli import output
from harness.support import threads


def imported(*words):
    done = process(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.code == 0
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.err.splitlines()}


@pytest.mark.parametrize("words", [["--help"], ["eval", "--help"], ["--version"]])
def test_help_needs_no_numpy(words):
    modules = imported(*words)
    assert "harness" in modules and "numpy" not in modules


def test_a_plain_eval_imports_no_heavy_library(tmp_path):
    modules = imported("eval", TRUTH, LARGE, MEDIUM, SMALL, "--out", tmp_path)
    assert "numpy" in modules
    assert not modules & {"pandas", "pycocotools", "matplotlib", "jinja2", "PIL", "tqdm", "distributed", "sqlite3"}


@pytest.mark.parametrize("command", ["eval", "run", "check", "explain", "convert", "history", "protocols"])
def test_each_command_has_help_with_an_example(command):
    done = cli(command, "--help")
    assert done.code == 0 and f"  harness {command} " in done.out


def test_a_process_prints_what_a_call_does():
    words = ("eval", TRUTH, f"named={LARGE}", "absent.json", "--json")
    assert process(*words) == cli(*words)


def test_a_closed_pipe_is_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*HARNESS, "eval", TRUTH, LARGE], stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_names_survive_a_terminal_without_unicode():
    done = process("eval", TRUTH, f"猫={LARGE}", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.code == 0 and "\\u732b" in done.out


def test_a_full_disk_leaves_the_earlier_reports(tmp_path):
    resource = pytest.importorskip("resource")
    cli("eval", TRUTH, LARGE, "--out", tmp_path)
    before = snapshot(tmp_path)
    room = len(before["results.json"])  # enough for the files that are written before it

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = process("eval", TRUTH, SMALL, MEDIUM, "--out", tmp_path, preexec_fn=limit)
    assert done.code == 2 and "cannot-write" in done.err and "small" in done.out
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_drawn_only_on_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(output, "PROGRESS_AFTER_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    drawn = ""
    with output.progress(2) as on_model_done:
        on_model_done()
        for _ in range(3000 if is_terminal else 30):
            if "1/2" in (drawn := drawn + capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert ("1/2" in drawn) if is_terminal else (drawn == "")


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({}, None),
    ],
)
def test_cpu_quota(tmp_path, files, cores):
    for name, content in files.items():
        write(tmp_path / name, content)
    assert threads.cpu_quota(tmp_path) == cores


def test_the_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr(threads, "cpu_quota", lambda _: 1)
    assert threads.usable_cores() == 1


def test_one_job_starts_no_thread(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    assert cli("eval", TRUTH, LARGE, MEDIUM, SMALL, "--jobs", 1, "--bootstrap", 4).code == 0


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces this limit.")
def test_running_out_of_memory_is_no_fault_of_the_file(tmp_path):
    """The limit leaves room for the file's text, but not for the parser's several copies of it."""
    record = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9], "score": 0.5, "note": "x" * 40_000_000}
    (tmp_path / "model.json").write_text(json.dumps([record]))
    script = (
        "import resource, sys, harness.cli.commands, harness.alignment.predictions, harness.formats.coco.read\n"
        "held = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (held + 250_000_000,) * 2)\n"
        "sys.exit(harness.cli.main(sys.argv[1:]))"
    )
    words = [sys.executable, "-c", script, "eval", TRUTH, tmp_path / "model.json", "--jobs", "1"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 2 and "[limit-exceeded] Out of memory" in done.stderr
