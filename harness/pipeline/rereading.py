"""Reading tonight's files once more, for a baseline. Scores may have come from the cache or from a cluster."""

from dataclasses import replace

import numpy as np

from harness.core.protocols import Protocol
from harness.core.results import Scorecard
from harness.core.settings import Outputs
from harness.core.table import Table
from harness.evaluation.objects import images_with_predictions
from harness.findings import InputError
from harness.nightly.baselines import annotations, put_annotations
from harness.nightly.carrying import marked
from harness.nightly.label_changes import LabelChanges, label_changes
from harness.nightly.packing import packed, unpacked
from harness.nightly.store import Store
from harness.pipeline.bench import Bench
from harness.pipeline.model import fingerprint_of
from harness.pipeline.plan import Dataset, Model, Plan
from harness.support.threads import Once


class Rereading:
    """One dataset's tables, for all its models."""

    def __init__(self, store: Store, dataset: Dataset, plan: Plan) -> None:
        self.store = store
        self.bench = Bench(dataset, replace(plan, outputs=Outputs()))
        self.truth_digest = Once(self._put_truth)
        self._changes: dict[str, Once[LabelChanges | None]] = {}

    def check(self, table: Table, model: Model, card: Scorecard, protocol: Protocol) -> None:
        """They must be the predictions that were scored, on the same terms."""
        terms = self.bench.terms(self.bench.objects_for(protocol, table))
        if fingerprint_of(table) != card.fingerprint or not card.terms or terms.signature != card.terms.signature:
            message = f"{model.path} or its ground truth changed during the job. Nothing was recorded; run it again."
            raise InputError.of("input-changed", message)

    def as_baseline(self, table: Table, protocol: Protocol) -> Table:
        """Tonight's predictions with their images marked. A model may not have been run on those out of scope."""
        truth, kept = self.bench.truth(), self.bench.objects_for(protocol, table).kept_images
        is_awaited = np.zeros(len(table.images), bool)
        if kept is not None:
            is_awaited[: len(kept)] = ~kept & truth.images_with_objects & ~images_with_predictions(table, truth.table)
        return marked(table, np.arange(len(table.images)) >= len(truth.table.images), is_awaited)

    def stored(self, digest: str) -> Table | None:
        content = annotations(self.store, digest)
        return None if content is None else unpacked(content)

    def put(self, table: Table) -> str:
        return put_annotations(self.store, packed(table))

    def _put_truth(self) -> str:
        """Storing the boxes lets a later night say what changed."""
        return self.put(replace(self.bench.truth().table, shapes={}, attributes={}))

    def changes_since(self, digest: str) -> LabelChanges | None:
        """None if the stored ground truth is damaged."""

        def find() -> LabelChanges | None:
            old = self.stored(digest)
            return None if old is None else label_changes(old, self.bench.truth().table)

        return self._changes.setdefault(digest, Once(find))()
