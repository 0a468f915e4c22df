"""Comparing a run with its baselines and adding it to the history."""

import json
from dataclasses import replace
from typing import Any

from harness.core.options import rule_name, rule_text
from harness.core.results import NOT_POINTS, Board, Check, Columns, Entry, Run
from harness.findings import Finding, error, listed, note, quoted, warning
from harness.nightly.gates import gate_checks
from harness.nightly.history import Baseline, History
from harness.pipeline.plan import Gate


def record(run: Run, history: History, gate: Gate | None, accept: bool, with_trends: bool) -> Run:
    """A model's first score is its baseline, which then moves only on `accept`."""
    number, boards = history.add_run(run.label), []
    checks: list[Check] = []
    changed: dict[tuple[str, str], list[str]] = {}
    in_use = {(board.dataset, board.rules.name) for board in run.boards}
    for board in run.boards:
        entries = []
        for entry in board.entries:
            baselines = history.baselines(board, entry)
            retired = [name for name in baselines if (board.dataset, name) not in in_use]
            baseline = baselines.get(board.rules.name)
            difference = _what_changed(board, entry, baseline, retired)
            comparable = None if difference else baseline
            before = comparable.score.metrics["AP"] if comparable else None
            if difference and not accept:
                changed.setdefault((board.dataset, difference), []).append(entry.name)
            elif _becomes_baseline(entry, baseline, accept):
                history.set_baseline(number, board, entry)
                for name in retired if accept else ():
                    history.drop_baseline(board, entry, name)
                before = entry.ap if before is None else before
            if gate and entry.score.terms:
                checks += gate_checks(gate, board, entry, None if accept else comparable)
            entries.append(entry if before is None or entry.ap is None else replace(entry, change=entry.ap - before))
            history.add_score(number, board, entry)
        boards.append(replace(board, entries=tuple(entries), trend=_trend(history, board) if with_trends else None))
    findings = [_changed_finding(*key, names, is_gated=gate is not None) for key, names in changed.items()]
    findings += _vanished_models(run, history, gate is not None, accept)
    if gate:
        findings += _unused_limits(gate, run)
    if accept:
        findings.append(note("baseline-accepted", "This run's scores are now the baselines."))
    return replace(
        run, boards=tuple(boards), checks=(*run.checks, *checks), run_findings=(*run.run_findings, *findings)
    )


def _becomes_baseline(entry: Entry, baseline: Baseline | None, accept: bool) -> bool:
    """An undefined AP never replaces a defined one, and is itself replaced by the first that is."""
    if not entry.score.terms or not baseline:
        return bool(entry.score.terms)
    has_ap, had_ap = entry.ap is not None, baseline.score.metrics["AP"] is not None
    return accept if has_ap == had_ap else has_ap


def _trend(history: History, board: Board) -> Columns:
    points = [(entry.name, *point) for entry in board.entries for point in history.trend(board, entry)]
    return {name: [point[at] for point in points] for at, name in enumerate(("model", "time", "AP"))}


def _what_changed(board: Board, entry: Entry, baseline: Baseline | None, retired: list[str]) -> str | None:
    now = entry.score.terms
    if not now or not (baseline or retired):
        return None
    if not baseline or not (before := baseline.score.terms):
        return f"the protocol was {listed(retired)} and is now {board.rules.name}"
    if before.signature == now.signature:
        return None

    def shown(rule: str, value: Any) -> str:
        return rule_text(rule, tuple(value) if isinstance(value, list) else value)[:60]

    rules = json.loads(json.dumps(board.rules.rules()))
    parts = [
        f"the protocol's {rule_name(rule)} was {shown(rule, old)} and is now {shown(rule, rules[rule])}"
        for rule, old in baseline.rules.items()
        if rule in rules and old != rules[rule]
    ]
    parts += [
        f"the ground truth's {fact} was {before.truth.get(fact)} and is now {now.truth.get(fact)}"
        for fact in dict.fromkeys([*before.truth, *now.truth])
        if before.truth.get(fact) != now.truth.get(fact) and fact != "digest"
    ]
    if before.truth["digest"] != now.truth["digest"]:
        was, is_now = (f"{terms.objects:,} objects in {terms.images:,} images" for terms in (before, now))
        extent = f", from {was} to {is_now}" if was != is_now else ""
        parts.append(f"the ground truth's content changed{extent}")
    return "; ".join(parts) or "the protocol's rules changed"


def _changed_finding(dataset: str, difference: str, models: list[str], is_gated: bool) -> Finding:
    message = (
        f"{dataset}: since the baseline, {difference}. Nothing was compared for {listed(list(dict.fromkeys(models)))}. "
        "If the change is meant, run again with --accept."
    )
    return (error if is_gated else warning)("baseline-not-comparable", message)


def _vanished_models(run: Run, history: History, is_gated: bool, accept: bool) -> list[Finding]:
    """A file that a glob no longer finds would otherwise leave the gate unnoticed."""
    entries: dict[str, list[Entry]] = {}
    for board, entry in run.entries():
        entries.setdefault(board.dataset, []).append(entry)
    findings = []
    for dataset in entries:
        gone = history.vanished(dataset, entries[dataset])
        for model in gone if accept else ():
            history.drop_model(dataset, model)
        if gone and not accept:
            message = f"{dataset}: the glob no longer finds {listed(gone)}. If that is meant, run again with --accept."
            findings.append((error if is_gated else note)("model-vanished", message, len(gone)))
    return findings


def _unused_limits(gate: Gate, run: Run) -> list[Finding]:
    """A limit on a metric that no board has would pass for ever."""
    scores = [entry.score for _, entry in run.entries()]
    if not all(any(entry.score.terms for entry in board.entries) for board in run.boards):
        return []
    overall = dict.fromkeys(name for score in scores for name in score.metrics if name not in NOT_POINTS)
    by_class = dict.fromkeys(name for score in scores for name in score.per_class if name not in NOT_POINTS)
    limits = [(metric, overall) for metric in (*gate.min, *gate.max_drop)]
    limits += [(metric, by_class) for metric in (*gate.class_min, *gate.max_class_drop)]
    return [
        error("bad-config", f"[gate] names the metric {quoted(metric)}, but there are only {', '.join(known)}.")
        for metric, known in limits
        if metric not in known
    ]
