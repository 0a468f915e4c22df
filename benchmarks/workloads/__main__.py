"""Write one synthetic workload: `truth.json` and `model0.json`, `model1.json`..."""

import argparse
from pathlib import Path

import numpy as np

from . import coco, folders, outlines, own_files, scenes
from .shapes import COCO, SHAPES, Shape


def write_arrays(path: Path, truth: scenes.Truth, found: scenes.Detections) -> None:
    """The first model and its ground truth for the in-memory rows, so that no JSON parser swells their memory."""
    objects = coco.annotations(truth, polygons=True)
    columns = {f"truth_{key}": objects[key][1] for key in ("image_id", "category_id", "bbox", "area", "iscrowd")}
    columns |= {key: column for key, (_, column) in coco.results(truth, found).items()}
    np.savez(path, images=truth.ids, **columns)


def write(folder: Path, shape: Shape, seed: int, models: int, arrays: bool) -> None:
    # A stream each, so that a model is the same however many are asked for.
    rng, *model_rngs = np.random.default_rng(seed).spawn(1 + models)
    truth = scenes.draw_truth(rng, shape)
    if shape.form == "folders":
        truth = folders.in_whole_pixels(truth)
        runs = [scenes.draw_detections(stream, truth, shape, model) for model, stream in enumerate(model_rngs)]
        folders.write_voc(folder / "voc", truth, runs)
        folders.write_yolo(folder / "yolo", truth, runs)
        return

    header = coco.federated_header(rng, truth) if shape.form == "lvis" else coco.header(truth)
    objects = coco.annotations(truth, shape.polygons)
    if shape.form == "lvis":
        del objects["iscrowd"]
    if shape.form == "keypoints":
        joints = outlines.joints_in(rng, truth.box)
        labelled = outlines.label_joints(rng, truth, joints)
        objects["num_keypoints"] = ("@", np.count_nonzero(labelled[:, :, 2], axis=1))
        objects["keypoints"] = ("[@]", labelled.reshape(len(labelled), -1))
    if shape.form == "rotated":
        turned = outlines.turned(truth.box, rng.uniform(-np.pi / 2, np.pi / 2, len(truth.box)).round(4))
        objects |= outlines.rotated_fields(turned)
    coco.write_truth(folder / "truth.json", header, objects)

    for model, stream in enumerate(model_rngs):
        found = scenes.draw_detections(stream, truth, shape, model)
        fields = coco.results(truth, found)
        if shape.form == "masks":
            fields["segmentation"] = ("@", outlines.run_lengths(truth, found))
        if shape.form == "keypoints":
            guess = scenes.as_exported(outlines.guess_joints(stream, found, joints), model, decimals=3)
            fields["keypoints"] = ("[@]", guess.reshape(len(guess), -1))
        if shape.form == "rotated":
            guess = scenes.as_exported(outlines.guess_rotations(stream, found, turned), model, decimals=3)
            fields |= outlines.rotated_fields(guess)
        coco.write_results(folder / f"model{model}.json", fields)
        if shape.form == "rotated" and model == 0:
            own_files.write_dota(folder / "own", truth, found, outlines.corners(turned), outlines.corners(guess))
        elif shape.benchmark and model == 0:
            own_files.WRITERS[shape.benchmark](folders.made(folder / "own"), truth, found, stream)
        if arrays and model == 0:
            write_arrays(folder / "arrays.npz", truth, found)

    if shape.form == "reordered":
        for name in ["truth", *(f"model{model}" for model in range(models))]:
            coco.reorder(folder / f"{name}.json")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workloads", description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of images")
    args = parser.parse_args()
    shape = SHAPES[args.shape]
    args.folder.mkdir(parents=True, exist_ok=True)
    write(args.folder, shape.scaled(args.scale), args.seed, args.models, arrays=shape is COCO)


if __name__ == "__main__":
    main()
