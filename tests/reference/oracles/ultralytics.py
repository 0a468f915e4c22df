"""Pinned Ultralytics releases as oracles. Their sorts are unstable: avoid ties.

Ultralytics is AGPL, so none of its code is in this repository. The few functions needed are compiled from the installed
files when a test runs, with NumPy standing in for torch.
"""

import __future__

import ast
import functools
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from reference.oracles.loading import oracle_folder
from reference.scenes import Scene, class_names
from reference.scores import Scores

RELEASES = {
    "ultralytics-8.0": "ultralytics-8.4.36",
    "ultralytics-8.4.37": "ultralytics-8.4.175",
    "ultralytics-8.4.176": "ultralytics-8.4.190",
}
_WANTED = {
    "utils/metrics.py": {
        *("box_iou", "smooth", "compute_ap", "ap_per_class", "_TRAPZ", "_AP_X"),
        *("kpt_iou", "batch_probiou", "_get_covariance_matrix"),
    },
    "engine/validator.py": {"match_predictions"},
}


def by_boxes(api, objects, results):
    return api.box_iou(_corners(objects), _corners(results))


def by_probiou(api, objects, results):
    """Its float32 is left out, so that no pair falls on the other side of a threshold by rounding."""
    return api.batch_probiou(*(_tensor([record["obb"] for record in records]) for records in (objects, results)))


def by_keypoints(sigmas, api, objects, results):
    true, found = (
        _tensor([np.reshape(own["keypoints"], (-1, 3)) for own in side], float) for side in (objects, results)
    )
    return api.kpt_iou(true, found, _tensor([0.53 * own["bbox"][2] * own["bbox"][3] for own in objects]), sigmas)


def ultralytics_scores(scene: Scene, protocol: str, measure=by_boxes) -> Scores:
    """AP, AP50, AP75, P and R from the release that stands for the protocol.

    The steps before its validator are done here: crowds and repeated labels go, and an image keeps 300 detections.
    """
    api = _functions(RELEASES[protocol])
    validator = SimpleNamespace(iouv=_tensor([k / 100 for k in range(50, 100, 5)], np.float32))
    hits, detections, targets = [], [], []
    for image in (image["id"] for image in scene.truth["images"]):
        objects = [o for o in scene.truth["annotations"] if o["image_id"] == image and not o["iscrowd"]]
        objects = list({(o["category_id"], *o["bbox"]): o for o in objects}.values())
        results = sorted((r for r in scene.results if r["image_id"] == image), key=lambda r: -r["score"])[:300]
        if objects and results:
            overlaps = measure(api, objects, results)
            hits.append(api.match_predictions(validator, _classes(results), _classes(objects), overlaps))
        else:
            hits.append(np.zeros((len(results), 10), dtype=bool))
        detections += results
        targets += objects

    scores = np.array([result["score"] for result in detections])
    _, _, precision, recall, _, ap, present, *_ = api.ap_per_class(
        np.concatenate(hits), scores, _classes(detections).numpy(), _classes(targets).numpy(), names={}
    )
    metrics = {"AP": ap, "AP50": ap[:, 0], "AP75": ap[:, 5], "P": precision, "R": recall}
    names = class_names(scene.truth)
    per_class = {
        key: dict.fromkeys(names.values()) | {names[c]: float(v) for c, v in zip(present, values, strict=True)}
        for key, values in {"AP": ap.mean(axis=1), "AP50": ap[:, 0]}.items()
    }
    return Scores({key: float(values.mean()) for key, values in metrics.items()}, per_class)


class _Tensor(np.ndarray):
    """The tensor methods that those functions call."""

    device = "cpu"

    def cpu(self):
        return self

    def numpy(self):
        return np.asarray(self)

    def float(self):
        return self.astype(np.float32)

    def unsqueeze(self, axis):
        return np.expand_dims(self, axis)

    def chunk(self, parts, axis):
        return np.split(self, parts, axis)

    def clamp_(self, lowest):
        return np.maximum(self, lowest)

    def clamp(self, lowest, highest):
        return np.clip(self, lowest, highest)

    def split(self, size, dim):
        return np.split(self, self.shape[dim] // size, dim)

    def __getattr__(self, name):
        function = {"pow": np.power, "exp": np.exp, "log": np.log, "sqrt": np.sqrt, "cos": np.cos, "sin": np.sin}.get(
            name
        )
        return functools.partial(function, self) if function else object.__getattribute__(self, name)


def _joined(tensors, dim):
    return _tensor(np.concatenate(tensors, dim))


def _tensor(values, dtype=None, device=None):
    return np.asarray(values, dtype=dtype).view(_Tensor)


def _corners(records):
    return _tensor([(x, y, x + w, y + h) for x, y, w, h in (record["bbox"] for record in records)], np.float32)


def _classes(records):
    return _tensor([record["category_id"] for record in records], int)


@functools.cache
def _functions(release):
    namespace = {
        "np": np,
        "Path": Path,
        "torch": SimpleNamespace(
            tensor=_tensor, from_numpy=_tensor, cat=_joined, bool=bool, min=np.minimum, max=np.maximum
        ),
        "checks": SimpleNamespace(check_version=lambda *_: hasattr(np, "trapezoid")),  # asked only "is NumPy 2?"
    }
    for file, wanted in _WANTED.items():
        path = oracle_folder(release) / "ultralytics" / file
        nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if _defined_name(node) in wanted]
        module = ast.Module(nodes, type_ignores=[])
        exec(compile(module, path, "exec", flags=__future__.annotations.compiler_flag), namespace)
    return SimpleNamespace(**namespace)


def _defined_name(node):
    if isinstance(node, ast.Assign):
        return getattr(node.targets[0], "id", None)
    return node.name if isinstance(node, ast.FunctionDef) else None
