"""The findings that say what a night compared, what it could not, and what to do about that."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from harness.core.results import Check
from harness.findings import Finding, counted, error, listed, note, warning
from harness.nightly.judgements import Judgement, Obstacle, flaw_of

NAMED_MODELS = 8


def _names(judgements: Iterable[Judgement]) -> list[str]:
    return list(dict.fromkeys(own.entry.name for own in judgements))


def accept_flags(models: Sequence[str]) -> str:
    flags = [f"--accept-model{'=' if name.startswith('-') else ' '}{shlex.quote(name)}" for name in models]
    return " ".join(flags[:NAMED_MODELS]) + (" and so on" if len(flags) > NAMED_MODELS else "")


def _adviser(everyone: Sequence[Judgement], checks: Sequence[Check]) -> Callable[[Sequence[str]], str]:
    """`--accept` moves every baseline, so it is advised only where no model has one that could be used."""
    flawed = {own.entry.name: flaw for own in everyone if (flaw := flaw_of(own.entry.card))}
    failures = [check for check in checks if check.stands_as("failed")]
    has_vanished = not {check.model for check in checks} <= set(_names(everyone))
    is_all = all(own.obstacle for own in everyone) and not (flawed or failures or has_vanished)

    def advice_for(models: Sequence[str]) -> str:
        if is_all:
            return " To make these results the baselines, run again with --accept."
        advice = "".join(f" {name} {flawed[name]}, so mend it first." for name in models if name in flawed)
        if sound := [name for name in models if name not in flawed]:
            advice += f" To make a result its model's baseline, run again with {accept_flags(sound)}."
        if failing := dict.fromkeys(f"{check.model} on {check.dataset}" for check in failures if check.model in sound):
            advice += f" That moves all of a model's baselines, so first see the failure of {listed(list(failing))}."
        return advice

    return advice_for


def _not_compared(judgements: Sequence[Judgement], checks: Sequence[Check], hint: str) -> Iterator[Finding]:
    groups: dict[tuple[str, Obstacle, bool], list[Judgement]] = {}
    for own in judgements:
        if own.obstacle and not own.is_recorded:
            groups.setdefault((own.board.dataset, own.obstacle, own.has_drop_gate), []).append(own)
    advice_for = _adviser(judgements, checks)
    for (dataset, (code, reason), is_gated), group in groups.items():
        names = _names(group)
        message = f"{dataset}: nothing was compared for {listed(names)}, as {reason}."
        message += hint if code == "no-baseline" else ""
        message += advice_for(names) if code != "no-reference" else ""
        yield (error if is_gated else warning)(code, message, len(names))


def _recorded(judgements: Sequence[Judgement], checks: Sequence[Check], accepted: Sequence[str]) -> Iterator[Finding]:
    if first := list(dict.fromkeys(check.model for check in checks if check.waiver == "first night")):
        message = (
            f"The history was empty, so nothing was compared, and these results are now the baselines: {listed(first)}."
            " Keep the output folder for the next night."
        )
        yield note("first-night", message, len(first))
    if not accepted:
        return
    waived = [check for check in checks if check.waiver == "accepted"]
    failures = [f"{own.name} of {own.model} on {own.dataset}" for own in waived if own.verdict == "failed"]
    message = f"Accepted: {listed(accepted, most=NAMED_MODELS)}. That waived {counted(len(failures), 'failure')}"
    message += f" ({listed(failures, most=NAMED_MODELS)})" if failures else ""
    if uncompared := len(waived) - len(failures):
        message += f" and {counted(uncompared, 'check')} with nothing to compare"
    yield note("baseline-accepted", f"{message}.", len(accepted))
    for own in judgements:
        if own.is_recorded and (flaw := flaw_of(own.entry.card)):
            message = (
                f"{own.board.dataset}: the new baseline of {own.entry.name} {flaw}, so little can fail against it."
            )
            yield warning("baseline-accepted", message)


def remarks(
    judgements: Sequence[Judgement], checks: Sequence[Check], accepted: Sequence[str], hint: str
) -> Iterator[Finding]:
    """`hint` says why baselines may be missing."""
    yield from _not_compared(judgements, checks, hint)
    remarked: dict[tuple[str, Finding], list[Judgement]] = {}
    for own in judgements:
        for found in own.remarks:
            remarked.setdefault((own.board.dataset, found), []).append(own)
    for (dataset, found), group in remarked.items():
        names = _names(group)
        yield replace(found, message=f"{dataset}, {listed(names)}: {found.message}", count=len(names))
    references = (own.entry.name for own in judgements if own.entry.against == own.entry.name)
    for name in dict.fromkeys(references):
        message = (
            f"{name} is the reference: the other models are held to it, and it is held only to floors and ceilings."
        )
        yield note("reference-model", message)
    yield from _recorded(judgements, checks, accepted)
