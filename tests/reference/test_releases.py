"""Protocols that stand for another library's release, and what it does before it scores."""

import pytest
from commands.running import by_hand
from input.files import PREDICTIONS, SCENE, TRUTH, put
from reference.scenes import Scene

import harness


def test_a_box_at_an_iou_of_six_tenths():
    """In float32 the third of the ten thresholds is a little above 0.6."""
    scene = by_hand([(1, "cat", (0, 0, 100, 100))], [(1, "cat", (0, 0, 100, 60), 0.9)])
    figures = [harness.evaluate(*scene, protocol).metrics["AP"] for protocol in ("coco", "torchmetrics")]
    assert figures == pytest.approx([0.3, 0.2])


@pytest.mark.parametrize(
    ("version", "era"),
    [
        ("7.0", "8.0"),
        ("8.3", "8.0"),
        ("8.4.36", "8.0"),
        ("8.4.100", "8.4.37"),
        ("8.4.175", "8.4.37"),
        ("9.1.0", "8.4.176"),
    ],
)
def test_a_version_names_its_era(version, era):
    assert harness.evaluate(*SCENE, f"ultralytics-{version}").protocol == f"ultralytics-{era}"


@pytest.mark.parametrize("name", ["ultralytics", "ultralytics-8", "ultralytics-8.4", "ultralytics-11"])
def test_a_version_that_spans_eras(name):
    with pytest.raises(harness.InputError, match="Name the release"):
        harness.evaluate(*SCENE, name)


@pytest.mark.parametrize("fault", ["label", "picture"])
def test_images_that_ultralytics_does_not_load(tmp_path, fault):
    truth, predictions = TRUTH["yolo"](tmp_path), PREDICTIONS["yolo"](tmp_path)
    clean = harness.evaluate(truth, predictions, "ultralytics-8.0")
    if fault == "label":
        label = truth.parent / "labels/val/000001.txt"
        put(label, label.read_text() + "0 0.5 0.5 1.02 0.2\n")
    else:
        (truth.parent / "images/val/000001.jpg").rename(truth.parent / "images/val/000001.jfif")
    skipped = harness.evaluate(truth, predictions, "ultralytics-8.0")
    rest = [[row for row in rows if row["image_id"] != 1] for rows in (SCENE.truth["annotations"], SCENE.results)]
    without = harness.evaluate(*Scene(SCENE.truth | {"annotations": rest[0]}, rest[1]), "ultralytics-8.0")
    assert skipped.metrics["AP"] == pytest.approx(without.metrics["AP"], abs=1e-9) != clean.metrics["AP"]
    assert "images-skipped" in {found.code for found in skipped.findings}
    kept = harness.evaluate(truth, predictions, "ultralytics-8.0", bad_images="keep")
    assert len({clean.signature, skipped.signature}) == 2 and kept.signature != skipped.signature
    assert kept.metrics["TP"] + kept.metrics["FN"] == len(SCENE.truth["annotations"]) + (fault == "label")
