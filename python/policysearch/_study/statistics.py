"""Statistics for few runs (Agarwal et al. 2021). Seeds lie along the first axis."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import stats

CONFIDENCE = 0.95
FEW_SEEDS = 10
_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN for a single seed."""

    value: Any
    low: Any
    high: Any


def interquartile_mean(scores: ArrayLike, axis: int = 0) -> Any:
    """The mean of the middle half. A score at its edge counts for the share that lies inside."""
    ordered = np.moveaxis(np.sort(scores, axis), axis, -1)
    edges = np.linspace(0, 1, ordered.shape[-1] + 1).clip(0.25, 0.75)
    return ordered @ (2 * np.diff(edges))


def _bootstrap(samples: tuple[NDArray[Any], ...], statistic: Any, freedom: float) -> Estimate:
    """Percentile intervals run narrow on small samples, so they are widened as Student's t widens
    a normal one (Hesterberg 2015)."""
    value, count = statistic(*samples, axis=0), min(map(len, samples))
    if count < 2:
        return Estimate(value, value * np.nan, value * np.nan)
    reach = np.sqrt(count / (count - 1)) * stats.t.ppf((1 + CONFIDENCE) / 2, max(freedom, 1))
    interval = stats.bootstrap(
        samples,
        statistic,
        n_resamples=_RESAMPLES,
        batch=max(1, 10**7 // (count * samples[0].size)),
        confidence_level=min(2 * stats.norm.cdf(reach) - 1, 1 - 1e-9),
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(value, interval.low, interval.high)


def summarize(scores: ArrayLike) -> Estimate:
    """The interquartile mean. Only the middle half of the seeds lend it degrees of freedom."""
    sample = np.asarray(scores, float)
    return _bootstrap((sample,), interquartile_mean, len(sample) / 2 - 1)


def _share_of_wins(first: NDArray[Any], second: NDArray[Any], axis: int) -> Any:
    left, right = (
        np.moveaxis(first, axis, -1)[..., None],
        np.moveaxis(second, axis, -1)[..., None, :],
    )
    return ((left > right).mean((-1, -2)) + (left >= right).mean((-1, -2))) / 2


def chance_of_beating(first: ArrayLike, second: ArrayLike) -> Estimate:
    """That a run of the first scores above a run of the second, with a tie as half.

    Both are (seeds, tasks), and it is the mean over the tasks.
    """

    def statistic(a: NDArray[Any], b: NDArray[Any], axis: int) -> Any:
        return _share_of_wins(a, b, axis).mean(0)

    samples = np.asarray(first, float), np.asarray(second, float)
    value, low, high = _bootstrap(samples, statistic, len(samples[0]) - 1)
    if low == high:  # no resampling can mix runs that all tie or lie apart, so count them as trials
        runs = 2 * samples[0].size
        wins = stats.binomtest(round(value * runs), runs)
        low, high = wins.proportion_ci(CONFIDENCE, "exact")
    return Estimate(value, low, high)
