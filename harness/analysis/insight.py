"""One model's analyses, each worked out when it is first asked for."""

from typing import TYPE_CHECKING

from harness.core.options import Analysis
from harness.core.results import Columns
from harness.evaluation.counts import Sweep, confident
from harness.evaluation.matching import Outcomes
from harness.support.frozen import frozen, lazy

if TYPE_CHECKING:  # a plain run needs none of the analyses, and does not import them
    from harness.analysis.errors import Errors
    from harness.analysis.mistakes import Mistakes


@frozen
class Insight:
    outcomes: Outcomes
    analysis: Analysis
    confidence: float | None

    @classmethod
    def of(cls, sweep: Sweep, analysis: Analysis) -> "Insight":
        """Predictions without scores have no confidence, and all count."""
        if sweep.outcomes.detections.table.score is None:
            return cls(sweep.outcomes, analysis, None)
        return cls(sweep.outcomes, analysis, sweep.best_f1() if analysis.confidence is None else analysis.confidence)

    @lazy
    def errors(self) -> "Errors":
        from harness.analysis.errors import classify_errors

        return classify_errors(self.outcomes)

    @lazy
    def mistakes(self) -> "Mistakes":
        from harness.analysis.mistakes import Mistakes

        return Mistakes(self.outcomes, self.errors, confident(self.outcomes, self.confidence))

    def table(self, name: str) -> Columns:
        from harness.analysis.calibration import reliability
        from harness.analysis.confusion import confusion_cells
        from harness.analysis.errors import error_costs
        from harness.analysis.localisation import localisation_bands
        from harness.analysis.plot_curves import class_curves

        return {
            "errors": lambda: error_costs(self.outcomes, self.errors),
            "confusion": lambda: confusion_cells(self.outcomes, self.confidence),
            "localisation": lambda: localisation_bands(self.outcomes, self.analysis.localisation_edges),
            "calibration": lambda: reliability(self.outcomes),
            "worst_images": lambda: self.mistakes.worst_images(),
            "unlabelled": lambda: self.mistakes.unlabelled(),
            "curves": lambda: class_curves(self.outcomes),
        }[name]()
