"""A table of a config, for messages and for relative paths."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.core.options import Option, parse_options
from harness.findings import InputError, quoted
from harness.support.frozen import frozen

Section = dict[str, Any]  # This is a table as TOML gives it.


@frozen
class Place:
    file: Path
    name: str = ""

    def __truediv__(self, key: str) -> Place:
        return Place(self.file, f"{self.name}.{key}" if self.name else key)

    def __str__(self) -> str:
        return f"{self.file}: [{self.name}] " if self.name else f"{self.file}: "

    def error(self, problem: str) -> InputError:
        return InputError.of("bad-config", f"{self}{problem}")

    def table(self, value: Any) -> Section:
        if not isinstance(value, dict):
            raise self.error(f"must be a table, not {quoted(value)}.")
        return value

    def parsed(
        self, section: Any, own: Mapping[str, Any], allowed: Sequence[Option] = (), required: Sequence[str] = ()
    ) -> Section:
        """The section's own keys and its options, checked and converted."""
        known = (*allowed, *(Option(name, "", parse, "") for name, parse in own.items()))
        parsed = parse_options(self.table(section), known, str(self), self.file.parent)
        if missing := [key for key in required if key not in parsed]:
            raise self.error(f"needs the key `{missing[0]}`.")
        return parsed


def as_is(value: Any) -> Any:
    return value
