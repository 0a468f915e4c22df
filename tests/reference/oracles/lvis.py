"""The `lvis` package as an oracle for LVIS and its fixed AP."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from reference.oracles.coco import per_class_ap
from reference.oracles.loading import load
from reference.scenes import Scene, class_names
from reference.scores import Scores


def lvis_scores(scene: Scene, kind: str = "bbox", *, per_image: int = 300, per_class: int | None = None) -> Scores:
    """The summary and per-class AP. With `per_class` it is fixed AP: that cap replaces the one per image."""
    api = load("lvis.eval")
    results = scene.results if per_class is None else _best_of_each_class(scene.results, per_class)
    with tempfile.TemporaryDirectory() as folder:
        truth_file, results_file = Path(folder, "truth.json"), Path(folder, "results.json")
        truth_file.write_text(json.dumps(scene.truth))
        results_file.write_text(json.dumps(results))
        truth = api.LVIS(str(truth_file))
        found = api.LVISResults(truth, str(results_file), max_dets=per_image if per_class is None else -1)
    run = api.LVISEval(truth, found, kind)
    run.run()

    # The package labels recall "@300" whatever the cap was.
    renamed = {"AR@300": f"AR{per_image}" if per_class is None else "AR"}
    metrics = {
        renamed.get(key, key.removesuffix("@300")): None if value == -1 else float(value)
        for key, value in run.results.items()
    }
    names = class_names(scene.truth).values()
    return Scores(metrics, per_class_ap(run.eval["precision"][..., 0], run.params.iou_thrs, names))


def _best_of_each_class(results, cap):
    seen, kept = Counter(), []
    for result in sorted(results, key=lambda result: -result["score"]):
        seen[result["category_id"]] += 1
        if seen[result["category_id"]] <= cap:
            kept.append(result)
    return kept
