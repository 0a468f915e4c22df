"""Whether predictions were made on a split, going by their images and by where their boxes lie."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from harness.alignment.evidence import Fit, best_overlaps, clear_winner
from harness.alignment.images import join_images
from harness.alignment.truth import Truth
from harness.core.arrays import Bools, Floats, occurring
from harness.core.settings import Reading
from harness.core.table import Images, Table
from harness.findings import Finding, error
from harness.support.frozen import frozen

MOST = 0.75  # A run on a split covers at least this share of its images with objects, even if it was saved with a cut.
HALF = 0.5


@frozen
class SplitFit:
    has_every_image: bool
    coverage: float  # the share of its images with objects that have predictions
    iou: Floats  # of the same sample of boxes for every split

    @property
    def is_whole(self) -> bool:
        return self.has_every_image and self.coverage >= MOST

    @property
    def is_convincing(self) -> bool:
        return self.is_whole and bool(np.mean(self.iou > 0) >= MOST)


def are_counted(images: Images) -> bool:
    """Images that are counted from 0 or 1 have the same numbers in any split, so their joining proves nothing."""
    digits = [re.findall("[0-9]+", stem)[-1:] for stem in images.stems]
    numbers = {int(own[0][-18:]) for own in digits if own}
    return len(numbers) == len(images) and max(numbers, default=0) <= len(images)


def fit_of_split(table: Table, truth: Truth) -> SplitFit:
    used, overlaps = occurring(table.image, len(table.images)), partial(best_overlaps, table, truth)
    rows, _ = join_images(table, truth.table.images, used, Reading(), overlaps)
    covered = occurring(rows[rows >= 0], len(truth.table.images))
    coverage = float(np.mean(covered[truth.images_with_objects]))
    return SplitFit(bool((rows[used] >= 0).all()), coverage, overlaps(rows))


def likeliest_split(fits: Mapping[str, SplitFit]) -> str | None:
    """Where several have every predicted image, the boxes decide. If those are alike too, one split holds another."""
    fitting = {split: fit for split, fit in fits.items() if fit.has_every_image}
    if len(fitting) < 2:
        return next(iter(fitting), None)
    splits, qualities = list(fitting), [fit.iou for fit in fitting.values()]
    if (winner := clear_winner(qualities, least=2)) is not None:
        return splits[winner]
    best = max(qualities, key=np.sum)
    covered = [split for split, fit in fitting.items() if fit.coverage >= MOST and np.array_equal(fit.iou, best)]
    return covered[0] if len(covered) == 1 and best.any() else None


def check_stand_in(table: Table, covered: Bools, fit: Fit, truth: Truth) -> Iterator[Finding]:
    """A test split takes the place of a missing one only for predictions that were made on it."""
    source = truth.table.source
    if source.stands_in_for is None or not len(table):
        return
    is_covered = np.mean(covered[truth.images_with_objects]) >= HALF
    if not is_covered or (fit.share < MOST and are_counted(truth.table.images)):
        message = (
            f"{source.path}: {source.stands_in_for} is not there, and nothing shows that {table.source.path} was made "
            f"on the split {source.split} instead. Correct the path, or pass --split {source.split}."
        )
        yield error("missing-path", message)
