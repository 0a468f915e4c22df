"""Scenes as harness tables, for what a COCO dict cannot say."""

import numpy as np
from reference.scenes import Scene, class_names

import harness


def as_tables(scene: Scene, flag: str = "crowd"):
    """Ground truth and predictions, with images by stem and classes by name.

    `flag` is what the scene's crowds become: "crowd" or "difficult".
    """
    names = class_names(scene.truth)
    stems = {image["id"]: image["file_name"].removesuffix(".jpg") for image in scene.truth["images"]}

    def table(records, **columns):
        return harness.from_arrays(
            images=[stems[record["image_id"]] for record in records],
            classes=[names[record["category_id"]] for record in records],
            boxes=np.array([record["bbox"] for record in records], dtype=float).reshape(-1, 4),
            all_images=list(stems.values()),
            all_classes=list(names.values()),
            **{name: np.array(values) for name, values in columns.items()},
        )

    objects = scene.truth["annotations"]
    truth = table(objects, area=[float(o["area"]) for o in objects], **{flag: [bool(o["iscrowd"]) for o in objects]})
    return truth, table(scene.results, scores=[result["score"] for result in scene.results])
