"""A paired bootstrap over images. A resample is a weight for each image, and is the same for every model."""

import math
from collections.abc import Sequence

import numpy as np

from harness.core.arrays import Array, Ints
from harness.core.results import Columns, Metrics, Uncertainty, plain_list
from harness.evaluation.matching import Outcomes
from harness.evaluation.metrics import leading, measure
from harness.evaluation.scored import Scored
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


def resample(scored: Scored, count: int, seed: int, by_class: Sequence[str]) -> tuple[Columns, Columns]:
    """The leading metrics in each resample; and per class, for those named in `by_class`."""
    wanted = {name: own._replace(by_class=name in by_class) for name, own in leading(scored.protocol).items()}
    subset = wanted[scored.protocol.headline].subset

    def one(index: int) -> tuple[Metrics, Columns]:
        weights = image_weights(scored.outcomes, seed, index)
        overall, per_class = measure(Scored(scored.outcomes, scored.protocol, scored.extras, weights, subset), wanted)
        return overall, {name: plain_list(values.round(6)) for name, values in per_class.items()}

    overall, per_class = zip(*parallel_map(one, range(count)), strict=True)
    samples = {name: [row[name] for row in overall] for name in wanted}
    return samples, {name: [row[name] for row in per_class] for name in per_class[0]}


def _mean_and_error(samples: Array) -> tuple[float, float]:
    """The resamples' mean and standard error, which is infinite if too few are defined."""
    samples = samples[~np.isnan(samples)]
    return (float(samples.mean()), float(samples.std(ddof=1))) if len(samples) > 1 else (0.0, math.inf)


def _interval(value: float, samples: Array) -> tuple[float, float]:
    """The usual standard errors either way, and further on the side to which the metric is biased.

    Interpolation takes the best of noisy precisions, so AP overstates on a finite set, in proportion to that noise.
    A resample has √2 times the noise, so the resamples' mean exceeds AP by about √2 - 1 times the bias.
    """
    mean, error = _mean_and_error(samples)
    unbiased = value - (mean - value) / (math.sqrt(2) - 1)
    return max(min(value, unbiased) - Z * error, 0.0), min(max(value, unbiased) + Z * error, 1.0)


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


def compare_with_leader(
    values: Sequence[float], samples: Sequence[Sequence[float | None]], sign: int = 1
) -> list[Uncertainty]:
    """The leader comes first. With a sign of -1, lower is better."""
    drawn = np.array(samples, np.float64)
    gaps = [
        (sign * (values[0] - value) + 0.0, sign * (drawn[0] - own)) for value, own in zip(values, drawn, strict=True)
    ]
    apart = [False, *significant([p_value(*gap) for gap in gaps[1:]])]
    return [
        Uncertainty(_interval(value, own), gap[0], _gap_interval(*gap), not is_apart)
        for value, own, gap, is_apart in zip(values, drawn, gaps, apart, strict=True)
    ]
