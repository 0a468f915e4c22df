"""A dataset's ground truth, read once by whichever model first needs it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from harness.alignment.truth import Truth, prepare_truth
from harness.core.protocols import Protocol
from harness.core.results import Terms
from harness.core.signature import digest_of
from harness.evaluation.objects import Objects, prepare_objects
from harness.findings import Finding, InputError, warning
from harness.formats import detect as sources
from harness.pipeline.plan import Dataset
from harness.support.threads import Once


class Prepared:
    def __init__(self, dataset: Dataset, with_shapes: bool = False) -> None:
        """Masks and keypoints are read only if a protocol needs them, or `with_shapes` is set."""
        self.protocols = dataset.protocols
        self.shapes = with_shapes or any(protocol.overlap != "box" for protocol in dataset.protocols)
        reading = replace(dataset.reading, shapes=self.shapes)
        self.truth = truth = Once(lambda: prepare_truth(sources.load(dataset.source, reading), reading))
        self.objects = {protocol: Once(partial(_objects, truth, protocol)) for protocol in dataset.protocols}
        self.pictures = Once(partial(_pictures, truth))

    def start(self) -> None:
        """Do what needs no predictions, unless another thread is at it."""
        if self.truth.start():
            for objects in self.objects.values():
                objects.start()

    def terms(self, objects: Objects) -> Terms:
        protocol, kept = objects.protocol, objects.kept_images
        rules, truth = protocol.rules(), self.truth().describe(with_shapes=protocol.overlap != "box")
        if protocol.skip_unpredicted_images:  # the images then depend on the model
            truth["images"] = digest_of(kept)
        signature = f"{protocol.name}|rules:{digest_of(rules)[:10]}|truth:{digest_of(truth)[:16]}"
        return Terms(signature, truth, objects.image_count, len(objects.table))

    def board(self, protocol: Protocol) -> tuple[Terms | None, tuple[Finding, ...]]:
        """The terms of a protocol's board and the findings on its ground truth; no terms if that cannot be used."""
        try:
            objects = self.objects[protocol]()
        except InputError as failure:
            return None, failure.findings
        return self.terms(objects), (*self.truth().table.findings, *_check_caps(objects))


def _objects(truth: Once[Truth], protocol: Protocol) -> Objects:
    objects = prepare_objects(truth().table, protocol)
    if not objects.counted.any():
        message = (
            f"{objects.table.source.path}: {protocol.name} and the options leave no object that counts, "
            "so there is nothing to score."
        )
        raise InputError.of("no-objects", message)
    if protocol.overlap == "mask":
        objects.masks()
    elif protocol.overlap == "keypoints":
        from harness.geometry.keypoints import checked_points

        checked_points(objects.table, len(protocol.sigmas or ()), may_lack=True)
    return objects


def _pictures(truth: Once[Truth]) -> list[str]:
    from harness.alignment.completion import picture_folders
    from harness.formats.pictures import locate_pictures

    table = truth().table
    return list(locate_pictures(table.images, picture_folders(table, truth().reading)).pictures or ())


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
