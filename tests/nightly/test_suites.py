import pytest
from commands.running import csv_rows, write
from nightly.jobs import SCENE, reference_ap, thinned


def test_the_summary_is_of_models_that_have_every_dataset(job):
    results = {"x/a": SCENE.results, "y/a": thinned(2), "x/b": thinned(7), "y/b": thinned(3), "x/c": thinned(4)}
    job.put(**results)
    datasets = "".join(f'[datasets.{name}]\ntruth = "truth.json"\n' for name in "xy")
    models = "".join(f'[models.{name}]\npredictions = "{{dataset}}/{name}.json"\n' for name in "abc")
    write(job.config, f'output = "out"\n{datasets}{models}datasets = ["x"]')
    done = job.night()
    assert done.code == 0 and [board["dataset"] for board in done.json["boards"]] == ["x", "y"]
    ap = {name: reference_ap(rows) for name, rows in results.items()}
    rank = {name: 1 + sum(ap[other] > ap[name] for other in ap if other[0] == name[0]) for name in ap}
    rows = {row["model"]: row for row in done.json["summary"]}
    for name in "ab":
        assert rows[name]["mean_AP"] == pytest.approx((ap[f"x/{name}"] + ap[f"y/{name}"]) / 2, abs=1e-12)
        assert rows[name]["mean_rank"] == (rank[f"x/{name}"] + rank[f"y/{name}"]) / 2
    assert [rows["c"][key] for key in ("rank", "mean_AP", "mean_rank", "datasets")] == [None, None, None, 1]
    assert [row["model"] for row in csv_rows(job.out / "suite.csv")] == list(rows)


@pytest.mark.parametrize("pattern", ["runs/*.json", "runs/*/results.json"])
def test_a_glob_of_checkpoints(job, pattern):
    write(job.config, f'output = "out"\n[datasets.set]\ntruth = "truth.json"\n[models.all]\npredictions = "{pattern}"')
    assert "missing-path" in job.night().codes
    for every in (2, 9):
        write(job.root / pattern.replace("*", f"epoch{every}"), thinned(every))
    found = {name: model["metrics"]["AP"] for name, model in job.night().models.items()}
    assert found == pytest.approx({f"epoch{every}": reference_ap(thinned(every)) for every in (2, 9)}, abs=1e-12)


@pytest.mark.parametrize(("models", "ranks"), [("abc", {"a": 1, "b": 2, "c": None}), ("ac", {"a": None, "c": None})])
def test_the_summary_does_not_mix_signatures(job, models, ranks):
    """The worst model reads the ground truth in its own way, and so is first on boards of its own."""
    halved = [row | {"area": row["area"] / 2} for row in SCENE.truth["annotations"]]
    job.put(truth=SCENE.truth | {"annotations": halved}, c=thinned(2))
    datasets = "".join(f'[datasets.{name}]\ntruth = "truth.json"\n' for name in "xy")
    sections = "".join(f'[models.{name}]\npredictions = "{name}.json"\n' for name in models)
    write(job.config, f'output = "out"\n{datasets}{sections}area = "box"')
    done = job.night()
    assert len(done.json["boards"]) == 4 and "mixed-signatures" in done.codes
    assert {row["model"]: row["mean_rank"] for row in done.json["summary"]} == ranks
