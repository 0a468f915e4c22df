"""The parser, and the commands' help."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

from harness.cli.command_parser import Command, Parser
from harness.version import VERSION

EXIT_CODES = "exit codes: 0 fine; 1 a gate, an expected figure or --verify failed; 2 bad input or usage"


def terminal_width(otherwise: int) -> int:
    return (os.get_terminal_size().columns if sys.stdout.isatty() else 0) or otherwise


# Each command has its purpose, and then its examples.
DESCRIPTIONS = {
    "eval": (
        "Score and rank models. Formats are detected, and nothing is cached.",
        "harness eval instances_val2017.json results.json",
        "harness eval VOC2007 runs/* --split test --protocol voc07 --protocol coco --out report",
        "harness eval data.yaml old=a/labels new=b/predictions.json --bootstrap 1000 --html --out report",
    ),
    "run": (
        "Score what a config lists, with history, reuse and gates.",
        "harness run configs/demo.toml",
        'harness run nightly.toml --label "$(git rev-parse --short HEAD)"',
        "harness run nightly.toml --accept",
    ),
    "check": (
        "Show findings and the dataset's statistics, without scoring.",
        "harness check data.yaml --split val",
        "harness check instances_val2017.json results.json",
    ),
    "explain": (
        "Show what each protocol and convention gives, or find those that give a published figure.",
        "harness explain VOC2007 results/yolov2",
        "harness explain data.yaml predictions.json --expect AP50=0.800 --expect AP=0.512",
    ),
    "convert": (
        "Write ground truth or predictions in another format, and say what that cannot hold.",
        "harness convert VOC2007 voc2007.json --to coco",
        "harness convert runs/val/labels results.json --to coco --truth instances_val2017.json",
    ),
    "history": (
        "Show how each model of a config has scored over time.",
        "harness history nightly.toml --last 30",
    ),
    "protocols": (
        "Show the protocols' rules side by side.",
        "harness protocols coco voc07",
    ),
}


def parser(words: Sequence[str]) -> Parser:
    """Only the command that is called gets its arguments defined."""
    formatter = partial(argparse.RawDescriptionHelpFormatter, width=terminal_width(100), max_help_position=30)
    style: dict[str, Any] = {"formatter_class": formatter, "allow_abbrev": False}
    examples = "examples:\n  harness eval instances_val2017.json a.json b.json --out report\n  harness eval --help"
    top = Parser(
        "harness",
        description="Exact, fast and self-checking benchmarks for object detection.",
        epilog=f"{examples}\n\n{EXIT_CODES}",
        **style,
    )
    top.add_argument("--version", action="version", version=f"harness {VERSION}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True, parser_class=Command)
    for name, (purpose, *lines) in DESCRIPTIONS.items():
        description = "\n  ".join([f"{purpose}\n\nexamples:", *lines])
        command = commands.add_parser(name, help=purpose, description=description, epilog=EXIT_CODES, **style)
        if name in words[:1]:
            from harness.cli.definitions import DEFINITIONS

            DEFINITIONS[name](command)
            more = "..." if name in ("eval", "check", "protocols") else ""
            command.usage = f"harness {name} {' '.join(command.paths)}{more} [options]"
    return top
