"""Real runs, and the answers that each reference evaluator gave on them."""

import json

import pytest
from commands.running import cli
from reference.real_data import real_data

ULTRALYTICS = ("--protocol", "ultralytics-8.4.190", "--shape")


def answer(predictions, reference):
    return json.loads((real_data() / "expected-benchmarks.json").read_text())["answers"][predictions][reference]


def scored(truth, predictions, *options):
    done = cli("eval", real_data() / truth, real_data() / predictions, *options, "--json")
    return done.metrics, next(iter(done.models.values()))["per_class"]


def assert_gives(metrics, expected, tolerance=1e-9):
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=tolerance)


def assert_maps(metrics, expected, tolerance):
    assert_gives(metrics, {"AP50": expected["mAP50"], "AP": expected["mAP50-95"]}, tolerance)


def test_citypersons():
    metrics, _ = scored(
        "citypersons/val_gt.json", run := "citypersons/predictions/acsp.json", "--protocol", "citypersons"
    )
    values = [
        *answer(run, "citypersons MR-2").values(),
        *answer(run, "paper set-ups MR-2 (independent implementation)").values(),
    ]
    assert list(metrics.values())[:7] == pytest.approx(values, abs=1e-9)
    assert round(100 * metrics["MR"], 1) == answer(run, "published, percent")["reasonable"]


def test_crowdhuman():
    run = "crowdhuman-format/predictions/acsp.odgt"
    metrics, _ = scored("crowdhuman-format/gt.odgt", run, "--protocol", "crowdhuman")
    assert_gives(metrics, {name: answer(run, "crowddet")[name] for name in ("AP", "MR")})


@pytest.mark.parametrize("model", ["bbavectors", "dlpnet", "merged"])
def test_dota(model):
    run = f"dota-9/predictions/{model}"
    (metrics, by_class), expected = scored("dota-9", run, "--protocol", "dota"), answer(run, "dota")
    assert_gives({name: own["AP"] for name, own in by_class.items()}, expected["per_class"])
    assert_gives(metrics, {"AP": expected["AP"]})
    over_all, _ = scored("dota-9", run, "--protocol", "dota", "--empty-classes", "zero")
    assert_gives(over_all, {"AP": expected["AP_over_all_15_classes"]})
    assert_gives(scored("dota-9", run, "--protocol", "mmrotate")[0], answer(run, "mmrotate rules (mmeval 0.2.1)"), 1e-6)
    assert_maps(scored("dota-9", run, *ULTRALYTICS, "rotated")[0], answer(run, "ultralytics-obb 8.4.190"), 1e-3)


@pytest.mark.parametrize(
    ("tool", "reference"),
    [("detectron2", "detectron2 rotated (its IoU kernel under pycocotools)"), ("hotcoco", "hotcoco 1.3.0 obb")],
)
def test_rotated_coco(tool, reference):
    run = f"rotated-coco/{tool}/predictions.json"
    assert_gives(scored(f"rotated-coco/{tool}/gt.json", run, "--shape", "rotated")[0], answer(run, reference))


@pytest.mark.parametrize(("points", "options"), [("R40", ()), ("R11", ("--interpolation", "11-point"))])
def test_kitti(points, options):
    _, by_class = scored("kitti", run := "kitti/predictions/frustum", "--protocol", "kitti", *options)
    for name, levels in answer(run, "kitti devkit (height <=)")[points].items():
        assert_gives(by_class[name], {f"AP_{level}": value for level, value in levels.items()})


def test_boundaries():
    metrics, _ = scored("coco-100/gt.json", "coco-100/masks.json", "--shape", "boundary")
    assert_gives(metrics, answer("coco-100/masks.json", "boundary-iou-api"))


def test_visdrone():
    metrics, _ = scored("visdrone", run := "visdrone/predictions/synthetic", "--protocol", "visdrone")
    assert_gives(
        metrics, {name: own / 100 for name, own in answer(run, "visdrone toolkit (Octave 7.3), percent").items()}
    )


def test_wider_face():
    metrics, _ = scored("widerface/ground_truth", run := "widerface/predictions/yolov7-face", "--protocol", "widerface")
    assert_gives(metrics, {f"AP_{name}": own for name, own in answer(run, "widerface (python port)").items()})
    assert [round(100 * metrics[f"AP_{name}"], 1) for name in ("easy", "medium", "hard")] == [93.2, 91.3, 83.0]


@pytest.mark.parametrize(("form", "place"), [("json", ""), ("txt", "/labels")])
@pytest.mark.parametrize(
    ("run", "shape", "rasteriser", "tolerance"),
    [
        ("yolo-obb/predictions/bbavectors", "rotated", "", 1e-3),
        ("yolo-pose/predictions/xtcoco", "keypoints", "", 1e-6),
        ("yolo-seg/predictions/synthetic", "mask", ", COCO rasteriser", 1e-6),
    ],
)
def test_files_that_ultralytics_saved(run, shape, rasteriser, tolerance, form, place):
    metrics, _ = scored(f"{run.partition('/')[0]}/data.yaml", run + place, *ULTRALYTICS, shape)
    assert_maps(metrics, answer(run, f"files: {form}{rasteriser}"), tolerance)


@pytest.mark.parametrize("place", ["", "/labels"])
def test_what_ultralytics_printed_for_rotated_boxes(place):
    root = real_data() / "ultralytics-runs" / "obb"
    printed = json.loads((root / "printed.json").read_text())
    metrics, _ = scored(root / "data.yaml", f"{root}/runs/val{place}", *ULTRALYTICS, "rotated")
    assert_maps(metrics, {name: printed[f"metrics/{name}(B)"] for name in ("mAP50", "mAP50-95")}, 2e-4)
