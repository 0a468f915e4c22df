"""The names of a dataset's splits, and choosing one of them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from harness.core.settings import Reading
from harness.core.table import Source, Table
from harness.findings import Finding, InputError, error, listed, note, quoted

Purpose = Literal["train", "val", "test", "trainval"]

ALL = "all"  # As a value of --split, it takes every split of a single file.
_PURPOSES: dict[Purpose, str] = {
    "trainval": "train[-_]?val",
    "train": "train(?:ing)?",
    "val": "val(?:id(?:ation)?)?",
    "test": "test(?:ing)?",
}


class SeveralSplits(InputError):
    """No split was named. A caller that has predictions may choose among `choices` by them."""

    def __init__(self, findings: Iterable[Finding], choices: Sequence[str] = (), is_one_file: bool = False) -> None:
        super().__init__(findings)
        self.choices, self.is_one_file = choices, is_one_file


def purpose_of(name: str) -> Purpose | None:
    """What a split called `Validation` or `val2017` is for. None if the name is no usual split's."""
    matching = (own for own, word in _PURPOSES.items() if re.fullmatch(rf"{word}([-_]?\d{{4}})?", name, re.I))
    return next(matching, None)


def purposes_in(name: str) -> set[Purpose]:
    """Those of the words of a file's name, such as `instances_val2017.json`."""
    return {purpose for word in re.findall("[a-z]+", name.lower()) if (purpose := purpose_of(word))}


def mentions(name: str, split: str) -> bool:
    """Whether a file's name has the split as a word of its own. `latest` does not mention `test`."""
    as_written = re.search(rf"(?<![a-z]){re.escape(split)}(?![a-z])", name, re.I)
    return bool(as_written) or (split.isalpha() and purpose_of(split) in purposes_in(name))


def choose_split(present: Sequence[str], wanted: str | None, dataset: object, or_all: bool = False) -> str:
    """The wanted split under any of its usual spellings, or the only one present."""
    choices = listed(present, most=12) or "none"
    if wanted is None and len(present) == 1:
        return present[0]
    if wanted is None:
        whole = f", or --split {ALL} for the whole file" if or_all else ""
        message = f"{dataset} has several splits: {choices}. Pass --split with one{whole}."
        raise SeveralSplits([error("ambiguous-split", message)], present, or_all)
    purpose = purpose_of(wanted) if wanted.isalpha() else None
    alike = [name for name in present if name.lower() == wanted.lower() or (purpose and purpose_of(name) == purpose)]
    if wanted in present or len(alike) == 1:
        return wanted if wanted in present else alike[0]
    raise InputError.of("unknown-split", f"{dataset} has no split {quoted(wanted)} for --split. Present: {choices}.")


def choose_part(present: Sequence[str], reading: Reading, path: str, has_scores: bool) -> str | None:
    """The split to keep of a file that marks its rows or images with one. None stands for all of the file.

    Predictions on other splits need no choice, since they are then on unknown images.
    """
    wanted, are_predictions = reading.split, reading.side == "predictions" or (reading.side is None and has_scores)
    if len(present) < 2 and not (wanted and any(map(purpose_of, present))):
        return None
    if (wanted == ALL and ALL not in present) or (are_predictions and wanted is None):
        return None
    split = choose_split(present, wanted, path, or_all=True)
    return split if len(present) > 1 else None


def in_split(table: Table, split: str) -> Table:
    return table.for_each_reading(lambda own: replace(own, source=replace(own.source, split=split)))


def on_images_of_split(table: Table, split_of_image: Sequence[str], reading: Reading) -> Table:
    """For the formats that mark each image with its split."""
    split = choose_part(sorted(set(split_of_image)), reading, table.source.path, table.score is not None)
    if split is None:
        return table
    return in_split(table.on_images(np.array(split_of_image) == split), split)


def unused_split(source: Source, wanted: str) -> list[Finding]:
    """For a source without splits. Its name may say that it is the wanted one, or another."""
    *above, name = Path(source.path).parts[-3:] or [""]
    if wanted == ALL or mentions(name, wanted):
        return []
    if purpose_of(wanted) and purposes_in(name) and purpose_of(wanted) not in purposes_in(name):
        message = f"{source.path} is named for another split than --split {wanted}. Pass the right one, or no --split."
        raise InputError.of("unknown-split", message)
    if any(purpose_of(folder) and mentions(folder, wanted) for folder in above):
        return []
    return [note("split-unused", f"{source.path} has no splits, so all of it counts, and --split had no effect.")]
