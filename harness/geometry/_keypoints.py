"""The similarity of poses. Compiled."""

import cython
from cython.cimports.libc.math import exp
from cython.cimports.libcpp.vector import vector

Size = cython.typedef(cython.Py_ssize_t)


def keypoint_similarities(
    pair_starts: cython.const[cython.int][::1],
    pair_object: cython.const[cython.int][::1],
    points: cython.const[cython.double][::1],
    starts: cython.const[cython.longlong][::1],
    object_points: cython.const[cython.double][::1],
    object_starts: cython.const[cython.longlong][::1],
    object_ends: cython.const[cython.longlong][::1],
    object_box: cython.const[cython.double][:, ::1],
    object_area: cython.const[cython.double][::1],
    variances: cython.const[cython.double][::1],
    floor: cython.double,
    similarity: cython.double[::1],
) -> None:
    """COCO's object keypoint similarity, or 0 where too few points are near for it to reach `floor`.

    Points are x, y and a visibility that is above 0 where labelled.
    """
    squares: vector[cython.double]
    near: Size
    count: Size
    detection: Size
    at: Size
    other: Size
    point: Size
    labelled: Size
    axis: Size
    found: cython.p_const_double
    true: cython.p_const_double
    gap = cython.declare(cython.double[2])
    total: cython.double
    area: cython.double
    squares.resize(variances.shape[0])
    with cython.nogil:
        for detection in range(starts.shape[0]):
            found = cython.address(points[0]) + starts[detection]
            for at in range(pair_starts[detection], pair_starts[detection + 1]):
                other, labelled, near, total = pair_object[at], 0, 0, 0
                true = cython.address(object_points[0]) + object_starts[other]
                area = object_area[other] + 2.220446049250313e-16
                for point in range((object_ends[other] - object_starts[other]) // 3):
                    labelled += true[3 * point + 2] > 0
                for point in range(variances.shape[0]):
                    for axis in range(2):
                        if labelled:
                            gap[axis] = found[3 * point + axis] - true[3 * point + axis]
                        else:  # the distance to the box, grown by its own size on every side
                            gap[axis] = max(
                                0.0, (object_box[other, axis] - object_box[other, axis + 2]) - found[3 * point + axis]
                            ) + max(
                                0.0,
                                found[3 * point + axis] - (object_box[other, axis] + object_box[other, axis + 2] * 2),
                            )
                    squares[point] = gap[0] * gap[0] + gap[1] * gap[1]
                    near += (squares[point] < 6 * variances[point] * area) & (not labelled or true[3 * point + 2] > 0)
                count = labelled if labelled else variances.shape[0]
                if near + 0.05 * (count - near) >= floor * count:  # a point that is not near adds under exp(-3)
                    for point in range(variances.shape[0]):
                        if not labelled or true[3 * point + 2] > 0:
                            total += exp(-(squares[point] / variances[point] / area / 2))
                similarity[at] = total / count
