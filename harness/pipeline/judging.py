"""One model on one board: its checks, and what becomes of its baseline."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from harness.core.results import Check, Entry, Waiver
from harness.findings import Code
from harness.nightly import history
from harness.nightly.baselines import Baseline, put_baseline
from harness.nightly.checks import Comparison, Trial, applies, ruling
from harness.nightly.gates import Gate, Limit
from harness.nightly.history import EarlierNight, Stamp
from harness.nightly.judgements import Judgement, Obstacle, flaw_of
from harness.pipeline.standards import (
    Candidate,
    Standard,
    gated_standard,
    is_void,
    reference_standard,
    ungated_standard,
)
from harness.support.frozen import frozen


@frozen
class Hearing:
    """All that bears on a candidate besides its own files."""

    stamp: Stamp  # tonight's
    baselines: Mapping[str, Baseline]  # the model's on this dataset, by protocol, as they were before tonight
    protocols: tuple[str, ...]  # the dataset's tonight
    reference: Entry | None  # the model in `against`, under this protocol
    is_first_night: bool  # The history is empty.
    waiver: Waiver | None  # what allows tonight's result to become the baseline


def _limits_on(candidate: Candidate) -> list[Limit]:
    gate, entry = candidate.model.gate or Gate(), candidate.entry
    metrics, is_reference = candidate.reported, gate.against == entry.name
    return [
        limit
        for limit in gate.limits
        if applies(limit, entry.card, metrics) and not (is_reference and limit.bound == "drop")
    ]


def judged(candidate: Candidate, hearing: Hearing) -> Judgement:
    gate, entry, metrics = candidate.model.gate or Gate(), candidate.entry, candidate.reported
    against, has_drop_gate = gate.against, any(limit.metric in metrics for limit in gate.drops)
    if not entry.card.terms or against == entry.name:
        return _judgement(candidate, hearing, Standard(), has_drop_gate)
    if against:
        standard = reference_standard(candidate, against, hearing.reference)
        return _judgement(candidate, hearing, standard, has_drop_gate)
    return _gated(candidate, hearing) if has_drop_gate else _ungated(candidate, hearing)


def _may_be_accepted(candidate: Candidate, hearing: Hearing) -> bool:
    """An undefined headline never replaces a defined one."""
    headline = candidate.board.protocol.headline
    had_value = any(own.card.metrics.get(headline) is not None for own in hearing.baselines.values())
    return hearing.waiver == "accepted" and (candidate.entry.card.headline is not None or not had_value)


def _ungated(candidate: Candidate, hearing: Hearing) -> Judgement:
    """Without a drop gate, the baseline is only figures, and only serves to show the change."""
    card, protocol = candidate.entry.card, candidate.board.protocol
    retired = (own for name, own in hearing.baselines.items() if name not in hearing.protocols)
    baseline = hearing.baselines.get(protocol.name) or next(retired, None)
    if baseline and (is_void(baseline) or baseline.card.metrics.get(protocol.headline, 0) is None):
        baseline = None
    # A history starts from its first night's figures, so only a model that joins it later is new.
    start = Standard(Comparison(card, card) if hearing.is_first_night else None)
    standard = ungated_standard(candidate, baseline) if baseline else start
    is_new = not (baseline or hearing.is_first_night)
    judgement = _judgement(candidate, hearing, standard, has_drop_gate=False, is_new=is_new)
    if _may_be_accepted(candidate, hearing) or not (baseline or flaw_of(card) or card.headline is None):
        put_baseline(candidate.store, candidate.board, candidate.entry, candidate.as_figures(hearing.stamp))
        return replace(judgement, is_recorded=True)
    return judgement


def _gated(candidate: Candidate, hearing: Hearing) -> Judgement:
    standard = gated_standard(candidate, hearing.baselines)
    judgement = _judgement(candidate, hearing, standard, has_drop_gate=True, is_new=not hearing.baselines)
    put = partial(put_baseline, candidate.store, candidate.board, candidate.entry)
    drops = {limit.name for limit in (candidate.model.gate or Gate()).drops}
    unpassed = [check for check in judgement.checks if check.name in drops and not check.passed]
    # A gated metric that is undefined would fail against any baseline, so none is made of it.
    is_defined = all(candidate.entry.card.metrics[check.values["metric"]] is not None for check in unpassed)
    is_sound = not flaw_of(candidate.entry.card)
    if is_defined and (_may_be_accepted(candidate, hearing) or (hearing.waiver == "first night" and is_sound)):
        put(candidate.as_predictions(hearing.stamp))
        checks = (replace(check, waiver=hearing.waiver) if check in unpassed else check for check in judgement.checks)
        # What the old baseline lacked no longer matters.
        remarks = tuple(found for found in judgement.remarks if found.code == "baseline-rescored")
        return replace(judgement, checks=tuple(checks), remarks=remarks, is_recorded=True)
    if standard.renewed and is_sound and not unpassed:
        put(standard.renewed())
    return judgement


def _judgement(
    candidate: Candidate, hearing: Hearing, standard: Standard, has_drop_gate: bool, is_new: bool = False
) -> Judgement:
    gate, board, entry = candidate.model.gate or Gate(), candidate.board, candidate.entry
    comparison, metrics, headline = standard.comparison, candidate.reported, board.protocol.headline
    trials = (Trial(limit, gate, entry.card, comparison, metrics, headline) for limit in _limits_on(candidate))
    checks = tuple(_check(candidate, hearing, standard, trial) for trial in trials)
    obstacle, uncompared = standard.obstacle, [check for check in checks if check.verdict == "not compared"]
    if has_drop_gate and not uncompared:  # An undefined metric fails whatever it would be compared with.
        obstacle = None
    elif comparison and uncompared:
        code: Code = "no-reference" if gate.against else "baseline-not-comparable"
        obstacle = Obstacle(code, f"there is no figure to compare with for {uncompared[0].name}")
    values = [card.metrics.get(headline) for card in (comparison.now, comparison.before)] if comparison else [None] * 2
    change = None if values[0] is None or values[1] is None else values[0] - values[1]
    entry = replace(entry, change=change, against=gate.against, is_new=is_new)
    return Judgement(board, entry, checks, has_drop_gate, obstacle, standard.remarks)


def _check(candidate: Candidate, hearing: Hearing, standard: Standard, trial: Trial) -> Check:
    limit, comparison, board = trial.limit, trial.comparison, candidate.board
    verdict, message, excused = ruling(trial, standard.obstacle.reason if standard.obstacle else "")
    values: dict[str, object] = {
        "metric": limit.metric,
        "value": trial.value_in(comparison.now if comparison and limit.bound == "drop" else trial.card),
        "limit": trial.allowed,
        "baseline": trial.value_in(comparison.before) if comparison else None,
    }
    values |= {name: value for name, value in {"class": limit.class_name, "excused": excused}.items() if value}
    if comparison and trial.gate.against and limit.bound == "drop":
        message = f"against {trial.gate.against}, {message}"
    check = Check(
        "gate", board.dataset, board.protocol_label, candidate.entry.name, limit.name, verdict, message, values
    )
    if verdict != "failed":
        return check
    began = _began(candidate, hearing, standard, trial, check)
    message += f". Failing since {began}" + (f"; the baseline is from {standard.stamp}" if standard.stamp else "")
    nights = {"failing_since": vars(began), "baseline_from": standard.stamp and vars(standard.stamp)}
    return replace(check, message=message, values=values | nights)


def _began(candidate: Candidate, hearing: Hearing, standard: Standard, trial: Trial, check: Check) -> Stamp:
    """The first of the nights on which the check has failed without a break. Nights without a verdict are no break."""

    def would_have_failed(night: EarlierNight) -> bool:
        is_after_baseline = standard.stamp is not None and night.stamp.run > standard.stamp.run
        if night.signature != candidate.board.signature or (trial.limit.bound == "drop" and not is_after_baseline):
            return False
        card = replace(history.figures_of(candidate.store, night), terms=trial.card.terms)
        comparison = trial.comparison and Comparison(trial.comparison.before, card)
        return ruling(replace(trial, card=card, comparison=comparison)).verdict == "failed"

    first = hearing.stamp
    for night in history.earlier_nights(candidate.store, candidate.board, candidate.entry, check):
        if night.is_waived or night.verdict == "passed" or (night.verdict is None and not would_have_failed(night)):
            break
        if night.verdict != "not compared":
            first = night.stamp
    return first
