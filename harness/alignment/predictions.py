"""Aligning a model's table with the ground truth. Every kind of finding is gathered before any error is raised."""

from dataclasses import replace
from functools import partial

import numpy as np

from harness.alignment import prediction_checks as checks
from harness.alignment.background import with_background_checked
from harness.alignment.box_diagnosis import diagnose_boxes
from harness.alignment.classes import join_classes
from harness.alignment.completion import with_boxes
from harness.alignment.evidence import best_overlaps, clear_winner, confident_rows, measure_fit, overlaps_under
from harness.alignment.images import check_join, join_images, with_images
from harness.alignment.row_checks import (
    ambiguous_rows,
    look_like_fractions,
    not_finite_errors,
    rows_in_pixels,
)
from harness.alignment.splits import check_stand_in
from harness.alignment.truth import Scope, Truth
from harness.alignment.truth_checks import SWAPPED
from harness.alignment.votes import votes_of, voting_rows
from harness.core.arrays import Ints, occurring
from harness.core.boxes import as_fractions, in_units, unsized_images
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Doubt, Finding, InputError, counted, error, has_error, listed, note, raise_errors
from harness.geometry.survey import survey
from harness.support.deferred import deferred

FEW_HITS = 0.2  # A reading of the rows that puts a smaller share of the boxes on objects may only be lucky.

_diagnose_angles = deferred("alignment.angles", "diagnose_angles")


def align(table: Table, truth: Truth, reading: Reading, scope: Scope) -> Table:
    """The predictions on the ground truth's images and classes, in its units, with their findings."""
    true, findings = truth.table, list(table.findings)
    if truth.has_scores and table.score is None and len(table) and reading.score is None:
        raise InputError.of(
            "swapped-paths", f"{true.source.path} has scores and {table.source.path} has none. {SWAPPED}"
        )
    used = occurring(table.image, len(table.images))
    rows, joined = join_images(table, true.images, used, reading, partial(best_overlaps, table, truth))
    findings += [*joined, *check_join(table, rows, used, true, reading)]
    if table.rivals:
        table = _likeliest(table, rows, truth, reading, scope, findings)
    covered = np.zeros(len(true.images), bool)
    covered[rows[rows >= 0]] = True

    stray = rows_in_pixels(table.box, table.source.box) if table.normalized else ()
    pixel_rows = table.locate(np.asarray(stray)) if len(stray) else None
    table = with_images(
        replace(table.with_area(None), rivals=()), rows, used, true.images, reading.unknown_images == "background"
    )
    table = with_boxes(_in_units_of(truth, table, pixel_rows, findings))
    table = _checked_rows(table, reading, findings)

    sample = table.take(confident_rows(table, len(true)))
    if sample.quads or true.quads:
        findings += (of_angles := _diagnose_angles(table, truth, reading, "rotated" in scope.shapes))
        if has_error(of_angles):  # A wrong angle changes the bounds too, and would be taken for another mistake.
            raise InputError(findings)
    fit, diagnosed = diagnose_boxes(sample, truth, reading, pixel_rows)
    # If the boxes are misread, only the sample has been put right.
    voters = sample if has_error(diagnosed) else table.take(voting_rows(table))
    votes = votes_of(voters, fit if voters is sample else measure_fit(truth, voters.image, voters.box), truth)
    table, classified = join_classes(table, truth, reading, votes, scope)
    findings += [*checks.check_track_ids(table, reading), *check_stand_in(table, covered, fit, truth)]
    raise_errors(findings := [*findings, *diagnosed, *classified])
    if table.score is None and (reading.score is not None or not len(table)):
        table = replace(table, score=np.full(len(table), reading.score or 0.0))
    findings += [
        *checks.check_scores(table),
        *checks.check_coverage(table, covered, truth, scope),
        *checks.check_pixels(table, truth),
    ]
    table = with_background_checked(replace(table, findings=tuple(findings)), sample, fit, truth, reading, scope)
    raise_errors(table.findings)
    return table


def _likeliest(
    table: Table, rows: Ints, truth: Truth, reading: Reading, scope: Scope, findings: list[Finding]
) -> Table:
    """Overlap decides among the readings of text rows. To overrule their value ranges, it must mend a tenth."""
    readings, is_settled = (table, *table.rivals), table.source.is_row_settled
    overlaps = overlaps_under(readings, rows, truth)
    winner = clear_winner(overlaps, least=max(3, 0.1 * len(overlaps[0])) if is_settled else 1)
    shares = ", ".join(
        f"{np.mean(iou > 0):.0%} with --row {own.source.row}" for own, iou in zip(readings, overlaps, strict=True)
    )
    evidence = f" Boxes on an object: {shares}."
    is_unclear = winner is None or np.mean(overlaps[winner] > 0) < FEW_HITS
    if is_unclear and not is_settled and _is_misread(table, rows, truth, reading):
        return table  # Its boxes are at fault, so their overlap says nothing about the rows.
    with_shapes = [place for place, own in enumerate(readings) if scope.shapes <= own.shapes.keys()]
    if winner is None and not is_settled and len(with_shapes) == 1:  # Only so do the rows hold what is compared.
        winner = with_shapes[0]
    if winner is None:
        if not is_settled and np.isfinite(table.box).all():  # Numbers that are not finite are the fault to name.
            findings.append(ambiguous_rows(table, reading, evidence))
        return table
    chosen = readings[winner]
    if chosen is not table or not is_settled:
        message = f"{table.source.path}: its rows can be read in more than one way.{evidence}"
        findings.append(note("row-reading", f"{message} Read as {chosen.source.row}."))
    return chosen


def _is_misread(table: Table, rows: Ints, truth: Truth, reading: Reading) -> bool:
    sample = table.take(confident_rows(table))
    sample = with_images(sample, rows, occurring(sample.image, len(rows)), truth.table.images, as_background=False)
    if not np.isfinite(sample.box).all() or (sample.normalized != truth.table.normalized and unsized_images(sample)):
        return False
    found = diagnose_boxes(in_units(sample, truth.table.normalized), truth, reading, None)[1]
    return any(own.code != "poor-fit" and not isinstance(own, Doubt) for own in found)


def _in_units_of(truth: Truth, table: Table, pixel_rows: str | None, findings: list[Finding]) -> Table:
    normalized = truth.table.normalized
    if table.normalized == normalized:
        return table
    if unsized := unsized_images(table):
        sides = ("in pixels", "in fractions of the image")
        message = (
            f"{table.source.path} is {sides[table.normalized]} and the ground truth {sides[normalized]}, but the size "
            f"of {counted(len(unsized), 'image')} is unknown: {listed(unsized)}. Pass --images DIR with the pictures."
        )
        if pixel_rows:
            problem = f"{pixel_rows}: pixels, where {table.source.box} has fractions."
            findings.append(error("box-layout", f"{problem} Pass --box xywh, xyxy or cxcywh."))
        elif not table.normalized and look_like_fractions(table.box):
            message += f" Or pass --box {as_fractions(table.source.box)}, since every number could be a fraction."
        raise InputError([*findings, error("missing-sizes", message, len(unsized))])
    return in_units(table, normalized)


def _checked_rows(table: Table, reading: Reading, findings: list[Finding]) -> Table:
    """Without the rows that are not finite, which are an error, and without duplicates if that was asked."""
    found = survey(table)
    if len(found.not_finite):
        findings += not_finite_errors(table, found.not_finite)
        table = table.take(np.delete(np.arange(len(table)), found.not_finite))
        found = survey(table)
    if len(table) or not has_error(findings):
        findings += checks.check_rows(table, found, reading)
    if reading.drop_duplicates and len(found.repeats):
        return table.take(np.delete(np.arange(len(table)), found.repeats))
    return table
