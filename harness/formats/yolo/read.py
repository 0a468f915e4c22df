"""A text file per image: YOLO rows (boxes, tracks, polygons, poses), and named or numbered boxes in pixels.

What the numbers of a row mean is decided once for the whole folder. Where value ranges leave several readings, the
table carries the others as rivals, for the overlap with the ground truth to settle.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from harness.core.arrays import Array, Floats
from harness.core.boxes import inside_image, is_normalized, to_xywh
from harness.core.flags import DIFFICULT
from harness.core.names import class_number
from harness.core.options import RowKind
from harness.core.settings import Reading
from harness.core.shapes import Ragged
from harness.core.table import Images, Source, Table
from harness.findings import InputError, counted, quoted, raise_errors
from harness.formats.build import classes_of_labels, malformed, padded_twins, voc_pixels_for
from harness.formats.rows.scan import Rows, read_rows
from harness.formats.yolo.joined import joined_rows
from harness.support.deferred import deferred
from harness.support.frozen import frozen

SAMPLE_ROWS = 2000
SLACK = 0.02  # Exporters clip fractions to the image, so a box sticks out by no more of a side than rounding explains.
POINT_REACH = 0.6  # A point lies within so much of its box's side from the centre: half, and a margin for loose boxes.
POINTS_IN_BOX = 0.75  # A pose has this share of its points in its box, since a hand or a foot may stick out.
_NUMBERS_IN_NAME = re.compile(r"(?:[ \t,;]+-?\d[\d.]*){4}")

_with_polygons = deferred("formats.yolo.shapes", "with_polygons")
_with_poses = deferred("formats.yolo.shapes", "with_poses")


@frozen
class RowHints:
    """What a dataset's own description says of its rows."""

    described: bool = False
    keypoint_numbers: int | None = None
    point_size: int | None = None  # how many of those each point has
    sigmas: tuple[float, ...] | None = None


class LabelFile(NamedTuple):
    path: str
    image: int
    is_difficult: bool = False  # whether all its objects are


@frozen
class _Meaning:
    """One way to read the numbers of every row."""

    row: RowKind | Literal["box"]
    numbers: Floats  # the four of the box
    score: Floats | None
    with_shapes: Callable[[Table], Table] = lambda table: table


def read_labels(
    root: object, label_files: Sequence[LabelFile], images: Images, reading: Reading, hints: RowHints
) -> Table:
    paths = [own.path for own in label_files]
    rows = read_rows(paths, reading.encoding)
    if len(rows) and not reading.row and rows.length.max() > 5:
        from harness.formats.foreign import refuse_foreign_rows

        refuse_foreign_rows(Path(paths[rows.file[0]]), reading.encoding)
    is_number = np.array([class_number(label) is not None for label in rows.labels], bool)
    numbered = not len(rows) or (bool(np.mean(is_number[rows.label]) >= 0.5) and not _has_named_pixels(rows))
    if not numbered and reading.side == "truth" and not reading.row and _ends_in_flags(rows):
        problem = (
            "every row has a 0 or 1 after its box. If that marks difficult objects, write `difficult` for 1 and "
            "nothing for 0; --truth-row tracked disregards it"
        )
        raise malformed(rows.source(root, paths, "text").locate(0), problem)
    if not numbered:
        rows = _with_whole_names(rows, paths, reading)
    source = rows.source(root, paths, "yolo" if numbered else "text")
    if numbered and not is_number.all():
        row = int(np.argmin(is_number[rows.label]))
        problem = (
            f"expected a whole class number and then numbers, but the row starts {quoted(rows.labels[rows.label[row]])}"
        )
        raise malformed(source.locate(row), problem)
    if numbered and (twins := padded_twins(rows.labels)):
        problem = f"the class {quoted(twins[0])} is also written without its zeros. Write each class number in one way"
        raise malformed(source.locate(int(np.argmax(rows.label == rows.labels.index(twins[0])))), problem)
    if len(rows) and rows.length.min() < 4:
        problem = "expected a class and then at least four plain numbers, with no brackets or words after them"
        raise malformed(source.locate(int(np.argmax(rows.length < 4))), problem)

    if joined := [code for code, label in enumerate(rows.labels) if _NUMBERS_IN_NAME.search(label)]:
        row = int(np.argmax(np.isin(rows.label, joined)))
        raise malformed(source.locate(row), "more numbers than one box has, as if a line break is missing")

    classes, class_of_label = classes_of_labels(rows.labels, numbered)
    layout = reading.box or ("cxcywh-normalized" if numbered else "xyxy")
    source = replace(source, box=layout, voc_pixels=voc_pixels_for(layout, reading))
    image, label = np.array([own.image for own in label_files], np.int32)[rows.file], class_of_label[rows.label]
    flags = rows.flags
    if any(difficult := [own.is_difficult for own in label_files]):
        flags = flags | np.array(difficult, np.uint8)[rows.file] * np.uint8(DIFFICULT)

    def table(meaning: _Meaning) -> Table:
        box = meaning.numbers if meaning.row == "polygon" else to_xywh(meaning.numbers, layout, source.voc_pixels)
        score = None if meaning.score is None else np.ascontiguousarray(meaning.score)
        described = replace(source, row=meaning.row, is_row_settled=settled)
        boxes = Table(images, classes, image, label, box, flags, described, score, normalized=is_normalized(layout))
        return meaning.with_shapes(boxes)

    doubts = [] if reading.row or not numbered or hints.keypoint_numbers else joined_rows(rows, source, reading)
    raise_errors(doubts)
    meanings, settled = _meanings(rows, source, numbered, reading, hints)
    first, *rivals = map(table, meanings)
    return replace(first.noting(*doubts) if first.source.row == "polygon" else first, rivals=tuple(rivals))


def _has_named_pixels(rows: Rows) -> bool:
    """Digits may be names among letters, as on number plates, and be the most common ones."""
    twins = padded_twins(rows.labels)
    is_word = np.array([label[0].isalpha() or label in twins for label in rows.labels], bool)
    if not is_word.any() or rows.length.min() < 4:
        return False
    return bool(np.median(rows.columns(0, 4)[is_word[rows.label]]) > 2)


def _ends_in_flags(rows: Rows) -> bool:
    return bool(len(rows) and rows.length.min() >= 5 and np.isin(rows.last(), (0, 1)).all() and not rows.last().all())


def _with_whole_names(rows: Rows, paths: Sequence[str], reading: Reading) -> Rows:
    """Names such as `zone 2` end in a number, which the first pass took for a field of its own."""
    count = min(max(int(rows.length.min()), 4), 5)
    if count == 5 and reading.side == "truth" and _are_whole(rows.last(5)):
        count = 4
    if reading.row or rows.length.max() <= count:
        return rows
    longer = np.flatnonzero(rows.length > count)
    if not _are_whole(rows.numbers.values[rows.numbers.starts[longer]]):
        return rows
    return read_rows(paths, reading.encoding, most_numbers=count)


def _are_whole(values: Floats) -> bool:
    return bool(((values == np.floor(values)) & (values >= 0)).all())


def _could_be_scores(values: Floats) -> bool:
    return not ((values < 0) | (values > 1)).any()


def _meanings(
    rows: Rows, source: Source, numbered: bool, reading: Reading, hints: RowHints
) -> tuple[list[_Meaning], bool]:
    """The plausible readings, likeliest first, and whether value ranges alone prefer the first."""
    if not len(rows):
        return [_Meaning("box", np.empty((0, 4)), None if reading.side == "truth" else np.empty(0))], True
    if rows.length.max() > 6 and (reading.row == "tracked" or (not reading.row and _ends_in_track_ids(rows))):
        rows, reading = _without_track_ids(rows), replace(reading, row=None)
    if reading.row:
        return [_meaning_of(rows, source, reading.row, reading, hints)], True
    shortest, longest = int(rows.length.min()), int(rows.length.max())
    if longest == 4:
        return [_Meaning("box", rows.columns(0, 4), None)], True
    if hints.keypoint_numbers and shortest >= 4 + hints.keypoint_numbers:
        return [_meaning_of(rows, source, "pose", reading, hints)], True
    if shortest == longest == 5:
        return _score_places(rows, source, numbered)
    has_ids = shortest >= 5 and longest == 6 and _are_whole(ids := rows.last()[rows.length == 6])
    if has_ids and (ids.max() > 1 or reading.side == "predictions"):
        return [_meaning_of(rows, source, "tracked", reading, hints)], True
    mostly_boxes = reading.side == "predictions" and np.mean(rows.length <= 5) > 0.5  # Only labellers mix in polygons.
    if not numbered or longest == 5 or mostly_boxes:
        raise _uneven(rows, source, rows.length != np.bincount(rows.length).argmax(), reading)
    polygons = _meaning_of(rows, source, "polygon", reading, hints)
    if shortest < longest:
        return [polygons], True
    meanings, settled = _polygon_or_pose(rows, polygons, reading)
    if not settled and hints.described and reading.side == "truth":  # A description of poses has `kpt_shape`.
        return [polygons], True
    return meanings, settled


def _ends_in_track_ids(rows: Rows) -> bool:
    """After fractions and a score, a whole number above 1 is an id. With no score before it, it may be the score."""
    last, length = rows.last(), rows.length
    if last.max() <= 1 or not _are_whole(last[last > 1]) or np.abs(rows.columns(0, 4)).max() > 2:
        return False
    # A pose has three numbers for each point, the last of which may be a visibility of 2.
    beyond_points = (length[0] - 4) % 3 if length.min() == length.max() else None
    if beyond_points == 0 and last.max() == 2 and _are_whole(rows.columns(6, 1)):
        return False
    # With a score and an id, a polygon has an even count. Nine numbers are rather four corners and a score.
    return (beyond_points == 2 and length[0] > 9) or not (length[last > 1] % 2).any()


def _without_track_ids(rows: Rows) -> Rows:
    """A detection that is not yet part of a track has no id."""
    last = rows.last()
    has_id = (last >= 1) & (last == np.floor(last))
    values = np.delete(rows.numbers.values, rows.numbers.ends[has_id] - 1)
    length = rows.length - has_id
    return replace(rows, length=length, numbers=Ragged.of(values, length))


def _meaning_of(rows: Rows, source: Source, kind: RowKind, reading: Reading, hints: RowHints) -> _Meaning:
    length = rows.length
    if kind == "polygon":  # Boxes may stand among polygons; an odd count ends in a score.
        scored = bool(np.mean(length % 2) > 0.5)
        wrong = length % 2 != scored
    elif kind == "pose":
        wrong = length != length[0]
    else:
        wrong = (length < 5) | (length > (6 if kind == "tracked" else 5))
    if wrong.any():
        raise _uneven(rows, source, wrong, reading)
    if kind == "polygon":
        return _polygons(rows, scored, source, reading)
    if kind == "pose":
        return _pose(rows, reading, hints)
    if kind == "score-second":
        return _Meaning(kind, rows.columns(1, 4), rows.columns(0, 1)[:, 0])
    score = rows.columns(4, 1)[:, 0]
    only_track_ids = kind == "tracked" and length.max() == 5 and _are_whole(score)
    return _Meaning(kind, rows.columns(0, 4), None if only_track_ids else score)


def _uneven(rows: Rows, source: Source, wrong: Array, reading: Reading) -> InputError:
    row = int(np.argmax(wrong))
    if not wrong.any():
        return malformed(
            source.locate(row), f"every row has {rows.length[row] + 1} fields, as in no format that is read"
        )
    usual = np.bincount(rows.length).argmax() + 1
    expected = (
        f"which {reading.flag('row')} {reading.row} does not allow" if reading.row else f"where most have {usual}"
    )
    problem = f"{rows.length[row] + 1} fields, {expected} ({counted(int(wrong.sum()), 'such row')})"
    return malformed(source.locate(row), problem)


def _score_places(rows: Rows, source: Source, numbered: bool) -> tuple[list[_Meaning], bool]:
    last = _Meaning("score-last", rows.columns(0, 4), rows.columns(4, 1)[:, 0])
    second = _Meaning("score-second", rows.columns(1, 4), rows.columns(0, 1)[:, 0])
    sample = slice(None, None, max(len(rows) // SAMPLE_ROWS, 1))
    numbers = rows.columns(0, 5)[sample]
    in_fractions = not (np.abs(numbers[:, 1:4]) > 2).any()
    if in_fractions and _are_whole(numbers[:, 4]) and numbers[:, 4].max() > 1:  # These are scores in whole percent.
        return [last], True
    meanings = [last, second] if numbered else [second, last]

    def oddness(meaning: _Meaning) -> float:
        box, score = meaning.numbers[sample], meaning.score[sample]  # type: ignore[index]
        if in_fractions:
            outside = np.mean(~_inside_image(to_xywh(box, source.box)))
            return float(outside + np.mean(np.abs(box) > 2) * 8)  # One pixel value among four outweighs any overhang.
        return 0.0 if _could_be_scores(score) else 1.0

    (least, first), (most, other) = sorted(((oddness(meaning), meaning) for meaning in meanings), key=lambda x: x[0])
    if most - least >= 1:  # Nearly every row is impossible under the other reading.
        return [first], True
    if most >= 0.05 and most > 5 * least:  # The other has more odd rows than a sloppy exporter leaves.
        return [first, other], True
    return meanings, not numbered  # With names, the score comes second by convention.


def _inside_image(box: Floats) -> Array:
    return inside_image(box, 1.0, SLACK)


def _polygons(rows: Rows, scored: bool, source: Source, reading: Reading) -> _Meaning:
    points = np.delete(rows.numbers.values, rows.numbers.ends - 1) if scored else rows.numbers.values
    counts = rows.length // 2
    starts = np.cumsum(counts) - counts
    low = np.minimum.reduceat(points.reshape(-1, 2), starts)
    boxes = to_xywh(np.hstack([low, np.maximum.reduceat(points.reshape(-1, 2), starts)]), "xyxy")
    plain = counts == 2
    boxes[plain] = to_xywh(rows.columns(0, 4)[plain], source.box, source.voc_pixels)
    score = rows.last() if scored else None
    return _Meaning("polygon", boxes, score, lambda table: _with_polygons(table, points, 2 * counts, reading.shapes))


def _pose(rows: Rows, reading: Reading, hints: RowHints) -> _Meaning:
    """Points have two or three numbers, so only the values tell whether one more is a score."""
    extra = int(rows.length[0]) - 4
    if hints.keypoint_numbers is not None:
        scored = extra > hints.keypoint_numbers
    elif reading.side == "truth" or _has_visibility_flags(rows, extra) or not _could_be_scores(rows.last()):
        scored = False
    else:
        # The size of a point that leaves nothing over, and that which leaves one number for a score.
        whole, with_score = ({size for size in (2, 3) if extra % size == rest} for rest in (0, 1))
        if whole and with_score:
            scored = (3 if _has_third_values(rows, extra) else 2) in with_score
        else:
            scored = bool(with_score)
    meaning, count = _Meaning("pose", rows.columns(0, 4), rows.last() if scored else None), extra - scored
    sizes = [size for size in ([hints.point_size] if hints.point_size else (2, 3)) if count > 0 and count % size == 0]
    if not (reading.shapes and sizes):
        return meaning
    size = sizes[-1] if len(sizes) == 1 or _has_visibility_flags(rows, count) or _has_third_values(rows, count) else 2
    return replace(meaning, with_shapes=lambda table: _with_poses(table, rows.columns(4, count), size, hints.sigmas))


def _has_visibility_flags(rows: Rows, extra: int) -> bool:
    """Whether every third number is 0, 1 or 2, as in labels. A corner may be 0 or 1 too."""
    if extra <= 0 or extra % 3:
        return False
    visibility = rows.columns(4, extra)[:, 2::3]
    has_flags = np.isin(visibility, (0, 1, 2)).all() and visibility.any()
    return bool(has_flags and (visibility.max() == 2 or _share_in_box(rows, extra, 3).mean() >= POINTS_IN_BOX))


def _share_in_box(rows: Rows, extra: int, step: int) -> Floats:
    """For each sampled row, the share of its points that lie in its box, if each point has `step` numbers."""
    sample = rows.columns(0, 4 + extra // step * step)[:: max(len(rows) // SAMPLE_ROWS, 1)]
    points = sample[:, 4:].reshape(len(sample), -1, step)[:, :, :2]
    with np.errstate(invalid="ignore"):
        inside = (np.abs(points - sample[:, None, :2]) <= sample[:, None, 2:4] * POINT_REACH).all(axis=2)
    inside |= (points == 0).all(axis=2)  # An unlabelled point lies at 0, 0.
    return inside.mean(axis=1) * _inside_image(to_xywh(sample[:, :4], "cxcywh"))


def _has_third_values(rows: Rows, extra: int) -> bool:
    return extra >= 3 and bool(_share_in_box(rows, extra, 3).mean() >= _share_in_box(rows, extra, 2).mean())


def _polygon_or_pose(rows: Rows, polygons: _Meaning, reading: Reading) -> tuple[list[_Meaning], bool]:
    extra = int(rows.length[0]) - 4
    pose = _pose(rows, reading, RowHints())
    if _has_visibility_flags(rows, extra):
        return [pose], True
    shares = _share_in_box(rows, extra, 3 if _has_third_values(rows, extra) else 2)
    like_poses = float(np.mean(shares >= POINTS_IN_BOX))
    if like_poses < 0.9:  # Nearly every real pose passes.
        return ([polygons] if reading.side == "truth" else [polygons, pose]), True
    # A few rows, or rows of under four points, can pass by chance.
    return [pose, polygons], len(shares) >= 20 and like_poses >= 0.98 and extra >= 8
