"""Draw synthetic objects, and what a plausible detector would say about them."""

from dataclasses import dataclass

import numpy as np

from .shapes import Shape

FRAMES = np.array([(640, 480), (640, 427), (480, 640), (500, 375), (427, 640), (640, 360), (612, 612)])
THEME_SIZE = 8


@dataclass(frozen=True)
class Boxes:
    """Rows are grouped by image."""

    image: np.ndarray  # position in the image list
    label: np.ndarray  # position in the class list
    box: np.ndarray  # x, y, width, height


@dataclass(frozen=True)
class Truth(Boxes):
    crowd: np.ndarray
    ids: np.ndarray  # per image, ascending and sparse
    frames: np.ndarray  # per image: width, height
    themes: np.ndarray  # per image: the classes likely to be seen or guessed there
    names: list[str]


@dataclass(frozen=True)
class Detections(Boxes):
    score: np.ndarray
    source: np.ndarray  # the object aimed at, or -1
    error: np.ndarray  # how far off the aim is, as a share of the object's size


def scatter(rng: np.random.Generator, frames: np.ndarray, side: float, spread: float) -> np.ndarray:
    """One box inside each frame, of log-normal size."""
    count = len(frames)
    size = rng.lognormal(np.log(side), spread, (count, 1)) * rng.lognormal(0, 0.35, (count, 2))
    size = size.clip(3, frames - 4)
    return np.hstack([1 + rng.random((count, 2)) * (frames - size - 3), size])


def draw_truth(rng: np.random.Generator, shape: Shape) -> Truth:
    evenness = 8 if shape.packed else 1.2
    counts = rng.poisson(rng.gamma(evenness, shape.objects / evenness, shape.images))
    image = np.repeat(np.arange(shape.images), counts)
    frames = rng.choice(FRAMES, shape.images) * shape.zoom
    # Class frequencies have a long tail, and an image repeats a few classes.
    popularity = np.arange(1, shape.classes + 1) ** -0.9
    themes = rng.choice(shape.classes, (shape.images, THEME_SIZE), p=popularity / popularity.sum())
    label = themes[image, (rng.geometric(0.45, len(image)) - 1) % THEME_SIZE]
    box = scatter(rng, frames[image], *((30, 0.3) if shape.packed else (50, 1.0)))
    return Truth(
        image=image,
        label=label,
        box=box.round(2),
        crowd=rng.random(len(image)) < shape.crowds,
        ids=np.cumsum(rng.integers(1, 200, shape.images)),
        frames=frames,
        themes=themes,
        names=[f"class{number:04d}" for number in range(shape.classes)],
    )


def draw_detections(rng: np.random.Generator, truth: Truth, shape: Shape, model: int) -> Detections:
    """About three tries at each object, with low-scoring clutter up to the image's quota. Later models aim worse."""
    source = np.repeat(np.arange(len(truth.image)), rng.poisson(3, len(truth.image)))
    error = rng.gamma(2, 0.05 + 0.008 * model, len(source))
    aimed = truth.box[source]
    aimed += rng.normal(size=aimed.shape) * error[:, None] * aimed[:, [2, 3, 2, 3]]
    confidence = 1 / (1 + np.exp(rng.normal(16 * error - 1.5, 1.2)))
    confused = rng.random(len(source)) < 0.12
    named = np.where(confused, rng.integers(shape.classes, size=len(source)), truth.label[source])

    clutter = np.repeat(np.arange(shape.images), shape.detections)
    count = len(clutter)
    in_theme = truth.themes[clutter, rng.integers(THEME_SIZE, size=count)]
    guessed = np.where(rng.random(count) < 0.75, in_theme, rng.integers(shape.classes, size=count))

    image = np.concatenate([truth.image[source], clutter])
    score = 0.001 + 0.999 * np.concatenate([confidence, rng.beta(0.7, 12, count)])
    # Scores lie in (0, 1), so one key sorts by image and then by falling score.
    order = np.argsort(image - score)
    starts = np.searchsorted(image[order], np.arange(shape.images))
    keep = order[(starts[:, None] + np.arange(shape.detections)).ravel()]

    box = np.vstack([aimed, scatter(rng, truth.frames[clutter], 40, 1.0)])[keep]
    frames = truth.frames[image[keep]]
    box[:, :2] = box[:, :2].clip(0, frames - 2)
    box[:, 2:] = box[:, 2:].clip(1, frames - box[:, :2])
    return Detections(
        image=image[keep],
        label=np.concatenate([named, guessed])[keep],
        box=as_exported(box, model, decimals=3),
        score=as_exported(score[keep], model, decimals=5),
        source=np.concatenate([source, np.full(count, -1)])[keep],
        error=np.concatenate([error, np.zeros(count)])[keep],
    )


def as_exported(values: np.ndarray, model: int, decimals: int) -> np.ndarray:
    """Even models keep float32's every digit, as Detectron2 does; odd ones round, as Ultralytics does."""
    return values.round(decimals) if model % 2 else values.astype(np.float32).astype(np.float64)
