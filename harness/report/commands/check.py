"""What `check`, `explain`, `history` and `protocols` show."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from harness.analysis.explain import Change, Explanation, Lead
from harness.core.options import flag, rule_name, rule_text
from harness.core.protocols import PROTOCOLS
from harness.core.results import Figure, Metrics
from harness.findings import counted
from harness.report import grids
from harness.report.grids import number_column, text_column
from harness.report.terminal import paragraphs, table, wrapped
from harness.support.escaping import printable

MOST_LEADS = 10
HISTORY_METRICS = ("AP", "AP50", "AP75", "F1")


def statistics_text(statistics: dict[str, Any], models: Sequence[dict[str, Any]], width: int) -> str:
    def read_as(reading: dict[str, str]) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in reading.items() if name != "path")

    per_class = {name: values for name, values in statistics["per_class"].items() if any(values)}
    totals = ", ".join(
        f"{statistics[name]:,} {name}" for name in per_class if name not in ("class", "objects", "images")
    )
    lines = [
        f"{statistics['reading']['path']}: {read_as(statistics['reading'])}",
        f"{counted(statistics['images'], 'image')} ({statistics['empty_images']:,} without objects), "
        f"{counted(statistics['classes'], 'class')}, "
        f"{counted(statistics['objects'], 'object')} (at most {statistics['most_objects_in_an_image']:,} in an image)",
        *([f"Objects: {totals}"] if totals else []),
    ]
    read = [
        f"{model['name']}: {counted(model['detections'], 'detection')}; {read_as(model['reading'])}"
        for model in models
        if "reading" in model
    ]
    classes = table(grids.columns_grid(per_class), width)
    return paragraphs("\n".join(map(printable, lines)), classes, "\n".join(map(printable, read)))


def _arguments(changes: Iterable[Change]) -> list[str]:
    return [
        word
        for rule, value in changes
        for word in ([flag(rule)] if value is True else [flag(rule), rule_text(rule, value)])
    ]


def lead_command(lead: Lead, command: Sequence[str]) -> str:
    return shlex.join([*command, "--protocol", lead.variant.protocol, *_arguments(lead.variant.changes)])


def _difference(changed: Metrics, base: Metrics, metric: str) -> float | None:
    new, old = changed.get(metric), base.get(metric)
    return None if new is None or old is None else new - old


def _two_decimals(value: float | None) -> str:
    return grids.points(value, decimals=2)


def explanation_text(explanation: Explanation, metric: str | None, command: Sequence[str], width: int) -> str:
    scores = explanation.protocols
    shown = [
        name
        for name in dict.fromkeys(["AP", "AP50", "AP75", metric or "AP"])
        if any(name in own for own in scores.values())
    ]
    grid = [
        text_column("Protocol", list(scores)),
        *(number_column(name, [own.get(name) for own in scores.values()], _two_decimals) for name in shown),
    ]
    parts = [table(grid, width)]
    for protocol, effects in explanation.effects.items():
        grid = [text_column("Change", [shlex.join(_arguments([change])) for change, _ in effects])]
        grid += [
            number_column(name, [_difference(own, scores[protocol], name) for _, own in effects], grids.change)
            for name in shown
            if name in scores[protocol]
        ]
        heading = (
            f"What each convention is worth under {protocol}, in points, changed one at a time. "
            "Others change nothing here."
        )
        parts += [wrapped(heading, width), table(grid, width)]
    if explanation.figure:
        parts += _search_text(explanation, explanation.figure, command, width)
    return paragraphs(*parts)


def _search_text(explanation: Explanation, figure: Figure, command: Sequence[str], width: int) -> list[str]:
    tried = counted(explanation.tried, "reading")
    if explanation.found:
        lines = [f"Of {tried} tried, these give {figure.printed}, simplest first:"]
        advice = (
            "A match is a lead, not a proof: with so many readings, some agree by chance, and more so at few digits."
        )
    else:
        lines = [f"None of {tried} tried gives {figure.printed}. The nearest:"]
        advice = "The figure may come from other weights, another split or another version of the labels."
        if explanation.leads and abs(explanation.leads[0].value - figure.value) < 1e-5:
            advice = "The nearest is within 0.001 points, which the rounding of saved predictions can explain."
    for lead in explanation.leads[:MOST_LEADS]:
        lines.append(f"  {lead.metric} {figure.show(lead.value)}  {_meaning(lead, explanation)}")
        lines.append(f"    {printable(lead_command(lead, command))}")
    if (more := len(explanation.leads) - MOST_LEADS) > 0:
        lines.append(f"  and {more} more, which --json lists")
    return ["\n".join(lines), wrapped(advice, width)]


def _meaning(lead: Lead, explanation: Explanation) -> str:
    def meaning(rule: str, value: Any) -> str:
        if rule == "skip_unpredicted_images":
            return f"{counted(explanation.unpredicted_images, 'image')} without predictions left out"
        return f"{rule_name(rule)} {rule_text(rule, value)}"

    return ", ".join([lead.variant.protocol, *(meaning(*change) for change in lead.variant.changes)])


def explanation_record(explanation: Explanation, command: Sequence[str]) -> dict[str, Any]:
    leads = [
        {
            "protocol": lead.variant.protocol,
            "changes": dict(lead.variant.changes),
            "metric": lead.metric,
            "value": lead.value,
            "meaning": _meaning(lead, explanation),
            "command": lead_command(lead, command),
        }
        for lead in explanation.leads
    ]
    effects = [
        {"protocol": protocol, "changes": dict([change]), "metrics": metrics}
        for protocol, own in explanation.effects.items()
        for change, metrics in own
    ]
    record: dict[str, Any] = {"protocols": explanation.protocols, "conventions": effects}
    if explanation.figure:
        record |= {"expected": explanation.figure.value, "tried": explanation.tried}
        record |= {"matches": leads} if explanation.found else {"matches": [], "nearest": leads}
    return record


def _remark(before: dict[str, Any], now: dict[str, Any]) -> str:
    remarks = ["baseline"] if now["baseline"] else []
    if not now["signature"]:
        remarks.append("not scored")
    elif before["signature"] not in (None, now["signature"]):
        remarks.append("new signature")
    return ", ".join(remarks)


def history_text(records: Iterable[dict[str, Any]], width: int) -> str:
    series: dict[str, list[dict[str, Any]]] = {}
    for record in records:
        series.setdefault(f"{record['model']} on {record['dataset']}: {record['protocol']}", []).append(record)
    parts = []
    for title, rows in series.items():
        pairs = list(zip([rows[0], *rows], rows, strict=False))
        is_comparable = [before is not now and before["signature"] == now["signature"] for before, now in pairs]
        changes = [
            _difference(now["metrics"], before["metrics"], "AP") if same else None
            for (before, now), same in zip(pairs, is_comparable, strict=True)
        ]
        grid = [
            number_column("Run", [row["run"] for row in rows]),
            text_column("Time (UTC)", [row["time"][:16].replace("T", " ") for row in rows]),
            text_column("Label", [row["label"] for row in rows]),
            *(
                number_column(name, [row["metrics"].get(name) for row in rows], _two_decimals)
                for name in HISTORY_METRICS
                if any(name in row["metrics"] for row in rows)
            ),
            number_column("Change", changes, grids.change),
            text_column("", [_remark(before, now) for before, now in pairs]),
        ]
        parts += [printable(title), table(grid, width)]
    return "\n\n".join(parts) or "No runs yet."


def protocols_text(names: Sequence[str], width: int) -> str:
    rules = [PROTOCOLS[name].rules() for name in names]
    used = {rule for protocol in PROTOCOLS.values() for rule, value in protocol.rules().items() if value}
    shown = [rule for rule in rules[0] if rule in used and rule != "sigmas"]
    grid = [text_column("Rule", [rule_name(rule) for rule in shown])]
    grid += [
        text_column(name, [f"{own[rule]:.2g}" if "epsilon" in rule else rule_text(rule, own[rule]) for rule in shown])
        for name, own in zip(names, rules, strict=True)
    ]
    return table(grid, width)
