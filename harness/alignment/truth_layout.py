"""Whether a table's numbers are in the layout that they were read in, with no other boxes to compare them with."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.alignment import row_checks
from harness.alignment.row_checks import FRACTION_LAYOUTS, PIXEL_LAYOUTS, fits_image
from harness.core.arrays import Floats, evenly
from harness.core.boxes import boxes_in_units, from_xywh, is_normalized, to_xywh
from harness.core.flags import OUTLINED, UNBOXED
from harness.core.options import Layout
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Finding, error, warning
from harness.support.frozen import frozen

SAMPLE_ROWS = 2000
ICON_SIDE = 16  # In a picture this small, a true box may be about one pixel wide.
MANY_OUTSIDE = 0.15  # Real sets have a few percent of their boxes over the edge, and a wrong layout has many more.
NONE_OUTSIDE = 0.005  # The right layout leaves only the odd slip of a labeller.
FEW_BOXES, ENOUGH_BOXES = 5, 15  # With fewer than these, a pattern in the numbers is a slip, or may be chance.
NEARLY_ALL = 0.99
# Corners of small objects come this near each other. Sizes that came as near would also cross.
NEAR, VERY_NEAR = 0.6, 0.9


@frozen
class _Numbers:
    """A sample of the boxes as the file writes them, and the sizes of their images."""

    values: Floats
    sizes: Floats

    def outside(self, layout: Layout) -> int:
        bounds = np.ones_like(self.sizes) if is_normalized(layout) else self.sizes
        return int((~fits_image(to_xywh(self.values, layout), bounds)).sum())

    def near_misses(self, low: int, high: int, near: float) -> int:
        """How often one number comes near another, if it nearly always stays below it. That is the mark of corners."""
        smaller, larger = self.values[:, low], self.values[:, high]
        return int((smaller > near * larger).sum()) if np.mean(smaller <= larger) >= NEARLY_ALL else 0

    def corner_evidence(
        self, across: tuple[int, int] = (0, 2), down: tuple[int, int] = (1, 3), near: float = NEAR
    ) -> int:
        counts = self.near_misses(*across, near), self.near_misses(*down, near)
        return sum(counts) if all(counts) else 0

    def fitting(self, layouts: Sequence[Layout]) -> list[Layout]:
        """Those under which no doubt would be left."""
        if self.corner_evidence() >= FEW_BOXES:
            layouts = [layout for layout in layouts if not layout.startswith(("xywh", "cxcywh"))]
        counts = {layout: self.outside(layout) for layout in layouts}
        least = min(counts.values(), default=0)
        return [layout for layout in layouts if counts[layout] == least <= NONE_OUTSIDE * len(self.values)]

    def swapped_sides(self) -> str | None:
        if self.corner_evidence(down=(3, 1)) >= FEW_BOXES:
            return "bottom before its top"
        return "right before its left" if self.corner_evidence(across=(2, 0)) >= FEW_BOXES else None


def check_layout(table: Table, reading: Reading) -> Iterator[Finding]:
    source, rows = table.source, evenly(len(table), SAMPLE_ROWS)
    if table.flagged(UNBOXED)[rows].any():
        return
    report = warning if reading.box else error
    box, stray = table.box, np.empty(0, np.intp)
    if is_normalized(source.box):
        box = boxes_in_units(table, normalized=True)
        stray = row_checks.rows_in_pixels(box, source.box)
    if table.flagged(OUTLINED).any():
        if len(stray):
            yield row_checks.pixel_polygons(table.locate(stray), reading)
        return
    numbers = _Numbers(from_xywh(box[rows], source.box, source.voc_pixels), table.images.sizes[table.image[rows]])
    if len(stray):
        fix = _advice(numbers, PIXEL_LAYOUTS, reading) if len(stray) > len(table) / 2 else None
        message = f"{table.locate(stray)}: pixels, where {source.box} has fractions of the image."
        yield report("box-layout", f"{message} {fix or 'Divide them by the size of the image.'}", len(stray))
    elif not is_normalized(source.box) and _are_fractions(numbers):
        fix = _advice(numbers, sorted(FRACTION_LAYOUTS, key=lambda own: not own.startswith(source.box)), reading)
        message = f"{source.path}: every box is a fraction of a pixel, read as {source.box}."
        yield report("box-layout", f"{message} {fix or 'Write them in pixels.'}")
    elif (count := numbers.outside(source.box)) >= max(3, MANY_OUTSIDE * len(rows)):
        message = f"{source.path}: read as {source.box}, {count / len(rows):.0%} of the boxes are inverted or outside"
        if fix := _advice(numbers, FRACTION_LAYOUTS if is_normalized(source.box) else PIXEL_LAYOUTS, reading):
            yield (report if count >= FEW_BOXES else warning)("box-layout", f"{message} their image. {fix}", count)
        else:
            message += " their image. They are kept as written. Are the image sizes right?"
            yield warning("outside-image", message, count)
    elif source.box in ("xywh", "cxcywh") and not reading.box and (count or np.isnan(numbers.sizes).all()):
        yield from _check_corners(numbers, source.path, reading)


def _are_fractions(numbers: _Numbers) -> bool:
    has_room = (numbers.sizes > ICON_SIDE).all() or (
        np.isnan(numbers.sizes).all() and len(numbers.values) >= ENOUGH_BOXES
    )
    return bool(has_room) and row_checks.look_like_fractions(numbers.values)


def _advice(numbers: _Numbers, layouts: Sequence[Layout], reading: Reading) -> str | None:
    """Without the images' sizes any numbers pass for sizes, so the order of the corners is looked at first."""
    if sides := numbers.swapped_sides():
        return f"Each box has its {sides}. Write the corners in the order left, top, right, bottom."
    options = " or ".join(f"{reading.flag('box')} {layout}" for layout in numbers.fitting(layouts)[:3])
    return f"Read another way, they fit. Pass {options}." if options else None


def _check_corners(numbers: _Numbers, path: str, reading: Reading) -> Iterator[Finding]:
    """Predictions that share this mistake fit as well as ever, so only the numbers themselves can show it."""
    evidence = numbers.corner_evidence()
    if evidence < FEW_BOXES or numbers.outside("xyxy") > NONE_OUTSIDE * len(numbers.values) + 1:
        return
    message = (
        f"{path}: every width and height exceeds its x and y, as far corners would. Pass {reading.flag('box')} xyxy "
        "(and --box xyxy for predictions that are written alike), or xywh if they are sizes."
    )
    # The sizes of large objects in the middle of their images come near their x and y too, but not very near.
    is_certain = evidence >= 2 * ENOUGH_BOXES and numbers.corner_evidence(near=VERY_NEAR) >= evidence / 20
    yield (error if is_certain else warning)("box-layout", message)
