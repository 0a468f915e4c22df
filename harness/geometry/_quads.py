"""Overlap of quadrilaterals, and the smallest rectangle around one. Compiled.

A quad is eight numbers: the x and y of each corner in turn.
"""

import cython
from cython.cimports.libc.math import cos, exp, fabs, log, sin, sqrt

Size = cython.typedef(cython.Py_ssize_t)
Points = cython.typedef(cython.p_const_double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def turn(first: Points, second: Points, third: Points) -> cython.double:
    """Twice the signed area of the triangle of three points."""
    return (second[0] - first[0]) * (third[1] - first[1]) - (second[1] - first[1]) * (third[0] - first[0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def signed_area(points: Points, count: Size) -> cython.double:
    at: Size
    total: cython.double = 0
    for at in range(1, count - 1):
        total += turn(points, points + 2 * at, points + 2 * at + 2)
    return total / 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def cross(first: Points, second: Points, third: Points, fourth: Points) -> cython.bint:
    """Whether the edge between the first two points crosses that between the others."""
    return (
        turn(first, second, third) * turn(first, second, fourth) < 0
        and turn(third, fourth, first) * turn(third, fourth, second) < 0
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def misplaced_corner(quad: Points) -> Size:
    """The corner that must change places with the next for no edges to cross, or 0 if none do."""
    if cross(quad, quad + 2, quad + 4, quad + 6):
        return 1
    return 2 if cross(quad + 2, quad + 4, quad + 6, quad) else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def untangle(quad: Points, origin: Points, points: cython.p_double) -> cython.void:
    """Copy a quad with its edges uncrossed. Counting from a point near it keeps the most digits."""
    at: Size
    for at in range(8):
        points[at] = quad[at] - origin[at & 1]
    at = 2 * misplaced_corner(points)
    if at:
        points[at], points[at + 2] = points[at + 2], points[at]
        points[at + 1], points[at + 3] = points[at + 3], points[at + 1]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def convex_parts(quad: Points, parts: cython.p_double) -> Size:
    """Write a convex quad as it is, or else two triangles whose signed areas add up to it. Returns their corners."""
    at: Size
    least: cython.double = 0
    most: cython.double = 0
    bend: cython.double
    for at in range(4):
        bend = turn(quad + 2 * at, quad + (2 * at + 2 & 7), quad + (2 * at + 4 & 7))
        least, most = min(least, bend), max(most, bend)
    for at in range(8):
        parts[at] = quad[at]
    if least == 0 or most == 0:
        return 4
    for at in range(6):
        parts[6 + at] = quad[at + 4 & 7]
    return 3


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def clipped_area(subject: Points, count: Size, window: Points, sides: Size) -> cython.double:
    """The area that two convex polygons share, with the product of their signs. Each side cuts off what is past it."""
    buffers = cython.declare(cython.double[256])  # Rounding could at worst double the corners at each of four sides.
    kept: cython.p_double
    start: Points
    end: Points
    point: Points
    previous: Points
    side: Size
    at: Size
    size: Size
    depth: cython.double
    previous_depth: cython.double
    area: cython.double = signed_area(window, sides)
    sign: cython.double = 1 if area > 0 else -1
    if area == 0:
        return 0
    for side in range(sides):
        start, end = window + 2 * side, window + 2 * ((side + 1) % sides)
        kept, size, previous = cython.address(buffers[128 * (side & 1)]), 0, subject + 2 * count - 2
        previous_depth = sign * turn(start, end, previous)
        for at in range(count):
            point = subject + 2 * at
            depth = sign * turn(start, end, point)
            if (depth < 0 < previous_depth) or (previous_depth < 0 < depth):
                # In this form, whole coordinates give the exact point wherever a float can hold it.
                kept[2 * size] = (previous[0] * depth - point[0] * previous_depth) / (depth - previous_depth)
                kept[2 * size + 1] = (previous[1] * depth - point[1] * previous_depth) / (depth - previous_depth)
                size += 1
            if depth >= 0:
                kept[2 * size], kept[2 * size + 1] = point[0], point[1]
                size += 1
            previous, previous_depth = point, depth
        if size < 3:
            return 0
        subject, count = kept, size
    return sign * signed_area(subject, count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def shared_extent(one: Points, other: Points) -> cython.double:
    """How far the bounds of two quads overlap, along the axis of the numbers that are pointed at."""
    start: cython.double = max(min(one[0], one[2], one[4], one[6]), min(other[0], other[2], other[4], other[6]))
    return max(min(max(one[0], one[2], one[4], one[6]), max(other[0], other[2], other[4], other[6])) - start, 0.0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def polygon_iou(found: Points, true: Points, is_crowd: cython.bint, floor: cython.double) -> cython.double:
    """0 where either has no area, or where their areas and bounds show that it cannot reach `floor`."""
    quads = cython.declare(cython.double[16])
    parts = cython.declare(cython.double[24])
    first: Size
    second: Size
    shared: cython.double = 0
    untangle(found, found, quads)
    untangle(true, found, quads + 8)
    area: cython.double = fabs(signed_area(quads, 4))
    true_area: cython.double = fabs(signed_area(quads + 8, 4))
    smaller: cython.double = min(area, true_area)
    most: cython.double = min(smaller, shared_extent(quads, quads + 8) * shared_extent(quads + 1, quads + 9))
    if most == 0 or most * (1 + 1e-9) < floor * (area if is_crowd else true_area + area - most):
        return 0
    corners: Size = convex_parts(quads, parts)
    true_corners: Size = convex_parts(quads + 8, parts + 12)
    for first in range(5 - corners):
        for second in range(5 - true_corners):
            shared += clipped_area(parts + 6 * first, corners, parts + 12 + 6 * second, true_corners)
    shared = min(fabs(shared), smaller)
    return shared / (area if is_crowd else (true_area + area) - shared)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def covariance(rectangle: Points, first: Size, second: Size) -> cython.double:
    """Between two axes, of a point that is spread evenly over a rectangle."""
    along: cython.double = (rectangle[2 + first] - rectangle[first]) * (rectangle[2 + second] - rectangle[second])
    across: cython.double = (rectangle[6 + first] - rectangle[first]) * (rectangle[6 + second] - rectangle[second])
    return (along + across) / 12


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def probiou(found: Points, true: Points) -> cython.double:
    """One less the Hellinger distance of two Gaussians, each with the mean and covariance of a rectangle."""
    epsilon: cython.double = 1e-7
    xx: cython.double = covariance(found, 0, 0) + covariance(true, 0, 0)
    yy: cython.double = covariance(found, 1, 1) + covariance(true, 1, 1)
    xy: cython.double = covariance(found, 0, 1) + covariance(true, 0, 1)
    dx: cython.double = (found[0] + found[4] - true[0] - true[4]) / 2
    dy: cython.double = (found[1] + found[5] - true[1] - true[5]) / 2
    joint: cython.double = xx * yy - xy * xy
    # The root of a rectangle's own determinant is a twelfth of its area.
    roots: cython.double = fabs(signed_area(found, 4) * signed_area(true, 4)) / 144
    if roots == 0:
        return 0
    distance: cython.double = (xx * dy * dy + yy * dx * dx - 2 * xy * dx * dy) / (4 * (joint + epsilon))
    distance += log(joint / (4 * roots + epsilon) + epsilon) / 2
    return 1 - sqrt(1 - exp(-min(max(distance, epsilon), 100.0)) + epsilon)


def quad_overlaps(
    pair_starts: cython.const[cython.int][::1],
    pair_object: cython.const[cython.int][::1],
    quads: cython.const[cython.double][:, :, ::1],
    object_quads: cython.const[cython.double][:, :, ::1],
    object_is_crowd: cython.const[cython.uchar][::1],
    as_gaussians: cython.bint,
    floor: cython.double,
    overlap: cython.double[::1],
) -> None:
    """Each pair's polygon IoU, or the ProbIoU of rectangles. With a crowd it is the share of the detection in it."""
    detection: Size
    at: Size
    found: Points
    true: Points
    with cython.nogil:
        for detection in range(quads.shape[0]):
            for at in range(pair_starts[detection], pair_starts[detection + 1]):
                found, true = (
                    cython.address(quads[detection, 0, 0]),
                    cython.address(object_quads[pair_object[at], 0, 0]),
                )
                if as_gaussians and not object_is_crowd[pair_object[at]]:
                    overlap[at] = probiou(found, true)
                else:
                    overlap[at] = polygon_iou(found, true, object_is_crowd[pair_object[at]], floor)


def measure_quads(
    quads: cython.const[cython.double][:, :, ::1], area: cython.double[::1], is_crossed: cython.uchar[::1]
) -> None:
    """Each quad's area once its edges are uncrossed, and whether they cross."""
    points = cython.declare(cython.double[8])
    row: Size
    quad: Points
    with cython.nogil:
        for row in range(quads.shape[0]):
            quad = cython.address(quads[row, 0, 0])
            untangle(quad, quad, points)
            area[row], is_crossed[row] = fabs(signed_area(points, 4)), misplaced_corner(quad) > 0


def turn_boxes(
    centred: cython.const[cython.double][:, :], radians: cython.const[cython.double][:], quads: cython.double[:, :, ::1]
) -> None:
    """The corners of boxes that are given by centre and size. Each row of `quads` may lie where its box does."""
    row: Size
    corner: Size
    x: cython.double
    y: cython.double
    width: cython.double
    height: cython.double
    cosine: cython.double
    sine: cython.double
    along: cython.double
    across: cython.double
    with cython.nogil:
        for row in range(quads.shape[0]):
            x, y, width, height = centred[row, 0], centred[row, 1], centred[row, 2], centred[row, 3]
            cosine, sine = cos(radians[row]), sin(radians[row])
            width, height = 0 if width < 0 else width / 2, 0 if height < 0 else height / 2
            for corner in range(4):
                along, across = width if corner == 1 or corner == 2 else -width, height if corner > 1 else -height
                quads[row, corner, 0] = x + along * cosine - across * sine
                quads[row, corner, 1] = y + along * sine + across * cosine


def bound_quads(quads: cython.const[cython.double][:, :, ::1], box: cython.double[:, ::1]) -> None:
    """The upright box around each quad. A corner that is not a number makes its width or height none either."""
    row: Size
    axis: Size
    at: Points
    with cython.nogil:
        for row in range(quads.shape[0]):
            for axis in range(2):
                at = cython.address(quads[row, 0, axis])
                box[row, axis] = min(at[0], at[2], at[4], at[6])
                box[row, axis + 2] = max(at[0], at[2], at[4], at[6]) - box[row, axis]
                box[row, axis + 2] += 0 * (at[0] + at[2] + at[4] + at[6])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def extents(quad: Points, dx: cython.double, dy: cython.double, ends: cython.p_double) -> cython.double:
    """Write how far the corners reach along a direction and across it, and return the area that this takes."""
    at: Size
    along: cython.double
    across: cython.double
    ends[0] = ends[1] = ends[2] = ends[3] = 0
    for at in range(1, 4):
        along = (quad[2 * at] - quad[0]) * dx + (quad[2 * at + 1] - quad[1]) * dy
        across = (quad[2 * at + 1] - quad[1]) * dx - (quad[2 * at] - quad[0]) * dy
        ends[0], ends[1] = min(ends[0], along), max(ends[1], along)
        ends[2], ends[3] = min(ends[2], across), max(ends[3], across)
    return (ends[1] - ends[0]) * (ends[3] - ends[2]) / (dx * dx + dy * dy)


def fit_rectangles(quads: cython.const[cython.double][:, :, ::1], rectangles: cython.double[:, :, ::1]) -> None:
    """The smallest rectangle around each quad. One of its sides lies on a line through two corners."""
    ends = cython.declare(cython.double[4])
    row: Size
    first: Size
    second: Size
    quad: Points
    dx: cython.double
    dy: cython.double
    best_x: cython.double
    best_y: cython.double
    along: cython.double
    across: cython.double
    area: cython.double
    least: cython.double
    with cython.nogil:
        for row in range(quads.shape[0]):
            quad, least, best_x, best_y = cython.address(quads[row, 0, 0]), 1e300, 1, 0
            for first in range(3):
                for second in range(first + 1, 4):
                    dx, dy = quad[2 * second] - quad[2 * first], quad[2 * second + 1] - quad[2 * first + 1]
                    area = extents(quad, dx, dy, ends)  # It is NaN, and never the least, for corners that coincide.
                    if area < least * (1 - 1e-12):
                        least, best_x, best_y = area, dx, dy
            extents(quad, best_x, best_y, ends)
            area = best_x * best_x + best_y * best_y
            for first in range(4):
                along, across = ends[first == 1 or first == 2], ends[2 + (first >> 1)]
                rectangles[row, first, 0] = quad[0] + (along * best_x - across * best_y) / area
                rectangles[row, first, 1] = quad[1] + (along * best_y + across * best_x) / area
