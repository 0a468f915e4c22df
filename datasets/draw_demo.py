"""Draw the synthetic demo set: `python datasets/draw_demo.py` rewrites `datasets/demo/`.

One ground truth is written as COCO, VOC and YOLO. Three made-up models are written in one format each. No object is
flagged and no two scores of a model are equal, so every pairing of formats scores the same.
"""

import shutil
from pathlib import Path

import numpy as np
from demo_parts import detectors, painting, scenes, writers

SEED = 7


def main() -> None:
    folder = Path(__file__).with_name("demo")
    shutil.rmtree(folder, ignore_errors=True)
    layout, paint, *streams = np.random.default_rng(SEED).spawn(5)
    pictures = scenes.compose(layout)

    images = folder / "images" / "val"
    images.mkdir(parents=True)
    for scene in pictures:
        painting.paint(paint, scene).save(images / scene.file_name, quality=88, optimize=True, subsampling=0)
    writers.coco_truth(folder / "coco.json", pictures)
    writers.voc_truth(folder / "voc" / "Annotations", pictures)
    writers.yolo_truth(folder, pictures)

    models = [
        (detectors.LARGE, writers.coco_results, "large.json"),
        (detectors.MEDIUM, writers.voc_results, "medium"),
        (detectors.SMALL, writers.yolo_results, "small"),
    ]
    for rng, (detector, write, name) in zip(streams, models, strict=True):
        write(folder / "predictions" / name, detectors.detect(rng, detector, pictures))


if __name__ == "__main__":
    main()
