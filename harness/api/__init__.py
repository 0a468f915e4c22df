"""The Python API, which `harness` itself exports."""

from harness.api.accumulator import Accumulator as Accumulator
from harness.api.evaluating import evaluate as evaluate
from harness.api.evaluating import leaderboard as leaderboard
from harness.api.jobs import history as history
from harness.api.jobs import run as run
from harness.api.measures import average_precision as average_precision
from harness.api.measures import iou as iou
from harness.api.tables import from_arrays as from_arrays
from harness.api.tables import from_pandas as from_pandas
from harness.api.tables import load as load
from harness.api.views import Leaderboard as Leaderboard
from harness.api.views import Result as Result
from harness.core.table import Table as Table
from harness.findings import Finding as Finding
from harness.findings import InputError as InputError
