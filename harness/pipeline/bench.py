"""One dataset of a plan, ready for its models. The ground truth is read once, by whichever model first needs it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from harness.alignment.truth import Scope, Truth
from harness.analysis.shape_warnings import check_shapes
from harness.analysis.warnings import check_objects
from harness.core.protocols import Protocol
from harness.core.results import Board, plain_list
from harness.core.settings import Reading
from harness.core.signature import Terms, signature_of
from harness.core.table import Table
from harness.evaluation.matching import match
from harness.evaluation.metrics import measure, reported
from harness.evaluation.objects import Objects, images_with_predictions, prepare_objects
from harness.evaluation.scope import bad_images, images_in_scope
from harness.evaluation.scored import Scored
from harness.findings import Finding, InputError, raise_errors
from harness.formats.inputs import recording
from harness.formats.splits import SeveralSplits
from harness.geometry import needs_shapes, shape_of
from harness.pipeline.loading import load_predictions, load_truth
from harness.pipeline.plan import Dataset, Model, Plan
from harness.support.hashing import digest_of
from harness.support.threads import Once


class Bench:
    def __init__(self, dataset: Dataset, plan: Plan, with_shapes: bool = False) -> None:
        """Shapes other than boxes are read only if a protocol needs them, or `with_shapes` is set."""
        self.dataset, self.plan = dataset, plan
        self.shapes = with_shapes or any(map(needs_shapes, dataset.protocols))
        self.truth = Once(partial(_truth, dataset, self.shapes, plan.outputs.html))
        self.objects = {protocol: Once(partial(_objects, self.truth, protocol)) for protocol in dataset.protocols}
        self.scope = Once(partial(_scope, self.truth, dataset.protocols))
        self.reported = {protocol: reported(protocol) for protocol in dataset.protocols}

    def start(self) -> None:
        """Do what needs no predictions, unless another thread is at it."""
        if self.truth.start():
            for objects in self.objects.values():
                objects.start()

    def predictions(self, model: Model) -> Table:
        def load(reading: Reading) -> Table:
            return load_predictions(model.source, reading, self.truth, self.start, self.scope)

        reading = replace(model.reading, shapes=self.shapes)
        try:
            return load(reading)
        except InputError as failure:
            from harness.pipeline.doubts import settled_by_scoring

            return settled_by_scoring(failure, reading, load, self._figures)

    def objects_for(self, protocol: Protocol, predictions: Table) -> Objects:
        objects = self.objects[protocol]()
        if not protocol.skip_unpredicted_images:
            return objects
        truth = self.truth().table
        return prepare_objects(truth, protocol, images_with_predictions(predictions, truth))

    def shape_findings(self, protocol: Protocol, predictions: Table) -> list[Finding]:
        return list(check_shapes(self.truth(), predictions, protocol, self.dataset.protocols))

    def _figures(self, predictions: Table) -> Iterator[tuple[float | None, object]]:
        """Under each protocol, the headline figure, counted from the worst, and all of them."""
        for protocol, wanted in self.reported.items():
            scored = Scored(match(self.objects_for(protocol, predictions), predictions), protocol, self.plan.extras)
            metrics, per_class = measure(scored, wanted)
            headline = metrics[protocol.headline]
            merit = 1 - headline if headline is not None and wanted[protocol.headline].sign < 0 else headline
            yield merit, (metrics, {name: plain_list(own) for name, own in per_class.items()})

    def terms(self, objects: Objects) -> Terms:
        protocol = objects.protocol
        truth = self.truth().signed(protocol)
        if protocol.skip_unpredicted_images or bad_images(self.truth().table, protocol) is not None:
            truth["images"] = digest_of(objects.kept_images)
        return Terms(signature_of(protocol, truth), truth, objects.image_count, len(objects.table))

    def board(self, protocol: Protocol) -> Board:
        """The protocol's board without entries. It has no terms if the ground truth cannot be used."""
        name, extras = self.dataset.name, self.plan.extras
        try:
            objects = self.objects[protocol]()
            raise_errors(findings := (*self.truth().table.findings, *check_objects(objects, self.truth())))
        except InputError as failure:
            return Board(name, protocol, None, (), failure.findings, extras.bootstrap, extras.seed)
        pictures = self.truth().table.images.pictures
        return Board(name, protocol, self.terms(objects), (), findings, extras.bootstrap, extras.seed, pictures)


def _truth(dataset: Dataset, with_shapes: bool, with_pictures: bool) -> Truth:
    with recording(None):  # It is no input of the model that happens to ask first.
        reading = replace(dataset.reading, shapes=with_shapes)
        try:
            return load_truth(dataset.source, reading, with_pictures)
        except SeveralSplits as several:
            from harness.pipeline.splits import fitting_split

            return fitting_split(replace(dataset, reading=reading), several, with_pictures)


def _scope(truth: Once[Truth], protocols: Sequence[Protocol]) -> Scope:
    kept = [images_in_scope(truth().table, protocol) for protocol in protocols]
    return Scope(
        images=None if any(own is None for own in kept) else np.logical_or.reduce(np.array(kept)),
        skips_unpredicted=all(protocol.skip_unpredicted_images for protocol in protocols),
        ignores_classes=all(own.class_agnostic and not own.only_classes and not own.verified for own in protocols),
        shapes=frozenset(filter(None, (shape_of(protocol).held_as for protocol in protocols))),
    )


def _objects(truth: Once[Truth], protocol: Protocol) -> Objects:
    objects = prepare_objects(truth().table, protocol)
    if not objects.counted.any():
        message = (
            f"{objects.table.source.path}: {protocol.name} and the options leave no object that counts, "
            "so there is nothing to score."
        )
        raise InputError.of("no-objects", message)
    return objects
