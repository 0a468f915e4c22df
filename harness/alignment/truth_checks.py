"""Whether a table can be a ground truth, and what about it would surprise its user."""

from collections.abc import Iterator

import numpy as np

from harness.alignment import row_checks
from harness.alignment.truth_layout import check_layout
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Finding, counted, error, note, warning
from harness.geometry.survey import survey

SWAPPED = "The ground truth comes first, then the predictions."


def check_kind(table: Table, reading: Reading) -> Iterator[Finding]:
    source = table.source
    is_scored_text = table.score is not None and source.row is not None and not reading.row
    if source.is_results or (is_scored_text and len(table)):
        hint = " If the extra field is no score, pass --truth-row tracked." if is_scored_text else ""
        yield error("swapped-paths", f"{source.path} holds predictions, not ground truth. {SWAPPED}{hint}")
    elif table.rivals and not source.is_row_settled:
        yield row_checks.ambiguous_rows(table, reading)
    elif table.score is not None and len(table):
        message = f"{source.path} is used as ground truth but has scores. All its boxes count as objects. {SWAPPED}"
        yield warning("truth-has-scores", message)


def check_boxes(table: Table, reading: Reading) -> Iterator[Finding]:
    source = table.source
    if not len(table):
        yield error(
            "no-objects", f"{source.path} has no objects, so there is nothing to score. Is this the right split?"
        )
        return
    found = survey(table)
    if len(found.not_finite):
        yield from row_checks.not_finite_errors(table, found.not_finite)
        return
    if source.is_published:  # Every figure on it has the same flaws in it.
        return
    yield from check_layout(table, reading)
    yield from row_checks.check_angle_range(table, reading)
    yield from _check_crowds(table, reading)
    if len(rows := found.empty):
        message = f"{table.locate(rows)}: {counted(len(rows), 'object')} with no width or height, or inverted."
        yield warning(
            "inverted-objects", f"{message} Nothing can match them; --empty-boxes drop-all leaves them out.", len(rows)
        )
    if len(rows := found.repeats):
        message = (
            f"{table.locate(rows)}: {counted(len(rows), 'exact duplicate')} of another object. They count as objects, "
            "except under the Ultralytics protocols; --duplicate-objects drop leaves them out."
        )
        yield warning("duplicate-objects", message, len(rows))
    if (
        source.voc_pixels == "inclusive"
        and not reading.voc_pixels
        and len(rows := np.flatnonzero((table.box[:, :2] == -1).any(axis=1)))
    ):
        message = (
            f"{table.locate(rows)}: a corner at 0, though VOC counts pixels from 1. The corners were still read as "
            "inclusive and 1-based; --voc-pixels continuous reads them as written."
        )
        yield warning("zero-based-voc", message, len(rows))
    yield from _check_areas(table, reading)
    if table.normalized:
        message = (
            f"{source.path}: the images' sizes are unknown, so size bands are undefined. --images DIR supplies them."
        )
        yield note("no-image-sizes", message)


def _check_crowds(table: Table, reading: Reading) -> Iterator[Finding]:
    if "crowd" in reading.stated_rules or table.source.format != "coco":
        return
    choice = "Pass --crowd count if they are ordinary objects, or --crowd crowd if they are crowds."
    if count := table.source.drawn_crowds:
        message = f"{counted(count, 'mask')} marked `iscrowd`, as CVAT marks every mask that was drawn with a brush"
        yield error("doubtful-crowds", f"{table.source.path}: {message}. {choice}", count)
    elif (count := int(table.crowd.sum())) > len(table) / 2:
        message = f"{count:,} of its {len(table):,} annotations are crowds, which do not count as objects"
        yield warning("doubtful-crowds", f"{table.source.path}: {message}. {choice}", count)


def _check_areas(table: Table, reading: Reading) -> Iterator[Finding]:
    if table.area is None or reading.area:
        return
    width, height = table.box[:, 2], table.box[:, 3]
    largest = (width + 2) * (height + 2) * 1.05  # A mask's pixels may reach a little beyond its box.
    # An area of at most 1 is a placeholder or a fraction, unless the box is so small that its mask may be that thin.
    least = np.where(largest > 1000, np.minimum(largest * 1e-4, 1), 0)
    unfit = (table.area > largest) | (table.area <= least)
    if len(rows := np.flatnonzero(unfit & (width > 2) & (height > 2) & ~table.crowd)):
        message = (
            f"{table.locate(rows)}: an `area` that cannot belong to its box ({counted(len(rows), 'such object')}). "
            "The stored area was used for the size bands, as pycocotools does; --area box uses the boxes'."
        )
        yield warning("implausible-area", message, len(rows))
