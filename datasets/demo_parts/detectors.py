"""Made-up detectors: they look at the ground truth, not the pictures, and err in ways of their own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .scenes import CLASSES, Box, Scene, Thing

LOOKALIKES = {"balloon": "heart", "gem": "kite", "heart": "gem", "kite": "gem", "star": "kite"}
LOWEST_SCORE = 0.001


@dataclass(frozen=True)
class Detector:
    recall: tuple[float, float, float]  # of small, medium and large objects
    wobble: float  # box error, as a share of the object's size
    boldness: float  # the logit of a typical hit's score
    confusion: float  # how often a class is taken for its lookalike
    duplicates: float  # extra boxes an object
    clutter: float  # boxes on nothing, an image


LARGE = Detector(recall=(0.88, 0.97, 0.99), wobble=0.03, boldness=2.4, confusion=0.04, duplicates=0.5, clutter=9)
# Finds nearly as much, but is overconfident, with loose boxes and many repeats.
MEDIUM = Detector(recall=(0.84, 0.95, 0.97), wobble=0.058, boldness=3.2, confusion=0.06, duplicates=1.3, clutter=13)
# Tight enough on big things, but timid: it overlooks small ones and mixes classes up.
SMALL = Detector(recall=(0.42, 0.86, 0.96), wobble=0.046, boldness=1.1, confusion=0.17, duplicates=0.4, clutter=11)


def sigmoid(logit: float) -> float:
    return float(1 / (1 + np.exp(-logit)))


def shifted(rng: np.random.Generator, box: Box, wobble: float) -> Box:
    x, y, w, h = box
    left, top, right, bottom = rng.normal(0, wobble, 4) * (w, h, w, h)
    return x + left, y + top, w + right - left, h + bottom - top


def guesses_at(rng: np.random.Generator, detector: Detector, thing: Thing) -> Iterator[Thing]:
    side = (thing.box[2] * thing.box[3]) ** 0.5
    band = int(side > 32) + int(side > 96)
    lookalike = CLASSES.index(LOOKALIKES[CLASSES[thing.label]])
    if rng.random() > detector.recall[band]:
        return
    wobble = detector.wobble * (1.5, 1, 0.8)[band] * rng.lognormal(0, 0.3)
    if rng.random() < detector.wobble:  # now and then a box takes in half the object, or much besides
        wobble = 0.25
    logit = rng.normal(detector.boldness + 0.5 * (band - 1) - 9 * wobble, 0.9)
    confused = rng.random() < detector.confusion
    yield Thing(lookalike if confused else thing.label, shifted(rng, thing.box, wobble), sigmoid(logit - confused))
    if rng.random() < (0.5 if confused else 0.2):  # the runner-up class
        yield Thing(thing.label if confused else lookalike, shifted(rng, thing.box, wobble), sigmoid(logit - 4))
    for _ in range(rng.poisson(detector.duplicates)):
        yield Thing(thing.label, shifted(rng, thing.box, wobble + 0.08), sigmoid(logit - rng.uniform(1, 7)))


def guess_at_nothing(rng: np.random.Generator, detector: Detector, scene: Scene) -> Thing:
    w, h = (rng.lognormal(3.8, 0.6) * rng.lognormal(0, 0.2, 2)).clip(10, 220)
    box = (rng.uniform(0, scene.width - w), rng.uniform(0, scene.height - h), w, h)
    return Thing(int(rng.integers(len(CLASSES))), box, sigmoid(rng.normal(detector.boldness / 2 - 5.2, 2)))


def clipped(box: Box, scene: Scene) -> Box:
    x, y = float(np.clip(box[0], 0, scene.width - 3)), float(np.clip(box[1], 0, scene.height - 3))
    w, h = np.clip(box[2:], 2, (scene.width - x, scene.height - y)).tolist()
    return round(x, 2), round(y, 2), round(w, 2), round(h, 2)


def detect(rng: np.random.Generator, detector: Detector, scenes: list[Scene]) -> list[Scene]:
    """The same scenes, holding detections by falling score in place of objects."""
    seen, used = [], set()
    for scene in scenes:
        guesses = [guess for thing in scene.things for guess in guesses_at(rng, detector, thing)]
        guesses += [guess_at_nothing(rng, detector, scene) for _ in range(rng.poisson(detector.clutter))]
        kept = []
        for guess in sorted(guesses, key=lambda guess: -guess.score):
            score = round(guess.score, 6)
            if score >= LOWEST_SCORE and score not in used:  # a tie would make AP depend on the order of rows
                used.add(score)
                kept.append(Thing(guess.label, clipped(guess.box, scene), score))
        seen.append(replace(scene, things=tuple(kept)))
    return seen
