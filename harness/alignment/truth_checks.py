"""Whether a table can be a ground truth, and what about it would surprise its user."""

from collections.abc import Iterator

import numpy as np

from harness.alignment import row_checks
from harness.alignment.row_checks import FRACTION_LAYOUTS, PIXEL_LAYOUTS, fits_image
from harness.core.arrays import Floats, evenly
from harness.core.boxes import from_xywh, in_units, is_normalized, to_xywh
from harness.core.flags import CROWD, IGNORE, UNBOXED
from harness.core.options import Layout
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Finding, counted, error, note, warning
from harness.geometry.survey import survey

SAMPLE_ROWS = 2000
ICON_SIDE = 16  # In a picture this small, a true box may be about one pixel wide.
MANY_OUTSIDE = 0.15  # Real sets have a few percent of their boxes over the edge, and a wrong layout has many more.
NONE_OUTSIDE = 0.005  # The right layout leaves only the odd slip of a labeller.
ENOUGH_BOXES = 20  # With fewer, a pattern in the numbers may be chance.
SWAPPED = "The ground truth comes first, then the predictions."


def check_kind(table: Table, reading: Reading) -> Iterator[Finding]:
    source = table.source
    is_scored_text = table.score is not None and source.row is not None and not reading.row
    if reading.split and source.split is None and reading.split not in source.path:
        yield note("split-unused", f"{source.path} has no splits, so all of it counts, and --split had no effect.")
    if source.is_results or (is_scored_text and len(table)):
        hint = " If the extra field is no score, pass --truth-row tracked." if is_scored_text else ""
        yield error("swapped-paths", f"{source.path} holds predictions, not ground truth. {SWAPPED}{hint}")
    elif not len(table):
        yield error(
            "no-objects", f"{source.path} has no objects, so there is nothing to score. Is this the right split?"
        )
    elif table.rivals and not source.is_row_settled:
        yield row_checks.ambiguous_rows(table, reading)
    elif table.score is not None:
        message = f"{source.path} is used as ground truth but has scores. All its boxes count as objects. {SWAPPED}"
        yield warning("truth-has-scores", message)


def check_boxes(table: Table, reading: Reading) -> Iterator[Finding]:
    found, source = survey(table), table.source
    if len(found.not_finite):
        yield from row_checks.not_finite_errors(table, found.not_finite)
        return
    yield from check_layout(table, reading)
    if len(rows := found.empty):
        message = f"{table.locate(rows)}: {counted(len(rows), 'object')} with no width or height, or inverted."
        yield warning("inverted-objects", f"{message} Kept as written: nothing can match them.", len(rows))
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
    if len(rows := np.flatnonzero(table.flags & (IGNORE | CROWD) == IGNORE)):
        message = (
            f"{table.locate(rows)}: {counted(len(rows), 'object')} marked `ignore`. As in pycocotools, the field has "
            "no effect (LVIS protocols use it); --ignore-field use ignores them."
        )
        yield warning("ignore-field", message, len(rows))
    yield from _check_areas(table, reading)
    if table.normalized:
        message = (
            f"{source.path}: the images' sizes are unknown, so size bands are undefined. --images DIR supplies them."
        )
        yield note("no-image-sizes", message)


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


def check_layout(table: Table, reading: Reading) -> Iterator[Finding]:
    """With no other boxes to compare with, the images' bounds are the evidence."""
    source, sample = table.source, table.take(evenly(len(table), SAMPLE_ROWS))
    sizes = sample.images.sizes[sample.image]
    if sample.flagged(UNBOXED).any():
        return
    box, stray = sample.box, np.empty(0, np.intp)
    if is_normalized(source.box):
        fractions = in_units(table, normalized=True).box
        box, stray = fractions[evenly(len(table), SAMPLE_ROWS)], row_checks.rows_in_pixels(fractions, source.box)
    if source.row == "polygon":
        if len(stray):
            yield row_checks.pixel_polygons(table.locate(stray), reading)
        return
    numbers = from_xywh(box, source.box, source.voc_pixels)

    def outside(layout: Layout) -> int:
        bounds = np.ones_like(sizes) if is_normalized(layout) else sizes
        return int((~fits_image(to_xywh(numbers, layout), bounds)).sum())

    def options(layouts: tuple[Layout, ...]) -> str:
        least = min(map(outside, layouts))
        best = [layout for layout in layouts if outside(layout) == least]
        return " or ".join(f"{reading.flag('box')} {layout}" for layout in best[:3])

    report = warning if reading.box else error
    if len(stray):
        fix = f"Pass {options(PIXEL_LAYOUTS)}." if len(stray) > len(table) / 2 else "Divide them by the image's size."
        message = f"{table.locate(stray)}: pixels, where {source.box} has fractions of the image. {fix}"
        yield error("box-layout", message, len(stray))
    elif not is_normalized(source.box) and (sizes > ICON_SIDE).all() and row_checks.look_like_fractions(numbers):
        message = (
            f"{source.path}: every box is a fraction of a pixel, read as {source.box}. "
            f"Pass {options(FRACTION_LAYOUTS)}."
        )
        yield report("box-layout", message)
    elif (
        not is_normalized(source.box)
        and np.isnan(sizes).all()
        and not reading.box
        and (doubt := _doubt(numbers, source.box))
    ):
        yield warning(
            "box-layout", f"{source.path}: {doubt} State it with {reading.flag('box')}, and check the predictions too."
        )
    elif (count := outside(source.box)) >= max(3, MANY_OUTSIDE * len(sample)):
        layouts = FRACTION_LAYOUTS if is_normalized(source.box) else PIXEL_LAYOUTS
        message = (
            f"{source.path}: read as {source.box}, "
            f"{count / len(sample):.0%} of the boxes are inverted or outside their image"
        )
        if min(map(outside, layouts)) <= NONE_OUTSIDE * len(sample):
            report = report if count >= 5 else warning  # Fewer boxes could be slips.
            yield report("box-layout", f"{message}; read another way, they fit. Pass {options(layouts)}.", count)
        else:
            yield warning("outside-image", f"{message}. They are kept as written. Are the image sizes right?", count)


def _doubt(numbers: Floats, layout: Layout) -> str | None:
    """Without image sizes nothing can be proved, and predictions that share the mistake fit as well as ever."""
    if len(numbers) < ENOUGH_BOXES:
        return None
    if row_checks.look_like_fractions(numbers):
        return f"every box is a fraction of a pixel, so all count as small. The layout may be {layout}-normalized."
    start, rest = numbers[:, :2], numbers[:, 2:]
    # Large objects near the origin also have sides beyond their corners, but their corners are much smaller.
    if layout == "xywh" and (rest >= start).all() and np.median(start / np.maximum(rest, 1)) > 0.3:
        return "every width and height exceeds its x and y, as corners would. The layout may be xyxy."
    return None
