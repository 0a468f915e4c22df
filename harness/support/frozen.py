"""Frozen dataclasses that are quick to define.

`dataclass` writes and compiles source code for each method of each class, which would be a quarter of a short run.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, Generic, TypeVar, cast, dataclass_transform

Record = TypeVar("Record")
Value = TypeVar("Value")


def _refuse(record: object, name: str, value: object) -> None:
    raise FrozenInstanceError(f"cannot assign to field {name!r}")


def _initializer(kind: Any) -> Callable[..., None]:
    defaults = {own.name: own.default for own in fields(kind)}
    factories = {own.name: own.default_factory for own in fields(kind) if own.default_factory is not MISSING}
    open_names = [name for name in defaults if defaults[name] is MISSING]
    finish = getattr(kind, "__post_init__", None)

    def initialize(record: object, /, *values: Any, **named: Any) -> None:
        state = vars(record)
        state.update(defaults)
        state.update(zip(defaults, values, strict=False), **named)
        for name in open_names:
            if state[name] is MISSING and name in factories:
                state[name] = factories[name]()
            elif state[name] is MISSING:
                raise TypeError(f"{kind.__name__} needs {name}")
        if max(len(state), len(values)) > len(defaults):
            raise TypeError(f"{kind.__name__} has only {', '.join(defaults)}")
        if finish:
            finish(record)

    return initialize


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(kind: type[Record]) -> type[Record]:
    """Compared by identity, as suits records that hold arrays."""
    kind.__doc__ = kind.__doc__ or kind.__name__  # or dataclass would write one from the signature
    made: Any = dataclass(init=False, eq=False, repr=False)(kind)
    made.__init__, made.__setattr__ = _initializer(made), _refuse
    return kind


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen_value(kind: type[Record]) -> type[Record]:
    """Compared, hashed and shown by its fields. It must have no cached properties."""
    made: Any = frozen(kind)
    made.__eq__ = lambda one, other: type(other) is kind and vars(one) == vars(other)
    made.__hash__ = lambda one: hash(tuple(vars(one).values()))
    made.__repr__ = lambda one: f"{kind.__name__}({vars(one)})"
    return kind


class lazy(Generic[Value]):
    """As `functools.cached_property`, which in Python 3.11 lets only one instance at a time compute its value."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, record: object, _: type | None = None) -> Value:
        if record is None:  # asked of the class, as by `help`
            return cast(Value, self)
        return vars(record).setdefault(self._compute.__name__, self._compute(record))
