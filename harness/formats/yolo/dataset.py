"""Pairing a YOLO dataset's label files with its pictures and class names, from a description or a bare folder."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from harness.core.names import PICTURE_SUFFIXES, without_picture_suffix
from harness.core.settings import Reading
from harness.core.table import Classes, Images, Table
from harness.findings import Finding, InputError, counted, listed, note, warning
from harness.formats import files
from harness.formats.class_lists import read_class_list, with_classes
from harness.formats.folders import Folder, scan
from harness.formats.pictures import picture_sizes
from harness.formats.splits import in_split
from harness.formats.yolo.description import Description, described_split, load_description
from harness.formats.yolo.layout import description_in, label_files
from harness.formats.yolo.paths import find, swap_folder
from harness.formats.yolo.read import LabelFile, RowHints, read_labels
from harness.support.threads import both

CLASS_LISTS = ("classes.txt", "obj.names", "_darknet.labels", "classes.names", "predefined_classes.txt")
ImageFiles = tuple[str, str | None, str | None]  # an image's name, its label file and its picture


def read_description(path: Path, reading: Reading) -> Table:
    """The chosen split of a data.yaml or obj.data."""
    description = load_description(path, reading)
    split = described_split(description, reading)
    if split.name is None:
        table = _read_folder(scan(split.places[0]), reading, description.classes, description.hints)
    else:
        entries, skipped = _split_entries(split.places, description.roots, reading)
        difficult = _difficult_labels(description, split.name, entries, reading)
        table = _read_entries(path, entries, reading, description.classes, description.hints, difficult)
        table = in_split(table, split.name).noting(*skipped)
    marked = table.for_each_reading(
        lambda own: replace(own, source=replace(own.source, stands_in_for=split.stands_in_for))
    )
    return marked.noting(*split.findings)


def _difficult_labels(
    description: Description, split: str, entries: list[ImageFiles], reading: Reading
) -> dict[ImageFiles, str]:
    """darknet's `difficult` list has a line for each line of `valid`, which leads to the image's difficult objects."""
    written = description.entries("difficult")
    if not written or description.entries(split) != description.entries("valid") or reading.side == "predictions":
        return {}
    if not (place := find(written[0], description.roots)) or not files.is_file(place.path):
        raise InputError.of("missing-path", f"{description.path}: its `difficult` list {written[0]} is not there.")
    others = _listed_entries(place.path, description.roots, reading)
    if len(others) != len(entries):
        message = f"{place.path} has {counted(len(others), 'line')}, but must have one for each of the {len(entries):,}"
        raise InputError.of("malformed-file", f"{message} pictures of `valid`, in their order.")
    return {entry: label for entry, (_, label, _) in zip(entries, others, strict=True) if label}


def read_image_list(path: Path, reading: Reading) -> Table:
    """A text file that lists pictures, as darknet's train.txt does."""
    classes, hints = _nearby_classes([path.parent], reading)
    return _read_entries(path, _listed_entries(path, [path.parent], reading), reading, classes, hints)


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
        beside = swap_folder(os.path.abspath(folder.root), "labels", "images")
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
            description = load_description(path, reading)
            return description.classes, description.hints
        if path := _class_list_in(folder):
            return read_class_list(path, reading.encoding), RowHints()
    return None, RowHints()


def _class_list_in(folder: Path) -> Path | None:
    present = {name.lower(): name for name in files.entries(folder, CLASS_LISTS)[0]}
    paths = (folder / present[name] for name in CLASS_LISTS if name in present)
    return next((path for path in paths if files.is_file(path)), None)


def _split_entries(
    places: Sequence[Path], roots: Sequence[Path], reading: Reading
) -> tuple[list[ImageFiles], list[Finding]]:
    entries: list[ImageFiles] = []
    findings: list[Finding] = []
    for place in places:
        if files.is_file(place):
            entries += _listed_entries(place, roots, reading)
            continue
        beside = swap_folder(str(place), "images", "labels")
        labels, skipped = scan(Path(beside) if beside and files.is_folder(beside) else place).without_backups("txt")
        pictures = scan(reading.images or place) if reading.images or files.is_folder(place) else None
        entries += _pair(labels, pictures)
        findings += skipped
    return entries, findings


def _listed_entries(listing: Path, roots: Sequence[Path], reading: Reading) -> list[ImageFiles]:
    return [_listed_entry(line, listing, roots) for line in files.read_lines(listing, reading.encoding)]


def _listed_entry(line: str, listing: Path, roots: Sequence[Path]) -> ImageFiles:
    parts = files.written_path(line)
    for start in range(len(parts)):
        for root in (listing.parent, *roots):
            picture = os.path.join(root, *parts[start:])
            beside = os.path.splitext(picture)[0] + ".txt"
            places = (swap_folder(beside, "images", "labels"), swap_folder(beside, "JPEGImages", "labels"), beside)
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
    if not pictures or not (picture_names := pictures.without_backups(*PICTURE_SUFFIXES)[0].pictures()):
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
    root: Path,
    entries: list[ImageFiles],
    reading: Reading,
    classes: Classes | None,
    hints: RowHints,
    difficult: Mapping[ImageFiles, str] | None = None,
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
    label_paths = [LabelFile(entries[row][1] or "", row) for row in labelled]
    if difficult:
        label_paths += [LabelFile(difficult[own], row, True) for row, own in enumerate(entries) if own in difficult]
    sizes, table = both(
        lambda: picture_sizes(pictures) if pictures else images.sizes,
        lambda: read_labels(root, label_paths, images, reading, hints),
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
