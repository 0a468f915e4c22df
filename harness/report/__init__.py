"""Results to text and files. Nothing here computes a score, and only the command line prints."""

from pathlib import Path

from harness.core.results import Run
from harness.core.settings import Outputs
from harness.report import markdown
from harness.report.publishing import published
from harness.report.records import leaderboard_columns, per_class_columns, results_json, summary_columns
from harness.support.atomic import Content
from harness.support.csv_text import csv_text

VERDICT_FILES = ("junit.xml", "summary.md")


def verdict_files(run: Run) -> dict[str, Content]:
    return _verdict_files(published(run))


def _verdict_files(run: Run) -> dict[str, Content]:
    from harness.report.junit import junit_xml
    from harness.report.summary import summary

    return dict(zip(VERDICT_FILES, (junit_xml(run), summary(run)), strict=True))


def earlier_reports(run: Run, folder: Path, outputs: Outputs) -> list[str]:
    """The optional reports in the folder that this run did not write. They are not ours to delete."""
    written = {
        "report.html": outputs.html,
        "leaderboard.tex": outputs.tex,
        "suite.csv": run.summaries,
        "details": outputs.details,
        "figures": outputs.figures,
    }
    return [name for name in written if not written[name] and (folder / name).exists()]


def report_files(run: Run, outputs: Outputs, for_ci: bool = False) -> dict[str, Content]:
    """The optional reports' modules are imported only when they are wanted."""
    run = published(run)
    files: dict[str, Content] = {
        "leaderboard.csv": csv_text(leaderboard_columns(run)),
        "leaderboard.md": markdown.leaderboard(run),
        "per_class.csv": csv_text(per_class_columns(run)),
        "results.json": results_json(run),
    }
    if run.summaries:
        files["suite.csv"] = csv_text(summary_columns(run))
    if outputs.tex:
        from harness.report.latex import leaderboard

        files["leaderboard.tex"] = leaderboard(run)
    if outputs.details:
        from harness.report.details import detail_files

        files |= detail_files(run)
    if outputs.html:
        from harness.report.html.page import page

        files["report.html"] = page(run)
    if outputs.figures:
        from harness.report.html.drawing import figure_files

        files |= figure_files(run, outputs.figures)
    return files | _verdict_files(run) if for_ci else files  # The verdict takes its name last.
