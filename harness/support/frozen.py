"""Frozen dataclasses that are quick to define.

`dataclass` writes and compiles source code for each method of each class, which would be a quarter of a short run.
"""

import threading
from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, cast, dataclass_transform


def _refuse(record: object, name: str, value: object = None) -> None:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


def _shown(record: Any) -> str:
    values = ", ".join(f"{own.name}={getattr(record, own.name)!r}" for own in fields(record))
    return f"{type(record).__name__}({values})"


def _initializer(kind: Any) -> Callable[..., None]:
    defaults = {own.name: own.default for own in fields(kind)}
    factories = {own.name: own.default_factory for own in fields(kind) if own.default_factory is not MISSING}
    names = tuple(defaults)
    open_names = [name for name in defaults if defaults[name] is MISSING]
    finish = getattr(kind, "__post_init__", None)

    def initialize(record: object, /, *values: Any, **named: Any) -> None:
        state = vars(record)
        state.update(defaults)
        state.update(zip(defaults, values, strict=False), **named)
        if values and named and not named.keys().isdisjoint(names[: len(values)]):
            raise TypeError(f"{kind.__name__} got a field both by position and by name")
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
def frozen[Record](kind: type[Record]) -> type[Record]:
    """Compared by identity, as suits records that hold arrays."""
    kind.__doc__ = kind.__doc__ or kind.__name__  # Otherwise dataclass would spend time on writing one.
    made: Any = dataclass(init=False, eq=False, repr=False)(kind)
    made.__init__, made.__repr__ = _initializer(made), _shown
    made.__setattr__ = made.__delattr__ = _refuse
    return kind


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen_value[Record](kind: type[Record]) -> type[Record]:
    """Compared and hashed by its fields. It must have no `lazy` properties."""
    made: Any = frozen(kind)
    made.__eq__ = lambda one, other: type(other) is kind and vars(one) == vars(other)
    made.__hash__ = lambda one: hash(tuple(vars(one).values()))
    return kind


class lazy[Value]:
    """A property that is computed once, however many threads ask.

    `functools.cached_property` has no lock, so each thread would compute it.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, record: object, _: type | None = None) -> Value:
        if record is None:  # It was asked of the class, as `help` does.
            return cast(Value, self)
        state, name = vars(record), self._compute.__name__
        lock_name = f"{name} lock"
        try:
            with state.setdefault(lock_name, threading.Lock()):
                if name not in state:
                    state[name] = self._compute(record)
        finally:
            state.pop(lock_name, None)  # A lock could not be pickled.
        return state[name]
