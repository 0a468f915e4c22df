"""Mistakes with random parameters, and a user who follows the advice that they get."""

import json
import math
import re

import numpy as np
from input.files import changed, laid_out

# Each of these takes an image's size and the input's numbers, and gives the scale and the padding before the picture.


def _centred(size, scale, canvas):
    return scale, (np.array(canvas) - scale * size) / 2


def _as_validated(size, side):
    return _centred(size, side / size.max(), np.ceil(size * side / size.max() / 32 + 0.5) * 32)


def _strided(size, scale, stride):
    return _centred(size, scale, [math.ceil(round(own) / stride) * stride for own in scale * size])


RESIZINGS = {
    r"longer side is (\d+), letterboxed to a stride of 32 and half": _as_validated,
    r"longer side is (\d+), letterboxed to a stride of (\d+)": lambda s, side, by: _strided(s, side / s.max(), by),
    r"shorter side is (\d+), letterboxed to a stride of (\d+)": lambda s, side, by: _strided(s, side / s.min(), by),
    r"own size, letterboxed to a stride of (\d+)": lambda size, stride: _strided(size, 1, stride),
    r"shorter side is (\d+) and longer side at most (\d+)": lambda s, a, b: (min(a / s.min(), b / s.max()), 0),
    r"longer side is at most (\d+)": lambda size, side: (min(side / size.max(), 1), 0),
    r"longer side is (\d+)": lambda size, side: (side / size.max(), 0),
    r"shorter side is (\d+)": lambda size, side: (side / size.min(), 0),
    r"letterboxed (\d+) x (\d+) input, without": lambda s, *canvas: _centred(s, min(*(canvas / s), 1), canvas),
    r"letterboxed (\d+) x (\d+)": lambda size, *canvas: _centred(size, min(canvas / size), canvas),
    r"fits within (\d+) x (\d+)": lambda size, *canvas: (min(canvas / size), 0),
    r"of a (\d+) x (\d+) input": lambda size, *canvas: (canvas / size, 0),
    r"both sides to a square": lambda size: _centred(size, 1, size.max()),
    r"both sides to (\d+) x (\d+)": lambda size, *canvas: _centred(size, 1, canvas),
    r"coordinates plus (\S+) in x and (\S+) in y": lambda _, *by: (1, np.array(by)),
    r"([\d.]+) times the true coordinates, plus (\S+) in x and (\S+) in y": lambda _, s, *by: (s, np.array(by)),
    r"([\d.]+) times the true x and ([\d.]+) times": lambda _, *factors: (np.array(factors), 0),
    r"([\d.]+) times the true coordinates": lambda _, factor: (factor, 0),
}


def with_boxes(scene, change):
    images = {image["id"]: image for image in scene.truth["images"]}
    return changed(scene.results, bbox=lambda r: list(map(float, change(np.array(r["bbox"]), images[r["image_id"]]))))


def resized(scene, words, undo=False):
    """The results under the resizing that these words name, or with it undone. None if they name none."""
    place, found = next(((own, m) for name, own in RESIZINGS.items() if (m := re.search(name, words))), (None, None))

    def change(box, image):
        scale, padding = place(np.array([image["width"], image["height"]]), *map(float, found.groups()))
        if undo:
            return [*(box[:2] - padding) / scale, *box[2:] / scale]
        return [*box[:2] * scale + padding, *box[2:] * scale]

    return found and with_boxes(scene, change)


def _side(rng):
    return 32 * rng.integers(9, 45) if rng.random() < 0.7 else rng.integers(280, 1400)


def _resizing(words):
    return lambda rng, scene: resized(scene, words(rng))


def _layout(rng, scene):
    layout = rng.choice(["xyxy", "cxcywh", "yxyx", "xywh-normalized", "xyxy-normalized", "cxcywh-normalized"])
    return with_boxes(scene, lambda box, image: laid_out(box, layout, image))


def _renumbered(order):
    def mistake(rng, scene):
        ids = [category["id"] for category in scene.truth["categories"]]
        number = dict(zip(ids, order(rng, np.array(ids)).tolist(), strict=True))
        return changed(scene.results, category_id=lambda r: number[r["category_id"]])

    return mistake


def _swapped(rng, ids):
    one, other = rng.choice(ids, 2, replace=False)
    return np.where(ids == one, other, np.where(ids == other, one, ids))


MISTAKES = {
    "layout": _layout,
    "factor": _resizing(
        lambda rng: f"{2 ** (rng.choice([-1, 1]) * rng.uniform(0.1, 2)):.2f} times the true coordinates"
    ),
    "stretch": _resizing(lambda rng: f"of a {_side(rng)} x {_side(rng)} input"),
    "long side": _resizing(lambda rng: f"longer side is {_side(rng)}"),
    "short side": _resizing(lambda rng: f"shorter side is {_side(rng)}"),
    "square": _resizing(lambda rng: "letterboxed {0} x {0}".format(_side(rng))),
    "rectangle": _resizing(lambda rng: f"letterboxed {_side(rng)} x {_side(rng)}"),
    "stride": _resizing(
        lambda rng: f"longer side is {64 * rng.integers(5, 22)}, letterboxed to a stride of {rng.choice([32, 64])}"
    ),
    "offset": _renumbered(lambda rng, ids: ids + rng.choice([-1, -1, 1, 1, 2, 5])),
    "order": _renumbered(lambda rng, ids: rng.permutation(ids)),
    "swap": _renumbered(_swapped),
}


def as_advised(scene, message):
    """The results and the options of a user who does what the message says."""
    if undone := resized(scene, message, undo=True):
        return undone, {}
    if entries := re.search(r"--class-map FILE with (\{.*\})", message):
        return scene.results, {"class_map": json.loads(entries[1])}
    option = re.search(r"Pass --(box|class-map) ([\w-]+)", message)
    return scene.results, {option[1].replace("-", "_"): option[2]} if option else {}
