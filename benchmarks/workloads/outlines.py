"""Polygons, masks, poses and angles to go with synthetic boxes."""

import json

import numpy as np
from pycocotools import mask

from .scenes import Detections, Truth

JOINTS = 17


def ellipses(box: np.ndarray, corners: int = 24) -> np.ndarray:
    """The polygon inscribed in each box, as x, y, x, y..."""
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    ring = (1 + np.stack([np.cos(angle), np.sin(angle)], axis=1)) / 2
    return (box[:, None, :2] + box[:, None, 2:] * ring).reshape(len(box), -1).round(2)


def run_lengths(truth: Truth, found: Detections) -> list[str]:
    """Each detection's ellipse as a compressed RLE, in JSON."""
    edges = np.searchsorted(found.image, np.arange(1, len(truth.ids)))
    encoded = []
    for (width, height), boxes in zip(truth.frames.tolist(), np.split(found.box, edges), strict=True):
        for rle in mask.frPyObjects(ellipses(boxes).tolist(), height, width):
            encoded.append(f'{{"size": [{height}, {width}], "counts": {json.dumps(rle["counts"].decode())}}}')
    return encoded


def joints_in(rng: np.random.Generator, box: np.ndarray) -> np.ndarray:
    return box[:, None, :2] + box[:, None, 2:] * rng.random((len(box), JOINTS, 2))


def label_joints(rng: np.random.Generator, truth: Truth, joints: np.ndarray) -> np.ndarray:
    """Whole-pixel x, y and visibility. As in COCO, crowds and about 40% of people have no labelled joint."""
    visibility = rng.choice(3, (len(joints), JOINTS, 1), p=[0.3, 0.1, 0.6])
    visibility[truth.crowd | (rng.random(len(joints)) < 0.4)] = 0
    return np.concatenate([joints.round().astype(int) * (visibility > 0), visibility], axis=2)


def guess_joints(rng: np.random.Generator, found: Detections, joints: np.ndarray) -> np.ndarray:
    """x, y and confidence: near the true joints where a detection has an object, else anywhere in its box."""
    guess = joints_in(rng, found.box)
    aimed = found.source >= 0
    spread = 0.6 * found.error[aimed, None, None] * found.box[aimed, None, 2:]
    guess[aimed] = rng.normal(joints[found.source[aimed]], spread)
    return np.concatenate([guess, rng.random((len(guess), JOINTS, 1))], axis=2)


def turned(box: np.ndarray, radians: np.ndarray) -> np.ndarray:
    """Centre, size and clockwise angle."""
    return np.column_stack([(box[:, :2] + box[:, 2:] / 2).round(6), box[:, 2:], radians])


def guess_rotations(rng: np.random.Generator, found: Detections, true: np.ndarray) -> np.ndarray:
    """Near the true angle where a detection has an object, else any."""
    radians, aimed = rng.uniform(-np.pi / 2, np.pi / 2, len(found.box)), found.source >= 0
    radians[aimed] = rng.normal(true[found.source[aimed], 4], found.error[aimed])
    return turned(found.box, radians)


def corners(rotated: np.ndarray) -> np.ndarray:
    centre, turn = rotated[:, 0] + 1j * rotated[:, 1], np.exp(1j * rotated[:, 4:])
    points = centre[:, None] + turn * (rotated[:, 2:3] * [-1, 1, 1, -1] + 1j * rotated[:, 3:4] * [-1, -1, 1, 1]) / 2
    return np.stack([points.real, points.imag], axis=2)


def rotated_fields(rotated: np.ndarray) -> dict[str, tuple[str, np.ndarray]]:
    """As hotcoco reads them: five numbers, beside the upright box around them."""
    points = corners(rotated)
    return {"obb": ("[@]", rotated), "bbox": ("[@]", np.hstack([points.min(axis=1), np.ptp(points, axis=1)]).round(3))}
