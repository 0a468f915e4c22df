"""argparse, with errors that are findings and options that may stand between the paths."""

import argparse
from typing import Any, NoReturn

from harness.findings import InputError, quoted, suggestion


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError.of("bad-option", f"{message}. See `{self.prog} --help`.")


class Command(Parser):
    """It keeps the names of its paths and flags, for the usage line and for suggestions."""

    def __init__(self, **style: Any) -> None:
        self.paths: list[str] = []
        self.flags: list[str] = []
        self._is_mixing = False
        super().__init__(**style)

    def add_argument(self, *names: str, **details: Any) -> argparse.Action:
        if names[0].startswith("-"):
            self.flags += names
        else:
            self.paths.append(details["metavar"])
        return super().add_argument(*names, **details)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Lets options stand between the paths."""
        if self._is_mixing:
            return super().parse_known_args(args, namespace)
        self._is_mixing = True
        parsed, unknown = self.parse_known_intermixed_args(args, namespace)
        if unknown and (hint := suggestion(unknown[0].partition("=")[0], self.flags)):
            raise InputError.of("bad-option", f"Unknown option {quoted(unknown[0])}.{hint}")
        return parsed, unknown
