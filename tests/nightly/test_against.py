"""Holding models to another one in the same run."""

import pytest
from commands.running import write
from nightly.jobs import DROP, SCENE, message, reference_ap, thinned

AGAINST = f'against = "a"\n{DROP}'


@pytest.fixture(autouse=True)
def in_ci(monkeypatch):
    monkeypatch.setenv("CI", "true")


@pytest.mark.parametrize("words", [[], ["--accept"]])
def test_a_worse_checkpoint_fails_without_any_history(job, words):
    job.gate(AGAINST)
    done = job.night(*words)
    (failed,) = done.failed
    assert done.code == 1 and failed["model"] == "b" and "against a" in failed["message"]
    assert done.models["b"]["AP_change"] == pytest.approx(reference_ap(thinned(3)) - reference_ap(SCENE.results))
    assert not job.sql("SELECT * FROM baselines") and not job.sql("SELECT * FROM annotations")


def test_checkpoints_rotate_freely(job):
    job.gate(AGAINST, end='[models.all]\npredictions = "runs/*.json"')
    job.put(a=thinned(3))
    for epoch in range(3):
        path = write(job.root / f"runs/{epoch}.json", SCENE.results)
        assert job.night().code == 0 and job.summary().startswith("# Passed")
        path.unlink()


def test_the_reference_is_held_only_to_floors_and_ceilings(job):
    job.gate(f"{AGAINST}\nmin = {{ AP = {reference_ap(thinned(2)) - 0.01} }}")
    for results, code in ((thinned(3), 0), (thinned(2), 0), (thinned(2)[::2], 1)):
        job.put(a=results)
        done = job.night()
        assert done.code == code and [own["name"] for own in done.json["checks"] if own["model"] == "a"] == ["min AP"]
        assert "a is the reference" in job.summary() and "only to floors and ceilings" in job.summary()


@pytest.mark.parametrize("content", [[], "not JSON"])
def test_nothing_passes_against_a_broken_reference(job, content):
    job.gate(AGAINST)
    job.put(a=content)
    done = job.night("--accept")
    assert done.code == 2 and [own["model"] for own in done.checks("not compared")] == ["b"]
    assert "--accept" not in message(done, "no-reference")


def test_a_reference_must_have_each_dataset(job):
    job.gate(AGAINST, end='[datasets.other]\ntruth = "truth.json"')
    write(job.config, job.config.read_text().replace('"a.json"', '{ set = "b.json" }'))
    done = job.night()
    assert done.code == 2 and [own["dataset"] for own in done.checks("not compared")] == ["other"]


def test_one_model_may_be_held_to_another_and_that_to_its_baseline(job):
    job.gate(end='[models.b.gate]\nagainst = "a"')
    job.put(b=SCENE.results)
    assert [job.night().code, job.night("--accept").code] == [2, 0]
    job.put(a=thinned(3), b=thinned(3))
    assert [check["model"] for check in job.night().failed] == ["a"]


def test_significance(job):
    job.gate('against = "a"\nmax_drop_points = { AP = 0 }\nsignificant = true')
    best = max(SCENE.results, key=lambda row: row["score"])
    for results, code in (([row for row in SCENE.results if row is not best], 0), (thinned(2), 1)):
        job.put(b=results)
        assert job.night().code == code


@pytest.mark.parametrize(
    ("limits", "end", "words"),
    [
        (f'against = "c"\n{DROP}', "", "no model"),
        ('against = "a"', "", "needs a limit"),
        (DROP, '[models.a.gate]\nagainst = "a"', "no other model"),
        (AGAINST, '[models.a.gate]\nagainst = "b"', "circle"),
    ],
)
def test_an_against_that_would_compare_nothing_is_refused(job, limits, end, words):
    job.gate(limits, end=end)
    done = job.night()
    assert done.code == 2 and words in message(done, "bad-config")
