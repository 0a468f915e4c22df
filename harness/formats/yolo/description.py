"""A data.yaml or darknet's obj.data: its classes, and where the split to be read lies."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.core.settings import Reading
from harness.core.table import Classes
from harness.core.values import positive_numbers
from harness.findings import Finding, InputError, listed, note
from harness.formats import files
from harness.formats.class_lists import NOTHING, classes_in, read_class_list, read_yaml
from harness.formats.splits import choose_split, purpose_of
from harness.formats.yolo.paths import Place, find, folder_above
from harness.formats.yolo.read import RowHints
from harness.support.frozen import frozen, lazy


@frozen
class Description:
    path: Path
    content: dict[Any, Any]
    classes: Classes | None

    def entries(self, key: str) -> list[str]:
        return _entries(self.content.get(key))

    @property
    def hints(self) -> RowHints:
        shape = self.content.get("kpt_shape")
        if not (
            isinstance(shape, list) and len(shape) == 2 and all(re.fullmatch("[0-9]{1,6}", str(n)[:9]) for n in shape)
        ):
            return RowHints(True)
        count, size = map(int, shape)
        return RowHints(True, count * size, size if size in (2, 3) else None, self._sigmas(count))

    def _sigmas(self, count: int) -> tuple[float, ...] | None:
        if (written := self.content.get("kpt_oks_sigmas")) in (*NOTHING, []):
            return None
        with suppress(ValueError):
            if len(sigmas := positive_numbers(written)) == count:
                return sigmas
        message = f"{self.path}: `kpt_oks_sigmas` must be {count} numbers above 0, one for each point of `kpt_shape`."
        raise InputError.of("malformed-file", message)

    @lazy
    def roots(self) -> list[Path]:
        """Where the splits may be: at `path`, or beside the description when `path` is from another machine."""
        here = self.path.parent
        above = folder_above(here)
        stated = [find(entry, [here, above / "datasets", above]) for entry in self.entries("path")]
        return [*(place.path for place in stated if place), here]

    def find(self, entry: str) -> Place | None:
        """YOLOv5 keeps its descriptions in `data/`, and writes their paths from the folder above."""
        return find(entry, self.roots, [folder_above(self.path.parent)])


@frozen
class Split:
    name: str | None  # None for a bare `labels` folder beside the description
    places: list[Path]
    stands_in_for: str | None = None
    findings: tuple[Finding, ...] = ()


def _entries(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [
        entry for entry in values if isinstance(entry, str) and entry not in ("", "null", "~") and "\0" not in entry
    ]


def load_description(path: Path, reading: Reading) -> Description:
    if path.suffix.lower() != ".data":
        content = read_yaml(path, reading.encoding)
        if not isinstance(content, dict):
            raise InputError.of("malformed-file", f"{path} is no data.yaml: expected keys such as `val` and `names`.")
    else:
        pairs = (line.partition("=") for line in files.read_lines(path, reading.encoding))
        content = {key.strip(): files.unquoted(value.strip()) for key, _, value in pairs}
        content.setdefault("nc", content.get("classes"))
    names = content.get("names")
    place = find(names, [path.parent]) if isinstance(names, str) and _entries(names) else None
    if place and files.is_file(place.path):
        return Description(path, content, read_class_list(place.path, reading.encoding))
    return Description(path, content, classes_in(content, path))


def described_split(description: Description, reading: Reading) -> Split:
    """The split that was named, or the only one. A missing split is never replaced by the training set."""
    usual = sorted(filter(purpose_of, description.content), key=lambda name: (purpose_of(name) == "test", name))
    names = [name for name in dict.fromkeys([*usual, reading.split]) if name and description.entries(name)]
    present, missing = _located(description, names)
    if reading.split and names:
        name = choose_split(names, reading.split, description.path)
        if name in missing:
            raise _missing(description, {name: missing[name]}, present)
        return _split(description, name, present[name])
    distinct: dict[tuple[Path, ...], str] = {}
    for name, places in present.items():
        distinct.setdefault(tuple(place.path for place in places), name)
    choices = list(distinct.values())
    held_out = {name: entry for name, entry in missing.items() if purpose_of(name) != "train"}
    lacks_val = "val" in map(purpose_of, missing) and "val" not in map(purpose_of, present)
    if lacks_val or (set(map(purpose_of, present)) <= {"train"} and (held_out or not present)):
        return _stand_in(description, {name: present[name] for name in choices}, held_out or missing, reading)
    name = choose_split(choices, None, description.path)
    remark = note("split-chosen", f"{description.path} has no split but {name}, so that was read.")
    return _split(description, name, present[name], (remark,) if set(map(purpose_of, names)) == {"train"} else ())


def _located(description: Description, names: list[str]) -> tuple[dict[str, list[Place]], dict[str, str]]:
    """The places of the splits that are whole, and a missing entry of each other one."""
    found = {entry: description.find(entry) for name in names for entry in description.entries(name)}
    written = {place.path for place in found.values() if place and not place.is_guess}
    present, missing = {}, {}
    for name in names:
        # A guess that leads to what another entry names has found another split.
        own = {entry: found[entry] for entry in description.entries(name)}
        if lost := [entry for entry, place in own.items() if not place or (place.is_guess and place.path in written)]:
            missing[name] = lost[0]
        else:
            present[name] = [place for place in own.values() if place]
    return present, missing


def _split(
    description: Description,
    name: str,
    places: list[Place],
    findings: tuple[Finding, ...] = (),
    stands_in_for: str | None = None,
) -> Split:
    guesses = (
        note("path-guessed", f"{description.path}: {entry} is not where it is written, so {place.path} was read.")
        for entry, place in zip(description.entries(name), places, strict=False)
        if place.is_guess
    )
    return Split(name, [place.path for place in places], stands_in_for, (*findings, *guesses))


def _stand_in(
    description: Description, present: dict[str, list[Place]], missing: dict[str, str], reading: Reading
) -> Split:
    """Many published datasets are cut down to their test split, and Label Studio exports one folder of labels."""
    tests, labels = [name for name in present if purpose_of(name) == "test"], description.path.parent / "labels"
    absent = listed(list(missing.values())) or None
    lack = f"{description.path}: {absent} is not there" if absent else f"{description.path} names no split"
    if len(tests) == 1:
        remark = note("split-chosen", f"{lack}, so its {tests[0]} split was read. --split {tests[0]} confirms this.")
        return _split(description, tests[0], present[tests[0]], (remark,), absent)
    if not present and files.is_folder(labels) and not any(map(purpose_of, files.entries(labels)[1])):
        return Split(None, [labels], None, (note("split-chosen", f"{lack}, so all of {labels} was read."),))
    raise _missing(description, missing, present)


def _missing(description: Description, missing: dict[str, str], present: dict[str, list[Place]]) -> InputError:
    named = listed([f"{entry} ({name})" for name, entry in missing.items()]) or "any split"
    held_out = [name for name in present if purpose_of(name) != "train"]
    others = f", or pass --split with one that is there: {listed(held_out)}" if held_out else ""
    message = f"{description.path}: cannot find {named}. Correct the path, pass the labels folder itself{others}."
    return InputError.of("missing-path", message)
