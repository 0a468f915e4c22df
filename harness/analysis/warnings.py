"""What about a protocol and its data together makes a score mean less than it seems to."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.alignment.truth import Truth
from harness.core.flags import UNBOXED
from harness.core.protocols import Protocol
from harness.evaluation.matching import Outcomes
from harness.evaluation.objects import Objects
from harness.evaluation.scope import bad_images
from harness.findings import Finding, counted, error, listed, quoted, warning
from harness.geometry import SHAPES, needs_shapes

MANY_OBJECTS = 20  # A model that knows a class with so many objects is all but sure to predict it.


def check_outcomes(outcomes: Outcomes, protocols: Sequence[Protocol]) -> Iterator[Finding]:
    """`protocols` are all those of the run."""
    protocol, table, objects = outcomes.protocol, outcomes.detections.table, outcomes.object_counts()[0]
    if not len(table):
        return
    path, ranked = table.source.path, np.diff(outcomes.detections.ranking.starts)
    if table.score is not None and protocol.min_score is not None and table.score.max() < protocol.min_score:
        message = (
            f"{path}: its highest score is {table.score.max():g}, so --min-score {protocol.min_score:g} leaves none."
        )
        yield warning("no-detections", message)
    elif (rows := np.flatnonzero((ranked == 0) & (objects >= MANY_OBJECTS)).tolist()) and not protocol.verified:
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
    if table.shapes and table.flags[0] & UNBOXED and not any(map(needs_shapes, protocols)):
        shapes = SHAPES[next(iter(table.shapes))].plural
        message = f"{path} has {shapes} and no boxes, so the boxes around them were scored. To score the {shapes}, pass"
        yield warning("boxes-from-shapes", f"{message} --protocol coco-{shapes}.")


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
    if needs_shapes(protocol) and not truth.reading.area:
        yield from _check_stored_areas(objects)
    yield from _check_caps(objects)


def _check_stored_areas(objects: Objects) -> Iterator[Finding]:
    table, shape = objects.table, SHAPES[objects.protocol.shape]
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
