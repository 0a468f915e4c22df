"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which comes to a fifth of a short run. Use it only where
records are compared by value or shown; these compile one, and are compared by identity.
"""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field
from typing import Any, Generic, TypeVar, cast, dataclass_transform

Record = TypeVar("Record")
Value = TypeVar("Value")


def _set_once(record: object, name: str, value: object) -> None:
    if name in record.__dict__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    record.__dict__[name] = value


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(kind: type[Record]) -> type[Record]:
    kind.__doc__ = kind.__doc__ or kind.__name__  # or dataclass would write one from the signature
    kind.__setattr__ = _set_once  # type: ignore[method-assign,assignment,unused-ignore]
    return dataclass(eq=False, repr=False)(kind)


class lazy(Generic[Value]):
    """As `functools.cached_property`, which in Python 3.11 lets only one instance at a time compute its value."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, record: object, _: type | None = None) -> Value:
        if record is None:  # asked of the class, as by `help`
            return cast(Value, self)
        return vars(record).setdefault(self._compute.__name__, self._compute(record))
