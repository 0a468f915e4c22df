"""Box overlap. Compiled. The order of the arithmetic is that of the references, and decides the last bit."""

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.libcpp.algorithm import sort
from cython.cimports.libcpp.utility import pair
from cython.cimports.libcpp.vector import vector

Size = cython.typedef(cython.Py_ssize_t)
Box = cython.typedef(cython.p_const_double)


def index_objects(
    image: cython.const[cython.int][::1],
    label: cython.const[cython.int][::1],
    box: cython.const[cython.double][:, ::1],
    image_starts: cython.const[cython.int][::1],
    order: cython.int[::1],
    reach: cython.double[::1],
) -> None:
    """Order the objects by image, class and left edge. `reach` is the rightmost edge so far in an image and class."""
    filled: vector[cython.int]
    keys: vector[pair[pair[cython.int, cython.double], cython.int]]
    row: Size
    at: Size
    current: Size
    first: Size
    filled.resize(image_starts.shape[0], 0)
    with cython.nogil:
        for row in range(image.shape[0]):
            order[image_starts[image[row]] + filled[image[row]]] = cython.cast(cython.int, row)
            filled[image[row]] += 1
        for current in range(image_starts.shape[0] - 1):
            first = image_starts[current]
            keys.resize(filled[current])
            for at in range(filled[current]):
                row = order[first + at]
                keys[at].first.first = label[row]
                keys[at].first.second = box[row, 0]
                keys[at].second = cython.cast(cython.int, row)
            sort(keys.begin(), keys.end())
            for at in range(filled[current]):
                row = keys[at].second
                order[first + at] = keys[at].second
                reach[first + at] = box[row, 0] + box[row, 2]
                if at and keys[at - 1].first.first == keys[at].first.first:
                    reach[first + at] = max(reach[first + at], reach[first + at - 1])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def iou64(found: Box, true: Box, is_crowd: cython.bint, epsilon: cython.double) -> cython.double:
    """NaN, which reaches no floor, where neither has an area."""
    width: cython.double = min(found[0] + found[2], true[0] + true[2]) - max(found[0], true[0])
    height: cython.double = min(found[1] + found[3], true[1] + true[3]) - max(found[1], true[1])
    area: cython.double = found[2] * found[3]
    shared: cython.double = (width + fabs(width)) * (height + fabs(height)) / 4  # 0 unless both are positive
    return shared / ((area if is_crowd else (area + true[2] * true[3]) - shared) + epsilon)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def iou32(found: Box, true: Box, is_crowd: cython.bint, epsilon: cython.float) -> cython.double:
    """From float32 corners, as the tools that score on tensors do."""
    corners = cython.declare(cython.float[8])
    axis: cython.int
    for axis in range(2):
        corners[axis] = cython.cast(cython.float, found[axis])
        corners[axis + 2] = cython.cast(cython.float, found[axis] + found[axis + 2])
        corners[axis + 4] = cython.cast(cython.float, true[axis])
        corners[axis + 6] = cython.cast(cython.float, true[axis] + true[axis + 2])
    width: cython.float = min(corners[2], corners[6]) - max(corners[0], corners[4])
    height: cython.float = min(corners[3], corners[7]) - max(corners[1], corners[5])
    if min(width, height) <= 0:
        return 0
    area: cython.float = (corners[2] - corners[0]) * (corners[3] - corners[1])
    true_area: cython.float = (corners[6] - corners[4]) * (corners[7] - corners[5])
    shared: cython.float = width * height
    divisor: cython.float = (area if is_crowd else (true_area + area) - shared) + epsilon
    ratio: cython.float = shared / divisor
    return ratio


def box_pairs(
    image: cython.const[cython.int][::1],
    label: cython.const[cython.int][::1],
    box: cython.const[cython.double][:, ::1],
    wanted: cython.const[cython.uchar][::1],
    image_starts: cython.const[cython.int][::1],
    object_row: cython.const[cython.int][::1],
    object_label: cython.const[cython.int][::1],
    object_box: cython.const[cython.double][:, ::1],
    object_is_crowd: cython.const[cython.uchar][::1],
    reach: cython.const[cython.double][::1],
    floor: cython.double,
    in_float32: cython.bint,
    epsilon: cython.double,
    most_pairs: cython.size_t,
    counts: cython.int[::1],
) -> tuple:
    """For each wanted detection, count the objects of its image and class whose IoU reaches `floor`, above 0.

    `counts` comes as zeros. Returns the bytes of the objects' rows (int32) and IoUs (float64). A floor of 0 gives every
    object, with no IoU.
    """
    rows: vector[cython.int]
    ious: vector[cython.double]
    near = cython.declare(Size[256])  # detections that have an object to meet, and the first such object
    nearest = cython.declare(Size[256])
    waiting: Size
    at: Size
    upcoming: Size = 0
    detection: Size
    low: Size
    span: Size
    is_before: Size
    middle: Size
    end: Size
    before: cython.size_t
    size: cython.size_t = 0
    own: cython.int
    found: Box
    true: Box
    iou: cython.double = 0
    left: cython.double = -1e300
    right: cython.double = 1e300
    # Whether boxes meet is hard to predict, so the loops add truth values where they would otherwise branch.
    with cython.nogil:
        while upcoming < image.shape[0] and object_row.shape[0] and size <= most_pairs:
            waiting = 0
            for detection in range(upcoming, min(upcoming + 256, image.shape[0])):
                if not wanted[detection] or image[detection] >= image_starts.shape[0] - 1:
                    continue
                own = label[detection]
                if floor > 0:
                    left, right = box[detection, 0], box[detection, 0] + box[detection, 2]
                low, end = image_starts[image[detection]], image_starts[image[detection] + 1]
                span = end - low
                while span:  # to the first object of this class that may reach the detection
                    middle = low + (span >> 1)
                    is_before = (object_label[middle] < own) | ((object_label[middle] == own) & (reach[middle] <= left))
                    low += is_before * (span - (span >> 1))
                    span >>= 1
                near[waiting], nearest[waiting], at = detection, low, min(low, object_row.shape[0] - 1)
                waiting += (low < end) & (object_label[at] == own) & (object_box[at, 0] < right)
            upcoming += 256

            for at in range(waiting):
                detection, low, before = near[at], nearest[at], size
                found, own, end = (
                    cython.address(box[detection, 0]),
                    label[detection],
                    image_starts[image[detection] + 1],
                )
                if floor > 0:
                    right = found[0] + found[2]
                if rows.size() < size + end - low:
                    rows.resize(size + end - low + 1024)
                    ious.resize(rows.size())
                while low < end and object_label[low] == own and object_box[low, 0] < right:
                    true = cython.address(object_box[low, 0])
                    if in_float32:
                        iou = iou32(found, true, object_is_crowd[low], cython.cast(cython.float, epsilon))
                    elif floor > 0:
                        iou = iou64(found, true, object_is_crowd[low], epsilon)
                    rows[size], ious[size] = object_row[low], iou
                    size += iou >= floor
                    low += 1
                counts[detection] = cython.cast(cython.int, size - before)
    return (
        cython.cast(cython.p_char, rows.data())[: size * 4] if size else b"",
        cython.cast(cython.p_char, ious.data())[: size * 8] if size else b"",
    )


def covered_areas(
    image: cython.const[cython.int][::1],
    corners: cython.const[cython.double][:, ::1],
    region_starts: cython.const[cython.longlong][::1],
    regions: cython.const[cython.double][:, ::1],
    covered: cython.double[::1],
) -> None:
    """How much of each box lies in any region of its image. Both are `xyxy`, and its regions are in order of top."""
    met: vector[Size]
    edges: vector[cython.double]
    row: Size
    at: Size
    strip: Size
    reached: cython.double
    bottom: cython.double
    own: Box
    region: Box
    with cython.nogil:
        for row in range(image.shape[0]):
            own, covered[row] = cython.address(corners[row, 0]), 0
            met.clear()
            edges.clear()
            for at in range(region_starts[image[row]], region_starts[image[row] + 1]):
                region = cython.address(regions[at, 0])
                if max(region[0], own[0]) < min(region[2], own[2]) and max(region[1], own[1]) < min(region[3], own[3]):
                    met.push_back(at)
                    edges.push_back(max(region[0], own[0]))
                    edges.push_back(min(region[2], own[2]))
            sort(edges.begin(), edges.end())
            for strip in range(cython.cast(Size, edges.size()) - 1):  # No region starts or ends within a strip.
                reached = own[1]
                for at in range(cython.cast(Size, met.size())):
                    region = cython.address(regions[met[at], 0])
                    bottom = min(region[3], own[3])
                    if region[0] <= edges[strip] < region[2] and bottom > reached:
                        covered[row] += (bottom - max(region[1], reached)) * (edges[strip + 1] - edges[strip])
                        reached = bottom
