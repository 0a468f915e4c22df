"""Telling which of `FORMATS` a file or a folder is in, and handing it to that reader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import InputError, listed, note
from harness.formats import FORMATS, Format, files, titles
from harness.formats.clues import suffix_of
from harness.formats.folders import Folder, scan
from harness.formats.splits import choose_split, in_split, mentions, purpose_of
from harness.support import limits

FIRST_STEPS = {("xlsx", "xls", "ods"): " Save it as CSV.", ("zip", "gz", "tgz", "tar"): " Unpack it first."}
# These are the errors that a file in a foreign format gets.
MISTAKEN_CODES = frozenset(
    ["unknown-format", "malformed-file", "malformed-record", "ambiguous-folder", "labels-without-pictures"]
)
# A lone folder with one of these names is a split. Stored signatures hold that, so no name may be added.
LONE_SPLITS = frozenset(["train", "val", "valid", "validation", "test", "trainval"])


def read_path(path: Path, reading: Reading) -> Table:
    size, kind = files.size_of(path), files.kind_of(path)
    if kind == "other":
        raise InputError.of("unreadable-file", f"{path} is a pipe or a device. Save its content to a file first.")
    with files.read_errors(path):
        if kind == "folder":
            return _read_root(path, reading)
        limits.require_within(size, limits.INPUT_BYTES, path, "bytes")
        return _read_file(path, reading)


@contextmanager
def _naming_foreign(path: Path, reading: Reading) -> Iterator[None]:
    try:
        yield
    except InputError as failure:
        if MISTAKEN_CODES.isdisjoint(found.code for found in failure.findings):
            raise
        from harness.formats import foreign

        raise foreign.named(failure, path, reading.encoding) from None


def _formats(reading: Reading) -> list[Format]:
    return [format for format in FORMATS.values() if not (reading.row and format.has_fixed_rows)]


def _read_file(path: Path, reading: Reading) -> Table:
    with _naming_foreign(path, reading):
        return _read_recognised(path, reading)


def _read_recognised(path: Path, reading: Reading) -> Table:
    suffix, head = suffix_of(path), files.head_of(path, reading.encoding)
    if not head and suffix != "txt":  # An empty label file is an image without objects.
        hint = " No detections is written `[]`." if suffix == "json" and reading.side != "truth" else ""
        raise InputError.of("malformed-file", f"{path} is empty, as if its writer failed.{hint}")
    named_first = sorted(_formats(reading), key=lambda format: suffix not in format.suffixes)
    for format in named_first:
        if not (format.recognise(path, head) if format.recognise else suffix in format.suffixes):
            continue
        if format.read:
            return format.read(path, reading)
        if format.read_folder:
            return format.read_folder(Folder.of_file(path, format.suffixes[0]), reading)
    if "\0" in head and suffix in named_first[0].suffixes:
        message = f"{path} is not UTF-8 text; it may be UTF-16. Save it as UTF-8, or pass --encoding utf-16."
        raise InputError.of("wrong-encoding", message)
    fix = next((fix for suffixes, fix in FIRST_STEPS.items() if suffix in suffixes), "")
    raise InputError.of("unknown-format", f"{path} is in none of the formats that are read: {titles()}.{fix}")


def _read_root(root: Path, reading: Reading) -> Table:
    """Go down from a dataset's root to the files of one split."""
    subfolders = files.entries(root)[1]
    for format in FORMATS.values():
        if format.find_in and format.read and (found := format.find_in(root, subfolders, reading)):
            return format.read(found, reading)
    if years := [name for name in subfolders if re.fullmatch(r"VOC(devkit|\d{4})", name)]:
        if len(years) > 1:
            message = f"{root} holds several datasets: {listed(years)}. Pass one of them."
            raise InputError.of("ambiguous-folder", message)
        return _read_root(root / years[0], reading)
    splits = list(filter(purpose_of, subfolders))
    if len(splits) > 1 or (reading.side == "truth" and LONE_SPLITS.intersection(splits)):
        split = choose_split(splits, reading.split, root)
        return in_split(_read_root(root / split, replace(reading, split=None)), split)
    for format in _formats(reading) if reading.side != "predictions" else ():
        if format.labels_in in subfolders and format.files_in and format.files_in(scan(root / format.labels_in)):
            return _read_root(root / format.labels_in, reading)
    if "labels" in subfolders and not files.is_file(root / "predictions.json"):
        return _read_root(root / "labels", reading)

    if not subfolders:
        return _read_files(scan(root), reading)
    suffixes = {suffix for format in FORMATS.values() if not format.find_in for suffix in format.suffixes}
    folder, skipped = scan(root).without_backups(*suffixes)
    if len(nested := folder.splits(suffixes)) < 2:
        return _read_files(folder, reading).noting(*skipped)
    split = choose_split(nested, reading.split, root)
    return in_split(_read_files(folder.within(split), reading), split).noting(*skipped)


def _whole_files(folder: Folder) -> list[str]:
    """The files whose suffix says that each holds a whole set. Label Studio's `notes.json` only lists classes."""
    whole = [format for format in FORMATS.values() if format.read and not format.files_in and not format.find_in]
    # Labels, lists and notes all end in `.txt`, so that suffix says nothing.
    suffixes = dict.fromkeys(suffix for format in whole for suffix in format.suffixes if suffix != "txt")
    return [name for name in folder.files(*suffixes) if not name.endswith("notes.json")]


def _read_files(folder: Folder, reading: Reading) -> Table:
    from harness.formats.yolo.layout import label_files

    root, whole_files = folder.root, _whole_files(folder)
    if "predictions.json" in whole_files:  # The labels of an Ultralytics run hold the same boxes, maybe unscored.
        return _read_file(root / "predictions.json", reading)
    for format in _formats(reading):
        if format.files_in and format.read_folder and (own := format.files_in(folder)):
            with _naming_foreign(root / own[0], reading):
                table = format.read_folder(folder, reading)
            is_mixed = set(whole_files).difference(own) or ("txt" not in format.suffixes and label_files(folder))
            message = f"{root} holds other annotation files too. It was read as {format.title}."
            return table.noting(note("mixed-folder", message)) if is_mixed else table
    return _read_only_file(root, whole_files + label_files(folder), reading)


def _read_only_file(root: Path, names: list[str], reading: Reading) -> Table:
    if len(names) > 1 and reading.split:
        names = [name for name in names if mentions(name, reading.split)] or names
    if len(names) > 1:
        with _naming_foreign(root / names[0], reading):
            message = f"{root} holds several annotation files: {listed(names)}. Pass one of them."
            raise InputError.of("ambiguous-folder", message)
    if not names:
        raise InputError.of("nothing-readable", f"{root} holds nothing that can be read. The formats are {titles()}.")
    return _read_file(root / names[0], reading)
