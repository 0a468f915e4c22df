"""Expected figures and the comparison with pycocotools, as checks that pass or fail."""

from collections.abc import Iterator, Sequence

from harness.findings import InputError, quoted
from harness.plan import Expectation
from harness.results import Board, Check, Entry


def verifications(boards: Sequence[Board]) -> Iterator[Check]:
    for board in boards:
        for entry in board.entries:
            if (difference := entry.score.reference_difference) is not None:
                from harness.analysis.verify import TOLERANCE

                message = f"the largest difference from pycocotools is {difference:.2g} (the limit is {TOLERANCE:g})"
                where = (board.dataset, board.protocol, entry.name)
                yield Check(
                    "verify", *where, "pycocotools", difference <= TOLERANCE, message, {"difference": difference}
                )


def expectation_checks(boards: Sequence[Board], expectations: Sequence[Expectation]) -> Iterator[Check]:
    for expected in expectations:
        found = [
            (board, entry)
            for board in boards
            for entry in board.entries
            if (entry.name, board.rules.name, board.dataset) == (expected.model, expected.protocol, expected.dataset)
        ]
        yield from (_compare(board, entry, expected) for board, entry in found)


def _compare(board: Board, entry: Entry, expected: Expectation) -> Check:
    figure, metric, metrics = expected.figure, expected.metric, entry.score.metrics
    if metrics and metric not in metrics:
        raise InputError.of(
            "bad-config", f"[[expect]] names the metric {quoted(metric)}; {board.protocol} has {', '.join(metrics)}."
        )
    ours = metrics.get(metric)
    difference = None if ours is None else ours - figure.value
    cited = f" ({expected.source})" if expected.source else ""
    message = (
        f"{metric} published {figure.printed}{cited}, ours {figure.show(ours)}, "
        f"difference {figure.show(difference, '+')}"
    )
    values = {
        "metric": metric,
        "published": figure.value,
        "ours": ours,
        "difference": difference,
        "tolerance": figure.tolerance,
    }
    return Check(
        "expect",
        board.dataset,
        board.protocol,
        entry.name,
        metric,
        figure.matches(ours),
        message,
        values | {"source": expected.source},
    )
