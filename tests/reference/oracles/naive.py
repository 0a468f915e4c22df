"""The VOC devkit, Detectron2's port of it and darknet, written from their rules in the plainest way.

A scene's crowds are its difficult objects. Boxes are turned back into VOC's inclusive corners and measured with "+1",
as those tools do.
"""

import itertools
import operator
from statistics import fmean

from reference.scenes import Scene, class_names
from reference.scores import Scores

GRIDS = {
    "11-point": [k * 0.1 for k in range(11)],
    "11-point-matlab": [k * 0.1 if k <= 5 else 1 - (10 - k) * 0.1 for k in range(11)],
    "101-point": [k * 0.01 for k in range(101)],
    "101-point-decimal": [k / 100 for k in range(101)],
}


def voc_scores(scene: Scene, interpolation: str, thresholds=(0.5,), **rules) -> Scores:
    """`rules` are those of `voc_outcomes`."""
    by_threshold = {
        threshold: {
            name: integrate(*curve(*outcome), interpolation) if outcome[0] else None
            for name, outcome in voc_outcomes(scene, threshold, **rules).items()
        }
        for threshold in thresholds
    }
    per_class = {
        name: None if ap is None else fmean(aps[name] for aps in by_threshold.values())
        for name, ap in by_threshold[thresholds[0]].items()
    }
    columns = {"AP": per_class} | {f"AP{round(100 * t)}": by_threshold[t] for t in (0.5, 0.75) if t in thresholds}
    means = {key: fmean(ap for ap in aps.values() if ap is not None) for key, aps in columns.items()}
    return Scores(means, {"AP": per_class})


def detectron2_scores(scene: Scene) -> Scores:
    thresholds = [k / 100 for k in range(50, 100, 5)]
    return voc_scores(scene, "11-point", thresholds, iou_test=">", through_text=True)


def darknet_scores(scene: Scene) -> Scores:
    """A class without objects scores 0 and counts in the mean."""
    aps = voc_scores(scene, "all-point", iou_test=">", difficult_competes=False).per_class["AP"]
    mean = fmean(ap or 0 for ap in aps.values())
    return Scores({"AP": mean, "AP50": mean}, {"AP": {name: ap for name, ap in aps.items() if ap is not None}})


def voc_outcomes(
    scene: Scene,
    threshold: float = 0.5,
    *,
    matching: str = "best-overall",
    iou_test: str = ">=",
    difficult_competes: bool = True,
    through_text: bool = False,
) -> dict[str, tuple[int, list[tuple[float, bool]]]]:
    """Per class: the number of counted objects, and (score, hit) for each counted detection, best first."""
    passes = {">=": operator.ge, ">": operator.gt}[iou_test]
    outcomes = {}
    for category, name in class_names(scene.truth).items():
        objects = {}
        for k, record in enumerate(scene.truth["annotations"]):
            if record["category_id"] == category:
                objects.setdefault(record["image_id"], []).append((k, _corners(record), record["iscrowd"]))
        detections = [(r["score"], _corners(r), r["image_id"]) for r in scene.results if r["category_id"] == category]
        if through_text:
            detections = [(float(f"{s:.3f}"), [float(f"{v:.1f}") for v in box], i) for s, box, i in detections]

        taken, ranked = set(), []
        for score, box, image in sorted(detections, key=lambda detection: -detection[0]):
            overlaps = [(_iou(box, corners), k, difficult) for k, corners, difficult in objects.get(image, [])]
            passing = [(iou, k, difficult) for iou, k, difficult in overlaps if passes(iou, threshold)]
            if matching == "best-free":
                passing = [(iou, k, difficult) for iou, k, difficult in passing if k not in taken]
            if not difficult_competes:
                passing = [(iou, k, difficult) for iou, k, difficult in passing if not difficult] or passing
            if not passing:
                ranked.append((score, False))
                continue
            _, best, difficult = max(passing, key=lambda pair: pair[0])  # max keeps the first of equals
            if not difficult:
                ranked.append((score, best not in taken))
                taken.add(best)
        outcomes[name] = (sum(not difficult for rows in objects.values() for _, _, difficult in rows), ranked)
    return outcomes


def curve(objects: int, ranked: list[tuple[float, bool]]) -> tuple[list[float], list[float]]:
    """Precision and recall at each rank."""
    precision, recall, hits = [], [], 0
    for rank, (_, hit) in enumerate(ranked, start=1):
        hits += hit
        precision.append(hits / rank)
        recall.append(hits / objects)
    return precision, recall


def integrate(precision: list[float], recall: list[float], method: str) -> float:
    def best_precision_from(level):
        return max((p for p, r in zip(precision, recall, strict=True) if r >= level), default=0)

    if method == "all-point":
        levels = sorted({0, *recall})
        return sum((high - low) * best_precision_from(high) for low, high in itertools.pairwise(levels))
    return fmean(best_precision_from(level) for level in GRIDS[method])


def _corners(record):
    x, y, width, height = record["bbox"]
    return [x + 1, y + 1, x + width, y + height]


def _iou(a, b):
    width = min(a[2], b[2]) - max(a[0], b[0]) + 1
    height = min(a[3], b[3]) - max(a[1], b[1]) + 1
    if width <= 0 or height <= 0:
        return 0
    areas = [(box[2] - box[0] + 1) * (box[3] - box[1] + 1) for box in (a, b)]
    return width * height / (sum(areas) - width * height)
