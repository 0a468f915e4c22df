"""What a model is held to tonight: another model, its baseline's stored figures, or those worked out again."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core.results import ROUNDING, Board, Entry, Scorecard
from harness.evaluation.metrics import Reported
from harness.findings import Finding, InputError, counted, note, warning
from harness.nightly.baselines import Baseline, Keepable, baseline_of
from harness.nightly.checks import Comparison
from harness.nightly.history import Stamp, files_digest_of
from harness.nightly.judgements import Obstacle, finds_nothing, flaw_of
from harness.nightly.store import Store
from harness.pipeline.plan import Model
from harness.support.deferred import deferred
from harness.support.frozen import frozen

if TYPE_CHECKING:
    from harness.core.table import Table
    from harness.pipeline.rereading import Rereading

# An unchanged night needs neither of these.
_term_changes = deferred("nightly.term_changes", "term_changes")
_first_digest = deferred("nightly.first_digest", "first_digest")

LACKS_PREDICTIONS = note(
    "baseline-lacks-predictions",
    "the baseline is only figures, so a change of labels, images or protocol would stop the comparison. "
    "It gains its predictions on a night that brings the same ones.",
)
BROKEN_ON_NEW_IMAGES = warning(
    "new-images-unguarded",
    "the predictions on the new images find next to nothing, so they did not join the baseline. "
    "Those images are not guarded until better ones come.",
)


@frozen
class Standard:
    """It has either a comparison or an obstacle."""

    comparison: Comparison | None = None
    obstacle: Obstacle | None = None
    stamp: Stamp | None = None  # the baseline's night
    remarks: tuple[Finding, ...] = ()
    renewed: Callable[[], Baseline] | None = None  # It gives what to store if the model passes.


@frozen
class Candidate:
    """A model that has been scored on one board."""

    store: Store
    model: Model
    board: Board
    entry: Entry
    reported: Mapping[str, Reported]  # the metrics of the board's protocol
    method: str  # the digest of the code and options behind its figures
    rereading: Callable[[], Rereading]
    table: Callable[[], Table]  # It reads the predictions, once for all the protocols.

    def has_terms_of(self, card: Scorecard) -> bool:
        return card.terms is not None and card.terms.signature == self.board.signature

    def predictions(self) -> Table:
        self.rereading().check(table := self.table(), self.model, self.entry.card, self.board.protocol)
        return table

    def as_figures(self, stamp: Stamp) -> Baseline:
        return baseline_of(stamp, self.board, self.entry.card, self.method)

    def as_predictions(self, stamp: Stamp) -> Baseline:
        table = self.rereading().as_baseline(self.predictions(), self.board.protocol)
        return self.stored_as(stamp, Keepable(table, self.entry.card))

    def stored_as(self, stamp: Stamp, kept: Keepable) -> Baseline:
        """The baseline with these predictions and figures, whose tables are put in the store."""
        from harness.nightly.carrying import AWAITED

        awaits = kept.awaited_classes or kept.table.images.attributes[AWAITED].any()
        return replace(
            baseline_of(stamp, self.board, kept.card, self.method),
            awaits_after=self.entry.card.fingerprint if awaits else None,
            awaited_classes=kept.awaited_classes,
            predictions=self.rereading().put(kept.table),
            truth=self.rereading().truth_digest(),
        )

    def changes_since(self, baseline: Baseline, labels: Collection[str] = ()) -> str:
        return _term_changes(baseline.card.terms, baseline.rules, self.entry.card.terms, self.board.protocol, labels)


def reference_standard(candidate: Candidate, name: str, reference: Entry | None) -> Standard:
    if reference is None:
        problem = "has no predictions for this dataset"
    elif flaw := flaw_of(reference.card):
        problem = flaw
    elif not candidate.has_terms_of(reference.card):
        problem = "is scored on other terms"
    else:
        return Standard(Comparison(reference.card, candidate.entry.card))
    return Standard(obstacle=Obstacle("no-reference", f"the reference {name} {problem}"))


def _blocked(baseline: Baseline, reason: str) -> Standard:
    return Standard(obstacle=Obstacle("baseline-not-comparable", reason), stamp=baseline.stamp)


def _by_figures(candidate: Candidate, baseline: Baseline) -> Standard:
    comparison = Comparison(baseline.card, candidate.entry.card, same_draws=baseline.seed == candidate.board.seed)
    return Standard(comparison, stamp=baseline.stamp)


def is_void(baseline: Baseline) -> bool:
    """Format 1 made a baseline of any first night, even an empty one."""
    return baseline.method is None and finds_nothing(baseline.card)


def ungated_standard(candidate: Candidate, baseline: Baseline) -> Standard:
    if candidate.has_terms_of(baseline.card):
        return _by_figures(candidate, baseline)
    return _blocked(baseline, f"the terms have changed since the baseline: {candidate.changes_since(baseline)}")


def gated_standard(candidate: Candidate, baselines: Mapping[str, Baseline]) -> Standard:
    """Predictions serve under any protocol, so a baseline of another is used where it is the better one."""

    def usefulness(protocol: str) -> tuple[bool, bool, bool]:
        own = baselines[protocol]
        return candidate.has_terms_of(own.card), bool(own.predictions), protocol == candidate.board.protocol.name

    if not baselines:
        return Standard(obstacle=Obstacle("no-baseline", "there is no baseline"))
    baseline = baselines[max(baselines, key=usefulness)]
    if is_void(baseline):
        return _blocked(baseline, f"the baseline, from {baseline.stamp}, finds no object")
    if not baseline.predictions:
        return _without_predictions(candidate, baseline)
    is_settled = baseline.awaits_after in (None, candidate.entry.card.fingerprint)
    if candidate.has_terms_of(baseline.card) and baseline.method == candidate.method and is_settled:
        return _by_figures(candidate, baseline)
    return _by_predictions(candidate, baseline)


def _are_equal(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    pairs = [(first[name], second[name]) for name in first.keys() & second.keys()]
    return all(one == other or (None not in (one, other) and abs(one - other) <= ROUNDING) for one, other in pairs)


def _has_same_files(candidate: Candidate, baseline: Baseline) -> bool:
    model, digest = candidate.model, files_digest_of(candidate.store, baseline.stamp, candidate.board, candidate.entry)
    if digest and digest == candidate.entry.files_digest:
        return True
    return baseline.method is None and digest == _first_digest(Path(model.path), model.reading)


def _without_predictions(candidate: Candidate, baseline: Baseline) -> Standard:
    """It gains tonight's if those are the same: if they give all its figures, or come from the same files."""
    card, before, headline = candidate.entry.card, baseline.card, candidate.board.protocol.headline
    renewed = partial(candidate.as_predictions, baseline.stamp)
    if candidate.has_terms_of(before):
        is_same = _are_equal(before.by_class(headline), card.by_class(headline)) and (
            _are_equal(before.metrics, card.metrics) or _has_same_files(candidate, baseline)
        )
        standard = _by_figures(candidate, baseline)
        return replace(standard, renewed=renewed) if is_same else replace(standard, remarks=(LACKS_PREDICTIONS,))
    changes = candidate.changes_since(baseline)
    if _has_same_files(candidate, baseline) and not flaw_of(card):
        remark = note("baseline-rescored", f"{changes}. The predictions are the baseline's own.")
        return Standard(Comparison(card, card), stamp=baseline.stamp, remarks=(remark,), renewed=renewed)
    return _blocked(baseline, f"the baseline has no predictions to score again, and {changes}")


def _by_predictions(candidate: Candidate, baseline: Baseline) -> Standard:
    from harness.nightly.carrying import carried
    from harness.pipeline.rescoring import Incomparable, Rescoring, rescored

    rereading, model, protocol = candidate.rereading(), candidate.model, candidate.board.protocol
    now, bench = candidate.predictions(), rereading.bench
    old, labels = rereading.stored(baseline.predictions or ""), rereading.changes_since(baseline.truth or "")
    if old is None or labels is None:
        return _blocked(baseline, "the stored baseline is damaged")
    changes = candidate.changes_since(baseline, labels.phrases)
    counts_background = model.reading.unknown_images == "background"
    base = carried(old, now, bench.truth().table, labels, counts_background, protocol.class_agnostic)
    card, wants_resamples = candidate.entry.card, bool(model.gate and model.gate.significant)
    try:
        result = rescored(Rescoring(bench, protocol, baseline, base, now, card, wants_resamples), labels)
    except Incomparable as failure:
        return _blocked(baseline, f"{failure} ({changes})" if changes else str(failure))
    except InputError:
        return _blocked(baseline, f"the baseline's predictions lack what {protocol.name} needs")
    remarks = (_rescored_remark(changes, result.images, card.terms.images if card.terms else 0),) if changes else ()
    if (renewed := result.renewed) is None:
        return Standard(result.comparison, stamp=baseline.stamp, remarks=(*remarks, BROKEN_ON_NEW_IMAGES))
    return Standard(
        result.comparison,
        stamp=baseline.stamp,
        remarks=remarks,
        renewed=lambda: candidate.stored_as(baseline.stamp, renewed()),
    )


def _rescored_remark(changes: str, compared: int, images: int) -> Finding:
    extent = f"{compared:,} of the {counted(images, 'image')}" if compared < images else counted(compared, "image")
    message = f"{changes}. The baseline was scored again, and compared on {extent}."
    return (warning if 2 * compared < images else note)("baseline-rescored", message)
