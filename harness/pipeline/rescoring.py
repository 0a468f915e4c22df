"""Scoring a baseline's predictions again on tonight's terms, on the images that both nights have."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress

from harness.core.arrays import Bools, occurring
from harness.core.protocols import Protocol
from harness.core.results import ROUNDING, Scorecard
from harness.core.table import Table
from harness.evaluation.matching import match
from harness.evaluation.objects import Objects, images_with_predictions, prepare_objects
from harness.evaluation.scored import Scored
from harness.nightly.baselines import Baseline, Keepable
from harness.nightly.carrying import Carried, are_same, marked, spliced
from harness.nightly.checks import Comparison
from harness.nightly.judgements import finds_nothing
from harness.nightly.label_changes import LabelChanges
from harness.pipeline.bench import Bench
from harness.pipeline.model import measured
from harness.support.frozen import frozen, lazy

# Predictions on new images are taken for broken if, on enough objects, their F1 is this share of the others' or less.
BROKEN_SHARE, ENOUGH_OBJECTS = 0.1, 20


class Incomparable(Exception):
    """Its text says why."""


@frozen
class Rescored:
    comparison: Comparison
    images: int  # on how many the baseline's own detections were compared
    # It gives the baseline with tonight's predictions on the new images. There is none if those seem broken.
    renewed: Callable[[], Keepable] | None


@frozen
class Rescoring:
    bench: Bench
    protocol: Protocol
    baseline: Baseline
    base: Carried  # the baseline's predictions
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
    def is_predicted(self) -> Bools:
        return images_with_predictions(self.now, self.base.table)

    @lazy
    def is_unseen_class(self) -> Bools:
        """It has no detection in the baseline, and has come into the dataset since."""
        table, counts = self.base.table, self.baseline.card.by_class("objects")
        is_later = [not counts.get(name) or name in self.baseline.awaited_classes for name in table.classes.names]
        return ~occurring(table.label, len(table.classes)) & is_later

    @lazy
    def objects(self) -> Objects:
        """A protocol that skips images without predictions goes by the baseline's, so that none can be left out."""
        if self.is_whole:
            return self.bench.objects[self.protocol]()
        truth, images = self.bench.truth().table, self.is_common
        if self.protocol.skip_unpredicted_images:
            images = images & images_with_predictions(self.base.scored_part(self.base.table), truth)
        return prepare_objects(truth, self.protocol, images)

    def figures(self, objects: Objects, table: Table, is_compared: bool = True) -> Scorecard:
        extras = self.bench.plan.extras
        extras = extras if self.wants_resamples and is_compared else replace(extras, bootstrap=0)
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

    def gain(self, card: Scorecard, other: Scorecard) -> float:
        """By how much the first is better."""
        name = "F1" if card.headline is None else self.protocol.headline
        return self.bench.reported[self.protocol][name].sign * ((card.metrics[name] or 0) - (other.metrics[name] or 0))

    def is_broken_on(self, images: Bools) -> bool:
        """Whether tonight's detections on these images seem broken."""
        truth, images = self.bench.truth().table, images & self.is_predicted
        if not images.any():
            return False
        objects = prepare_objects(truth, self.protocol, images[: len(truth.images)])
        if objects.counted.sum() < ENOUGH_OBJECTS:
            return False
        there = self.figures(objects, self.now.take(images[self.now.image]), is_compared=False)
        return (there.metrics["F1"] or 0) < BROKEN_SHARE * (self.baseline.card.metrics.get("F1") or 0)

    def renewed(self, table: Table, before: Scorecard) -> Keepable:
        base, is_new, is_unchanged = self.base, self.base.padded(~self.is_common), before is self.tonight
        table = spliced(base, table, self.now, base.is_scored if is_unchanged else is_new)
        # A model that has been run on some new images has had its say on those without objects.
        if (is_new & self.is_predicted).any():
            is_new = is_new & base.padded(self.bench.truth().images_with_objects)
        is_awaited = (base.is_awaited | is_new) & ~self.is_predicted & ~images_with_predictions(table, base.table)
        card = self.card if is_unchanged else before
        if not (is_unchanged or self.is_whole):
            part = base.scored_part(table)
            card = self.figures(self.bench.objects_for(self.protocol, part), part)
        is_lacking = self.is_unseen_class & ~occurring(table.label, len(table.classes))
        counts = card.by_class("objects")
        classes = [name for name in compress(table.classes.names, is_lacking) if counts.get(name)]
        return Keepable(marked(table, base.is_background, is_awaited), card, classes)


def _check_comparable(rescoring: Rescoring) -> None:
    if not rescoring.is_common.any():
        raise Incomparable("no image is in both nights' datasets")
    if not rescoring.objects.counted.any():
        raise Incomparable("the images in both nights' datasets have no object that counts")
    if len(rescoring.now) and (rescoring.now.score is None) != (rescoring.base.table.score is None):
        raise Incomparable("only one night's predictions have scores")


def rescored(rescoring: Rescoring, changes: LabelChanges) -> Rescored:
    """Tonight's gain on what the baseline never saw would hide a loss elsewhere, so it gets tonight's detections there.

    It keeps its own if they score better, since that may be a regression.
    """
    _check_comparable(rescoring)
    base, now = rescoring.base, rescoring.now
    table, before = base.table, rescoring.compared_figures(base.table)
    is_own = base.padded(rescoring.is_common if (kept := rescoring.objects.kept_images) is None else kept)

    arrived = base.is_awaited & rescoring.is_predicted
    is_broken = rescoring.is_broken_on(arrived | base.padded(~rescoring.is_common))
    arrived &= not is_broken
    classes = rescoring.is_unseen_class & occurring(now.label, len(table.classes))
    if before is not rescoring.tonight and (arrived.any() or classes.any()):
        figures = rescoring.compared_figures(helped := spliced(base, table, now, arrived, classes))
        is_same_model = figures is rescoring.tonight
        if is_same_model or rescoring.gain(figures, before) >= -ROUNDING:
            table, before, is_own = helped, figures, is_own & ~arrived

    replaced = base.padded(changes.replaced)
    if before is not rescoring.tonight and replaced.any():
        figures = rescoring.compared_figures(helped := spliced(base, table, now, replaced))
        if rescoring.gain(figures, before) > ROUNDING:
            if changes.is_mostly_replaced:
                raise Incomparable("most images have other objects, and seem to be other pictures")
            table, before, is_own = helped, figures, is_own & ~replaced

    if finds_nothing(before) and not finds_nothing(rescoring.baseline.card):
        raise Incomparable("the baseline finds no object on tonight's terms")
    renewed = None if is_broken else partial(rescoring.renewed, table, before)
    return Rescored(Comparison(before, rescoring.tonight), int(is_own.sum()), renewed)
