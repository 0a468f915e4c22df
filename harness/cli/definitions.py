"""Each command's arguments. Only the command that is called has its own defined."""

from collections.abc import Callable, Iterable

from harness.cli.command_parser import Command
from harness.core import options
from harness.core.options import Option, flag
from harness.formats import titles, writers


def _add(parser: Command, title: str, group: Iterable[Option]) -> None:
    section = parser.add_argument_group(title)
    for option in group:
        parser.flags.append(flag(option.name))
        help = option.help.replace("%", "%%")
        if option.metavar:
            section.add_argument(flag(option.name), metavar=option.metavar, help=help)
        else:
            section.add_argument(flag(option.name), action="store_true", default=None, help=help)


def _reading(parser: Command) -> None:
    _add(parser, "reading the ground truth", options.TRUTH_OPTIONS)
    _add(parser, "reading the predictions", options.PREDICTION_OPTIONS)
    _add(parser, "reading both", options.FILE_OPTIONS)


def _scoring(parser: Command) -> None:
    parser.add_argument("--protocol", action="append", metavar="NAME", help=options.PROTOCOL_HELP)
    _reading(parser)
    _add(parser, "overriding the protocol's rules", options.RULE_OPTIONS)


def _json(parser: Command) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")


def _running(parser: Command) -> None:
    _json(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="score the models on a Dask cluster")
    _add(parser, "more figures", options.ANALYSIS_OPTIONS)
    _add(parser, "more files", options.OUTPUT_OPTIONS)
    _add(parser, "speed", [options.JOBS])


def _eval(parser: Command) -> None:
    parser.add_argument("truth", metavar="TRUTH", help=titles("truth"))
    parser.add_argument("predictions", metavar="[NAME=]PREDICTIONS", nargs="+", help=titles("predictions"))
    parser.add_argument(
        "--out", metavar="DIR", help="write leaderboard.csv, leaderboard.md, per_class.csv and results.json"
    )
    _running(parser)
    _scoring(parser)


def _run(parser: Command) -> None:
    parser.add_argument("config", metavar="CONFIG.toml")
    parser.add_argument("--label", metavar="TEXT", help="stored with this run, such as a commit")
    parser.add_argument("--accept", action="store_true", help="make this run's results the baselines of all models")
    parser.add_argument(
        "--accept-model", metavar="NAME", action="append", default=[], help="the same for one model; may be repeated"
    )
    parser.add_argument("--no-cache", action="store_true", help="score every model, even if nothing has changed")
    parser.add_argument("--out", metavar="DIR", help="instead of the config's `output`")
    _running(parser)


def _check(parser: Command) -> None:
    parser.add_argument("truth", metavar="TRUTH", help=titles("truth"))
    parser.add_argument("predictions", metavar="[NAME=]PREDICTIONS", nargs="*", default=[], help=titles("predictions"))
    _json(parser)
    _add(parser, "speed", [options.JOBS])
    _scoring(parser)


def _explain(parser: Command) -> None:
    parser.add_argument("truth", metavar="TRUTH", help=titles("truth"))
    parser.add_argument("predictions", metavar="PREDICTIONS", nargs=1, help=titles("predictions"))
    parser.add_argument(
        "--expect",
        action="append",
        metavar="[METRIC=]FIGURE",
        help="as it was printed: points, or a fraction if 1 or less. Repeat it to find what gives them all",
    )
    parser.add_argument(
        "--metric",
        action="append",
        metavar="NAME",
        help="what a figure is (default: the headline, also at 0.5 and 0.75)",
    )
    _json(parser)
    _add(parser, "speed", [options.JOBS])
    _scoring(parser)


def _convert(parser: Command) -> None:
    parser.add_argument("source", metavar="SOURCE")
    folders = [name for name, writer in writers().items() if writer.label_files]
    parser.add_argument("destination", metavar="DEST", help=f"a file, or for {' and '.join(folders)} a folder")
    parser.add_argument("--to", required=True, choices=list(writers()))
    parser.add_argument(
        "--truth", metavar="TRUTH", help="for predictions: take this ground truth's ids, names and sizes"
    )
    parser.add_argument("--force", action="store_true", help="replace the annotations that DEST holds")
    _add(parser, "what is written", [options.SHAPE._replace(help="keep only this shape (default: all that fit)")])
    _reading(parser)


def _history(parser: Command) -> None:
    parser.add_argument("config", metavar="CONFIG.toml")
    parser.add_argument("--last", metavar="N", help="only the last N runs (default: 20, or all with --json)")
    parser.add_argument("--per-class", action="store_true", help="with --json, every class's figures too")
    parser.add_argument("--out", metavar="DIR", help="instead of the config's `output`")
    _json(parser)


def _protocols(parser: Command) -> None:
    parser.add_argument("names", metavar="NAME", nargs="*", default=[], help="default: all")
    _json(parser)


DEFINITIONS: dict[str, Callable[[Command], None]] = {
    "eval": _eval,
    "run": _run,
    "check": _check,
    "explain": _explain,
    "convert": _convert,
    "history": _history,
    "protocols": _protocols,
}
