"""What to run: datasets, their models and the options. The command line, a config and the API each make a plan."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from harness.core.options import (
    Analysis,
    Outputs,
    Reading,
    Settings,
    overridden,
    prediction_reading,
    record_of,
    truth_reading,
)
from harness.core.protocols import Protocol, protocol_named
from harness.core.results import Figure, Info
from harness.core.table import Table
from harness.findings import InputError, quoted
from harness.support.frozen import frozen

OWN_COLUMNS = re.compile(
    r"dataset|protocol|rank|model|detections|findings|signature|gap(_low|_high)?|tied_with_leader|confidence"
    r"|precision|recall|F1|TP|FP|FN|P|R|A[PR]([\d.]*|[smlrcf]|b\d|_.*)"
)
GENERIC_NAMES = frozenset(
    "annotations annotation data dataset labels obj gt truth coco voc instances _annotations.coco ground-truth "
    "ground_truth groundtruths instances_default".split()
)


@frozen
class Model:
    name: str
    source: Any  # a path, or predictions in memory
    reading: Reading
    info: Info = field(default_factory=dict)
    glob: str | None = None  # the name of the config's model whose glob found it


@frozen
class Dataset:
    name: str
    source: Any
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
class Gate:
    """Limits by metric, as fractions."""

    min: dict[str, float] = field(default_factory=dict)
    class_min: dict[str, float] = field(default_factory=dict)
    max_drop: dict[str, float] = field(default_factory=dict)
    max_class_drop: dict[str, float] = field(default_factory=dict)
    significant: bool = False


@frozen
class Plan:
    datasets: tuple[Dataset, ...]
    analysis: Analysis = field(default_factory=Analysis)
    outputs: Outputs = field(default_factory=Outputs)
    folder: Path | None = None
    jobs: int | None = None
    expectations: tuple[Expectation, ...] = ()
    gate: Gate | None = None


def protocols_for(names: str | Iterable[str] | None, settings: Settings) -> tuple[Protocol, ...]:
    """The named protocols with the settings' overrides."""
    settings = dict(settings)
    for option in ("only_classes", "only_images"):
        if isinstance(settings.get(option), Path):
            from harness.formats.files import read_lines

            settings[option] = read_lines(settings[option], settings.get("encoding"))
        if option in settings:  # their order changes no figure, so it must not change the signature
            settings[option] = tuple(sorted(set(settings[option])))
    is_single = isinstance(names, str) or not isinstance(names, Iterable | None)
    listed = [names] if is_single else list(names or ["coco"])
    return tuple(dict.fromkeys(overridden(protocol_named(name), settings) for name in listed))


def checked_info(given: Any, where: str) -> Info:
    """A model's extra columns, as numbers and text."""
    if not isinstance(given, Mapping):
        raise InputError.of("bad-option", f"{where}must be a table of numbers or text, not {quoted(given)}.")
    info: Info = {}
    for name, value in given.items():
        if OWN_COLUMNS.fullmatch(str(name)):
            message = f"{where}cannot have {quoted(name)}: the leaderboard has such a column itself."
            raise InputError.of("bad-option", message)
        cell = _as_cell(value)
        is_finite = isinstance(cell, str) or abs(cell) < 1e300
        if isinstance(value, list | dict) or not is_finite:
            raise InputError.of("bad-option", f"{where}{name} must be a finite number or text, not {quoted(value)}.")
        info[str(name)] = cell
    return info


def _as_cell(value: Any) -> str | float:
    """NumPy's numbers become Python's, and anything that is no number becomes text."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return int(value) if isinstance(value, Integral) else float(value)


def dataset_for(
    truth: Any, models: Mapping[str, Any], protocols: str | Iterable[str] | None, settings: Settings
) -> Dataset:
    """One dataset whose models are all read alike, as on the command line and in the API."""
    reading = prediction_reading(settings)
    planned = tuple(Model(name, source, reading) for name, source in models.items())
    return Dataset(dataset_name(truth), truth, truth_reading(settings), protocols_for(protocols, settings), planned)


def plan_for(dataset: Dataset, settings: Settings, folder: Path | None = None) -> Plan:
    return Plan((dataset,), record_of(Analysis, settings), record_of(Outputs, settings), folder, settings.get("jobs"))


def _parts(path: str | os.PathLike[str]) -> tuple[str, ...]:
    full = Path(os.path.abspath(path))
    return (*full.parts[1:-1], full.name if os.path.isdir(full) else full.stem)


def dataset_name(source: Any) -> str:
    """The file's stem or the folder's name; or that of a folder above, where the name says nothing."""
    if isinstance(source, Table) and not source.source.in_memory:
        source = source.source.path
    if not isinstance(source, str | os.PathLike):
        return "dataset"
    parts = _parts(source)
    return next((part for part in parts[:-4:-1] if part.lower() not in GENERIC_NAMES), parts[-1])


def model_names(paths: Sequence[str | os.PathLike[str]], given: Sequence[str | None]) -> list[str]:
    """A given name, or else the stem, lengthened with parent folders until the names differ."""
    parts = [_parts(path) for path in paths]
    twins = Counter(own for own, name in zip(parts, given, strict=True) if not name)  # as `a.json` and `a.csv`
    parts = [(*own[:-1], Path(path).name) if twins[own] > 1 else own for own, path in zip(parts, paths, strict=True)]
    names = [name or own[-1] for name, own in zip(given, parts, strict=True)]
    for length in range(2, max(map(len, parts), default=0) + 1):
        counts = Counter(names)
        names = [
            name if fixed or counts[name] == 1 else "/".join(own[-length:])
            for name, fixed, own in zip(names, given, parts, strict=True)
        ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError.of("bad-option", f"Two models are both {quoted(repeated[0])}. Name each, as in NAME=PATH.")
    return names
