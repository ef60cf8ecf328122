import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from policysearch._study.statistics import chance_of_beating, interquartile_mean, summarize

SCORES = st.lists(st.integers(-5, 5).map(float), min_size=1, max_size=12)
SHAPES = {
    "normal": stats.norm(-150, 20).ppf,
    "skewed": stats.lognorm(1).ppf,
    "heavy": stats.t(2).ppf,
    "sometimes failing": lambda u: 20 * stats.norm.ppf(u) + np.where(u < 0.2, 0, 400),
}


@given(SCORES)
def test_the_interquartile_mean_is_scipys_on_four_copies(scores):
    expected = stats.trim_mean(np.repeat(scores, 4), 0.25)
    assert interquartile_mean(scores) == pytest.approx(expected)


@given(SCORES, SCORES)
def test_the_chance_of_beating_is_mann_and_whitneys(first, second):
    expected = stats.mannwhitneyu(first, second).statistic / len(first) / len(second)
    assert chance_of_beating(np.c_[first], np.c_[second]).value == pytest.approx(expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_at_twenty_seeds_intervals_hold_the_truth_at_their_rate(shape):
    truth = SHAPES[shape](np.linspace(0.25, 0.75, 100_001)).mean()
    _, low, high = summarize(SHAPES[shape](np.random.default_rng(0).random((20, 1000))))
    assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.98


def test_runs_that_lie_apart_still_leave_doubt():
    assert chance_of_beating([[2], [3]], [[0], [1]]) == pytest.approx((1, 0.025 ** (1 / 4), 1))


def test_so_do_those_of_the_chance_of_beating():
    random, truth = np.random.default_rng(0), stats.norm.cdf(0.7 / np.sqrt(2))
    pairs = random.normal([0.7, 0], 1, (200, 20, 1, 2))
    intervals = [chance_of_beating(pair[..., 0], pair[..., 1]) for pair in pairs]
    assert 0.91 <= np.mean([low <= truth <= high for _, low, high in intervals]) <= 0.99
