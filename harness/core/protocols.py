"""Protocols: frozen records of rules that one engine follows. docs/protocols.md explains each rule."""

import math
import re
import struct
from dataclasses import replace
from typing import Any, Literal

from harness.core import summaries
from harness.core.summaries import Summary
from harness.findings import InputError, quoted, suggestion
from harness.support.frozen import frozen_value

Band = tuple[str, float, float]  # the letter in the metric's name, and an inclusive range of areas

# docs/protocols.md says what each value of a rule means.
ShapeName = Literal["box", "rotated", "mask", "boundary", "keypoints"]
Arithmetic = Literal["float64", "float32"]
IouTest = Literal[">=", ">"]
Matching = Literal["best-free", "best-overall"]
IouTies = Literal["first", "last"]
ScoreTies = Literal["image", "file"]
DifficultRule = Literal["ignore", "count", "crowd", "drop"]
CrowdRule = Literal["crowd", "ignore", "count", "drop", "group", "missed"]
IgnoreField = Literal["skip", "use"]
IgnoredObjects = Literal["used-once", "reusable", "compete", "crowd"]
DuplicateObjects = Literal["count", "drop"]
EmptyBoxes = Literal["count", "drop", "drop-all"]
EmptyClasses = Literal["skip", "zero"]
DetectionArea = Literal["auto", "box", "mask"]
BadImages = Literal["keep", "skip"]
Interpolation = Literal[
    "11-point",
    "11-point-matlab",
    "11-point-decimal",
    "40-point",
    "101-point",
    "101-point-decimal",
    "101-point-float32",
    "all-point",
    "trapezoid",
    "trapezoid-ramp",
    "trapezoid-raw",
]


def evenly_spaced(first: float, last: float, count: int) -> tuple[float, ...]:
    """`numpy.linspace` to the last bit: COCO's ninth threshold is 0.8999999999999999."""
    step = (last - first) / max(count - 1, 1)
    return (*(index * step + first for index in range(count - 1)), last)


def _float32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def evenly_spaced_float32(first: float, last: float, count: int) -> tuple[float, ...]:
    """`torch.linspace` to the last bit. It counts from the nearer end, and rounds each value once."""
    first, last = _float32(first), _float32(last)
    step = _float32(_float32(last - first) / (count - 1))
    exact = (first + step * at if at < count // 2 else last - step * (count - 1 - at) for at in range(count))
    return tuple(map(_float32, exact))


SAME_THRESHOLD = 1e-7  # Thresholds that differ by less are one value in two precisions.
LARGEST_AREA = 1e10
COCO_THRESHOLDS = evenly_spaced(0.5, 0.95, 10)
DECIMAL_THRESHOLDS = tuple(percent / 100 for percent in range(50, 100, 5))
COCO_BANDS: tuple[Band, ...] = (("s", 0, 32**2), ("m", 32**2, 96**2), ("l", 96**2, LARGEST_AREA))
PERSON_SIGMAS = tuple(
    sigma / 10
    for sigma in (0.26, 0.25, 0.25, 0.35, 0.35, 0.79, 0.79, 0.72, 0.72, 0.62, 0.62, 1.07, 1.07, 0.87, 0.87, 0.89, 0.89)
)

# The recall values at which each interpolation reads the precision envelope. Their last bits decide results.
RECALL_GRIDS: dict[Interpolation, tuple[float, ...]] = {
    "11-point": tuple(k * 0.1 for k in range(11)),
    "11-point-matlab": tuple(k * 0.1 if k <= 5 else k / 10 for k in range(11)),
    "11-point-decimal": tuple(k / 10 for k in range(11)),
    "40-point": tuple(k / 40 for k in range(1, 41)),
    "101-point": evenly_spaced(0, 1, 101),
    "101-point-decimal": tuple(k / 100 for k in range(101)),
    "101-point-float32": evenly_spaced_float32(0, 1, 101),
    "all-point": (),
    "trapezoid": evenly_spaced(0, 1, 101),
    "trapezoid-ramp": evenly_spaced(0, 1, 101),
    "trapezoid-raw": (),
}


@frozen_value
class Protocol:
    """The defaults are COCO's rules for boxes. A field with an option of the same name can be overridden."""

    name: str
    shape: str = "box"  # one of `SHAPES`
    arithmetic: Arithmetic = "float64"
    iou_epsilon: float = 0.0
    iou: tuple[float, ...] = COCO_THRESHOLDS
    iou_test: IouTest = ">="
    matching: Matching = "best-free"
    iou_ties: IouTies = "last"  # which of two objects with equal IoU is taken
    score_ties: ScoreTies = "image"  # image then file order, or file order alone
    difficult: DifficultRule = "ignore"
    crowd: CrowdRule = "crowd"
    ignore_field: IgnoreField = "skip"
    ignored_objects: IgnoredObjects = "used-once"
    duplicate_objects: DuplicateObjects = "count"
    max_dets: int | None = 100  # per image and class
    max_dets_per_image: int | None = None
    max_dets_per_class: int | None = None
    min_score: float | None = None
    round_scores: int | None = None
    round_corners: int | None = None
    empty_boxes: EmptyBoxes = "count"  # or `drop`: detections; `drop-all`: objects too
    verified: Literal["lvis", "openimages"] | None = None  # whose rules limit scoring to the verified classes
    size_bands: tuple[Band, ...] = COCO_BANDS
    interpolation: Interpolation = "101-point"
    precision_epsilon: float = 2.0**-52
    empty_classes: EmptyClasses = "skip"
    summary: Summary = summaries.COCO
    sigmas: tuple[float, ...] | None = None
    only_classes: tuple[str, ...] | None = None
    only_images: tuple[str, ...] | None = None
    skip_unpredicted_images: bool = False
    class_agnostic: bool = False
    size_offset: float = 0.0
    detection_area: DetectionArea = "auto"  # As in pycocotools, it is the box's unless the first row has no box.
    bad_images: BadImages = "keep"  # or `skip` those of a YOLO dataset that Ultralytics does not load
    # The rules from here on have no option. Each is particular to a benchmark or to a library.
    measure: Literal["usual", "rectangles", "ultralytics"] = "usual"  # which of the shape's measures
    matcher: Literal["by-detection", "by-object"] = "by-detection"  # which side takes turns at choosing
    class_iou: tuple[tuple[str, float], ...] = ()  # classes with a threshold of their own
    class_neighbours: tuple[tuple[str, str], ...] = ()  # For the first class, objects of the second are ignored.
    scored_classes: tuple[str, ...] = ()  # If there are any, all others are ignored. `only_classes` replaces them.
    unscored_classes: tuple[str, ...] = ()
    class_mean: Literal["plain", "by-images"] = "plain"  # or weighted by the number of images that have the class
    cap_order: Literal["score", "file"] = "score"  # which detections the cap per image keeps
    regions: Literal["unused", "absorb", "delete"] = "unused"  # what an image's ignored regions do to boxes in them
    clips_boxes: bool = False  # to the image, on both sides
    empty_images: Literal["count", "skip"] = "count"  # what becomes of detections in images without objects
    outside_detections: Literal["unmatched-ignored", "left-out"] = "unmatched-ignored"  # those outside a subset
    score_steps: int | None = None  # The curve has a point for each of so many equal steps of score, not for each rank.
    miss_rate_rank: Literal["last-within", "first-reaching"] = "last-within"  # a number of false positives per image
    named_iou: tuple[float, ...] = ()  # thresholds reported on their own, beside 0.5 and 0.75

    def rules(self) -> dict[str, Any]:
        """Everything that can change a metric."""
        return {rule: value for rule, value in vars(self).items() if rule not in ("name", "named_iou")}

    def overrides(self) -> dict[str, Any]:
        """The rules that differ from the standard ones, other than those that follow from another shape."""
        named = PROTOCOLS[self.name]
        standard = for_shape(named, self.shape).rules() | {"shape": named.shape}
        return {rule: value for rule, value in self.rules().items() if value != standard[rule]}

    def threshold_index(self, threshold: float) -> int | None:
        return next((index for index, value in enumerate(self.iou) if abs(value - threshold) < SAME_THRESHOLD), None)

    @property
    def focus(self) -> int:
        """The index of the threshold at which counts and errors are read: 0.5, or else the first."""
        return self.threshold_index(0.5) or 0

    @property
    def headline(self) -> str:
        return self.summary.headline

    def single_thresholds(self) -> dict[str, int]:
        """The thresholds with a metric of their own: the suffix of its name, and the threshold's index."""
        indices = {self.threshold_index(threshold) for threshold in (0.5, 0.75, *self.named_iou)}
        return {
            f"{round(self.iou[index], 7) * 100:.10g}": index for index in sorted(i for i in indices if i is not None)
        }


_COCO = Protocol("coco")
_LVIS = Protocol(
    "lvis",
    crowd="count",
    ignore_field="use",
    max_dets=None,
    max_dets_per_image=300,
    empty_boxes="drop-all",
    verified="lvis",
    summary=summaries.LVIS,
)
_VOC12 = Protocol(
    "voc12",
    iou=(0.5,),
    matching="best-overall",
    iou_ties="first",
    score_ties="file",
    crowd="ignore",
    ignored_objects="compete",
    max_dets=None,
    size_bands=(),
    interpolation="all-point",
    precision_epsilon=0.0,
    summary=summaries.PLAIN,
)
_VOC07 = replace(_VOC12, name="voc07", interpolation="11-point")
_ULTRALYTICS = replace(
    _VOC12,
    arithmetic="float32",
    iou_epsilon=1e-7,
    iou=DECIMAL_THRESHOLDS,
    score_ties="image",
    difficult="drop",
    crowd="drop",
    duplicate_objects="drop",
    max_dets_per_image=300,
    min_score=0.001,
    bad_images="skip",
    interpolation="trapezoid",
    summary=summaries.ULTRALYTICS,
)

_PEDESTRIANS = replace(
    _COCO, iou=(0.5,), ignore_field="use", ignored_objects="crowd", size_bands=(), precision_epsilon=0.0
)
# These are for one dataset each, and for others that follow its conventions.
BENCHMARKS = (
    replace(_VOC07, name="dota", shape="rotated", iou_test=">"),
    replace(_VOC07, name="mmrotate", shape="rotated", measure="rectangles", difficult="count", score_ties="image"),
    replace(
        _PEDESTRIANS, name="citypersons", max_dets=1000, outside_detections="left-out", summary=summaries.CITYPERSONS
    ),
    replace(
        _PEDESTRIANS,
        name="crowdhuman",
        iou_epsilon=1e-6,
        iou_test=">",
        iou_ties="first",
        max_dets=None,
        clips_boxes=True,
        interpolation="trapezoid-raw",
        miss_rate_rank="first-reaching",
        summary=summaries.CROWDHUMAN,
    ),
    replace(
        _VOC12, name="widerface", size_offset=1.0, empty_images="skip", score_steps=1000, summary=summaries.WIDER_FACE
    ),
    replace(
        _VOC12,
        name="kitti",
        iou_test=">",
        matcher="by-object",
        matching="best-free",
        ignored_objects="used-once",
        class_iou=(("Car", 0.7),),
        class_neighbours=(("Car", "Van"), ("Pedestrian", "Person_sitting")),
        scored_classes=("Car", "Pedestrian", "Cyclist"),
        unscored_classes=("Van", "Truck", "Tram", "Person_sitting", "Misc"),
        regions="absorb",
        interpolation="40-point",
        summary=summaries.KITTI,
    ),
    replace(
        _COCO,
        name="visdrone",
        iou=tuple(0.5 + step * 0.05 for step in range(10)),
        crowd="missed",
        max_dets=None,
        max_dets_per_image=500,
        cap_order="file",
        regions="delete",
        unscored_classes=("others",),
        size_bands=(),
        interpolation="all-point",
        precision_epsilon=0.0,
        class_mean="by-images",
        summary=summaries.VISDRONE,
    ),
)

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        _COCO,
        _VOC07,
        _VOC12,
        replace(_COCO, name="coco-masks", shape="mask"),
        replace(
            _COCO,
            name="coco-keypoints",
            shape="keypoints",
            max_dets=20,
            size_bands=COCO_BANDS[1:],
            summary=summaries.KEYPOINTS,
            sigmas=PERSON_SIGMAS,
        ),
        replace(
            _COCO, name="torchmetrics", iou=evenly_spaced_float32(0.5, 0.95, 10), interpolation="101-point-float32"
        ),
        _LVIS,
        replace(_LVIS, name="lvis-masks", shape="mask"),
        replace(_LVIS, name="lvis-fixed", max_dets_per_image=None, max_dets_per_class=10_000),
        replace(_LVIS, name="lvis-fixed-masks", shape="mask", max_dets_per_image=None, max_dets_per_class=10_000),
        replace(
            _VOC12,
            name="openimages",
            score_ties="image",
            crowd="group",
            max_dets=10_000,
            empty_boxes="drop",
            verified="openimages",
        ),
        replace(_ULTRALYTICS, name="ultralytics-8.0", interpolation="trapezoid-ramp"),
        replace(_ULTRALYTICS, name="ultralytics-8.4.37"),
        replace(_ULTRALYTICS, name="ultralytics-8.4.176", matching="best-free"),
        replace(_VOC07, name="detectron2-voc", iou=DECIMAL_THRESHOLDS, iou_test=">", round_scores=3, round_corners=1),
        replace(
            _VOC12,
            name="darknet",
            arithmetic="float32",
            iou_test=">",
            score_ties="image",
            ignored_objects="reusable",
            min_score=0.005,
            empty_classes="zero",
        ),
        *BENCHMARKS,
    )
}


# Each family has a name for some shapes. Other shapes are scored by the rules of the first.
SHAPE_FAMILIES = (
    ("coco", "coco-masks", "coco-keypoints"),
    ("lvis", "lvis-masks"),
    ("lvis-fixed", "lvis-fixed-masks"),
)


def for_shape(protocol: Protocol, shape: str) -> Protocol:
    """The standard rules for comparing another shape. They may have a name of their own, as `coco-masks` has."""
    if shape == protocol.shape:
        return protocol
    family = next(([PROTOCOLS[name] for name in names] for names in SHAPE_FAMILIES if protocol.name in names), [])
    if named := next((member for member in family if member.shape == shape), None):
        return named
    changed = replace(family[0] if family else protocol, shape=shape, measure="usual", size_offset=0.0)
    is_ultralytics = changed.summary is summaries.ULTRALYTICS
    if shape == "rotated" and is_ultralytics:
        # Aerial images are validated with all sorts of caps, and a saved run holds only what its own cap left.
        return replace(changed, measure="ultralytics", difficult="count", min_score=0.01, max_dets_per_image=None)
    if shape == "keypoints":
        return replace(changed, measure="ultralytics") if is_ultralytics else replace(changed, sigmas=PERSON_SIGMAS)
    return replace(changed, ignore_field="use") if shape == "boundary" else changed


# The first release of each, latest first.
ULTRALYTICS_ERAS = {(8, 4, 176): "ultralytics-8.4.176", (8, 4, 37): "ultralytics-8.4.37", (0, 0, 0): "ultralytics-8.0"}


def _ultralytics_era(version: str) -> Protocol:
    """A version such as `8.3` stands for all its releases, which must then share an era."""
    numbers = tuple(map(int, re.findall("[0-9]+", version)))
    eras = {
        next(name for first, name in ULTRALYTICS_ERAS.items() if (*numbers, *filling)[:3] >= first)
        for filling in ((0, 0, 0), (math.inf,) * 3)
    }
    if len(eras) > 1 or (len(numbers) == 1 and numbers[0] > 8):  # YOLO11 is a model, and no release.
        raise InputError.of(
            "bad-option",
            "Ultralytics has changed its metric twice. Name the release that printed your number, as in "
            "ultralytics-8.3.89. The eras start at ultralytics-8.0, ultralytics-8.4.37 and ultralytics-8.4.176.",
        )
    return PROTOCOLS[eras.pop()]


def protocol_named(name: object) -> Protocol:
    if isinstance(name, str) and name in PROTOCOLS:
        return PROTOCOLS[name]
    if release := re.fullmatch(r"ultralytics(?:(?:-v?|==)([0-9]{1,4}(?:\.[0-9]{1,4}){0,2}))?", str(name), re.I):
        return _ultralytics_era(release[1] or "")
    hint = suggestion(str(name), PROTOCOLS)
    raise InputError.of("bad-option", f"Unknown protocol {quoted(name)}.{hint} Choose from {', '.join(PROTOCOLS)}.")
