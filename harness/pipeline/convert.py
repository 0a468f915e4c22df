"""Tables outside a run: one that is loaded on its own, and one that is converted."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.alignment.completion import completed
from harness.alignment.predictions import align
from harness.alignment.row_checks import wild_numbers
from harness.alignment.truth import prepare_truth, with_class_names, with_images_in_order
from harness.alignment.truth_checks import check_layout
from harness.core.options import Reading, Settings, own_reading, prediction_reading, truth_reading
from harness.core.table import Table
from harness.findings import Finding, InputError, raise_errors
from harness.formats import detect as sources
from harness.geometry.survey import survey
from harness.support.atomic import write_files, writing


def load_table(source: Any, reading: Reading) -> Table:
    """Ground truth or predictions, in pixels where the sizes can be found. The checks come when it is scored."""
    table = sources.load(source, reading)
    if reading.hierarchy or reading.image_labels:
        from harness.formats.tabular.open_images import with_side_files

        table = with_side_files(table, reading)
    if reading.area == "box":
        table = replace(table, area=None)
    if table.score is not None and reading.classes and not table.classes.named:
        from harness.formats.class_lists import read_class_list

        listing = read_class_list(reading.classes, reading.encoding)
        table = replace(table, classes=replace(table.classes, listing=listing))
    return completed(table if table.score is not None else with_class_names(table, reading), reading)


def convert(
    source: Path, destination: Path, target: str, truth: Path | None, settings: Settings, overwrite: bool
) -> tuple[Table, list[Finding]]:
    """With `truth`, the source is predictions, and takes that ground truth's names, ids and sizes."""
    from harness.formats.losses import WRITERS, losses

    writer = WRITERS[target]
    if truth:
        true, reading = truth_reading(settings), prediction_reading(settings)
        prepared = prepare_truth(sources.read(truth, true), true)
        table = replace(align(sources.read(source, reading), prepared, reading), image_labels=None)
        inputs = [source, truth, *_places(table), *_places(prepared.table)]
    else:
        table = _on_its_own(source, reading := own_reading(settings))
        inputs = [source, *_places(table)]
    _check_destination(destination, inputs, bool(writer.label_files), overwrite)
    files = writer.write(table, reading)
    if writer.label_files:
        with writing(destination):
            stale = _stale_labels(destination, writer.label_files(destination), files)
            write_files(destination, files)
            for name in stale:
                (destination / name).unlink()
    else:
        write_files(destination.parent, {destination.name: files[""]})
    return table, [*table.findings, *losses(table, target)]


def _on_its_own(source: Path, reading: Reading) -> Table:
    table = load_table(source, reading)
    if table.rivals and not table.settled:
        kinds = " or ".join(f"--row {other.source.row}" for other in (table, *table.rivals))
        message = f"{source}: its rows can be read in more than one way. Pass {kinds}, or --truth."
        raise InputError.of("ambiguous-rows", message)
    if table.classes.listing and table.classes.positions is not None:
        from harness.formats.class_lists import with_class_list

        table = with_class_list(table, table.classes.listing)
    findings = wild_numbers(table, survey(table).wild) or (list(check_layout(table, reading)) if len(table) else [])
    raise_errors(findings)
    return with_images_in_order(table).noting(*findings)


def _places(table: Table) -> set[Path]:
    """Where its files were found, which may be below or beside the path that was given."""
    return set(map(Path, {table.source.path, *map(os.path.dirname, table.source.files)}))


def _stale_labels(destination: Path, present: Iterable[str], written: Collection[str]) -> set[str]:
    """Labels of an earlier set would be read as part of this one. Only those beside the new files may be removed."""
    folders, stale = set(map(os.path.dirname, written)), set(present).difference(written)
    real = os.path.realpath(destination)
    if links := sorted(name for name in folders if not (destination / name).resolve().is_relative_to(real)):
        message = f"{destination / links[0]} leads out of {destination}. Choose another place."
        raise InputError.of("cannot-write", message)
    if others := sorted(set(map(os.path.dirname, stale)) - folders):
        message = f"{destination / others[0]} holds other labels, which would be read as part of this set."
        raise InputError.of("cannot-write", f"{message} Remove them, or choose another place.")
    return stale


def _check_destination(destination: Path, sources: list[Path], is_folder: bool, overwrite: bool) -> None:
    with writing(destination):
        real = Path(os.path.realpath(destination))
        if any(Path(os.path.realpath(source)).is_relative_to(real) for source in sources):
            raise InputError.of("cannot-write", f"{destination} is or holds the source. Choose another place.")
        if destination.exists() and destination.is_dir() != is_folder:
            kind = "file" if is_folder else "folder"
            raise InputError.of("cannot-write", f"{destination} is a {kind}, and this format is not.")
        if not overwrite and (any(destination.iterdir()) if destination.is_dir() else os.path.lexists(destination)):
            message = f"{destination} already exists. Pass --force to replace its annotations."
            raise InputError.of("would-overwrite", message)
