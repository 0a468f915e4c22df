"""What the benchmarks with a text file for each image share."""

from dataclasses import replace

import numpy as np

from harness.core.arrays import Bools, Floats, Ints
from harness.core.boxes import is_normalized, to_xywh
from harness.core.options import Layout
from harness.core.settings import Reading
from harness.core.table import REGIONS, Classes, Images, Source, Table
from harness.findings import InputError
from harness.formats.build import malformed
from harness.formats.folders import Folder
from harness.formats.rows.scan import Rows, read_rows
from harness.formats.yolo.layout import label_files
from harness.support import limits
from harness.support.frozen import frozen


def pixel_layout(usual: Layout, reading: Reading, path: object) -> Layout:
    if reading.box and is_normalized(reading.box):
        message = f"{path} is in a format that has pixels, so {reading.flag('box')} cannot be {reading.box}."
        raise InputError.of("bad-option", message)
    return reading.box or usual


@frozen
class ImageRows:
    images: Images
    rows: Rows
    source: Source

    def require(self, is_sound: Bools, problem: str) -> None:
        if not is_sound.all():
            raise malformed(self.source.locate(int(np.argmin(is_sound))), problem)

    def table(self, classes: Classes, label: Ints, numbers: Floats, score: Floats | None) -> Table:
        """`numbers` are the four of each box."""
        score = None if score is None else np.ascontiguousarray(score)
        box = to_xywh(numbers, self.source.box)
        return Table(self.images, classes, self.rows.file, label, box, np.zeros(len(box), np.uint8), self.source, score)


def read_image_rows(folder: Folder, reading: Reading, format: str, layout: Layout, label_at: int | None) -> ImageRows:
    """The format is named as its protocol is."""
    names = label_files(folder)
    paths = folder.paths(names)
    rows = read_rows(paths, reading.encoding, label_at=label_at)
    source = rows.source(folder.root, paths, format)
    source = replace(source, box=pixel_layout(layout, reading, folder.root), lists_images=True, benchmark=format)
    return ImageRows(Images.unsized([name[:-4] for name in names]), rows, source)


def with_regions(table: Table, is_region: Bools) -> Table:
    """These rows are no objects, and become the regions of their images. The rows must be in order of image."""
    if not is_region.any():
        return table
    if len(rows := np.flatnonzero(is_region & ~(np.abs(table.box) <= limits.COORDINATE).all(axis=1))):
        raise malformed(table.locate(rows), f"a region that is NaN, infinite or beyond {limits.COORDINATE:.0e}")
    regions = np.empty(len(table.images), object)
    starts = np.searchsorted(table.image[is_region], range(1, len(regions)))
    for image, boxes in enumerate(np.split(table.box[is_region], starts)):
        regions[image] = boxes
    return replace(table.take(~is_region), images=replace(table.images, attributes={REGIONS: regions}))
