"""Real files, read with no options, against the stored right answers and the figures that their authors published."""

import json

import pytest
from reference.real_data import real_data
from reference.scores import Scores, assert_agrees

import harness

TRUTH = {
    "voc2007": "voc2007/VOC2007",
    "coco-200": "coco-200/gt.json",
    "coco-100": "coco-100/gt.json",
    "coco-keypoints": "coco-keypoints/gt.json",
    "yolo-cars": "yolo-cars/data.yaml",
    "yolo-roboflow": "yolo-roboflow/data.yaml",
    "padilla": "padilla/toyexample/gts_vocpascal_format",
    "exports": "exports/text-corners/ground-truth",
}
STORED = [
    *(
        (f"voc2007/detections/{model}", protocol)
        for model in ("yolov2", "yolov3", "darknet")
        for protocol in ("voc07", "voc12", "coco")
    ),
    ("coco-200/faster_rcnn.json", "coco"),
    ("coco-100/boxes.json", "coco"),
    ("coco-100/masks.json", "coco-masks"),
    ("coco-keypoints/poses.json", "coco-keypoints"),
    ("yolo-cars/predictions.json", "coco"),
    ("yolo-roboflow/predictions.json", "coco"),
]
TOY = "padilla/toyexample/dets_classname_abs_xyx2y2"
PUBLISHED = [
    ("voc2007/detections/yolov2", "voc07", {}, {"AP": "0.7213806028"}),  # the author's own output
    ("coco-200/faster_rcnn.json", "coco", {}, {"AP": "0.3957"}),  # FiftyOne's user guide
    ("coco-100/boxes.json", "coco", {}, {"AP": "0.505"}),  # cocoapi's demo
    ("coco-100/masks.json", "coco-masks", {}, {"AP": "0.320"}),
    # Printed by Ultralytics 8.3.89
    ("yolo-cars/predictions.json", "ultralytics-8.0", {}, {"P": "0.919", "R": "0.857", "AP50": "0.904", "AP": "0.36"}),
    # Padilla et al., Electronics 2021, 10(3):279
    (TOY, "voc07", {}, {"AP": "0.8864"}),
    (TOY, "voc12", {}, {"AP": "0.8958"}),
    (TOY, "voc07", {"iou": [0.75]}, {"AP": "0.4924"}),
    (TOY, "voc12", {"iou": [0.75]}, {"AP": "0.5097"}),
]


def evaluate(predictions, protocol, **options):
    data = real_data()
    return harness.evaluate(data / TRUTH[predictions.split("/")[0]], data / predictions, protocol=protocol, **options)


@pytest.mark.parametrize(("predictions", "protocol"), STORED)
def test_stored_answer(predictions, protocol):
    metrics = json.loads((real_data() / "expected.json").read_bytes())[predictions][protocol]
    per_class = {"AP": metrics.pop("per_class", {})}
    assert_agrees(evaluate(predictions, protocol), Scores(metrics, per_class), tolerance=1e-9)


@pytest.mark.parametrize(("predictions", "protocol", "options", "printed"), PUBLISHED)
def test_published_figure(predictions, protocol, options, printed):
    metrics = evaluate(predictions, protocol, **options).metrics
    assert {key: f"{metrics[key]:.{len(figure) - 2}f}" for key, figure in printed.items()} == printed


def test_corner_text_files():
    """The figure is also what the naive VOC matcher gives."""
    metrics = evaluate("exports/text-corners/detection-results", "voc12").metrics
    assert metrics["AP"] == pytest.approx(0.4184343854, abs=1e-9)


def test_a_figure_that_left_out_images_without_predictions():
    """Saved scores are rounded and so tied; from this file Ultralytics' own functions give 0.800428."""
    predictions = "yolo-roboflow/predictions.json"
    covered = sorted({result["image_id"] for result in json.loads((real_data() / predictions).read_bytes())})
    published = evaluate(predictions, "ultralytics-8.0", only_images=covered)
    assert published.metrics["AP50"] == pytest.approx(0.800427, abs=5e-6)
    assert evaluate(predictions, "ultralytics-8.0").metrics["AP50"] == pytest.approx(0.789429, abs=5e-6)


@pytest.mark.parametrize(
    ("protocol", "options", "figure"),
    [
        ("detectron2-voc", {}, 0.423157677784),
        ("darknet", {}, 0.745861712237),
        ("darknet", {"difficult": "drop"}, 0.733124956115),
    ],
)
def test_the_tools_own_figures_for_yolov2(protocol, options, figure):
    """Detectron2's code was sorted stably. darknet was run with a difficult list, and without one."""
    assert evaluate("voc2007/detections/yolov2", protocol, **options).metrics["AP"] == pytest.approx(figure, abs=1e-12)


@pytest.mark.parametrize(
    ("predictions", "figures"),
    [
        ("coco-100/boxes.json", [0.50351173, 0.69623989, 0.57224721, 0.58405197, 0.59487677]),
        ("coco-200/faster_rcnn.json", [0.39558101, 0.60851282, 0.43645659, 0.26867414, 0.52109176]),
    ],
)
def test_the_figures_of_torchmetrics(predictions, figures):
    """They are those of its release 1.9.0, which gives them in float32."""
    metrics = evaluate(predictions, "torchmetrics").metrics
    assert [metrics[name] for name in ("AP", "AP50", "AP75", "APs", "AR100")] == pytest.approx(figures, abs=1e-7)
