"""Where a YOLO dataset keeps its labels, pictures and class names: data.yaml, darknet's obj.data, or a bare folder."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.names import PICTURE_SUFFIXES, without_picture_suffix
from harness.core.settings import Reading
from harness.core.table import Classes, Images, Table
from harness.findings import InputError, counted, listed, note, warning
from harness.formats import files
from harness.formats.class_lists import classes_in, read_class_list, read_yaml, with_classes
from harness.formats.folders import SPLIT_NAMES, Folder, choose_split, scan
from harness.formats.pictures import picture_sizes
from harness.formats.yolo.layout import description_in, label_files
from harness.formats.yolo.read import RowHints, read_labels
from harness.support.threads import both

CLASS_LISTS = ("classes.txt", "obj.names", "_darknet.labels", "classes.names", "predefined_classes.txt")
ImageFiles = tuple[str, str | None, str | None]  # an image's name, its label file and its picture


def read_description(path: Path, reading: Reading) -> Table:
    """The chosen split of a data.yaml or obj.data."""
    description, classes = _load_description(path, reading)
    roots = _roots(path, description.get("path"))
    splits: dict[str, list[Path]] = {}
    for name in ("train", "val", "valid", "test", reading.split):
        places = [_find(entry, roots) for entry in _entries(description.get(name))]
        if name and places and all(places) and (reading.split or places not in splits.values()):
            splits[name] = [place for place in places if place]
    hints = _hints(description)
    if not splits and files.is_folder(path.parent / "labels") and not reading.split:
        return _read_folder(scan(path.parent / "labels"), reading, classes, hints)
    if not splits:
        named = [entry for name in ("train", "val", "valid", "test") for entry in _entries(description.get(name))]
        raise InputError.of(
            "missing-path",
            f"{path}: none of its splits is present (it names {listed(named) or 'none'}). "
            "Correct its `path`, or pass the labels folder itself.",
        )
    split = choose_split(list(splits), reading.split, path)
    entries = [entry for place in splits[split] for entry in _place_entries(place, roots, reading)]
    table = _read_entries(path, entries, reading, classes, hints)
    return replace(table, source=replace(table.source, split=split))


def read_image_list(path: Path, reading: Reading) -> Table:
    """A text file that lists pictures, as darknet's train.txt does."""
    classes, hints = _nearby_classes([path.parent], reading)
    return _read_entries(path, _place_entries(path, [path.parent], reading), reading, classes, hints)


def read_folder(folder: Folder, reading: Reading) -> Table:
    """A bare folder of label files, with the class list and pictures that lie near it."""
    near = [folder.root]
    if reading.side != "predictions":
        root = Path(os.path.abspath(folder.root))
        above_labels = [parent for parent in (root, *root.parents[:1]) if parent.name == "labels"]
        near += above_labels[0].parents[:2] if above_labels else root.parents[:1]
        near += above_labels
    return _read_folder(folder, reading, *_nearby_classes(near, reading))


def _read_folder(folder: Folder, reading: Reading, classes: Classes | None, hints: RowHints) -> Table:
    pictures = None
    if reading.side != "predictions":
        beside = _swap_folder(os.path.abspath(folder.root), "labels", "images")
        if reading.images:
            pictures = scan(reading.images)
        elif folder.pictures():
            pictures = folder
        elif beside and files.is_folder(beside):
            pictures = scan(Path(beside))
    return _read_entries(folder.root, _pair(folder, pictures), reading, classes, hints)


def _nearby_classes(folders: Sequence[Path], reading: Reading) -> tuple[Classes | None, RowHints]:
    for folder in folders:
        if path := description_in(folder):
            description, classes = _load_description(path, reading)
            return classes, _hints(description)
        if path := _class_list_in(folder):
            return read_class_list(path, reading.encoding), RowHints()
    return None, RowHints()


def _class_list_in(folder: Path) -> Path | None:
    present = {name.lower(): name for name in files.entries(folder, CLASS_LISTS)[0]}
    paths = (folder / present[name] for name in CLASS_LISTS if name in present)
    return next((path for path in paths if files.is_file(path)), None)


def _load_description(path: Path, reading: Reading) -> tuple[dict[Any, Any], Classes | None]:
    if path.suffix.lower() != ".data":
        description = read_yaml(path, reading.encoding)
        if not isinstance(description, dict):
            raise InputError.of("malformed-file", f"{path} is no data.yaml: expected keys such as `val` and `names`.")
    else:
        pairs = (line.partition("=") for line in files.read_lines(path, reading.encoding))
        description = {key.strip(): files.unquoted(value.strip()) for key, _, value in pairs}
    names = description.get("names")
    if isinstance(names, str) and _entries(names) and (found := _find(names, [path.parent])) and files.is_file(found):
        return description, read_class_list(found, reading.encoding)
    return description, classes_in(description, path)


def _hints(description: dict[Any, Any]) -> RowHints:
    shape = description.get("kpt_shape")
    if isinstance(shape, list) and len(shape) == 2 and all(re.fullmatch("[0-9]{1,6}", str(side)[:9]) for side in shape):
        return RowHints(True, int(shape[0]) * int(shape[1]))
    return RowHints(True)


def _entries(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [
        entry for entry in values if isinstance(entry, str) and entry not in ("", "null", "~") and "\0" not in entry
    ]


def _roots(description: Path, root: Any) -> list[Path]:
    """Where the splits may be: at `path`, or beside the description when `path` is from another machine."""
    here = description.parent
    stated = [_find(entry, [here, here.parent / "datasets", here.parent]) for entry in _entries(root)]
    return [*(path for path in stated if path), here]


def _find(entry: str, roots: Sequence[Path]) -> Path | None:
    """A path as written, or else with its leading folders left off one by one; they may be another machine's."""
    parts = files.written_path(entry)
    # Roboflow's `../valid/images` lies below the description, and a neighbouring dataset may lie where it points.
    starts = [1, 0, *range(2, len(parts))] if parts[:1] == ("..",) else range(len(parts) or 1)
    for start in starts:
        if start and parts[start:] in (("images",), ("labels",)) and parts[start - 1] in SPLIT_NAMES:
            break  # Without its split's name the entry would stand for any split.
        for root in roots:
            path = root.joinpath(*parts[start:])
            labels = _swap_folder(str(path), "images", "labels")
            if files.kind_of(path) != "missing" or (labels and files.is_folder(labels)):
                return path
    return None


def _swap_folder(path: str, old: str, new: str) -> str | None:
    """The path with its last folder named `old` renamed."""
    before, found, after = f"/{path}/".replace(os.sep, "/").rpartition(f"/{old}/")
    return f"{before}/{new}/{after}"[1:-1] if found else None


def _place_entries(place: Path, roots: Sequence[Path], reading: Reading) -> list[ImageFiles]:
    if files.is_file(place):
        return [_listed_entry(line, place, roots) for line in files.read_lines(place, reading.encoding)]
    labels = _swap_folder(str(place), "images", "labels")
    pictures = scan(reading.images or place) if reading.images or files.is_folder(place) else None
    return _pair(scan(Path(labels) if labels and files.is_folder(labels) else place), pictures)


def _listed_entry(line: str, listing: Path, roots: Sequence[Path]) -> ImageFiles:
    parts = files.written_path(line)
    for start in range(len(parts)):
        for root in (listing.parent, *roots):
            picture = os.path.join(root, *parts[start:])
            beside = os.path.splitext(picture)[0] + ".txt"
            places = (_swap_folder(beside, "images", "labels"), _swap_folder(beside, "JPEGImages", "labels"), beside)
            label = next((place for place in places if place and files.is_file(place)), None)
            if (present := files.is_file(picture)) or label:
                return "/".join(parts[start:]), label, picture if present else None
    if line.rpartition(".")[2].lower() not in PICTURE_SUFFIXES:
        raise InputError.of("malformed-file", f"{listing} should list pictures, but has the line {line[:100]!r}.")
    return line, None, None


def _pair(labels: Folder, pictures: Folder | None) -> list[ImageFiles]:
    """Each picture with its label file: at the same relative path, or else the only one with the same stem."""
    names = label_files(labels)
    entries = list(zip([name[:-4] for name in names], labels.paths(names), strict=True))
    if not pictures or not (picture_names := pictures.pictures()):
        return [(name, path, None) for name, path in entries]
    unpaired = {without_picture_suffix(name): path for name, path in entries}
    paired = {name: unpaired.pop(without_picture_suffix(name), None) for name in picture_names}
    lone: dict[str, list[str]] = {}
    for name in (name for name, label in paired.items() if label is None):
        lone.setdefault(without_picture_suffix(name).rpartition("/")[2], []).append(name)
    for key in list(unpaired):
        if len(candidates := lone.pop(key.rpartition("/")[2], [])) == 1:
            paired[candidates[0]] = unpaired.pop(key)
    with_pictures = zip(paired, paired.values(), pictures.paths(picture_names), strict=True)
    return [*with_pictures, *((name, path, None) for name, path in unpaired.items())]


def _read_entries(
    root: Path, entries: list[ImageFiles], reading: Reading, classes: Classes | None, hints: RowHints
) -> Table:
    entries = list(dict.fromkeys(entries))
    findings = []
    has_pictures = any(picture for _, _, picture in entries)
    if has_pictures and (lost := [label or name for name, label, picture in entries if not picture]):
        entries = [entry for entry in entries if entry[2]]
        if not any(label for _, label, _ in entries):
            message = f"{root}: no label file has a picture of the same name, as {listed(lost)}. Check --images."
            raise InputError.of("labels-without-pictures", message)
        message = (
            f"{counted(len(lost), 'image')} left out, because the picture is missing and the pictures define the set: "
            f"{listed(lost)}. Restore them, or pass --images with a folder that has them all."
        )
        findings.append(warning("labels-without-pictures", message, len(lost)))
    images = Images.unsized([name for name, _, _ in entries])
    pictures = [picture or "" for _, _, picture in entries] if has_pictures else None
    labelled = [row for row, (_, label, _) in enumerate(entries) if label]
    if entries and not labelled and reading.side == "truth":
        message = (
            f"{root} has no objects: there is no label file for {listed(images.names)}. Labels lie beside the "
            "pictures, or at the same path with `labels` for `images`. Is this the right split?"
        )
        raise InputError.of("no-objects", message)
    if entries and not labelled and not has_pictures:
        message = f"{root} lists {listed(images.names)}, but neither a picture nor a label file is there."
        raise InputError.of("missing-path", f"{message} Write the paths from the list's own folder.")
    paths = [entries[row][1] or "" for row in labelled]
    sizes, table = both(
        lambda: picture_sizes(pictures) if pictures else images.sizes,
        lambda: read_labels(root, paths, images, np.array(labelled, np.int32), reading, hints),
    )
    sized = replace(images, sizes=sizes)
    sized = sized.with_pictures(pictures) if pictures else sized
    if reading.classes and (not classes or not classes.named or reading.side == "predictions"):
        classes = None  # The list that --classes names takes its place, as for any other format.
    elif classes and classes.named and not hints.described and not table.classes.named:
        findings.append(note("class-list-found", f"{root}: class names come from the list beside the labels."))

    def finished(rows: Table) -> Table:
        source = replace(rows.source, lists_images=has_pictures or len(labelled) < len(entries))
        rows = replace(rows, images=sized, source=source)
        return (with_classes(rows, classes, reading) if classes and not rows.classes.named else rows).noting(*findings)

    return table.for_each_reading(finished)
