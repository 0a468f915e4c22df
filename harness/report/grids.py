"""The run for people: tables of text in points, which the terminal, Markdown, LaTeX and HTML each set in their way."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field, replace
from typing import Any

from harness.core.overrides import rule_text
from harness.core.protocols import PROTOCOLS, Protocol
from harness.core.results import ROUNDING, Board, Check, Columns, Entry, Run, Uncertainty
from harness.core.summaries import ULTRALYTICS
from harness.evaluation.metrics import Reported, Unit, leading, reported
from harness.findings import Finding, by_severity, counted
from harness.geometry import shape_of
from harness.report.records import flags
from harness.support.frozen import frozen

UNDEFINED = "n/a"
TIED, FLAGGED = "=", "!"


@frozen
class Column:
    heading: str
    cells: list[str]
    values: list[Any] = field(default_factory=list)  # what a numeric column sorts by; empty for text
    best: frozenset[int] = frozenset()

    def marked_up(self, escape: Callable[[str], str], bold: Callable[[str], str]) -> list[str]:
        """The cells in some markup, with the best ones in bold."""
        return [bold(cell) if row in self.best else escape(cell) for row, cell in enumerate(self.cells)]


Grid = list[Column]


def points(value: float | None, decimals: int = 1) -> str:
    return UNDEFINED if value is None else f"{value * 100:.{decimals}f}"


def fine_points(value: float | None) -> str:
    return points(value, decimals=2)


def change(value: float | None) -> str:
    return UNDEFINED if value is None else f"{round(value * 100, 2) + 0.0:+.2f}"


def plain(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,}" if isinstance(value, int) else f"{value:.6g}"


def _confidence(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3g}"


SHOWN_AS: dict[Unit, Callable[[Any], str]] = {"points": points, "count": plain, "confidence": _confidence}


def text_column(heading: str, values: Sequence[Any]) -> Column:
    return Column(heading, ["" if value is None else str(value) for value in values])


def number_column(heading: str, values: Sequence[Any], show: Callable[[Any], str] = plain) -> Column:
    return Column(heading, [show(value) for value in values], list(values))


def any_column(heading: str, values: Sequence[Any], show: Callable[[Any], str] = plain) -> Column:
    """Of text if any value is text, and otherwise of numbers."""
    is_text = any(isinstance(value, str) for value in values)
    return text_column(heading, values) if is_text else number_column(heading, values, show)


def metric_column(heading: str, values: Sequence[float | None], own: Reported, contends: Sequence[bool]) -> Column:
    """The best values among the contending rows are marked."""
    column = number_column(heading, values, SHOWN_AS[own.metric.unit])
    merits = {row: own.sign * value for row, value in enumerate(values) if value is not None and contends[row]}
    if len(values) < 2 or not merits or own.metric.higher_is_better is None:
        return column
    top = max(merits.values())
    return replace(column, best=frozenset(row for row, merit in merits.items() if merit >= top - ROUNDING))


def brief_metrics(protocol: Protocol) -> list[str]:
    """The few that a summary or a history has room for."""
    return [*leading(protocol), "F1"]


def rank_column(ranks: Sequence[int | None]) -> Column:
    return number_column("Rank", ranks, lambda rank: str(rank or "-"))


def _shown_metrics(board: Board) -> dict[str, Reported]:
    """The headline comes first. Its value at the only threshold would repeat it, if that is the usual one."""
    metrics, headline = reported(board.protocol), board.protocol.headline
    if not any(entry.card.metrics for entry in board.entries):
        return {headline: metrics[headline]}
    if board.protocol.iou == (0.5,):
        metrics.pop(f"{headline}50", None)
    return {headline: metrics[headline]} | metrics


def board_grid(board: Board) -> Grid:
    entries = board.entries
    grid = [rank_column([entry.rank for entry in entries]), text_column("Model", [entry.name for entry in entries])]
    headline, contends = board.protocol.headline, [bool(entry.rank or not entries[0].rank) for entry in entries]
    for name, own in _shown_metrics(board).items():
        if name == headline or own.metric.unit != "count":
            grid.append(metric_column(name, [entry.card.metrics.get(name) for entry in entries], own, contends))
        if name == headline:
            grid += _beside_headline(entries)
    for name in dict.fromkeys(name for entry in entries for name in entry.info):
        grid.append(any_column(name, [entry.info.get(name) for entry in entries]))
    marks = [", ".join(dict.fromkeys(found.code for found in flags(board, entry))) for entry in entries]
    return [*grid, text_column("Findings", marks)] if any(marks) else grid


def _has_changes(entries: Sequence[Entry]) -> bool:
    return any(entry.change or entry.is_new for entry in entries)


def _change(entry: Entry) -> str:
    if entry.against == entry.name:
        return "reference"
    return "new" if entry.is_new else change(entry.change)


def _change_caption(board: Board) -> str:
    headline, entries = board.protocol.headline, board.entries
    standards = dict.fromkeys(f"from {entry.against}" if entry.against else "since the baseline" for entry in entries)
    return f"Change is in {headline} {' or '.join(standards)}."


def _range(interval: tuple[float, float]) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def _gap(found: Uncertainty) -> str:
    gap = f"{points(found.gap)} ({_range(found.gap_interval)})"
    return f"{gap} {TIED}" if found.tied_with_leader else gap


def _beside_headline(entries: Sequence[Entry]) -> Grid:
    grid = []
    if any(found := [entry.uncertainty for entry in entries]):
        intervals = [_range(own.interval) if own else UNDEFINED for own in found]
        grid.append(Column("95% interval", intervals, [own and own.interval[0] for own in found]))
        if gaps := [_gap(own) if own else UNDEFINED for own in found[1:]]:
            grid.append(Column("Gap to leader", ["leader", *gaps], [own and own.gap for own in found]))
    if _has_changes(entries):
        grid.append(Column("Change", list(map(_change, entries)), [entry.change for entry in entries]))
    return grid


def columns_grid(columns: Columns, fractions: Callable[[str], bool] = lambda _: False) -> Grid:
    """Any table; `fractions` says which of its columns are shown in points."""
    return [any_column(name, values, points if fractions(name) else plain) for name, values in columns.items()]


def rows_where(columns: Columns, keep: Sequence[Any]) -> Columns:
    return {name: [value for value, kept in zip(values, keep, strict=True) if kept] for name, values in columns.items()}


def class_grid(board: Board, entry: Entry) -> Grid:
    """Classes with neither objects nor false positives say nothing."""
    table = entry.card.per_class
    shown = rows_where(table, [objects or false for objects, false in zip(table["objects"], table["FP"], strict=True)])
    metrics = _shown_metrics(board)
    columns = {name: values for name, values in shown.items() if name in ("class", "objects") or name in metrics}
    return columns_grid(columns, lambda name: name in metrics and metrics[name].metric.unit == "points")


def localisation_grid(entry: Entry) -> Grid:
    table = entry.card.analyses["localisation"]
    return columns_grid(rows_where(table, table["objects"]), lambda name: name.startswith(">="))


def summary_grid(name: str, columns: Columns) -> Grid:
    """`name` is the protocol's."""
    headline = PROTOCOLS[name].headline
    means, own = columns[f"mean_{headline}"], reported(PROTOCOLS[name])[headline]
    return [
        rank_column(columns["rank"]),
        text_column("Model", columns["model"]),
        metric_column(f"Mean {headline}", means, own, [True] * len(means)),
        number_column("Mean rank", columns["mean_rank"], lambda value: UNDEFINED if value is None else f"{value:.2f}"),
        number_column("Datasets", columns["datasets"]),
    ]


def _result(check: Check) -> str:
    word = {"passed": "pass", "failed": "FAIL"}.get(check.verdict, check.verdict)
    return f"{word} ({check.waiver})" if check.waiver else word


def checks_grid(checks: Sequence[Check]) -> Grid:
    """Failures come first, and passes last."""
    checks = sorted(checks, key=lambda check: (check.passed, check.verdict != "failed", bool(check.waiver)))
    return [
        text_column("Result", list(map(_result, checks))),
        *(
            text_column(name.capitalize(), [getattr(check, name) for check in checks])
            for name in ("kind", "dataset", "protocol", "model")
        ),
        text_column("Detail", [check.message for check in checks]),
    ]


def tally(checks: Sequence[Check]) -> str:
    """A sentence on how the checks came out."""
    if not checks:
        return "No check was made."
    others = Counter((check.verdict, check.waiver) for check in checks if not check.passed)
    parts = [f"{count:,} {verdict}" + (f" ({waiver})" if waiver else "") for (verdict, waiver), count in others.items()]
    passes = f"{len(checks) - others.total():,} of {counted(len(checks), 'check')} passed"
    return f"{'; '.join([passes, *parts])}."


def title(board: Board) -> str:
    return f"{board.dataset}: {board.protocol_label}"


def focus(board: Board) -> str:
    """The threshold at which counts and errors are read, as in `IoU 0.5`."""
    rules = board.protocol
    return f"{shape_of(rules).measure} {rules.iou[rules.focus]:g}{_class_thresholds(rules)}"


def _class_thresholds(rules: Protocol) -> str:
    return "".join(f" ({threshold:g} for {name})" for name, threshold in rules.class_iou)


def caption(board: Board) -> list[str]:
    """Sentences that say what the numbers are."""
    if not board.terms:
        return ["The ground truth could not be used."]
    rules, terms, split = board.protocol, board.terms, board.terms.truth.get("split")
    dataset = f"{board.dataset} ({split})" if split else board.dataset
    thresholds = f"{shape_of(rules).measure} {rule_text('iou', rules.iou)}{_class_thresholds(rules)}"
    scored = next((entry.card for entry in board.entries if entry.card.metrics), None)
    ignored = terms.objects - sum(scored.per_class["objects"]) if scored else 0
    remark = f", {ignored:,} of them ignored" if ignored else ""
    headline = reported(rules)[rules.headline]
    method = f"{rules.interpolation} {rules.headline}" if headline.family == "AP" else rules.headline
    sentences = [
        f"Dataset {dataset}: {counted(terms.images, 'image')}, {counted(terms.objects, 'object')}{remark}.",
        f"Protocol {board.protocol_label}: {method} at {thresholds}, in points.",
    ]
    if headline.sign < 0:
        sentences.append(f"Lower {rules.headline} is better.")
    if scored and rules.summary.main:
        sentences.append(f"Objects are counted, and the others ignored, as for {rules.headline}.")
    if scored:
        sentences.append(f"Precision, recall and F1 are at {focus(board)} and the confidence shown.")
    if rules.summary == ULTRALYTICS and shape_of(rules).held_as == "mask":
        sentences.append("Masks are compared at full size, so these are not the figures that Ultralytics prints.")
    if scored and "P" in scored.metrics:
        sentences.append("P and R are as Ultralytics prints them: means over classes, where the smoothed F1 peaks.")
    if any(entry.uncertainty for entry in board.entries):
        sentences.append(
            f"Intervals come from {board.resamples:,} paired resamples of the images (seed {board.seed}); "
            f"{TIED} marks a model that cannot be told from the leader."
        )
    if _has_changes(board.entries):
        sentences.append(_change_caption(board))
    return sentences + _operating_points(board)


def _operating_points(board: Board) -> list[str]:
    def sentence(entry: Entry, point: dict[str, Any]) -> str:
        wanted, value = next(iter(point.items()))
        goal = f"{entry.name}: {wanted.removeprefix('wanted_')} {points(value)}"
        if point["confidence"] is None:
            return f"{goal} is never reached."
        return (
            f"{goal} is reached at confidence {point['confidence']!r} (precision {points(point['precision'])}, "
            f"recall {points(point['recall'])})."
        )

    return [sentence(entry, point) for entry in board.entries for point in entry.card.operating_points]


def located_findings(run: Run) -> list[tuple[str, Finding]]:
    """Each finding once, errors first, with the models that it is about."""
    return shared_findings(run.findings, (entry for _, entry in run.entries()))


def shared_findings(general: Iterable[Finding], entries: Iterable[Entry]) -> list[tuple[str, Finding]]:
    """Findings that differ only in the model's own path become one."""
    holders: dict[Finding, dict[str, Finding]] = {}
    for entry in entries:
        for found in entry.card.findings:
            holders.setdefault(_without_path(found, entry.card.reading.get("path", entry.path)), {})[entry.name] = found
    own = [
        next(iter(names.items())) if len(names) == 1 else (", ".join(names), found) for found, names in holders.items()
    ]
    pairs = [*(("", found) for found in dict.fromkeys(general)), *own]
    return sorted(pairs, key=lambda pair: by_severity(pair[1]))


def _without_path(found: Finding, path: str) -> Finding:
    rest = found.message.removeprefix(path)
    if not path or rest == found.message or not rest.startswith((":", " ", "/", "\\")):
        return found
    return replace(found, message=rest[2:] if rest[0] == ":" else ("each" if rest[0] == " " else "...") + rest)


def finding_text(subject: str, found: Finding) -> str:
    return f"{subject}: {found.message}" if subject else found.message


def finding_line(subject: str, found: Finding) -> str:
    return f"{found.severity} [{found.code}] {finding_text(subject, found)}"
