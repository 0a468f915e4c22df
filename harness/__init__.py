"""Exact, fast and self-checking benchmarks for object detection. docs/api.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.version import VERSION as __version__

if TYPE_CHECKING:
    from harness.api import *  # noqa: F403

__all__ = [  # noqa: F405
    "Accumulator",
    "Finding",
    "InputError",
    "Leaderboard",
    "Result",
    "Table",
    "__version__",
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


def __getattr__(name: str) -> Any:
    """The API is imported when it is first used, so that `harness --help` need not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    globals()[name] = getattr(import_module("harness.api"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
