"""Write a workload in a benchmark's own files, as `truth` and `model0`. Its crowds become whatever is ignored there."""

import json
from pathlib import Path

import numpy as np
from scipy.io import savemat

from . import coco, text
from .folders import blank_picture, made, stems
from .scenes import Boxes, Detections, Truth

KITTI_TYPES = np.array("Car Pedestrian Van Cyclist Truck Misc Tram Person_sitting".split())
EVENTS = 61  # WIDER FACE has so many folders.


def write_by_image(folder: Path, truth: Truth, boxes: Boxes, rows: object) -> None:
    for stem, body in zip(stems(truth), text.grouped(rows, boxes.image, len(truth.ids)), strict=True):
        (made(folder) / f"{stem}.txt").write_bytes(body)


def by_image(truth: Truth, boxes: Boxes, values: np.ndarray) -> list[np.ndarray]:
    return np.split(values, np.searchsorted(boxes.image, np.arange(1, len(truth.ids))))


def write_dota(folder: Path, truth: Truth, found: Detections, true_corners: np.ndarray, corners: np.ndarray) -> None:
    names = np.array(truth.names)
    labels = text.fill("@ @ 0\r\n", true_corners.reshape(-1, 8).round(), names[truth.label], separator=" ")
    write_by_image(folder / "truth", truth, truth, labels)
    columns = np.array(stems(truth))[found.image], found.score.round(12), corners.reshape(-1, 8).round(1)
    for name, body in zip(
        names, text.grouped(text.fill("@ @ @\n", *columns, separator=" "), found.label, len(names)), strict=True
    ):
        (made(folder / "model0") / f"Task1_{name}.txt").write_bytes(body)


def write_citypersons(folder: Path, truth: Truth, found: Detections, rng: np.random.Generator) -> None:
    fields = coco.annotations(truth, polygons=False) | {
        "ignore": ("@", (truth.crowd | (rng.random(len(truth.box)) < 0.4)).astype(int)),
        "height": ("@", truth.box[:, 3]),
        "vis_ratio": ("@", rng.beta(2, 0.7, len(truth.box)).round(12)),
    }
    coco.write_truth(folder / "truth", coco.header(truth), fields)
    coco.write_results(folder / "model0", coco.results(truth, found))


def write_crowdhuman(folder: Path, truth: Truth, found: Detections, _: np.random.Generator) -> None:
    def person(box: list[int], is_crowd: int) -> dict[str, object]:
        flags = {"head_attr": {"ignore": 0, "occ": 0, "unsure": 0}, "extra": {"box_id": 0, "occ": 1}}
        return {"tag": "mask" if is_crowd else "person", "hbox": box, "fbox": box, "vbox": box, **flags}

    objects = by_image(truth, truth, np.column_stack([truth.box.round(), truth.crowd]).astype(int))
    detections = by_image(truth, found, np.column_stack([found.box, found.score]))
    with (folder / "truth").open("w") as labels, (folder / "model0").open("w") as results:
        for stem, (width, height), true, rows in zip(
            stems(truth), truth.frames.tolist(), objects, detections, strict=True
        ):
            print(json.dumps({"ID": stem, "gtboxes": [person(row[:4], row[4]) for row in true.tolist()]}), file=labels)
            boxes = [{"box": row[:4], "score": row[4], "tag": 1} for row in rows.tolist()]
            print(json.dumps({"ID": stem, "width": width, "height": height, "dtboxes": boxes}), file=results)


def cells(values: list[object]) -> np.ndarray:
    column = np.empty((len(values), 1), object)
    for place, value in enumerate(values):
        column[place, 0] = value
    return column


def write_widerface(folder: Path, truth: Truth, found: Detections, _: np.random.Generator) -> None:
    events = [f"{number}--Event" for number in range(min(EVENTS, len(truth.ids)))]

    def by_event(values: list[object]) -> np.ndarray:
        return cells([cells(values[number :: len(events)]) for number in range(len(events))])

    boxes = by_image(truth, truth, truth.box.round().astype(np.int32))
    lists = {"event_list": cells(events), "file_list": by_event(stems(truth)), "face_bbx_list": by_event(boxes)}
    for name in ("blur", "expression", "illumination", "invalid", "occlusion", "pose"):
        lists[f"{name}_label_list"] = by_event([np.zeros((len(own), 1), np.uint8) for own in boxes])
    savemat(made(folder / "truth") / "wider_face_val.mat", lists, do_compression=True)
    for name, height in (("easy", 100), ("medium", 50), ("hard", 10)):
        listed = {"gt_list": by_event([np.flatnonzero(own[:, 3] > height)[:, None] + 1 for own in boxes])}
        savemat(folder / "truth" / f"wider_{name}_val.mat", lists | listed, do_compression=True)
    rows = text.fill("@ @\n", found.box.round(1), found.score.round(3), separator=" ")
    for place, (stem, body) in enumerate(
        zip(stems(truth), text.grouped(rows, found.image, len(truth.ids)), strict=True)
    ):
        head = f"{stem}\n{body.count(b'\n')}\n".encode()
        (made(folder / "model0" / events[place % len(events)]) / f"{stem}.txt").write_bytes(head + body)


def write_kitti(folder: Path, truth: Truth, found: Detections, rng: np.random.Generator) -> None:
    def corners(boxes: Boxes) -> np.ndarray:
        return np.hstack([boxes.box[:, :2], boxes.box[:, :2] + boxes.box[:, 2:]]).round(2)

    types, count = np.where(truth.crowd, "DontCare", KITTI_TYPES[truth.label]), len(truth.box)
    levels = rng.beta(0.2, 2, count).round(2), rng.choice(4, count, p=[0.5, 0.3, 0.15, 0.05])
    labels = text.fill(
        "@ @ @ -1.58 @ 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59\n", types, *levels, corners(truth), separator=" "
    )
    write_by_image(folder / "truth", truth, truth, labels)
    columns = KITTI_TYPES[found.label], corners(found), found.score.round(6)
    write_by_image(
        folder / "model0",
        truth,
        found,
        text.fill("@ -1 -1 -10 @ -1 -1 -1 -1000 -1000 -1000 -10 @\n", *columns, separator=" "),
    )


def write_visdrone(folder: Path, truth: Truth, found: Detections, _: np.random.Generator) -> None:
    counts = (~truth.crowd).astype(int)
    labels = text.fill("@,@,@,0,1\n", truth.box.round(), counts, (truth.label + 1) * counts, separator=",")
    write_by_image(folder / "truth", truth, truth, labels)
    rows = text.fill("@,@,@,-1,-1\n", found.box.round(2), found.score.round(6), found.label + 1, separator=",")
    write_by_image(folder / "model0", truth, found, rows)
    for stem, (width, height) in zip(stems(truth), truth.frames.tolist(), strict=True):
        (made(folder / "images") / f"{stem}.jpg").write_bytes(blank_picture(width, height))


WRITERS = {
    "citypersons": write_citypersons,
    "crowdhuman": write_crowdhuman,
    "widerface": write_widerface,
    "kitti": write_kitti,
    "visdrone": write_visdrone,
}
