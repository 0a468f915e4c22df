"""What `explain` shows."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from harness.analysis.explain import Change, Explanation, Lead
from harness.core.options import flag, rule_name
from harness.core.overrides import rule_text
from harness.core.protocols import PROTOCOLS
from harness.core.results import difference
from harness.findings import counted
from harness.report import grids
from harness.report.grids import number_column, text_column
from harness.report.terminal import grid_text, paragraphs, wrapped
from harness.support.escaping import printable

MOST_LEADS = 10


def _arguments(changes: Iterable[Change]) -> list[str]:
    return [
        word
        for rule, value in changes
        for word in ([flag(rule)] if value is True else [flag(rule), rule_text(rule, value)])
    ]


def _changes(lead: Lead, explanation: Explanation) -> dict[str, Any]:
    is_given = explanation.shape and PROTOCOLS[lead.variant.protocol].shape == "box"
    return ({"shape": explanation.shape} if is_given else {}) | dict(lead.variant.changes)


def lead_command(lead: Lead, explanation: Explanation, command: Sequence[str]) -> str:
    return shlex.join([*command, "--protocol", lead.variant.protocol, *_arguments(_changes(lead, explanation).items())])


def explanation_text(explanation: Explanation, command: Sequence[str], width: int) -> str:
    scores, shown = explanation.protocols, explanation.shown
    grid = [
        text_column("Protocol", list(scores)),
        *(number_column(name, [own.get(name) for own in scores.values()], grids.fine_points) for name in shown),
    ]
    base, effects = scores[explanation.priced], explanation.effects
    changes = [text_column("Change", [shlex.join(_arguments([change])) for change, _ in effects])]
    changes += [
        number_column(name, [difference(own, base, name) for _, own in effects], grids.change)
        for name in shown
        if name in base
    ]
    heading = (
        f"What each convention is worth under {explanation.priced}, in points, changed one at a time. "
        "Others change nothing here."
    )
    parts = [grid_text(grid, width), wrapped(heading, width), grid_text(changes, width)]
    if explanation.shape:
        parts.insert(0, f"Both sides are rotated, so each protocol for boxes has --shape {explanation.shape}.")
    if explanation.goals:
        parts += _search_text(explanation, command, width)
    return paragraphs(*parts)


def _search_text(explanation: Explanation, command: Sequence[str], width: int) -> list[str]:
    tried, goals = counted(explanation.tried, "variant"), explanation.goals
    printed = " and ".join(str(goal.figure.printed) for goal in goals)
    if explanation.found:
        lines = [f"Of {tried} tried, these give {printed}, simplest first:"]
        advice = (
            "A match is a lead, not a proof: with so many variants, some agree by chance, and more so at few digits."
        )
    else:
        lines = [f"None of {tried} tried gives {printed}. The nearest:"]
        advice = "The figure may come from other weights, another split or another version of the labels."
        if explanation.leads and explanation.leads[0].distance(goals) < 1e-5:
            advice = "The nearest is within 0.001 points, which the rounding of saved predictions can explain."
    for lead in explanation.leads[:MOST_LEADS]:
        values = (
            f"{name} {goal.figure.show(value)}" for goal, (name, value) in zip(goals, lead.values.items(), strict=True)
        )
        lines.append(f"  {', '.join(values)}  {_meaning(lead, explanation)}")
        lines.append(f"    {printable(lead_command(lead, explanation, command))}")
    if (more := len(explanation.leads) - MOST_LEADS) > 0:
        lines.append(f"  and {more} more, which --json lists")
    return ["\n".join(lines), wrapped(advice, width)]


def _meaning(lead: Lead, explanation: Explanation) -> str:
    def meaning(rule: str, value: Any) -> str:
        if rule == "skip_unpredicted_images":
            return f"{counted(explanation.unpredicted_images, 'image')} without predictions left out"
        return f"{rule_name(rule)} {rule_text(rule, value)}"

    return ", ".join([lead.variant.protocol, *(meaning(*change) for change in _changes(lead, explanation).items())])


def explanation_record(explanation: Explanation, command: Sequence[str]) -> dict[str, Any]:
    leads = [
        {
            "protocol": lead.variant.protocol,
            "changes": _changes(lead, explanation),
            "metric": next(iter(lead.values)),
            "value": next(iter(lead.values.values())),
            "values": lead.values,
            "meaning": _meaning(lead, explanation),
            "command": lead_command(lead, explanation, command),
        }
        for lead in explanation.leads
    ]
    effects = [
        {"protocol": explanation.priced, "changes": dict([change]), "metrics": metrics}
        for change, metrics in explanation.effects
    ]
    record: dict[str, Any] = {"protocols": explanation.protocols, "conventions": effects}
    if figures := [goal.figure.value for goal in explanation.goals]:
        record |= {"expected": figures[0], "figures": figures, "tried": explanation.tried}
        record |= {"matches": leads} if explanation.found else {"matches": [], "nearest": leads}
    return record
