"""A table that a caller made or edited is scored rightly or refused, and never ends the process."""

import inspect
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from input.files import SCENE, expected
from reference.scenes import make_scene

import harness
from harness.core.table import ImageLabels

TRUTH, FOUND = map(harness.load, SCENE)
PAIRS = np.zeros((0, 2), np.int32)
FAULTS = {
    "image too high": lambda table: {"image": table.image + np.int32(10**8)},
    "image just too high": lambda table: {"image": np.full(len(table), len(table.images))},
    "image that wraps round": lambda table: {"image": table.image.astype(np.int64) + 2**32},
    "negative label": lambda table: {"label": -table.label - 1},
    "fractional label": lambda table: {"label": table.label + 0.5},
    "short label": lambda table: {"label": table.label[:-1]},
    "short box": lambda table: {"box": table.box[:1]},
    "narrow box": lambda table: {"box": table.box[:, :3]},
    "uneven box": lambda table: {"box": [[1], [1, 2]]},
    "text box": lambda table: {"box": table.box.astype(str)},
    "no flags": lambda table: {"flags": None},
    "short score": lambda table: {"score": np.ones(1)},
    "short area": lambda table: {"attributes": {"area": np.ones(1)}},
    "fewer images": lambda table: {"images": table.images.take([0])},
    "short sizes": lambda table: {"images": replace(table.images, sizes=np.ones((1, 2)))},
    "negative sizes": lambda table: {"images": replace(table.images, sizes=np.full((len(table.images), 2), -5))},
    "bare shapes": lambda table: {"shapes": {"mask": np.zeros(len(table))}},
    "short ids": lambda table: {"classes": replace(table.classes, ids=[1])},
    "ancestor": lambda table: {"classes": replace(table.classes, ancestors=[[99]] * len(table.classes))},
    "image label": lambda table: {"image_labels": ImageLabels(np.array([[10**6, 0]]), PAIRS, PAIRS)},
    "records": lambda table: {"records": np.zeros(1, int)},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_table_is_refused(fault):
    truth, found = (replace(table, **FAULTS[fault](table)) for table in (TRUTH, FOUND))
    for call in (
        lambda: harness.evaluate(truth, FOUND),
        lambda: harness.evaluate(TRUTH, found),
        lambda: harness.load(found),
    ):
        with pytest.raises(harness.InputError, match="bad-table"):
            call()


@pytest.mark.parametrize(("shape", "protocol"), [("mask", "coco-masks"), ("keypoints", "coco-keypoints")])
def test_broken_shapes_are_refused(shape, protocol):
    truth, found = map(harness.load, make_scene(0, masks=shape == "mask", keypoints=17 if shape == "keypoints" else 0))
    column = found.shapes[shape]
    ragged = column if shape == "keypoints" else column.text
    overrun = replace(ragged, ends=ragged.ends + 10**9)
    for broken in (column.take(np.arange(2)), overrun if shape == "keypoints" else replace(column, text=overrun)):
        with pytest.raises(harness.InputError, match="bad-table"):
            harness.evaluate(truth, replace(found, shapes={shape: broken}), protocol)


def test_columns_of_other_types_score_as_they_read():
    def retyped(table):
        return replace(
            table, image=table.image.tolist(), label=table.label.astype(np.uint64), box=np.asfortranarray(table.box)
        )

    assert harness.evaluate(retyped(TRUTH), retyped(FOUND)).metrics["AP"] == pytest.approx(expected()["AP"], abs=1e-12)


def test_flags_that_say_nothing_of_a_detection_are_harmless():
    flagged = replace(FOUND, flags=np.full(len(FOUND), 255))
    assert harness.evaluate(TRUTH, flagged).metrics["AP"] == pytest.approx(expected()["AP"], abs=1e-12)


def test_rows_counted_from_the_end():
    everything = FOUND.take(np.arange(-len(FOUND), 0))
    assert harness.evaluate(TRUTH, everything).metrics["AP"] == pytest.approx(expected()["AP"], abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_attributes_follow_their_rows(seed):
    rng = np.random.default_rng(seed)
    table = replace(TRUTH, attributes={**TRUTH.attributes, "left": TRUTH.box[:, 0]})
    frame = harness.load(table.take(rng.integers(len(table), size=9))).to_pandas()
    assert frame["left"].tolist() == frame["x"].tolist()
    images = replace(TRUTH.images, attributes={"key": np.array(TRUTH.images.ids)}).take(rng.permutation(4).tolist())
    assert images.attributes["key"].tolist() == images.ids


def test_a_table_cannot_be_changed():
    for column in (TRUTH.image, TRUTH.box, TRUTH.area, TRUTH.images.sizes):
        with pytest.raises(ValueError, match="read-only"):
            column[0] = 0
    with pytest.raises(FrozenInstanceError):
        del TRUTH.box
    assert list(inspect.signature(harness.Table).parameters)[:3] == ["images", "classes", "image"]
