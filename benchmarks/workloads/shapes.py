"""The proportions of each workload. The runner reads them too, so this module must not import NumPy."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Shape:
    images: int
    classes: int
    objects: float  # per image, on average
    detections: int  # per image
    form: Literal["boxes", "reordered", "masks", "keypoints", "lvis", "folders", "rotated"] = "boxes"
    polygons: bool = False  # COCO's own ground truth spends most of its bytes on them
    packed: bool = False  # many objects of one size in every image, as on a shop shelf
    crowds: float = 0.012
    zoom: int = 1  # The pictures are so many times as large, and the objects are not.
    benchmark: str | None = None  # whose own files are written too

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
    # These have the sizes of the validation sets.
    "dota": Shape(450, 15, 64.4, 1_111, form="rotated", crowds=0, zoom=4, benchmark="dota"),
    "citypersons": Shape(500, 1, 11.6, 300, zoom=3, benchmark="citypersons"),
    "crowdhuman": Shape(4_370, 1, 29.2, 100, zoom=2, benchmark="crowdhuman"),
    "widerface": Shape(3_226, 1, 12.3, 100, zoom=2, benchmark="widerface"),
    "kitti": Shape(3_769, 8, 6.9, 50, zoom=2, crowds=0.2, benchmark="kitti"),
    "visdrone": Shape(548, 10, 73.3, 500, zoom=2, crowds=0.035, benchmark="visdrone"),
}
