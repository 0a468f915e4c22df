"""Scores to ranked boards. Only equal signatures share a board."""

from collections.abc import Sequence
from dataclasses import replace

from harness.core.results import Board, Columns, Entry
from harness.findings import warning

TIE = 1e-12
ENOUGH_DETECTIONS = 100  # with fewer, the lowest score says little about where they were cut


def ranked(board: Board) -> list[Board]:
    """Usually one board; several where the protocol makes the images depend on the model."""
    groups: dict[str, list[Entry]] = {}
    for entry in board.entries:
        if entry.score.terms:
            groups.setdefault(entry.score.terms.signature, []).append(entry)
    unscored = [entry for entry in board.entries if not entry.score.terms]
    boards = [_in_order(replace(board, terms=entries[0].score.terms), entries) for entries in groups.values()]
    first, *others = boards or [replace(board, entries=())]
    return [replace(first, entries=(*first.entries, *unscored)), *others]


def _in_order(board: Board, entries: list[Entry]) -> Board:
    entries = _with_cut_warnings(entries, board.rules.min_score)
    scored = sorted((entry for entry in entries if entry.ap is not None), key=lambda entry: -(entry.ap or 0))
    aps, rank = [entry.ap or 0 for entry in scored], 0
    for index, entry in enumerate(scored):
        rank = rank if index and aps[index - 1] - aps[index] <= TIE else index + 1
        scored[index] = replace(entry, rank=rank)
    if board.resamples and scored:
        from harness.analysis.bootstrap import compare_with_leader

        found = compare_with_leader(aps, [entry.score.samples["AP"] for entry in scored])
        scored = [replace(entry, uncertainty=uncertainty) for entry, uncertainty in zip(scored, found, strict=True)]
    if any("unlabelled" in entry.score.tables for entry in entries):
        from harness.analysis.label_errors import agreed_detections

        unlabelled = {entry.name: entry.score.tables["unlabelled"] for entry in entries}
        board = replace(board, label_errors=agreed_detections(unlabelled))
    return replace(board, entries=(*scored, *(entry for entry in entries if entry.ap is None)))


def _with_cut_warnings(entries: list[Entry], min_score: float | None) -> list[Entry]:
    """A minimum score cuts every model alike, however deep it was saved."""
    cuts = {
        entry.name: max(lowest, min_score or 0)
        for entry in entries
        if (lowest := entry.score.lowest_score) is not None
        and 0 <= lowest <= 1
        and (entry.score.detections or 0) >= ENOUGH_DETECTIONS
    }
    deepest = min(cuts, key=cuts.__getitem__, default="")

    def warned(entry: Entry) -> Entry:
        cut = cuts.get(entry.name)
        if cut is None or cut < max(0.04, 4 * cuts[deepest], cuts[deepest] + 0.03):
            return entry
        message = (
            f"Its lowest score is {cut:.3g}, while {deepest} goes down to {cuts[deepest]:.3g}, so its AP is "
            f"understated in comparison. Save both alike, or pass --min-score {cut:.2g}."
        )
        return replace(entry, score=entry.score.noting(warning("scores-cut-differently", message)))

    return [warned(entry) for entry in entries]


def summaries(boards: Sequence[Board]) -> dict[str, Columns]:
    """For each protocol that several datasets have: mean AP and mean rank, for the models ranked on all of them."""
    by_protocol: dict[str, list[Board]] = {}
    for board in boards:
        by_protocol.setdefault(board.rules.name, []).append(board)
    return {name: _summary(group) for name, group in by_protocol.items() if len({board.dataset for board in group}) > 1}


def _summary(boards: list[Board]) -> Columns:
    datasets = len({board.dataset for board in boards})
    results: dict[str, list[tuple[float, int]]] = {entry.name: [] for board in boards for entry in board.entries}
    for entry in (entry for board in boards for entry in board.entries):
        if entry.ap is not None and entry.rank:
            results[entry.name].append((entry.ap, entry.rank))
    complete = {name: rows for name, rows in results.items() if len(rows) == datasets}
    mean_ap = {name: sum(ap for ap, _ in rows) / datasets for name, rows in complete.items()}
    mean_rank = {name: sum(rank for _, rank in rows) / datasets for name, rows in complete.items()}
    ranks = {name: 1 + sum(other > own + TIE for other in mean_ap.values()) for name, own in mean_ap.items()}
    names = sorted(results, key=lambda name: -mean_ap.get(name, -1))
    return {
        "rank": [ranks.get(name) for name in names],
        "model": names,
        "mean_AP": [mean_ap.get(name) for name in names],
        "mean_rank": [mean_rank.get(name) for name in names],
        "datasets": [len(results[name]) for name in names],
    }
