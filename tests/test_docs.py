"""The docs' `sh`, `python` and `toml` examples run, and their lists are whole. `shell` blocks are left to .ci/run."""

import importlib.util
import inspect
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import get_args

import pytest
from commands.running import cli, write
from reference.real_data import REPOSITORY

import harness
from harness.core import options
from harness.core.protocols import PROTOCOLS
from harness.findings import Code

PAGES = {path.name: path for path in (REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md")))}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}
PACKAGE = Path(harness.__file__).parent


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


def test_every_finding_is_listed_and_used():
    assert set(get_args(Code)) == set(re.findall(r"^\| `([a-z-]+)` \|", TEXTS["findings.md"], re.M))
    sources = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.glob("*/**/*.py"))
    assert [code for code in get_args(Code) if f'"{code}"' not in sources] == []


def test_the_tree_is_the_real_one():
    (tree,) = blocks("contributing.md", "text")
    shown = {folder: set(names.split()) for folder, names in re.findall(r"^(\S*/) +(.*(?:\n {4,}.*)*)", tree, re.M)}
    real = {}
    for path in (*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyx"), *PACKAGE.rglob("*.pxi")):
        if path.stem != "__init__":
            real.setdefault(f"{path.parent.relative_to(PACKAGE).as_posix()}/", set()).add(path.stem)
    assert shown == real


@pytest.mark.parametrize(
    "name", sorted(set(harness.__all__) - {"__version__", "Table", "Finding", "InputError", "Result", "Leaderboard"})
)
def test_a_public_call_describes_its_options(name):
    call = getattr(harness, name)
    parameters = inspect.signature(call).parameters.values()
    wanted = [own.name for own in parameters if own.kind == own.KEYWORD_ONLY]
    wanted += ["split=", "voc_pixels="] if any(own.kind == own.VAR_KEYWORD for own in parameters) else []
    assert call.__doc__ and [word for word in wanted if word not in call.__doc__.lower()] == []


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
