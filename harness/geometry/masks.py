"""Masks as compressed run lengths, and their overlap. pycocotools rasterises polygons, as no other filler agrees."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from harness.core.arrays import Array, Bools, Floats, Ints
from harness.core.flags import COMPRESSED, NO_MASK, POLYGONS, RUNS
from harness.core.protocols import Protocol
from harness.core.shapes import Masks, Ragged
from harness.core.table import Table
from harness.findings import InputError
from harness.geometry._masks import mask_edges, mask_ious, measure_masks
from harness.geometry.pairs import ObjectIndex, Pairs, candidate_pairs
from harness.support import limits
from harness.support.frozen import frozen
from harness.support.threads import parallel_map, spans

ROWS_PER_TASK = 32_768
MOST_PIXELS = 2**31 - 1
SLIVER, ODD_SHARE = 4, 0.02
BOUNDARY_DEPTH = 0.02  # It is a share of the image's diagonal.
OUTLINE_CELLS = 96  # A mask is drawn from a grid of at most so many cells a side.
DAMAGED = "the mask's run lengths do not add up to its size"


@frozen
class Rasters:
    text: Ragged
    size: Ints  # height and width


def _bad(table: Table, rows: Array, problem: str) -> InputError:
    return InputError.of("bad-mask", f"{table.locate(rows)}: {problem}.")


def _rasterize(table: Table) -> Rasters:
    """Every row's mask in compressed form. Polygons take the size of their image."""
    masks = table.masks
    if not len(table):
        return Rasters(Ragged.of(np.zeros(1, np.uint8), np.zeros(0, np.int64)), np.zeros((0, 2), np.int32))
    if masks is None or (masks.kind == NO_MASK).any():
        rows = np.arange(len(table)) if masks is None else np.flatnonzero(masks.kind == NO_MASK)
        raise InputError.of("missing-shapes", f"{table.locate(rows)}: no segmentation, which a mask protocol needs.")
    image_size = table.images.sizes[table.image, ::-1]
    is_polygon = masks.kind == POLYGONS
    size: Array = np.where(is_polygon[:, None], image_size, masks.size)
    if len(rows := np.flatnonzero(~(size.prod(axis=1) <= MOST_PIXELS))):
        raise _bad(table, rows, f"a mask needs its image's width and height, with at most {MOST_PIXELS:,} pixels")
    if len(rows := np.flatnonzero((np.abs(size - image_size) > 0).any(axis=1))):
        own, expected = (" x ".join(f"{side:g}" for side in pair[rows[0], ::-1]) for pair in (size, image_size))
        raise _bad(table, rows, f"the mask is {own} pixels but its image is {expected}. Resize masks to the original")
    size = size.astype(np.int32)
    plain = np.flatnonzero(masks.kind != COMPRESSED)
    if not len(plain) and len(masks.text.values):
        return Rasters(masks.text, size)
    encoded = _encode(table, masks, plain, size)
    added = Ragged.of(np.frombuffer(b"".join(encoded), np.uint8), np.array([len(text) for text in encoded], np.int64))
    starts, ends = masks.text.starts.copy(), masks.text.ends.copy()
    starts[plain], ends[plain] = added.starts + len(masks.text.values), added.ends + len(masks.text.values)
    return Rasters(Ragged(np.concatenate([masks.text.values, added.values, np.zeros(1, np.uint8)]), starts, ends), size)


def _encode(table: Table, masks: Masks, rows: Array, size: Ints) -> list[bytes]:
    from pycocotools import mask as coco_mask

    numbers = masks.numbers
    far = np.flatnonzero(np.abs(numbers.values) > limits.POLYGON_COORDINATE)
    is_far = np.searchsorted(far, numbers.starts) < np.searchsorted(far, numbers.ends)
    if len(far_rows := np.flatnonzero(is_far & (masks.kind == POLYGONS))):
        raise _bad(table, far_rows, f"a polygon reaches past the limit of {limits.POLYGON_COORDINATE:,.0f} pixels")
    breaks = np.flatnonzero(np.isnan(numbers.values))
    first_breaks = np.searchsorted(breaks, numbers.starts[rows]).tolist()
    last_breaks = np.searchsorted(breaks, numbers.ends[rows]).tolist()
    ends = breaks.tolist()
    encoded, flat = [], []
    for row, start, first, last, (height, width) in zip(
        rows.tolist(), numbers.starts[rows].tolist(), first_breaks, last_breaks, size[rows].tolist(), strict=True
    ):
        polygons = []
        for end in ends[first:last]:
            if end - start >= 6:  # Fewer than three points cover no pixel.
                polygons.append(numbers.values[start:end])
            start = end + 1
        shapes: Any = polygons
        if not polygons:
            flat += [row] * int(masks.kind[row] == POLYGONS)
            runs = numbers[row] if masks.kind[row] == RUNS else np.array([height * width])
            if runs.sum() != height * width or (runs < 0).any() or (runs % 1).any():
                raise _bad(table, np.array([row]), DAMAGED)
            shapes = [{"size": [height, width], "counts": runs.astype(int).tolist()}]
        parts = coco_mask.frPyObjects(shapes, height, width)
        encoded.append((parts[0] if len(parts) == 1 else coco_mask.merge(parts))["counts"])
    # Real sets have the odd sliver, but no labeller draws two points around a box of some size.
    if len(lost := [row for row in flat if table.box[row, 2:].min() > SLIVER]) > len(table) * ODD_SHARE:
        problem = "the segmentation has fewer than three points, as if it were a copy of the box, so its mask is empty"
        raise _bad(table, np.array(lost), f"{problem}. Save polygons, or use --protocol coco")
    return encoded


def _measure(table: Table, rasters: Rasters) -> tuple[Floats, Floats]:
    """Each mask's area and box."""
    area, box, text = np.empty(len(table)), np.empty((len(table), 4)), rasters.text

    def measure_rows(rows: slice) -> None:
        measure_masks(text.values, text.starts[rows], text.ends[rows], rasters.size[rows], area[rows], box[rows])

    parallel_map(measure_rows, spans(len(table), ROWS_PER_TASK))
    if len(damaged := np.flatnonzero(area < 0)):
        raise _bad(table, damaged, DAMAGED)
    return area, box


def bounds(table: Table) -> tuple[Floats, Floats]:
    area, box = _measure(table, _rasterize(table))
    return box, area


def outlines(table: Table) -> list[list[Floats]]:
    from contourpy import contour_generator

    rasters = _rasterize(table)

    def traced(row: int, box: Floats) -> list[Floats]:
        height, width = rasters.size[row].tolist()
        step = max(int(box[2:].max()) // OUTLINE_CELLS, 1)
        xs, ys = (np.arange(start - step, start + side + step + 1, step) for start, side in box.reshape(2, 2).T)
        edges = np.array(mask_edges(rasters.text[row].tobytes(), height * width))
        is_on = np.searchsorted(edges, xs * height + ys[:, None], "right") % 2 * ((ys >= 0) & (ys < height))[:, None]
        return cast(list[Floats], contour_generator(xs + 0.5, ys + 0.5, is_on).lines(0.5))

    return [traced(row, box) for row, box in enumerate(_measure(table, rasters)[1])]


def coco_fields(table: Table, _: Protocol) -> dict[str, list[Any]]:
    rasters = _rasterize(table)
    sizes = enumerate(rasters.size.tolist())
    return {"segmentation": [{"size": size, "counts": rasters.text[row].tobytes()} for row, size in sizes]}


@frozen
class ObjectMasks:
    rasters: Rasters
    area: Floats
    is_crowd: Bools
    by_boundary: bool


def prepare(objects: Table, is_crowd: Bools, protocol: Protocol) -> ObjectMasks:
    rasters = _rasterize(objects)
    return ObjectMasks(rasters, _measure(objects, rasters)[0], is_crowd, protocol.shape == "boundary")


def overlaps(objects: ObjectMasks, index: ObjectIndex, detections: Table, wanted: Bools | None, floor: float) -> Pairs:
    candidates = candidate_pairs(index, detections, wanted)
    rasters, theirs = _rasterize(detections), objects.rasters.text
    owner = candidates.detection
    if len(unlike := owner[(rasters.size[owner] != objects.rasters.size[candidates.object]).any(axis=1)]):
        problem = "the mask's size is not that of the ground truth's masks in its image"
        raise _bad(detections, np.unique(unlike), problem)
    text, iou, depth = rasters.text, np.empty(len(candidates.object)), np.empty(0, np.longlong)
    if objects.by_boundary:
        diagonal = np.sqrt(np.square(rasters.size, dtype=np.float64).sum(axis=1))
        depth = np.maximum(np.rint(BOUNDARY_DEPTH * diagonal), 1).astype(np.longlong)

    def overlap(rows: slice) -> None:
        damaged = mask_ious(
            pair_starts=candidates.starts[rows.start : rows.stop + 1],
            pair_object=candidates.object,
            text=text.values,
            starts=text.starts[rows],
            ends=text.ends[rows],
            size=rasters.size[rows],
            depth=depth[rows],
            object_text=theirs.values,
            object_starts=theirs.starts,
            object_ends=theirs.ends,
            object_area=objects.area,
            object_is_crowd=objects.is_crowd.view(np.uint8),
            floor=floor,
            iou=iou,
        )
        if damaged >= 0:
            raise _bad(detections, np.array([rows.start + damaged]), DAMAGED)

    parallel_map(overlap, spans(len(detections), ROWS_PER_TASK))
    return replace(candidates, iou=iou).where(iou >= floor)
