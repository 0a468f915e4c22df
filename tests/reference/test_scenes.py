"""Each switch of the scene generator really produces the case that other tests rely on it for."""

import json
from collections import Counter

import numpy as np
import pytest
from pycocotools import mask as mask_api
from reference.scenes import make_scene


def cell(record):
    return record["image_id"], record["category_id"]


def has_tied_ious(scene):
    """Some detection passes 0.5 equally well with two objects whose boxes differ."""
    for result in scene.results:
        boxes = sorted({tuple(o["bbox"]) for o in scene.truth["annotations"] if cell(o) == cell(result)})
        if len(boxes) > 1:
            ious = np.sort(mask_api.iou([result["bbox"]], np.array(boxes, dtype=float), [0] * len(boxes))[0])
            if ious[-1] == ious[-2] >= 0.5:
                return True
    return False


def has_every_kind_of_empty(scene):
    def kinds(records, key):
        labelled, detected = ({r[key] for r in rows} for rows in (scene.truth["annotations"], scene.results))
        return {(r["id"] in labelled, r["id"] in detected) for r in scene.truth[records]}

    return len(kinds("images", "image_id")) == len(kinds("categories", "category_id")) == 4


def is_unordered(records):
    ids = [record["id"] for record in records]
    return ids != sorted(ids)


CASES = {
    "tied_scores": (True, lambda s: len({r["score"] for r in s.results}) < len(s.results)),
    "tied_ious": (True, has_tied_ious),
    "crowds": (True, lambda s: any(o["iscrowd"] for o in s.truth["annotations"])),
    "empties": (True, has_every_kind_of_empty),
    "band_edges": (True, lambda s: {1024, 9216} <= {o["area"] for o in s.truth["annotations"]}),
    "flood": (120, lambda s: max(Counter(map(cell, s.results)).values()) >= 120),
    "shuffled": (True, lambda s: all(map(is_unordered, s.truth.values()))),
    "masks": (True, lambda s: {type(o.get("segmentation")) for o in s.truth["annotations"]} == {list, dict}),
    "keypoints": (17, lambda s: any(o.get("num_keypoints") == 0 for o in s.truth["annotations"])),
    "lvis": (True, lambda s: any(image.get("neg_category_ids") for image in s.truth["images"])),
}


@pytest.mark.parametrize("switch", CASES)
def test_a_switch_adds_its_case(switch):
    value, holds = CASES[switch]
    assert holds(make_scene(0, classes=5, **{switch: value}))
    assert not holds(make_scene(0, classes=5))


def test_a_seed_fixes_the_json():
    switches = {switch: value for switch, (value, _) in CASES.items()}
    first, again, other = (json.dumps(make_scene(seed, **switches)) for seed in (1, 1, 2))
    assert first == again != other
