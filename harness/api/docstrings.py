"""Listing a public function's options in its docstring, from the one table that defines them."""

from collections.abc import Callable, Iterable

from harness.core.options import Option


def with_options[Function: Callable[..., object]](options: Iterable[Option]) -> Callable[[Function], Function]:
    def describe(option: Option) -> str:
        value = "True" if option.metavar is None else option.metavar
        return f"\n    {option.name}={value}: {option.help}"

    def extend(function: Function) -> Function:
        heading = "\n\nOptions, as on the command line; None means not given:"
        function.__doc__ = (function.__doc__ or "").rstrip() + heading + "".join(map(describe, options))
        return function

    return extend
