"""What `history` shows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from harness.core.overrides import base_protocol
from harness.core.protocols import COCO_THRESHOLDS
from harness.core.results import difference
from harness.report import grids
from harness.report.grids import number_column, text_column
from harness.report.terminal import grid_text, wrapped
from harness.support.escaping import printable


def _remark(before: dict[str, Any], now: dict[str, Any]) -> str:
    remarks = ["baseline"] if now["baseline"] else []
    if not now["signature"]:
        remarks.append("not scored")
    elif before["signature"] not in (None, now["signature"]):
        remarks.append("new signature")
    return ", ".join(remarks)


def history_text(records: Iterable[dict[str, Any]], width: int) -> str:
    series: dict[str, list[dict[str, Any]]] = {}
    waived: dict[int, list[dict[str, str]]] = {}
    for record in records:
        waived[record["run"]] = record["waived"]
        series.setdefault(f"{record['model']} on {record['dataset']}: {record['protocol']}", []).append(record)
    parts = []
    for title, rows in series.items():
        protocol = base_protocol(rows[0]["protocol"])
        pairs = list(zip([rows[0], *rows], rows, strict=False))
        is_comparable = [before is not now and before["signature"] == now["signature"] for before, now in pairs]
        changes = [
            difference(now["metrics"], before["metrics"], protocol.headline) if same else None
            for (before, now), same in zip(pairs, is_comparable, strict=True)
        ]
        grid = [
            number_column("Run", [row["run"] for row in rows]),
            text_column("Time (UTC)", [row["time"][:16].replace("T", " ") for row in rows]),
            text_column("Label", [row["label"] for row in rows]),
            *(
                number_column(name, [row["metrics"].get(name) for row in rows], grids.fine_points)
                for name in grids.brief_metrics(replace(protocol, iou=COCO_THRESHOLDS))
                if any(name in row["metrics"] for row in rows)
            ),
            number_column("Change", changes, grids.change),
            text_column("Verdict", [row["verdict"] and row["verdict"].partition(",")[0] for row in rows]),
            text_column("", [_remark(before, now) for before, now in pairs]),
        ]
        parts += [printable(title), grid_text(grid, width)]
    if parts:
        parts.append(wrapped("Change is since the run before. The verdict is the whole run's.", width))
    for run, checks in waived.items():
        lines = ["- {model} on {dataset} ({protocol}), {verdict}: {message}".format_map(check) for check in checks]
        if lines:
            parts.append("\n".join([f"Accepting run {run} waived:", *(wrapped(line, width, "  ") for line in lines)]))
    return "\n\n".join(parts) or "No runs yet."
