"""effdet's port of TensorFlow's Open Images challenge evaluator as an oracle. Its sorts are unstable: avoid ties."""

import math
import warnings

import numpy as np
from reference.oracles.loading import load
from reference.scenes import Scene, class_names
from reference.scores import Scores


def openimages_scores(scene: Scene, labels: dict[int, list[int]] | None = None) -> Scores:
    """Crowds are group-of boxes. `labels` gives, by image id, the categories with an image-level label of any sign."""
    api = load("effdet.evaluation.detection_evaluator")
    names = class_names(scene.truth)
    number = {category: k for k, category in enumerate(names, start=1)}
    evaluator = api.OpenImagesChallengeEvaluator([{"id": number[c], "name": name} for c, name in names.items()])

    def columns(records):
        boxes = [(y, x, y + h, x + w) for x, y, w, h in (record["bbox"] for record in records)]
        return {
            "bbox": np.array(boxes, dtype=float).reshape(-1, 4),
            "cls": np.array([number[record["category_id"]] for record in records], dtype=int),
        }

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # it divides by zero for classes without objects
        for image in (image["id"] for image in scene.truth["images"]):
            objects = [o for o in scene.truth["annotations"] if o["image_id"] == image]
            results = [r for r in scene.results if r["image_id"] == image]
            groups = np.array([o["iscrowd"] for o in objects], dtype=bool)
            verified = np.array([number[category] for category in (labels or {}).get(image, [])], dtype=int)
            scores = np.array([r["score"] for r in results], dtype=float)
            evaluator.add_single_ground_truth_image_info(
                image, columns(objects) | {"group_of": groups, "img_cls": verified}
            )
            evaluator.add_single_detected_image_info(image, columns(results) | {"score": scores})
        found = evaluator.evaluate()

    mean = float(found["OpenImagesDetectionChallenge_Precision/mAP@0.5IOU"])
    by_class = {n: found[f"OpenImagesDetectionChallenge_PerformanceByCategory/AP@0.5IOU/{n}"] for n in names.values()}
    defined = {name: None if math.isnan(ap) else float(ap) for name, ap in by_class.items()}
    return Scores({"AP": mean, "AP50": mean}, {"AP": defined})
