"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which comes to a fifth of a short run. Use it only where
records are compared by value or shown; these compile one, and are compared by identity.
"""

from dataclasses import FrozenInstanceError, dataclass, field
from typing import TypeVar, dataclass_transform

Record = TypeVar("Record")


def _set_once(record: object, name: str, value: object) -> None:
    if name in record.__dict__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    record.__dict__[name] = value


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(kind: type[Record]) -> type[Record]:
    kind.__doc__ = kind.__doc__ or kind.__name__  # or dataclass would write one from the signature
    kind.__setattr__ = _set_once  # type: ignore[method-assign,assignment,unused-ignore]
    return dataclass(eq=False, repr=False)(kind)
