"""A model that finds the objects should not be just as sure on the images that are said to have none."""

import numpy as np

from harness.alignment.evidence import Fit
from harness.alignment.truth import Scope, Truth
from harness.core.arrays import Bools
from harness.core.settings import Reading
from harness.core.table import UNVOUCHED, Table
from harness.findings import counted, error, note, warning

AS_BUSY = 0.4  # On true background, a model has less than this share of its usual count of confident boxes.
FEW_STRAYS, MANY_STRAYS = 3, 10  # Fewer confident boxes say nothing on images that are in doubt, or on others.
STRAY_SHARE = 0.2  # Any model has a few confident boxes on background, so it takes this share to mean anything.
FINDS_OBJECTS = 0.6  # A model that puts a smaller share on objects where there are labels is no witness.


def with_background_checked(
    table: Table, sample: Table, fit: Fit, truth: Truth, reading: Reading, scope: Scope
) -> Table:
    """With any finding, and without the boxes on filtered images if those are to be left out."""
    has_objects = truth.images_with_objects
    in_scope = np.ones_like(has_objects) if scope.images is None else scope.images
    is_sure = sample.image < len(has_objects)
    if sample.score is not None and len(sample) > (count := max(len(table) // 5, 30)):
        is_sure &= sample.score >= np.partition(sample.score, -count)[-count]
    image, is_hit = sample.image[is_sure], fit.iou[is_sure] > 0
    labelled, empty = in_scope & has_objects, in_scope & ~has_objects
    on_labelled = labelled[image]

    def strays_on(images: Bools) -> int:
        """None count unless the model is about as busy there as where there are labels."""
        strays = int(images[image].sum())
        return strays if strays * labelled.sum() >= AS_BUSY * on_labelled.sum() * images.sum() else 0

    def evidence(images: Bools) -> str:
        share, count = strays_on(images) / len(image), counted(int(images.sum()), "image")
        return f"{sample.source.path}: {share:.0%} of the confident boxes are on {count} without objects"

    unvouched = empty & truth.table.images.attributes.get(UNVOUCHED, False)
    if reading.unknown_images != "background" and strays_on(unvouched) >= FEW_STRAYS:
        message, count = f"{evidence(unvouched)}, which a filter may have emptied.", int(unvouched.sum())
        if reading.unknown_images == "ignore":
            return table.take(~unvouched[table.image]).noting(
                note("images-filtered", f"{message} They were left out.", count)
            )
        fix = "Pass --unknown-images ignore if so, or else --unknown-images background."
        return table.noting(error("unlabelled-images", f"{message} {fix}", count))
    is_witness = is_hit[on_labelled].sum() > FINDS_OBJECTS * on_labelled.sum()
    if is_witness and strays_on(empty) >= max(MANY_STRAYS, STRAY_SHARE * len(image)):
        fix = "If those are unlabelled, rather than background, score the others with --only-images."
        return table.noting(
            warning("unlabelled-images", f"{evidence(empty)}, and count as false. {fix}", int(empty.sum()))
        )
    return table
