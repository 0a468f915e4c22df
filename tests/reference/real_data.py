"""Where the real data sets are. They are other people's files and are not part of the repository."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


def real_data() -> Path:
    """The folder named by HARNESS_TEST_DATA, else `../shared/data`. Without either, the calling test is skipped."""
    named = os.environ.get("HARNESS_TEST_DATA")
    folder = Path(named or REPOSITORY.parent / "shared" / "data")
    if not folder.is_dir():
        (pytest.fail if named else pytest.skip)(f"no real data in {folder}; set HARNESS_TEST_DATA")
    return folder
