"""Time the harness and its peers on synthetic workloads, check that their numbers agree, and print Markdown tables.

Exits 1 if a program fails or the numbers differ. A missed target is only marked. Needs Linux or macOS, and
`pip install -r benchmarks/requirements.txt` beside the harness.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from . import tables
from .contenders import PEERS, SLOW_PEERS, Contender
from .process import BenchmarkError
from .race import race
from .rows import ROWS, Row
from .store import Store


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:18}{row.title}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="runs to take the median of (default: 5)")
    parser.add_argument("--seed", type=int, metavar="N", help="default: a fresh one, or the last used with --keep")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the workloads here, and reuse them")
    parser.add_argument("--scale", type=float, default=1.0, metavar="X", help="multiplies the number of images")
    parser.add_argument(
        "--peers",
        type=lambda names: [] if names == "none" else names.split(","),
        metavar="A,B",
        help=f"any of {', '.join(PEERS)}, or none (default: those that finish a row in reasonable time)",
    )
    parser.add_argument("--peers-only", action="store_true", help="leave the harness out")
    args = parser.parse_args()
    for kind, given, known in ("row", args.rows, ROWS), ("peer", args.peers or [], PEERS):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"unknown {kind} {unknown[0]}; choose from {', '.join(known)}")
    if args.runs < 1 or args.scale <= 0 or (args.seed or 0) < 0:
        parser.error("--runs and --scale must be positive, and --seed not negative")
    return args


def takes_part(contender: Contender, row: Row, args: argparse.Namespace) -> bool:
    if contender.tool == "harness":
        return not args.peers_only
    if args.peers is not None:
        return contender.tool in args.peers
    return row.slow_peers or contender.tool not in SLOW_PEERS


def main() -> int:
    args = parse_arguments()
    outcomes, failed = [], []
    with tempfile.TemporaryDirectory() as scratch:
        store = Store.open(args.keep or Path(scratch), args.seed, args.scale)
        print(f"Synthetic workloads, seed {store.seed}, scale {store.scale:g}, median of {args.runs}.", flush=True)
        for name in args.rows or ROWS:
            row = ROWS[name]
            print(name, file=sys.stderr)
            try:
                if contenders := [contender for contender in row.lineup(store) if takes_part(contender, row, args)]:
                    outcomes.append((row, race(contenders, args.runs, row.tolerance)))
            except BenchmarkError as error:
                print(error, file=sys.stderr)
                failed.append(name)
    if outcomes:
        summary = "" if args.peers_only else tables.summary(outcomes)
        for part in filter(None, [summary, tables.details(outcomes, args.runs), tables.notes(outcomes)]):
            print(f"\n{part}")
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
