"""What to run: datasets, their models and the options. The command line, a config and the API each make a plan."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from harness.core.names import bare_spelling
from harness.core.options import RULE_OPTIONS, Given, pick
from harness.core.overrides import overridden
from harness.core.protocols import Protocol, protocol_named
from harness.core.results import Figure, Info
from harness.core.settings import Extras, Outputs, Reading, prediction_reading, record_of, truth_reading
from harness.findings import InputError
from harness.formats.files import read_lines
from harness.nightly.gates import Gate
from harness.pipeline.naming import dataset_name
from harness.support.frozen import frozen


@frozen
class Model:
    name: str
    source: object  # a path, or predictions in memory
    reading: Reading
    info: Info = field(default_factory=dict)
    glob: str | None = None  # the name of the config's model whose glob found it
    gate: Gate | None = None

    @property
    def path(self) -> str:
        return str(self.source) if isinstance(self.source, str | os.PathLike) else ""


@frozen
class Dataset:
    name: str
    source: object
    reading: Reading
    protocols: tuple[Protocol, ...]
    models: tuple[Model, ...] = ()


@frozen
class Expectation:
    model: str
    metric: str
    figure: Figure
    protocol: str
    dataset: str
    source: str | None = None


@frozen
class Plan:
    datasets: tuple[Dataset, ...]
    extras: Extras
    outputs: Outputs
    folder: Path | None = None
    jobs: int | None = None
    expectations: tuple[Expectation, ...] = ()
    fingerprints: bool = False  # whether scorecards get one, so that a second scoring can be held to the first


def protocols_for(names: str | Iterable[str] | None, given: Given) -> tuple[Protocol, ...]:
    """The named protocols, with the rules that the options override."""
    rules = pick(given, RULE_OPTIONS)
    for option in ("only_classes", "only_images"):
        if isinstance(rules.get(option), Path):
            rules[option] = read_lines(rules[option], given.get("encoding"))
        if option in rules:  # Their order changes no score, so it must not change the signature.
            rules[option] = tuple(sorted(set(rules[option])))
    is_single = isinstance(names, str) or not isinstance(names, Iterable | None)
    listed = [names] if is_single else list(names or ["coco"])
    return tuple(dict.fromkeys(overridden(protocol_named(name), rules) for name in listed))


def dataset_reading(given: Given) -> Reading:
    """A class map is for predictions, but its entries that only correct a spelling hold for the ground truth too."""
    reading, class_map = truth_reading(given), given.get("class_map")
    if not isinstance(class_map, Path | dict):
        return reading
    from harness.formats.class_lists import read_class_map

    try:
        entries = read_class_map(class_map, given.get("encoding"))
    except InputError:
        return reading  # The model that it belongs to will say what is wrong.
    kept = set(entries.values())  # A name that is mapped to is a class of its own.
    pairs = (
        (name, to)
        for name, to in entries.items()
        if to and name not in kept and bare_spelling(name) == bare_spelling(to)
    )
    return replace(reading, respellings=tuple(pairs))


def plan_for(
    truth: object,
    models: Mapping[str, object],
    protocols: str | Iterable[str] | None,
    given: Given,
    info: Mapping[str, Info] | None = None,
) -> Plan:
    """One dataset whose models are all read alike, as on the command line and in the API."""
    reading = prediction_reading(given)
    planned = tuple(Model(name, source, reading, (info or {}).get(name, {})) for name, source in models.items())
    dataset = Dataset(dataset_name(truth), truth, dataset_reading(given), protocols_for(protocols, given), planned)
    return Plan((dataset,), record_of(Extras, given), record_of(Outputs, given), jobs=given.get("jobs"))


def anchored(plan: Plan) -> Plan:
    """The plan with absolute paths, for a worker or a later call that has another working folder."""

    def absolute(value: Any) -> Any:
        return value.absolute() if isinstance(value, Path) else value

    def moved[Sourced: (Model, Dataset)](record: Sourced) -> Sourced:
        source = Path(record.source) if isinstance(record.source, str | os.PathLike) else record.source
        reading = Reading(**{name: absolute(value) for name, value in vars(record.reading).items()})
        return replace(record, source=absolute(source), reading=reading)

    datasets = (replace(moved(dataset), models=tuple(map(moved, dataset.models))) for dataset in plan.datasets)
    return replace(plan, datasets=tuple(datasets), folder=absolute(plan.folder))
