"""Score with one peer, each by its fastest documented route."""

import importlib
import os
from typing import Any

Metrics = dict[str, float]

MODULES = {
    "ultrafast-pycocotools": "ultrafast_pycocotools",
    "hotcoco": "hotcoco",
    "faster-coco-eval": "faster_coco_eval",
}
IOU_TYPES = {
    "coco": "bbox",
    "lvis": "bbox",
    "coco-masks": "segm",
    "coco-keypoints": "keypoints",
    "rotated": "obb",
    "boundary": "boundary",
}


def named(stats: Any, protocol: str, cap: int) -> Metrics:
    """Name a peer's positional summary as the harness does."""
    if protocol == "coco-keypoints":
        names = "AP AP50 AP75 APm APl AR AR50 AR75 ARm ARl"
    elif protocol == "lvis":
        names = "AP AP50 AP75 APs APm APl APr APc APf AR300 ARs ARm ARl"
    else:
        names = f"AP AP50 AP75 APs APm APl AR1 AR10 AR{cap} ARs ARm ARl"
    return {name: float(value) for name, value in zip(names.split(), stats, strict=False)}


class CocoApi:
    """pycocotools, or a peer with its interface."""

    def __init__(self, peer: str, protocol: str = "coco", cap: int = 100) -> None:
        self.peer, self.protocol, self.cap = peer, protocol, cap
        if peer == "pycocotools":
            self.load = importlib.import_module("pycocotools.coco").COCO
            self.evaluator = importlib.import_module("pycocotools.cocoeval").COCOeval
        else:
            module = importlib.import_module(MODULES[peer])
            self.load = module.COCO
            self.evaluator = module.COCOeval_faster if peer == "faster-coco-eval" else module.COCOeval

    def match(self, truth: Any, results: Any) -> Any:
        """`results` is a path, or an array of image, x, y, width, height, score, class."""
        options = {"lvis_style": True} if self.protocol == "lvis" else {}
        run = self.evaluator(truth, truth.loadRes(results), IOU_TYPES[self.protocol], **options)
        if self.cap != 100:
            run.params.maxDets = [1, 10, self.cap]
        if self.protocol == "lvis" and self.peer == "faster-coco-eval":
            run.params.maxDets = [300]
        run.evaluate()
        return run

    def summarize(self, run: Any) -> Metrics:
        run.accumulate()
        run.summarize()
        metrics = named(run.stats, self.protocol, self.cap)
        if self.protocol == "lvis" and self.peer == "faster-coco-eval":
            metrics = {name: run.stats_as_dict[key] for name, key in (("AP", "AP_all"), ("AP50", "AP_50"))}
        if metrics["AP"] == -1:  # pycocotools looks for a cap of 100 there, and its faithful copies do too
            precision = run.eval["precision"][:, :, :, 0, -1]
            metrics["AP"] = float(precision[precision > -1].mean())
        return metrics

    def score(self, truth: Any, results: Any) -> Metrics:
        return self.summarize(self.match(truth, results))


class Vernier:
    """Its native interface, on every core: the pycocotools shim is slower, and the default is one thread."""

    def __init__(self, protocol: str = "coco", cap: int = 100) -> None:
        self.api = importlib.import_module("vernier.instance")
        self.protocol, self.cap = protocol, cap
        self.threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

    def load(self, path: str) -> Any:
        dataset = self.api.CocoDataset
        with open(path, "rb") as file:
            return (dataset.from_lvis_json if self.protocol == "lvis" else dataset.from_json)(file.read())

    def score(self, truth: Any, results: Any) -> Metrics:
        if isinstance(results, str):
            with open(results, "rb") as file:
                results = file.read()
        if self.protocol == "lvis":
            grid = self.api.evaluate_bbox_grid(
                truth, results, parity_mode="strict", max_dets_per_image=300, use_cats=True, num_threads=self.threads
            )
            return named(grid.accumulate([300]).summarize_lvis(truth, [300]).stats, self.protocol, self.cap)
        kind = {
            "coco": self.api.Bbox,
            "coco-masks": self.api.Segm,
            "coco-keypoints": self.api.Keypoints,
            "boundary": self.api.Boundary,
        }
        # Strict mode copies pycocotools' AP of -1 under another cap.
        options = {"parity_mode": "strict"} if self.cap == 100 else {"max_dets": (1, 10, self.cap)}
        evaluator = self.api.Evaluator(iou=kind[self.protocol](), **options)
        return named(evaluator.evaluate(truth, results, num_threads=self.threads).stats, self.protocol, self.cap)


def scorer(peer: str, protocol: str = "coco", cap: int = 100) -> CocoApi | Vernier:
    return Vernier(protocol, cap) if peer == "vernier" else CocoApi(peer, protocol, cap)
