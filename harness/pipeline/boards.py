"""Entries to ranked boards. Only equal signatures share a board."""

from collections.abc import Sequence
from dataclasses import replace

from harness.core.protocols import Protocol
from harness.core.results import ROUNDING, Board, Columns, Entry, Uncertainty
from harness.core.signature import Terms
from harness.evaluation.metrics import reported
from harness.findings import warning

ENOUGH_DETECTIONS = 100  # With fewer, the lowest score says little about where they were cut.


def ranked_boards(parts: Sequence[tuple[Board, Sequence[Entry]]]) -> tuple[Board, ...]:
    """A board for each dataset, protocol and signature, from empty boards and the entries that were scored for them.

    Parts meet where a dataset's models read it differently. A part divides where the images depend on the model.
    """
    groups: dict[tuple[str, str, str | None], list[tuple[Board, Terms | None, Entry]]] = {}
    for board, entries in parts:
        first_terms = next((entry.card.terms for entry in entries if entry.card.terms), board.terms)
        for entry in entries:
            terms = entry.card.terms or first_terms
            key = board.dataset, board.protocol_label, terms.signature if terms else None
            groups.setdefault(key, []).append((board, terms, entry))
    return tuple(_ranked(*zip(*group, strict=True)) for group in groups.values())


def _ranked(parts: Sequence[Board], terms: Sequence[Terms | None], entries: Sequence[Entry]) -> Board:
    protocol = parts[0].protocol
    entries = _with_cut_warnings(entries, protocol.min_score)
    unranked = sorted(
        (entry for entry in entries if entry.card.headline is None), key=lambda entry: not entry.card.terms
    )
    return replace(
        parts[0],
        terms=terms[0],
        entries=(*_in_order([entry for entry in entries if entry.card.headline is not None], protocol), *unranked),
        findings=tuple(dict.fromkeys(found for part in dict.fromkeys(parts) for found in part.findings)),
        label_errors=_label_errors(entries),
    )


def _in_order(entries: Sequence[Entry], protocol: Protocol) -> list[Entry]:
    sign = reported(protocol)[protocol.headline].sign
    entries = sorted(entries, key=lambda entry: -sign * (entry.card.headline or 0))
    values = [entry.card.headline or 0 for entry in entries]
    ranks: list[int] = []
    for index, value in enumerate(values):
        ranks.append(ranks[-1] if index and abs(values[index - 1] - value) <= ROUNDING else index + 1)
    uncertainties: Sequence[Uncertainty | None] = [None] * len(entries)
    if entries and entries[0].card.samples:
        from harness.analysis.bootstrap import compare_with_leader

        uncertainties = compare_with_leader(values, [entry.card.samples[protocol.headline] for entry in entries], sign)
    rows = zip(entries, ranks, uncertainties, strict=True)
    return [replace(entry, rank=rank, uncertainty=uncertainty) for entry, rank, uncertainty in rows]


def _label_errors(entries: Sequence[Entry]) -> Columns | None:
    unlabelled = {
        entry.name: entry.card.analyses["unlabelled"] for entry in entries if "unlabelled" in entry.card.analyses
    }
    if not unlabelled:
        return None
    from harness.analysis.label_errors import agreed_detections

    return agreed_detections(unlabelled)


def _with_cut_warnings(entries: Sequence[Entry], min_score: float | None) -> list[Entry]:
    """A minimum score cuts every model alike, however deep it was saved."""
    cuts = {
        entry.name: max(lowest, min_score or 0)
        for entry in entries
        if (lowest := entry.card.lowest_score) is not None
        and 0 <= lowest <= 1
        and (entry.card.detections or 0) >= ENOUGH_DETECTIONS
    }
    deepest = min(cuts, key=cuts.__getitem__, default="")

    def warned(entry: Entry) -> Entry:
        cut = cuts.get(entry.name)
        # A cut costs AP only from about 0.04, and only where the other goes clearly deeper in ratio and in size.
        if cut is None or cut < max(0.04, 4 * cuts[deepest], cuts[deepest] + 0.03):
            return entry
        message = (
            f"Its lowest score is {cut:.3g}, while {deepest} goes down to {cuts[deepest]:.3g}, so its AP is "
            f"understated in comparison. Save both alike, or pass --min-score {cut:.2g}."
        )
        return replace(entry, card=entry.card.noting(warning("scores-cut-differently", message)))

    return [warned(entry) for entry in entries]
