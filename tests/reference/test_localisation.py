"""Localisation bands against a recount with pycocotools' IoU."""

import pytest
from pycocotools import mask as mask_api
from reference.scenes import class_names, make_scene
from reference.tables import as_tables

import harness

BANDS = {"missed": (0, 0.3), "0.3-0.5": (0.3, 0.5), "0.5-0.7": (0.5, 0.7), "0.7+": (0.7, 2)}
SCENES = {
    "plain": {"images": 20},
    "on-the-edges": {"images": 20, "tied_ious": True, "shuffled": True},
    "ignored-and-empty": {"images": 20, "crowds": True, "empties": True},
    "over-the-cap": {"flood": 130},
}


def best_ious(scene, category):
    best = []
    for record in scene.truth["annotations"]:
        if record["category_id"] == category and not record["iscrowd"]:
            cell = record["image_id"], category
            boxes = [r["bbox"] for r in scene.results if (r["image_id"], r["category_id"]) == cell]
            best.append(mask_api.iou(boxes, [record["bbox"]], [0]).max() if boxes else 0)
    return best


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", SCENES)
@pytest.mark.parametrize(("protocol", "flag"), [("coco", "crowd"), ("voc12", "difficult")])
def test_bands(protocol, flag, kind, seed):
    scene = make_scene(seed, **SCENES[kind])
    table = harness.evaluate(*as_tables(scene, flag), protocol=protocol).localisation
    for category, name in class_names(scene.truth).items():
        if best := best_ious(scene, category):
            expected = {band: sum(low <= iou < high for iou in best) for band, (low, high) in BANDS.items()}
            expected |= {f">={edge}": sum(iou >= edge for iou in best) / len(best) for edge in (0.3, 0.5, 0.7)}
            assert table.loc[name, list(expected)].to_dict() == pytest.approx(expected, rel=0, abs=1e-12), name


def test_an_iou_on_an_edge_belongs_to_the_band_above():
    heights = [29, 30, 49, 50, 69, 70]  # of a 100-pixel square, so each is its IoU in hundredths
    rows = {"images": [f"image{height}" for height in heights], "classes": ["thing"] * 6}
    truth = harness.from_arrays(**rows, boxes=[[0, 0, 100, 100]] * 6)
    found = harness.from_arrays(**rows, boxes=[[0, 0, 100, height] for height in heights], scores=[0.2] * 6)
    assert harness.evaluate(truth, found).localisation.loc["thing", list(BANDS)].tolist() == [1, 2, 2, 1]
