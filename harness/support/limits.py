"""Stated limits on input, far above real use. docs/formats.md lists them."""

from harness.findings import InputError

INPUT_BYTES = 64 << 30  # one annotation file
RECORD_BYTES = 128 << 20  # one JSON record, or one per-image file
SETTINGS_BYTES = 16 << 20  # a config, data.yaml, class list, class map or hierarchy
ROWS = 500_000_000
PAIRS = 400_000_000  # overlapping detection-object pairs of one model
CLASSES = 100_000
NESTING = 64
COORDINATE = 1e9
POLYGON_COORDINATE = 1e5
THRESHOLDS = 1_000
SUBSETS = 7  # a byte has a bit for each, and one for all objects
RESAMPLES = 100_000


def require_within(amount: float, limit: float, subject: object, unit: str) -> None:
    if amount > limit:
        raise InputError.of("limit-exceeded", f"{subject}: more than the limit of {limit:,.0f} {unit}.")
