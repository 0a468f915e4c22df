"""Scoring a baseline's predictions again on tonight's terms, on the images that both nights have."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from harness.core.arrays import Bools, occurring
from harness.core.protocols import Protocol
from harness.core.results import ROUNDING, Scorecard
from harness.core.table import Table
from harness.evaluation.matching import match
from harness.evaluation.objects import Objects, images_with_predictions, prepare_objects
from harness.evaluation.scored import Scored
from harness.nightly.carrying import Carried, are_same, has_detections, marked, spliced
from harness.nightly.checks import Comparison
from harness.nightly.judgements import finds_nothing
from harness.nightly.label_changes import LabelChanges
from harness.pipeline.bench import Bench
from harness.pipeline.model import measured
from harness.support.frozen import frozen, lazy


class Incomparable(Exception):
    """Its text says why."""


@frozen
class Rescored:
    comparison: Comparison
    images: int  # how many were compared
    # It gives the baseline with tonight's predictions on the new images, and its figures on all tonight's images.
    renewed: Callable[[], tuple[Table, Scorecard]]


@frozen
class Rescoring:
    bench: Bench
    protocol: Protocol
    base: Carried
    now: Table
    card: Scorecard  # tonight's, on all the images
    wants_resamples: bool

    @lazy
    def is_common(self) -> Bools:
        """By image of the ground truth."""
        return self.base.is_known[: len(self.bench.truth().table.images)]

    @lazy
    def is_whole(self) -> bool:
        return bool(self.is_common.all()) and not self.protocol.skip_unpredicted_images

    @lazy
    def objects(self) -> Objects:
        """A protocol that skips images without predictions goes by the baseline's, so that none can be left out."""
        if self.is_whole:
            return self.bench.objects[self.protocol]()
        truth, images = self.bench.truth().table, self.is_common
        if self.protocol.skip_unpredicted_images:
            images = images & images_with_predictions(self.base.scored_part(self.base.table), truth)
        return prepare_objects(truth, self.protocol, images)

    def figures(self, objects: Objects, table: Table) -> Scorecard:
        extras = self.bench.plan.extras
        extras = extras if self.wants_resamples else replace(extras, bootstrap=0)
        return measured(self.bench, Scored(match(objects, table), self.protocol, extras))

    @lazy
    def tonight(self) -> Scorecard:
        return self.card if self.is_whole else self.figures(self.objects, self.now)

    def compared_figures(self, table: Table) -> Scorecard:
        """Equal detections get equal figures, whatever the order of their rows would do to tied scores."""
        images = self.base.padded(self.is_common, True)
        if are_same(self.base.scored_part(table, images), self.base.scored_part(self.now, images)):
            return self.tonight
        return self.figures(self.objects, self.base.scored_part(table))

    def merit(self, card: Scorecard) -> float:
        if card.headline is None:
            return card.metrics["F1"] or 0
        return self.bench.reported[self.protocol][self.protocol.headline].sign * card.headline

    def renewed(self, table: Table, before: Scorecard) -> tuple[Table, Scorecard]:
        base, now = self.base, self.now
        is_new, is_unchanged = base.padded(~self.is_common), before is self.tonight
        table = spliced(base, table, now, base.is_scored if is_unchanged else is_new)
        lacks_detections = ~base.padded(has_detections(now)) & ~has_detections(table)
        is_awaited = base.is_awaited | (is_new & base.padded(self.bench.truth().images_with_objects))
        table = marked(table, base.is_background, is_awaited & lacks_detections)
        if is_unchanged or self.is_whole:
            return table, self.card if is_unchanged else before
        part = base.scored_part(table)
        return table, self.figures(self.bench.objects_for(self.protocol, part), part)


def rescored(rescoring: Rescoring, changes: LabelChanges, earlier: Scorecard) -> Rescored:
    """`earlier` has the baseline's figures on its own terms."""
    base, now = rescoring.base, rescoring.now
    if not rescoring.is_common.any():
        raise Incomparable("no image is in both nights' datasets")
    if not rescoring.objects.counted.any():
        raise Incomparable("the images in both nights' datasets have no object that counts")
    if len(now) and (now.score is None) != (base.table.score is None):
        raise Incomparable("only one night's predictions have scores")
    table, before = base.table, rescoring.compared_figures(base.table)

    # The baseline may never have seen some images and classes. Tonight's gain on those would hide a loss elsewhere,
    # so it is given tonight's detections there, unless its own do better.
    images = base.padded(changes.replaced) | (base.is_awaited & base.padded(has_detections(now)))
    counts = earlier.by_class("objects")
    classes = ~occurring(table.label, len(table.classes)) & [not counts.get(name) for name in table.classes.names]
    classes &= np.isin(np.arange(len(classes)), now.label)
    if before is not rescoring.tonight and (images.any() or classes.any()):
        helped = spliced(base, table, now, images, classes)
        figures = rescoring.compared_figures(helped)
        gain = rescoring.merit(figures) - rescoring.merit(before)
        if gain > ROUNDING and changes.is_mostly_replaced:
            raise Incomparable("most images have other objects or sizes, and seem to be other pictures")
        if gain >= -ROUNDING:
            table, before = helped, figures
    if finds_nothing(before) and not finds_nothing(earlier):
        raise Incomparable("the baseline finds no object on tonight's terms")
    renewed = partial(rescoring.renewed, table, before)
    return Rescored(Comparison(before, rescoring.tonight), rescoring.objects.image_count, renewed)
