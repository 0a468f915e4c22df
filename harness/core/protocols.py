"""Protocols: frozen records of rules that one engine follows. docs/protocols.md explains each rule."""

from dataclasses import fields, replace
from typing import Any

from harness.findings import InputError, quoted, suggestion
from harness.support.frozen import frozen_value

Band = tuple[str, float, float]  # the letter in the metric's name, and an inclusive range of areas


def evenly_spaced(first: float, last: float, count: int) -> tuple[float, ...]:
    """`numpy.linspace` to the last bit: COCO's ninth threshold is 0.8999999999999999."""
    step = (last - first) / max(count - 1, 1)
    return (*(index * step + first for index in range(count - 1)), last)


LARGEST_AREA = 1e10
COCO_THRESHOLDS = evenly_spaced(0.5, 0.95, 10)
DECIMAL_THRESHOLDS = tuple(percent / 100 for percent in range(50, 100, 5))
COCO_BANDS: tuple[Band, ...] = (("s", 0, 32**2), ("m", 32**2, 96**2), ("l", 96**2, LARGEST_AREA))
PERSON_SIGMAS = tuple(
    sigma / 10
    for sigma in (0.26, 0.25, 0.25, 0.35, 0.35, 0.79, 0.79, 0.72, 0.72, 0.62, 0.62, 1.07, 1.07, 0.87, 0.87, 0.89, 0.89)
)

# The recall values at which each interpolation reads the precision envelope. Their last bits decide results.
RECALL_GRIDS: dict[str, tuple[float, ...]] = {
    "11-point": tuple(k * 0.1 for k in range(11)),
    "11-point-matlab": tuple(k * 0.1 if k <= 5 else k / 10 for k in range(11)),
    "11-point-decimal": tuple(k / 10 for k in range(11)),
    "101-point": evenly_spaced(0, 1, 101),
    "101-point-decimal": tuple(k / 100 for k in range(101)),
    "all-point": (),
    "trapezoid": evenly_spaced(0, 1, 101),
    "trapezoid-ramp": evenly_spaced(0, 1, 101),
}


@frozen_value
class Protocol:
    """The defaults are COCO's rules for boxes. A field with an option of the same name can be overridden."""

    name: str
    overlap: str = "box"  # box, mask or keypoints
    arithmetic: str = "float64"  # or float32
    iou_epsilon: float = 0.0
    iou: tuple[float, ...] = COCO_THRESHOLDS
    iou_test: str = ">="
    matching: str = "best-free"
    iou_ties: str = "last"  # which of two objects with equal IoU is taken
    score_ties: str = "image"  # image then file order, or file order alone
    difficult: str = "ignore"
    crowd: str = "crowd"  # also `group`: a crowd that counts as one object
    ignore_field: str = "skip"
    ignored_objects: str = "used-once"  # a second choice, `used-once` or `reusable`; or they `compete` as equals
    duplicate_objects: str = "count"
    max_dets: int | None = 100  # per image and class
    max_dets_per_image: int | None = None
    max_dets_per_class: int | None = None
    min_score: float | None = None
    round_scores: int | None = None
    round_corners: int | None = None
    empty_boxes: str = "count"  # or `drop`: detections; `drop-all`: objects too
    verified: str | None = None  # score only the classes verified in an image: by `lvis` or `openimages` rules
    size_bands: tuple[Band, ...] = COCO_BANDS
    interpolation: str = "101-point"
    precision_epsilon: float = 2.0**-52
    empty_classes: str = "skip"
    summary: str = "coco"  # which figures beside AP: coco, keypoints, lvis, ultralytics or plain
    sigmas: tuple[float, ...] | None = None
    only_classes: tuple[str, ...] | None = None
    only_images: tuple[str, ...] | None = None
    skip_unpredicted_images: bool = False
    class_agnostic: bool = False
    named_iou: tuple[float, ...] = ()  # thresholds reported on their own, beside 0.5 and 0.75

    def rules(self) -> dict[str, Any]:
        """Everything that can change a figure."""
        return {rule.name: getattr(self, rule.name) for rule in fields(self) if rule.name not in ("name", "named_iou")}

    def overrides(self) -> dict[str, Any]:
        standard = PROTOCOLS[self.name].rules()
        return {rule: value for rule, value in self.rules().items() if value != standard[rule]}

    def threshold_index(self, threshold: float) -> int | None:
        return next((index for index, value in enumerate(self.iou) if abs(value - threshold) < 1e-9), None)

    @property
    def focus(self) -> int:
        """The index of the threshold at which counts and errors are read: 0.5, or else the first."""
        return self.threshold_index(0.5) or 0

    @property
    def measure(self) -> str:
        """What its thresholds are thresholds of."""
        return "OKS" if self.overlap == "keypoints" else "IoU"

    def single_thresholds(self) -> dict[str, int]:
        """The thresholds with a metric of their own: the suffix of its name, and the threshold's index."""
        indices = {self.threshold_index(threshold) for threshold in (0.5, 0.75, *self.named_iou)}
        return {f"{self.iou[index] * 100:.10g}": index for index in sorted(i for i in indices if i is not None)}


_COCO = Protocol("coco")
_LVIS = Protocol(
    "lvis",
    crowd="count",
    ignore_field="use",
    max_dets=None,
    max_dets_per_image=300,
    empty_boxes="drop-all",
    verified="lvis",
    summary="lvis",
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
    summary="plain",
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
    interpolation="trapezoid",
    summary="ultralytics",
)

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        _COCO,
        _VOC07,
        _VOC12,
        replace(_COCO, name="coco-masks", overlap="mask"),
        replace(
            _COCO,
            name="coco-keypoints",
            overlap="keypoints",
            max_dets=20,
            size_bands=COCO_BANDS[1:],
            summary="keypoints",
            sigmas=PERSON_SIGMAS,
        ),
        _LVIS,
        replace(_LVIS, name="lvis-masks", overlap="mask"),
        replace(_LVIS, name="lvis-fixed", max_dets_per_image=None, max_dets_per_class=10_000),
        replace(_LVIS, name="lvis-fixed-masks", overlap="mask", max_dets_per_image=None, max_dets_per_class=10_000),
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
    )
}


def protocol_named(name: object) -> Protocol:
    if isinstance(name, str) and name in PROTOCOLS:
        return PROTOCOLS[name]
    if name == "ultralytics":
        raise InputError.of(
            "bad-option",
            "Ultralytics has changed its metric twice. Which release printed your number? Choose ultralytics-8.0 "
            "(YOLOv5 7.0 up to 8.4.36), ultralytics-8.4.37 (up to 8.4.175) or ultralytics-8.4.176 (and later).",
        )
    hint = suggestion(str(name), PROTOCOLS)
    raise InputError.of("bad-option", f"Unknown protocol {quoted(name)}.{hint} Choose from {', '.join(PROTOCOLS)}.")
