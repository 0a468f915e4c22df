"""How the terms of a score differ from its baseline's, in words."""

import json
from collections.abc import Sequence
from typing import Any

from harness.core.options import rule_name
from harness.core.overrides import rule_text
from harness.core.protocols import Protocol
from harness.core.signature import SIGNED_READING, Terms, signed_rules, stored_rules

LONGEST_VALUE = 60


def _rule_changes(before: dict[str, Any], protocol: Protocol) -> list[str]:
    def shown(rule: str, value: Any) -> str:
        return rule_text(rule, tuple(value) if isinstance(value, list) else value)

    def change(rule: str, *values: Any) -> str:
        texts = [shown(rule, value) for value in values]
        if max(map(len, texts)) > LONGEST_VALUE:
            return f"the protocol's {rule_name(rule)} changed"
        return f"the protocol's {rule_name(rule)} {f'was {texts[0]} and ' if len(texts) > 1 else ''}is now {texts[-1]}"

    rules, signed = json.loads(json.dumps([stored_rules(protocol), signed_rules(protocol)]))
    changed = [change(rule, old, rules[rule]) for rule, old in before.items() if rule in rules and old != rules[rule]]
    return changed + [change(rule, value) for rule, value in signed.items() if rule not in before]


def _reading_changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """Another format brings other conventions with it, which need no mention."""
    facts = [fact for fact in SIGNED_READING if before.get(fact) != now.get(fact)]
    return [
        f"the ground truth's {fact.replace('_', '-')} was {before.get(fact, 'none')} and is now {now.get(fact, 'none')}"
        for fact in (["format"] if "format" in facts else facts)
    ]


def term_changes(before: Terms, rules: dict[str, Any], now: Terms, protocol: Protocol, labels: Sequence[str]) -> str:
    """`rules` are those of `before`, and `labels` says how the ground truth changed, as far as that is known."""
    was = before.signature.partition("|")[0]
    is_same_protocol = was == protocol.name
    parts = (
        _rule_changes(rules, protocol) if is_same_protocol else [f"the protocol was {was} and is now {protocol.name}"]
    )
    parts += _reading_changes(before.truth, now.truth)
    if labels:
        parts.append(", ".join(labels))
    elif before.truth["digest"] != now.truth["digest"] and is_same_protocol:
        old, new = (f"{terms.objects:,} objects in {terms.images:,} images" for terms in (before, now))
        parts.append(f"the ground truth's content changed{f', from {old} to {new}' if old != new else ''}")
    if not parts and before.signature != now.signature:
        return "other images are scored"
    return "; ".join(parts)
