"""What release c8a0e2c stored must stand for good. It wrote these signatures and files: never make them again.

The synthetic set in job/ has two people, and model.json finds both exactly.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from commands.running import cli, write

from harness.core.protocols import PROTOCOLS, Protocol
from harness.support.frozen import frozen_value

HERE = Path(__file__).parent
SIGNATURES = {
    "truth.json --protocol coco": "coco|rules:c7c56d7f1b|truth:c6012149a0775bfe",
    "truth.json --protocol voc07": "voc07|rules:b76d958b68|truth:c6012149a0775bfe",
    "truth.json --protocol voc12": "voc12|rules:80d4932cdb|truth:c6012149a0775bfe",
    "truth.json --protocol coco-masks": "coco-masks|rules:b4a328d55c|truth:2824d869b1527b0b",
    "truth.json --protocol coco-keypoints": "coco-keypoints|rules:fef9d3c8b8|truth:2824d869b1527b0b",
    "truth.json --protocol lvis": "lvis|rules:22cd55eca6|truth:c6012149a0775bfe",
    "truth.json --protocol lvis-masks": "lvis-masks|rules:a48abc7328|truth:2824d869b1527b0b",
    "truth.json --protocol lvis-fixed": "lvis-fixed|rules:dc64df9bfd|truth:c6012149a0775bfe",
    "truth.json --protocol lvis-fixed-masks": "lvis-fixed-masks|rules:7ecbe3ed57|truth:2824d869b1527b0b",
    "truth.json --protocol openimages": "openimages|rules:ef1b096111|truth:c6012149a0775bfe",
    "truth.json --protocol ultralytics-8.0": "ultralytics-8.0|rules:c4d45e3430|truth:c6012149a0775bfe",
    "truth.json --protocol ultralytics-8.4.37": "ultralytics-8.4.37|rules:54001ff8ab|truth:c6012149a0775bfe",
    "truth.json --protocol ultralytics-8.4.176": "ultralytics-8.4.176|rules:88b62927d0|truth:c6012149a0775bfe",
    "truth.json --protocol detectron2-voc": "detectron2-voc|rules:40ab5c970a|truth:c6012149a0775bfe",
    "truth.json --protocol darknet": "darknet|rules:def098c14f|truth:c6012149a0775bfe",
    "voc --protocol voc07": "voc07|rules:b76d958b68|truth:0ea0e5cbb81fbc64",
    "voc --voc-pixels continuous": "coco|rules:c7c56d7f1b|truth:699ff25cb8d23702",
    "yolo/data.yaml": "coco|rules:c7c56d7f1b|truth:c2112b57a7130d8e",
    "truth.csv": "coco|rules:c7c56d7f1b|truth:e18b20f8a8af7e83",
    "cvat.xml": "coco|rules:c7c56d7f1b|truth:4620cc28f9e0e93f",
    "truth.json --iou 0.3,0.5 --max-dets 300": "coco|rules:e82cc20d9a|truth:c6012149a0775bfe",
    "truth.json --size-bands 16,64 --min-score 0.1": "coco|rules:a5b9b1ce64|truth:c6012149a0775bfe",
    "truth.json --only-images im1 --only-classes person": "coco|rules:dd90fc02ee|truth:c6012149a0775bfe",
    "truth.json --skip-unpredicted-images --class-agnostic": "coco|rules:29d1fb9b4c|truth:08c9ab70a3900198",
    "truth.json --protocol lvis --max-dets 100": "lvis|rules:b196b5de03|truth:c6012149a0775bfe",
    "truth.json --protocol coco-masks --arithmetic float32 --sigmas 1": (
        "coco-masks|rules:c8767fa017|truth:2824d869b1527b0b"
    ),
}


@pytest.fixture
def job(tmp_path, monkeypatch):
    shutil.copytree(HERE / "job", tmp_path / "job")
    monkeypatch.chdir(tmp_path / "job")
    Path("out").mkdir()
    with closing(sqlite3.connect("out/history.sqlite")) as database:
        database.executescript((HERE / "gated-store.sql").read_text())
    return "job.toml"


def signature(words):
    truth, *options = words.split()
    return cli("eval", HERE / "job" / truth, HERE / "job/model.json", *options, "--json").json["boards"][0]["signature"]


@pytest.mark.parametrize("words", SIGNATURES)
def test_signatures_stand(words):
    assert signature(words) == SIGNATURES[words]


def test_the_released_baselines_pass_an_unchanged_model(job):
    done = cli("run", job, "--json")
    assert (done.code, len(done.json["checks"])) == (0, 2 * 15)


def test_the_released_baselines_fail_a_worse_model(job):
    write(Path("model.json"), json.loads(Path("model.json").read_text())[:1])
    done = cli("run", job, "--json")
    assert (done.code, len(done.failed)) == (1, 2 * 15)
    assert done.models["a"]["AP_change"] == pytest.approx(51 / 101 - 1)


def assert_holds(now, released):
    """Later releases may add keys."""
    if isinstance(released, dict):
        for key in released.keys() - {"version", "message"}:
            assert_holds(now[key], released[key])
    elif isinstance(released, list):
        for own, other in zip(now, released, strict=True):
            assert_holds(own, other)
    else:
        assert now == pytest.approx(released, abs=1e-12)


def test_results_json_keeps_its_keys_and_values(job):
    assert_holds(cli("run", job, "--json", "--label", "released").json, json.loads((HERE / "results.json").read_text()))


@frozen_value
class ProtocolWithLaterRule(Protocol):
    min_height: float | None = None


def test_a_later_rule_is_signed_only_where_it_is_used(job, monkeypatch):
    for name, protocol in PROTOCOLS.items():
        monkeypatch.setitem(PROTOCOLS, name, ProtocolWithLaterRule(**vars(protocol)))
    assert cli("run", job).code == 0
    monkeypatch.setitem(PROTOCOLS, "coco", replace(PROTOCOLS["coco"], min_height=50))
    assert signature("truth.json") != SIGNATURES["truth.json --protocol coco"]
    assert "min-height" in cli("run", job).out
