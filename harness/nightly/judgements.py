"""What a night made of one model on one board."""

from typing import NamedTuple

from harness.core.results import Board, Check, Entry, Scorecard
from harness.findings import Code, Finding
from harness.support.frozen import frozen

MANY_IMAGES = 50  # On fewer, a model may simply have found nothing.


class Obstacle(NamedTuple):
    """Why there was nothing to compare with."""

    code: Code
    reason: str


@frozen
class Judgement:
    board: Board
    entry: Entry
    checks: tuple[Check, ...] = ()
    has_drop_gate: bool = False
    obstacle: Obstacle | None = None
    remarks: tuple[Finding, ...] = ()  # on how the comparison was made
    is_recorded: bool = False  # Tonight's result became the baseline.


def finds_nothing(card: Scorecard) -> bool:
    """A fixed confidence may leave no true positive although there are hits, and then AP or MR shows those."""
    has_precision = any(value for name, value in card.metrics.items() if name.startswith("AP"))
    return not (card.metrics.get("TP") or has_precision or card.metrics.get("MR") not in (None, 1))


def flaw_of(card: Scorecard) -> str | None:
    """Why the result looks empty or broken. Nothing could fail against it, so it is no standard unless accepted."""
    if not card.terms:
        return "could not be scored"
    if not card.detections:
        return "has no detections"
    if finds_nothing(card):
        return "finds no object"
    warnings = {found.code: found.count for found in card.findings if found.severity == "warning"}
    if "poor-fit" in warnings:
        return "hardly fits the ground truth"
    is_partial = warnings.get("low-coverage", 0) > max(MANY_IMAGES, card.terms.images / 2)
    return "has nothing on most images" if is_partial and "images" not in card.terms.truth else None
