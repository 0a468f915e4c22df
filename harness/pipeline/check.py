"""`check`: reading and aligning, without scoring."""

from collections.abc import Sequence
from dataclasses import replace

from harness.alignment.row_checks import unstated_angles
from harness.analysis.statistics import Inspection, dataset_statistics
from harness.core.results import Entry, Scorecard
from harness.core.table import Table
from harness.findings import Finding, InputError, has_error, listed, note
from harness.formats import sources
from harness.formats.pictures import locate_pictures, picture_folders
from harness.formats.splits import Purpose, SeveralSplits, purpose_of
from harness.pipeline.bench import Bench
from harness.pipeline.model import entry_of
from harness.pipeline.plan import Dataset, Model, Plan
from harness.support.threads import parallel_map, thread_limit

SHOWN_FIRST: dict[Purpose | None, int] = {"val": 0, "test": 1}


def inspect(plan: Plan) -> Inspection:
    (dataset,) = plan.datasets
    with thread_limit(plan.jobs):
        splits, remarks = _splits(dataset)
        if len(splits) > 1:
            from harness.pipeline.leaks import check_leaks

            remarks += check_leaks(str(dataset.source), splits)
        if len(splits) > 1 and not dataset.reading.split and not dataset.models:
            split = min(splits, key=lambda name: SHOWN_FIRST.get(purpose_of(name), len(SHOWN_FIRST)))
            dataset = replace(dataset, reading=replace(dataset.reading, split=split))
            message = f"{dataset.source}: the statistics and the other findings are those of the split {split}."
            remarks.append(note("split-chosen", f"{message} --split checks another: {listed(list(splits), most=12)}."))
        return _inspected(Bench(dataset, plan), remarks)


def _inspected(bench: Bench, remarks: list[Finding]) -> Inspection:
    def look_at(model: Model) -> Entry:
        try:
            table = bench.predictions(model)
        except InputError as failure:
            return entry_of(model, Scorecard(failure.findings))
        of_shapes = (found for protocol in dataset.protocols for found in bench.shape_findings(protocol, table))
        findings = tuple(dict.fromkeys([*table.findings, *of_shapes]))
        return entry_of(model, Scorecard(findings, reading=table.source.describe(), detections=len(table)))

    dataset = bench.dataset
    own = (found for protocol in dataset.protocols for found in bench.board(protocol).findings)
    if has_error(findings := tuple(dict.fromkeys([*own, *remarks]))):
        return Inspection(findings, None, [])
    if not dataset.models:  # Predictions could still hold the two spellings apart.
        findings += tuple(slip.finding("warning") for slip in bench.truth().misspellings if slip.is_rare)
        if not bench.truth().table.source.is_angle_settled:  # They could also show what the angles mean.
            findings += (replace(unstated_angles(bench.truth().table, dataset.reading), severity="warning"),)
    return Inspection(findings, dataset_statistics(bench.truth().table), parallel_map(look_at, dataset.models))


def _splits(dataset: Dataset) -> tuple[dict[str, Table], list[Finding]]:
    """Each split that can be read, with its pictures. One such as `trainval` is meant to repeat others."""
    reading = replace(dataset.reading, shapes=False)
    try:
        if sources.load(dataset.source, replace(reading, split=None)).source.split is None:
            return {}, []
        names: Sequence[str] = ("train", "val", "test")  # A description may give them all one place.
        present: Sequence[str] = ()
    except SeveralSplits as several:
        names, present = [*several.choices, "val", "test"], several.choices
    except InputError:
        return {}, []
    splits: dict[str, Table] = {}
    remarks = []
    for name in dict.fromkeys(names):
        try:
            table = sources.load(dataset.source, replace(reading, split=name))
        except InputError as failure:
            if name in present and name != reading.split:
                remarks.append(note("split-leak", f"The split {name} was not compared with the others. {failure}"))
            continue
        if table.source.split and purpose_of(name) != "trainval":
            images = locate_pictures(table.images, picture_folders(table.source, reading.images))
            splits.setdefault(table.source.split, replace(table, images=images))
    return splits, remarks
