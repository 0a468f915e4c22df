"""Telling what a source is, and handing it to its reader."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from harness.core.boxes import reread
from harness.core.flags import PICTURE_SUFFIXES
from harness.core.options import Reading
from harness.core.table import Table
from harness.findings import InputError, listed, note
from harness.formats import files
from harness.formats.files import SPLIT_NAMES, Folder, choose_split, head_of, scan
from harness.support import limits

FORMATS = "COCO JSON, VOC XML, VOC results, YOLO or other text rows, a data.yaml, CVAT XML and CSV"
_FIRST_STEPS = {(".xlsx", ".xls", ".ods"): " Save it as CSV.", (".zip", ".gz", ".tgz", ".tar"): " Unpack it first."}


def _reader(module: str, function: str = "read") -> Callable[..., Table]:
    """Imported when first used: each format's libraries would add to every run's start."""
    return getattr(import_module(f"harness.formats.{module}"), function)


def load(source: object, reading: Reading) -> Table:
    """A table from a path, COCO records in memory, a DataFrame or a table."""
    if isinstance(source, str | os.PathLike):
        return read(Path(source), reading)
    if isinstance(source, Table):
        return _as_stated(source, reading)
    if isinstance(source, dict | list | tuple):
        return _reader("coco.read", "from_objects")(source, reading)
    if isinstance(records := getattr(source, "dataset", None), dict):  # pycocotools' COCO object
        return _reader("coco.read", "from_objects")(records, reading)
    if type(source).__name__ == "DataFrame" and hasattr(source, "iloc"):
        return _reader("tabular.memory", "from_frame")(source, reading)
    kinds = "a path, a table, a DataFrame, or COCO records as a dict or a list"
    raise InputError.of(
        "unknown-format", f"Expected {kinds}, not a {type(source).__name__}. For arrays, use from_arrays."
    )


def _as_stated(table: Table, reading: Reading) -> Table:
    """A table that was read earlier, under options given now."""
    source = table.source
    for name in ("row", "split") if reading.role == "truth" else ("row",):
        if getattr(reading, name) and getattr(source, name) not in (None, getattr(reading, name)):
            raise InputError.of(
                "bad-option", f"{source.path} is already loaded. Pass `{name}` to harness.load instead."
            )
    return reread(table, reading.box or source.box, source.voc_pixels and (reading.voc_pixels or source.voc_pixels))


def read(path: Path, reading: Reading) -> Table:
    with files.reading(path):
        size = path.stat().st_size
        if path.is_dir():
            return _read_folder(path, reading)
        if not path.is_file():
            raise InputError.of("unreadable-file", f"{path} is a pipe or a device. Save its content to a file first.")
        limits.require_within(size, limits.INPUT_BYTES, path, "bytes")
        return _read_file(path, reading)


def _read_file(path: Path, reading: Reading) -> Table:
    suffix, head = path.suffix.lower(), head_of(path, reading.encoding)
    if suffix in (".yaml", ".yml", ".data"):
        return _reader("yolo.dataset", "read_description")(path, reading)
    if not head and suffix != ".txt":
        hint = " No detections is written `[]`." if suffix == ".json" and reading.role != "truth" else ""
        raise InputError.of("malformed-file", f"{path} is empty, as if its writer failed.{hint}")
    if head.startswith(("{", "[")) or (suffix == ".json" and "\0" not in head):
        return _reader("coco.read")(path, reading)
    if head.startswith("<") or suffix == ".xml":
        return (
            _reader("cvat")(path, reading)
            if _is_cvat(head)
            else _reader("voc.read")(Folder.of_file(path, "xml"), reading)
        )
    if "\0" in head:
        if suffix in (".json", ".csv", ".tsv", ".txt"):
            message = f"{path} is not UTF-8 text; it may be UTF-16. Save it as UTF-8, or pass --encoding utf-16."
            raise InputError.of("wrong-encoding", message)
    elif suffix in (".csv", ".tsv") or import_module("harness.formats.tabular.read").find_header(head):
        return _reader("tabular.read")(path, reading)
    elif suffix == ".txt" and head.partition("\n")[0].strip().rpartition(".")[2].lower() in PICTURE_SUFFIXES:
        return _reader("yolo.dataset", "read_image_list")(path, reading)
    elif suffix == ".txt":
        return _read_text(Folder.of_file(path, "txt"), reading)
    fix = next((fix for suffixes, fix in _FIRST_STEPS.items() if suffix in suffixes), "")
    raise InputError.of("unknown-format", f"{path} is in none of the formats that are read: {FORMATS}.{fix}")


def _is_cvat(head: str) -> bool:
    return bool(re.search(r"<annotations[\s>]", head.replace("\0", "")))


def _read_text(folder: Folder, reading: Reading) -> Table:
    from harness.formats.voc import result_files as comp4

    return (
        comp4.read(folder, reading)
        if comp4.result_files(folder)
        else _reader("yolo.dataset", "read_folder")(folder, reading)
    )


def _read_folder(root: Path, reading: Reading) -> Table:
    from harness.formats.yolo.dataset import description_in

    with os.scandir(root) as entries:
        subfolders = sorted(entry.name for entry in entries if entry.is_dir() and entry.name[0] != ".")
    if reading.role != "predictions":
        if description := description_in(root):
            return _read_file(description, reading)
        if root.name == "Annotations" and reading.split:
            return _reader("voc.read", "read_devkit")(root, reading)
    for name in subfolders:
        if name.lower() == "annotations" and "xml" in (inside := scan(root / name).by_suffix) and "json" not in inside:
            return _reader("voc.read", "read_devkit")(root / name, reading)
    if years := [name for name in subfolders if re.fullmatch(r"VOC(devkit|\d{4})", name)]:
        if len(years) > 1:
            raise InputError.of(
                "ambiguous-folder", f"{root} holds several datasets: {listed(years)}. Pass one of them."
            )
        return _read_folder(root / years[0], reading)
    splits = [name for name in subfolders if name in SPLIT_NAMES]
    if splits and (len(splits) > 1 or reading.role == "truth"):
        split = choose_split(splits, reading.split, root)
        table = _read_folder(root / split, replace(reading, split=None))
        return replace(table, source=replace(table.source, split=split))
    if "labels" in subfolders and not (root / "predictions.json").is_file():
        return _read_folder(root / "labels", reading)

    folder = scan(root)
    if not subfolders or len(nested := folder.splits()) < 2:
        return _read_files(folder, reading)
    split = choose_split(nested, reading.split, root)
    table = _read_files(folder.within(split), reading)
    return replace(table, source=replace(table.source, split=split))


def _read_files(folder: Folder, reading: Reading) -> Table:
    from harness.formats.yolo.dataset import label_files

    root = folder.root
    whole_files = [name for name in folder.files("json", "csv", "tsv") if not name.endswith("notes.json")]
    if "predictions.json" in whole_files:  # Ultralytics' run folder: its labels hold the same boxes, maybe unscored
        return _read_file(root / "predictions.json", reading)
    if xml := folder.files("xml"):
        if len(xml) == 1 and _is_cvat(head_of(root / xml[0])):
            return _read_file(root / xml[0], reading)
        table = _reader("voc.read")(folder, reading)
        also = note("mixed-folder", f"{root} holds XML and other annotation files. The XML was read.")
        return table.noting(also) if label_files(folder) or whole_files else table
    if texts := label_files(folder):
        if not head_of(root / texts[0]).startswith(("{", "[")):
            return _read_text(folder, reading)
        whole_files += texts
    return _read_only_file(root, whole_files, reading)


def _read_only_file(root: Path, names: list[str], reading: Reading) -> Table:
    if len(names) > 1 and reading.split:
        names = [name for name in names if reading.split in name] or names
    if len(names) > 1:
        raise InputError.of(
            "ambiguous-folder", f"{root} holds several annotation files: {listed(names)}. Pass one of them."
        )
    if not names:
        raise InputError.of("nothing-readable", f"{root} holds nothing that can be read. The formats are {FORMATS}.")
    return _read_file(root / names[0], reading)
