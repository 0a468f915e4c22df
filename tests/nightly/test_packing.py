import numpy as np
import pytest
from reference.scenes import make_scene

import harness
from harness.nightly.packing import packed, unpacked

NUMBERS = {
    "whole": lambda values: values.round(),
    "decimals": lambda values: values.round(2),
    "one long": lambda values: np.where(np.arange(values.size).reshape(values.shape) == 1, values, values.round(2)),
    "float32": lambda values: values.astype(np.float32).astype(np.float64),
    "float64": lambda values: values,
    "huge": lambda values: values.round() * 1e12,
}


def boxes(seed, count, kind):
    rng, change = np.random.default_rng(seed), NUMBERS[kind]
    return harness.from_arrays(
        images=np.sort(rng.integers(100, size=count)),
        classes=rng.integers(80, size=count),
        boxes=change(rng.uniform(1, 500, (count, 4))),
        scores=change(rng.random(count)),
        box="xywh",
    )


@pytest.mark.parametrize("kind", NUMBERS)
@pytest.mark.parametrize("count", [0, 1, 3000])
def test_nothing_is_lost(kind, count):
    table = boxes(count, count, kind)
    back = unpacked(packed(table))
    for name in ("image", "label", "box", "score", "flags"):
        np.testing.assert_array_equal(getattr(back, name), getattr(table, name), strict=True)
    assert (back.images.names, back.classes.names) == (list(table.images.names), list(table.classes.names))


@pytest.mark.parametrize("seed", range(5))
def test_any_rows_of_shapes(seed):
    table = harness.load(make_scene(seed, masks=True, keypoints=3, crowds=True).truth)
    rows = np.random.default_rng(seed).permutation(len(table))[: 5 * seed]
    part = table.take(np.concatenate([rows, np.arange(seed)]))
    back = unpacked(packed(part))
    for pick in (lambda own: own.keypoints, lambda own: own.masks.numbers, lambda own: own.masks.text):
        assert len(pick(back).values) == sum(len(pick(part)[row]) for row in range(len(part)))
        for row in range(len(part)):
            np.testing.assert_array_equal(pick(back)[row], pick(part)[row], strict=True)
    assert all(column.is_sound(len(part)) for column in back.shapes.values())
    np.testing.assert_array_equal(back.area, part.area)


@pytest.mark.parametrize(("kind", "most"), [("decimals", 12), ("float32", 22)])
def test_short_numbers_take_little_room(kind, most):
    """Five numbers of 2 bytes or of 4, and two bytes for the image and the class."""
    assert len(packed(boxes(0, 50_000, kind))) < most * 50_000
