"""The task that threads and cluster workers share: one model, from its files to a score under each protocol."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.alignment.predictions import align
from harness.analysis.insight import Insight
from harness.analysis.warnings import check_outcomes
from harness.core.options import Analysis, Outputs, protocol_label
from harness.core.protocols import Protocol
from harness.core.results import Score, plain_list
from harness.core.table import Table
from harness.evaluation.counts import Sweep, count_at
from harness.evaluation.matching import Outcomes, match
from harness.evaluation.objects import images_with_predictions, prepare_objects
from harness.evaluation.summary import Summary, summarize
from harness.findings import InputError, note
from harness.formats import detect as sources
from harness.pipeline.bench import Prepared
from harness.pipeline.plan import Model
from harness.support.frozen import frozen
from harness.support.threads import both

TABLES = ("errors", "confusion", "localisation", "calibration", "worst_images", "unlabelled")
GALLERY_IMAGES = 6


@frozen
class Task:
    dataset: str
    model: Model
    analysis: Analysis
    outputs: Outputs
    folder: Path | None  # where a table too large to hand back is written


def aligned(prepared: Prepared, model: Model) -> Table:
    """The two sides are read side by side. A fault of the ground truth is raised first."""
    reading = replace(model.reading, shapes=prepared.shapes)
    try:
        loaded = [both(prepared.start, lambda: sources.load(model.source, reading))[1]]
    finally:
        truth = prepared.truth()
    return align(loaded.pop(), truth, reading)  # handed over, so that its columns are freed as they are replaced


def score_model(prepared: Prepared, task: Task) -> list[Score]:
    """Never raises for bad input: that becomes a score with nothing but findings."""
    try:
        table = aligned(prepared, task.model)
    except InputError as failure:
        return [Score(failure.findings)] * len(prepared.protocols)

    def under(protocol: Protocol) -> Score:
        try:
            return _with_tables(*score_table(prepared, table, protocol, task.analysis), prepared, task)
        except InputError as failure:
            return Score((*table.findings, *failure.findings))

    return [under(protocol) for protocol in prepared.protocols]


def score_table(prepared: Prepared, table: Table, protocol: Protocol, analysis: Analysis) -> tuple[Score, Insight]:
    objects = prepared.objects[protocol]()
    if protocol.skip_unpredicted_images:
        truth = prepared.truth().table
        objects = prepare_objects(truth, protocol, images_with_predictions(table, truth))
    outcomes = match(objects, table)
    sweep = Sweep(outcomes)
    insight, summary = both(lambda: Insight.of(sweep, analysis), lambda: summarize(outcomes))
    if table.score is None:
        summary = _undefined(summary)
    pooled, per_class = count_at(outcomes, insight.confidence)
    columns = {"class": list(outcomes.detections.table.classes.names), "objects": outcomes.object_counts()[0]}
    wanted = [("precision", value) for value in analysis.at_precision]
    wanted += [("recall", value) for value in analysis.at_recall]
    score = Score(
        findings=(*table.findings, *check_outcomes(outcomes, prepared.protocols)),
        terms=prepared.terms(objects),
        reading=table.source.describe(),
        detections=len(table),
        lowest_score=float(table.score.min()) if table.score is not None and len(table) else None,
        metrics=summary.defined_metrics() | pooled,
        per_class={name: plain_list(values) for name, values in (columns | summary.per_class | per_class).items()},
        by_threshold=plain_list(summary.by_threshold),
        operating_points=[sweep.reaching(*point) for point in wanted if table.score is not None],
    )
    return _with_extras(score, outcomes, summary, analysis), insight


def _undefined(summary: Summary) -> Summary:
    per_class = {name: values * np.nan for name, values in summary.per_class.items()}
    return Summary(dict.fromkeys(summary.metrics, np.nan), per_class, summary.by_threshold * np.nan)


def _with_extras(score: Score, outcomes: Outcomes, summary: Summary, analysis: Analysis) -> Score:
    if outcomes.detections.table.score is not None and analysis.bootstrap:
        from harness.analysis.bootstrap import resample

        samples, class_samples = resample(outcomes, analysis.bootstrap, analysis.seed, analysis.resampled_by_class)
        score = replace(score, samples=samples, class_samples=class_samples)
    return _verified(score, outcomes, summary) if analysis.verify else score


def _verified(score: Score, outcomes: Outcomes, summary: Summary) -> Score:
    from harness.analysis import verify

    if not verify.applies(outcomes.protocol):
        reason = f"{protocol_label(outcomes.protocol)}: pycocotools has no such protocol"
    elif outcomes.detections.table.score is None:
        reason = "predictions without scores"
    else:
        return replace(score, reference_difference=min(verify.largest_difference(outcomes, summary), 1.0))
    return score.noting(note("verify-does-not-apply", f"--verify does not apply to {reason}."))


def _table_names(score: Score, outputs: Outputs) -> tuple[str, ...]:
    if outputs.has_charts:
        return (*TABLES, "curves")
    if outputs.details:
        return TABLES
    lacks_scores = score.detections and score.lowest_score is None
    return ("localisation",) if lacks_scores else ()


def _with_tables(score: Score, insight: Insight, prepared: Prepared, task: Task) -> Score:
    outputs = task.outputs
    tables = {name: insight.table(name) for name in _table_names(score, outputs)}
    if "calibration" in tables:
        from harness.analysis.calibration import expected_error

        score = replace(score, calibration_error=expected_error(tables["calibration"]))
    if outputs.html:
        tables["gallery"] = insight.mistakes.gallery(prepared.pictures(), GALLERY_IMAGES)
    if outputs.details and task.folder:
        from harness.report.details import write_detections

        keys = (task.dataset, protocol_label(insight.outcomes.protocol), task.model.name)
        try:
            files = write_detections(task.folder, keys, insight.mistakes.rows(), insight.mistakes.legends())
            score = replace(score, files=files)
        except InputError as failure:  # the scores are good, and can still be shown
            score = score.noting(*failure.findings)
    return replace(score, tables=tables)
