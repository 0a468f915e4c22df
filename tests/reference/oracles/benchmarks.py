"""The benchmarks' published evaluators as oracles. Each gives the metrics of a scene under our names."""

import contextlib
import functools
import importlib
import importlib.util
import io
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from reference import benchmark_scenes as scenes
from reference.oracles.loading import oracle_folder

FALSE_PER_IMAGE = [0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1]
SET_UPS = {
    "MR": ((50, 1e10), (0.65, 1e10)),
    "MR_small": ((50, 75), (0.65, 1e10)),
    "MR_heavy": ((50, 1e10), (0.2, 0.65)),
    "MR_all": ((20, 1e10), (0.2, 1e10)),
    "MR_heavy_from_0": ((50, 1e10), (0, 0.65)),
    "MR_partial": ((50, 1e10), (0.65, 0.9)),
    "MR_bare": ((50, 1e10), (0.9, 1e10)),
}


def imported(oracle, module):
    """A module of a tool that needs no stand-ins."""
    with mock.patch.object(sys, "path", [str(oracle_folder(oracle)), *sys.path]):
        return importlib.import_module(module)


def _from_file(oracle, path, package=None, **stand_ins):
    """One file of a tool, with the modules that it imports replaced. In their names, `__` stands for a dot."""
    name = f"{package}.oracle" if package else "oracle"
    spec = importlib.util.spec_from_file_location(name, oracle_folder(oracle) / oracle / path)
    module, names = (
        importlib.util.module_from_spec(spec),
        {key.replace("__", "."): own for key, own in stand_ins.items()},
    )
    sys.modules.update(names)
    try:
        spec.loader.exec_module(module)
    finally:
        for key in names:
            del sys.modules[key]
    return module


def dota_devkit(truth, predictions, names):
    """Each class's AP, from the files themselves."""
    evaluate = imported("dotadevkit", "dotadevkit.evaluate.task1").voc_eval
    listing = truth.parent / "images.list"
    listing.write_text("\n".join(sorted(path.stem for path in truth.iterdir())))
    paths = f"{predictions}/Task1_{{:s}}.txt", f"{truth}/{{:s}}.txt", listing
    with contextlib.redirect_stdout(io.StringIO()):
        return {name: evaluate(*paths, name, ovthresh=0.5, use_07_metric=True)[2] for name in names}


@functools.cache
def _mmeval():
    class Base:
        def __init__(self, **_):
            self._results, self.dataset_meta, self.logger = [], None, mock.Mock()

    imported("opencv", "cv2")
    rotated = _from_file("mmeval", "metrics/utils/bbox_overlaps_rotated.py")
    voc = _from_file(
        "mmeval",
        "metrics/voc_map.py",
        mmeval__core__base_metric=SimpleNamespace(BaseMetric=Base),
        mmeval__metrics__utils=mock.MagicMock(),
        mmeval__utils=mock.MagicMock(),
    )
    stand_ins = {"metrics__voc_map": voc, "metrics__utils__bbox_overlaps_rotated": rotated}
    return _from_file("mmeval", "metrics/dota_map.py", "metrics", **stand_ins).DOTAMeanAP


def mmrotate(scene, names, outline):
    """The labels are fitted by OpenCV, as MMRotate fits them."""
    metric, cv2 = _mmeval()(num_classes=len(names), nproc=1), imported("opencv", "cv2")

    def fitted(row):
        centre, size, degrees = cv2.minAreaRect(outline(row).astype(np.float32))
        return [*centre, *size, np.radians(degrees)]

    def columns(rows, numbers):
        labels = np.array([names.index(row.name) for row in rows], int)
        return {"bboxes": np.array(list(map(numbers, rows))).reshape(-1, 5), "labels": labels}

    for image in scene:
        found = columns(image.detections, scenes.five_numbers) | {
            "scores": np.array([r.score for r in image.detections])
        }
        none = {"bboxes_ignore": np.zeros((0, 5)), "labels_ignore": np.zeros(0, int)}
        metric.add([found], [columns(image.objects, fitted) | none])
    return metric.compute_metric(metric._results)["mAP"]


def _coco(records):
    coco = COCO()
    coco.dataset = records
    coco.createIndex()
    return coco


def citypersons(scene):
    """pycocotools matches, with the ignored objects as crowds, and the curve is read off its records."""
    truth, results = scenes.as_citypersons(scene)

    def miss_rate(height, visible):
        def is_ignored(own):
            return own["ignore"] or not (
                height[0] <= own["height"] <= height[1] and visible[0] <= own["vis_ratio"] <= visible[1]
            )

        objects = [own | {"iscrowd": int(is_ignored(own))} for own in truth["annotations"]]
        kept = [dict(own) for own in results if height[0] / 1.25 <= own["bbox"][3] < height[1] * 1.25]
        true = _coco(truth | {"info": {}, "annotations": objects})
        run = COCOeval(true, true.loadRes(kept), "bbox")
        run.params.iouThrs, run.params.maxDets, run.params.areaRng = np.array([0.5]), [1000], [[0, 1e10]]
        run.evaluate()
        records = list(filter(None, run.evalImgs))
        score, match, ignored = (
            np.hstack([own[key] for own in records]).ravel() for key in ("dtScores", "dtMatches", "dtIgnore")
        )
        is_hit = (match > 0)[ignored == 0][np.argsort(-score[ignored == 0], kind="stable")]
        missed = 1 - np.cumsum(is_hit) / sum(not own["iscrowd"] for own in objects)
        rates = np.cumsum(~is_hit) / len(scene)
        return np.prod([np.append(1, missed[rates <= most])[-1] for most in FALSE_PER_IMAGE]) ** (1 / 9)

    with contextlib.redirect_stdout(io.StringIO()):
        return {name: miss_rate(*ranges) for name, ranges in SET_UPS.items()}


@functools.cache
def _crowdhuman():
    registry = SimpleNamespace(METRICS=SimpleNamespace(register_module=lambda: lambda kind: kind))
    unused = ("mmengine__fileio", "mmengine__logging")
    return _from_file(
        "mmdet",
        "evaluation/metrics/crowdhuman_metric.py",
        mmengine__evaluator=SimpleNamespace(BaseMetric=object),
        mmdet__registry=registry,
        mmdet__evaluation__functional__bbox_overlaps=_from_file("mmdet", "evaluation/functional/bbox_overlaps.py"),
        **{name: mock.MagicMock() for name in unused},
    )


def crowdhuman(scene):
    module, samples = _crowdhuman(), {}
    for true, found in zip(*scenes.as_odgt(scene), strict=True):
        # It cannot load an image without boxes, so each has an ignored one in its last pixel.
        true["gtboxes"].append({"tag": "mask", "fbox": [399, 299, 1, 1], "hbox": [0, 0, 1, 1]})
        sample = samples[true["ID"]] = module.Image(0)
        sample.load(true, "box", None, module.PERSON_CLASSES, True)
        sample.load(found, "box", None, module.PERSON_CLASSES, False)
        sample.clip_all_boader()
    settings = SimpleNamespace(compare_matching_method=None, iou_thres=0.5, mr_ref="CALTECH_-2")
    metric = module.CrowdHumanMetric
    counted = sum(sample.gt_num - sample.ign_num for sample in samples.values())
    arguments = metric.compare(settings, samples), counted, len(samples)
    return {"AP": metric.eval_ap(*arguments), "MR": metric.eval_mr(settings, *arguments)}


@functools.cache
def _kitti():
    numba = SimpleNamespace(jit=lambda function=None, **_: function or (lambda own: own))
    return _from_file("mmdet3d", "evaluation/functional/kitti_utils/eval.py", numba=numba)


def kitti_precisions(scene):
    """By class (Car, Pedestrian, Cyclist), level and slot."""

    def columns(rows):
        truncated, occluded = np.array(list(map(scenes.truncation_and_occlusion, rows))).reshape(-1, 2).T
        return {
            "name": np.array([row.name for row in rows]),
            "bbox": np.array(list(map(scenes.far_corners, rows)), float).reshape(-1, 4),
            "score": np.array([row.score for row in rows]),
            **{"truncated": truncated, "occluded": occluded, "alpha": np.zeros(len(rows))},
        }

    true = [columns(image.objects) for image in scene]
    found = [columns([row for row in image.detections if row.name != "DontCare"]) for image in scene]
    thresholds = np.array([[[0.7, 0.5, 0.5]]])
    with mock.patch("gc.collect"):
        return _kitti().eval_class(true, found, [0, 1, 2], [0, 1, 2], 0, thresholds)["precision"][:, :, 0]


def kitti(scene):
    means = kitti_precisions(scene)[:, :, 1:].mean(axis=(0, 2))
    return dict(zip(("AP_easy", "AP_moderate", "AP_hard"), means, strict=True))


def boundary(truth, results):
    api = imported("faster-coco-eval", "faster_coco_eval")
    true = api.COCO(truth)
    run = api.COCOeval_faster(true, true.loadRes(results), "boundary", boundary_cpu_count=1)
    run.evaluate()
    run.accumulate()
    run.summarize()
    names = "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl".split()
    return {name: None if value == -1 else value for name, value in zip(names, run.stats, strict=False)}
