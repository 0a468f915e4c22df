"""Expected figures and the comparison with pycocotools, as checks that pass or fail."""

from collections.abc import Iterator, Sequence

from harness.core.results import Board, Check, Entry, verdict_of
from harness.findings import Finding, error, quoted
from harness.pipeline.plan import Expectation


def verifications(boards: Sequence[Board]) -> Iterator[Check]:
    for board in boards:
        for entry in board.entries:
            if (difference := entry.card.reference_difference) is not None:
                from harness.analysis.verify import TOLERANCE

                message = f"the largest difference from pycocotools is {difference:.2g} (the limit is {TOLERANCE:g})"
                where = (board.dataset, board.protocol_label, entry.name)
                verdict = verdict_of(difference <= TOLERANCE)
                yield Check("verify", *where, "pycocotools", verdict, message, {"difference": difference})


def _expected_entries(
    boards: Sequence[Board], expectations: Sequence[Expectation]
) -> Iterator[tuple[Expectation, Board, Entry]]:
    return (
        (expected, board, entry)
        for expected in expectations
        for board in boards
        for entry in board.entries
        if (entry.name, board.protocol.name, board.dataset) == (expected.model, expected.protocol, expected.dataset)
    )


def expectation_checks(boards: Sequence[Board], expectations: Sequence[Expectation]) -> Iterator[Check]:
    for expected, board, entry in _expected_entries(boards, expectations):
        figure, metric = expected.figure, expected.metric
        ours = entry.card.metrics.get(metric)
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
            "source": expected.source,
        }
        verdict = verdict_of(figure.matches(ours)) if entry.card.terms else "not compared"
        yield Check("expect", board.dataset, board.protocol_label, entry.name, metric, verdict, message, values)


def unknown_metrics(boards: Sequence[Board], expectations: Sequence[Expectation]) -> Iterator[Finding]:
    """A protocol's metrics are known only once a model is scored, and a typo should not cost those scores."""
    for expected, board, entry in _expected_entries(boards, expectations):
        if (metrics := entry.card.metrics) and expected.metric not in metrics:
            known = f"{board.protocol_label} has {', '.join(metrics)}"
            yield error("bad-config", f"[[expect]] names the metric {quoted(expected.metric)}; {known}.")
