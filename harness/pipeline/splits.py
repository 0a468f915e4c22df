"""A dataset with several splits, of which none was named: the one that the predictions fit is taken."""

from dataclasses import replace

from harness.alignment.splits import SplitFit, fit_of_split, likeliest_split
from harness.alignment.truth import Truth
from harness.core.table import Table
from harness.findings import Finding, InputError, note
from harness.formats import sources
from harness.formats.splits import SeveralSplits, purpose_of
from harness.pipeline.loading import load_truth
from harness.pipeline.plan import Dataset
from harness.support.threads import Once


def fitting_split(dataset: Dataset, several: SeveralSplits, with_pictures: bool) -> Truth:
    """Every model that can be read must fit the same one. Otherwise the error of `several` stands."""

    def loader(split: str) -> Once[Truth]:
        return Once(lambda: load_truth(dataset.source, replace(dataset.reading, split=split), with_pictures))

    truths = {split: loader(split) for split in several.choices}
    chosen = set()
    broken: list[Finding] = []
    for model in dataset.models:
        try:
            table = sources.load(model.source, replace(model.reading, shapes=False))
        except InputError as failure:  # A broken model will say so itself, if a split is found.
            broken += failure.findings
            continue
        if len(table):
            chosen.add(_split_of(table, truths, several))
    if len(chosen) != 1 or (split := chosen.pop()) is None:
        raise InputError([*broken, *several.findings])
    truth = truths[split]()
    message = f"{truth.table.source.path}: the predictions fit only the split {split}, so that was read."
    remark = note("split-chosen", f"{message} --split names one outright.")
    return replace(truth, table=truth.table.noting(remark))


def _split_of(table: Table, truths: dict[str, Once[Truth]], several: SeveralSplits) -> str | None:
    fits: dict[str, SplitFit] = {}
    for split in sorted(truths, key=_is_training):
        if _is_training(split) and any(fit.is_convincing for fit in fits.values()):
            break  # A training set is slow to read, and could only fit as well by holding the same images.
        try:
            fits[split] = fit_of_split(table, truths[split]())
        except InputError as failure:
            if all(found.code != "no-objects" for found in failure.findings if found.severity == "error"):
                # The split that cannot be read may be the one that fits.
                raise InputError([*failure.findings, *several.findings]) from None
    return likeliest_split(fits)


def _is_training(split: str) -> bool:
    return purpose_of(split) in ("train", "trainval")
