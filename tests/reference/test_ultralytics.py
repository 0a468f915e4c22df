"""The three Ultralytics protocols against pinned releases.

Scenes have no ties and no IoU on a threshold, where Ultralytics' unstable sorts and float32 would decide.
"""

from functools import partial

import pytest
from reference.oracles.ultralytics import RELEASES, by_keypoints, ultralytics_scores
from reference.scenes import make_scene
from reference.scores import assert_agrees

import harness

PERSON = [sigma / 1000 for sigma in (26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89)]

pytestmark = pytest.mark.parametrize("protocol", RELEASES)

SCENES = {
    "plain": {},
    "crowds-are-deleted": {"crowds": True, "empties": True, "shuffled": True},
    "dense": {"images": 3, "classes": 2, "objects": 25},
    "over-300-in-an-image": {"flood": 320},
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", SCENES)
def test_scores(protocol, kind, seed):
    scene = make_scene(seed, **SCENES[kind])
    assert_agrees(harness.evaluate(*scene, protocol=protocol), ultralytics_scores(scene, protocol))


def test_repeated_labels_count_once(protocol):
    scene = make_scene(0)
    objects = scene.truth["annotations"]
    objects += [record | {"id": 1000 + record["id"]} for record in objects[::5]]
    assert_agrees(harness.evaluate(*scene, protocol=protocol), ultralytics_scores(scene, protocol))


@pytest.mark.parametrize(("points", "sigmas"), [(17, PERSON), (4, [1 / 4] * 4)])
def test_poses(protocol, points, sigmas):
    """Some of the objects have no labelled point, and count all the same."""
    scene = make_scene(points, keypoints=points, images=20)
    expected = ultralytics_scores(scene, protocol, partial(by_keypoints, sigmas))
    assert_agrees(harness.evaluate(*scene, protocol, shape="keypoints"), expected)
