"""What each command does with its arguments. Each returns its exit code."""

import os
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from harness.cli import output
from harness.core import options, values
from harness.core.options import Given, Option, flag, parse_options
from harness.core.protocols import PROTOCOLS, protocol_named
from harness.core.results import Figure
from harness.core.signature import stored_rules
from harness.findings import InputError, counted, listed
from harness.pipeline.job import run_job
from harness.pipeline.naming import model_names
from harness.pipeline.night import Night, replacing_verdict
from harness.pipeline.plan import Plan, plan_for, protocols_for
from harness.report import earlier_reports, grids, records, terminal
from harness.report.publishing import published
from harness.support.escaping import printable

if TYPE_CHECKING:
    from decimal import Decimal

    from harness.analysis.explain import Goal

SHOWN_RUNS = 20
MODEL_OPTION_CODES = {"box-layout", "class-mismatch", "ambiguous-classes", "ambiguous-rows"}
OWN_OPTIONS = (
    Option("out", "", values.path, ""),
    Option("last", "", values.whole(1), ""),
    Option("expect", "", values.figures, ""),
)
ALL_OPTIONS = (*options.SCORING_OPTIONS, *options.OUTPUT_OPTIONS, *OWN_OPTIONS)


def _given(arguments: Namespace) -> Given:
    return parse_options(options.pick(vars(arguments), ALL_OPTIONS), ALL_OPTIONS)


def _name_and_path(word: str) -> tuple[str | None, str]:
    """A path may have `=` in it, as `epoch=3.json` does."""
    name, _, path = word.partition("=")
    if not name or not path or os.path.lexists(_matches(word)[0]):
        return None, word
    path = os.path.expanduser(path)
    return (name, path) if os.path.lexists(path) or os.sep not in name else (None, word)


def _matches(pattern: str) -> list[str]:
    """Windows' shells leave wildcards to the program. A pattern that matches nothing stays, to be reported missing."""
    if os.path.lexists(pattern) or not any(wildcard in pattern for wildcard in "*?["):
        return [pattern]
    import glob

    return sorted(glob.glob(os.path.expanduser(pattern), recursive=True)) or [pattern]


def _only_match(pattern: str) -> str:
    if len(matches := _matches(pattern)) > 1:
        raise InputError.of("bad-option", f"{pattern} must stand for one path, but matches {listed(matches)}.")
    return matches[0]


def _plan(arguments: Namespace, given: Given) -> Plan:
    pairs = [(name, path) for name, pattern in map(_name_and_path, arguments.predictions) for path in _matches(pattern)]
    if not arguments.truth or not all(path for _, path in pairs):
        raise InputError.of("missing-path", "A path is empty. Is a shell variable unset?")
    names = model_names([path for _, path in pairs], [name for name, _ in pairs])
    models = {name: Path(path) for name, (_, path) in zip(names, pairs, strict=True)}
    return plan_for(Path(_only_match(arguments.truth)), models, arguments.protocol, given)


def _job(plan: Plan, night: Night | None, arguments: Namespace) -> int:
    with output.progress(sum(len(dataset.models) for dataset in plan.datasets)) as on_model_done:
        run = run_job(plan, night, arguments.scheduler, on_model_done)
    parts = [terminal.run_text(run, output.width())]
    if night:
        parts.append(f"{run.verdict}. {grids.tally(run.checks)}")
        reused = {(board.dataset, entry.name): entry.reused for board, entry in run.entries()}
        parts.append(f"Reused {sum(reused.values()):,} of {counted(len(reused), 'result')}.")
    if plan.folder and parts[0] and not any(found.code == "cannot-write" for found in run.findings):
        folder = os.path.relpath(plan.folder) if night else plan.folder
        parts.append(printable(f"Reports are in {folder}"))
        if earlier := earlier_reports(run, plan.folder, plan.outputs):
            parts.append(f"Left there from an earlier run, and not updated: {', '.join(earlier)}.")
    codes = {found.code for _, entry in run.entries() for found in entry.card.findings}
    if not night and len(plan.datasets[0].models) > 1 and codes & MODEL_OPTION_CODES:
        parts.append("An option applies to every model. To give each its own, use a config and `harness run`.")
    document = records.results_json(published(run)) if arguments.json else None
    output.show(terminal.paragraphs(*parts), grids.located_findings(run), document)
    return run.exit_code


def evaluate(arguments: Namespace) -> int:
    given = _given(arguments)
    wants_files = bool(options.pick(given, options.OUTPUT_OPTIONS))
    plan = _plan(arguments, given)
    usual = Path("reports", plan.datasets[0].name.strip(".") or "dataset") if wants_files else None
    return _job(replace(plan, folder=given.get("out", usual)), None, arguments)


def run(arguments: Namespace) -> int:
    from harness.pipeline.config import read_config, verdict_folder

    config = Path(arguments.config)
    night = Night(arguments.label, arguments.accept, tuple(arguments.accept_model), not arguments.no_cache)
    with replacing_verdict(night, Path(os.path.expanduser(arguments.out)) if arguments.out else verdict_folder(config)):
        given = _given(arguments)
        plan = read_config(config, given)
        return _job(replace(plan, folder=given.get("out", plan.folder)), night, arguments)


def check(arguments: Namespace) -> int:
    from harness.pipeline.check import inspect
    from harness.report.commands.check import inspection_document, statistics_text

    seen = inspect(_plan(arguments, _given(arguments)))
    findings = grids.shared_findings(seen.findings, seen.models)
    text = statistics_text(seen.statistics, seen.models, output.width()) if seen.statistics else ""
    document = inspection_document(seen) if arguments.json else None
    output.show(text if findings else f"{text}\n\nNo findings.", findings, document)
    return 2 if seen.has_error else 0


def _goals(figures: list[tuple[str | None, Decimal]], metrics: list[str]) -> list[Goal]:
    """Each --metric goes with the figure in the same place among those that name none."""
    from harness.analysis.explain import Goal

    unnamed = sum(name is None for name, _ in figures)
    if figures and metrics and len(metrics) != unnamed:
        message = f"{counted(len(metrics), 'metric')} for {counted(unnamed, 'figure')}"
        raise InputError.of("bad-option", f"--metric names {message}. Write each as in --expect AP50=60.9.")
    spare = iter(metrics)
    return [Goal(Figure(printed), name or next(spare, None)) for name, printed in figures]


def explain(arguments: Namespace) -> int:
    from harness.pipeline.explain import explain_model
    from harness.report.commands.explain import explanation_record, explanation_text

    given = _given(arguments)
    metrics = [name for text in arguments.metric or () for name in values.items(text)]
    _only_match(_name_and_path(arguments.predictions[0])[1])
    plan, goals = _plan(arguments, given), _goals(given.get("expect", []), metrics)
    candidates = () if arguments.protocol else protocols_for(PROTOCOLS, given)
    explanation, findings = explain_model(plan, candidates, goals, metrics)
    typed = options.pick(vars(arguments), (*options.READING_OPTIONS, *options.RULE_OPTIONS))
    kept = [flag(name) + ("" if value is True else f"={value}") for name, value in typed.items() if value is not None]
    command = ["harness", "eval", arguments.truth, *arguments.predictions, *kept]
    document = records.document(findings=records.finding_records(findings), **explanation_record(explanation, command))
    text = explanation_text(explanation, command, output.width())
    output.show(text, [("", found) for found in findings], document if arguments.json else None)
    return 0 if explanation.found else 1


def convert(arguments: Namespace) -> int:
    from harness.pipeline.convert import convert

    given, truth = _given(arguments), arguments.truth and Path(_only_match(arguments.truth))
    joining = list(options.pick(given, options.JOINING_OPTIONS))
    if joining and not truth:
        message = f"{flag(joining[0])} is for joining predictions to a ground truth, so it needs --truth."
        raise InputError.of("bad-option", message)
    source, destination = Path(_only_match(arguments.source)), Path(arguments.destination)
    table, findings = convert(source, destination, arguments.to, truth, given, arguments.force)
    text = f"Wrote {counted(len(table), 'box')} on {counted(len(table.images), 'image')} to {arguments.destination}"
    output.show(printable(text), [("", found) for found in findings])
    return 0


def history(arguments: Namespace) -> int:
    from harness.nightly.history import records as stored_records
    from harness.nightly.store import opened
    from harness.pipeline.config import output_folder
    from harness.report.commands.history import history_text

    given = _given(arguments)
    with opened(given.get("out") or output_folder(Path(arguments.config))) as store:
        found = list(
            stored_records(store, given.get("last", None if arguments.json else SHOWN_RUNS), arguments.per_class)
        )
    if arguments.json:
        output.show("", [], records.document(findings=[], runs=records.run_records(found)))
    else:
        output.show(history_text((record for record, _ in found), output.width()), [])
    return 0


def protocols(arguments: Namespace) -> int:
    from harness.report.commands.protocols import protocols_text

    names = [protocol_named(name).name for name in arguments.names or PROTOCOLS]
    document = records.document(protocols={name: stored_rules(PROTOCOLS[name]) for name in names})
    output.show(protocols_text(names, min(output.width(), 160)), [], document if arguments.json else None)
    return 0


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "eval": evaluate,
    "run": run,
    "check": check,
    "explain": explain,
    "convert": convert,
    "history": history,
    "protocols": protocols,
}
