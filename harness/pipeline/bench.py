"""One dataset of a plan, ready for its models. The ground truth is read once, by whichever model first needs it."""

from dataclasses import replace
from functools import partial

from harness.alignment.truth import Truth
from harness.analysis.warnings import check_caps
from harness.core.protocols import Protocol
from harness.core.results import Board
from harness.core.signature import Terms, signature_of
from harness.core.table import Table
from harness.evaluation.metrics import reported
from harness.evaluation.objects import Objects, prepare_objects
from harness.findings import InputError
from harness.formats.inputs import recording
from harness.geometry import needs_shapes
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
        self.reported = {protocol: reported(protocol) for protocol in dataset.protocols}

    def start(self) -> None:
        """Do what needs no predictions, unless another thread is at it."""
        if self.truth.start():
            for objects in self.objects.values():
                objects.start()

    def predictions(self, model: Model) -> Table:
        return load_predictions(model.source, replace(model.reading, shapes=self.shapes), self.truth, self.start)

    def terms(self, objects: Objects) -> Terms:
        protocol = objects.protocol
        truth = self.truth().signed(protocol)
        if protocol.skip_unpredicted_images:  # The images then depend on the model.
            truth["images"] = digest_of(objects.kept_images)
        return Terms(signature_of(protocol, truth), truth, objects.image_count, len(objects.table))

    def board(self, protocol: Protocol) -> Board:
        """The protocol's board without entries. It has no terms if the ground truth cannot be used."""
        name, extras = self.dataset.name, self.plan.extras
        try:
            objects = self.objects[protocol]()
        except InputError as failure:
            return Board(name, protocol, None, (), failure.findings, extras.bootstrap, extras.seed)
        truth = self.truth().table
        findings, pictures = (*truth.findings, *check_caps(objects)), truth.images.pictures
        return Board(name, protocol, self.terms(objects), (), findings, extras.bootstrap, extras.seed, pictures)


def _truth(dataset: Dataset, with_shapes: bool, with_pictures: bool) -> Truth:
    with recording(None):  # It is no input of the model that happens to ask first.
        return load_truth(dataset.source, replace(dataset.reading, shapes=with_shapes), with_pictures)


def _objects(truth: Once[Truth], protocol: Protocol) -> Objects:
    objects = prepare_objects(truth().table, protocol)
    if not objects.counted.any():
        message = (
            f"{objects.table.source.path}: {protocol.name} and the options leave no object that counts, "
            "so there is nothing to score."
        )
        raise InputError.of("no-objects", message)
    return objects
