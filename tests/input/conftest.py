from pathlib import Path

import pytest
from commands.running import cli
from input.files import SCENE, expected, put


class Verdict:
    """What a command said of one model, with the assertions that the tests of reading share."""

    def __init__(self, outcome):
        self.code, self.document = outcome.code, outcome.json
        models = [model for board in self.document.get("boards", ()) for model in board["models"]]
        self.model = next(iter(models or self.document.get("models", ())), {})
        self.metrics = self.model.get("metrics", {})
        self.findings = [*self.document["findings"], *self.model.get("findings", ())]
        self.errors = [found["code"] for found in self.findings if found["severity"] == "error"]

    def scores(self, scene=SCENE, only=None):
        __tracebackhide__ = True
        assert self.code == 0, self.findings
        wanted = {key: value for key, value in expected(scene).items() if not only or key in only}
        assert {key: self.metrics[key] for key in wanted} == pytest.approx(wanted, abs=1e-9), self.findings
        return self

    def says(self, severity, code, *words):
        __tracebackhide__ = True
        messages = [
            found["message"] for found in self.findings if (found["severity"], found["code"]) == (severity, code)
        ]
        assert any(all(word in message for word in words) for message in messages), self.findings
        assert self.code == (2 if self.errors else 0)
        assert not self.errors or (self.model.get("rank") is None and self.metrics.get("AP") is None)
        return self

    def is_quiet(self):
        __tracebackhide__ = True
        assert [found for found in self.findings if found["severity"] != "note"] == []
        return self


@pytest.fixture
def command():
    return cli


@pytest.fixture
def evaluate(tmp_path):
    """`harness eval` on paths, or on COCO records that are first written to files."""

    def run(truth, predictions, *options, name="eval"):
        sides = {"given-truth.json": truth, "given-model.json": predictions}
        paths = [side if isinstance(side, Path) else put(tmp_path / file, side) for file, side in sides.items()]
        return Verdict(cli(name, *paths, *options, "--json"))

    return run
