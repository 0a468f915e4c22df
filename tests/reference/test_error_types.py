"""Error types and their costs against tidecv.

The scenes stay where its conventions are the harness's: no ties, no crowds, under 100 detections in an image, and
objects in every class.
"""

import pytest
from reference.oracles.tide import tide_errors
from reference.scenes import make_scene

import harness

SCENES = {
    "plain": {"images": 20},
    "many-classes": {"images": 40, "classes": 8, "shuffled": True},
    "dense": {"images": 6, "classes": 2, "objects": 15},
    "sparse": {"images": 60, "objects": 1},
}


def assert_same_errors(scene):
    expected = tide_errors(scene)
    result = harness.evaluate(*scene, interpolation="101-point-decimal")
    assert result.metrics["AP50"] == pytest.approx(expected.ap50, rel=0, abs=1e-12)
    assert result.errors["count"].to_dict() == expected.counts
    assert result.errors["cost"].to_dict() == pytest.approx(expected.costs, rel=0, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", SCENES)
def test_counts_and_costs(kind, seed):
    assert_same_errors(make_scene(seed, **SCENES[kind]))


def test_an_image_without_objects():
    scene = make_scene(0, images=20)
    scene.truth["annotations"] = [o for o in scene.truth["annotations"] if o["image_id"] != 5]
    assert_same_errors(scene)
