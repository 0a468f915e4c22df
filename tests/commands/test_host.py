"""The library leaves the program that imported it as it was, also for the moment and under threads."""

import struct
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from commands.running import DEMO, LARGE, SMALL, TRUTH, write
from input.files import put
from PIL import Image
from pycocotools.coco import COCO

import harness


def settings():
    style = [matplotlib.rcParams[key] for key in ("svg.fonttype", "font.size", "text.parse_math")]
    return sys.stdout, sys.stderr, Image.MAX_IMAGE_PIXELS, style, id(warnings.filters), sys.getswitchinterval()


CALLS = {
    "verify": lambda folder: harness.evaluate(TRUTH, LARGE, verify=True, jobs=1),
    "pictures": lambda folder: harness.evaluate(DEMO / "data.yaml", SMALL, jobs=1),
    "charts": lambda folder: harness.leaderboard(TRUTH, [LARGE], jobs=1).write(folder, html=True, figures="svg"),
}


@pytest.mark.parametrize("name", CALLS)
def test_no_setting_is_changed_even_for_a_moment(name, tmp_path, capsys):
    CALLS[name](tmp_path)  # Other libraries may change settings when they are first imported.
    before, seen = settings(), []

    def watch(frame, event, _):
        if event == "c_call" and not seen and (now := settings()) != before:
            seen.append((frame.f_code.co_filename, now))

    sys.setprofile(watch)
    try:
        CALLS[name](tmp_path)
    finally:
        sys.setprofile(None)
    assert (seen, capsys.readouterr().out) == ([], "")


def test_the_hosts_pycocotools_still_prints(capsys):
    assert harness.evaluate(TRUTH, LARGE, verify=True).checks[0].passed
    COCO(TRUTH)
    assert "index created" in capsys.readouterr().out


def test_reports_from_several_threads_are_alike_and_ignore_the_hosts_style(tmp_path):
    board = harness.leaderboard(TRUTH, [LARGE])
    board.write(tmp_path / "0", html=True)
    with matplotlib.rc_context({"axes.facecolor": "red"}), ThreadPoolExecutor() as pool:
        before = dict.copy(matplotlib.rcParams)
        list(pool.map(lambda name: board.write(tmp_path / name, html=True), "12"))
        assert dict.copy(matplotlib.rcParams) == before
    assert len({(tmp_path / name / "report.html").read_text() for name in "012"}) == 1


@pytest.mark.filterwarnings("error")
def test_a_picture_beyond_pillows_limit_gives_its_size(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 20_000, 8, 0, 0, 0, 0))
    put(tmp_path / "images/a.png", b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"") + chunk(b"IEND", b""))
    write(tmp_path / "labels/a.txt", "0 0.5 0.5 0.1 0.1")
    assert harness.load(tmp_path / "labels").images.sizes.tolist() == [[30_000, 20_000]]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "webp", "gif", "ppm"])
def test_the_hosts_own_pixel_limit_does_not_matter(tmp_path, monkeypatch, suffix):
    write(tmp_path / "a.txt", "0 0.5 0.5 0.1 0.1")
    Image.new("RGB", (30, 20)).save(tmp_path / f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert harness.load(tmp_path).images.sizes.tolist() == [[30, 20]]
