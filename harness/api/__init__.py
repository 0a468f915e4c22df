"""The Python API, which `harness` itself exports."""

from harness.api.accumulator import Accumulator
from harness.api.measures import average_precision, iou
from harness.api.nightly import history, run
from harness.api.results import Leaderboard, Result
from harness.api.scoring import evaluate, leaderboard
from harness.api.tables import from_arrays, from_pandas, load
from harness.findings import Finding, InputError
from harness.table import Table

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
