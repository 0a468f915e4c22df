"""Floors, ceilings, and limits on how much worse than its baseline or another model a model may get."""

from dataclasses import field
from typing import Literal

from harness.support.frozen import frozen, frozen_value

Bound = Literal["floor", "ceiling", "drop"]

# These are a config's keys for a limit on the whole model or a named class, and on every class.
KEYS: dict[Bound, tuple[str, str]] = {
    "floor": ("min", "class_min"),
    "ceiling": ("max", "class_max"),
    "drop": ("max_drop_points", "max_class_drop_points"),
}


@frozen_value
class Limit:
    """What is limited. A drop is a change for the worse, so it is a rise where lower is better."""

    bound: Bound
    metric: str
    is_by_class: bool = False
    class_name: str | None = None  # Without it, a limit by class is on all that have none of their own.

    @property
    def name(self) -> str:
        if self.class_name is not None:
            return f"{KEYS[self.bound][0]} {self.metric} of {self.class_name}"
        return f"{KEYS[self.bound][self.is_by_class]} {self.metric}"


@frozen
class Gate:
    limits: dict[Limit, float] = field(default_factory=dict)  # A number of points is held as a fraction.
    significant: bool = False
    against: str | None = None  # the model that takes the place of the baseline

    @property
    def drops(self) -> list[Limit]:
        return [limit for limit in self.limits if limit.bound == "drop"]
