"""Polygon IoU and the smallest rectangle against shapely, and rotated boxes under COCO's and Ultralytics' rules."""

import contextlib
import io
import math

import numpy as np
import pytest
import shapely
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from reference import benchmark_scenes as scenes
from reference.benchmark_scenes import Image, Row
from reference.oracles.ultralytics import RELEASES, by_probiou, ultralytics_scores
from reference.scenes import Scene
from reference.scores import assert_agrees

import harness
from harness.geometry.pairs import Pairs
from harness.geometry.quads import areas_and_crossings, smallest_rectangles
from harness.geometry.rotated import polygon_ious

COUNT = 1500
NAMES = ("plane", "ship")


def rectangles(rng):
    rows = [Row("", tuple(rng.uniform(1, 60, 4)), angle=rng.uniform(-4, 4)) for _ in range(COUNT)]
    return np.array(list(map(scenes.corners, rows)))


def shrunk(quads, rng):
    centres = quads.mean(axis=1, keepdims=True)
    return centres + (quads - centres) * rng.uniform(0, 1, (COUNT, 1, 1))


# On a small grid, corners coincide, lie on each other's edges and line up, and edges overlap.
PAIRS = {
    "rectangles": lambda rng: (rectangles(rng), rectangles(rng)),
    "any corners": lambda rng: rng.uniform(0, 50, (2, COUNT, 4, 2)),
    "on a grid": lambda rng: rng.integers(0, 5, (2, COUNT, 4, 2)).astype(float),
    "far from the origin": lambda rng: rng.integers(0, 9, (2, COUNT, 4, 2)) + 2.0**20,
    "nested": lambda rng: (quads := rectangles(rng), shrunk(quads, rng)),
    "touching": lambda rng: (quads := rectangles(rng), quads + (quads[:, 1:2] - quads[:, :1])),
    "the other way round": lambda rng: (quads := rng.uniform(0, 50, (COUNT, 4, 2)), quads[:, ::-1].copy()),
    "nearly the same": lambda rng: (quads := rectangles(rng), quads + rng.normal(0, 1e-13, quads.shape)),
}


def regions(quads):
    """Corners in a crossed order stand for their hull. A spike of no width covers nothing."""
    rings = shapely.polygons(quads)
    edges = [shapely.linestrings(quads[:, [at, (at + 1) % 4]]) for at in range(4)]
    is_crossed = shapely.crosses(edges[0], edges[2]) | shapely.crosses(edges[1], edges[3])
    sound = shapely.make_valid(rings, method="structure", keep_collapsed=False)
    return np.where(is_crossed, shapely.convex_hull(rings), sound), is_crossed


@pytest.mark.parametrize("kind", PAIRS)
def test_polygon_iou(kind):
    first, second = PAIRS[kind](np.random.default_rng(len(kind)))
    (one, is_crossed), (other, _) = regions(first), regions(second)
    # Without a grid, the library's own overlay fails on edges that nearly coincide.
    shared = shapely.area(
        shapely.intersection(one, other, grid_size=1e-11 if kind in ("touching", "nearly the same") else 0)
    )
    union = shapely.area(one) + shapely.area(other) - shared
    expected = np.divide(shared, union, out=np.zeros(COUNT), where=union > 0)
    pairs = Pairs(np.arange(COUNT + 1, dtype=np.int32), np.arange(COUNT, dtype=np.int32), np.empty(0))
    assert polygon_ious(pairs, first, second) == pytest.approx(expected, abs=1e-9)
    area, crossings = areas_and_crossings(first)
    assert area == pytest.approx(shapely.area(one)) and np.array_equal(crossings, is_crossed)


@pytest.mark.parametrize("kind", ["rectangles", "any corners", "on a grid"])
def test_the_smallest_rectangle(kind):
    quads = PAIRS[kind](np.random.default_rng(1))[0]
    fitted, hulls = smallest_rectangles(quads), shapely.convex_hull(shapely.multipoints(quads))
    assert shapely.area(shapely.polygons(fitted)) == pytest.approx(
        shapely.area(shapely.oriented_envelope(hulls)), abs=1e-7
    )
    assert shapely.covers(shapely.buffer(shapely.convex_hull(shapely.multipoints(fitted)), 1e-7), hulls).all()
    assert ((fitted[:, 1] - fitted[:, 0]) * (fitted[:, 3] - fitted[:, 0])).sum(axis=1) == pytest.approx(0, abs=1e-9)


def with_obb(row):
    low, high = scenes.corners(row).min(axis=0), scenes.corners(row).max(axis=0)
    return {"obb": scenes.five_numbers(row), "bbox": [*low.tolist(), *(high - low).tolist()]}


BAR = Row("a", (30, 40, 40, 20))


@pytest.mark.parametrize(
    ("true", "found", "iou", "probiou"),
    [
        (BAR, BAR, 1, 0.999532),
        (BAR, Row("a", (34, 43, 40, 20), angle=math.pi / 6), 0.550314, 0.694654),
        (BAR, Row("a", (34, 43, 40, 20), angle=-math.pi / 6), 0.538286, 0.659153),
        (BAR, Row("a", (50, 40, 40, 20)), 1 / 3, 0.440794),
        (BAR, BAR._replace(angle=math.pi / 2), 1 / 3, 0.552786),
        (BAR, Row("a", (70, 40, 40, 20)), 0, 0.118598),
        (Row("a", (0, 0, 30, 30)), Row("a", (0, 0, 30, 30), angle=math.pi / 4), 0.707107, 0.999532),
    ],
)
def test_overlaps_that_the_references_gave(true, found, iou, probiou):
    scene = scenes.as_coco([Image("a", [true], [found])], with_obb)
    for protocol, expected in (("voc12", iou), ("ultralytics-8.4.176", probiou)):
        rows = harness.evaluate(*scene, protocol, shape="rotated").detections
        assert rows["IoU"].iloc[0] == pytest.approx(expected, abs=3e-5 if expected > 0.999 else 1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_under_the_rules_of_coco(seed):
    """pycocotools does all but the overlaps, which shapely gives. A crowd takes a share of the detection."""
    truth, results = scenes.as_coco(scenes.draw(seed, NAMES), lambda row: with_obb(row) | {"row": row})
    for own in truth["annotations"]:
        own["iscrowd"] = int(own["row"].luck[0] < 0.1)

    class Rotated(COCOeval):
        def computeIoU(self, image, label):
            found = sorted(self._dts[image, label], key=lambda own: -own["score"])
            return np.array([[overlap(one, other) for other in self._gts[image, label]] for one in found])

    def overlap(found, true):
        one, other = (shapely.Polygon(scenes.corners(own["row"])) for own in (found, true))
        shared = one.intersection(other).area
        return shared / (one.area if true["iscrowd"] else one.area + other.area - shared)

    with contextlib.redirect_stdout(io.StringIO()):
        true = COCO()
        true.dataset = truth | {"info": {}}
        true.createIndex()
        run = Rotated(true, true.loadRes([dict(own) for own in results]), "bbox")
        run.evaluate(), run.accumulate(), run.summarize()
    for own in (*truth["annotations"], *results):
        del own["row"]
    metrics = list(harness.evaluate(truth, results, shape="rotated").metrics.values())[:12]
    assert metrics == pytest.approx([None if value == -1 else value for value in run.stats], abs=1e-12)


@pytest.mark.parametrize("protocol", RELEASES)
def test_under_the_rules_of_ultralytics(protocol):
    truth, results = scenes.as_coco(scenes.draw(len(protocol), NAMES), with_obb)
    expected = ultralytics_scores(Scene(truth, [own for own in results if own["score"] >= 0.01]), protocol, by_probiou)
    assert_agrees(harness.evaluate(truth, results, protocol, shape="rotated"), expected)


def test_probiou_of_boxes_that_do_not_meet():
    """Thin bars side by side have bounds that are apart, and Gaussians that are not."""
    scene = scenes.as_coco([Image("a", [Row("a", (0, 0, 90, 10))], [Row("a", (0, 11, 90, 10))])], with_obb)
    expected = 1 - math.sqrt(1 - math.exp(-(11**2) / (8 * 10**2 / 12)))
    for threshold, hits in ((expected - 1e-4, 1), (expected + 1e-4, 0)):
        assert harness.evaluate(*scene, "ultralytics-8.0", shape="rotated", iou=threshold).metrics["TP"] == hits
