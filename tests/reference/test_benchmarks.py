"""Each benchmark's protocol, from its own files, against its oracle."""

import numpy as np
import pytest
from reference import benchmark_scenes as scenes
from reference.benchmark_scenes import BENCHMARKS, Image, Row, corners, written
from reference.oracles import benchmarks as oracles
from reference.oracles import naive_benchmarks as naive

import harness
from harness.core.protocols import PROTOCOLS
from harness.core.settings import Reading
from harness.evaluation.matching import match
from harness.evaluation.metrics import leading, measure
from harness.evaluation.objects import prepare_objects
from harness.evaluation.scored import Scored
from harness.pipeline.loading import load_predictions, load_truth

SEEDS = range(4)
ORACLES = {
    "citypersons": lambda scene, *_: oracles.citypersons(scene),
    "crowdhuman": lambda scene, *_: oracles.crowdhuman(scene),
    "kitti": lambda scene, *_: oracles.kitti(scene),
    "widerface": lambda scene, *_: naive.widerface(scene),
    "visdrone": lambda _, *paths: naive.visdrone(*paths),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("protocol", ORACLES)
def test_a_protocol(tmp_path, protocol, seed):
    scene, *paths = written(protocol, tmp_path, seed, images=25 if protocol != "visdrone" else 8)
    expected, metrics = ORACLES[protocol](scene, *paths), harness.evaluate(*paths, protocol).metrics
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    assert all(0 < value < 1 for value in expected.values())


@pytest.mark.parametrize("protocol", ORACLES)
def test_a_resample_scores_as_the_images_would_if_repeated(tmp_path, protocol):
    scene, *paths = written(protocol, tmp_path / "once", 7, images=10)
    weights = [2, 1, 1, 1, 1, 1, 1, 1, 0, 1] if protocol != "widerface" else [3, 1, 2, 1, 1, 2, 1, 1, 1, 1]
    truth, rules = load_truth(paths[0], Reading("truth")), PROTOCOLS[protocol]
    predictions = load_predictions(paths[1], Reading("predictions"), lambda: truth)
    scored = Scored(match(prepare_objects(truth.table, rules), predictions), rules, weights=np.array(weights, np.int32))
    metrics = measure(scored, leading(rules))[0]
    again = scenes.repeated(scene, weights)
    expected = ORACLES[protocol](again, *BENCHMARKS[protocol][1](tmp_path / "again", again))
    assert metrics == pytest.approx({name: expected[name] for name in metrics}, abs=1e-12)


def sheared(row):
    """DOTA's labels are no rectangles, and these have one smallest rectangle each."""
    quad = corners(row)
    quad[0] += (quad[1] - quad[0]) * row.luck[1] / 5
    quad[1] += (quad[0] - quad[1]) * row.luck[2] / 5
    return quad


@pytest.mark.parametrize("seed", SEEDS)
def test_dota(tmp_path, seed):
    scene = scenes.draw(seed, names := BENCHMARKS["dota"][0])
    paths = scenes.write_dota(tmp_path, scene, sheared)
    by_class = harness.evaluate(*paths, "dota").per_class["AP"].to_dict()
    assert by_class == pytest.approx(oracles.dota_devkit(*paths, names), abs=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_mmrotate(tmp_path, seed):
    scene = scenes.draw(seed, names := BENCHMARKS["dota"][0])
    result = harness.evaluate(*scenes.write_dota(tmp_path, scene, sheared), "mmrotate")
    assert result.metrics["AP"] == pytest.approx(oracles.mmrotate(scene, names, sheared), abs=1e-6)


def test_an_iou_of_exactly_a_half_passes_in_mmrotate_and_not_in_dota(tmp_path):
    scene = [Image("a", [Row("ship", (0, 0, 30, 20), luck=(1, 0, 0))], [Row("ship", (10, 0, 30, 20))])]
    paths = scenes.write_dota(tmp_path, scene)
    assert [harness.evaluate(*paths, name).metrics["AP"] for name in ("dota", "mmrotate")] == pytest.approx([0, 1])


def test_kitti_by_class_and_at_eleven_points(tmp_path):
    scene, *paths = written("kitti", tmp_path, 5, images=40)
    slots, names = oracles.kitti_precisions(scene), ["AP_easy", "AP_moderate", "AP_hard"]
    for options, chosen in (({}, slots[:, :, 1:]), ({"interpolation": "11-point"}, slots[:, :, ::4])):
        by_class = harness.evaluate(*paths, "kitti", **options).per_class
        assert by_class.loc[["Car", "Pedestrian", "Cyclist"], names].to_numpy() == pytest.approx(chosen.mean(axis=2))
        assert by_class.loc[["Van", "Tram"], names].isna().all(axis=None)


@pytest.mark.parametrize(("count", "best"), [(1, 0), (10, 0.225), (40, 0.975), (41, 1)])
def test_a_perfect_model_on_few_objects_of_kitti(tmp_path, count, best):
    cars = [Row("Car", (100 * place, 0, 80, 50), 1 - place / 100) for place in range(count)]
    result = harness.evaluate(*scenes.write_kitti(tmp_path, [Image("a", cars, cars)]), "kitti")
    assert result.metrics["AP_moderate"] == pytest.approx(best)
    assert ("few-objects" in {found.code for found in result.findings}) == (best < 1)


def test_a_car_needs_more_overlap_than_the_others(tmp_path):
    """Each detection has an IoU of 0.6."""
    true = [Row(name, (200 * place, 0, 80, 50)) for place, name in enumerate(["Car", "Cyclist"])]
    paths = scenes.write_kitti(tmp_path, [Image("a", true, [row._replace(box=(*row.box[:2], 48, 50)) for row in true])])
    result = harness.evaluate(*paths, "kitti")
    assert result.per_class["TP"].to_dict() == {"Car": 0, "Cyclist": 1} and result.errors["count"]["Loc"] == 1
    assert harness.evaluate(*paths, "kitti", iou=0.5).metrics["TP"] == 2
    with pytest.raises(harness.InputError, match="--matching does not apply"):
        harness.evaluate(*paths, "kitti", matching="best-overall")


def test_visdrone_keeps_the_first_rows_of_a_file(tmp_path):
    """The hit is the most confident detection, and the last of its file."""
    true = Row(4, (0, 0, 50, 50), luck=(1, 0, 0))
    clutter = [Row(1, (100 + place, 100, 20, 20), place / 2000) for place in range(500)]
    for count, expected in ((499, {"AP": 1, "AR100": 0}), (500, {"AP": 0, "AR500": 0}), (9, {"AR1": 0, "AR10": 1})):
        paths = scenes.write_visdrone(tmp_path, [Image("a", [true], [*clutter[:count], true])])
        metrics = harness.evaluate(*paths, "visdrone").metrics
        assert {name: metrics[name] for name in expected} == expected


def test_kitti_scores_chosen_classes_as_it_does_among_all(tmp_path):
    """Vans still excuse cars, and short detections of other classes still use objects up."""
    scene, *paths = written("kitti", tmp_path, 5, images=40)
    moderate = oracles.kitti_precisions(scene)[:, 1, 1:].mean(axis=1)
    for name, expected in zip(("Car", "Pedestrian"), moderate, strict=False):
        metrics = harness.evaluate(*paths, "kitti", only_classes=[name]).metrics
        assert metrics["AP_moderate"] == pytest.approx(expected, abs=1e-12)
    assert harness.evaluate(*paths, "kitti", empty_classes="zero").metrics["AP_moderate"] == pytest.approx(
        moderate.mean()
    )


def test_a_class_that_kitti_does_not_know(tmp_path):
    rows = [Row(name, (100 * place, 0, 80, 50), 1 - place / 100) for place, name in enumerate(["Car", *["Boat"] * 41])]
    paths = scenes.write_kitti(tmp_path, [Image("a", rows, rows)])
    assert (
        "'Boat'" in {own.code: own.message for own in harness.evaluate(*paths, "kitti").findings}["classes-not-scored"]
    )
    assert harness.evaluate(*paths, "kitti", only_classes=["Boat"]).metrics["AP_moderate"] == pytest.approx(1)
