"""A paired bootstrap over images. A resample is a weight for each image, and is the same for every model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.core.results import Columns, Uncertainty, defined, plain_list
from harness.core.table import Array, Floats, Ints
from harness.evaluation.curves import Tally, cell_scores
from harness.evaluation.matching import Outcomes
from harness.evaluation.summary import defined_mean, with_empty_classes
from harness.support.threads import parallel_map

ALPHA = 0.05
Z = 1.959963984540054  # the normal quantile at 1 - ALPHA / 2


def image_weights(outcomes: Outcomes, seed: int, resample: int) -> Ints:
    """How often each image is drawn. Images that only this model has are not in the draw, and count once."""
    objects = outcomes.objects
    drawn = np.arange(len(objects.table.images)) if objects.kept_images is None else np.flatnonzero(objects.kept_images)
    weights = np.ones(len(outcomes.detections.table.images), np.int32)
    draws = np.random.default_rng([seed, resample]).integers(len(drawn), size=len(drawn))
    weights[drawn] = np.bincount(draws, minlength=len(drawn))
    return weights


class WeightedScorer:
    def __init__(self, outcomes: Outcomes) -> None:
        objects, detections = outcomes.objects, outcomes.detections
        self._outcomes, self._tally = outcomes, Tally.of(outcomes)
        self._image = detections.table.image.take(detections.ranking.rows)
        self._object_image = objects.table.image[objects.counted].astype(np.intp)
        self._object_label = objects.table.label[objects.counted].astype(np.intp)

    def __call__(self, weights: Ints) -> Floats:
        """AP by threshold and class, as if each image were there as often as its weight says."""
        outcomes = self._outcomes
        counts = np.bincount(self._object_label, weights.take(self._object_image), self._tally.objects.shape[1])
        area, _ = cell_scores(replace(self._tally, objects=counts[None]), outcomes.protocol, self._image, weights)
        return with_empty_classes(area[0], outcomes, outcomes.protocol)


def resample(outcomes: Outcomes, count: int, seed: int, by_class: Sequence[str]) -> tuple[Columns, Columns]:
    """AP and its single thresholds in each resample; and per class, for the metrics named in `by_class`."""
    score = WeightedScorer(outcomes)
    singles = outcomes.protocol.single_thresholds()
    thresholds = {"AP": slice(None)} | {f"AP{name}": slice(index, index + 1) for name, index in singles.items()}
    by_class = [name for name in by_class if name in thresholds]

    def one(index: int) -> tuple[list[float | None], list[list[float | None]]]:
        area = score(image_weights(outcomes, seed, index))
        means = [defined(defined_mean(area[rows])) for rows in thresholds.values()]
        return means, [plain_list(area[thresholds[name]].mean(axis=0).round(6)) for name in by_class]

    means, classes = zip(*parallel_map(one, range(count)), strict=True)
    samples = {name: [row[at] for row in means] for at, name in enumerate(thresholds)}
    class_samples = {name: [row[at] for row in classes] for at, name in enumerate(by_class)}
    return samples, class_samples


def _mean_and_error(samples: Array) -> tuple[float, float]:
    """The resamples' mean and standard error, which is infinite if too few are defined."""
    samples = samples[~np.isnan(samples)]
    return (float(samples.mean()), float(samples.std(ddof=1))) if len(samples) > 1 else (0.0, math.inf)


def _ap_interval(ap: float, samples: Array) -> tuple[float, float]:
    """The usual standard errors either way, and further on the side to which AP is biased.

    Interpolation takes the best of noisy precisions, so AP overstates on a finite set, in proportion to that noise.
    A resample has √2 times the noise, so the resamples' mean exceeds AP by about √2 - 1 times the bias.
    """
    mean, error = _mean_and_error(samples)
    unbiased = ap - (mean - ap) / (math.sqrt(2) - 1)
    return max(min(ap, unbiased) - Z * error, 0.0), min(max(ap, unbiased) + Z * error, 1.0)


def _gap_interval(gap: float, samples: Array) -> tuple[float, float]:
    """The two models' biases nearly cancel. It leaves out 0 exactly when `p_value` is below ALPHA."""
    margin = Z * _mean_and_error(samples)[1]
    return max(gap - margin, -1.0), min(gap + margin, 1.0)


def p_value(gap: float, samples: Array) -> float:
    """Two-sided, from the resamples' standard error: counting them could not go below one in their number."""
    error = _mean_and_error(samples)[1]
    return math.erfc(abs(gap) / error / math.sqrt(2)) if error > 1e-12 else float(abs(gap) <= 1e-12)


def significant(p_values: Sequence[float]) -> list[bool]:
    """Holm's method: the chance of any false alarm among the comparisons is at most ALPHA."""
    verdicts = [False] * len(p_values)
    for done, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > ALPHA / (len(p_values) - done):
            break
        verdicts[index] = True
    return verdicts


def compare_with_leader(aps: Sequence[float], samples: Sequence[Sequence[float | None]]) -> list[Uncertainty]:
    """The leader comes first."""
    values = np.array(samples, np.float64)
    gaps = [(aps[0] - ap, values[0] - own) for ap, own in zip(aps, values, strict=True)]
    apart = [False, *significant([p_value(*gap) for gap in gaps[1:]])]
    return [
        Uncertainty(_ap_interval(ap, own), gap[0], _gap_interval(*gap), not is_apart)
        for ap, own, gap, is_apart in zip(aps, values, gaps, apart, strict=True)
    ]
