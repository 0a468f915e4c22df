"""What about a protocol and its data together makes a score mean less than it seems to."""

from collections.abc import Iterator

import numpy as np

from harness.alignment.truth import Truth
from harness.analysis.shape_warnings import check_true_shapes
from harness.core.arrays import Array, Bools, distinct
from harness.core.flags import CROWD, IGNORE
from harness.core.protocols import Protocol
from harness.core.table import REGIONS, Table
from harness.evaluation.matching import Outcomes
from harness.evaluation.objects import Objects
from harness.evaluation.scope import bad_images, named_classes
from harness.findings import Finding, counted, error, listed, note, quoted, warning
from harness.geometry import shape_of

FEW_FOR_SLOTS = 40
MANY_OBJECTS = 20  # A model that knows a class with so many objects is all but sure to predict it.


def check_outcomes(outcomes: Outcomes) -> Iterator[Finding]:
    protocol, table, objects = outcomes.protocol, outcomes.detections.table, outcomes.object_counts()[0]
    if not len(table):
        return
    path, ranked = table.source.path, np.diff(outcomes.detections.ranking.starts)
    if table.score is not None and protocol.min_score is not None and table.score.max() < protocol.min_score:
        message = (
            f"{path}: its highest score is {table.score.max():g}, so --min-score {protocol.min_score:g} leaves none."
        )
        yield warning("no-detections", message)
    elif (rows := np.flatnonzero((ranked == 0) & _is_expected(table, objects)).tolist()) and not protocol.verified:
        names = listed([f"{quoted(table.classes.names[row])} ({counted(int(objects[row]), 'object')})" for row in rows])
        message = (
            f"{path} has no detection of {names}. Such a class scores 0 and counts in the mean. "
            "Is a file or a name missing? --only-classes scores a subset."
        )
        yield warning("unpredicted-classes", message, len(rows))
    if protocol.verified == "openimages" and outcomes.objects.table.image_labels is None:
        yield from _check_unverified(outcomes)
    if table.score is not None and (cap := protocol.max_dets_per_class):
        yield from _check_class_cap(path, np.bincount(table.label, minlength=len(objects))[objects > 0], cap)


def _is_expected(table: Table, objects: Array) -> Bools:
    """By class. Where each class has a file, even one without detections, a missing file is evidence enough."""
    is_expected = objects >= MANY_OBJECTS
    if (written := table.source.class_files) is not None:
        is_expected |= (objects > 0) & (written < len(objects))
    return is_expected


def _check_unverified(outcomes: Outcomes) -> Iterator[Finding]:
    objects, table = outcomes.objects, outcomes.detections.table
    if objects.verified is None or objects.protocol.class_agnostic:
        return
    is_unverified = ~objects.verified.holds(table) & (outcomes.object_counts()[0] > 0)[table.label]
    if (on_kept_images := objects.on_kept_images(table)) is not None:
        is_unverified &= on_kept_images
    if count := int(is_unverified.sum()):
        message = (
            f"{table.source.path}: {counted(count, 'detection')} of a class that has no box in that image. Under "
            f"{objects.protocol.name} they are false only where the class was verified, so without the verified labels "
            "they would all be left out. Pass --image-labels FILE, or --protocol voc12 if every class was labelled."
        )
        # Only Open Images' own files are known to have come with such labels.
        yield (error if objects.table.source.format == "csv" else warning)("missing-image-labels", message, count)


def _check_class_cap(path: str, counts: np.ndarray, cap: int) -> Iterator[Finding]:
    if short := int((counts < cap).sum()):
        message = (
            f"{path}: {counted(short, 'class')} with fewer than {cap:,} detections. Fixed AP expects that many of "
            "each; results that were already capped per image cannot reproduce it."
        )
        yield warning("few-per-class", message, short)


def check_objects(objects: Objects, truth: Truth) -> Iterator[Finding]:
    protocol, table = objects.protocol, truth.table
    if (bad := bad_images(table, protocol)) is not None:
        names = [table.images.names[row] for row in np.flatnonzero(bad).tolist()]
        message = (
            f"{table.source.path}: {counted(len(names), 'image')} left out, as Ultralytics does for a label beyond its "
            f"image or a picture that it cannot load: {listed(names)}. --bad-images keep scores them."
        )
        yield warning("images-skipped", message, len(names))
    if protocol.ignore_field == "skip" and table.source.benchmark != protocol.name:
        yield from _check_ignore_field(table)
    if table.source.benchmark not in (None, protocol.name):
        yield _own_protocol(table, protocol)
    shape = shape_of(protocol)
    if (shape.is_scaled_by_area or (shape.held_as == "mask" and protocol.size_bands)) and not truth.reading.area:
        yield from _check_stored_areas(objects)
    if protocol.scored_classes and protocol.only_classes is None:
        yield from _check_strange_classes(table, protocol)
    if protocol.matcher == "by-object":
        yield from _check_slots(objects)
    yield from check_true_shapes(table, protocol)
    yield from _check_caps(objects)


def _check_ignore_field(table: Table) -> Iterator[Finding]:
    if len(rows := np.flatnonzero(table.flags & (IGNORE | CROWD) == IGNORE)):
        message = (
            f"{table.locate(rows)}: {counted(len(rows), 'object')} marked `ignore`. As in pycocotools, the field has "
            "no effect under this protocol; --ignore-field use ignores them."
        )
        yield warning("ignore-field", message, len(rows))


def _own_protocol(table: Table, protocol: Protocol) -> Finding:
    message = (
        f"{table.source.path} is in a format that has a protocol of its own, --protocol {table.source.benchmark}. "
        f"Figures by the rules of {protocol.name} are not comparable with that one's."
    )
    if protocol.regions == "unused" and REGIONS in table.images.attributes:
        regions = counted(sum(map(len, table.images.attributes[REGIONS])), "ignored region")
        message += f" These rules make no use of its {regions}, so detections there count as false."
    return note("own-protocol", message)


def _check_strange_classes(table: Table, protocol: Protocol) -> Iterator[Finding]:
    is_known = named_classes(table.classes, (*protocol.scored_classes, *protocol.unscored_classes))
    if strange := [quoted(table.classes.names[label]) for label in distinct(table.label) if not is_known[label]]:
        message = (
            f"{table.source.path} has objects of {listed(strange)}, which {protocol.name} does not know. It scores "
            f"only {', '.join(protocol.scored_classes)}; --only-classes names others."
        )
        yield warning("classes-not-scored", message, len(strange))


def _check_slots(objects: Objects) -> Iterator[Finding]:
    names, subsets = objects.table.classes.names, objects.subsets
    few = [
        f"{names[label]} ({subsets[place + 1].name.strip('_')}: {objects.counts[place + 1, label]})"
        for place, label in np.argwhere((objects.counts[1:] > 0) & (objects.counts[1:] <= FEW_FOR_SLOTS)).tolist()
    ]
    if few:
        message = (
            f"{objects.table.source.path} has {FEW_FOR_SLOTS} objects or fewer of {listed(few)}. KITTI's curve has a "
            "point for each hit at most, so even a perfect model falls short there, as in its devkit."
        )
        yield warning("few-objects", message, len(few))


def _check_stored_areas(objects: Objects) -> Iterator[Finding]:
    table, shape = objects.table, shape_of(objects.protocol)
    lacks_area = objects.counted if table.area is None else objects.counted & np.isnan(table.area)
    if len(rows := np.flatnonzero(lacks_area)):
        use = "the size bands go" if shape.has_area else f"{shape.measure} is scaled"
        message = (
            f"{table.locate(rows)}: no `area`, by which {use}. Add it, or pass --area box to use the boxes' areas."
        )
        yield (warning if shape.has_area else error)("missing-area", message, len(rows))


def _check_caps(objects: Objects) -> Iterator[Finding]:
    protocol, table = objects.protocol, objects.table
    fullest = np.diff(objects.index.image_starts).max()
    # --max-dets stands for the cap per image only where there is none per image and class.
    per_image_option = "--max-dets-per-image" if protocol.max_dets else "--max-dets"
    for cap, classes, where, option in (
        (protocol.max_dets, len(table.classes), "of one class in an image", "--max-dets"),
        (protocol.max_dets_per_image, 1, "in an image", per_image_option),
    ):
        if not cap or cap >= fullest:
            continue
        cells = table.image.astype(np.int64) * classes + table.label % classes
        _, counts = np.unique(cells[objects.counted], return_counts=True)
        if (most := counts.max()) > cap:
            message = (
                f"{table.source.path} has up to {most:,} objects {where}, but {protocol.name} scores only {cap:,} "
                f"detections there, so even a perfect model falls short. Pass {option} {most} or more to lift this."
            )
            yield warning("cap-below-objects", message, int((counts > cap).sum()))
