"""Adding analyses to a finished run. It keeps no matches, so its models are scored again, and must be unchanged."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness.core.results import Board, Entry, Run
from harness.core.settings import Outputs
from harness.findings import InputError, raise_errors
from harness.pipeline.job import local_scorer
from harness.pipeline.plan import Plan
from harness.pipeline.running import run_plan
from harness.report import report_files
from harness.support.atomic import write_files, writing


def with_analyses(run: Run, plan: Plan, outputs: Outputs, folder: Path | None = None) -> Run:
    """The run as it is, with the analyses that the outputs need. Rows for each detection are written to `folder`."""
    extras = replace(plan.extras, bootstrap=0, verify=False)  # Their results are kept from the first time.
    plan = replace(plan, extras=extras, outputs=outputs, folder=folder, expectations=())
    fresh = {_place(board, entry): (board, entry) for board, entry in run_plan(plan, local_scorer(plan)).entries()}

    def again(board: Board, entry: Entry) -> tuple[Board, Entry]:
        found = fresh.get(_place(board, entry))
        if not found or found[1].card.fingerprint != entry.card.fingerprint:
            what = f"The predictions of {entry.name}" if found else f"The ground truth or the images of {board.dataset}"
            message = f"{what} changed or went missing after this leaderboard was made. Nothing was written."
            raise InputError.of("input-changed", f"{message} Make the leaderboard again.")
        if entry.card.terms:  # Writing its rows may have failed.
            raise_errors(found[1].card.findings)
        return found

    def analysed(board: Board) -> Board:
        pairs = [again(board, entry) for entry in board.entries]
        entries = tuple(
            replace(entry, card=replace(entry.card, analyses=new.card.analyses), written=new.written)
            for entry, (_, new) in zip(board.entries, pairs, strict=True)
        )
        return replace(board, entries=entries, pictures=pairs[0][0].pictures, label_errors=pairs[0][0].label_errors)

    return replace(run, boards=tuple(map(analysed, run.boards)))


def _place(board: Board, entry: Entry) -> tuple[str, str, str | None, str]:
    return board.dataset, board.protocol_label, board.signature, entry.name


def write_again(run: Run, plan: Plan, outputs: Outputs, folder: Path) -> None:
    """Nothing reaches the folder until every model is known to be unchanged."""
    with writing(folder), tempfile.TemporaryDirectory() as scratch:
        run = with_analyses(run, plan, outputs, Path(scratch))
        rows = {name: _blocks(Path(scratch, name)) for _, entry in run.entries() for name in entry.written}
        write_files(folder, report_files(run, outputs) | rows)


def _blocks(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            yield block
