"""Score predictions held as arrays against a ground truth that is already loaded. Arguments: TOOL FOLDER"""

import sys

import numpy as np

from .peers import scorer
from .stopwatch import report, timed


def main(tool: str, folder: str) -> None:
    with np.load(f"{folder}/arrays.npz") as arrays:
        images, classes, boxes, scores = (arrays[key] for key in ("image_id", "category_id", "bbox", "score"))
    if tool == "harness":
        from harness import evaluate, from_arrays, load

        truth = load(f"{folder}/truth.json")
        columns = {"images": images, "classes": classes, "boxes": boxes, "scores": scores}
        report(*timed(lambda: evaluate(truth, from_arrays(**columns)).metrics))
    else:
        peer = scorer(tool)
        truth = peer.load(f"{folder}/truth.json")
        # The peers take one matrix. They get it ready-made, and don't hold the columns as well.
        matrix = np.column_stack([images, boxes, scores, classes])
        del images, classes, boxes, scores
        report(*timed(lambda: peer.score(truth, matrix)))


if __name__ == "__main__":
    main(*sys.argv[1:])
