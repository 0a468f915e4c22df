"""A strict TOML config to a plan. Paths are relative to the file, and an unknown key is an error."""

import glob
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from harness.core import options, values
from harness.core.options import Analysis, Option, Outputs, parse_options, prediction_reading, record_of, truth_reading
from harness.core.results import NOT_POINTS, Figure
from harness.findings import InputError, listed, quoted, suggestion
from harness.formats.files import read_text
from harness.pipeline.plan import Dataset, Expectation, Gate, Model, Plan, checked_info, protocols_for
from harness.support.frozen import frozen

GATE_RESAMPLES = 500
Section = dict[str, Any]


@frozen
class _Place:
    """A table of the config, for messages and for relative paths."""

    file: Path
    name: str = ""

    def __truediv__(self, key: str) -> "_Place":
        return _Place(self.file, f"{self.name}.{key}" if self.name else key)

    def __str__(self) -> str:
        return f"{self.file}: [{self.name}] " if self.name else f"{self.file}: "

    def error(self, problem: str) -> InputError:
        return InputError.of("bad-config", f"{self}{problem}")

    def table(self, value: Any) -> Section:
        if not isinstance(value, dict):
            raise self.error(f"must be a table, not {quoted(value)}.")
        return value

    def settings(
        self, section: Any, own: Mapping[str, Any], allowed: Sequence[Option] = (), required: Sequence[str] = ()
    ) -> Section:
        """The section's own keys and its options, checked and converted."""
        known = (*allowed, *(Option(name, "", parse, "") for name, parse in own.items()))
        parsed = parse_options(self.table(section), known, str(self), self.file.parent)
        if missing := [key for key in required if key not in parsed]:
            raise self.error(f"needs the key `{missing[0]}`.")
        return parsed


def _as_is(value: Any) -> Any:
    return value


def _names(value: Any) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise ValueError("a list of names")
    return names


class _Printed(float):
    """A float that remembers its digits: 72.10 claims more precision than 72.1."""

    text: str

    @classmethod
    def parse(cls, text: str) -> "_Printed":
        number = cls(text)
        number.text = text
        return number


def _printed(value: Any) -> Decimal:
    return values.printed(value.text if isinstance(value, _Printed) else value)


def read_config(path: Path, overrides: Section | None = None) -> Plan:
    """`overrides` are checked options from the command line, which win over the file's."""
    place, top = _Place(path), _top_level(path)
    top |= overrides or {}
    datasets = {
        name: _dataset_settings(place / "datasets" / name, section)
        for name, section in (place / "datasets").table(top["datasets"]).items()
    }
    models = {
        name: _model_settings(place / "models" / name, section, datasets)
        for name, section in (place / "models").table(top["models"]).items()
    }
    if not datasets or not models:
        raise place.error("needs at least one [datasets.NAME] and one [models.NAME].")
    planned = tuple(part for name, own in datasets.items() for part in _planned(place, name, top | own, models))
    gate, analysis = _gate(place / "gate", top["gate"]) if "gate" in top else None, record_of(Analysis, top)
    if gate and gate.significant:
        analysis = replace(
            analysis, bootstrap=analysis.bootstrap or GATE_RESAMPLES, resampled_by_class=tuple(gate.max_class_drop)
        )
    if not isinstance(expected := top.get("expect", []), list):
        raise place.error("write each expected figure as [[expect]], with two brackets.")
    expectations = tuple(
        _expectation(place / f"expect {number}", section, planned) for number, section in enumerate(expected, 1)
    )
    return Plan(planned, analysis, record_of(Outputs, top), top["output"], top.get("jobs"), expectations, gate)


def output_folder(path: Path) -> Path:
    """Of a config that may have other faults. A folder stands for itself."""
    if path.is_dir():
        return path
    given = {key: value for key, value in _content(path).items() if key == "output"}
    return _Place(path).settings(given, {"output": values.path}).get("output", _default_output(path))


def _default_output(path: Path) -> Path:
    return path.parent / "reports" / path.stem


def _content(path: Path) -> Section:
    text = ""
    try:
        return tomllib.loads(text := read_text(path, None), parse_float=_Printed.parse)
    except InputError as failure:
        raise InputError(
            replace(found, message=found.message.partition(", or pass")[0].rstrip(".") + ".")
            for found in failure.findings
        ) from None
    except (ValueError, RecursionError) as failure:
        hint = " Write a Windows path with forward slashes, or in single quotes." if re.search(r'".*\\', text) else ""
        raise _Place(path).error(f"not valid TOML: {failure}.{hint}") from None


def _top_level(path: Path) -> Section:
    own = {"output": values.path, "protocols": _names} | dict.fromkeys(("datasets", "models", "expect", "gate"), _as_is)
    allowed = (*options.SCORING_OPTIONS, *options.OUTPUT_OPTIONS)
    top = _Place(path).settings(_content(path), own, allowed, ("datasets", "models"))
    return {"output": _default_output(path)} | top


def _dataset_settings(place: _Place, section: Any) -> Section:
    allowed = (*options.READING_OPTIONS, *options.RULE_OPTIONS)
    return place.settings(section, {"truth": values.path, "protocols": _names}, allowed, ["truth"])


def _model_settings(place: _Place, section: Any, datasets: Section) -> Section:
    own = {"predictions": _as_is, "datasets": _names, "info": _as_is}
    settings = place.settings(section, own, options.READING_OPTIONS, ["predictions"])
    given = settings["predictions"]
    patterns = given if isinstance(given, dict) else dict.fromkeys(settings.get("datasets", datasets), given)
    if unknown := [name for name in patterns if name not in datasets]:
        raise place.error(
            f"names the dataset {quoted(unknown[0])}, which is not defined.{suggestion(unknown[0], datasets)}"
        )
    if not patterns or not all(isinstance(path, str) and path and "\0" not in path for path in patterns.values()):
        raise place.error("predictions must be a path, or a table with a path for each dataset.")
    return settings | {"predictions": patterns, "info": checked_info(settings.get("info", {}), str(place / "info"))}


def _planned(place: _Place, name: str, settings: Section, models: dict[str, Section]) -> Iterator[Dataset]:
    """Usually one; a model that sets an option of the ground truth needs that read in its own way."""
    protocols = protocols_for(settings.get("protocols"), settings)
    has_globs = sum(any(glob.has_magic(pattern) for pattern in own["predictions"].values()) for own in models.values())
    parts: dict[Any, list[Model]] = {}
    for key, own in models.items():
        if name in own["predictions"]:
            reading = truth_reading(settings | options.pick(own, options.TRUTH_OPTIONS))
            for found, path in _expanded(own["predictions"][name], name, place.file.parent):
                label = key if found is None else f"{key}/{found}" if has_globs > 1 else found
                model = Model(label, path, prediction_reading(settings | own), own["info"], key if found else None)
                parts.setdefault(reading, []).append(model)
    names = [model.name for part in parts.values() for model in part]
    if not names:
        raise (place / "datasets" / name).error("has no model with predictions for it.")
    if len(set(names)) < len(names):
        raise place.error(
            f"two models are both named {quoted(next(label for label in names if names.count(label) > 1))}."
        )
    return (Dataset(name, settings["truth"], reading, protocols, tuple(part)) for reading, part in parts.items())


def _expanded(pattern: str, dataset: str, base: Path) -> list[tuple[str | None, Path]]:
    """Each match of a glob, named by the part of its path that has the wildcards. A plain path has no such name."""
    pattern = os.path.expanduser(pattern)
    literal = base / pattern.replace("{dataset}", dataset)
    wild = [index for index, part in enumerate(Path(pattern).parts) if glob.has_magic(part)]
    matches = (
        glob.glob(pattern.replace("{dataset}", glob.escape(dataset)), root_dir=base, recursive=True) if wild else []
    )
    if not matches or os.path.exists(literal):
        return [(None, literal)]
    after = len(Path(pattern).parts) - wild[-1] - 1

    def name(match: Path) -> str:
        named = Path(*match.parts[wild[0] : len(match.parts) - after])
        return (named if after or (base / match).is_dir() else named.with_suffix("")).as_posix()

    return [(name(Path(match)), base / match) for match in sorted(matches)]


def _gate(place: _Place, section: Any) -> Gate:
    keys = ("min", "class_min", "max_drop_points", "max_class_drop_points")
    settings = place.settings(section, {"significant": values.switch} | dict.fromkeys(keys, _as_is))

    def limits(key: str) -> dict[str, float]:
        table = (place / key).table(settings.get(key, {}))
        if counts := [name for name in table if name in NOT_POINTS]:
            raise (place / key).error(f"cannot limit {counts[0]}: only figures in points, where more is better.")
        numbers = (place / key).settings(table, dict.fromkeys(table, values.points))
        return {name: value if "min" in key and value <= 1 else value / 100 for name, value in numbers.items()}

    gate = Gate(*map(limits, keys), significant=settings.get("significant", False))  # type: ignore[misc,arg-type]
    resampled = [
        name for name in (*gate.max_drop, *gate.max_class_drop) if name.startswith("AP") and not name[2:3].isalpha()
    ]
    if gate.significant and len(resampled) < len(gate.max_drop) + len(gate.max_class_drop):
        raise place.error("`significant` works for drops in AP and its single thresholds, such as AP50.")
    return gate


def _expectation(place: _Place, section: Any, datasets: Sequence[Dataset]) -> Expectation:
    texts = dict.fromkeys(("model", "protocol", "dataset", "metric", "source"), values.text)
    given = place.settings(section, texts | {"value": _printed, "tolerance": values.points}, required=["value"])
    boards = [
        {"model": model.name, "dataset": dataset.name, "protocol": protocol.name}
        for dataset in datasets
        for protocol in dataset.protocols
        for model in dataset.models
    ]
    for key in ("model", "dataset", "protocol"):
        choices = list(dict.fromkeys(board[key] for board in boards))
        if given.get(key, choices[0]) not in choices or (key not in given and len(choices) > 1):
            raise place.error(f"needs a `{key}` that is run: {listed(choices, most=10)}.")
        boards = [board for board in boards if board[key] == given.get(key, choices[0])]
    figure = Figure(given["value"], given.get("tolerance"))
    return Expectation(metric=given.get("metric", "AP"), figure=figure, source=given.get("source"), **boards[0])
