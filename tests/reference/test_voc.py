"""The VOC family and darknet against naive matchers."""

import numpy as np
import pytest
from reference.oracles.naive import GRIDS, curve, darknet_scores, detectron2_scores, integrate, voc_outcomes, voc_scores
from reference.scenes import make_scene
from reference.scores import assert_agrees
from reference.tables import as_tables

import harness

ORACLES = {
    "voc07": lambda scene: voc_scores(scene, "11-point"),
    "voc12": lambda scene: voc_scores(scene, "all-point"),
    "detectron2-voc": detectron2_scores,
    "darknet": darknet_scores,
}
SCENES = {
    "plain": {},
    "difficult": {"crowds": True, "empties": True},
    "tied-ious": {"tied_ious": True, "crowds": True, "shuffled": True},
    "tied-scores": {"tied_scores": True, "crowds": True, "shuffled": True},
    "no-cap": {"flood": 320},
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", SCENES)
@pytest.mark.parametrize("protocol", ORACLES)
def test_protocol(protocol, kind, seed):
    switches = SCENES[kind]
    if protocol == "darknet":
        switches = switches | {"tied_scores": False}  # its qsort leaves their order open
    scene = make_scene(seed, **switches)
    assert_agrees(harness.evaluate(*as_tables(scene, flag="difficult"), protocol=protocol), ORACLES[protocol](scene))


def test_detectron2_rounds_boxes_and_scores():
    scene = make_scene(0, images=150, classes=2, shuffled=True)  # enough detections for each rounding to move AP
    assert_agrees(harness.evaluate(*scene, protocol="detectron2-voc"), detectron2_scores(scene))


@pytest.mark.parametrize("interpolation", [*GRIDS, "all-point"])
@pytest.mark.parametrize("iou_test", [">", ">="])
@pytest.mark.parametrize("matching", ["best-free", "best-overall"])
def test_overridden_rules(matching, iou_test, interpolation):
    scene = make_scene(0, images=20, tied_ious=True, tied_scores=True, shuffled=True)
    rules = {"matching": matching, "iou_test": iou_test}
    result = harness.evaluate(*scene, protocol="voc12", iou=[0.3, 0.5, 0.75], interpolation=interpolation, **rules)
    assert_agrees(result, voc_scores(scene, interpolation, (0.3, 0.5, 0.75), **rules))


@pytest.mark.parametrize("method", [*GRIDS, "all-point"])
def test_average_precision_of_a_curve(method):
    for _, ranked in voc_outcomes(make_scene(0, images=20)).values():
        precision, recall = curve(50, ranked)  # fiftieths land on the grids' points, where the grids differ
        found = harness.average_precision(np.array(precision), np.array(recall), method)
        assert found == pytest.approx(integrate(precision, recall, method), rel=0, abs=1e-12)
