"""Running commands, and writing the files that they are run on."""

import contextlib
import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from reference.real_data import REPOSITORY

from harness.cli import main

DEMO = REPOSITORY / "datasets" / "demo"
TRUTH = DEMO / "coco.json"
LARGE, MEDIUM, SMALL = (DEMO / "predictions" / name for name in ("large.json", "medium", "small"))
STANDARD_FILES = {"leaderboard.csv", "leaderboard.md", "per_class.csv", "results.json"}
HARNESS = [sys.executable, "-m", "harness"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def models(self):
        """Those of the first board, by name."""
        return {model["name"]: model for model in self.json["boards"][0]["models"]}

    @property
    def metrics(self):
        """Those of the only model."""
        assert self.code == 0, self.err
        (model,) = self.models.values()
        return model["metrics"]

    @property
    def codes(self):
        """Of every finding."""
        holders = [self.json, *(model for board in self.json["boards"] for model in board["models"])]
        return {found["code"] for holder in holders for found in holder["findings"]}

    @property
    def failed(self):
        return self.checks("failed")

    def checks(self, verdict, waiver=None):
        return [own for own in self.json.get("checks", []) if (own["verdict"], own["waiver"]) == (verdict, waiver)]


def cli(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        code = main([str(word) for word in words])
    return Outcome(code, out.getvalue(), err.getvalue())


def process(*words, **options):
    done = subprocess.run([*HARNESS, *map(str, words)], capture_output=True, text=True, timeout=120, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def write(path: Path, content) -> Path:
    """Text as it is, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def write_scene(folder: Path, scene) -> tuple[Path, Path]:
    return write(folder / "truth.json", scene[0]), write(folder / "model.json", scene[1])


def csv_rows(path: Path) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def snapshot(folder: Path) -> dict[str, bytes]:
    """The reports in an output folder, without the time of the run, and any half-written files."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    reports = {name: path.read_bytes() for name, path in files.items() if not name.startswith((".cache", "history"))}
    return {name: re.sub(rb"\d{4}-\d\d-\d\d[T ][\d:.]+", b"TIME", content) for name, content in reports.items()}


def by_hand(objects, detections, images=2, classes=("cat", "dog")):
    """COCO records from rows of (image, class, box, extra keys) and (image, class, box, score)."""

    def record(image, name, box):
        return {"image_id": image, "category_id": classes.index(name) + 1, "bbox": list(box)}

    truth = {
        "images": [{"id": k, "file_name": f"im{k}.jpg", "width": 1000, "height": 1000} for k in range(1, images + 1)],
        "categories": [{"id": k, "name": name} for k, name in enumerate(classes, 1)],
        "annotations": [
            {"id": k, "iscrowd": 0, "area": row[2][2] * row[2][3], **record(*row[:3]), **dict(*row[3:])}
            for k, row in enumerate(objects, 1)
        ],
    }
    return truth, [record(*row[:3]) | {"score": row[3]} for row in detections]
