"""Other people's exports load, and real runs raise no false alarm."""

import numpy as np
import pytest
from reference.real_data import real_data

import harness

VOC_CLASSES = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person pottedplant "
    "sheep sofa train tvmonitor"
).split()


@pytest.mark.parametrize(
    ("truth", "runs"),
    [
        ("voc2007/VOC2007", "voc2007/detections/*"),
        ("coco-200/gt.json", "coco-200/faster_rcnn.json"),
        ("coco-100/gt.json", "coco-100/[bm]*.json"),
        ("coco-keypoints/gt.json", "coco-keypoints/poses.json"),
        ("yolo-cars/data.yaml", "yolo-cars/[lp]*"),
        ("yolo-roboflow", "yolo-roboflow/predictions.json"),
        ("exports/text-corners/ground-truth", "exports/text-corners/detection-results"),
    ],
)
def test_real_runs_get_no_error(command, truth, runs):
    paths = sorted(real_data().glob(runs))
    code, out, errors = command("check", real_data() / truth, *paths)
    assert (bool(paths), code, errors) == (True, 0, "")
    assert not any(alarm in out for alarm in ("[box-", "[poor-fit]", "-mismatch]"))


@pytest.mark.parametrize(
    ("path", "pattern", "marker"),
    [
        ("labelimg-bccd", "*.xml", "<object>"),
        ("voc2012-quirks/part", "*.xml", "<object>"),
        ("voc2012-quirks/float", "*.xml", "<object>"),
        ("roboflow-fixtures/voc/train", "*.xml", "<object>"),
        ("roboflow-fixtures/voc/val", "*.xml", "<object>"),
        ("roboflow-fixtures/coco/train", "*.json", '"bbox"'),
        ("roboflow-fixtures/coco/val", "*.json", '"bbox"'),
        ("cvat-coco/instances_default.json", None, '"bbox"'),
        ("cvat-coco/keypoints_annotation.txt", None, '"bbox"'),
        ("cvat-coco/segmentation_annotationjson.txt", None, '"bbox"'),
        ("labelstudio-yolo", "labels/*.txt", None),
        ("roboflow-yolo-pose", "valid/labels/*.txt", None),
    ],
)
def test_exports_load(command, path, pattern, marker):
    path = real_data() / "exports" / path
    texts = [file.read_text() for file in (path.glob(pattern) if pattern else [path])]
    assert len(harness.load(path)) == sum(
        text.count(marker) if marker else len(text.strip().splitlines()) for text in texts
    )
    assert command("check", path)[0] == 0


def _corners(path, sizes=None):
    """Image and class of each box, and its corners in pixels as they are written, in one order."""
    table = harness.load(path, voc_pixels="continuous")
    stems = [table.images.stems[row] for row in table.image]
    box = table.box * np.tile([sizes[stem] for stem in stems], 2) if table.normalized else table.box
    corners = np.hstack([box[:, :2], box[:, :2] + box[:, 2:]])
    keys = [(stem, table.classes.names[row]) for stem, row in zip(stems, table.label, strict=True)]
    order = sorted(range(len(keys)), key=lambda row: (keys[row], corners[row].round().tolist()))
    return [keys[row] for row in order], corners[order]


@pytest.mark.parametrize(
    "export", ["coco_format_v1", "coco_format_v2", "cvat_format", "imagenet_format", "openimages_format", "yolo_format"]
)
def test_one_set_exported_seven_ways(export):
    folder = real_data() / "padilla/database/gts"
    images = harness.load(folder / "pascalvoc_format").images
    keys, corners = _corners(folder / export, dict(zip(images.stems, images.sizes, strict=True)))
    true_keys, true_corners = _corners(folder / "pascalvoc_format")
    assert keys == true_keys
    assert np.abs(corners - true_corners).max() < 0.01


@pytest.mark.parametrize("truth", ["pascalvoc_format", "coco_format_v1", "cvat_format"])
def test_one_run_in_four_layouts(truth):
    folder = real_data() / "padilla/database"
    layouts = {"coco_format": None, "abs_xywh": "xywh", "abs_xyx2y2": "xyxy", "rel_xywh": None}
    options = {"classes": VOC_CLASSES, "voc_pixels": "continuous"}
    scores = [
        harness.evaluate(folder / "gts" / truth, folder / "dets" / name, box=box, **options).metrics["AP50"]
        for name, box in layouts.items()
    ]
    assert scores[0] > 0.5
    assert scores == pytest.approx([scores[0]] * 4, abs=0.005)


def test_toy_set_in_three_layouts():
    folder = real_data() / "padilla/toyexample"
    for run in folder.glob("dets_*"):
        result = harness.evaluate(folder / "gts_vocpascal_format", run, "voc12", classes=VOC_CLASSES)
        assert round(100 * result.metrics["AP"], 2) == 89.58, run
