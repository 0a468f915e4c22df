"""The summary of a job with several datasets: each model's mean headline metric and mean rank."""

import math
from collections.abc import Sequence

from harness.core.results import ROUNDING, Board, Columns
from harness.evaluation.metrics import reported
from harness.findings import Finding, listed, warning


def summaries(boards: Sequence[Board]) -> tuple[dict[str, Columns], list[Finding]]:
    """For each protocol that several datasets have. A dataset counts by one board, so that its ranks are comparable."""
    by_protocol: dict[str, dict[str, list[Board]]] = {}
    for board in boards:
        by_protocol.setdefault(board.protocol.name, {}).setdefault(board.dataset, []).append(board)
    suites = {name: list(datasets.values()) for name, datasets in by_protocol.items() if len(datasets) > 1}
    findings = [_left_out(own) for suite in suites.values() for own in suite if sum(map(bool, map(_ranked, own))) > 1]
    return {name: _summary(suite) for name, suite in suites.items()}, findings


def _ranked(board: Board) -> list[str]:
    return [entry.name for entry in board.entries if entry.rank]


def _fullest(boards: Sequence[Board]) -> Board | None:
    """The one that ranks more models than any other."""
    sizes = [len(_ranked(board)) for board in boards]
    return boards[sizes.index(max(sizes))] if sizes.count(max(sizes)) == 1 else None


def _left_out(boards: Sequence[Board]) -> Finding:
    fullest = _fullest(boards)
    names = [name for board in boards if board is not fullest for name in _ranked(board)]
    message = (
        f"{boards[0].dataset}: its models do not share one signature under {boards[0].protocol.name}, so the summary "
        f"across datasets does not rank {listed(names)}."
    )
    return warning("mixed-signatures", message, len(names))


def _summary(suite: Sequence[Sequence[Board]]) -> Columns:
    datasets, protocol = len(suite), suite[0][0].protocol
    sign = reported(protocol)[protocol.headline].sign
    results: dict[str, list[tuple[float, int]]] = {
        entry.name: [] for boards in suite for board in boards for entry in board.entries
    }
    for entry in (entry for board in map(_fullest, suite) if board for entry in board.entries):
        if entry.card.headline is not None and entry.rank:
            results[entry.name].append((entry.card.headline, entry.rank))
    complete = {name: rows for name, rows in results.items() if len(rows) == datasets}
    means = {name: sum(value for value, _ in rows) / datasets for name, rows in complete.items()}
    mean_rank = {name: sum(rank for _, rank in rows) / datasets for name, rows in complete.items()}
    ranks = {name: 1 + sum(sign * (other - own) > ROUNDING for other in means.values()) for name, own in means.items()}
    names = sorted(results, key=lambda name: -sign * means[name] if name in means else math.inf)
    return {
        "rank": [ranks.get(name) for name in names],
        "model": names,
        f"mean_{protocol.headline}": [means.get(name) for name in names],
        "mean_rank": [mean_rank.get(name) for name in names],
        "datasets": [len(results[name]) for name in names],
    }
