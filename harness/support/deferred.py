"""Naming a function without importing it, so that a run pays only for the entries of a table that it uses."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def deferred(module: str, name: str) -> Callable[..., Any]:
    """The function `name` of `harness.<module>`, which is imported at the first call."""

    found: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not found:
            found.append(getattr(import_module(f"harness.{module}"), name))
        return found[0](*arguments)

    return call
