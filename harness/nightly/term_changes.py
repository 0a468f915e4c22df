"""How the terms of a score differ from its baseline's, in words."""

import json
from collections.abc import Sequence
from typing import Any

from harness.core.options import rule_name
from harness.core.overrides import rule_text
from harness.core.protocols import Protocol
from harness.core.signature import Terms, signed_rules, stored_rules


def _rule_changes(before: dict[str, Any], protocol: Protocol) -> list[str]:
    def shown(rule: str, value: Any) -> str:
        return rule_text(rule, tuple(value) if isinstance(value, list) else value)[:60]

    rules, signed = json.loads(json.dumps([stored_rules(protocol), signed_rules(protocol)]))
    changed = [
        f"the protocol's {rule_name(rule)} was {shown(rule, old)} and is now {shown(rule, rules[rule])}"
        for rule, old in before.items()
        if rule in rules and old != rules[rule]
    ]
    later = [rule for rule in signed if rule not in before]
    return changed + [f"the protocol's {rule_name(rule)} is now {shown(rule, signed[rule])}" for rule in later]


def term_changes(before: Terms, rules: dict[str, Any], now: Terms, protocol: Protocol, labels: Sequence[str]) -> str:
    """`rules` are those of `before`, and `labels` says how the ground truth changed, as far as that is known."""
    was = before.signature.partition("|")[0]
    is_same_protocol = was == protocol.name
    parts = (
        _rule_changes(rules, protocol) if is_same_protocol else [f"the protocol was {was} and is now {protocol.name}"]
    )
    parts += [
        f"the ground truth's {fact} was {before.truth.get(fact)} and is now {now.truth.get(fact)}"
        for fact in dict.fromkeys([*before.truth, *now.truth])
        if before.truth.get(fact) != now.truth.get(fact) and fact not in ("digest", "images")
    ]
    if labels:
        parts.append(", ".join(labels))
    elif before.truth["digest"] != now.truth["digest"] and is_same_protocol:
        old, new = (f"{terms.objects:,} objects in {terms.images:,} images" for terms in (before, now))
        parts.append(f"the ground truth's content changed{f', from {old} to {new}' if old != new else ''}")
    if not parts and before.signature != now.signature:
        return "other images are scored"
    return "; ".join(parts)
