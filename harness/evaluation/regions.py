"""The parts of an image in which nothing was labelled: KITTI's `DontCare`, and VisDrone's ignored regions."""

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints
from harness.core.boxes import from_xywh
from harness.core.table import REGIONS, Images, Table
from harness.findings import InputError, counted, listed
from harness.geometry._boxes import covered_areas
from harness.geometry.pairs import ANY_OVERLAP, find_pairs, index_boxes


def _regions(images: Images) -> tuple[Ints, Floats]:
    """Each region's image and box."""
    by_image = images.attributes[REGIONS].tolist() if REGIONS in images.attributes else []
    image = np.repeat(np.arange(len(by_image), dtype=np.int32), np.array([len(own) for own in by_image], np.intp))
    return image, np.vstack([np.empty((0, 4)), *by_image])


def largest_shares(table: Table, true: Images) -> Floats:
    """For each box, the largest share of it that lies in one region."""
    image, box = _regions(true)
    index = index_boxes(image, None, box, len(true), np.ones(len(image), bool))
    return find_pairs(index, table.image, None, table.box, ANY_OVERLAP).best()[0]


def half_covered(table: Table, true: Images) -> Bools:
    """Which boxes have half their pixels or more in regions, as VisDrone's toolkit counts them.

    It numbers pixels from 1 and includes both ends of a region, but starts a box after its first pixel.
    """
    image, box = _regions(true)
    if unsized := sorted({true.names[row] for row in image[np.isnan(true.sizes[image, 0])].tolist()}):
        message = f"Ignored regions end at the edge of their image, but the size of {counted(len(unsized), 'image')}"
        raise InputError.of("missing-sizes", f"{message} is unknown: {listed(unsized)}. Pass --images DIR with them.")
    regions = from_xywh(np.maximum(box, 1), "xyxy")
    regions = np.hstack([regions[:, :2] - 1, np.minimum(regions[:, 2:], true.sizes[image])])
    order = np.lexsort((regions[:, 1], image))
    starts: Array = np.searchsorted(image[order], np.arange(len(table.images) + 1)).astype(np.longlong)

    whole = table.box + 0.5
    np.maximum(np.floor(whole, out=whole), 1, out=whole)
    for axis in (0, 1):
        np.fmin(whole[:, axis], table.images.sizes[:, axis].take(table.image), out=whole[:, axis])
    covered = np.empty(len(table))
    covered_areas(table.image, from_xywh(whole, "xyxy"), starts, regions[order], covered)
    return 2 * covered >= whole[:, 2] * whole[:, 3]
