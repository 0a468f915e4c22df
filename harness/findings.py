"""Coded messages about the input. docs/findings.md gives each code's cause and fix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

Severity = Literal["error", "warning", "note"]
# fmt: off
Code = Literal[
    "ambiguous-classes", "ambiguous-columns", "ambiguous-folder", "ambiguous-image-join", "ambiguous-rows",
    "ambiguous-split", "ambiguous-stem", "angle-convention", "annotation-id-zero", "backup-skipped", "bad-config",
    "bad-keypoints", "bad-mask", "bad-option", "bad-table", "baseline-accepted", "baseline-lacks-predictions",
    "baseline-not-comparable", "baseline-rescored", "box-layout", "box-scale", "boxes-from-shapes", "cannot-write",
    "cap-below-objects", "class-list-found", "class-map-unused", "class-mismatch", "class-numbering", "class-spelling",
    "classes-not-scored", "classes-without-objects", "cluster-failed", "crossed-corners", "did-not-finish",
    "doubtful-crowds", "duplicate-detections", "duplicate-objects", "few-objects", "few-per-class", "field-left-out",
    "files-removed", "files-replaced", "first-night", "foreign-format", "gate-does-not-apply", "history-too-new",
    "history-unusable", "ignore-field", "image-join", "image-mismatch", "images-filtered", "images-numbered",
    "images-skipped", "implausible-area", "input-changed", "inverted-boxes", "inverted-objects", "joined-rows",
    "labels-without-pictures", "limit-exceeded", "low-coverage", "malformed-file", "malformed-record",
    "miscounted-rows", "missing-area", "missing-image-labels", "missing-library", "missing-path", "missing-shapes",
    "missing-sizes", "mixed-folder", "mixed-signatures", "model-vanished", "new-images-unguarded", "no-baseline",
    "no-class-joins", "no-detections", "no-image-sizes", "no-objects", "no-reference", "no-scores", "not-finite",
    "not-kept", "not-their-figure", "nothing-readable", "outside-image", "own-protocol", "path-guessed",
    "placeholder-rows", "poor-fit", "protocol-does-not-apply", "reference-model", "repeated-annotation-ids",
    "repeated-category-ids", "repeated-image-ids", "row-reading", "same-figures", "scores-cut",
    "scores-cut-differently", "shape-not-stated", "shapes-off-boxes", "shapes-skipped", "split-chosen", "split-leak",
    "split-unused", "swapped-paths", "tied-scores", "tiled-images", "truth-has-scores", "unknown-classes",
    "unknown-format", "unknown-images", "unknown-split", "unlabelled-images", "unlisted-id", "unpredicted-classes",
    "unreadable-file", "unreadable-picture", "unsafe-content", "upright-boxes", "verify-does-not-apply", "voc-pixels",
    "would-overwrite", "wrong-encoding", "wrong-sizes", "zero-based-voc",
]
# fmt: on
EXAMPLES = 3


@dataclass(frozen=True)
class Finding:
    """An error leaves a model unscored, a warning flags its score, and a note records a decision."""

    code: Code
    severity: Severity
    message: str
    count: int = 1

    def record(self) -> dict[str, object]:
        return {"code": self.code, "severity": self.severity, "message": self.message, "count": self.count}


@dataclass(frozen=True)
class Doubt(Finding):
    """An error that any of these values of an option would settle."""

    option: str = ""
    choices: tuple[object, ...] = ()


def error(code: Code, message: str, count: int = 1) -> Finding:
    return Finding(code, "error", message, count)


def warning(code: Code, message: str, count: int = 1) -> Finding:
    return Finding(code, "warning", message, count)


def note(code: Code, message: str, count: int = 1) -> Finding:
    return Finding(code, "note", message, count)


class InputError(ValueError):
    """Input that cannot be scored. `findings` holds everything that was noticed, with at least one error."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n".join(f"{found.message} [{found.code}]" for found in self.findings if found.severity == "error")

    @classmethod
    def of(cls, code: Code, message: str) -> InputError:
        return cls([error(code, message)])


def by_severity(found: Finding) -> int:
    """A key that sorts errors first."""
    return get_args(Severity).index(found.severity)


def has_error(findings: Iterable[Finding]) -> bool:
    return any(found.severity == "error" for found in findings)


def raise_errors(findings: Sequence[Finding]) -> None:
    if has_error(findings):
        raise InputError(findings)


def counted(count: int, noun: str) -> str:
    """`1 box`, `2,000 boxes`."""
    plural = "" if count == 1 else "es" if noun.endswith(("x", "s")) else "s"
    return f"{count:,} {noun}{plural}"


def quoted(value: object) -> str:
    """A value from a file, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 100 else text[:97] + "..."


def listed(items: Sequence[object], total: int | None = None, most: int = EXAMPLES) -> str:
    """The first few items, and how many more there are."""
    more = (len(items) if total is None else total) - min(len(items), most)
    return ", ".join(str(item) for item in items[:most]) + (f" and {more:,} more" if more > 0 else "")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest spelling, if one is near."""
    import difflib

    spellings = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold()[:200], spellings, n=1, cutoff=0.7)
    near = near or [spelling for spelling in spellings if len(word) > 3 and spelling.startswith(word.casefold())]
    return f" Did you mean {quoted(spellings[near[0]])}?" if near else ""
