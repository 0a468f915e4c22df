"""Rotated boxes in every form, the question of what to compare, and angles that are written in another way."""

import functools
import itertools
import json
import math
import re
import shlex

import numpy as np
import pytest
import shapely
from commands.running import cli, csv_rows
from input.files import put, rewrite
from input.shaped_files import ANGLES, PREDICTIONS, TRUTH, in_field
from reference import benchmark_scenes as scenes
from reference.benchmark_scenes import Image, Row, as_coco, corners
from reference.oracles.coco import coco_scores
from reference.scenes import Scene

import harness

NAMES = ("plane", "ship")
SCENE = scenes.draw(3, NAMES)
ROTATED = ("--protocol", "voc12", "--shape", "rotated")


@functools.cache
def expected_ap():
    """VOC's rules in plain loops, on shapely's overlaps."""

    def class_ap(name):
        true = {own.stem: [shapely.Polygon(corners(row)) for row in own.objects if row.name == name] for own in SCENE}
        found = [(row, own.stem) for own in SCENE for row in own.detections if row.name == name]
        taken, hits = set(), []
        for row, stem in sorted(found, key=lambda pair: -pair[0].score):
            own = shapely.Polygon(corners(row))
            ious = [own.intersection(other).area / own.union(other).area for other in true[stem]] or [0]
            hits.append(max(ious) >= 0.5 and (stem, np.argmax(ious)) not in taken)
            taken |= {(stem, np.argmax(ious))} if hits[-1] else set()
        precision = np.maximum.accumulate((np.cumsum(hits) / np.arange(1, len(hits) + 1))[::-1])[::-1]
        return precision[hits].sum() / sum(map(len, true.values()))

    return pytest.approx(np.mean(list(map(class_ap, NAMES))), abs=1e-12)


def bounds(row):
    low, high = corners(row).min(axis=0), corners(row).max(axis=0)
    return {"bbox": [*low.tolist(), *(high - low).tolist()]}


def ap_of_bounds():
    return pytest.approx(coco_scores(Scene(*as_coco(SCENE, bounds))).metrics["AP"], abs=1e-12)


@pytest.mark.parametrize(
    ("truth", "predictions"), [*((name, "dota") for name in TRUTH), *(("cvat-coco", name) for name in PREDICTIONS)]
)
def test_every_form_gives_the_same(evaluate, tmp_path, truth, predictions):
    verdict = evaluate(TRUTH[truth](tmp_path, SCENE), PREDICTIONS[predictions](tmp_path, SCENE), *ROTATED)
    assert verdict.metrics["AP"] == expected_ap(), verdict.findings
    assert {"angle-convention", "upright-boxes"}.isdisjoint(
        own["code"] for own in verdict.findings if own["severity"] != "note"
    )


def test_a_long_results_list_in_which_only_the_last_boxes_are_rotated(evaluate, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.formats.coco.blocks.SPAN_BYTES", 1000)
    upright = [{"image_id": 12, "category_id": 1, "bbox": [place, 0, 9, 9], "score": 0} for place in range(60)]
    results = upright + as_coco(SCENE, in_field("obb", "radians-clockwise"))[1] + upright
    assert evaluate(TRUTH["hotcoco"](tmp_path, SCENE), results, *ROTATED).metrics["AP"] == expected_ap()


@pytest.mark.parametrize("form", ["dota", "yolo", "hotcoco"])
def test_where_both_sides_are_rotated_it_asks(evaluate, tmp_path, form):
    sides = TRUTH[form](tmp_path, SCENE), PREDICTIONS[form](tmp_path, SCENE)
    for name in ("eval", "check"):
        evaluate(*sides, name=name).says("error", "shape-not-stated", "--shape rotated", "--shape box")
    assert evaluate(*sides, "--shape", "box").metrics["AP"] == ap_of_bounds()
    assert evaluate(*sides, "--protocol", "dota").code == 0


def test_where_one_side_is_rotated_its_bounds_are_scored(evaluate, tmp_path):
    truth, results = as_coco(SCENE, bounds)
    for sides in ((TRUTH["cvat-coco"](tmp_path, SCENE), results), (truth, PREDICTIONS["dota"](tmp_path, SCENE))):
        assert evaluate(*sides).says("warning", "boxes-from-shapes", "bounds").metrics["AP"] == ap_of_bounds()
        assert "boxes-from-shapes" not in str(evaluate(*sides, "--shape", "box").findings)
        evaluate(*sides, "--shape", "rotated").says("warning", "upright-boxes")


def test_four_corners_that_are_all_upright_need_no_question(evaluate, tmp_path):
    upright = [Image(own.stem, *([row._replace(angle=0) for row in rows] for rows in own[1:])) for own in SCENE]
    verdict = evaluate(TRUTH["dota"](tmp_path, upright), PREDICTIONS["dota"](tmp_path, upright))
    assert verdict.metrics["AP"] == pytest.approx(coco_scores(Scene(*as_coco(upright))).metrics["AP"])


def test_bars_that_cross_are_two_objects_and_no_match(evaluate, tmp_path):
    rising, falling = (Row("a", (100, 100, 120, 10), angle=sign * math.pi / 4) for sign in (-1, 1))
    one, both = [Image("a", [rising], [falling])], [Image("a", [rising, falling], [rising, falling])]
    for scene, hits in ((one, 0), (both, 2)):
        sides = TRUTH["yolo"](tmp_path, scene), PREDICTIONS["yolo"](tmp_path, scene)
        verdict = evaluate(*sides, "--protocol", "ultralytics-8.0", "--shape", "rotated")
        assert verdict.metrics["TP"] == hits and "duplicate" not in str(verdict.findings)


def advice(verdict):
    (message,) = (own["message"] for own in verdict.findings if own["severity"] == "error")
    return shlex.split(re.search(r"Pass (--.*)\.$", message)[1])


@pytest.mark.parametrize("kind", list(ANGLES)[1:])
@pytest.mark.parametrize(("wrong", "flag"), [(0, "--truth-angle"), (1, "--angle")])
def test_an_angle_in_another_unit_or_direction(evaluate, kind, wrong, flag):
    sides = [as_coco(SCENE, in_field("obb", kind if side == wrong else "radians-clockwise"))[side] for side in (0, 1)]
    verdict = evaluate(*sides, *ROTATED).says("error", "angle-convention")
    assert advice(verdict)[0] == flag and kind in advice(verdict)
    assert evaluate(*sides, *ROTATED, flag, kind).metrics["AP"] == expected_ap()
    evaluate(*sides, *ROTATED, flag, "radians-clockwise").says("warning", "angle-convention")


def test_corners_that_were_computed_the_wrong_way_round(evaluate, tmp_path):
    mirrored = [own._replace(detections=[row._replace(angle=-row.angle) for row in own.detections]) for own in SCENE]
    verdict = evaluate(TRUTH["dota"](tmp_path, SCENE), PREDICTIONS["dota"](tmp_path, mirrored), *ROTATED)
    verdict.says("warning", "angle-convention", "mirrored")


@pytest.mark.parametrize("kind", ["radians-clockwise", "radians-anticlockwise"])
def test_a_width_and_a_height_in_each_other_s_place(evaluate, tmp_path, kind):
    truth = TRUTH["dota"](tmp_path, SCENE)
    turned = [
        own._replace(detections=[row._replace(angle=row.angle + math.pi / 2) for row in own.detections])
        for own in SCENE
    ]
    evaluate(truth, PREDICTIONS["dota"](tmp_path, turned), *ROTATED).says("warning", "angle-convention", "90 degrees")
    verdict = evaluate(TRUTH["polygons"](tmp_path, SCENE), as_coco(turned, in_field("obb", kind))[1], *ROTATED)
    verdict.says("error", "angle-convention", "90 degrees", *[kind] * ("anti" in kind))


@pytest.mark.parametrize("angle", [math.pi / 4, math.pi / 2])
def test_objects_that_all_lie_alike_are_not_taken_for_a_quarter_turn(evaluate, angle):
    rng = np.random.default_rng(0)
    true = [Row("ship", (100 * place, 200, 80, 20), rng.random(), angle=angle) for place in range(6)]
    noisy = [
        Image(f"im{at}", true, [row._replace(angle=angle + rng.normal(0, 0.2)) for row in true]) for at in range(20)
    ]
    assert evaluate(*as_coco(noisy, in_field("obb", "radians-clockwise")), *ROTATED).code == 0
    if angle < math.pi / 2:
        truth, results = (as_coco([Image("a", true, true)], in_field("obb", kind)) for kind in list(ANGLES)[:2])
        verdict = evaluate(truth[0], results[1], *ROTATED)
        assert advice(verdict)[1] == "radians-anticlockwise"


def test_corners_with_y_first(evaluate, tmp_path):
    sides = scenes.write_dota(tmp_path, SCENE, lambda row: corners(row)[:, ::-1])
    evaluate(*sides, *ROTATED).says("error", "box-layout", "x and y")


def test_five_numbers_in_two_units_that_may_both_turn_the_other_way(evaluate):
    truth = as_coco(SCENE, in_field("bbox", "radians-anticlockwise"))[0]
    results = as_coco(SCENE, in_field("bbox", "degrees-clockwise"))[1]
    evaluate(truth, results, *ROTATED).says("error", "angle-convention", "--truth-angle")


def test_a_column_of_angles_turns_boxes_once_its_meaning_is_stated(evaluate, tmp_path):
    rows = [[own.stem, row.name, *scenes.five_numbers(row), row.score] for own in SCENE for row in own.detections]
    truth, stated = TRUTH["cvat"](tmp_path, SCENE), (*ROTATED, "--angle", "radians-clockwise")
    centres, doubtful = (
        put(tmp_path / f"{x}.csv", f"image,class,{x},{y},w,h,angle,score\n{scenes.lines(rows, ',')}")
        for x, y in (("cx", "cy"), "xy")
    )
    evaluate(truth, centres, *ROTATED).says("warning", "field-left-out", "--angle")
    assert evaluate(truth, centres, *stated).metrics["AP"] == expected_ap()
    assert advice(evaluate(truth, doubtful, *stated)) == ["--box", "cxcywh"]
    assert evaluate(truth, doubtful, *stated, "--box", "cxcywh").metrics["AP"] == expected_ap()


def test_rows_of_dota_that_end_in_a_score(evaluate, tmp_path):
    for own in SCENE:
        rows = [[*corners(row).ravel().tolist(), row.name, row.score] for row in own.detections]
        put(tmp_path / "model" / f"{own.stem}.txt", scenes.lines(rows))
    assert evaluate(TRUTH["dota"](tmp_path, SCENE), tmp_path / "model", *ROTATED).metrics["AP"] == expected_ap()


def test_the_missing_file_of_a_rare_class(evaluate, tmp_path):
    rows = [Row(name, (100 * place, 0, 80, 30), luck=(1, 1, 1), angle=0.5) for place, name in enumerate(NAMES)]
    truth, predictions = scenes.write_dota(tmp_path, [Image("a", rows, rows)])
    (predictions / "Task1_ship.txt").unlink()
    evaluate(truth, predictions, "--protocol", "dota").says("warning", "unpredicted-classes", "'ship'")


@pytest.mark.parametrize("kind", ANGLES)
def test_five_numbers_are_scored_only_where_the_overlap_shows_their_meaning(evaluate, tmp_path, kind):
    truth, results = as_coco(SCENE, in_field("bbox", kind))
    verdict = evaluate(TRUTH["polygons"](tmp_path, SCENE), results, *ROTATED)
    if kind in ("degrees-anticlockwise", "radians-clockwise"):
        assert verdict.says("note", "angle-convention", kind).metrics["AP"] == expected_ap()
    else:
        assert advice(verdict) == ["--angle", kind]
    # This model errs alike in every direction, so nothing shows which way both sides turn.
    evaluate(truth, results, *ROTATED).says("error", "angle-convention", "--truth-angle")
    assert evaluate(truth, results, *ROTATED, "--angle", kind, "--truth-angle", kind).metrics["AP"] == expected_ap()


def test_five_numbers_that_start_with_a_corner(evaluate, tmp_path):
    results = as_coco(SCENE, lambda row: {"bbox": [*row.box, row.angle]})[1]
    truth, stated = TRUTH["hotcoco"](tmp_path, SCENE), (*ROTATED, "--angle", "radians-clockwise")
    assert advice(evaluate(truth, results, *stated).says("error", "box-layout")) == ["--box", "xywh"]
    assert evaluate(truth, results, *stated, "--box", "xywh").metrics["AP"] == expected_ap()


def test_five_numbers_on_their_own(tmp_path):
    truth = TRUTH["detectron2"](tmp_path, SCENE)
    assert "warning [angle-convention]" in cli("check", truth).out
    assert "--angle" in cli("convert", truth, tmp_path / "out.json", "--to", "coco").err
    assert cli("convert", truth, tmp_path / "out.json", "--to", "coco", "--angle", "degrees-anticlockwise").code == 0
    written = json.loads((tmp_path / "out.json").read_text())["annotations"][0]
    assert written["poly"] == pytest.approx(corners(SCENE[0].objects[0]).ravel())


@pytest.mark.parametrize(("noise", "spread"), list(itertools.product([0.02, 0.3, 2], [0, 0.05, 1.5])))
def test_sound_angles_raise_no_alarm(noise, spread):
    """Models from exact to blind, on objects from upright to turned every way."""
    rng = np.random.default_rng(1)
    for images in (1, 3, 30):
        scene = []
        for own in scenes.draw(images, NAMES, images=images + 1):
            true = [row._replace(angle=spread * rng.uniform(-1, 1)) for row in own.objects]
            found = [row._replace(angle=(row.angle + rng.normal(0, noise) + 3) % math.tau - 3) for row in true]
            scene.append(Image(own.stem, true, found))
        result = harness.evaluate(*as_coco(scene, in_field("obb", "radians-clockwise")), shape="rotated")
        assert "angle-convention" not in {found.code for found in result.findings}


def test_corners_in_a_crossed_order_are_put_right_and_named(evaluate, tmp_path):
    truth, predictions = scenes.write_dota(tmp_path, SCENE, lambda row: corners(row)[[0, 1, 3, 2]])
    verdict = evaluate(truth, predictions, *ROTATED, "--difficult", "count")
    assert verdict.says("warning", "crossed-corners", "im00.txt line 3").metrics["AP"] == expected_ap()


def test_tiles(evaluate, tmp_path):
    tiles = [own._replace(stem=f"P1__1.0__{600 * place}___0") for place, own in enumerate(SCENE)]
    truth, predictions = scenes.write_dota(tmp_path / "tiles", tiles)
    evaluate(truth, predictions, "--protocol", "dota").says("warning", "tiled-images")
    evaluate(TRUTH["dota"](tmp_path, SCENE), predictions).says("error", "unknown-images", "tiles")


@pytest.mark.parametrize("target", ["coco", "voc", "yolo", "csv"])
def test_they_survive_convert(evaluate, tmp_path, target):
    truth, predictions = TRUTH["cvat"](tmp_path, SCENE), PREDICTIONS["dota"](tmp_path, SCENE)
    new_truth, new_predictions = (tmp_path / f"new-{name}{'.json' * (target == 'coco')}" for name in "ab")
    assert "rotated" not in cli("convert", truth, new_truth, "--to", target).out
    assert "rotated" not in cli("convert", predictions, new_predictions, "--to", target, "--truth", truth).out
    assert evaluate(new_truth, new_predictions, *ROTATED).metrics["AP"] == expected_ap()
    assert evaluate(new_truth, new_predictions, "--shape", "box").metrics["AP"] == ap_of_bounds()


def test_what_convert_cannot_keep_of_them_is_said(tmp_path):
    truth = TRUTH["dota"](tmp_path, SCENE)
    cli("convert", truth, tmp_path / "bounds.csv", "--to", "csv", "--shape", "box")
    assert "x1" not in csv_rows(tmp_path / "bounds.csv")[0]
    rewrite(truth, lambda text: text + "0 0 50 0 40 30 10 30 ship 0\n", "im00.txt")
    assert "no rectangles: 1 annotation" in cli("convert", truth, tmp_path / "voc", "--to", "voc").out


def test_they_survive_a_dataframe(tmp_path):
    sides = TRUTH["cvat"](tmp_path, SCENE), PREDICTIONS["dota"](tmp_path, SCENE)
    truth, predictions = (harness.load(side).to_pandas() for side in sides)
    only_corners = predictions.drop(columns=["x", "y", "width", "height"])
    for frame in (predictions, only_corners, predictions.drop(columns=["x", "y"])):
        assert harness.evaluate(truth, frame, "voc12", shape="rotated").metrics["AP"] == expected_ap()
    with pytest.raises(harness.InputError, match="not the one around the four corners"):
        harness.evaluate(truth, predictions.assign(x=predictions.x + 50), shape="rotated")
    with pytest.raises(harness.InputError, match="some of a box's four corners"):
        harness.evaluate(truth, predictions.drop(columns=["y4", "x", "y"]), shape="rotated")


def test_explain_tries_them_and_its_commands_run(tmp_path):
    sides = TRUTH["yolo"](tmp_path, SCENE), PREDICTIONS["yolo"](tmp_path, SCENE)
    for figure in (expected_ap().expected, ap_of_bounds().expected):
        lead = cli("explain", *sides, "--expect", f"{figure:.7f}", "--json").json["matches"][0]
        assert cli(*shlex.split(lead["command"])[1:], "--json").metrics[lead["metric"]] == pytest.approx(figure)


def test_details_and_the_gallery_have_the_corners(tmp_path):
    scene = [Image("a", [Row("ship", (100, 100, 120, 10), angle=1)], [Row("ship", (100, 100, 120, 10), angle=-1)])]
    sides = TRUTH["yolo"](tmp_path, scene), PREDICTIONS["yolo"](tmp_path, scene)
    assert cli("eval", *sides, *ROTATED, "--details", "--html", "--out", tmp_path / "out").code == 0
    false, missed = csv_rows(next((tmp_path / "out/details").glob("detections*")))
    for row, own in ((false, scene[0].detections[0]), (missed, scene[0].objects[0])):
        assert [float(row[f"{axis}{at}"]) for at in "1234" for axis in "xy"] == pytest.approx(corners(own).ravel())
    drawn = re.search(r'<path class="FN" d="M([^"]*)"', (tmp_path / "out/report.html").read_text())[1]
    assert list(map(float, drawn.split()))[:8] == pytest.approx(corners(scene[0].objects[0]).ravel(), abs=0.06)


def test_without_sizes_only_polygon_iou_can_be_had(evaluate, tmp_path):
    sides = TRUTH["yolo"](tmp_path, SCENE), PREDICTIONS["yolo"](tmp_path, SCENE)
    for path in (tmp_path / "yolo/images/val").iterdir():
        path.unlink()
    assert evaluate(*sides, *ROTATED, "--unknown-images", "background").metrics["AP"] == expected_ap()
    evaluate(*sides, "--protocol", "mmrotate").says("error", "missing-sizes", "--images")


def test_a_gate_rescores_the_corners_of_its_baseline(tmp_path):
    def night(scene, *words):
        TRUTH["dota"](tmp_path, scene), PREDICTIONS["dota"](tmp_path, scene)
        return cli("run", tmp_path / "job.toml", *words, "--json")

    config = 'protocols = ["dota"]\n[datasets.d]\ntruth = "dota"\n[models.m]\npredictions = "task1/model"\n'
    put(tmp_path / "job.toml", config + "[gate]\nmax_drop_points = { AP = 1 }")
    assert night(SCENE, "--accept").code == 0
    relabelled = [SCENE[0]._replace(objects=SCENE[0].objects[1:]), *SCENE[1:]]
    turned = [
        own._replace(detections=[row._replace(angle=row.angle + 1) for row in own.detections]) for own in relabelled
    ]
    assert [night(turned).code, night(relabelled).code] == [1, 0]
