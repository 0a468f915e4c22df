"""Import an optional reference tool's evaluation code without the rest of it or its dependencies."""

import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from reference.install_oracles import FOLDER, is_installed

# The tools use aliases that NumPy has dropped. They get a copy that has them; the real module stays as it is.
_OLD_NUMPY = SimpleNamespace(**{**vars(np), "float": float, "float_": np.float64, "NAN": np.nan})


def oracle_folder(name: str) -> Path:
    """Where the tool is installed. Skips the calling test if it is not."""
    if not is_installed(name):
        pytest.skip(f"{name} is not installed; run tests/reference/install_oracles.py")
    return FOLDER / name


@functools.cache
def load(module: str, stubs: tuple[str, ...] = ()) -> ModuleType:
    """Import `package.module`, skipping the package's `__init__`, with mocks standing in for the `stubs`."""
    package = module.partition(".")[0]
    parent = ModuleType(package)
    parent.__path__ = [str(oracle_folder(package) / package)]
    sys.modules.setdefault(package, parent)

    displaced = {name: sys.modules[name] for name in stubs if name in sys.modules}
    sys.modules.update({name: MagicMock() for name in stubs})
    try:
        loaded = importlib.import_module(module)
    finally:
        for name in stubs:
            del sys.modules[name]
        sys.modules.update(displaced)

    for name, part in list(sys.modules.items()):
        if name.startswith(f"{package}.") and getattr(part, "np", None) is np:
            part.np = _OLD_NUMPY
    return loaded
