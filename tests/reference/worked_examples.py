"""Tiny scenes on which the protocols disagree, and the AP at IoU 0.5 that each reference tool gives for them.

One image and one class. Boxes are corners, and every tool was handed the same numbers, so under the VOC rules they are
inclusive pixels.
"""

from reference.scenes import Scene

_ROW = [(1 + 60 * k, 1, 51 + 60 * k, 51) for k in range(10)]

# name: (ordinary objects, flagged objects, detections by falling score)
_CORNERS = {
    "second-choice": ([(1, 1, 101, 101), (21, 1, 121, 101)], [], [(1, 1, 101, 101), (9, 1, 109, 101)]),
    "recall-0.7": (_ROW, [], _ROW[:7]),
    "flagged-region": (
        [(201, 1, 251, 51)],
        [(1, 1, 101, 101)],
        [(11, 11, 31, 31), (51, 51, 71, 71), (401, 1, 451, 51), (201, 1, 251, 51)],
    ),
    "threshold-edge": ([(1, 1, 10, 10)], [], [(1, 1, 10, 5)]),
}

EXAMPLES = ("second-choice", "recall-0.7", "flagged-region")
MEASURED = {
    "coco": (1, 0.693069, 0.5),
    "lvis": (1, 0.693069, 0.25),
    "voc07": (0.545455, 0.636364, 0.25),
    "voc12": (0.5, 0.7, 0.25),
    "ultralytics-8.0": (0.6225, 0.85, 0.24875),
    "ultralytics-8.4.37": (0.495, 0.695, 0.24875),
    "ultralytics-8.4.176": (0.995, 0.695, 0.24875),
    "openimages": (0.5, 0.7, 0.833333),
}
CELLS = [(protocol, *cell) for protocol, row in MEASURED.items() for cell in zip(EXAMPLES, row, strict=True)]
PRINTED = 5e-7  # the figures have six decimals


def worked_example(name: str, *, inclusive: bool = False, flag: str = "iscrowd") -> Scene:
    """The example as COCO records. `inclusive` reads the corners as VOC pixels; `flag` marks the flagged objects."""
    ordinary, flagged, detections = _CORNERS[name]
    pixel = int(inclusive)

    def record(corners):
        x1, y1, x2, y2 = corners
        return {"image_id": 1, "category_id": 1, "bbox": [x1 - pixel, y1 - pixel, x2 - x1 + pixel, y2 - y1 + pixel]}

    objects = [record(box) | {"iscrowd": 0, flag: int(box in flagged)} for box in ordinary + flagged]
    image = {"id": 1, "file_name": "000001.jpg", "width": 640, "height": 480}
    truth = {
        "images": [image | {"neg_category_ids": [], "not_exhaustive_category_ids": []}],
        "categories": [{"id": 1, "name": "thing", "frequency": "f"}],
        "annotations": [o | {"id": k + 1, "area": o["bbox"][2] * o["bbox"][3]} for k, o in enumerate(objects)],
    }
    return Scene(truth, [record(box) | {"score": (9 - k) / 10} for k, box in enumerate(detections)])
