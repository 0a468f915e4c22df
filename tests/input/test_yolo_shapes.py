"""YOLO polygons as masks and pose rows as keypoints, read and written."""

import json
import re
from functools import partial

import numpy as np
import pytest
from commands.running import by_hand, cli
from input.files import put, rewrite
from input.shaped_files import with_polygons, write_yolo_shapes
from pycocotools import mask as mask_api
from reference.oracles.coco import coco_scores
from reference.oracles.ultralytics import by_keypoints, ultralytics_scores
from reference.scenes import Scene, encode_polygons, make_scene, without

import harness

MASKS = with_polygons(make_scene(4))
ULTRALYTICS = "ultralytics-8.4.176"


def rasterised(scene):
    """As COCO's own files would have it: run lengths, their areas, and no boxes in the results."""
    images = {image["id"]: image for image in scene.truth["images"]}

    def encoded(record):
        runs = encode_polygons(record["segmentation"], images[record["image_id"]])
        return record | {"segmentation": runs, "area": float(mask_api.area(runs))}

    truth = scene.truth | {"annotations": list(map(encoded, scene.truth["annotations"]))}
    return Scene(truth, without(list(map(encoded, scene.results)), "bbox", "area"))


def assert_same(metrics, expected):
    assert {name: metrics[name] for name in expected.metrics} == pytest.approx(expected.metrics, abs=1e-12)


def test_polygons_are_masks(evaluate, tmp_path):
    truth, predictions = write_yolo_shapes(tmp_path, MASKS, "mask")
    expected = coco_scores(rasterised(MASKS), "segm")
    for sides in ((truth, predictions), (rasterised(MASKS).truth, predictions), (truth, rasterised(MASKS).results)):
        assert_same(evaluate(*sides, "--shape", "mask").is_quiet().metrics, expected)
    assert_same(harness.evaluate(harness.load(truth), harness.load(predictions), shape="mask").metrics, expected)


def test_a_shape_and_a_protocol_that_names_it_are_one():
    for shape, name in (("mask", "coco-masks"), ("box", "coco")):
        results = [harness.evaluate(*MASKS, own, shape=shape) for own in ("coco", "coco-masks", "coco-keypoints")]
        assert {(own.protocol, own.signature) for own in results} == {(name, harness.evaluate(*MASKS, name).signature)}


def test_an_expected_figure_follows_its_protocol_to_the_shape(tmp_path):
    put(tmp_path / "truth.json", MASKS.truth), put(tmp_path / "m.json", MASKS.results)
    figure = coco_scores(rasterised(MASKS), "segm").metrics["AP"]
    config = 'shape = "mask"\n[datasets.d]\ntruth = "truth.json"\n[models.m]\npredictions = "m.json"\n'
    done = cli(
        "run", put(tmp_path / "job.toml", f'{config}[[expect]]\nprotocol = "coco"\nvalue = {figure:.5f}'), "--json"
    )
    assert len(done.checks("passed")) == 1


def test_what_is_said_of_polygons(evaluate, tmp_path):
    sides = write_yolo_shapes(tmp_path, MASKS, "mask")
    evaluate(*sides).says("warning", "boxes-from-shapes", "polygons", "--shape mask")
    evaluate(*sides, "--protocol", ULTRALYTICS, "--shape", "mask").says("warning", "not-their-figure")
    assert "not the figures that Ultralytics prints" in repr(
        harness.leaderboard(sides[0], [sides[1]], ULTRALYTICS, shape="mask")
    )
    evaluate(sides[0], without(MASKS.results, "segmentation"), "--shape", "mask", name="check").says(
        "error", "missing-shapes"
    )
    evaluate(*sides, "--shape", "rotated").says("error", "missing-shapes", "four corners")


@pytest.mark.parametrize(
    ("points", "point_size", "extra", "sigmas"),
    [
        (6, 3, "", [1 / 6] * 6),
        (6, 2, "", [1 / 6] * 6),
        (17, 2, "", [1 / 17] * 17),
        (3, 3, "kpt_oks_sigmas: [0.02, 0.05, 0.1]", [0.02, 0.05, 0.1]),
    ],
)
def test_pose_rows_are_keypoints(evaluate, tmp_path, points, point_size, extra, sigmas):
    scene = make_scene(points, keypoints=points, images=20)
    sides = write_yolo_shapes(tmp_path, scene, "keypoints", point_size, extra)
    verdict = evaluate(*sides, "--protocol", ULTRALYTICS, "--shape", "keypoints")
    assert_same(verdict.metrics, ultralytics_scores(scene, ULTRALYTICS, partial(by_keypoints, sigmas)))


def test_the_sigmas_of_a_description_are_signed_and_checked(evaluate, tmp_path):
    def run(sigmas):
        sides = write_yolo_shapes(tmp_path, make_scene(0, keypoints=2), "keypoints", 3, f"kpt_oks_sigmas: {sigmas}")
        return evaluate(*sides, "--protocol", ULTRALYTICS, "--shape", "keypoints")

    assert len({run(own).document["boards"][0]["signature"] for own in ([0.1, 0.1], [0.1, 0.2])}) == 2
    assert "--sigmas 0.1,0.2" in cli("convert", tmp_path / "data.yaml", tmp_path / "a.json", "--to", "coco").out
    run([0.1]).says("error", "malformed-file", "kpt_oks_sigmas")


@pytest.mark.parametrize(("shape", "field"), [("mask", "segmentation"), ("keypoints", "keypoints")])
def test_shapes_in_another_frame_than_their_boxes(evaluate, shape, field):
    truth, results = with_polygons(make_scene(4, keypoints=17))
    options = ("--shape", shape, "--protocol", ULTRALYTICS)
    assert "shapes-off-boxes" not in str(evaluate(truth, results, *options).findings)
    for factor in (0.3, 0.001):
        scaled = [own | {field: (np.array(own[field]) * factor).tolist()} for own in results]
        evaluate(truth, scaled, *options, name="check").says("warning", "shapes-off-boxes")


def test_predicted_polygons_are_named_beside_labels_of_four_points(evaluate, tmp_path):
    truth, predictions = write_yolo_shapes(tmp_path, MASKS, "mask")
    rewrite(tmp_path / "labels", lambda text: re.sub(r"(?m)( \S+){2}$", "", text))
    evaluate(truth, predictions, "--shape", "box").says("warning", "boxes-from-shapes", "has polygons")


@pytest.mark.parametrize("shape", ["mask", "keypoints"])
def test_shapes_survive_a_round_trip(evaluate, tmp_path, shape):
    scene = with_polygons(make_scene(4, keypoints=17))
    truth, predictions = write_yolo_shapes(tmp_path, scene, shape)
    options = ("--shape", shape, "--protocol", ULTRALYTICS)
    before = evaluate(truth, predictions, *options).metrics
    for step, (source, target) in enumerate(((truth, "coco"), (tmp_path / "0", "yolo"))):
        assert cli("convert", source, tmp_path / str(step), "--to", target).code == 0
        assert cli("convert", predictions, tmp_path / f"model{step}", "--to", target, "--truth", source).code == 0
        after = evaluate(tmp_path / str(step), tmp_path / f"model{step}", *options, "--images", tmp_path / "images/val")
        assert after.metrics == pytest.approx(before) and before["AP"] > 0.05


def test_a_mask_of_several_parts_becomes_one_ring(tmp_path):
    parts = [[10, 10, 60, 15, 40, 70], [200, 120, 260, 130, 255, 190, 190, 170], [500, 20, 560, 20, 530, 90]]
    truth, _ = by_hand([(1, "cat", (10, 10, 550, 180), {"segmentation": parts})], [])
    assert cli("convert", put(tmp_path / "a.json", truth), tmp_path / "yolo", "--to", "yolo").code == 0
    ring = np.array((tmp_path / "yolo/labels/im1.txt").read_text().split()[1:], float) * 1000
    assert encode_polygons([ring.tolist()], truth["images"][0]) == encode_polygons(parts, truth["images"][0])


def test_convert_keeps_the_shape_that_is_named(tmp_path):
    source = put(tmp_path / "a.json", with_polygons(make_scene(4, keypoints=3)).truth)

    def fields(name, *options):
        done = cli("convert", source, tmp_path / name, "--to", "yolo", *options)
        return {
            len(line.split()) for path in (tmp_path / name).rglob("*.txt") for line in path.read_text().splitlines()
        }, done.out

    counts, said = fields("all")
    assert counts == {14} and "unless you pass --shape mask" in said
    assert [fields(shape, "--shape", shape)[0] for shape in ("mask", "box")] == [{11}, {5}]


def test_cvats_polygons_are_masks(evaluate, tmp_path):
    triangle = [0, 0, 100, 0, 0, 100]
    _, results = by_hand([], [(1, "cat", (0, 0, 100, 100), 0.9)], classes=["cat"])
    image = '<image name="1.jpg" width="200" height="200"><polygon label="cat" points="0,0;100,0;0,100"/></image>'
    truth = put(tmp_path / "cvat.xml", f"<annotations>{image}</annotations>")
    for outline, ap in ((triangle, 1), ([100, 0, 100, 100, 0, 100], 0)):
        assert evaluate(truth, [results[0] | {"segmentation": [outline]}], "--shape", "mask").metrics[
            "AP"
        ] == pytest.approx(ap)


@pytest.mark.parametrize("shape", ["mask", "boundary", "keypoints"])
def test_the_gallery_draws_the_shape(tmp_path, shape):
    """The one object is missed. Its picture is 500 pixels wide, and so is drawn as it is."""
    truth, results = by_hand([(1, "cat", (100, 50, 80, 60))], [(1, "cat", (300, 200, 80, 60), 0.9)], images=1)
    truth["images"][0] |= {"width": 500, "height": 400}
    for record in (*truth["annotations"], *results):
        x, y, width, height = record["bbox"]
        record |= {
            "segmentation": [[x, y, x + width, y, x, y + height]],
            "keypoints": [x, y, 2, x + width, y + height, 2],
        }
    sides = write_yolo_shapes(tmp_path, Scene(truth, results), "keypoints" if shape == "keypoints" else "mask")
    cli("eval", *sides, "--protocol", ULTRALYTICS, "--shape", shape, "--html", "--out", tmp_path / "out")
    drawn = re.search(r'<path class="FN" d="([^"]*)"', (tmp_path / "out/report.html").read_text())[1]
    points = np.array(re.findall(r"[\d.]+", drawn), float).reshape(-1, 2)
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx([100, 50, 180, 110], abs=1.5)
    assert json.loads((tmp_path / "out/results.json").read_text())["boards"][0]["rules"]["overlap"] == shape
