"""A baseline is predictions, which are scored again when the terms change. pycocotools gives the expected figures."""

import copy
import shutil

import pytest
from commands.running import by_hand, write
from input import files
from nightly.jobs import SCENE, message, on_images, reference_ap, thinned
from reference.oracles.coco import coco_scores
from reference.scenes import Scene, make_scene

from harness.pipeline import job as job_module
from harness.pipeline import rereading

STRICT = "max_drop_points = { AP = 0 }\nmax_class_drop_points = { AP = 0 }"
WORSE = Scene(SCENE.truth, thinned(2))


def put(job, scene, a=None):
    job.put(truth=scene.truth, a=scene.results if a is None else a, b=scene.results)


def start(job, scene=SCENE, limits=STRICT, top=""):
    job.gate(limits, top)
    put(job, scene)
    assert job.night().code == 0


def compared(done):
    """The baseline's AP and tonight's, of the first model."""
    values = next(own["values"] for own in done.json["checks"] if own["model"] == "a")
    return values["baseline"], values["value"]


def with_objects(scene, change):
    return Scene(scene.truth | {"annotations": change(copy.deepcopy(scene.truth["annotations"]))}, scene.results)


def three_moved(objects):
    for row, distance in zip(objects[:3], (1, 2, 200), strict=True):
        row["bbox"][0] += distance if row["bbox"][0] < 100 else -min(distance, 100)
    return objects


def renamed(scene, names):
    categories = [own | {"name": names.get(own["name"], own["name"])} for own in scene.truth["categories"]]
    return Scene(scene.truth | {"categories": categories}, scene.results)


def renumbered(scene):
    def moved(rows, key):
        return [row | {key: 1000 - row[key]} for row in rows]

    lists = {"images": moved(scene.truth["images"], "id"), "annotations": moved(scene.truth["annotations"], "image_id")}
    return Scene(scene.truth | lists, moved(scene.results, "image_id"))


def merged(scene):
    def moved(rows):
        return [row | {"category_id": min(row["category_id"], 2)} for row in rows]

    lists = {"categories": scene.truth["categories"][:2], "annotations": moved(scene.truth["annotations"])}
    return Scene(scene.truth | lists, moved(scene.results))


def in_a_folder(scene):
    images = [image | {"file_name": f"val/{image['file_name']}"} for image in scene.truth["images"]]
    return Scene(scene.truth | {"images": images}, scene.results)


def half_renamed(scene):
    images = [own | {"file_name": f"x{own['file_name']}"} if own["id"] > 15 else own for own in scene.truth["images"]]
    return Scene(scene.truth | {"images": images}, scene.results)


def half_resized(scene):
    truth, results = copy.deepcopy(scene)
    for image in truth["images"][15:]:
        image["width"] *= 2
    for row in (*truth["annotations"], *results):
        if row["image_id"] > 15:
            row["bbox"][::2] = [2 * value for value in row["bbox"][::2]]
    return Scene(truth, results)


def first_changed(**fields):
    return lambda scene: with_objects(scene, lambda rows: [rows[0] | fields, *rows[1:]])


CHANGES = {
    "3 objects moved": lambda scene: with_objects(scene, three_moved),
    "2 objects removed": lambda scene: with_objects(scene, lambda rows: rows[2:]),
    "1 object added": lambda scene: with_objects(scene, lambda rows: [*rows, rows[0] | {"id": 999}]),
    "1 object relabelled": first_changed(category_id=3),
    "1 object flagged differently": first_changed(iscrowd=1),
    "10 images removed": lambda scene: on_images(scene, range(1, 21)),
    "1 class renamed": lambda scene: renamed(scene, {"class00": "cat"}),
    "objects relabelled": lambda scene: renamed(scene, {"class00": "class01", "class01": "class00"}),
    "1 class merged": merged,
    "15 images resized": half_resized,
    "content changed": renumbered,
    "content changed. ": half_renamed,
    "content changed.": in_a_folder,
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_change_of_labels_passes_and_a_regression_beside_it_fails(job, words):
    start(job)
    same, worse = CHANGES[words](SCENE), CHANGES[words](WORSE)
    put(job, same, a=worse.results)
    done = job.night()
    assert done.code == 1 and {check["model"] for check in done.failed} == {"a"}
    assert compared(done) == pytest.approx([reference_ap(own.results, own.truth) for own in (same, worse)], abs=1e-12)
    assert words in message(done, "baseline-rescored") and words in job.summary()
    put(job, same)
    assert [job.night().code, job.night().code] == [0, 0]


def test_a_growing_dataset_is_compared_on_common_images_and_then_guarded(job):
    old, new = on_images(SCENE, range(1, 21)), on_images(SCENE, range(21, 31))
    start(job, old)
    grown, worse = with_objects(SCENE, three_moved), on_images(WORSE, range(1, 21))
    put(job, grown, a=worse.results + new.results)
    done, common = job.night(), on_images(grown, range(1, 21)).truth
    assert done.code == 1 and "10 images added, 3 objects moved" in message(done, "baseline-rescored")
    assert compared(done) == pytest.approx([reference_ap(own.results, common) for own in (old, worse)], abs=1e-12)
    put(job, grown)
    assert job.night().code == 0
    job.put(a=old.results + new.results[::2])
    done = job.night()
    assert done.code == 1 and compared(done)[0] == pytest.approx(reference_ap(SCENE.results, grown.truth), abs=1e-12)
    assert done.failed[0]["values"]["baseline_from"]["run"] == 1


def test_a_pass_within_the_limit_does_not_move_the_baseline_on_old_images(job):
    old, new = on_images(SCENE, range(1, 21)), on_images(SCENE, range(21, 31))
    start(job, old, "max_drop_points = { AP = 50 }")
    put(job, SCENE, a=old.results[::2] + new.results)
    assert job.night().code == 0
    assert compared(job.night())[0] == pytest.approx(reference_ap(SCENE.results), abs=1e-12)


def test_predictions_that_come_a_night_after_their_images_hide_nothing(job):
    old, new = on_images(SCENE, range(1, 16)), on_images(SCENE, range(16, 31))
    start(job, old)
    put(job, Scene(SCENE.truth, old.results))
    assert job.night().code == 0
    for results, code in ((old.results[::2] + new.results, 1), (SCENE.results, 0), (old.results, 1)):
        job.put(a=results)
        assert job.night().code == code


@pytest.mark.parametrize("with_objects_there", [range(16, 26), ()])
def test_late_false_positives_on_new_empty_images_are_no_drop(job, with_objects_there):
    kept = {*range(1, 16), *with_objects_there}
    grown, old = with_objects(SCENE, lambda rows: [row for row in rows if row["image_id"] in kept]), range(1, 16)
    start(job, on_images(SCENE, old))
    for results, code in ((on_images(SCENE, old).results, 0), (SCENE.results, 0), (WORSE.results, 1)):
        put(job, Scene(grown.truth, results))
        assert job.night().code == code


def test_broken_predictions_on_new_images_do_not_join(job):
    old, new = on_images(SCENE, range(1, 21)), on_images(SCENE, range(21, 31))
    broken = old.results + [row | {"bbox": [0, at, 2, 2]} for at, row in enumerate(new.results)]
    start(job, old)
    put(job, SCENE, a=broken)
    done = job.night()
    assert done.code == 0 and message(done, "new-images-unguarded").startswith("set, a:")
    for results, code in ((SCENE.results, 0), (broken, 1)):
        job.put(a=results)
        assert job.night().code == code


def test_a_comparison_on_few_images_is_a_warning(job):
    start(job, on_images(SCENE, range(1, 6)))
    put(job, SCENE)
    assert job.night().code == 0 and "**warning** `baseline-rescored`" in job.summary()
    assert "compared on 5 of the 30 images" in job.summary()


@pytest.mark.parametrize(("before", "after"), [(20, 25), (25, 20)])
def test_images_may_move_between_background_and_labelled(job, before, after):
    start(job, Scene(on_images(SCENE, range(1, before + 1)).truth, SCENE.results), top='unknown_images = "background"')
    put(job, Scene(on_images(SCENE, range(1, after + 1)).truth, SCENE.results), a=WORSE.results)
    done = job.night()
    all_images = with_objects(SCENE, lambda rows: [row for row in rows if row["image_id"] <= after]).truth
    assert {check["model"] for check in done.failed} == {"a"}
    assert compared(done) == pytest.approx([reference_ap(own.results, all_images) for own in (SCENE, WORSE)])


def test_a_corrected_size_does_not_resize_the_baseline(job):
    start(job)
    images = [image | {"width": 3 * image["width"]} for image in SCENE.truth["images"]]
    put(job, Scene(SCENE.truth | {"images": images}, SCENE.results), a=WORSE.results)
    assert compared(job.night())[0] == pytest.approx(reference_ap(SCENE.results), abs=1e-12)


def test_images_that_return_are_still_guarded(job):
    old, new = on_images(SCENE, range(1, 21)), on_images(SCENE, range(21, 31))
    start(job)
    put(job, old)
    assert job.night().code == 0
    put(job, SCENE, a=old.results + new.results[::2])
    assert job.night().code == 1


def without_third(rows):
    return [row for row in rows if row["category_id"] != 3]


TWO_CLASSES = Scene(
    with_objects(SCENE, without_third).truth | {"categories": SCENE.truth["categories"][:2]},
    without_third(SCENE.results),
)


def test_a_class_that_is_learnt_after_it_is_labelled_is_guarded(job):
    start(job, TWO_CLASSES)
    for results, code in ((TWO_CLASSES.results, 0), (SCENE.results, 0), (TWO_CLASSES.results, 1)):
        put(job, Scene(SCENE.truth, results))
        assert job.night().code == code


def test_a_new_class_hides_nothing(job):
    start(job, TWO_CLASSES, "max_drop_points = { AP = 0.5 }")
    put(job, SCENE, a=thinned(3, only_class=1))
    done = job.night()
    assert [check["model"] for check in done.failed] == ["a"] and "1 class added" in job.summary()
    assert compared(done)[0] == pytest.approx(reference_ap(SCENE.results), abs=1e-12)


@pytest.mark.parametrize(
    ("scene", "words"),
    [(on_images(SCENE, range(16, 31)), "no image is in both"), (make_scene(1, images=15), "other pictures")],
)
def test_another_dataset_is_not_compared(job, scene, words):
    start(job, on_images(SCENE, range(1, 16)))
    put(job, scene)
    for _ in range(2):
        done = job.night()
        assert (
            done.code == 2 and words in message(done, "baseline-not-comparable") and "AP_change" not in done.models["a"]
        )
    assert [job.night("--accept").code, job.night().code] == [0, 0]


@pytest.mark.parametrize(
    ("top", "words"),
    [
        ("max_dets = 1", "max-dets was 100 and is now 1"),
        ('protocols = "voc07"', "was coco and is now voc07"),
        ('protocols = ["coco", "voc12"]', "was coco and is now voc12"),
        ("class_agnostic = true", "class-agnostic"),
        ('only_classes = ["class01"]', "only-classes"),
        ("skip_unpredicted_images = true", "skip-unpredicted-images"),
    ],
)
def test_a_change_of_protocol(job, top, words):
    start(job)
    job.gate(STRICT, top)
    job.put(a=WORSE.results)
    done = job.night()
    assert {check["model"] for check in done.failed} == {"a"} and words in job.summary()
    figures = {own["name"]: own["metrics"]["AP"] for board in done.json["boards"] for own in board["models"]}
    overall = [own for own in done.json["checks"] if (own["model"], own["name"]) == ("a", "max_drop_points AP")]
    assert overall[-1]["values"]["baseline"] == pytest.approx(figures["b"], abs=1e-12)
    job.put(a=SCENE.results)
    assert job.night().code == 0


def test_skipping_unpredicted_images_does_not_excuse_a_model_from_them(job):
    start(job, top="skip_unpredicted_images = true")
    job.put(a=on_images(SCENE, range(1, 16)).results)
    done = job.night()
    assert done.code == 1 and compared(done)[1] == pytest.approx(reference_ap(on_images(SCENE, range(1, 16)).results))


def test_another_confidence_is_applied_to_the_baseline_too(job):
    start(job, limits="max_drop_points = { recall = 0 }", top="confidence = 0.1")
    job.gate("max_drop_points = { recall = 0 }", "confidence = 0.9")
    assert job.night().code == 0


def test_significance_needs_no_new_baseline(job):
    start(job)
    job.gate("max_drop_points = { AP = 0 }\nsignificant = true")
    best = max(SCENE.results, key=lambda row: row["score"])
    job.put(a=[row for row in SCENE.results if row is not best])
    assert job.night().code == 0 and "is not significant" in job.summary()


@pytest.mark.parametrize(
    ("protocol", "kind", "switches"),
    [("coco-masks", "segm", {"masks": True}), ("coco-keypoints", "keypoints", {"keypoints": 17})],
)
def test_other_shapes(job, protocol, kind, switches):
    scene = make_scene(4, images=12, **switches)
    old, new = on_images(scene, range(1, 9)), on_images(scene, range(9, 13))
    start(job, old, "max_drop_points = { AP = 90 }", f'protocols = "{protocol}"')
    put(job, scene, a=old.results[::2] + new.results)
    for expected in (old, scene):
        assert compared(job.night())[0] == pytest.approx(coco_scores(expected, kind).metrics["AP"], abs=1e-12)


def test_boxes_are_no_baseline_for_masks(job):
    start(job, make_scene(4, masks=True))
    job.gate(STRICT, 'protocols = "coco-masks"')
    done = job.night()
    assert done.code == 2 and "--accept" in message(done, "baseline-not-comparable")


@pytest.mark.parametrize("form", files.TRUTH)
def test_the_ground_truth_may_change_its_format(job, form):
    start(job, files.SCENE, "max_drop_points = { AP = 0.01 }")
    path = files.TRUTH[form](job.root / "new")
    write(job.config, job.config.read_text().replace("truth.json", path.as_posix()))
    job.put(a=files.SCENE.results[::2])
    done = job.night()
    assert [check["model"] for check in done.failed] == ["a"] and compared(done)[0] == pytest.approx(
        done.models["b"]["metrics"]["AP"], abs=1e-9
    )


def test_false_positives_on_background_images_stay_guarded(job):
    cats = [(image, "cat", (10, 10, 50, 50)) for image in (1, 2, 3)]
    hits, strays = [(*row, 0.5) for row in cats], [(image, "cat", (10, 10, 50, 50), 0.9) for image in (8, 9)]
    start(job, Scene(*by_hand(cats[:2], hits[:2] + strays[:1])), top='unknown_images = "background"')
    put(job, Scene(*by_hand(cats, hits + strays[:1], images=3)), a=by_hand(cats, hits + strays)[1])
    done = job.night()
    assert {check["model"] for check in done.failed} == {"a"} and compared(done) == pytest.approx((2 / 3, 2 / 4))


def test_tied_scores_in_another_order_are_no_drop(job):
    scene = make_scene(5, images=20, tied_scores=True)
    start(job, on_images(scene, range(1, 11)), top='protocols = "voc12"')
    put(job, Scene(scene.truth, sorted(scene.results, key=lambda row: -row["image_id"])))
    assert [job.night().code, job.night().code] == [0, 0]


def test_without_a_drop_gate_a_change_is_a_warning_and_no_predictions_are_kept(job):
    start(job, limits="min = { AP = 1e-3 }")
    put(job, CHANGES["2 objects removed"](SCENE))
    done = job.night()
    assert done.code == 0 and "content changed" in message(done, "baseline-not-comparable")
    assert not job.sql("SELECT * FROM annotations")


def test_only_what_a_baseline_needs_is_kept(job):
    def kept():
        return job.sql("SELECT count(DISTINCT digest) FROM annotations")[0][0]

    start(job)
    assert kept() == 2  # The two models' predictions are the same.
    for every in (2, 3, 4):
        put(job, on_images(SCENE, range(1, 20 + every)), a=on_images(WORSE, range(1, 20 + every)).results[::every])
        job.night("--accept")
        assert kept() == 3
    write(job.config, job.config.read_text().replace('[models.b]\npredictions = "b.json"', ""))
    assert job.night("--accept-model", "b").code == 0 and kept() == 2


def test_an_unchanged_night_reads_no_predictions_again(job, monkeypatch):
    start(job, on_images(SCENE, range(1, 21)))
    put(job, SCENE)
    job.night()
    monkeypatch.delattr(rereading, "Rereading")
    assert job.reused() == 2 and job.summary().startswith("# Passed")


def test_a_damaged_baseline_is_not_compared_until_it_is_replaced(job):
    start(job)
    job.sql("UPDATE annotations SET content = x'00'")
    job.gate(STRICT, "max_dets = 50")
    assert "damaged" in message(job.night(), "baseline-not-comparable")
    job.night("--accept")
    job.gate(STRICT)
    assert job.night().code == 0


def test_a_file_that_changes_during_the_job_is_no_baseline(job, monkeypatch):
    def run_and_overwrite(*arguments, run_plan=job_module.run_plan):
        run = run_plan(*arguments)
        shutil.copy(job.root / "b.json", job.root / "a.json")
        return run

    job.gate()
    monkeypatch.setattr(job_module, "run_plan", run_and_overwrite)
    done = job.night()
    assert done.code == 2 and "input-changed" in done.codes and not job.runs()
