"""A dataset with several splits, of which none was named: the one that the predictions fit is taken."""

from dataclasses import replace

from harness.alignment.splits import SplitFit, fit_of_split, likeliest_split
from harness.alignment.truth import Truth
from harness.core.table import Table
from harness.findings import Finding, InputError, note, quoted
from harness.formats import sources
from harness.formats.splits import ALL, SeveralSplits, purpose_of
from harness.pipeline.loading import load_truth
from harness.pipeline.plan import Dataset
from harness.support.threads import Once


def fitting_split(dataset: Dataset, several: SeveralSplits, with_pictures: bool) -> Truth:
    """Every model that can be read must fit the same one. Otherwise the error of `several` stands."""

    def loader(split: str) -> Once[Truth]:
        return Once(lambda: load_truth(dataset.source, replace(dataset.reading, split=split), with_pictures))

    truths = {split: loader(split) for split in (*several.choices, ALL)}
    chosen: dict[str | None, str] = {}  # a model for each split
    broken: list[Finding] = []
    for model in dataset.models:
        try:
            table = sources.load(model.source, replace(model.reading, shapes=False))
        except InputError as failure:  # A broken model will say so itself, if a split is found.
            broken += failure.findings
            continue
        if len(table):
            chosen.setdefault(_split_of(table, truths, several), model.name)
    if len(chosen) != 1 or (split := next(iter(chosen))) is None:
        fits = "".join(f" {quoted(name)} fits {own or 'no single one'}." for own, name in chosen.items())
        raise InputError([*broken, *(replace(found, message=found.message + fits) for found in several.findings)])
    truth = truths[split]()
    part = "the whole file" if split == ALL else f"the split {split}"
    message = f"{truth.table.source.path}: the predictions fit only {part}, so that was read."
    remark = note("split-chosen", f"{message} --split names one outright.")
    return replace(truth, table=truth.table.noting(remark))


def _split_of(table: Table, truths: dict[str, Once[Truth]], several: SeveralSplits) -> str | None:
    fits: dict[str, SplitFit] = {}
    for split in sorted(several.choices, key=_is_training):
        if _is_training(split) and any(fit.is_convincing for fit in fits.values()):
            break  # A training set is slow to read, and could only fit as well by holding the same images.
        try:
            fits[split] = fit_of_split(table, truths[split]())
        except InputError as failure:
            if all(found.code != "no-objects" for found in failure.findings if found.severity == "error"):
                # The split that cannot be read may be the one that fits.
                raise InputError([*failure.findings, *several.findings]) from None
    if not several.is_one_file:
        return likeliest_split(fits)
    # A split that shares its images with another has only some of their objects.
    apart = {
        split: fit
        for split, fit in fits.items()
        if all(found.code != "split-leak" for found in truths[split]().table.findings)
    }
    if any(fit.has_every_image for fit in apart.values()):
        return likeliest_split(apart)
    return ALL if fit_of_split(table, truths[ALL]()).is_whole else None


def _is_training(split: str) -> bool:
    return purpose_of(split) in ("train", "trainval")
