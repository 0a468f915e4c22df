"""Changing a protocol's rules, and naming the changes."""

from dataclasses import replace
from typing import Any

from harness.core.options import RULE_OPTIONS, Given, pick, rule_name
from harness.core.protocols import PROTOCOLS, SAME_THRESHOLD, Protocol, for_shape


def overridden(protocol: Protocol, changes: Given) -> Protocol:
    """The protocol with the rules that the options name. Lists of names must already be read from their files."""
    rules = pick(changes, RULE_OPTIONS)
    protocol = for_shape(protocol, rules.pop("shape", protocol.shape))
    if "iou" in rules:
        rules["class_iou"] = ()
        rules["iou"], rules["named_iou"] = rules["iou"]
        standard = protocol.iou
        if len(standard) == len(rules["iou"]) and all(protocol.threshold_index(t) is not None for t in rules["iou"]):
            rules["iou"] = standard  # The protocol's own thresholds keep their last bits.
    if "max_dets" in rules and protocol.max_dets is None:
        own_cap = next((cap for cap in ("max_dets_per_image", "max_dets_per_class") if getattr(protocol, cap)), None)
        if own_cap and own_cap not in rules:
            rules[own_cap] = rules.pop("max_dets")
    # A rule that could change no score must not change the signature.
    if protocol.shape != "keypoints":
        rules.pop("sigmas", None)
    if protocol.shape != "box":
        rules.pop("size_offset", None)
    if rules.get("detection_area") == "mask" and protocol.shape in ("box", "keypoints"):
        del rules["detection_area"]
    if protocol.summary.main:
        rules.pop("size_bands", None)
    # A restated rule keeps the protocol's own value: 1024.0 equals 1024, but would be signed differently.
    return replace(protocol, **{rule: value for rule, value in rules.items() if value != getattr(protocol, rule)})


def rule_text(rule: str, value: Any) -> str:
    """A rule's value as its option takes it."""
    if value is None or value == ():
        return "none"
    if rule == "size_bands":
        return ",".join(f"{low**0.5:g}" for _, low, _ in value if low)
    if rule == "iou" and len(value) > 3:
        step = (value[-1] - value[0]) / (len(value) - 1)
        if all(abs(value[0] + index * step - threshold) < SAME_THRESHOLD for index, threshold in enumerate(value)):
            return f"{value[0]:g}:{step:g}:{value[-1]:g}".replace(":0.05:", ":")
    if isinstance(value, tuple):
        return ",".join(rule_text("", item) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def protocol_label(protocol: Protocol) -> str:
    """The protocol's name, followed by any rules that differ from the standard ones."""
    changes = []
    for rule, value in protocol.overrides().items():
        text = rule_text(rule, value)
        text = f"{len(value)} values" if isinstance(value, tuple) and len(text) > 40 else text
        changes.append(rule_name(rule) if value is True else f"{rule_name(rule)} {text}")
    return f"{protocol.name} ({'; '.join(changes)})" if changes else protocol.name


def base_protocol(label: str) -> Protocol:
    """The standard protocol behind a stored label. One that only a later release knows has the default rules."""
    name = label.partition(" (")[0]
    return PROTOCOLS.get(name) or Protocol(name)
