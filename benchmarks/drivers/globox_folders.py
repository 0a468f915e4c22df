"""Score VOC or YOLO folders with globox. Arguments: voc|yolo FOLDER MODEL...

It is asked for AP, AP50 and AP75 only. The other nine numbers would take it five times as many passes again.
"""

import json
import sys
from pathlib import Path

from globox import Annotation, AnnotationSet, BoundingBox, COCOEvaluator


def voc_box(label: str, corners: tuple[float, ...], score: float | None = None) -> BoundingBox:
    """globox takes corners as continuous, and VOC's are 1-based and inclusive."""
    xmin, ymin, xmax, ymax = corners
    return BoundingBox(label=label, xmin=xmin - 1, ymin=ymin - 1, xmax=xmax, ymax=ymax, confidence=score)


def read_xml(folder: Path) -> AnnotationSet:
    truth = AnnotationSet.from_pascal_voc(folder)
    for image in truth:
        image.boxes = [voc_box(box.label, box.ltrb) for box in image.boxes]
    return truth


def read_comp4(folder: Path) -> AnnotationSet:
    """globox has no reader for these."""
    boxes: dict[str, list[BoundingBox]] = {}
    for path in folder.iterdir():
        label = path.stem.rpartition("_")[2]
        for line in path.read_text(encoding="utf-8").splitlines():
            stem, score, *corners = line.split()
            boxes.setdefault(stem, []).append(voc_box(label, tuple(map(float, corners)), float(score)))
    return AnnotationSet(Annotation(f"{stem}.jpg", boxes=found) for stem, found in boxes.items())


def main(layout: str, root: str, *models: str) -> None:
    def read_yolo(folder: Path) -> AnnotationSet:
        return AnnotationSet.from_yolo_v5(folder, image_folder=Path(root, "images", "val"))

    truth = read_xml(Path(root, "Annotations")) if layout == "voc" else read_yolo(Path(root, "labels", "val"))
    read = read_comp4 if layout == "voc" else read_yolo
    scores = []
    for model in models:
        run = COCOEvaluator(ground_truths=truth, predictions=read(Path(model)))
        scores.append({"AP": run.ap(), "AP50": run.ap_50(), "AP75": run.ap_75()})
    print(json.dumps({"scores": scores}))


if __name__ == "__main__":
    main(*sys.argv[1:])
