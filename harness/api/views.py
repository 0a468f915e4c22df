"""Results as the API hands them out. Their tables are DataFrames, made when they are first asked for."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.analysis.calibration import expected_error
from harness.analysis.insight import Insight
from harness.core.options import OUTPUT_OPTIONS, Outputs, parse_options
from harness.core.results import Board, Check, Columns, Run
from harness.findings import Finding
from harness.pipeline.plan import Plan
from harness.pipeline.running import run_plan
from harness.report import grids, records, terminal, write_reports

if TYPE_CHECKING:
    from pandas import DataFrame

PROMPT_WIDTH = 120


def frame_of(columns: Columns, index: str | None = None) -> "DataFrame":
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
        return tuple(found for _, found in grids.located_findings(self._run))

    @property
    def checks(self) -> tuple[Check, ...]:
        """Gates, expected figures and comparisons with pycocotools, each with `passed` and a `message`."""
        return self._run.checks

    def __repr__(self) -> str:
        lines = [grids.finding_line(*pair) for pair in grids.located_findings(self._run)]
        findings = "\n".join(terminal.wrapped(line, PROMPT_WIDTH, "  ") for line in lines)
        return terminal.paragraphs(terminal.run_text(self._run, PROMPT_WIDTH), findings)

    def _repr_html_(self) -> str:
        from harness.report.notebook import notebook_html

        return notebook_html(self._run)


class Result(_Shown):
    """One model under one protocol. Figures are fractions; an undefined one is None, or NaN in a DataFrame."""

    def __init__(self, run: Run, insight: Insight) -> None:
        super().__init__(run)
        board, entry = next(run.entries())
        self._score, self._insight = entry.score, insight
        self.metrics = dict(entry.score.metrics)
        self.protocol = board.protocol
        self.signature = board.signature or ""
        self.interval = entry.uncertainty and entry.uncertainty.interval

    @cached_property
    def per_class(self) -> "DataFrame":
        return frame_of(self._score.per_class, "class")

    @cached_property
    def operating_points(self) -> "DataFrame":
        """The confidences that reach `at_precision` and `at_recall`."""
        return frame_of(records.stacked(({}, records.one_row(point)) for point in self._score.operating_points))

    @cached_property
    def localisation(self) -> "DataFrame":
        """Per class, objects by their best IoU with a prediction, and the share at or above each edge."""
        return frame_of(self._insight.table("localisation"), "class")

    @cached_property
    def errors(self) -> "DataFrame":
        """TIDE's six error types: how many, and the AP that fixing each would gain."""
        return frame_of(self._insight.table("errors"), "type")

    @cached_property
    def confusion(self) -> "DataFrame":
        """Rows are true classes and columns predicted ones; the last of each is the background."""
        import pandas as pd

        from harness.report.details import BACKGROUND

        cells, names = self._insight.table("confusion"), pd.Index([*self._score.per_class["class"], BACKGROUND])
        counts = np.zeros((len(names), len(names)), np.int64)
        counts[cells["true"], cells["predicted"]] = cells["count"]
        return pd.DataFrame(counts, names.rename("true"), names.rename("predicted"), copy=False)

    @cached_property
    def calibration(self) -> "DataFrame":
        """The reliability curve: mean score and precision in ten bins."""
        return frame_of(self._insight.table("calibration"))

    @cached_property
    def calibration_error(self) -> float | None:
        return expected_error(self._insight.table("calibration"))

    @cached_property
    def worst_images(self) -> "DataFrame":
        return frame_of(self._insight.table("worst_images"))

    @cached_property
    def detections(self) -> "DataFrame":
        """A row per scored detection and per missed object, with its outcome and error type."""
        import pandas as pd

        from harness.core.frames import categorical

        columns, legends = self._insight.mistakes.rows(), self._insight.mistakes.legends()
        return pd.DataFrame(columns | {name: categorical(legend, columns[name]) for name, legend in legends.items()})

    @cached_property
    def curves(self) -> "DataFrame":
        """Per class, the precision envelope at 101 recalls."""
        import pandas as pd

        from harness.analysis.plot_curves import RECALLS

        table = self._insight.table("curves")
        by_class = dict(zip(table["class"][1:], table["precision"][1:], strict=True))  # the first row is their mean
        return pd.DataFrame(by_class, pd.Index(RECALLS, name="recall"))


class Leaderboard(_Shown):
    """Ranked models: a board for each dataset and protocol."""

    def __init__(self, run: Run, plan: Plan) -> None:
        super().__init__(run)
        self._plan = plan

    @property
    def passed(self) -> bool:
        """Whether every model was scored and every check passed."""
        return self._run.exit_code == 0

    def to_pandas(self) -> "DataFrame":
        """The rows of leaderboard.csv."""
        return frame_of(records.leaderboard_columns(self._run))

    @cached_property
    def per_class(self) -> "DataFrame":
        return frame_of(records.per_class_columns(self._run))

    @cached_property
    def summary(self) -> "DataFrame":
        """Mean AP and mean rank across datasets, if there are several."""
        return frame_of(records.summary_columns(self._run))

    @cached_property
    def label_errors(self) -> "DataFrame":
        """Confident detections that several models agree on, where nothing is labelled. Scores the models again."""
        return frame_of(records.label_error_columns(self._scored_again(Outputs(details=True), None)))

    def to_markdown(self) -> str:
        from harness.report.markdown import leaderboard

        return leaderboard(self._run)

    def write(self, folder: str | os.PathLike[str], **outputs: Any) -> None:
        """The four standard files, and on request `html`, `tex`, `details` or `figures="pdf"`.

        Matches are not kept, so all but `tex` score the models again.
        """
        wanted, path = Outputs(**parse_options(outputs, OUTPUT_OPTIONS)), Path(folder).expanduser()
        needs_matches = wanted.details or wanted.has_charts
        write_reports(self._scored_again(wanted, path) if needs_matches else self._run, path, wanted)

    def _scored_again(self, outputs: Outputs, folder: Path | None) -> Run:
        return _with_history(run_plan(replace(self._plan, outputs=outputs, folder=folder)), self._run)


def _with_history(fresh: Run, recorded: Run) -> Run:
    """Gates, changes and trends come from a job's history, which scoring again does not consult."""
    trends = {(board.dataset, board.protocol, board.signature): board.trend for board in recorded.boards}
    changes = {(board.dataset, board.protocol, entry.name): entry.change for board, entry in recorded.entries()}

    def restored(board: Board) -> Board:
        where = board.dataset, board.protocol
        entries = tuple(replace(entry, change=changes.get((*where, entry.name))) for entry in board.entries)
        return replace(board, entries=entries, trend=trends.get((*where, board.signature)))

    return replace(
        fresh,
        boards=tuple(map(restored, fresh.boards)),
        checks=(*fresh.checks, *(check for check in recorded.checks if check.kind == "gate")),
        run_findings=(*fresh.run_findings, *recorded.run_findings),
        label=recorded.label,
    )
