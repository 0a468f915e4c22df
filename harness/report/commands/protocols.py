"""What `protocols` shows."""

from collections.abc import Sequence

from harness.core.options import rule_name
from harness.core.overrides import rule_text
from harness.core.protocols import PROTOCOLS
from harness.core.signature import stored_rules
from harness.report.grids import text_column
from harness.report.terminal import grid_text


def protocols_text(names: Sequence[str], width: int) -> str:
    rules = [stored_rules(PROTOCOLS[name]) for name in names]
    used = {rule for protocol in PROTOCOLS.values() for rule, value in stored_rules(protocol).items() if value}
    shown = [rule for rule in rules[0] if rule in used and rule != "sigmas"]
    grid = [text_column("Rule", [rule_name(rule) for rule in shown])]
    grid += [
        text_column(name, [f"{own[rule]:.2g}" if "epsilon" in rule else rule_text(rule, own[rule]) for rule in shown])
        for name, own in zip(names, rules, strict=True)
    ]
    return grid_text(grid, width)
