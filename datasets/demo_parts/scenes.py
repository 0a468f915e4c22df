"""Decide what is where in each synthetic picture."""

from dataclasses import dataclass

import numpy as np

CLASSES = ("balloon", "gem", "heart", "kite", "star")  # alphabetical, so that every format numbers them alike
SHARES = (0.28, 0.15, 0.13, 0.19, 0.25)
ASPECTS = (0.74, 1.15, 1.1, 0.72, 1.05)  # width over height
FRAMES = ((640, 480), (640, 427), (640, 480), (600, 450))
SIDES = ((17, 30), (38, 88), (104, 170))  # COCO's small, medium and large
PICTURES = 40
EMPTY = (13, 29)

Box = tuple[float, float, float, float]  # x, y, width, height


@dataclass(frozen=True)
class Thing:
    label: int
    box: Box
    score: float | None = None


@dataclass(frozen=True)
class Scene:
    id: int
    width: int
    height: int
    things: tuple[Thing, ...]

    @property
    def stem(self) -> str:
        return f"{self.id:06d}"

    @property
    def file_name(self) -> str:
        return f"{self.stem}.jpg"


def covered(a: Box, b: Box) -> float:
    """The share of the smaller box that the other covers."""
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0) / min(a[2] * a[3], b[2] * b[3])


def arrange(rng: np.random.Generator, width: int, height: int, count: int) -> tuple[Thing, ...]:
    things: list[Thing] = []
    while len(things) < count:
        label = int(rng.choice(len(CLASSES), p=SHARES))
        side = rng.uniform(*SIDES[rng.choice(3, p=(0.25, 0.45, 0.3))])
        stretch = (ASPECTS[label] * rng.uniform(0.92, 1.08)) ** 0.5
        w, h = round(side * stretch), round(side / stretch)
        # Whole pixels, because VOC has no others. Nothing sits exactly on the edge of a size band.
        box = (int(rng.integers(4, width - w - 4)), int(rng.integers(4, height - h - 30)), w, h)
        if all(covered(box, thing.box) < 0.12 for thing in things):
            things.append(Thing(label, box))
    return tuple(things)


def compose(rng: np.random.Generator) -> list[Scene]:
    scenes = []
    for number in range(1, PICTURES + 1):
        width, height = FRAMES[rng.integers(len(FRAMES))]
        count = 0 if number in EMPTY else int(rng.integers(3, 11))
        scenes.append(Scene(number, width, height, arrange(rng, width, height, count)))
    return scenes
