"""Whatever is done to a valid file, the outcome is a result or a located error.

HARNESS_FUZZ_SECONDS makes the tests go on with fresh seeds, for that long in all.
"""

import itertools
import json
import math
import os
import random
import re
import time
from functools import partial

import pytest
from input import shaped_files
from input.files import PREDICTIONS, TRUTH, put
from reference import benchmark_scenes
from reference.scenes import Scene, make_scene, without

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning", "ignore::DeprecationWarning:pycocotools")

ROUNDS = 40
SECONDS = float(os.environ.get("HARNESS_FUZZ_SECONDS") or 0)
BOXES = make_scene(1, images=3, objects=2)
SHAPES = make_scene(1, images=2, objects=1, masks=True, keypoints=17, crowds=True, lvis=True)
PLAIN_SHAPES = shaped_files.with_polygons(make_scene(1, images=2, objects=1, keypoints=4))
UNBOXED = Scene(SHAPES.truth, without(SHAPES.results, "bbox"))
TURNED = benchmark_scenes.draw(1, ("a", "b"), images=3, objects=1)
PAIRINGS = {
    "coco": ("coco", "coco", BOXES, "coco"),
    "masks": ("coco", "coco", SHAPES, "coco-masks"),
    "masks alone": ("coco", "coco", UNBOXED, "coco-masks"),
    "keypoints": ("coco", "coco", SHAPES, "coco-keypoints"),
    "lvis": ("coco", "coco", SHAPES, "lvis"),
    "voc": ("voc", "voc", BOXES, "voc07"),
    "xml": ("voc", "xml", BOXES, "coco"),
    "yolo": ("yolo", "yolo", BOXES, "coco"),
    "yolo and results": ("yolo", "coco", BOXES, "coco"),
    "text": ("text", "text", BOXES, "voc12"),
    "csv": ("csv", "csv", BOXES, "coco"),
    "cvat": ("cvat", "yolo", BOXES, "coco"),
}


def paired(truth, predictions, scene, protocol, root):
    return TRUTH[truth](root, scene), PREDICTIONS[predictions](root, scene), "--protocol", protocol


def of_benchmark(protocol, root):
    return *benchmark_scenes.written(protocol, root, images=3, objects=1)[1:], "--protocol", protocol


def rotated(truth, predictions, protocol, root):
    sides = shaped_files.TRUTH[truth](root, TURNED), shaped_files.PREDICTIONS[predictions](root, TURNED)
    return *sides, "--protocol", protocol, "--shape", "rotated"


def in_yolo_rows(shape, root):
    return *shaped_files.write_yolo_shapes(root, PLAIN_SHAPES, shape), "--protocol", "ultralytics-8.0", "--shape", shape


CASES = {
    **{name: partial(paired, *pairing) for name, pairing in PAIRINGS.items()},
    **{name: partial(of_benchmark, name) for name in benchmark_scenes.BENCHMARKS},
    "boundary": lambda root: (*paired("coco", "coco", SHAPES, "coco", root), "--shape", "boundary"),
    "rotated JSON": partial(rotated, "cvat-coco", "detectron2", "coco"),
    "rotated XML": partial(rotated, "rolabelimg", "ultralytics", "mmrotate"),
    "rotated rows": partial(rotated, "cvat", "yolo", "ultralytics-8.0"),
    "polygon rows": partial(in_yolo_rows, "mask"),
    "pose rows": partial(in_yolo_rows, "keypoints"),
}
WORDS = [
    b"",
    b"-1",
    b"0",
    b"1",
    b"2",
    b"0.5",
    b"1e308",
    b"-1e308",
    b"1e999",
    b"1e-320",
    b"NaN",
    b"inf",
    b"null",
    b"9" * 25,
]
WORDS += [
    b"99999",
    b"4294967296",
    b"x",
    b"\0",
    b"\xff",
    "²".encode(),
    b"\\ud800",
    b"\n",
    b"1 1",
    b"1 1 1",
    b"[]",
    b"{}",
]
WORDS += [b'"', b",", b"<", b"&", b"#", b"*a", b"..", b"/", b"true", b"~"]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    0.5,
    1e308,
    -1e9,
    2**31,
    2**64,
    10**400,
    math.nan,
    math.inf,
    "",
    "1",
    "x",
    "\ud800",
    "\0",
]
VALUES += [[], {}, [[]], [0], [1, 2], [[1, 2]], [[0, 0, 1, 1]], [None] * 4, [{}], {"size": [1, 1], "counts": "~~"}]


def mutated_value(rng, value):
    if not isinstance(value, list | dict) or not value or rng.random() < 0.08:
        return rng.choice(VALUES)
    copy, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.08:
        del copy[key]
    else:
        copy[key] = mutated_value(rng, value[key])
    return copy


def mutated_bytes(rng, data):
    spans = [match.span() for match in re.finditer(rb"[\w.]+", data)] or [(0, 0)]
    start, end = rng.choice(spans)
    other, word, lines = rng.randint(0, len(data)), rng.choice(WORDS), data.splitlines(keepends=True)
    return rng.choice(
        [
            *[data[:start] + word + data[end:]] * 6,
            data.replace(data[start:end], word),
            re.sub(rb"\d+\.\d+", lambda _: word, data),
            data.replace(b"\n", b" " + word + b"\n"),
            data[:other],
            data[:other] + rng.randbytes(1) + data[other + 1 :],
            data[: min(start, other)] + data[max(start, other) :],
            data[: max(start, other)] + data[min(start, other) :],
            b"".join(rng.choices(lines, k=len(lines))),
        ]
    )


def mutated(rng, path, data):
    is_structural = path.suffix == ".json" and rng.random() < 0.7
    content = json.loads(data) if is_structural else data
    for _ in range(rng.choice([1, 1, 2, 4])):
        content = (mutated_value if is_structural else mutated_bytes)(rng, content)
    return json.dumps(content).encode() if is_structural else content


def seeds():
    deadline = time.monotonic() + SECONDS / len(CASES)
    fresh = itertools.count(random.SystemRandom().randrange(2**40))
    return itertools.chain(range(ROUNDS), itertools.takewhile(lambda _: time.monotonic() < deadline, fresh))


@pytest.mark.parametrize("case", CASES)
def test_mutated_files(command, tmp_path, case):
    root = tmp_path / "in"
    arguments = CASES[case](root)
    sides = arguments[:2]
    originals = {path: path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()}
    for seed in seeds():
        rng = random.Random(seed)
        path = rng.choice(list(originals))
        put(path, mutated(rng, path, originals[path]))
        try:
            code, out, errors = command("eval", *arguments, "--json")
            assert code in (0, 2)
            assert all(line.startswith("error [") and str(root) in line for line in errors.splitlines()), errors
            assert bool(errors) == (code == 2)
            for model in (model for board in json.loads(out)["boards"] for model in board["models"]):
                assert 0 <= (model["metrics"].get("AP") or 0) <= 1
            if seed % 4 == 0:
                target = rng.choice(["coco", "voc", "yolo", "csv"])
                side = sides[path.is_relative_to(sides[1])]
                assert command("convert", side, tmp_path / target, "--to", target, "--force")[0] in (0, 2)
        except BaseException as failure:
            failure.add_note(f"Seed {seed}; the mutated file is {path}")
            raise
        put(path, originals[path])
