"""Random fortnights, against a plain model of the rules that scores with pycocotools."""

import copy
import random
from contextlib import suppress
from dataclasses import dataclass, field

import pytest
from commands.running import cli, write
from nightly.jobs import on_images, reference_ap
from reference.scenes import Scene, make_scene

from harness.nightly import history
from harness.pipeline import job as job_module

LIMIT = 0.01
POOL = range(1, 25)
# A job is stopped before it scores, as it stores the night, or once that is stored.
KILLS = [(job_module, "run_plan"), (history, "add_results"), (job_module, "report_files")]


@dataclass
class Rules:
    """A baseline maps each of its images to its detections."""

    baselines: dict = field(default_factory=dict)
    is_empty: bool = True

    def passes(self, key, truth, results):
        """None if there is nothing to compare."""
        tonight = by_image(truth, results)
        if not (common := tonight.keys() & self.baselines.get(key, {}).keys()):
            return None
        before, now = (
            [row for image in sorted(common) for row in own[image]] for own in (self.baselines[key], tonight)
        )
        if before == now:
            return True
        shared = on_images(Scene(truth, []), common).truth
        return ap(before, shared) - ap(now, shared) <= LIMIT

    def night(self, dataset, truth, models, accepted, is_in_ci):
        """The exit code, and whether every model passed."""
        codes, outcomes = [0], []
        for name, results in models.items():
            key, tonight = (dataset, name), by_image(truth, results)
            outcomes.append(passes := self.passes(key, truth, results))
            if name in accepted or (self.is_empty and not is_in_ci and results):
                self.baselines[key] = tonight
            elif passes:
                self.baselines[key] = tonight | self.baselines[key]
            else:
                codes.append(2 if passes is None else 1)
        self.is_empty = False
        return max(codes), all(outcomes)


def by_image(truth, results):
    return {image["id"]: [row for row in results if row["image_id"] == image["id"]] for image in truth["images"]}


def ap(results, truth):
    return reference_ap(results, truth) if results else 0


class Team:
    """It changes its labels, images, names and checkpoints. A checkpoint is the detections that it leaves out."""

    def __init__(self, seed):
        self.rng, self.scene = random.Random(seed), make_scene(seed, images=len(POOL), objects=3)
        self.images, self.dataset, self.models = set(POOL[:10]), "set", {"a": set(), "b": set()}
        firsts = {row["image_id"]: at for at, row in enumerate(self.scene.results)}
        self.spare = sorted({*range(len(self.scene.results))} - {*firsts.values()})  # No image is left without any.

    def change(self):
        rng, objects, name = self.rng, self.scene.truth["annotations"], self.rng.choice(list(self.models))
        match rng.choice(
            "move relabel drop grow grow shrink swap class dataset model slip regress regress mend".split()
        ):
            case "move":
                for row in rng.sample(objects, 5):
                    row["bbox"][2] *= 0.95
            case "relabel":
                rng.choice(objects)["category_id"] = rng.randint(1, 3)
            case "drop":
                objects.remove(rng.choice(objects))
            case "grow":
                self.images |= set(rng.sample(POOL, 5))
            case "shrink":
                self.images = set(rng.sample(sorted(self.images), max(len(self.images) - 3, 6)))
            case "swap" if len(self.images) < 16:
                self.images = set(POOL) - self.images
            case "class":
                rng.choice(self.scene.truth["categories"])["name"] += "x"
            case "dataset":
                self.dataset = rng.choice(["set", "other"])
            case "model":
                self.models[name.swapcase()] = self.models.pop(name)
            case "slip":
                self.models[name] = self.models[name] | set(rng.sample(self.spare, 2))
            case "regress":
                self.models[name] = self.models[name] | set(rng.sample(self.spare, len(self.spare) // 4))
            case "mend":
                self.models[name] = set()

    def results(self, name):
        kept = [row for at, row in enumerate(self.scene.results) if at not in self.models[name]]
        return [row for row in kept if row["image_id"] in self.images]


def interrupt(*_, **__):
    raise KeyboardInterrupt


@pytest.mark.parametrize("seed", range(8))
def test_a_fortnight(job, monkeypatch, seed):
    team, rules = Team(seed), Rules()
    rng, is_in_ci = team.rng, seed % 4 == 0
    monkeypatch.setenv("CI", "true" if is_in_ci else "")
    for night in range(14):
        for _ in range(rng.choice([0, 1, 1, 2])):
            team.change()
        truth = copy.deepcopy(on_images(team.scene, team.images).truth)
        models = {name: [] if rng.random() < 0.04 else team.results(name) for name in team.models}
        job.put(truth=truth, **{f"model{at}": results for at, results in enumerate(models.values())})
        sections = "".join(f'[models.{name}]\npredictions = "model{at}.json"\n' for at, name in enumerate(models))
        gate = f"[gate]\nmax_drop_points = {{ AP = {LIMIT * 100} }}"
        write(job.config, f'output = "out"\n[datasets.{team.dataset}]\ntruth = "truth.json"\n{sections}{gate}')
        accepted = [name for name, results in models.items() if results and rng.random() < 0.25]
        words = ["--accept"] if len(accepted) == 2 else [f"--accept-model={name}" for name in accepted]
        if rng.random() < 0.12:
            with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
                patch.setattr(*(kill := rng.choice(KILLS)), interrupt)
                cli("run", job.config, *words)
            assert job.summary().startswith("# Did not finish")
            if kill is KILLS[-1]:
                rules.night(team.dataset, truth, models, accepted, is_in_ci)
            continue
        done = job.night(*words)
        verdict = done.code, job.summary().startswith("# Passed")
        assert verdict == rules.night(team.dataset, truth, models, accepted, is_in_ci), (night, job.summary())
