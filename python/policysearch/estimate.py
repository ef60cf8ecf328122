"""Returns, advantages and score-function gradients, on NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._policy import Policy, require_policy

__all__ = ["advantages", "fisher", "fisher_product", "gradient", "kl", "returns", "scores"]


def returns(rewards: ArrayLike, done: ArrayLike, gamma: float = 0.99) -> NDArray[np.float64]:
    """The discounted reward to come at each step. Time is axis 0, and `done` ends an episode."""
    return _core.returns(rewards, done, gamma)


def advantages(
    rewards: ArrayLike,
    values: ArrayLike,
    next_values: ArrayLike,
    terminated: ArrayLike,
    truncated: ArrayLike,
    gamma: float = 0.99,
    gae_lambda: float = 0.95,
) -> NDArray[np.float64]:
    """Generalised advantage estimates. Time is axis 0.

    `next_values` are those of the observations that the steps led to. A terminated step does not
    use its next value; a truncated one does.
    """
    return _core.advantages(rewards, values, next_values, terminated, truncated, gamma, gae_lambda)


def scores(policy: Policy, observations: Any, actions: ArrayLike) -> NDArray[np.float64]:
    """The gradient of each log probability by the parameters, as (samples, parameters)."""
    return _core.scores(require_policy(policy)._coded, observations, actions)


def gradient(
    policy: Policy, observations: Any, actions: ArrayLike, weights: ArrayLike
) -> NDArray[np.float64]:
    """The mean over samples of weight times score, without storing the scores."""
    return _core.gradient(require_policy(policy)._coded, observations, actions, weights)


def fisher(policy: Policy, observations: Any) -> NDArray[np.float64]:
    """The Fisher matrix: exact over actions, and the mean over the observations."""
    return _core.fisher(require_policy(policy)._coded, observations)


def fisher_product(policy: Policy, observations: Any, vector: ArrayLike) -> NDArray[np.float64]:
    """The Fisher matrix times a vector, without forming the matrix."""
    return _core.fisher_product(require_policy(policy)._coded, observations, vector)


def kl(old: Policy, new: Policy, observations: Any) -> float:
    """KL(old || new): exact over actions, and the mean over the observations."""
    return _core.kl(require_policy(old)._coded, require_policy(new)._coded, observations)
