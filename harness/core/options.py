"""Every option, defined once. The command line, configs and the Python API all take these names."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from harness.core import protocols, values
from harness.core.protocols import PROTOCOLS, RECALL_GRIDS
from harness.core.values import choice, or_none, whole
from harness.findings import InputError, quoted, suggestion
from harness.support import limits

Layout = Literal[
    "xywh", "xyxy", "cxcywh", "yxyx", "xywh-normalized", "xyxy-normalized", "cxcywh-normalized", "yxyx-normalized"
]
RowKind = Literal["score-last", "score-second", "tracked", "polygon", "pose"]
AngleKind = Literal["degrees-clockwise", "degrees-anticlockwise", "radians-clockwise", "radians-anticlockwise"]
VocPixels = Literal["inclusive", "continuous"]
AreaKind = Literal["stored", "box"]
Join = Literal["id", "stem"]
UnknownImages = Literal["error", "ignore", "background"]
ChartFormat = Literal["png", "svg", "pdf"]
BOX_LAYOUTS: tuple[Layout, ...] = get_args(Layout)
ANGLE_KINDS: tuple[AngleKind, ...] = get_args(AngleKind)
ROW_KINDS: tuple[RowKind, ...] = get_args(RowKind)

Given = Mapping[str, Any]  # Options by name, on their way to the typed records of settings.py.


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


def _choice(name: str, kind: object, help: str) -> Option:
    """`kind` is the Literal type of the option's values."""
    choices = get_args(kind)
    return Option(name, "|".join(choices), choice(*choices), help)


TRUTH_OPTIONS = (
    Option("split", "NAME", values.text, "which split (default: the one that the predictions fit)"),
    Option("images", "DIR", values.path, "the pictures, for their sizes and for images without a label file"),
    Option("truth_box", "LAYOUT", choice(*BOX_LAYOUTS), "as --box, for the ground truth"),
    Option("truth_row", "KIND", choice(*ROW_KINDS), "as --row, for the ground truth"),
    Option("truth_angle", "KIND", choice(*ANGLE_KINDS), "as --angle, for the ground truth"),
    _choice("area", AreaKind, "which area puts an object in a size band (default: stored, if any)"),
    Option("hierarchy", "FILE", values.path, "Open Images' class hierarchy (JSON)"),
    Option("image_labels", "FILE", values.path, "Open Images' verified image labels (CSV)"),
)
FILE_OPTIONS = (
    Option("classes", "FILE", values.class_list, "the class list that numbers in text files point into"),
    _choice("voc_pixels", VocPixels, "VOC corners count from 1 (the default), or are as written"),
    Option("encoding", "NAME", values.encoding, "of text files that are not UTF-8"),
)
PREDICTION_OPTIONS = (
    Option("box", "LAYOUT", choice(*BOX_LAYOUTS), "xywh, xyxy, cxcywh or yxyx; add -normalized for fractions"),
    Option("row", "KIND", choice(*ROW_KINDS), f"what a text row holds: {', '.join(ROW_KINDS)}"),
    Option("angle", "KIND", choice(*ANGLE_KINDS), "degrees or radians, with -clockwise or -anticlockwise"),
    Option("class_map", "MAP", values.class_map, "an offset to add, coco80-to-91, coco91-to-80, or a file"),
    _choice("join", Join, "how to find each prediction's image"),
    _choice("unknown_images", UnknownImages, "predictions on images not in the ground truth"),
    _switch("ignore_unknown_classes", "leave out predictions of classes not in the ground truth"),
    _switch("drop_duplicates", "keep one of each set of identical detections"),
    Option("score", "X", values.number, "the score of predictions that have none"),
)
SHAPE = _choice("shape", protocols.ShapeName, "what is compared (default: what the protocol names, or else boxes)")
RULE_OPTIONS = (
    SHAPE,
    Option("iou", "SPEC", values.thresholds, "0.5, 0.3,0.5,0.7, 0.5:0.95 or 0.5:0.05:0.95"),
    Option("max_dets", "N", or_none(whole(1)), "the protocol's cap on detections (COCO: per image and class), or none"),
    Option("max_dets_per_image", "N", or_none(whole(1)), "a cap per image across classes, or none"),
    Option("max_dets_per_class", "N", or_none(whole(1)), "a cap per class across images, or none"),
    _choice("matching", protocols.Matching, "whether a detection whose best object is taken tries the next"),
    Option("interpolation", "METHOD", choice(*RECALL_GRIDS), ", ".join(RECALL_GRIDS)),
    _choice("iou_test", protocols.IouTest, "how an IoU passes a threshold"),
    _choice("iou_ties", protocols.IouTies, "which of two objects with equal IoU is taken"),
    _choice("score_ties", protocols.ScoreTies, "the order of equal scores"),
    _choice("arithmetic", protocols.Arithmetic, "the precision of box IoU"),
    _choice("difficult", protocols.DifficultRule, "what becomes of difficult objects"),
    _choice("crowd", protocols.CrowdRule, "what becomes of crowds"),
    _choice("ignore_field", protocols.IgnoreField, "whether an annotation's `ignore` field has effect"),
    _choice("ignored_objects", protocols.IgnoredObjects, "how ignored objects take part in matching"),
    _choice("duplicate_objects", protocols.DuplicateObjects, "what becomes of identical objects"),
    _choice("empty_boxes", protocols.EmptyBoxes, "drop detections, or objects too, that have no area"),
    _choice("empty_classes", protocols.EmptyClasses, "classes without objects leave the mean, or score 0"),
    Option("size_bands", "SIDES", values.size_bands, "the sides in pixels between size bands, as in 32,96, or none"),
    _choice("detection_area", protocols.DetectionArea, "which area puts a detection in a size band"),
    Option("size_offset", "N", values.within(-1000, 1000), "add N pixels to every width and height, on both sides"),
    _choice("bad_images", protocols.BadImages, "what becomes of YOLO images that Ultralytics does not load"),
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
    _choice("figures", ChartFormat, "also the report's charts as files"),
)
JOBS = Option("jobs", "N", whole(1, 1024), "threads (default: the cores available)")
READING_OPTIONS = (*TRUTH_OPTIONS, *FILE_OPTIONS, *PREDICTION_OPTIONS)
LOADING_OPTIONS = (*TRUTH_OPTIONS, *FILE_OPTIONS, *PREDICTION_OPTIONS[:3])
# These need a ground truth.
JOINING_OPTIONS = tuple(option for option in READING_OPTIONS if option not in LOADING_OPTIONS)
SCORING_OPTIONS = (*READING_OPTIONS, *RULE_OPTIONS, *ANALYSIS_OPTIONS, JOBS)


def parse_options(given: Given, allowed: Iterable[Option], where: str = "", base: Path | None = None) -> dict[str, Any]:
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


def pick(given: Given, options: Iterable[Option]) -> dict[str, Any]:
    return {option.name: given[option.name] for option in options if option.name in given}


PROTOCOL_HELP = f"{', '.join(PROTOCOLS)}. Repeat it for one board each (default: coco)"
