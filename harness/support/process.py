"""Settings that only the owner of a process may make. The command owns its process, and the library never does."""

import gc
import os
import sys
import warnings

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # These are glibc's.

_is_own = False


def is_own() -> bool:
    return _is_own


def take_over() -> None:
    """Tune the process for one short run."""
    global _is_own
    _is_own = True
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    sys.setswitchinterval(0.0001)  # Threads need the GIL only for moments, between compiled steps.
    warnings.filterwarnings("ignore", module="PIL")  # Odd metadata in a picture changes no score.
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(M_ARENA_MAX, 1)  # With one heap, a thread reuses what another has freed.
            mallopt(M_TRIM_THRESHOLD, 64 << 20)
            mallopt(M_MMAP_THRESHOLD, 4 << 20)  # Large columns are still given back at once.
