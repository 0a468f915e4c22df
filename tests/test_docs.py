"""The docs' `sh`, `python` and `toml` examples run, and their lists are whole. `shell` blocks are left to .ci/run."""

import ast
import importlib.util
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from commands.running import cli, write
from reference.real_data import REPOSITORY

import harness
from harness.core import options
from harness.core.protocols import PROTOCOLS

PAGES = {path.name: path for path in (REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md")))}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}
MAKES_FINDINGS = re.compile(r"\b(error|warning|note|report|InputError\.of|_Other)\b")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", TEXTS[name], re.M | re.S)


@pytest.fixture
def checkout(tmp_path):
    for folder in ("configs", "datasets/demo"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    return tmp_path


def assert_runs(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with open(folder / "log", "w+") as log:
        running = subprocess.Popen(
            command, cwd=folder, env=os.environ | {"PATH": path}, stdout=log, stderr=log, start_new_session=True
        )
        try:
            code = running.wait(120)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(running.pid, signal.SIGKILL)
        log.seek(0)
        assert code == 0, log.read()[-3000:]


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("block", [pytest.param(block, id=name) for name in PAGES for block in blocks(name, "sh")])
def test_commands(block, checkout):
    if "dask " in block and not importlib.util.find_spec("distributed"):
        pytest.skip("needs the cluster extra")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        block = block.replace("8786", str(free.getsockname()[1]))
    assert_runs(["bash", "-ec", block], checkout)


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "python")])
def test_python(name, checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    exec("\n".join(blocks(name, "python")), namespace := {})
    assert 0 < namespace["result"].metrics["AP"] < 1


@pytest.mark.parametrize("block", [block for name in PAGES for block in blocks(name, "toml")], ids=len)
def test_configs(block, checkout):
    done = cli("run", write(checkout / "configs/mine.toml", block))
    assert done.code == 0, done.err


def test_every_finding_is_listed():
    codes = {"repeated-category-ids"}  # it is put together from parts
    for path in Path(harness.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and node.args and MAKES_FINDINGS.search(ast.unparse(node.func)):
                codes |= set(re.findall(r"^'([a-z]+(?:-[a-z]+)+)'$", ast.unparse(node.args[0])))
    assert codes == set(re.findall(r"^\| `([a-z-]+)` \|", TEXTS["findings.md"], re.M))


def test_every_option_protocol_and_name_is_documented():
    flags = [options.flag(option.name) for option in (*options.SCORING_OPTIONS, *options.OUTPUT_OPTIONS)]
    names = [*flags, *PROTOCOLS, *(name for name in harness.__all__ if name != "__version__")]
    assert [name for name in names if not re.search(rf"`{re.escape(name)}[` (]", "".join(TEXTS.values()))] == []


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", TEXTS[name]):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
