"""How often mistakes are named, and sound runs stopped. docs/findings.md states both rates."""

import os
import zlib

import numpy as np
import pytest
from input.mistakes import MISTAKES, as_advised, with_boxes
from input.runs import MIDDLING, SIZES, STRONG, WEAK, make_run
from reference.scenes import Scene

import harness

TRIALS = int(os.environ.get("HARNESS_TRIALS", "5"))
FIRST_SEED = int(os.environ.get("HARNESS_SEED", "0"))
SAME_AP = 0.01  # A size that is no round number is estimated to a pixel or two.


def generators(name):
    return (np.random.default_rng([zlib.crc32(name.encode()), FIRST_SEED + seed]) for seed in range(TRIALS))


def outcome(truth, results, **options):
    """The AP, or the errors' messages."""
    try:
        return harness.evaluate(truth, results, **options).metrics["AP"]
    except harness.InputError as failure:
        return str(failure)


def usual_run(rng, skill, **shape):
    usual = {"images": rng.integers(40, 120), "classes": rng.integers(2, 13), "sizes": rng.choice(list(SIZES))}
    return make_run(rng, skill, **usual | shape)


def miss(rng, mistake, skill):
    """What went wrong, or None if the advice restored the AP. A draw that changes no box or class is drawn again."""
    scene = usual_run(rng, skill)
    right, wrong = outcome(*scene), scene
    while all(
        np.allclose([own["category_id"], *own["bbox"]], [other["category_id"], *other["bbox"]], atol=0.4)
        for own, other in zip(scene.results, wrong.results, strict=True)
    ):
        wrong = Scene(scene.truth, mistake(rng, scene))
    if not isinstance(message := outcome(*wrong), str):
        return f"scored {message:.3f} for {right:.3f}"
    results, options = as_advised(wrong, message)
    after = outcome(scene.truth, results, **options)
    return None if after == pytest.approx(right, abs=SAME_AP) else f"{message} That gave {after} for {right:.3f}"


def test_mistakes_are_named_with_what_restores_the_ap():
    misses = {
        (kind, name): [miss(rng, mistake, skill) for rng in generators(kind + name)]
        for kind, mistake in MISTAKES.items()
        for name, skill in (("strong", STRONG), ("middling", MIDDLING))
    }
    missed = {key: list(filter(None, own)) for key, own in misses.items() if any(own)}
    count = sum(map(len, missed.values()))
    print(
        f"{TRIALS * len(misses) - count} of {TRIALS * len(misses)} named",
        *(f"{key}: {own}" for key in missed for own in missed[key]),
        sep="\n",
    )
    assert count <= 0.05 * TRIALS * len(misses)
    assert all(len(own) <= 0.4 * TRIALS for own in missed.values())


def any_skill(rng):
    return [STRONG, MIDDLING, WEAK][rng.integers(3)]


def biased(rng):
    """The model draws every box too large or too small, and to one side."""
    scene, shift, growth = usual_run(rng, any_skill(rng)), rng.uniform(-0.12, 0.12, 2), rng.uniform(0.8, 1.25)
    return scene.truth, with_boxes(scene, lambda box, _: [*box[:2] + shift * box[2:], *box[2:] * growth])


def still(rng):
    """A camera that does not move sees the same few objects, on which the model errs alike in every frame."""
    truth, results = make_run(
        rng, MIDDLING._replace(recall=1, accuracy=1, strays=0), images=1, objects=rng.integers(1, 4), sizes="video"
    )

    def in_frames(records):
        return [
            record
            | {"id": 100 * frame + at, "image_id": frame, "bbox": (record["bbox"] + rng.uniform(0, 1, 4)).tolist()}
            for frame in range(1, 61)
            for at, record in enumerate(records)
        ]

    images = [truth["images"][0] | {"id": frame, "file_name": f"{frame}.jpg"} for frame in range(1, 61)]
    return truth | {"images": images, "annotations": in_frames(truth["annotations"])}, in_frames(results)


SOUND_RUNS = {
    "still camera": still,
    "strong": lambda rng: usual_run(rng, STRONG),
    "middling": lambda rng: usual_run(rng, MIDDLING),
    "weak": lambda rng: usual_run(rng, WEAK),
    "blind to classes": lambda rng: usual_run(rng, MIDDLING._replace(accuracy=0), images=rng.integers(3, 60)),
    "blind": lambda rng: usual_run(rng, WEAK._replace(recall=0), sides=(0.3, 1), images=rng.integers(3, 60)),
    "biased": biased,
    "few images": lambda rng: usual_run(rng, any_skill(rng), images=rng.integers(1, 8), objects=rng.integers(1, 4)),
    "tiny objects": lambda rng: usual_run(rng, any_skill(rng), sides=(0.004, 0.02), images=rng.integers(3, 60)),
    "large objects": lambda rng: usual_run(rng, any_skill(rng), sides=(0.6, 1), objects=1),
    "dense": lambda rng: usual_run(rng, any_skill(rng), images=rng.integers(1, 6), objects=120, sides=(0.04, 0.2)),
}


@pytest.mark.parametrize("kind", SOUND_RUNS)
def test_sound_runs_are_scored(kind):
    outcomes = (outcome(*SOUND_RUNS[kind](rng)) for rng in generators(kind))
    assert [own for own in outcomes if isinstance(own, str)] == []
