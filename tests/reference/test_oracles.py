"""The oracle wrappers reproduce the tools' measured figures, so a mismatch elsewhere is the harness's."""

import pytest
from reference.oracles.coco import coco_scores
from reference.oracles.lvis import lvis_scores
from reference.oracles.naive import voc_scores
from reference.oracles.openimages import openimages_scores
from reference.oracles.tide import tide_errors
from reference.oracles.ultralytics import ultralytics_scores
from reference.worked_examples import CELLS, EXAMPLES, PRINTED, worked_example


def oracle_metrics(protocol, example):
    if protocol.startswith("ultralytics"):
        return ultralytics_scores(worked_example(example), protocol).metrics
    if protocol.startswith("voc"):
        interpolation = {"voc07": "11-point", "voc12": "all-point"}[protocol]
        return voc_scores(worked_example(example, inclusive=True), interpolation).metrics
    if protocol == "lvis":
        return lvis_scores(worked_example(example, flag="ignore")).metrics
    return {"coco": coco_scores, "openimages": openimages_scores}[protocol](worked_example(example)).metrics


@pytest.mark.parametrize(
    ("protocol", "example", "ap50"),
    [*CELLS, ("voc12", "threshold-edge", 1), ("coco", "threshold-edge", 0)],
)
def test_ap50(protocol, example, ap50):
    assert oracle_metrics(protocol, example)["AP50"] == pytest.approx(ap50, abs=PRINTED)


@pytest.mark.parametrize(("protocol", "ap"), [("coco", 0.801980), ("ultralytics-8.4.176", 0.795)])
def test_ap_over_ten_thresholds(protocol, ap):
    assert oracle_metrics(protocol, "second-choice")["AP"] == pytest.approx(ap, abs=PRINTED)


@pytest.mark.parametrize(("example", "ap50"), list(zip(EXAMPLES, (1, 0.702970, 0.5), strict=True)))
def test_tide(example, ap50):
    assert tide_errors(worked_example(example)).ap50 == pytest.approx(ap50, abs=PRINTED)
