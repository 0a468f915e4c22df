"""A nightly job in a folder of its own, whose files the tests change between nights."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from commands.running import cli, write
from reference.oracles.coco import coco_scores
from reference.scenes import Scene, make_scene

SCENE = make_scene(0, images=30)
DROP = "max_drop_points = { AP = 0.5 }"
CONFIG = """output = "out"
{top}
[datasets.set]
truth = "truth.json"
[models.a]
predictions = "a.json"
[models.b]
predictions = "b.json"
{end}
"""


def thinned(every, only_class=None):
    """The scene's results without each `every`-th, of one class or of all."""
    rows = enumerate(SCENE.results)
    return [row for at, row in rows if at % every or only_class not in (None, row["category_id"])]


def reference_ap(results, truth=SCENE.truth):
    return coco_scores(Scene(truth, results)).metrics["AP"]


@dataclass
class Job:
    root: Path

    def __post_init__(self):
        self.config, self.out = self.root / "job.toml", self.root / "out"
        self.store = self.out / "history.sqlite"
        self.put(truth=SCENE.truth, a=SCENE.results, b=thinned(3))
        self.configure()

    def put(self, **files):
        for name, content in files.items():
            write(self.root / f"{name}.json", content)

    def configure(self, top="", end=""):
        write(self.config, CONFIG.format(top=top, end=end))

    def gate(self, limits=DROP, top="", end=""):
        self.configure(top, f"{end}\n[gate]\n{limits}")

    def summary(self):
        return (self.out / "summary.md").read_text()

    def junit(self):
        """Each case's name, and the kind of its problem or None."""
        cases = ElementTree.parse(self.out / "junit.xml").iter("testcase")
        return {case.get("name"): case[0].tag if len(case) else None for case in cases}

    def sql(self, statement):
        with closing(sqlite3.connect(self.store, isolation_level=None)) as database:
            return database.execute(statement).fetchall()

    def night(self, *words):
        return cli("run", self.config, "--json", *words)

    def reused(self, *words):
        """How many results a night reused."""
        return int(cli("run", self.config, *words).out.partition("Reused ")[2].split()[0])

    def runs(self, *words):
        done = cli("history", self.config, "--json", *words)
        assert done.code == 0, done.err
        return done.json["runs"]

    def results(self):
        return json.loads((self.out / "results.json").read_text())


def on_images(scene, ids):
    """The scene with only these images."""
    ids = set(ids)
    truth = scene.truth | {
        "images": [image for image in scene.truth["images"] if image["id"] in ids],
        "annotations": [row for row in scene.truth["annotations"] if row["image_id"] in ids],
    }
    return Scene(truth, [row for row in scene.results if row["image_id"] in ids])


def message(done, code):
    """That of the run's only finding with this code."""
    (text,) = [found["message"] for found in done.json["findings"] if found["code"] == code]
    return text
