"""Options that have been through `parse_options`, as typed records. The rules become a `Protocol` instead."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal

from harness.core.options import (
    FILE_OPTIONS,
    PREDICTION_OPTIONS,
    TRUTH_OPTIONS,
    AngleKind,
    AreaKind,
    ChartFormat,
    Given,
    Join,
    Layout,
    RowKind,
    UnknownImages,
    VocPixels,
    flag,
    pick,
)
from harness.support.frozen import frozen_value

Side = Literal["truth", "predictions"]

DOUBTED_RULES = ("crowd", "empty_boxes", "shape")  # Stating one settles a doubt about what the rows mean.


@frozen_value
class Reading:
    """How to read one side's files. None means that nothing was said."""

    side: Side | None = None  # unknown for a table that is loaded on its own
    shapes: bool = True  # whether shapes other than boxes are needed
    split: str | None = None
    images: Path | None = None
    area: AreaKind | None = None
    hierarchy: Path | None = None
    image_labels: Path | None = None
    classes: Path | tuple[str, ...] | None = None
    voc_pixels: VocPixels | None = None
    encoding: str | None = None
    box: Layout | None = None
    row: RowKind | None = None
    angle: AngleKind | None = None
    class_map: int | str | Path | dict[Any, Any] | None = None
    join: Join | None = None
    unknown_images: UnknownImages = "error"
    ignore_unknown_classes: bool = False
    drop_duplicates: bool = False
    score: float | None = None
    stated_rules: tuple[str, ...] = ()  # those of `DOUBTED_RULES` that an option states, even as the default
    respellings: tuple[tuple[str, str], ...] = ()  # a class map's entries that only change how a name is spelt

    def flag(self, name: str) -> str:
        """The flag that sets `box`, `row` or `angle` for this side."""
        return flag(f"truth_{name}" if self.side == "truth" else name)


@frozen_value
class Extras:
    """What to work out beside the protocol's metrics."""

    confidence: float | None = None
    at_precision: tuple[float, ...] = ()
    at_recall: tuple[float, ...] = ()
    localisation_edges: tuple[float, ...] = (0.3, 0.5, 0.7)
    bootstrap: int = 0
    seed: int = 0
    verify: bool = False
    resampled_by_class: tuple[str, ...] = ()  # the metrics whose resamples a gate needs for every class


@frozen_value
class Outputs:
    """What to write beside the four standard files."""

    details: bool = False
    html: bool = False
    tex: bool = False
    figures: ChartFormat | None = None

    @property
    def has_charts(self) -> bool:
        return self.html or bool(self.figures)


def record_of[Record: (Extras, Outputs)](kind: type[Record], given: Given) -> Record:
    return kind(**{own.name: given[own.name] for own in fields(kind) if own.name in given})


def truth_reading(given: Given) -> Reading:
    own = pick(given, (*TRUTH_OPTIONS, *FILE_OPTIONS))
    stated = tuple(rule for rule in DOUBTED_RULES if rule in given)
    return Reading(
        side="truth", stated_rules=stated, **{name.removeprefix("truth_"): value for name, value in own.items()}
    )


def prediction_reading(given: Given) -> Reading:
    return Reading(side="predictions", split=given.get("split"), **pick(given, (*FILE_OPTIONS, *PREDICTION_OPTIONS)))


def own_reading(given: Given) -> Reading:
    """How to read a table that may be ground truth or predictions."""
    truth = truth_reading(given)
    return replace(truth, side=None, **{name: given[name] for name in ("box", "row", "angle") if name in given})
