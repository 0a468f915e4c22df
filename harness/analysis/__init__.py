"""What is read off the outcomes beside the metrics.

An analysis that gives each model a table is one entry of `ANALYSES`. `--details`, results.json and the API follow from
it. A plain run needs none, so the entries name their functions without importing them.
"""

from collections.abc import Callable
from typing import Literal

from harness.core.results import Columns
from harness.core.settings import Outputs
from harness.evaluation.scored import Scored
from harness.support.deferred import deferred
from harness.support.frozen import frozen

BACKGROUND = "(background)"  # This is the name of the row after the last class.


@frozen
class Analysis:
    compute: Callable[[Scored], Columns]
    # It is computed for `--details` and all charts, only for charts, or only for the HTML report.
    needed_for: Literal["details", "charts", "html"] = "details"
    is_shown: bool = True  # whether it is a file of `--details` and a DataFrame of the API, and not only for our use
    index: str | None = None  # the column that names the DataFrame's rows
    # These hold places in the list of classes, which only the CSV file spells out. results.json leaves it out.
    class_columns: tuple[str, ...] = ()


ANALYSES: dict[str, Analysis] = {
    "errors": Analysis(deferred("analysis.errors", "error_costs"), index="type"),
    "confusion": Analysis(deferred("analysis.confusion", "confusion_cells"), class_columns=("true", "predicted")),
    "localisation": Analysis(deferred("analysis.localisation", "localisation_bands"), index="class"),
    "calibration": Analysis(deferred("analysis.calibration", "reliability")),
    "worst_images": Analysis(deferred("analysis.mistakes", "worst_images")),
    "unlabelled": Analysis(deferred("analysis.mistakes", "unlabelled"), is_shown=False),
    "curves": Analysis(deferred("analysis.plot_curves", "class_curves"), "charts", is_shown=False),
    "gallery": Analysis(deferred("analysis.mistakes", "gallery"), "html", is_shown=False),
}


def analyses_for(scored: Scored, outputs: Outputs) -> dict[str, Columns]:
    """Those that the outputs need. Predictions without scores have no AP, so they get the localisation unasked."""
    is_needed = {"details": outputs.details or outputs.has_charts, "charts": outputs.has_charts, "html": outputs.html}
    names = [name for name, analysis in ANALYSES.items() if is_needed[analysis.needed_for]]
    if not names and not scored.has_scores:
        names = ["localisation"]
    return {name: ANALYSES[name].compute(scored) for name in names}
