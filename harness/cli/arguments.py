"""The commands' arguments and help."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NoReturn

from harness.core import options
from harness.core.options import Option, flag
from harness.findings import InputError, quoted, suggestion
from harness.version import VERSION

Parser = argparse.ArgumentParser
EXIT_CODES = "exit codes: 0 fine; 1 a gate, an expected figure or --verify failed; 2 bad input or usage"
TRUTH_HELP = "COCO JSON, a VOC folder, a data.yaml, a folder of labels, CVAT XML or CSV"
PREDICTIONS_HELP = "COCO results, VOC result files, a folder of text or XML files, or CSV"


def terminal_width(otherwise: int) -> int:
    return (os.get_terminal_size().columns if sys.stdout.isatty() else 0) or otherwise


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        raise InputError.of("bad-option", f"{message}. See `{self.prog} --help`.")


class _Command(_Parser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Lets options stand between the paths."""
        if getattr(self, "_is_mixing", False):
            return super().parse_known_args(args, namespace)
        self._is_mixing = True
        parsed, unknown = self.parse_known_intermixed_args(args, namespace)
        if unknown and (hint := suggestion(unknown[0].partition("=")[0], self._option_string_actions)):
            raise InputError.of("bad-option", f"Unknown option {quoted(unknown[0])}.{hint}")
        return parsed, unknown


def _add(parser: Parser, title: str, group: Iterable[Option]) -> None:
    section = parser.add_argument_group(title)
    for option in group:
        help = option.help.replace("%", "%%")
        if option.metavar:
            section.add_argument(flag(option.name), metavar=option.metavar, help=help)
        else:
            section.add_argument(flag(option.name), action="store_true", default=None, help=help)


def _reading(parser: Parser) -> None:
    _add(parser, "reading the ground truth", options.TRUTH_OPTIONS)
    _add(parser, "reading the predictions", options.PREDICTION_OPTIONS)
    _add(parser, "reading both", options.FILE_OPTIONS)


def _scoring(parser: Parser) -> None:
    parser.add_argument("--protocol", action="append", metavar="NAME", help=options.PROTOCOL_HELP)
    _reading(parser)
    _add(parser, "overriding the protocol's rules", options.RULE_OPTIONS)


def _json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")


def _running(parser: Parser) -> None:
    _json(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="score the models on a Dask cluster")
    _add(parser, "more figures", options.ANALYSIS_OPTIONS)
    _add(parser, "more files", options.OUTPUT_OPTIONS)
    _add(parser, "speed", [options.JOBS])


def _eval(parser: Parser) -> None:
    """Score and rank models. Formats are detected, and nothing is cached.

    harness eval instances_val2017.json results.json
    harness eval VOC2007 runs/* --split test --protocol voc07 --protocol coco --out report
    harness eval data.yaml old=a/labels new=b/predictions.json --bootstrap 1000 --html --out report
    """
    parser.add_argument("truth", metavar="TRUTH", help=TRUTH_HELP)
    parser.add_argument("predictions", metavar="[NAME=]PREDICTIONS", nargs="+", help=PREDICTIONS_HELP)
    parser.add_argument(
        "--out", metavar="DIR", help="write leaderboard.csv, leaderboard.md, per_class.csv and results.json"
    )
    _running(parser)
    _scoring(parser)


def _run(parser: Parser) -> None:
    """Score what a config lists, with history, reuse and gates.

    harness run configs/demo.toml
    harness run nightly.toml --label "$(git rev-parse --short HEAD)"
    harness run nightly.toml --accept
    """
    parser.add_argument("config", metavar="CONFIG.toml")
    parser.add_argument("--label", metavar="TEXT", help="stored with this run, such as a commit")
    parser.add_argument("--accept", action="store_true", help="make this run's scores the baselines")
    parser.add_argument("--no-cache", action="store_true", help="score every model, even if nothing has changed")
    parser.add_argument("--out", metavar="DIR", help="instead of the config's `output`")
    _running(parser)


def _check(parser: Parser) -> None:
    """Show findings and the dataset's statistics, without scoring.

    harness check data.yaml --split val
    harness check instances_val2017.json results.json
    """
    parser.add_argument("truth", metavar="TRUTH", help=TRUTH_HELP)
    parser.add_argument("predictions", metavar="[NAME=]PREDICTIONS", nargs="*", default=[], help=PREDICTIONS_HELP)
    _json(parser)
    _add(parser, "speed", [options.JOBS])
    _scoring(parser)


def _explain(parser: Parser) -> None:
    """Show what each protocol and convention gives, or find those that give a published figure.

    harness explain VOC2007 results/yolov2
    harness explain data.yaml predictions.json --metric AP50 --expect 0.8004
    """
    parser.add_argument("truth", metavar="TRUTH", help=TRUTH_HELP)
    parser.add_argument("predictions", metavar="PREDICTIONS", nargs=1, help=PREDICTIONS_HELP)
    parser.add_argument("--expect", metavar="FIGURE", help="as it was printed: points, or a fraction if 1 or less")
    parser.add_argument("--metric", metavar="NAME", help="what the figure is (default: AP, AP50 or AP75)")
    _json(parser)
    _add(parser, "speed", [options.JOBS])
    _scoring(parser)


def _convert(parser: Parser) -> None:
    """Write ground truth or predictions in another format, and say what that cannot hold.

    harness convert VOC2007 voc2007.json --to coco
    harness convert runs/val/labels results.json --to coco --truth instances_val2017.json
    """
    parser.add_argument("source", metavar="SOURCE")
    parser.add_argument("destination", metavar="DEST", help="a file for coco and csv, a folder for voc and yolo")
    parser.add_argument("--to", required=True, choices=("coco", "voc", "yolo", "csv"))
    parser.add_argument(
        "--truth", metavar="TRUTH", help="for predictions: take this ground truth's ids, names and sizes"
    )
    parser.add_argument("--force", "--overwrite", action="store_true", help="replace the annotations that DEST holds")
    _reading(parser)


def _history(parser: Parser) -> None:
    """Show how each model of a config has scored over time.

    harness history nightly.toml --last 30
    """
    parser.add_argument("config", metavar="CONFIG.toml")
    parser.add_argument("--last", metavar="N", help="only the last N runs (default: 20, or all with --json)")
    parser.add_argument("--per-class", action="store_true", help="with --json, every class's figures too")
    parser.add_argument("--out", metavar="DIR", help="instead of the config's `output`")
    _json(parser)


def _protocols(parser: Parser) -> None:
    """Show the protocols' rules side by side.

    harness protocols coco voc07
    """
    parser.add_argument("names", metavar="NAME", nargs="*", default=[], help="default: all")
    _json(parser)


DEFINITIONS: Sequence[Callable[[Parser], None]] = (_eval, _run, _check, _explain, _convert, _history, _protocols)


def parser(words: Sequence[str]) -> Parser:
    """Only the command that is called gets its arguments defined."""
    formatter = partial(argparse.RawDescriptionHelpFormatter, width=terminal_width(100), max_help_position=30)
    style: dict[str, Any] = {"formatter_class": formatter, "allow_abbrev": False}
    examples = "examples:\n  harness eval instances_val2017.json a.json b.json --out report\n  harness eval --help"
    top = _Parser(
        "harness",
        description="Exact, fast and self-checking benchmarks for object detection.",
        epilog=f"{examples}\n\n{EXIT_CODES}",
        **style,
    )
    top.add_argument("--version", action="version", version=f"harness {VERSION}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True, parser_class=_Command)
    for define in DEFINITIONS:
        name = define.__name__[1:]
        purpose, _, *lines = [line.strip() for line in (define.__doc__ or "\n\n").strip(" ").splitlines()]
        description = "\n  ".join([f"{purpose}\n\nexamples:", *lines])
        command = commands.add_parser(name, help=purpose, description=description, epilog=EXIT_CODES, **style)
        if name in words[:1]:
            define(command)
            paths = [str(action.metavar) for action in command._actions if not action.option_strings]
            more = "..." if name in ("eval", "check", "protocols") else ""
            command.usage = f"harness {name} {' '.join(paths)}{more} [options]"
    return top
