"""What about a model's predictions makes its score mean less than it seems to."""

from collections.abc import Iterator

import numpy as np

from harness.alignment.evidence import Fit
from harness.alignment.truth import Truth
from harness.core.arrays import Bools, evenly
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Finding, counted, listed, note, warning
from harness.geometry.survey import Survey

HIGH_CUT = 0.1  # Evaluation scripts save down to 0.05 or less, and demos cut at 0.25 or more.
ENOUGH_SCORES = 10  # With fewer, the lowest score and the ties say nothing.
MANY_TIES = 0.05  # Pairs of scores tie this often only where there are about twenty distinct values or fewer.
LOW_COVERAGE = 0.75  # A model saved with a cut may skip some images, but hardly a quarter of those with objects.


def check_rows(table: Table, found: Survey, reading: Reading) -> Iterator[Finding]:
    if not len(table):
        yield warning("no-detections", f"{table.source.path} has no detections, so it scores 0.")
    if len(rows := found.empty):
        message = f"{table.locate(rows)}: {counted(len(rows), 'box')} with no width or height, or inverted."
        yield warning("inverted-boxes", f"{message} They match nothing and count as false positives.", len(rows))
    if len(rows := found.repeats):
        message = f"{table.locate(rows)}: {counted(len(rows), 'exact duplicate')} of another detection"
        if reading.drop_duplicates:
            yield note("duplicate-detections", f"{message}, left out.", len(rows))
        else:
            cause = "as when a sampler repeats images or a second run is appended"
            message += f", {cause}. Scored as given, which lowers AP; --drop-duplicates removes them."
            yield warning("duplicate-detections", message, len(rows))


def check_scores(table: Table) -> Iterator[Finding]:
    path, score = table.source.path, table.score
    if score is None:
        message = (
            f"{path} has no scores, so AP is undefined and the model has no rank; precision, recall and F1 count every "
            "box. Save the scores (Ultralytics: save_conf=True), or pass --score 1 to score them all alike."
        )
        yield warning("no-scores", message)
        return
    if len(score) < ENOUGH_SCORES:
        return
    lowest, highest = score.min(), score.max()
    sample = score[evenly(len(score), 2000)]
    counts = np.unique(sample, return_counts=True)[1]
    if (counts * (counts - 1)).sum() > MANY_TIES * len(sample) * (len(sample) - 1):
        message = (
            f"{path}: the scores are mostly tied (the lowest is {lowest:g}), so AP depends on the order of the rows."
        )
        yield warning("tied-scores", f"{message} Save them with more digits.")
    if lowest < highest <= 100 and lowest >= HIGH_CUT * (1 if highest <= 1 else 100):
        message = f"{path}: the lowest score is {lowest:g}, so the detections seem cut there and AP is understated."
        yield warning("scores-cut", f"{message} Save them down to about 0.001.")


def check_coverage(table: Table, covered: Bools, truth: Truth) -> Iterator[Finding]:
    wanted = truth.images_with_objects
    if len(table) and len(missing := np.flatnonzero(wanted & ~covered)):
        share = 1 - len(missing) / wanted.sum()
        names = listed([truth.table.images.names[row] for row in missing[:3]], len(missing))
        message = (
            f"{table.source.path} covers {wanted.sum() - len(missing):,} of the {wanted.sum():,} images that "
            "have objects "
            f"({np.floor(share * 100):.0f}%), not {names}. The ground truth defines the set, so their objects count as "
            "missed; --only-images scores a subset."
        )
        yield (warning if share < LOW_COVERAGE else note)("low-coverage", message, len(missing))


def check_background(sample: Table, fit: Fit, truth: Truth) -> Iterator[Finding]:
    """A model that finds the objects should not be just as sure on the images that are said to have none."""
    has_objects = truth.images_with_objects
    known = sample.image < len(has_objects)
    on_labelled = has_objects[sample.image[known]]
    strays, empty = int((~on_labelled).sum()), int((~has_objects).sum())
    # Any model has a few confident boxes on background, so it takes a fifth of them to mean anything.
    if strays < max(10, 0.2 * len(on_labelled)) or not on_labelled.any():
        return
    # The model must also be good where there are labels, and at least half as busy where there are none.
    is_as_dense = strays / empty >= 0.5 * on_labelled.sum() / has_objects.sum()
    if is_as_dense and np.mean(fit.iou[known][on_labelled] > 0) >= 0.6:
        message = (
            f"{sample.source.path}: {strays / len(on_labelled):.0%} of the confident boxes are on the "
            f"{counted(empty, 'image')} without objects, and count as false. If those are unlabelled or were filtered "
            "out, rather than background, score the others with --only-images."
        )
        yield warning("unlabelled-images", message, empty)


def check_pixels(table: Table, truth: Truth) -> Iterator[Finding]:
    ours, theirs = table.source.voc_pixels, truth.table.source.voc_pixels
    if (ours is None) != (theirs is None):
        side = "ground truth's" if theirs else "predictions'"
        used, other = "1-based and inclusive (xmin - 1, width + 1)", "--voc-pixels continuous reads them as written"
        if (ours or theirs) == "continuous":
            used, other = "continuous, as written", "--voc-pixels inclusive reads them as VOC's devkit does"
        yield note("voc-pixels", f"{table.source.path}: the {side} VOC corners were read as {used}; {other}.")
