"""The Python API, which `harness` itself exports."""

from harness.api.accumulator import Accumulator
from harness.api.evaluating import evaluate, leaderboard
from harness.api.jobs import history, run
from harness.api.measures import average_precision, iou
from harness.api.tables import from_arrays, from_pandas, load
from harness.api.views import Leaderboard, Result
from harness.core.table import Table
from harness.findings import Finding, InputError

__all__ = [
    "Accumulator",
    "Finding",
    "InputError",
    "Leaderboard",
    "Result",
    "Table",
    "average_precision",
    "evaluate",
    "from_arrays",
    "from_pandas",
    "history",
    "iou",
    "leaderboard",
    "load",
    "run",
]
