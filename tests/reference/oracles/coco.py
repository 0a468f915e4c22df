"""pycocotools as an oracle for boxes, masks and keypoints."""

import contextlib
import copy
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from reference.scenes import Scene, class_names
from reference.scores import Scores

BOX_SUMMARY = ["AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"]
KEYPOINT_SUMMARY = ["AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl"]


def coco_scores(scene: Scene, kind: str = "bbox", **params) -> Scores:
    """The summary and per-class AP. `params` are set on `COCOeval.params`."""
    run = _run(scene, kind, params)
    if params.keys() & {"iouThrs", "maxDets"}:
        metrics = _summary_from_cells(run)
    else:
        with contextlib.redirect_stdout(io.StringIO()):
            run.summarize()
        keys = KEYPOINT_SUMMARY if kind == "keypoints" else BOX_SUMMARY
        metrics = {key: None if value == -1 else float(value) for key, value in zip(keys, run.stats, strict=True)}
    if not run.params.useCats:
        return Scores(metrics, {})
    names = [class_names(scene.truth)[category] for category in run.params.catIds]
    return Scores(metrics, per_class_ap(run.eval["precision"][..., 0, -1], run.params.iouThrs, names))


def coco_outcomes(scene: Scene) -> dict[str, tuple[int, list[tuple[float, bool]]]]:
    """Per class, at IoU 0.5: the number of counted objects, and (score, hit) for each counted detection."""
    run = _run(scene, "bbox", {"iouThrs": np.array([0.5]), "areaRng": [[0, 1e10]], "areaRngLbl": ["all"]})
    outcomes = {}
    for category, name in class_names(scene.truth).items():
        cells = [cell for cell in run.evalImgs if cell and cell["category_id"] == category]
        detections = [
            (score, bool(match))
            for cell in cells
            for score, match, ignored in zip(cell["dtScores"], cell["dtMatches"][0], cell["dtIgnore"][0], strict=True)
            if not ignored
        ]
        outcomes[name] = (sum(int((cell["gtIgnore"] == 0).sum()) for cell in cells), detections)
    return outcomes


def per_class_ap(precision, thresholds, names):
    """AP and AP50 by class name, from an array of threshold x recall x class that holds -1 where undefined."""
    columns = {"AP": precision}
    if 0.5 in thresholds:
        columns["AP50"] = precision[thresholds == 0.5]
    return {key: {name: _mean(cells[..., k]) for k, name in enumerate(names)} for key, cells in columns.items()}


def _run(scene, kind, params):
    truth, results = copy.deepcopy(scene)  # pycocotools writes into both
    with contextlib.redirect_stdout(io.StringIO()):
        objects = COCO()
        objects.dataset = {"info": {}, **truth}
        objects.createIndex()
        run = COCOeval(objects, objects.loadRes(results), kind)
        for name, value in params.items():
            getattr(run.params, name)  # a misspelt name would otherwise be accepted and do nothing
            setattr(run.params, name, value)
        run.evaluate()
        run.accumulate()
    return run


def _summary_from_cells(run):
    """`summarize` insists on a cap of 100 and on the usual thresholds, so take the same means from its arrays."""
    precision, recall = run.eval["precision"][..., -1], run.eval["recall"]
    metrics = {"AP": _mean(precision[..., 0])}
    for band, letter in enumerate("sml", start=1):
        metrics[f"AP{letter}"] = _mean(precision[..., band])
        metrics[f"AR{letter}"] = _mean(recall[..., band, -1])
    for k, cap in enumerate(run.params.maxDets):
        metrics[f"AR{cap}"] = _mean(recall[..., 0, k])
    for k, threshold in enumerate(run.params.iouThrs):
        if threshold in (0.5, 0.75):
            metrics[f"AP{round(100 * threshold)}"] = _mean(precision[k, ..., 0])
    return metrics


def _mean(cells):
    defined = cells[cells > -1]
    return float(defined.mean()) if defined.size else None
