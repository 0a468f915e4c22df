"""tidecv as an oracle for error types."""

from typing import NamedTuple

from reference.oracles.loading import load
from reference.scenes import Scene


class Errors(NamedTuple):
    """AP at IoU 0.5, and each error type's count and cost. AP and costs are fractions."""

    ap50: float
    counts: dict[str, int]
    costs: dict[str, float]


def tide_errors(scene: Scene) -> Errors:
    api = load("tidecv.quantify", stubs=("cv2", "matplotlib", "matplotlib.pyplot", "tidecv.plotting"))
    truth, predictions = api.Data("truth"), api.Data("predictions")
    for image in scene.truth["images"]:
        truth.add_image(image["id"], image["file_name"])  # it never visits an image that the ground truth lacks
    for record in scene.truth["annotations"]:
        add = truth.add_ignore_region if record["iscrowd"] else truth.add_ground_truth
        add(record["image_id"], record["category_id"], box=record["bbox"])
    for record in scene.results:
        predictions.add_detection(record["image_id"], record["category_id"], record["score"], box=record["bbox"])
    run = api.TIDE().evaluate(truth, predictions)
    return Errors(
        run.ap / 100,
        {kind.short_name: count for kind, count in run.count_errors().items()},
        {kind.short_name: cost / 100 for kind, cost in run.fix_main_errors().items()},
    )
