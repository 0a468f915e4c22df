"""What protocols report: which metrics, over which subsets of the objects, and which of them ranks the models."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from harness.support.frozen import frozen_value

if TYPE_CHECKING:
    from harness.core.arrays import Bools
    from harness.core.table import Table

# A metric is reported over everything, or once for each threshold, subset, class frequency or cap of a kind.
Breakdown = Literal[
    "all", "threshold", "subset", "subset-and-class", "frequency", "smaller-cap", "cap", "first-rows",
    "cap-per-image",
]  # fmt: skip
Breakdowns = tuple[tuple[str, Breakdown], ...]  # The names are those of `METRICS`.
Range = tuple[float, float]  # It includes both ends.

# These are attributes of objects, which the benchmarks' own files have.
STATED_HEIGHT, VISIBILITY, OCCLUSION, TRUNCATION = "stated_height", "visibility", "occlusion", "truncation"
FACE_LISTS = ("easy", "medium", "hard")


@frozen_value
class Subset:
    """Some of the objects, scored on their own. The others are ignored, as are unmatched detections outside it."""

    name: str  # It ends the names of its metrics, as the `s` of `APs` does.
    members: Callable[[Table], Bools]  # It is asked of the predictions too, unless there is `detections`.
    detections: Callable[[Table], Bools] | None = None


@frozen_value
class Within:
    """The rows whose box's height, and whose attributes, lie in these ranges."""

    height: Range = (-math.inf, math.inf)
    attributes: tuple[tuple[str, Range], ...] = ()

    def __call__(self, table: Table) -> Bools:
        is_within = (table.box[:, 3] >= self.height[0]) & (table.box[:, 3] <= self.height[1])
        for name, (low, high) in self.attributes:
            is_within &= (table.attributes[name] >= low) & (table.attributes[name] <= high)
        return is_within


@frozen_value
class Summary:
    """What a protocol reports. Signatures hold its name alone, since a metric that is added changes no other.

    So a released subset or metric must keep its meaning, unless the summary takes a new name.
    """

    name: str
    metrics: Breakdowns
    headline: str = "AP"  # Models are ranked by it.
    subsets: tuple[Subset, ...] = ()  # They follow the protocol's size bands.
    main: Subset | None = None  # Counts, errors and names without a suffix are of this subset, or else of everything.
    attributes: tuple[str, ...] = ()  # those of the objects that the subsets read


def _set_up(name: str, height: Range, visibility: Range) -> Subset:
    """CityPersons keeps the detections that are within a factor of 1.25 of the set-up's heights."""
    found = Within((height[0] / 1.25, math.nextafter(height[1] * 1.25, 0)))
    return Subset(name, Within(attributes=((STATED_HEIGHT, height), (VISIBILITY, visibility))), found)


def _level(name: str, height: float, occlusion: int, truncation: float) -> Subset:
    """KITTI's objects must exceed the height, and its detections must reach it."""
    limits = ((OCCLUSION, (-math.inf, occlusion)), (TRUNCATION, (-math.inf, truncation)))
    return Subset(name, Within((math.nextafter(height, math.inf), math.inf), limits), Within((height, math.inf)))


_AP: Breakdowns = (("AP", "all"), ("AP", "threshold"), ("AP", "subset"))
_TALL, _REASONABLY_VISIBLE = (50, math.inf), (0.65, math.inf)
_FACES = tuple(Subset(f"_{name}", Within(attributes=((name, (1, 1)),)), Within()) for name in FACE_LISTS)
_LEVELS = (_level("_easy", 40, 0, 0.15), _level("_moderate", 25, 1, 0.3), _level("_hard", 25, 2, 0.5))

PLAIN = Summary("plain", _AP)
COCO = Summary("coco", (*_AP, ("AR", "smaller-cap"), ("AR", "cap"), ("AR", "subset")))
KEYPOINTS = Summary("keypoints", (*_AP, ("AR", "all"), ("AR", "threshold"), ("AR", "subset")))
LVIS = Summary("lvis", (*_AP, ("AP", "frequency"), ("AR", "cap-per-image"), ("AR", "subset")))
ULTRALYTICS = Summary("ultralytics", (*_AP, ("P", "all"), ("R", "all")))
VISDRONE = Summary("visdrone", (*_AP, ("AR", "first-rows"), ("AR", "cap-per-image")))
CROWDHUMAN = Summary("crowdhuman", (("AP", "all"), ("MR", "all"), ("AP", "subset")))
WIDER_FACE = Summary("widerface", (("AP", "subset"),), "AP_hard", _FACES, _FACES[2], FACE_LISTS)
KITTI = Summary("kitti", (("AP", "subset-and-class"),), "AP_moderate", _LEVELS, _LEVELS[1], (OCCLUSION, TRUNCATION))
CITYPERSONS = Summary(
    "citypersons",
    (("MR", "all"), ("MR", "subset")),
    headline="MR",
    subsets=(
        _set_up("_small", (50, 75), _REASONABLY_VISIBLE),
        _set_up("_heavy", _TALL, (0.2, 0.65)),
        _set_up("_all", (20, math.inf), (0.2, math.inf)),
        _set_up("_heavy_from_0", _TALL, (0, 0.65)),
        _set_up("_partial", _TALL, (0.65, 0.9)),
        _set_up("_bare", _TALL, (0.9, math.inf)),
    ),
    main=_set_up("", _TALL, _REASONABLY_VISIBLE),
    attributes=(STATED_HEIGHT, VISIBILITY),
)
