"""Every option, defined once. The command line, configs and the Python API all take these names."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from harness.core import values
from harness.core.protocols import PROTOCOLS, RECALL_GRIDS, Protocol
from harness.core.values import choice, or_none, whole
from harness.findings import InputError, quoted, suggestion
from harness.support import limits
from harness.support.frozen import frozen, frozen_value

BOX_LAYOUTS = tuple(shape + scale for scale in ("", "-normalized") for shape in ("xywh", "xyxy", "cxcywh", "yxyx"))
ROW_KINDS = ("score-last", "score-second", "tracked", "polygon", "pose")
Settings = Mapping[str, Any]


class Option(NamedTuple):
    name: str
    metavar: str | None  # None for a switch
    parse: values.Parser
    help: str


def rule_name(rule: str) -> str:
    """As people see it: its flag without the dashes in front."""
    return rule.replace("_", "-")


def flag(name: str) -> str:
    return f"--{rule_name(name)}"


def _switch(name: str, help: str) -> Option:
    return Option(name, None, values.switch, help)


def _choice(name: str, choices: Iterable[str], help: str) -> Option:
    return Option(name, "|".join(choices), choice(*choices), help)


TRUTH_OPTIONS = (
    Option("split", "NAME", values.text, "which split, where the dataset has several"),
    Option("images", "DIR", values.path, "the pictures, for their sizes and for images without a label file"),
    Option("truth_box", "LAYOUT", choice(*BOX_LAYOUTS), "as --box, for the ground truth"),
    Option("truth_row", "KIND", choice(*ROW_KINDS), "as --row, for the ground truth"),
    _choice("area", ("stored", "box"), "which area puts an object in a size band (default: stored, if any)"),
    Option("hierarchy", "FILE", values.path, "Open Images' class hierarchy (JSON)"),
    Option("image_labels", "FILE", values.path, "Open Images' verified image labels (CSV)"),
)
FILE_OPTIONS = (
    Option("classes", "FILE", values.class_list, "the class list that numbers in text files point into"),
    _choice("voc_pixels", ("inclusive", "continuous"), "VOC corners count from 1 (the default), or are as written"),
    Option("encoding", "NAME", values.encoding, "of text files that are not UTF-8"),
)
PREDICTION_OPTIONS = (
    Option("box", "LAYOUT", choice(*BOX_LAYOUTS), "xywh, xyxy, cxcywh or yxyx; add -normalized for fractions"),
    Option("row", "KIND", choice(*ROW_KINDS), f"what a text row holds: {', '.join(ROW_KINDS)}"),
    Option("class_map", "MAP", values.class_map, "an offset to add, coco80-to-91, coco91-to-80, or a file"),
    _choice("join", ("id", "stem"), "how to find each prediction's image"),
    _choice("unknown_images", ("error", "ignore", "background"), "predictions on images not in the ground truth"),
    _switch("ignore_unknown_classes", "leave out predictions of classes not in the ground truth"),
    _switch("drop_duplicates", "keep one of each set of identical detections"),
    Option("score", "X", values.number, "the score of predictions that have none"),
)
RULE_OPTIONS = (
    Option("iou", "SPEC", values.thresholds, "0.5, 0.3,0.5,0.7, 0.5:0.95 or 0.5:0.05:0.95"),
    Option("max_dets", "N", or_none(whole(1)), "the protocol's cap on detections (COCO: per image and class), or none"),
    Option("max_dets_per_image", "N", or_none(whole(1)), "a cap per image across classes, or none"),
    Option("max_dets_per_class", "N", or_none(whole(1)), "a cap per class across images, or none"),
    _choice("matching", ("best-free", "best-overall"), "whether a detection whose best object is taken tries the next"),
    Option("interpolation", "METHOD", choice(*RECALL_GRIDS), ", ".join(RECALL_GRIDS)),
    _choice("iou_test", (">=", ">"), "how an IoU passes a threshold"),
    _choice("iou_ties", ("first", "last"), "which of two objects with equal IoU is taken"),
    _choice("score_ties", ("image", "file"), "the order of equal scores"),
    _choice("arithmetic", ("float64", "float32"), "the precision of box IoU"),
    _choice("difficult", ("ignore", "count", "crowd", "drop"), "what becomes of difficult objects"),
    _choice("crowd", ("crowd", "ignore", "count", "drop", "group"), "what becomes of crowds"),
    _choice("ignore_field", ("skip", "use"), "whether an annotation's `ignore` field has effect"),
    _choice("ignored_objects", ("used-once", "reusable", "compete"), "how ignored objects take part in matching"),
    _choice("duplicate_objects", ("count", "drop"), "what becomes of identical objects"),
    _choice("empty_boxes", ("count", "drop", "drop-all"), "drop detections, or objects too, that have no area"),
    _choice("empty_classes", ("skip", "zero"), "classes without objects leave the mean, or score 0"),
    Option("size_bands", "SIDES", values.size_bands, "the sides in pixels between size bands, as in 32,96, or none"),
    Option("min_score", "X", or_none(values.number), "leave out detections that score less"),
    Option("round_scores", "DECIMALS", or_none(whole(0, 15)), "round scores before ranking"),
    Option("round_corners", "DECIMALS", or_none(whole(0, 9)), "round predicted corners before matching"),
    Option("only_classes", "A,B|@FILE", values.names, "score these classes only"),
    Option("only_images", "A,B|@FILE", values.names, "score these images only, by id or stem"),
    _switch("skip_unpredicted_images", "leave out images without predictions, as some tools do by accident"),
    _switch("class_agnostic", "treat all classes as one"),
    Option("sigmas", "S1,S2,...", values.positive_numbers, "the keypoints' falloff constants"),
)
ANALYSIS_OPTIONS = (
    Option("confidence", "X", values.number, "where to count precision, recall and F1 (default: at the best F1)"),
    Option("at_precision", "P", values.fractions, "also find the confidence that reaches this precision"),
    Option("at_recall", "R", values.fractions, "also find the confidence that reaches this recall"),
    Option("localisation_edges", "A,B,C", values.fractions, "IoU edges of the localisation bands (0.3,0.5,0.7)"),
    Option("bootstrap", "N", whole(2, limits.RESAMPLES), "95% intervals from N paired resamples of the images"),
    Option("seed", "N", whole(0), "of the bootstrap (default: 0)"),
    _switch("verify", "score with pycocotools too, and fail on a difference above 1e-12"),
)
OUTPUT_OPTIONS = (
    _switch("details", "also error types, confusion, localisation bands, and a CSV row per detection"),
    _switch("html", "also report.html"),
    _switch("tex", "also leaderboard.tex"),
    _choice("figures", ("png", "svg", "pdf"), "also the report's charts as files"),
)
JOBS = Option("jobs", "N", whole(1, 1024), "threads (default: the cores available)")
READING_OPTIONS = (*TRUTH_OPTIONS, *FILE_OPTIONS, *PREDICTION_OPTIONS)
LOADING_OPTIONS = (*TRUTH_OPTIONS, *FILE_OPTIONS, *PREDICTION_OPTIONS[:2])
JOINING_OPTIONS = tuple(option for option in READING_OPTIONS if option not in LOADING_OPTIONS)  # need a ground truth
SCORING_OPTIONS = (*READING_OPTIONS, *RULE_OPTIONS, *ANALYSIS_OPTIONS, JOBS)


def parse_options(
    given: Settings, allowed: Iterable[Option], where: str = "", base: Path | None = None
) -> dict[str, Any]:
    """Check and convert the options that were given. `where` starts each message; paths are relative to `base`."""
    options = {option.name: option for option in allowed}
    parsed = {}
    for name, value in given.items():
        if name not in options:
            raise InputError.of("bad-option", f"{where}unknown option {quoted(name)}.{suggestion(name, options)}")
        if value is None:
            continue
        try:
            result = options[name].parse(value)
        except ValueError as expected:
            subject = where + name if where else flag(name)
            raise InputError.of("bad-option", f"{subject} must be {expected}, not {quoted(value)}.") from None
        parsed[name] = base / result if base and isinstance(result, Path) else result
    return parsed


@frozen_value
class Reading:
    """How to read one side's files. None means that nothing was said."""

    role: str | None = None  # truth or predictions; unknown for a table that is loaded on its own
    shapes: bool = True  # whether masks and keypoints are needed
    split: str | None = None
    images: Path | None = None
    area: str | None = None
    hierarchy: Path | None = None
    image_labels: Path | None = None
    classes: Path | tuple[str, ...] | None = None
    voc_pixels: str | None = None
    encoding: str | None = None
    box: str | None = None
    row: str | None = None
    class_map: int | str | Path | dict[Any, Any] | None = None
    join: str | None = None
    unknown_images: str = "error"
    ignore_unknown_classes: bool = False
    drop_duplicates: bool = False
    score: float | None = None

    def flag(self, name: str) -> str:
        """The flag that sets `box` or `row` for this side."""
        return flag(f"truth_{name}" if self.role == "truth" else name)


@frozen_value
class Analysis:
    """What to work out beside AP."""

    confidence: float | None = None
    at_precision: tuple[float, ...] = ()
    at_recall: tuple[float, ...] = ()
    localisation_edges: tuple[float, ...] = (0.3, 0.5, 0.7)
    bootstrap: int = 0
    seed: int = 0
    verify: bool = False
    resampled_by_class: tuple[str, ...] = ()  # the metrics whose resamples a gate needs for every class


@frozen
class Outputs:
    """What to write beside the four standard files."""

    details: bool = False
    html: bool = False
    tex: bool = False
    figures: str | None = None

    @property
    def has_charts(self) -> bool:
        return self.html or bool(self.figures)


Record = TypeVar("Record", Analysis, Outputs)


def record_of(kind: type[Record], settings: Settings) -> Record:
    return kind(**{field.name: settings[field.name] for field in fields(kind) if field.name in settings})


def pick(settings: Settings, options: Iterable[Option]) -> dict[str, Any]:
    return {option.name: settings[option.name] for option in options if option.name in settings}


def truth_reading(settings: Settings) -> Reading:
    given = pick(settings, (*TRUTH_OPTIONS, *FILE_OPTIONS))
    return Reading(role="truth", **{name.removeprefix("truth_"): value for name, value in given.items()})


def prediction_reading(settings: Settings) -> Reading:
    given = pick(settings, (*FILE_OPTIONS, *PREDICTION_OPTIONS))
    return Reading(role="predictions", split=settings.get("split"), **given)


def own_reading(settings: Settings) -> Reading:
    """For a table that may be either side."""
    truth = truth_reading(settings)
    return replace(truth, role=None, box=settings.get("box", truth.box), row=settings.get("row", truth.row))


def overridden(protocol: Protocol, settings: Settings) -> Protocol:
    """The protocol with the rules that the settings name. Lists of names must already be read from their files."""
    rules = pick(settings, RULE_OPTIONS)
    if "iou" in rules:
        rules["iou"], rules["named_iou"] = rules["iou"]
        standard = protocol.iou
        if len(standard) == len(rules["iou"]) and all(protocol.threshold_index(t) is not None for t in rules["iou"]):
            rules["iou"] = standard  # the protocol's own thresholds, with their last bits
    if "max_dets" in rules and protocol.max_dets is None:
        own_cap = next((cap for cap in ("max_dets_per_image", "max_dets_per_class") if getattr(protocol, cap)), None)
        if own_cap and own_cap not in rules:
            rules[own_cap] = rules.pop("max_dets")
    if protocol.overlap != "keypoints":
        rules.pop("sigmas", None)
    # A restated rule keeps the protocol's own value: 1024.0 equals 1024, but would be signed differently.
    return replace(protocol, **{rule: value for rule, value in rules.items() if value != getattr(protocol, rule)})


def rule_text(rule: str, value: Any) -> str:
    """A rule's value as its option takes it."""
    if value is None or value == ():
        return "none"
    if rule == "size_bands":
        return ",".join(f"{low**0.5:g}" for _, low, _ in value if low)
    if rule == "iou" and len(value) > 3:
        step = (value[-1] - value[0]) / (len(value) - 1)
        if all(abs(value[0] + index * step - threshold) < 1e-9 for index, threshold in enumerate(value)):
            return f"{value[0]:g}:{step:g}:{value[-1]:g}".replace(":0.05:", ":")
    if isinstance(value, tuple):
        return ",".join(rule_text("", item) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def protocol_label(protocol: Protocol) -> str:
    """The protocol's name, followed by any rules that differ from the standard ones."""
    changes = []
    for rule, value in protocol.overrides().items():
        text = rule_text(rule, value)
        text = f"{len(value)} values" if isinstance(value, tuple) and len(text) > 40 else text
        changes.append(rule_name(rule) if value is True else f"{rule_name(rule)} {text}")
    return f"{protocol.name} ({'; '.join(changes)})" if changes else protocol.name


PROTOCOL_HELP = f"{', '.join(PROTOCOLS)}. Repeat it for one board each (default: coco)"
