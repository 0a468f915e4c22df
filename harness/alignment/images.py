"""Which image of the ground truth each predicted image is."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import repeat
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from harness.alignment.evidence import clear_winner
from harness.core.arrays import Array, Bools, Floats, Ints, evenly, gathered
from harness.core.names import as_id
from harness.core.settings import Reading
from harness.core.table import Images, Table
from harness.findings import Doubt, Finding, counted, error, listed, note, quoted
from harness.support.frozen import frozen, lazy

UNKNOWN, AMBIGUOUS = -1, -2


def _unique(keys: list[str], rows: range | list[int]) -> dict[str, int]:
    row_of = dict(zip(keys, rows, strict=True))
    if len(row_of) < len(keys):
        row_of |= {key: AMBIGUOUS for key, row in zip(keys, rows, strict=True) if row_of[key] != row}
    return row_of


def _number(stem: str) -> str:
    """Ultralytics writes a stem of digits as a number, without its leading zeros."""
    return (stem.lstrip("0") or "0") if stem.isdigit() else stem


@frozen
class _Names:
    """The ground truth's images by each spelling that predictions use. The rarer ones are built on first need."""

    paths: list[str]
    stems: list[str]

    @lazy
    def by_stem(self) -> dict[str, int]:
        return _unique(self.stems, range(len(self.stems)))

    @lazy
    def by_number(self) -> dict[str, int]:
        return _unique([_number(stem) for stem in self.stems], range(len(self.stems)))

    @lazy
    def by_path(self) -> dict[str, int]:
        """`a/b/1` is also `b/1`, and `b_1` where subfolders were flattened."""
        split = [(row, path.split("/")) for row, path in enumerate(self.paths) if "/" in path]
        tails = [
            (glue.join(parts[start:]), row) for row, parts in split for start in range(len(parts) - 1) for glue in "/_"
        ]
        return _unique([tail for tail, _ in tails], [row for _, row in tails]) | _unique(
            self.paths, range(len(self.paths))
        )

    def find(self, path: str, stem: str) -> int:
        row = self.by_stem.get(stem, UNKNOWN)
        if row == UNKNOWN:
            row = self.by_number.get(_number(stem), UNKNOWN)
        while row < 0 and path:  # The stem did not settle it, so ever shorter tails of the path are tried.
            row = self.by_path.get(path, row)
            path = path.partition("/")[2]
        return row


_NAMES: WeakKeyDictionary[Images, _Names] = WeakKeyDictionary()  # All the models of a ground truth share these.


def _by_stem(found: Images, true: Images) -> Ints:
    names = _NAMES.get(true) or _NAMES.setdefault(true, _Names(true.paths, true.stems))
    return np.array(list(map(names.find, found.paths, found.stems, strict=True)), np.int32)


def _by_id(found: Images, true: Images) -> Ints:
    row_of: dict[Any, int] = true.row_of_id
    return np.fromiter(map(row_of.get, found.ids or map(as_id, found.stems), repeat(UNKNOWN)), np.int32, len(found))


def _stems_may_be_ids(found: Images, true: Images) -> bool:
    """A quick look at a few of the true images, which is enough where the predictions cover most."""
    if 2 * len(found) < len(true):
        return True
    few = true.take(evenly(len(true), 64).tolist())
    keys = [as_id(_number(stem)) for stem in few.stems]
    return any(key != own and key in found.row_of_id for key, own in zip(keys, few.ids or (), strict=True))


def join_images(
    table: Table, true: Images, used: Bools, reading: Reading, quality: Callable[[Ints], Floats]
) -> tuple[Ints, list[Finding]]:
    """The true image of each predicted one. `quality` gives the overlap of a sample under a join."""
    found, path = table.images, table.source.path
    if reading.join == "id" and not true.ids:
        return _by_stem(found, true), [error("bad-option", "--join id needs image ids, and the ground truth has none.")]
    if reading.join or not true.ids or not used.any():
        return (_by_id if reading.join == "id" else _by_stem)(found, true), []
    by_id = _by_id(found, true)
    if not found.named and (by_id >= 0).all() and not _stems_may_be_ids(found, true):
        return by_id, []
    joins = {"id": by_id, "stem": _by_stem(found, true)}
    known = {name: int((rows[used] >= 0).sum()) for name, rows in joins.items()}
    usual = "id" if found.ids else "stem"
    widest = max(joins, key=lambda name: (known[name], name == usual))
    in_both = used & (joins["id"] >= 0) & (joins["stem"] >= 0)
    if min(known.values()) * 2 < known[widest] or (joins["id"] == joins["stem"])[in_both].all():
        return joins[widest], []
    qualities = {name: quality(rows) for name, rows in joins.items()}
    winner = clear_winner(list(qualities.values()), least=1 if known["id"] == known["stem"] else 3)
    shares = ", ".join(f"{np.mean(values > 0):.0%} by {name}" for name, values in qualities.items())
    message = (
        f"{path}: images can be joined by id or by file stem, and the two disagree. Confident boxes on an object: "
        f"{shares}."
    )
    if winner is not None:
        name = list(joins)[winner]
        return joins[name], [note("image-join", f"{message} Joined by {name}; --join overrides this.")]
    if known["id"] != known["stem"] or not found.ids:
        return joins[widest], []
    message += " Pass --join id or --join stem."
    return joins[usual], [Doubt("ambiguous-image-join", "error", message, option="join", choices=("id", "stem"))]


def check_join(table: Table, rows: Ints, used: Bools, truth: Table, reading: Reading) -> list[Finding]:
    names, path, findings = table.images.names, table.source.path, []
    unclear = used & (rows == AMBIGUOUS)
    if table.images.named and len(joined := rows[used & (rows >= 0)]) and np.bincount(joined).max() > 1:
        sharing = used & (rows >= 0) & (np.bincount(joined, minlength=len(truth.images))[rows] > 1)
        distinct = {table.images.paths[row] for row in np.flatnonzero(sharing).tolist()}
        unclear |= sharing & (len(distinct) > len(np.unique(rows[sharing])))
    if unclear.any():
        message = (
            f"{path}: {listed([quoted(names[row]) for row in np.flatnonzero(unclear).tolist()])} cannot be "
            "placed, because more "
            "than one image has the same stem. Keep the ground truth's subfolders in the predictions' names."
        )
        findings.append(error("ambiguous-stem", message, int(unclear.sum())))
    if len(unknown := np.flatnonzero(used & (rows == UNKNOWN))):
        findings.append(_unknown_images(table, unknown, len(unknown) == used.sum(), truth, reading))
    return findings


def _unknown_images(table: Table, unknown: Array, are_all: bool, truth: Table, reading: Reading) -> Finding:
    count, true = len(unknown), truth.images
    examples = listed([quoted(table.images.names[row]) for row in unknown[:3]], count)
    first = table.locate(np.flatnonzero(table.image == unknown[0])[:1])
    message = f"{first}: predictions on {counted(count, 'image')} that the ground truth lacks: {examples}."
    if re.fullmatch(r"\d[.,]\d+E\+\d+", table.images.names[unknown[0]]):
        message += " A spreadsheet seems to have rounded long numbers: import that column as text."
    if are_all:
        theirs = listed(
            [quoted(key) for key in (true.ids if true.ids and table.images.ids else true.names)[:3]], len(true)
        )
        hint = "Is this the right dataset and split?"
        if not (table.images.named or true.ids):
            hint = "These are COCO ids: score against the COCO file that they are from, or write file stems as ids."
        if re.search(r"__\d+___\d+$", table.images.stems[unknown[0]]):
            hint = "These are named as tiles. Merge their detections into whole images first."
        if table.source.files and set(table.images.names) & set(truth.classes.names):
            hint = "A file for each class must be called comp4_det_<split>_<class>.txt."
        return error("unknown-images", f"{message} No image joins at all; the ground truth has {theirs}. {hint}", count)
    if reading.unknown_images != "error":
        fate = "were left out" if reading.unknown_images == "ignore" else "count as false positives"
        return note("unknown-images", f"{message} They {fate}.", count)
    if truth.source.in_memory and not truth.source.lists_images:
        message += " If these are images without objects, list them too: `all_images` in from_arrays."
    elif not truth.source.lists_images:
        message += (
            " The ground truth cannot list images without objects: if these are such, "
            "pass --images DIR with the pictures."
        )
    choices = (
        "Pass --unknown-images ignore to leave them out, "
        "or --unknown-images background to count them as false positives."
    )
    return error("unknown-images", f"{message} {choices}", count)


def with_images(table: Table, rows: Ints, used: Bools, true: Images, as_background: bool) -> Table:
    """The table on the ground truth's images. Unknown ones follow those as background, or their rows are dropped."""
    extra = np.flatnonzero(used & (rows == UNKNOWN) & as_background).tolist()
    extra.sort(key=lambda row: table.images.paths[row])
    rows = rows.copy()
    rows[extra] = len(true) + np.arange(len(extra))
    images, own_sizes = true, table.images.sizes
    if len(extra) or (np.isnan(true.sizes).any() and not np.isnan(own_sizes).all()):
        sizes = np.vstack([true.sizes, own_sizes[extra]])
        lacking = np.flatnonzero((rows >= 0) & np.isnan(sizes[rows, 0]))
        sizes[rows[lacking]] = own_sizes[lacking]
        names = [table.images.names[row] for row in extra]
        images = Images([*true.names, *names], sizes, true.ids and [*true.ids, *names], true.named)
    table = replace(table, images=images, image=gathered(rows, table.image))
    return table.take(table.image >= 0) if (rows[used] < 0).any() else table
