"""The compiled sort, sieve and sweep against NumPy, at sizes that reach each of their branches."""

import numpy as np
import pytest

import harness
from harness.evaluation.ranking import rank
from harness.geometry.survey import survey

SCORES = {
    "distinct": lambda rng, count: rng.random(count),
    "tied": lambda rng, count: rng.random(count).round(2),
    "equal": lambda rng, count: np.ones(count),
    "close": lambda rng, count: np.append(0.5 + rng.integers(50, size=count - 1) * 2.0**-53, 1e-300),
    "signed": lambda rng, count: rng.normal(size=count).round(1) * 10.0 ** rng.integers(-300, 300, count),
}


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(("count", "groups"), [(1, 1), (300, 20), (3000, 7), (40_000, 2), (150_000, 1)])
def test_ranking(kind, count, groups):
    rng = np.random.default_rng(count)
    score = SCORES[kind](rng, count)
    group, image = (rng.integers(most, size=count, dtype=np.int32) for most in (groups, 30))
    rows = rng.permutation(count)[: count * 9 // 10 + 1].astype(np.int32)
    ranking = rank(rows.copy(), group, groups, score, image)
    assert np.array_equal(ranking.rows, rows[np.lexsort((rows, image[rows], -score[rows], group[rows]))])
    assert np.array_equal(np.diff(ranking.starts), np.bincount(group[rows], minlength=groups))


@pytest.mark.parametrize(("count", "kinds"), [(10, 1000), (5000, 3), (100_000, 10**7), (100_000, 10**5)])
def test_repeats(count, kinds):
    left = np.random.default_rng(count).integers(kinds, size=count)
    zeros = np.zeros(count, int)
    table = harness.from_arrays(images=zeros, classes=zeros, boxes=np.column_stack([left, zeros, zeros + 1, zeros + 1]))
    assert np.array_equal(survey(table).repeats, np.setdiff1d(np.arange(count), np.unique(left, return_index=True)[1]))
