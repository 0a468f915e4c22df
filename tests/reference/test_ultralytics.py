"""The three Ultralytics protocols against pinned releases.

Scenes have no ties and no IoU on a threshold, where Ultralytics' unstable sorts and float32 would decide.
"""

import pytest
from reference.oracles.ultralytics import RELEASES, ultralytics_scores
from reference.scenes import make_scene
from reference.scores import assert_agrees

import harness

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
