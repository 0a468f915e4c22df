"""Time calls inside a driver, leaving out imports and the making of inputs."""

import gc
import json
import time
from collections.abc import Callable, Mapping


def timed[T](call: Callable[[], T]) -> tuple[float, T]:
    gc.collect()  # so that no one pays for the set-up's garbage
    start = time.perf_counter()
    value = call()
    return time.perf_counter() - start, value


def report(seconds: float, metrics: Mapping[str, float | None]) -> None:
    print(json.dumps({"seconds": seconds, "scores": [dict(metrics)]}, default=float))
