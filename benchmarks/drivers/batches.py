"""Score a validation loop's batches of per-image arrays, from first batch to AP. Arguments: TOOL FOLDER

Only hotcoco can match batches as they come without the whole ground truth in advance, so it runs both ways. The other
peers collect the batches and score once. (ultrafast-pycocotools' per-batch `DetectionMetrics` gives no AP.)
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .peers import CocoApi, Metrics, Vernier
from .stopwatch import report, timed

Records = list[dict[str, Any]]
Batch = tuple[Records, Records]  # predictions, targets
Loop = Callable[[list[Batch], Records], Metrics]  # batches, categories

BATCH_SIZE = 16


def read_batches(folder: str) -> tuple[list[Batch], Records]:
    """As a torchvision detector and its data loader give them: float32 corners, a dictionary an image."""
    with np.load(f"{folder}/arrays.npz") as file:
        arrays = dict(file)

    def per_image(prefix: str, **extra: np.ndarray) -> Records:
        box = arrays[f"{prefix}bbox"]
        corners = np.hstack([box[:, :2], box[:, :2] + box[:, 2:]]).astype(np.float32)
        columns = {"boxes": corners, "labels": arrays[f"{prefix}category_id"], **extra}
        edges = np.searchsorted(arrays[f"{prefix}image_id"], arrays["images"][1:])
        pieces = zip(*(np.split(column, edges) for column in columns.values()), strict=True)
        return [dict(zip(columns, piece, strict=True)) for piece in pieces]

    predictions = per_image("", scores=arrays["score"].astype(np.float32))
    targets = per_image("truth_", area=arrays["truth_area"], iscrowd=arrays["truth_iscrowd"])
    for target, image in zip(targets, arrays["images"].tolist(), strict=True):
        target["image_id"] = image
    starts = range(0, len(targets), BATCH_SIZE)
    labels = np.union1d(arrays["category_id"], arrays["truth_category_id"]).tolist()
    batches = [(predictions[start : start + BATCH_SIZE], targets[start : start + BATCH_SIZE]) for start in starts]
    return batches, [{"id": label, "name": str(label)} for label in labels]


def collected(batches: list[Batch]) -> Batch:
    return [row for batch in batches for row in batch[0]], [row for batch in batches for row in batch[1]]


def column(records: Records, key: str) -> np.ndarray:
    return np.concatenate([record[key] for record in records])


def placed(records: Records, targets: Records) -> tuple[np.ndarray, np.ndarray]:
    """Each box's image id, and its x, y, width and height."""
    box = column(records, "boxes").astype(np.float64)
    box[:, 2:] -= box[:, :2]
    return np.repeat([target["image_id"] for target in targets], [len(record["labels"]) for record in records]), box


def matrix(predictions: Records, targets: Records) -> np.ndarray:
    return np.column_stack(
        [*placed(predictions, targets), column(predictions, "scores"), column(predictions, "labels")]
    )


def images(targets: Records) -> Records:
    return [{"id": target["image_id"], "width": 640, "height": 640} for target in targets]


def annotations(targets: Records) -> Records:
    columns = [*placed(targets, targets), *(column(targets, key) for key in ("labels", "area", "iscrowd"))]
    rows = zip(*(values.tolist() for values in columns), strict=True)
    return [
        {"id": number, "image_id": image, "bbox": box, "category_id": label, "area": area, "iscrowd": crowd}
        for number, (image, box, label, area, crowd) in enumerate(rows, 1)
    ]


def harness_loop() -> Loop:
    from harness import Accumulator

    def loop(batches: list[Batch], _: Records) -> Metrics:
        accumulator = Accumulator(box="xyxy")
        for predictions, targets in batches:
            accumulator.update(predictions=predictions, targets=targets)
        return accumulator.compute().metrics

    return loop


def streaming_loop() -> Loop:
    from hotcoco import StreamingEval

    peer = CocoApi("hotcoco")

    def loop(batches: list[Batch], categories: Records) -> Metrics:
        stream = StreamingEval(categories)
        for predictions, targets in batches:
            stream.update(images(targets), annotations(targets), matrix(predictions, targets))
        return peer.summarize(stream.finalize())

    return loop


def vernier_loop() -> Loop:
    from vernier.adapters import coco_inputs

    peer = Vernier()
    return lambda batches, categories: peer.score(
        *coco_inputs(*collected(batches), box_format="xyxy", categories=categories)
    )


def collecting_loop(name: str) -> Loop:
    peer = CocoApi(name)

    def loop(batches: list[Batch], categories: Records) -> Metrics:
        predictions, targets = collected(batches)
        if name == "hotcoco":
            ids, boxes = placed(targets, targets)
            flags = {key: column(targets, key) for key in ("area", "iscrowd")}
            truth = peer.load.from_arrays(images(targets), categories, ids, column(targets, "labels"), boxes, **flags)
        else:
            truth = peer.load()
            truth.dataset = {"images": images(targets), "categories": categories, "annotations": annotations(targets)}
            truth.createIndex()
        return peer.score(truth, matrix(predictions, targets))

    return loop


def main(tool: str, folder: str) -> None:
    own = {"harness": harness_loop, "hotcoco streaming": streaming_loop, "vernier": vernier_loop}
    loop = own[tool]() if tool in own else collecting_loop(tool)
    batches, categories = read_batches(folder)
    report(*timed(lambda: loop(batches, categories)))


if __name__ == "__main__":
    main(*sys.argv[1:])
