"""What `check` shows."""

from collections.abc import Sequence
from typing import Any

from harness.analysis.statistics import Inspection
from harness.core.results import Entry
from harness.findings import counted
from harness.report import grids
from harness.report.records import document, finding_records
from harness.report.terminal import grid_text, paragraphs
from harness.support.escaping import printable


def statistics_text(statistics: dict[str, Any], models: Sequence[Entry], width: int) -> str:
    def read_as(reading: dict[str, str]) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in reading.items() if name != "path")

    per_class = {name: values for name, values in statistics["per_class"].items() if any(values)}
    totals = ", ".join(
        f"{statistics[name]:,} {name}" for name in per_class if name not in ("class", "objects", "images")
    )
    lines = [
        f"{statistics['reading']['path']}: {read_as(statistics['reading'])}",
        f"{counted(statistics['images'], 'image')} ({statistics['empty_images']:,} without objects), "
        f"{counted(statistics['classes'], 'class')}, "
        f"{counted(statistics['objects'], 'object')} (at most {statistics['most_objects_in_an_image']:,} in an image)",
        *([f"Objects: {totals}"] if totals else []),
    ]
    read = [
        f"{model.name}: {counted(model.card.detections, 'detection')}; {read_as(model.card.reading)}"
        for model in models
        if model.card.detections is not None
    ]
    classes = grid_text(grids.columns_grid(per_class), width)
    return paragraphs("\n".join(map(printable, lines)), classes, "\n".join(map(printable, read)))


def inspection_document(seen: Inspection) -> str:
    def record(model: Entry) -> dict[str, Any]:
        card = model.card
        read = {} if card.detections is None else {"detections": card.detections, "reading": card.reading}
        return {"name": model.name, "findings": finding_records(card.findings), **read}

    models = list(map(record, seen.models))
    return document(findings=finding_records(seen.findings), statistics=seen.statistics, models=models)
