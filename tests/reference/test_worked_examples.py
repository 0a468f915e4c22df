"""The figures that the reference tools gave on the worked examples. None of this needs an oracle installed."""

import pytest
from reference.tables import as_tables
from reference.worked_examples import CELLS, PRINTED, worked_example

import harness


def metrics(example, protocol, **options):
    if protocol in ("voc07", "voc12", "detectron2-voc", "darknet"):
        sources = as_tables(worked_example(example, inclusive=True), flag="difficult")
    else:
        sources = worked_example(example, flag="ignore" if protocol == "lvis" else "iscrowd")
    return harness.evaluate(*sources, protocol=protocol, **options).metrics


@pytest.mark.parametrize(("protocol", "example", "ap50"), CELLS)
def test_ap50(protocol, example, ap50):
    assert metrics(example, protocol)["AP50"] == pytest.approx(ap50, abs=PRINTED)


@pytest.mark.parametrize(("protocol", "ap"), [("coco", 0.801980), ("ultralytics-8.4.176", 0.795)])
def test_ap_over_ten_thresholds(protocol, ap):
    assert metrics("second-choice", protocol)["AP"] == pytest.approx(ap, abs=PRINTED)


@pytest.mark.parametrize(
    ("interpolation", "ap"),
    [
        ("11-point", 7 / 11),  # 7 * 0.1 is just above 0.7
        ("11-point-matlab", 8 / 11),
        ("101-point", 70 / 101),  # so is 70 * 0.01
        ("101-point-decimal", 71 / 101),
        ("all-point", 0.7),
        ("trapezoid", 0.695),
        ("trapezoid-ramp", 0.85),
    ],
)
def test_recall_of_exactly_seven_tenths(interpolation, ap):
    assert metrics("recall-0.7", "voc12", interpolation=interpolation)["AP"] == pytest.approx(ap, abs=1e-12)


@pytest.mark.parametrize(
    ("protocol", "options", "ap50"),
    [
        ("voc07", {}, 1),
        ("voc12", {}, 1),
        ("voc12", {"iou_test": ">"}, 0),
        ("detectron2-voc", {}, 0),
        ("darknet", {}, 0),
        ("darknet", {"iou_test": ">="}, 1),
        ("coco", {}, 0),
    ],
)
def test_threshold_edge(protocol, options, ap50):
    """The IoU is 50/100 in inclusive pixels and 36/81 in continuous ones."""
    assert metrics("threshold-edge", protocol, **options)["AP50"] == pytest.approx(ap50, abs=1e-12)


@pytest.mark.parametrize(
    ("protocol", "ap"),
    [
        ("coco", 0.9),  # passes all but 0.95
        ("detectron2-voc", 0.8),  # strict, and its ninth threshold is 90/100 where COCO's is 0.8999999999999999
    ],
)
def test_iou_of_exactly_nine_tenths(protocol, ap):
    truth = harness.from_arrays(images=["a"], classes=["thing"], boxes=[[10, 10, 100, 100]])
    found = harness.from_arrays(images=["a"], classes=["thing"], boxes=[[10, 10, 100, 90]], scores=[0.9])
    assert harness.evaluate(truth, found, protocol=protocol).metrics["AP"] == pytest.approx(ap, abs=1e-12)
