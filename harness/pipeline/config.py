"""A strict TOML config to a plan. Paths are relative to the file, and an unknown key is an error."""

import glob
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core import options, values
from harness.core.options import Given, Option, parse_options
from harness.core.protocols import PROTOCOLS, protocol_named
from harness.core.results import Figure, Info
from harness.core.settings import Extras, Outputs, Reading, prediction_reading, record_of
from harness.evaluation.metrics import leading, reported
from harness.findings import InputError, listed, quoted, suggestion
from harness.formats.files import read_bytes
from harness.nightly.gates import Gate
from harness.pipeline.info import checked_info, require_free_columns
from harness.pipeline.plan import Dataset, Expectation, Model, Plan, dataset_reading, protocols_for
from harness.support.frozen import frozen

if TYPE_CHECKING:
    from decimal import Decimal

GATE_RESAMPLES = 500
Section = dict[str, Any]  # This is a table as TOML gives it.


@frozen
class _Place:
    """A table of the config, for messages and for relative paths."""

    file: Path
    name: str = ""

    def __truediv__(self, key: str) -> _Place:
        return _Place(self.file, f"{self.name}.{key}" if self.name else key)

    def __str__(self) -> str:
        return f"{self.file}: [{self.name}] " if self.name else f"{self.file}: "

    def error(self, problem: str) -> InputError:
        return InputError.of("bad-config", f"{self}{problem}")

    def table(self, value: Any) -> Section:
        if not isinstance(value, dict):
            raise self.error(f"must be a table, not {quoted(value)}.")
        return value

    def parsed(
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
    def parse(cls, text: str) -> _Printed:
        number = cls(text)
        number.text = text
        return number


def _printed(value: Any) -> Decimal:
    return values.printed(value.text if isinstance(value, _Printed) else value)


@frozen
class _DatasetSection:
    truth: Path
    protocols: list[str] | None
    options: Given


@frozen
class _ModelSection:
    patterns: dict[str, str]  # the path or glob of its predictions, by dataset
    info: Info
    options: Given


def read_config(path: Path, overrides: Given | None = None) -> Plan:
    """`overrides` are parsed options from the command line, which win over the file's."""
    place, top = _Place(path), {**_top_level(path), **(overrides or {})}
    datasets = {
        name: _dataset_section(place / "datasets" / name, section, top)
        for name, section in (place / "datasets").table(top["datasets"]).items()
    }
    models = {
        name: _model_section(place / "models" / name, section, list(datasets))
        for name, section in (place / "models").table(top["models"]).items()
    }
    if not datasets or not models:
        raise place.error("needs at least one [datasets.NAME] and one [models.NAME].")
    planned = tuple(part for name, dataset in datasets.items() for part in _planned(place, name, dataset, models))
    require_free_columns(planned)
    gate = _gate(place / "gate", top["gate"], planned) if "gate" in top else None
    extras, outputs = record_of(Extras, top), record_of(Outputs, top)
    if gate and gate.significant:
        extras = replace(
            extras, bootstrap=extras.bootstrap or GATE_RESAMPLES, resampled_by_class=tuple(gate.max_class_drop)
        )
    if not isinstance(expected := top.get("expect", []), list):
        raise place.error("write each expected figure as [[expect]], with two brackets.")
    expectations = tuple(
        _expectation(place / f"expect {number}", section, planned) for number, section in enumerate(expected, 1)
    )
    return Plan(planned, extras, outputs, top["output"], top.get("jobs"), expectations, gate, fingerprints=True)


def output_folder(path: Path) -> Path:
    """A config's output folder, which is found even if the config has other faults. A folder stands for itself."""
    if path.is_dir():
        return path
    given = {key: value for key, value in _content(path).items() if key == "output"}
    return _Place(path).parsed(given, {"output": values.path}).get("output", _default_output(path))


def _default_output(path: Path) -> Path:
    return path.parent / "reports" / path.stem


def _content(path: Path) -> Section:
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeError:
        raise InputError.of("wrong-encoding", f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    try:
        return tomllib.loads(text, parse_float=_Printed.parse)
    except (ValueError, RecursionError) as failure:
        hint = " Write a Windows path with forward slashes, or in single quotes." if re.search(r'".*\\', text) else ""
        raise _Place(path).error(f"not valid TOML: {failure}.{hint}") from None


def _top_level(path: Path) -> Section:
    own = {"output": values.path, "protocols": _names} | dict.fromkeys(("datasets", "models", "expect", "gate"), _as_is)
    allowed = (*options.SCORING_OPTIONS, *options.OUTPUT_OPTIONS)
    top = _Place(path).parsed(_content(path), own, allowed, ("datasets", "models"))
    return {"output": _default_output(path)} | top


def _dataset_section(place: _Place, section: object, top: Given) -> _DatasetSection:
    allowed = (*options.READING_OPTIONS, *options.RULE_OPTIONS)
    given = {**top, **place.parsed(section, {"truth": values.path, "protocols": _names}, allowed, ["truth"])}
    return _DatasetSection(given["truth"], given.get("protocols"), options.pick(given, allowed))


def _model_section(place: _Place, section: object, datasets: list[str]) -> _ModelSection:
    own = {"predictions": _as_is, "datasets": _names, "info": _as_is}
    given = place.parsed(section, own, options.READING_OPTIONS, ["predictions"])
    paths: Any = given["predictions"]
    patterns: Section = paths if isinstance(paths, dict) else dict.fromkeys(given.get("datasets", datasets), paths)
    if unknown := [name for name in patterns if name not in datasets]:
        raise place.error(
            f"names the dataset {quoted(unknown[0])}, which is not defined.{suggestion(unknown[0], datasets)}"
        )
    if not patterns or not all(isinstance(path, str) and path and "\0" not in path for path in patterns.values()):
        raise place.error("predictions must be a path, or a table with a path for each dataset.")
    info = checked_info(given.get("info", {}), str(place / "info"))
    return _ModelSection(patterns, info, options.pick(given, options.READING_OPTIONS))


def _planned(place: _Place, name: str, dataset: _DatasetSection, models: dict[str, _ModelSection]) -> Iterator[Dataset]:
    """There is usually one part. A model that sets an option of the ground truth needs that read in its own way."""
    protocols = protocols_for(dataset.protocols, dataset.options)
    globs = sum(any(map(glob.has_magic, own.patterns.values())) for own in models.values())
    parts: dict[Reading, list[Model]] = {}
    for key, own in models.items():
        if name not in own.patterns:
            continue
        of_truth = options.pick(own.options, (*options.TRUTH_OPTIONS, *options.PREDICTION_OPTIONS))
        truth = dataset_reading({**dataset.options, **of_truth})
        reading = prediction_reading({**dataset.options, **own.options})
        for found, path in _glob_matches(own.patterns[name], name, place.file.parent):
            label = key if found is None else f"{key}/{found}" if globs > 1 else found
            parts.setdefault(truth, []).append(Model(label, path, reading, own.info, key if found else None))
    names = [model.name for part in parts.values() for model in part]
    if not names:
        raise (place / "datasets" / name).error("has no model with predictions for it.")
    if len(set(names)) < len(names):
        raise place.error(
            f"two models are both named {quoted(next(label for label in names if names.count(label) > 1))}."
        )
    return (Dataset(name, dataset.truth, reading, protocols, tuple(part)) for reading, part in parts.items())


def _glob_matches(pattern: str, dataset: str, base: Path) -> list[tuple[str | None, Path]]:
    """Each match of a glob, named by the part of its path that has the wildcards. A plain path has no such name."""
    pattern = os.path.expanduser(pattern)
    literal = base / pattern.replace("{dataset}", dataset)
    wildcards = [index for index, part in enumerate(Path(pattern).parts) if glob.has_magic(part)]
    matches = (
        glob.glob(pattern.replace("{dataset}", glob.escape(dataset)), root_dir=base, recursive=True)
        if wildcards
        else []
    )
    if not matches or os.path.exists(literal):
        return [(None, literal)]
    after = len(Path(pattern).parts) - wildcards[-1] - 1

    def name(match: Path) -> str:
        named = Path(*match.parts[wildcards[0] : len(match.parts) - after])
        return (named if after or (base / match).is_dir() else named.with_suffix("")).as_posix()

    return [(name(Path(match)), base / match) for match in sorted(matches)]


def _gate(place: _Place, section: object, datasets: Sequence[Dataset]) -> Gate:
    keys = ("min", "class_min", "max_drop_points", "max_class_drop_points")
    given = place.parsed(section, {"significant": values.switch} | dict.fromkeys(keys, _as_is))
    protocols = {protocol for dataset in datasets for protocol in dataset.protocols}
    metrics = {name: own.metric for protocol in protocols for name, own in reported(protocol).items()}

    def limits(key: str, is_floor: bool) -> dict[str, float]:
        table = (place / key).table(given.get(key, {}))
        for name in table.keys() & metrics.keys():
            if metrics[name].unit != "points" or (is_floor and not metrics[name].higher_is_better):
                raise (place / key).error(
                    f"cannot limit {name}: only metrics in points{', where more is better' if is_floor else ''}."
                )
        numbers = (place / key).parsed(table, dict.fromkeys(table, values.points))
        return {name: value if is_floor and value <= 1 else value / 100 for name, value in numbers.items()}

    gate = Gate(
        min=limits("min", is_floor=True),
        class_min=limits("class_min", is_floor=True),
        max_drop=limits("max_drop_points", is_floor=False),
        max_class_drop=limits("max_class_drop_points", is_floor=False),
        significant=given.get("significant", False),
    )
    resampled = [name for protocol in protocols for name, own in leading(protocol).items() if own.metric.can_resample]
    drops = {*gate.max_drop, *gate.max_class_drop} & metrics.keys()
    if gate.significant and not drops.issubset(resampled):
        raise place.error(f"`significant` works for drops in {', '.join(sorted(set(resampled))) or 'no metric here'}.")
    return gate


def _expectation(place: _Place, section: Any, datasets: Sequence[Dataset]) -> Expectation:
    texts = dict.fromkeys(("model", "protocol", "dataset", "metric", "source"), values.text)
    given = place.parsed(section, texts | {"value": _printed, "tolerance": values.points}, required=["value"])
    boards = [
        {"model": model.name, "dataset": dataset.name, "protocol": protocol.name}
        for dataset in datasets
        for protocol in dataset.protocols
        for model in dataset.models
    ]
    if "protocol" in given and given["protocol"].startswith("ultralytics"):
        given["protocol"] = protocol_named(given["protocol"]).name
    for key in ("model", "dataset", "protocol"):
        choices = list(dict.fromkeys(board[key] for board in boards))
        if given.get(key, choices[0]) not in choices or (key not in given and len(choices) > 1):
            raise place.error(f"needs a `{key}` that is run: {listed(choices, most=10)}.")
        boards = [board for board in boards if board[key] == given.get(key, choices[0])]
    figure = Figure(given["value"], given.get("tolerance"))
    metric = given.get("metric", PROTOCOLS[boards[0]["protocol"]].headline)
    return Expectation(metric=metric, figure=figure, source=given.get("source"), **boards[0])
