"""`convert`: a table to the files of another format, without ever removing or replacing what was read."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.alignment.row_checks import ambiguous_rows, check_angle_range, not_finite_errors, unstated_angles
from harness.alignment.spellings import misspellings
from harness.alignment.truth import with_images_in_order
from harness.alignment.truth_layout import check_layout
from harness.core.flags import OUTLINED, UNBOXED
from harness.core.names import PICTURE_SUFFIXES
from harness.core.options import Given
from harness.core.settings import Reading, own_reading, prediction_reading
from harness.core.shapes import Quads
from harness.core.table import Table
from harness.findings import Finding, InputError, counted, listed, note, raise_errors, warning
from harness.formats import writers
from harness.formats.clues import suffix_of
from harness.formats.inputs import Inputs, recording
from harness.formats.losses import losses
from harness.geometry import SHAPES
from harness.geometry.survey import survey
from harness.pipeline.loading import load_predictions, load_table, load_truth
from harness.pipeline.plan import dataset_reading
from harness.support.atomic import write_files, writing

NAMED_FILES = 50


def convert(
    source: Path, destination: Path, target: str, truth: Path | None, given: Given, force: bool
) -> tuple[Table, list[Finding]]:
    """With `truth`, the source is predictions, and takes that ground truth's names, ids and sizes."""
    writer, reading = writers()[target], prediction_reading(given) if truth else own_reading(given)
    shape = given.get("shape")
    with recording(read := Inputs()):
        if truth:
            true = load_truth(truth, dataset_reading(given))
            table = replace(load_predictions(source, reading, lambda: true), image_labels=None)
            places = {source, truth, *_places(table), *_places(true.table)}
        else:
            table = _on_its_own(source, reading)
            places = {source, *_places(table)}
    if not table.source.is_angle_settled:  # The new file would hide the doubt.
        raise InputError([unstated_angles(table, reading)])
    table = _with_only(table, shape) if shape else table
    with writing(destination):
        # `new/../all` leads nowhere until writing makes `new`, so the checks must see where it will lead.
        folder = Path(os.path.realpath(destination if writer.label_files else destination.parent))
        real = folder if writer.label_files else folder / destination.name
        _check_destination(real, places, bool(writer.label_files), force)
        files, stale = writer.write(table, reading), []
        if writer.label_files:
            stale = _stale_labels(folder, writer.label_files(folder), files)
        else:
            files = {destination.name: files[""]}
        replaced = [name for name in files if os.path.lexists(os.path.join(folder, name))]
        _protect(read, [folder / name for name in (*replaced, *stale)])
        write_files(folder, files, tidy=False)
        for name in stale:
            (folder / name).unlink()
    return table, [*table.findings, *losses(table, target), *_forced(destination, replaced, stale)]


def _on_its_own(source: Path, reading: Reading) -> Table:
    table = load_table(source, reading)
    if table.rivals and not table.source.is_row_settled:
        raise InputError([ambiguous_rows(table, reading)])
    if table.classes.listing and table.classes.positions is not None:
        from harness.formats.class_lists import with_numbers_named

        table = with_numbers_named(table, table.classes.listing)
    findings = not_finite_errors(table, survey(table).not_finite)
    if len(table) and not findings:
        findings = [*check_layout(table, reading), *check_angle_range(table, reading)]
    raise_errors(findings)
    if table.score is None:  # The new file may declare its classes, and so hide the slip.
        findings += [slip.finding("warning") for slip in misspellings(table) if slip.is_rare]
    return with_images_in_order(table).noting(*findings)


def _with_only(table: Table, name: str) -> Table:
    """The table with its boxes and that one shape."""
    shape = SHAPES[name]
    if shape.held_as is None:
        return replace(table, shapes={}, flags=table.flags & ~np.uint8(UNBOXED | OUTLINED))
    if name == "rotated":
        from harness.geometry.rotated import corners_of

        return replace(table, shapes={name: Quads(corners_of(table))}, flags=table.flags & ~np.uint8(UNBOXED))
    if shape.held_as not in table.shapes:
        raise InputError.of("missing-shapes", f"{table.source.path} has no {shape.plural} to keep.")
    return replace(table, shapes={shape.held_as: table.shapes[shape.held_as]})


def _identity(path: Path | str) -> tuple[int, int] | None:
    """The same for every name of one file, through links, mounts and file systems that ignore case."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _protect(read: Inputs, doomed: list[Path]) -> None:
    """Stop if a file that would be replaced or removed is one that was read."""
    if not doomed:
        return
    sources = {identity: path for path in read.paths("head", "content", "picture") if (identity := _identity(path))}
    for path in doomed:
        if (identity := _identity(path)) in sources:
            message = f"{path} would be replaced or removed, but it was read, as {sources[identity]}."
            raise InputError.of("cannot-write", f"{message} Nothing was written. Choose another place.")


def _forced(destination: Path, replaced: list[str], removed: list[str]) -> Iterator[Finding]:
    if replaced:
        message = f"--force replaced {counted(len(replaced), 'file')}: {listed(replaced, most=NAMED_FILES)}."
        yield note("files-replaced", message, len(replaced))
    if removed:
        message = (
            f"--force removed {counted(len(removed), 'label file')} from {destination} that would have been read as "
            f"part of this set: {listed(removed, most=NAMED_FILES)}."
        )
        yield warning("files-removed", message, len(removed))


def _places(table: Table) -> set[Path]:
    """Where its files were found, which may be below or beside the path that was given."""
    return set(map(Path, {table.source.path, *map(os.path.dirname, table.source.files)}))


def _stale_labels(destination: Path, present: Iterable[str], written: Collection[str]) -> list[str]:
    """Labels of an earlier set would be read as part of this one. Only those beside the new files may be removed."""
    folders, stale = set(map(os.path.dirname, written)), set(present).difference(written)
    if links := sorted(name for name in folders if not (destination / name).resolve().is_relative_to(destination)):
        message = f"{destination / links[0]} leads out of {destination}. Choose another place."
        raise InputError.of("cannot-write", message)
    if others := sorted(set(map(os.path.dirname, stale)) - folders):
        message = f"{destination / others[0]} holds other labels, which would be read as part of this set."
        raise InputError.of("cannot-write", f"{message} Remove them, or choose another place.")
    return sorted(stale)


def _check_destination(destination: Path, sources: Iterable[Path], is_folder: bool, force: bool) -> None:
    real = Path(os.path.realpath(destination))
    if any(Path(os.path.realpath(source)).is_relative_to(real) for source in sources):
        raise InputError.of("cannot-write", f"{destination} is or holds the source. Choose another place.")
    if destination.exists() and destination.is_dir() != is_folder:
        kind = "file" if is_folder else "folder"
        raise InputError.of("cannot-write", f"{destination} is a {kind}, and this format is not.")
    if destination.is_file() and suffix_of(destination) in PICTURE_SUFFIXES:
        raise InputError.of("cannot-write", f"{destination} is a picture, and only annotations are ever replaced.")
    if not force and (any(destination.iterdir()) if destination.is_dir() else os.path.lexists(destination)):
        message = f"{destination} already exists. Pass --force to replace its annotations."
        raise InputError.of("would-overwrite", message)
