"""A strict TOML config to a plan. Paths are relative to the file, and an unknown key is an error."""

import glob
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core import options, values
from harness.core.options import Given
from harness.core.protocols import PROTOCOLS, Protocol, for_shape, protocol_named
from harness.core.results import Figure, Info
from harness.core.settings import Extras, Outputs, Reading, prediction_reading, record_of
from harness.findings import InputError, listed, quoted, suggestion
from harness.formats.files import read_bytes
from harness.nightly.gates import Gate
from harness.pipeline.config_place import Place, Section, as_is
from harness.pipeline.gate_config import check_references, read_gate, with_resamples
from harness.pipeline.info import checked_info, require_free_columns
from harness.pipeline.plan import Dataset, Expectation, Model, Plan, dataset_reading, protocols_for
from harness.support.frozen import frozen

if TYPE_CHECKING:
    from decimal import Decimal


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
    protocols: tuple[Protocol, ...]
    options: Given


@frozen
class _ModelSection:
    patterns: dict[str, str]  # the path or glob of its predictions, by dataset
    info: Info
    options: Given
    gate: Gate | None


def read_config(path: Path, overrides: Given | None = None) -> Plan:
    """`overrides` are parsed options from the command line, which win over the file's."""
    place, top = Place(path), {**_top_level(path), **(overrides or {})}
    datasets = {
        name: _dataset_section(place / "datasets" / name, section, top)
        for name, section in (place / "datasets").table(top["datasets"]).items()
    }
    if not datasets or not (place / "models").table(top["models"]):
        raise place.error("needs at least one [datasets.NAME] and one [models.NAME].")
    gate = read_gate(place / "gate", top["gate"], _protocols(datasets, datasets)) if "gate" in top else None
    models = {
        name: _model_section(place / "models" / name, section, datasets, gate)
        for name, section in top["models"].items()
    }
    planned = tuple(part for name, dataset in datasets.items() for part in _planned(place, name, dataset, models))
    require_free_columns(planned)
    check_references(place, planned)
    extras, outputs = with_resamples(record_of(Extras, top), planned), record_of(Outputs, top)
    if not isinstance(expected := top.get("expect", []), list):
        raise place.error("write each expected figure as [[expect]], with two brackets.")
    expectations = tuple(
        _expectation(place / f"expect {number}", section, planned) for number, section in enumerate(expected, 1)
    )
    return Plan(planned, extras, outputs, top["output"], top.get("jobs"), expectations, fingerprints=True)


def output_folder(path: Path) -> Path:
    """A config's output folder, which is found even if the config has other faults. A folder stands for itself."""
    return path if path.is_dir() else _output_in(path, _content(path))


def verdict_folder(path: Path) -> Path | None:
    """Where an earlier night of this config left its verdict, even if the config is now not valid TOML."""
    if path.is_dir():
        return None
    with suppress(InputError):
        return output_folder(path)
    with suppress(InputError, ValueError):
        top = read_bytes(path).decode("utf-8-sig", "replace").partition("\n[")[0]
        given = tomllib.loads("".join(re.findall(r"(?m)^[ \t]*output[ \t]*=[^\r\n]*", top)[:1]))
        return _output_in(path, given)
    return _default_output(path)


def _output_in(path: Path, content: Section) -> Path:
    given = {key: value for key, value in content.items() if key == "output"}
    return Place(path).parsed(given, {"output": values.path}).get("output", _default_output(path))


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
        raise Place(path).error(f"not valid TOML: {failure}.{hint}") from None


def _top_level(path: Path) -> Section:
    own = {"output": values.path, "protocols": _names} | dict.fromkeys(("datasets", "models", "expect", "gate"), as_is)
    allowed = (*options.SCORING_OPTIONS, *options.OUTPUT_OPTIONS)
    top = Place(path).parsed(_content(path), own, allowed, ("datasets", "models"))
    return {"output": _default_output(path)} | top


def _dataset_section(place: Place, section: object, top: Given) -> _DatasetSection:
    allowed = (*options.READING_OPTIONS, *options.RULE_OPTIONS)
    given = {**top, **place.parsed(section, {"truth": values.path, "protocols": _names}, allowed, ["truth"])}
    own = options.pick(given, allowed)
    return _DatasetSection(given["truth"], protocols_for(given.get("protocols"), own), own)


def _protocols(datasets: Mapping[str, _DatasetSection], names: Iterable[str]) -> list[Protocol]:
    return list(dict.fromkeys(protocol for name in names for protocol in datasets[name].protocols))


def _model_section(
    place: Place, section: object, datasets: Mapping[str, _DatasetSection], gate: Gate | None
) -> _ModelSection:
    own = {"predictions": as_is, "datasets": _names, "info": as_is, "gate": as_is}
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
    if "gate" in given:
        gate = read_gate(place / "gate", given["gate"], _protocols(datasets, patterns), above=gate)
    return _ModelSection(patterns, info, options.pick(given, options.READING_OPTIONS), gate)


def _planned(place: Place, name: str, dataset: _DatasetSection, models: dict[str, _ModelSection]) -> Iterator[Dataset]:
    """There is usually one part. A model that sets an option of the ground truth needs that read in its own way."""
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
            parts.setdefault(truth, []).append(Model(label, path, reading, own.info, key if found else None, own.gate))
    names = [model.name for part in parts.values() for model in part]
    if not names:
        raise (place / "datasets" / name).error("has no model with predictions for it.")
    if len(set(names)) < len(names):
        raise place.error(
            f"two models are both named {quoted(next(label for label in names if names.count(label) > 1))}."
        )
    return (Dataset(name, dataset.truth, reading, dataset.protocols, tuple(part)) for reading, part in parts.items())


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


def _expectation(place: Place, section: Any, datasets: Sequence[Dataset]) -> Expectation:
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
    if given.get("protocol") in PROTOCOLS and all(board["protocol"] != given["protocol"] for board in boards):
        # With `shape`, a protocol may be run under another name, as `coco` is under `coco-masks`.
        shapes = {own.shape: own.name for dataset in datasets for own in dataset.protocols}
        names = (name for shape, name in shapes.items() if for_shape(PROTOCOLS[given["protocol"]], shape).name == name)
        given["protocol"] = next(names, given["protocol"])
    for key in ("model", "dataset", "protocol"):
        choices = list(dict.fromkeys(board[key] for board in boards))
        if given.get(key, choices[0]) not in choices or (key not in given and len(choices) > 1):
            raise place.error(f"needs a `{key}` that is run: {listed(choices, most=10)}.")
        boards = [board for board in boards if board[key] == given.get(key, choices[0])]
    figure = Figure(given["value"], given.get("tolerance"))
    metric = given.get("metric", PROTOCOLS[boards[0]["protocol"]].headline)
    return Expectation(metric=metric, figure=figure, source=given.get("source"), **boards[0])
