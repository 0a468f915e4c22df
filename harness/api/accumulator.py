"""Scoring inside a training loop, a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.api.docstrings import with_options
from harness.api.evaluating import evaluate
from harness.api.tables import from_arrays
from harness.api.views import Result
from harness.core.arrays import Array
from harness.core.names import Id, as_id
from harness.core.options import SCORING_OPTIONS, parse_options
from harness.core.protocols import protocol_named
from harness.core.table import Table
from harness.findings import InputError, quoted
from harness.formats.build import malformed
from harness.support.frozen import frozen

Record = Mapping[str, Any]
# A record's optional keys: the column that each fills, and its value where the key is absent.
TARGET_FACTS = {"iscrowd": ("crowd", 0), "difficult": ("difficult", 0), "area": ("area", np.nan)}


@frozen
class _Side:
    """The boxes of some images, one image after another."""

    counts: list[int]
    columns: dict[str, Array]


@frozen
class _Batch:
    ids: list[Id]
    predictions: _Side
    targets: _Side


@with_options([option for option in SCORING_OPTIONS if option.name not in ("box", "classes")])
class Accumulator:
    """Collects predictions and targets. It can be pickled and merged, and an image seen again counts once.

    `box` is the layout of both sides, `xyxy` if it is not stated, and `classes` names the labels, as a list or a dict.
    """

    def __init__(
        self,
        protocol: str = "coco",
        *,
        box: str | None = None,
        classes: Sequence[str] | Mapping[int, str] | None = None,
        **options: object,
    ) -> None:
        protocol_named(protocol)
        parse_options({"box": box, **options}, SCORING_OPTIONS)
        self._protocol, self._box, self._options = protocol, box or "xyxy", {"box": box, **options}
        self._names = None if classes is None else dict(classes if isinstance(classes, Mapping) else enumerate(classes))
        self.reset()

    def reset(self) -> None:
        """Forget every batch, as between epochs."""
        self._batches: list[_Batch] = []

    def __len__(self) -> int:
        """The number of distinct images."""
        return len({key for batch in self._batches for key in batch.ids})

    def update(self, predictions: Sequence[Record], targets: Sequence[Record]) -> None:
        """A record for each image on each side. The values are copied.

        Predictions have `boxes`, `scores` and `labels`. Targets have `image_id`, `boxes` and `labels`, and may have
        `iscrowd`, `difficult` and `area`.
        """
        if len(predictions) != len(targets) or isinstance(targets, Mapping) or isinstance(predictions, Mapping):
            raise malformed("update", "expected two equally long lists, with a dict for each image")
        if not len(targets):
            return
        try:
            ids = [as_id(np.asarray(target["image_id"]).item()) for target in targets]
            targets = [{"iscrowd": row["crowd"], **row} if "crowd" in row else row for row in targets]
            found, true = _side(predictions, {"scores": ("scores", None)}), _side(targets, TARGET_FACTS)
        except KeyError as key:
            raise malformed("update", f"a record lacks {key}") from None
        except (TypeError, ValueError, RuntimeError) as failure:
            raise malformed("update", f"{failure}. Tensors must be detached and on the CPU") from None
        if None in ids:
            raise malformed("update", "an image_id is neither a whole number nor text")
        self._batches.append(_Batch([key for key in ids if key is not None], found, true))

    def merge(self, *others: Accumulator) -> Accumulator:
        """Add what other ranks collected, and return this accumulator."""
        if any((other._box, other._names) != (self._box, self._names) for other in others):
            message = "Accumulators can be merged only if they have the same `box` and `classes`."
            raise InputError.of("bad-option", message)
        self._batches += [batch for other in others for batch in other._batches]
        return self

    def compute(self) -> Result:
        """Score all that was collected. More batches may follow."""
        if not self._batches:
            raise InputError.of("no-objects", "The accumulator is empty: call update() first.")
        ids = [key for batch in self._batches for key in batch.ids]
        found = _joined([batch.predictions for batch in self._batches])
        true = _joined([batch.targets for batch in self._batches])
        first_of: dict[Id, int] = {}
        first = np.array([first_of.setdefault(key, index) for index, key in enumerate(ids)])
        _check_repeats(ids, first, found, true)
        is_new = first == np.arange(len(ids))
        seen = np.union1d(*(np.unique(side.columns["classes"]) for side in (found, true))).tolist()
        if self._names is not None and (strays := [label for label in seen if label not in self._names]):
            raise InputError.of("unknown-classes", f"The label {strays[0]} is not among the accumulator's `classes`.")
        id_column = np.array(ids, np.int64 if all(type(key) is int for key in ids) else object)

        def table(side: _Side) -> Table:
            rows = np.repeat(is_new, side.counts) if len(first_of) < len(ids) else slice(None)
            made = from_arrays(
                images=np.repeat(id_column, side.counts)[rows],
                box=self._box,
                all_images=list(first_of),
                all_classes=list(self._names or seen),
                **{name: column[rows] for name, column in side.columns.items()},
            )
            if self._names is None:
                return made
            names = [str(self._names[key]) for key in sorted(self._names)]
            return replace(made, classes=replace(made.classes, names=names, named=True))

        return evaluate(table(true), table(found), self._protocol, **self._options)


def _side(records: Sequence[Record], facts: Mapping[str, tuple[str, Any]]) -> _Side:
    boxes = [np.asarray(record["boxes"]) for record in records]
    if wrong := [box.shape for box in boxes if box.size and box.shape[1:] != (4,)]:
        raise ValueError(f"boxes must have the shape (N, 4), not {wrong[0]}")
    counts = [box.size // 4 for box in boxes]
    columns: dict[str, Array] = {"boxes": np.concatenate(boxes, axis=None).reshape(-1, 4)}
    for key, (name, default) in {"labels": ("classes", None), **facts}.items():
        if default is not None and not any(key in record for record in records):
            continue
        parts = [
            np.asarray(record[key]) if default is None or key in record else np.full(count, default)
            for record, count in zip(records, counts, strict=True)
        ]
        if [part.size for part in parts] != counts:
            raise ValueError(f"an image has more or fewer {key} than boxes")
        columns[name] = np.concatenate(parts, axis=None)
    labels = columns["classes"]
    if labels.dtype.kind not in "iu" and (labels.dtype.kind != "f" or (labels % 1 != 0).any()):
        raise ValueError("labels must be whole numbers")
    return _Side(counts, columns | {"classes": labels.astype(np.int64, copy=False)})


def _joined(sides: list[_Side]) -> _Side:
    defaults = dict(TARGET_FACTS.values())

    def column(side: _Side, name: str) -> Array:
        return side.columns[name] if name in side.columns else np.full(sum(side.counts), defaults[name])

    names = dict.fromkeys(name for side in sides for name in side.columns)
    return _Side(
        [count for side in sides for count in side.counts],
        {name: np.concatenate([column(side, name) for side in sides]) for name in names},
    )


def _check_repeats(ids: list[Id], first: Array, predictions: _Side, targets: _Side) -> None:
    """A sampler repeats a few images as they were, and then the first predictions count."""
    repeats = np.flatnonzero(first != np.arange(len(ids)))
    if changed := _changed(targets, repeats, first):
        message = (
            f"The image_id {quoted(ids[changed[0]])} came twice with different targets. "
            "Ids must be unique across batches and ranks."
        )
        raise InputError.of("repeated-image-ids", message)
    is_second_pass = len(set(first[repeats].tolist())) == len(ids) - len(repeats)
    if is_second_pass and 2 * len(_changed(predictions, repeats, first)) >= len(repeats):
        message = "Every image came again, with other predictions. Call reset() between epochs."
        raise InputError.of("repeated-image-ids", message)


def _changed(side: _Side, repeats: Array, first: Array) -> list[int]:
    """The repeated images whose rows are not those of their first time."""
    ends = np.cumsum(side.counts)
    columns = [side.columns[name] for name in ("boxes", "classes", "scores") if name in side.columns]

    def differs(index: int) -> bool:
        one, other = (slice(ends[at] - side.counts[at], ends[at]) for at in (index, first[index]))
        return not all(np.array_equal(column[one], column[other], equal_nan=True) for column in columns)

    return list(filter(differs, repeats.tolist()))
