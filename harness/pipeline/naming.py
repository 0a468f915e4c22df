"""Naming datasets and models after their paths."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.core.table import Table
from harness.findings import InputError, listed, quoted, suggestion

GENERIC_NAMES = frozenset(
    "annotations annotation data dataset labels obj gt truth coco voc instances _annotations.coco ground-truth "
    "ground_truth groundtruths instances_default".split()
)


def _parts(path: str | os.PathLike[str]) -> tuple[str, ...]:
    full = Path(os.path.abspath(path))
    return (*full.parts[1:-1], full.name if os.path.isdir(full) else full.stem)


def dataset_name(source: object) -> str:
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
    twins = Counter(own for own, name in zip(parts, given, strict=True) if not name)  # `a.json` and `a.csv` are twins.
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


def no_such_model(option: str, name: str, models: Iterable[str]) -> str:
    known = list(dict.fromkeys(models))
    hint = suggestion(name, known) or f" The models are {listed(known, most=10)}."
    return f"{option} names {quoted(name)}, which is no model.{hint}"
