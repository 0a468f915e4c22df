import json
from xml.etree import ElementTree

import pytest
from commands.running import by_hand, csv_rows, write
from nightly.jobs import SCENE, reference_ap, thinned

import harness

TEN = range(1, 11)


def test_a_regression_stays_red_until_it_is_accepted(job):
    job.gate("max_drop_points = { AP = 0.5 }")
    assert job.night().code == 0
    job.put(a=thinned(2, only_class=2))
    for _ in range(2):
        done = job.night()
        (failed,) = done.failed
        assert done.code == 1 and failed["model"] == "a" and "Fell most: class01 -" in failed["message"]
    assert [job.night("--accept").code, job.night().code] == [0, 0]


def test_slow_drift_adds_up(job):
    """With n of 100 objects found and nothing else, AP is (n + 1) / 101."""
    objects = [(image, "cat", (10, 10, 50, 50)) for image in range(1, 101)]
    job.gate("max_drop_points = { AP = 3 }")
    codes = []
    for found in (90, 88, 86):
        truth, results = by_hand(objects, [(*row, 0.9) for row in objects[:found]], images=100)
        job.put(truth=truth, a=results, b=results)
        codes.append((done := job.night()).code)
    assert codes == [0, 0, 1] and done.models["a"]["AP_change"] == pytest.approx(-4 / 101)


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize(("margin", "code"), [(-1e-6, 0), (1e-6, 1)])
def test_a_floor_is_in_points_or_a_fraction(job, scale, margin, code):
    job.gate(f"min = {{ AP = {(reference_ap(thinned(3)) + margin) * scale} }}")
    assert job.night().code == job.night("--accept").code == code


@pytest.mark.parametrize("limit", ["max_class_drop_points = { AP50 = 20 }", "class_min = { AP50 = 1e-3 }"])
def test_one_class_can_fail_a_model(job, limit):
    job.gate(f"max_drop_points = {{ AP = 50 }}\n{limit}")
    assert job.night().code == 0
    job.put(a=thinned(1, only_class=3))
    (failed,) = job.night().failed
    assert "class02" in failed["message"] and "class00" not in failed["message"]


@pytest.mark.parametrize("key", ["max_drop_points", "max_class_drop_points"])
def test_only_significant_drops_may_count(job, key):
    job.gate(f"{key} = {{ AP = 0 }}\nsignificant = true")
    job.night()
    best = max(SCENE.results, key=lambda row: row["score"])
    job.put(a=[row for row in SCENE.results if row is not best])
    done = job.night()
    assert done.code == 0 and done.models["a"]["AP_change"] < 0
    job.put(a=thinned(2))
    assert job.night().code == 1


@pytest.mark.parametrize("words", [[], ["--accept"]])
def test_a_missing_file_is_a_failure_and_keeps_the_baseline(job, words):
    job.gate("max_drop_points = { AP = 0.5 }")
    job.night()
    (job.root / "a.json").unlink()
    done = job.night(*words)
    assert done.code == 2 and done.models["a"]["metrics"]["AP"] is None and done.models["b"]["rank"] == 1
    assert {row["model"]: row["AP"] for row in csv_rows(job.out / "leaderboard.csv")}["a"] == ""
    assert [score["metrics"].get("AP") for score in job.runs()[-1]["scores"] if score["model"] == "a"] == [None]
    job.put(a=thinned(2))
    assert job.night().code == 1


def test_a_misspelt_metric_cannot_pass(job):
    job.gate("min = { mAP = 99 }")
    done = job.night()
    assert done.code == 2 and "mAP" in done.err


def test_junit_and_the_summary(job):
    job.gate("min = { AP = 99, AP50 = 1e-3 }")
    (job.root / "b.json").unlink()
    job.night("--label", "abc123")
    suite = ElementTree.parse(job.out / "junit.xml").find("testsuite")
    outcomes = {case.get("name"): [child.tag for child in case] for case in suite}
    unscored = {name: ["error"] for name in ("b: scored", "b: gate min AP", "b: gate min AP50")}
    assert outcomes == {"a: scored": [], "a: gate min AP": ["failure"], "a: gate min AP50": [], **unscored}
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["6", "1", "3"]
    summary = (job.out / "summary.md").read_text()
    assert all(words in summary for words in ("abc123", "is below 99.00", "missing-path"))


def test_a_run_that_is_written_again_keeps_its_verdict(job):
    job.gate("max_drop_points = { AP = 0.5 }")
    job.night()
    job.put(a=thinned(2))
    harness.run(job.config, label="tuesday").write(job.root / "again", details=True)
    again = json.loads((job.root / "again/results.json").read_text())
    assert [check["model"] for check in again["checks"] if not check["passed"]] == ["a"] and again["label"] == "tuesday"
    changes = {model["name"]: model["AP_change"] for model in again["boards"][0]["models"]}
    assert changes == pytest.approx({"a": reference_ap(thinned(2)) - reference_ap(SCENE.results), "b": 0})


@pytest.mark.parametrize(("gate", "code"), [("[gate]\nmax_drop_points = { AP = 1 }", 2), ("", 0)])
def test_a_model_cannot_leave_a_glob_unnoticed(job, gate, code):
    write(
        job.config, f'output = "out"\n[datasets.d]\ntruth = "truth.json"\n[models.all]\npredictions = "?.json"\n{gate}'
    )
    job.night()
    (job.root / "b.json").unlink()
    for _ in range(2):
        done = job.night()
        assert done.code == code and "model-vanished" in done.codes
    assert job.night("--accept").code == 0 and "model-vanished" not in job.night().codes


def test_a_model_may_leave_the_config(job):
    job.configure(end='[models.c]\npredictions = "a.json"\n[gate]\nmax_drop_points = { AP = 1 }')
    job.night()
    job.gate("max_drop_points = { AP = 1 }")
    assert job.night().code == 0


@pytest.mark.parametrize(("fault", "words"), [("misspelt = 1", []), ("broken =", []), ("", ["--jobs", "many"])])
def test_a_broken_config_does_not_leave_a_pass(job, fault, words):
    job.night()
    job.configure(fault)
    assert job.night(*words).code == 2
    assert (job.out / "summary.md").read_text().startswith("# Could not finish")
    assert ElementTree.parse(job.out / "junit.xml").getroot().get("errors") == "1"


def test_a_models_gate_is_laid_over_the_jobs(job):
    job.gate("min = { AP = 99, AP50 = 98 }", end="[models.b.gate]\nmin = { AP = 1e-3 }\nmax = { FP = 0 }")
    failed = {(check["model"], check["name"]) for check in job.night().failed}
    assert failed == {("a", "min AP"), ("a", "min AP50"), ("b", "min AP50"), ("b", "max FP")}


def test_only_one_model_may_have_a_gate(job):
    job.configure(end="[models.b.gate]\nmax_drop_points = { AP = 0.5 }")
    job.night()
    job.put(a=thinned(2), b=thinned(2))
    assert [check["model"] for check in job.night().json["checks"]] == ["b"]


@pytest.fixture
def pets(job):
    """Of ten cats and ten dogs, it finds so many, which gives an AP of (n + 1) / 101. It may see birds as well."""
    objects = [(image, name, (10, 10 + 100 * (name == "dog"), 50, 50)) for name in ("cat", "dog") for image in TEN]

    def find(cats, dogs, birds=0):
        found = [(*row, 0.9) for row in (*objects[:cats], *objects[10 : 10 + dogs])]
        found += [(1, "bird", (500, 60 * k, 50, 50), 0.95) for k in range(birds)]
        truth, results = by_hand(objects, found, images=10, classes=("cat", "dog", "bird"))
        job.put(truth=truth, a=results, b=results)

    return find


@pytest.mark.parametrize(
    ("limits", "code"),
    [
        ("max = { FP = 3 }", 0),
        ("max = { FP = 2 }", 1),
        ("max = { FN = 1 }", 1),
        ("min = { TP = 15 }", 0),
        ("min = { TP = 16 }", 1),
        ("class_max = { FP = 3 }", 0),
        ("class_max = { FP = 2 }", 1),
        ("class_max = { FP = 0 }\nclasses.bird.max = { FP = 3 }", 0),
        ("classes.cat.max = { FP = 0 }", 0),
        ("classes.dog.max = { FN = 4 }", 1),
        ("classes.cat.min = { AP = 99 }", 0),
        ("classes.dog.min = { AP = 51 }", 1),
        ("class_min = { AP = 99 }\nclasses.dog.min = { AP = 50 }", 0),
        ("classes.dgo.min = { AP = 50 }", 2),
        ("classes.bird.min = { AP = 50 }", 2),
    ],
)
def test_ceilings_and_named_classes(job, pets, limits, code):
    pets(cats=10, dogs=5, birds=3)
    job.gate(limits, top="confidence = 0.5")
    assert job.night().code == code


@pytest.mark.parametrize(("cats", "dogs", "failed"), [(9, 10, ["AP of cat"]), (10, 9, []), (10, 7, ["AP"])])
def test_a_named_class_has_its_own_limit_on_drops(job, pets, cats, dogs, failed):
    job.gate("max_class_drop_points = { AP = 25 }\nclasses.cat.max_drop_points = { AP = 5 }")
    pets(10, 10)
    job.night()
    pets(cats, dogs)
    assert [own["name"].partition(" ")[2] for own in job.night().failed if own["model"] == "a"] == failed


def test_an_excused_drop_is_named(job):
    """The dogs are in two images, so many resamples have just the one that was never found."""
    objects = [(image, "cat", (10, 10, 50, 50)) for image in TEN] + [(k, "dog", (99, 99, 50, 50)) for k in (1, 2)]
    truth, results = by_hand(objects, [(*row, 0.9) for row in objects[:-1]], images=10)
    job.put(truth=truth, a=results, b=results)
    job.gate("max_class_drop_points = { AP = 3 }\nsignificant = true")
    job.night()
    job.put(a=results[:-1])
    assert job.night().code == 0 and "not significant: dog from 50.50 to 0.00" in job.summary()


def test_a_dataset_that_no_limit_covers_is_named(job):
    job.gate("max_drop_points = { AP75 = 1 }", end='[datasets.old]\ntruth = "truth.json"\nprotocols = "voc07"')
    job.night()
    assert job.night().code == 0 and "old has no metric" in job.summary()
