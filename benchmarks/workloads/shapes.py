"""The proportions of each workload. The runner reads them too, so this module must not import NumPy."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Shape:
    images: int
    classes: int
    objects: float  # per image, on average
    detections: int  # per image
    form: Literal["boxes", "reordered", "masks", "keypoints", "lvis", "folders"] = "boxes"
    polygons: bool = False  # COCO's own ground truth spends most of its bytes on them
    packed: bool = False  # many objects of one size in every image, as on a shop shelf
    crowds: float = 0.012

    def scaled(self, factor: float) -> Shape:
        return replace(self, images=max(20, round(self.images * factor)))


COCO = Shape(5_000, 80, 7.3, 100, polygons=True)

SHAPES = {
    "small": Shape(200, 12, 5.0, 20),
    "coco": COCO,
    "coco-10x": COCO.scaled(10),
    "coco-reordered": replace(COCO, form="reordered"),
    "dense": Shape(2_900, 1, 147.0, 300, packed=True),
    "o365": Shape(80_000, 365, 15.5, 50),
    # No flagged objects: YOLO labels can't hold them, and every format must give the same score.
    "voc": Shape(4_952, 20, 3.0, 40, form="folders", crowds=0),
    "lvis": Shape(20_000, 1_203, 12.3, 300, form="lvis", polygons=True, crowds=0),
    "keypoints": Shape(5_000, 1, 2.2, 20, form="keypoints", polygons=True),
    "masks": replace(COCO, form="masks"),
}
