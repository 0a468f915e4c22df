"""Class lists, class maps, and the YAML and JSON that they come in."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.names import class_number, clean_name
from harness.core.settings import Reading
from harness.core.table import Classes, Table
from harness.findings import InputError, listed, quoted
from harness.formats import files
from harness.formats.build import distinct_names
from harness.support import limits

YAML_SUFFIXES = (".yaml", ".yml")
NOTHING = (None, "", "null", "Null", "NULL", "~", False)
_NUMBERED_NAME = re.compile(r"([0-9]{1,9})(?:\s*[:,;\t]|  )\s*([^\s\d].*)")  # One space may be part of a name.


def _unrepeated(pairs: Sequence[tuple[Any, Any]], path: Path) -> dict[Any, Any]:
    """YAML and JSON parsers let the last of two equal keys win."""
    mapping = dict(pairs)
    if repeated := [key for key, value in pairs if mapping[key] is not value and mapping[key] != value]:
        raise InputError.of("malformed-file", f"{path} has two different entries for {quoted(repeated[0])}. Keep one.")
    return mapping


def read_yaml(path: Path, encoding: str | None, unique_keys: bool = False) -> Any:
    """Every scalar stays text, so that a class named `no` or `007` keeps its name. Tags are refused."""
    import yaml

    class Loader(yaml.BaseLoader):
        def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
            if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map", "int"):
                where = f"{path} line {node.start_mark.line + 1}"
                raise InputError.of("unsafe-content", f"{where}: YAML tags such as {quoted(node.tag)} are never run.")
            value = super().construct_object(node, deep)
            if unique_keys and isinstance(value, dict):
                _unrepeated(self.construct_pairs(node), path)
            return value

    try:
        return yaml.load(files.read_text(path, encoding), Loader)
    except yaml.YAMLError as failure:
        mark, problem = getattr(failure, "problem_mark", None), getattr(failure, "problem", None) or failure
        where = f"{path} line {mark.line + 1}" if mark else path
        raise InputError.of("malformed-file", f"{where}: not valid YAML: {problem}.") from None
    except RecursionError:
        raise InputError.of("limit-exceeded", f"{path} is nested too deeply.") from None


def read_json(path: Path, encoding: str | None) -> Any:
    try:
        return json.loads(files.read_text(path, encoding), object_pairs_hook=lambda pairs: _unrepeated(pairs, path))
    except InputError:
        raise
    except (ValueError, RecursionError) as failure:
        raise InputError.of("malformed-file", f"{path}: not valid JSON: {failure}.") from None


def declared_classes(names: dict[int, str]) -> Classes:
    limits.require_within(len(names), limits.CLASSES, "The class list", "classes")
    positions = sorted(names)
    cleaned = [clean_name(names[position]) or str(position) for position in positions]
    return Classes(distinct_names(cleaned, positions), declared=True, positions=positions)


def classes_in(description: Any, path: Path) -> Classes | None:
    """The `names` of a data.yaml, as a list or a mapping; or `nc` nameless classes."""
    if not isinstance(description, dict):
        return None
    names, count = description.get("names"), description.get("nc")
    count = class_number(str(count)) if isinstance(count, str | int) else None
    if not isinstance(names, list | dict):
        if count is None:
            return None
        limits.require_within(count, limits.CLASSES, path, "classes")
        return Classes([str(n) for n in range(count)], named=False, declared=True, positions=range(count))
    pairs = enumerate(names) if isinstance(names, list) else ((class_number(key), name) for key, name in names.items())
    by_position = {key: name for key, name in pairs if key is not None and isinstance(name, str)}
    if len(by_position) < len(names):
        raise InputError.of("malformed-file", f"{path}: `names` must be a list of names, or map numbers to names.")
    if count not in (None, len(names)):
        raise InputError.of("malformed-file", f"{path}: `nc` is {count}, but `names` has {len(names)} entries.")
    return declared_classes(by_position)


def _as_description(content: Any) -> Any:
    if not isinstance(content, dict):
        return {"names": content}
    if all(type(value) is int for value in content.values()) and "nc" not in content:
        names = {str(number): name for name, number in content.items()}
        return {"names": names if len(names) == len(content) else content}
    return content if "names" in content or "nc" in content else {"names": content}


def read_class_list(given: Path | Sequence[str], encoding: str | None) -> Classes:
    """A name on each line, a data.yaml, a JSON list or mapping of names, or the names themselves."""
    if not isinstance(given, Path):
        return declared_classes(dict(enumerate(given)))
    suffix = given.suffix.lower()
    if suffix in (*YAML_SUFFIXES, ".json"):
        content = read_json(given, encoding) if suffix == ".json" else read_yaml(given, encoding)
        classes = classes_in(_as_description(content), given)
    else:
        lines = files.read_lines(given, encoding)
        pairs = [(int(match[1]), files.unquoted(match[2])) for match in map(_NUMBERED_NAME.fullmatch, lines) if match]
        classes = declared_classes(dict(pairs if len(dict(pairs)) == len(lines) else enumerate(lines)))
    if not classes:
        raise InputError.of("malformed-file", f"{given} lists no classes.")
    return classes


def read_class_map(given: Path | dict[Any, Any], encoding: str | None) -> dict[str, str | None]:
    """From a predicted class's name or number to the ground truth's; None drops the class."""
    content: Any = given
    if isinstance(given, Path) and given.suffix.lower() == ".toml":
        import tomllib

        try:
            content = tomllib.loads(files.read_text(given, encoding))
        except (tomllib.TOMLDecodeError, RecursionError) as failure:
            raise InputError.of("malformed-file", f"{given}: not valid TOML: {failure}.") from None
    elif isinstance(given, Path):
        content = read_json(given, encoding) if given.suffix.lower() == ".json" else read_yaml(given, encoding, True)
    if not isinstance(content, dict) or any(isinstance(value, list | dict) for value in content.values()):
        raise InputError.of(
            "malformed-file",
            f"{given}: a class map has a predicted class and a true one on each line, as in `truck: vehicle`; "
            "`person: null` drops a class.",
        )
    dropped = [key for key, value in content.items() if value is False or (value != 0 and value in NOTHING)]
    return {clean_name(key): None if key in dropped else clean_name(value) for key, value in content.items()}


def with_classes(table: Table, classes: Classes, reading: Reading) -> Table:
    """The table with a class list. The numbers of predictions are named only when they are joined, after any map."""
    if reading.side == "predictions" or (reading.side is None and table.score is not None):
        return replace(table, classes=replace(table.classes, listing=classes))
    return table if table.classes.named or table.classes.positions is None else with_numbers_named(table, classes)


def with_numbers_named(table: Table, classes: Classes) -> Table:
    row_of = {position: row for row, position in enumerate(classes.positions or ())}
    label = np.array([row_of.get(position, -1) for position in table.classes.positions or ()], np.int32)[table.label]
    if len(strays := np.flatnonzero(label < 0)):
        numbers = [table.classes.names[row] for row in np.unique(table.label[strays]).tolist()]
        raise InputError.of(
            "unknown-classes",
            f"{table.locate(strays)}: class {listed(numbers)} is outside the dataset's list of {len(classes)} "
            f"({listed([quoted(name) for name in classes.names])}), which is numbered from 0. "
            "Correct the labels or the list.",
        )
    return replace(table, classes=classes, label=label)
