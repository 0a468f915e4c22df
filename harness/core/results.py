"""What a run found, as plain data that can be stored, sent to another machine and rendered. None is undefined."""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any, Literal

from harness.core.overrides import protocol_label
from harness.core.protocols import Protocol
from harness.core.signature import Terms
from harness.findings import Finding, has_error
from harness.support.frozen import frozen, frozen_value, lazy

if TYPE_CHECKING:
    from decimal import Decimal

Metrics = dict[str, float | None]
Columns = dict[str, list[Any]]
Info = dict[str, str | float]
Verdict = Literal["passed", "failed", "not compared"]
Waiver = Literal["accepted", "first night"]

ROUNDING = 1e-12  # Values that differ by less are equal, since the order of a sum can move them that far.


@frozen
class Scorecard:
    """What was measured of one model under one protocol. One that could not be scored has findings and no more."""

    findings: tuple[Finding, ...] = ()
    terms: Terms | None = None
    reading: dict[str, str] = field(default_factory=dict)  # how the model's files were read
    fingerprint: str | None = None  # of the predictions as they were scored, if the plan asks for it
    detections: int | None = None
    lowest_score: float | None = None
    headline: float | None = None  # the value of the protocol's headline metric
    metrics: Metrics = field(default_factory=dict)
    per_class: Columns = field(default_factory=dict)
    by_threshold: list[float | None] = field(default_factory=list)  # the headline metric at each threshold
    operating_points: list[Metrics] = field(default_factory=list)
    samples: Columns = field(default_factory=dict)  # a metric's value in each bootstrap resample
    class_samples: Columns = field(default_factory=dict)  # the same, with a list of classes for each resample
    reference_difference: float | None = None  # the largest, from pycocotools
    analyses: dict[str, Columns] = field(default_factory=dict)  # those of `ANALYSES` that the outputs need

    def noting(self, *findings: Finding) -> Scorecard:
        return replace(self, findings=(*self.findings, *findings))

    def by_class(self, column: str) -> Metrics:
        if column not in self.per_class:
            return {}
        return dict(zip(self.per_class["class"], self.per_class[column], strict=True))


@frozen
class Uncertainty:
    """95% intervals from the paired bootstrap."""

    interval: tuple[float, float]
    gap: float  # how far it is behind the leader
    gap_interval: tuple[float, float]
    tied_with_leader: bool  # the gap is not significant, allowing for the number of comparisons


@frozen
class Entry:
    """A model's row on a board."""

    name: str
    card: Scorecard
    info: Info = field(default_factory=dict)
    glob: str | None = None  # the name of the config's model whose glob found it
    written: dict[str, str] = field(default_factory=dict)  # the reports of this model alone, with their digests
    files_digest: str | None = None  # of the model's own files, in a nightly job
    reused: bool = False
    path: str = ""  # of its predictions, as findings spell it
    rank: int | None = None
    uncertainty: Uncertainty | None = None
    change: float | None = None  # of the headline metric, since the baseline or from the model in `against`
    against: str | None = None
    is_new: bool = False  # It had no baseline when the night began.


@frozen
class Board:
    dataset: str
    protocol: Protocol
    terms: Terms | None  # None if the ground truth could not be read
    entries: tuple[Entry, ...]
    findings: tuple[Finding, ...] = ()  # about the ground truth
    resamples: int = 0
    seed: int = 0
    pictures: Sequence[str] = ()  # of each image, for the HTML report
    label_errors: Columns | None = None
    trend: Columns | None = None  # the time, model and headline value of earlier runs

    @lazy
    def protocol_label(self) -> str:
        """Its name, and any overridden rules."""
        return protocol_label(self.protocol)

    @property
    def signature(self) -> str | None:
        return self.terms.signature if self.terms else None


@frozen
class Figure:
    """A published number as it was printed: in points, or as a fraction if it is 1 or less."""

    printed: Decimal
    stated_tolerance: float | None = None  # in the unit of the number

    @property
    def scale(self) -> int:
        return 1 if self.printed <= 1 else 100

    @property
    def value(self) -> float:
        return float(self.printed / self.scale)

    @property
    def decimals(self) -> int:
        return max(-int(self.printed.as_tuple().exponent), 0)

    @property
    def tolerance(self) -> float:
        """Half a unit of the last digit, unless another was stated."""
        half_unit = 0.5 * 10.0**-self.decimals
        return (half_unit if self.stated_tolerance is None else self.stated_tolerance) / self.scale

    def matches(self, value: float | None) -> bool:
        return value is not None and abs(value - self.value) <= self.tolerance + ROUNDING

    def show(self, value: float | None, sign: str = "") -> str:
        """Another value in this figure's unit, with two more digits."""
        return "n/a" if value is None else f"{value * self.scale:{sign}.{self.decimals + 2}f}"


@frozen_value
class Check:
    """A gate, an expected figure or a comparison with pycocotools."""

    kind: Literal["gate", "expect", "verify"]
    dataset: str
    protocol: str
    model: str
    name: str
    verdict: Verdict
    message: str
    values: dict[str, Any] = field(default_factory=dict)
    waiver: Waiver | None = None  # why a check that did not pass leaves the exit code alone

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    def stands_as(self, verdict: Verdict) -> bool:
        return self.verdict == verdict and not self.waiver


@frozen
class Run:
    boards: tuple[Board, ...] = ()
    checks: tuple[Check, ...] = ()
    run_findings: tuple[Finding, ...] = ()
    summaries: dict[str, Columns] = field(default_factory=dict)  # across datasets, by protocol
    label: str | None = None
    time: str | None = None  # when a nightly job started, in ISO 8601 and UTC
    gate_findings: tuple[Finding, ...] = ()  # about what the models were compared with
    folders: tuple[str, ...] = ()  # those that hold the inputs that were named by absolute paths

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those about the ground truth or the whole run."""
        of_boards = (found for board in self.boards for found in board.findings)
        return tuple(dict.fromkeys([*of_boards, *self.run_findings, *self.gate_findings]))

    def entries(self) -> Iterator[tuple[Board, Entry]]:
        return ((board, entry) for board in self.boards for entry in board.entries)

    def noting(self, *findings: Finding) -> Run:
        return replace(self, run_findings=(*self.run_findings, *findings))

    @property
    def could_finish(self) -> bool:
        findings = [self.run_findings, *(board.findings for board in self.boards)]
        return not any(map(has_error, [*findings, *(entry.card.findings for _, entry in self.entries())]))

    def has_check(self, verdict: Verdict) -> bool:
        return any(check.stands_as(verdict) for check in self.checks)

    @property
    def exit_code(self) -> int:
        if not self.could_finish or self.has_check("not compared"):
            return 2
        return 1 if self.has_check("failed") else 0

    @property
    def verdict(self) -> str:
        """It is `Passed` only if every check was made and passed."""
        if not self.could_finish:
            is_under_way = any(found.code == "did-not-finish" for found in self.run_findings)
            return "Did not finish" if is_under_way else "Could not finish"
        if self.exit_code:
            return "Failed" if self.has_check("failed") else "Not compared"
        waivers = {check.waiver for check in self.checks}
        if "first night" in waivers:
            return "First night, nothing was compared"
        return "Accepted" if "accepted" in waivers else "Passed"


def verdict_of(holds: bool) -> Verdict:
    return "passed" if holds else "failed"


def time_text(time: str) -> str:
    """A run's time, for people."""
    return f"{time[:10]} {time[11:19]} UTC"


def defined(value: float) -> float | None:
    return None if value != value else value


def plain_list(column: Any) -> list[Any]:
    """A list or an array as a list, with None for NaN."""
    return column if isinstance(column, list) else [None if value != value else value for value in column.tolist()]


def difference(changed: Metrics, base: Metrics, metric: str) -> float | None:
    new, old = changed.get(metric), base.get(metric)
    return None if new is None or old is None else new - old
