"""One model under one protocol. Every metric and analysis is read off this, so that they agree with each other."""

from collections.abc import Callable
from dataclasses import field
from typing import Any

from harness.core.arrays import Array, Bools, Floats, Ints
from harness.core.protocols import Protocol
from harness.core.results import Metrics
from harness.core.settings import Extras
from harness.evaluation.counts import best_f1, confident, count_kept, sweep_of
from harness.evaluation.curves import curves_of, miss_rates_of
from harness.evaluation.matching import Outcomes
from harness.support.frozen import frozen, lazy


@frozen
class Scored:
    """What several readers need is worked out when the first of them asks."""

    outcomes: Outcomes
    protocol: Protocol  # It may differ from that of the outcomes in the rules that come after matching.
    extras: Extras = field(default_factory=Extras)
    weights: Ints | None = None  # In a bootstrap resample, this is how often each image counts.
    only_subset: int | None = None  # A resample has the curves of this subset alone.
    _shared: dict[Any, Any] = field(default_factory=dict)

    @property
    def has_scores(self) -> bool:
        return self.outcomes.detections.table.score is not None

    @lazy
    def curves(self) -> tuple[Floats, Floats]:
        """AP and final recall by subset, threshold and class."""
        return curves_of(self.outcomes, self.protocol, self.weights, self.only_subset)

    @lazy
    def miss_rates(self) -> Floats:
        return miss_rates_of(self.outcomes, self.protocol, self.weights, self.only_subset)

    @lazy
    def class_weights(self) -> Floats | None:
        return self.outcomes.objects.class_weights(self.weights, len(self.outcomes.detections.table.classes))

    @lazy
    def sweep(self) -> dict[str, Array]:
        return sweep_of(self.outcomes)

    @lazy
    def confidence(self) -> float | None:
        """Predictions without scores have no confidence, and all count."""
        if not self.has_scores:
            return None
        return best_f1(self.outcomes) if self.extras.confidence is None else self.extras.confidence

    @lazy
    def is_confident(self) -> Bools:
        return confident(self.outcomes, self.confidence)

    @lazy
    def counts(self) -> tuple[Metrics, dict[str, Array]]:
        return count_kept(self.outcomes, self.is_confident)

    def shared[Value](self, compute: Callable[[Outcomes], Value]) -> Value:
        """`compute(outcomes)`, which is called only once."""
        if compute not in self._shared:
            self._shared[compute] = compute(self.outcomes)
        return self._shared[compute]
