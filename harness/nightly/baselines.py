"""Comparing a run with its baselines and adding it to the history."""

import json
from dataclasses import replace
from typing import Any

from harness.core.options import rule_name
from harness.core.overrides import rule_text
from harness.core.results import Board, Check, Columns, Entry, Run
from harness.core.signature import signed_rules, stored_rules
from harness.evaluation.metrics import reported
from harness.findings import Finding, error, listed, note, quoted, warning
from harness.nightly.gates import Gate, gate_checks
from harness.nightly.history import Baseline, History


def record(run: Run, history: History, gate: Gate | None, accept: bool, with_trends: bool) -> Run:
    """A model's first score is its baseline, which then moves only on `accept`."""
    number, boards = history.add_run(run.label), []
    checks: list[Check] = []
    changed: dict[tuple[str, str], list[str]] = {}
    in_use = {(board.dataset, board.protocol.name) for board in run.boards}
    for board in run.boards:
        entries, metrics = [], reported(board.protocol)
        for entry in board.entries:
            baselines = history.baselines(board, entry)
            retired = [name for name in baselines if (board.dataset, name) not in in_use]
            baseline = baselines.get(board.protocol.name)
            difference = _what_changed(board, entry, baseline, retired)
            comparable = None if difference else baseline
            before = comparable.card.metrics.get(board.protocol.headline) if comparable else None
            if difference and not accept:
                changed.setdefault((board.dataset, difference), []).append(entry.name)
            elif _becomes_baseline(entry, baseline, accept, board.protocol.headline):
                history.set_baseline(number, board, entry)
                if accept:
                    for name in retired:
                        history.drop_baseline(board, entry, name)
                before = entry.card.headline if before is None else before
            if gate and entry.card.terms:
                checks += gate_checks(gate, board, entry, None if accept else comparable, metrics)
            entries.append(
                entry
                if before is None or entry.card.headline is None
                else replace(entry, change=entry.card.headline - before)
            )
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


def _becomes_baseline(entry: Entry, baseline: Baseline | None, accept: bool, headline: str) -> bool:
    """An undefined headline never replaces a defined one, and is itself replaced by the first that is."""
    if not entry.card.terms or not baseline:
        return bool(entry.card.terms)
    has_value, had_value = entry.card.headline is not None, baseline.card.metrics.get(headline) is not None
    return accept if has_value == had_value else has_value


def _trend(history: History, board: Board) -> Columns:
    points = [(entry.name, *point) for entry in board.entries for point in history.trend(board, entry)]
    return {name: [point[at] for point in points] for at, name in enumerate(("model", "time", "value"))}


def _what_changed(board: Board, entry: Entry, baseline: Baseline | None, retired: list[str]) -> str | None:
    now = entry.card.terms
    if not now or not (baseline or retired):
        return None
    if not baseline or not (before := baseline.card.terms):
        return f"the protocol was {listed(retired)} and is now {board.protocol.name}"
    if before.signature == now.signature:
        return None

    def shown(rule: str, value: Any) -> str:
        return rule_text(rule, tuple(value) if isinstance(value, list) else value)[:60]

    rules = json.loads(json.dumps(stored_rules(board.protocol)))
    parts = [
        f"the protocol's {rule_name(rule)} was {shown(rule, old)} and is now {shown(rule, rules[rule])}"
        for rule, old in baseline.rules.items()
        if rule in rules and old != rules[rule]
    ]
    later = json.loads(json.dumps(signed_rules(board.protocol)))
    parts += [
        f"the protocol's {rule_name(rule)} is now {shown(rule, value)}"
        for rule, value in later.items()
        if rule not in baseline.rules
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
        if accept:
            for model in gone:
                history.drop_model(dataset, model)
        elif gone:
            message = f"{dataset}: the glob no longer finds {listed(gone)}. If that is meant, run again with --accept."
            findings.append((error if is_gated else note)("model-vanished", message, len(gone)))
    return findings


def _unused_limits(gate: Gate, run: Run) -> list[Finding]:
    """A limit on a metric that no board has would pass for ever."""
    if not all(any(entry.card.terms for entry in board.entries) for board in run.boards):
        return []
    protocols = dict.fromkeys(board.protocol for board in run.boards)
    in_points = [
        pair for protocol in protocols for pair in reported(protocol).items() if pair[1].metric.unit == "points"
    ]
    overall = dict.fromkeys(name for name, _ in in_points)
    by_class = dict.fromkeys(name for name, own in in_points if own.by_class)
    limits = [(metric, overall) for metric in (*gate.min, *gate.max_drop)]
    limits += [(metric, by_class) for metric in (*gate.class_min, *gate.max_class_drop)]
    return [
        error("bad-config", f"[gate] names the metric {quoted(metric)}, but there are only {', '.join(known)}.")
        for metric, known in limits
        if metric not in known
    ]
