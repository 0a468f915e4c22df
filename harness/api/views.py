"""Results as the API hands them out. Their tables are DataFrames, made when they are first asked for."""

from __future__ import annotations  # `inspect.signature` must not need pandas to be imported.

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.analysis import ANALYSES, BACKGROUND
from harness.analysis.calibration import expected_error
from harness.api.docstrings import with_options
from harness.core.options import OUTPUT_OPTIONS, parse_options
from harness.core.results import Check, Columns, Run
from harness.core.settings import Outputs, record_of
from harness.evaluation.scored import Scored
from harness.findings import Finding, by_severity
from harness.pipeline.plan import Plan, anchored
from harness.report import grids, records, report_files, terminal
from harness.support.atomic import write_files
from harness.support.frozen import lazy

if TYPE_CHECKING:
    from pandas import DataFrame

PROMPT_WIDTH = 120


def frame_of(columns: Columns, index: str | None = None) -> DataFrame:
    """A column that is undefined throughout is still one of numbers."""
    import pandas as pd

    def column(values: list[Any]) -> Any:
        return values if any(value is not None for value in values) else np.full(len(values), np.nan)

    frame = pd.DataFrame({name: column(values) for name, values in columns.items()})
    return frame.set_index(index) if index else frame


class _Shown:
    """What a run looks like at a prompt and in a notebook."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Errors first, then warnings, then notes."""
        own = dict.fromkeys((entry.name, found) for _, entry in self._run.entries() for found in entry.card.findings)
        return tuple(sorted([*self._run.findings, *(found for _, found in own)], key=by_severity))

    @property
    def checks(self) -> tuple[Check, ...]:
        """Gates, expected figures and comparisons with pycocotools, each with a `verdict`, `passed` and a `message`."""
        return self._run.checks

    def __repr__(self) -> str:
        lines = [grids.finding_line(*pair) for pair in grids.located_findings(self._run)]
        findings = "\n".join(terminal.wrapped(line, PROMPT_WIDTH, "  ") for line in lines)
        return terminal.paragraphs(terminal.run_text(self._run, PROMPT_WIDTH), findings)

    def _repr_html_(self) -> str:
        from harness.report.notebook import notebook_html

        return notebook_html(self._run)


class Result(_Shown):
    """One model under one protocol. Metrics are fractions; an undefined one is None, or NaN in a DataFrame.

    `metrics` is a dict by name, `protocol` and `signature` say how they were measured, and `interval` is that of the
    headline metric under `bootstrap`. The analyses are DataFrames, which are worked out when they are first used.
    """

    errors: DataFrame  # TIDE's six error types: how many, and the AP that fixing each would gain.
    localisation: DataFrame  # Per class, objects by their best IoU with a prediction.
    calibration: DataFrame  # Mean score and precision in ten bins.
    worst_images: DataFrame  # The images with the most false positives and misses.

    def __init__(self, run: Run, scored: Scored) -> None:
        super().__init__(run)
        board, entry = next(run.entries())
        self._card, self._scored = entry.card, scored
        self.metrics = dict(entry.card.metrics)
        self.protocol = board.protocol_label
        self.signature = board.signature or ""
        self.interval = entry.uncertainty and entry.uncertainty.interval

    if not TYPE_CHECKING:  # A type checker should still notice a misspelt attribute.

        def __getattr__(self, name: str) -> DataFrame:
            if name not in ANALYSES or not ANALYSES[name].is_shown:
                raise AttributeError(f"'Result' object has no attribute {name!r}")
            return vars(self).setdefault(name, frame_of(self._analysis(name), ANALYSES[name].index))

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(name for name, analysis in ANALYSES.items() if analysis.is_shown)})

    def _analysis(self, name: str) -> Columns:
        return ANALYSES[name].compute(self._scored)

    @lazy
    def per_class(self) -> DataFrame:
        """Each class's count of objects, and its metrics."""
        return frame_of(self._card.per_class, "class")

    @lazy
    def operating_points(self) -> DataFrame:
        """The confidences that reach `at_precision` and `at_recall`."""
        return frame_of(records.stacked(({}, records.one_row(point)) for point in self._card.operating_points))

    @lazy
    def confusion(self) -> DataFrame:
        """Rows are true classes and columns predicted ones; the last of each is the background."""
        import pandas as pd

        cells, names = self._analysis("confusion"), pd.Index([*self._card.per_class["class"], BACKGROUND])
        counts = np.zeros((len(names), len(names)), np.int64)
        counts[cells["true"], cells["predicted"]] = cells["count"]
        return pd.DataFrame(counts, names.rename("true"), names.rename("predicted"), copy=False)

    @lazy
    def calibration_error(self) -> float | None:
        """The gap between score and precision, averaged over the detections."""
        return expected_error(self._analysis("calibration"))

    @lazy
    def detections(self) -> DataFrame:
        """A row per scored detection and per missed object, with its outcome and error type."""
        import pandas as pd

        from harness.analysis.mistakes import detection_legends, detection_rows
        from harness.core.frames import categorical

        columns, legends = detection_rows(self._scored), detection_legends(self._scored)
        return pd.DataFrame(columns | {name: categorical(legend, columns[name]) for name, legend in legends.items()})

    @lazy
    def curves(self) -> DataFrame:
        """Per class, the precision envelope at 101 recalls."""
        import pandas as pd

        from harness.analysis.plot_curves import RECALLS

        table = self._analysis("curves")
        by_class = dict(zip(table["class"][1:], table["precision"][1:], strict=True))  # The first row is their mean.
        return pd.DataFrame(by_class, pd.Index(RECALLS, name="recall"))


class Leaderboard(_Shown):
    """Ranked models: a board for each dataset and protocol."""

    def __init__(self, run: Run, plan: Plan) -> None:
        super().__init__(run)
        self._plan = anchored(plan)

    @property
    def passed(self) -> bool:
        """Whether the command would exit 0: every model was scored, and every check passed or was waived."""
        return self._run.exit_code == 0

    @property
    def verdict(self) -> str:
        """The heading of summary.md. It is `Passed` only if every check was made and passed."""
        return self._run.verdict

    def to_pandas(self) -> DataFrame:
        """The rows of leaderboard.csv."""
        return frame_of(records.leaderboard_columns(self._run))

    @lazy
    def per_class(self) -> DataFrame:
        """The rows of per_class.csv."""
        return frame_of(records.per_class_columns(self._run))

    @lazy
    def summary(self) -> DataFrame:
        """The mean headline metric and mean rank across datasets, if there are several."""
        return frame_of(records.summary_columns(self._run))

    @lazy
    def label_errors(self) -> DataFrame:
        """Confident detections that several models agree on, where nothing is labelled. Scores the models again."""
        from harness.pipeline.again import with_analyses

        return frame_of(records.label_error_columns(with_analyses(self._run, self._plan, Outputs(details=True))))

    def to_markdown(self) -> str:
        """The text of leaderboard.md."""
        from harness.report.markdown import leaderboard
        from harness.report.publishing import published

        return leaderboard(published(self._run))

    @with_options(OUTPUT_OPTIONS)
    def write(self, folder: str | os.PathLike[str], **outputs: object) -> None:
        """Write leaderboard.csv, leaderboard.md, per_class.csv and results.json, with the numbers that are shown.

        Matches are not kept, so all options but `tex` score the models again. If an input has changed since, this
        raises InputError and writes nothing.
        """
        wanted, path = record_of(Outputs, parse_options(outputs, OUTPUT_OPTIONS)), Path(folder).expanduser()
        if wanted.details or wanted.has_charts:
            from harness.pipeline.again import write_again

            write_again(self._run, self._plan, wanted, path)
        else:
            write_files(path, report_files(self._run, wanted))
