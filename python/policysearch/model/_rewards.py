"""Rewards as data. They read the observation after a step, and the action of that step."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Doubles, numbers


def _finite(name: str, value: ArrayLike, most_axes: int) -> Doubles:
    array = numbers(name, value, most_axes)
    if array.size == 0 or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite numbers, but is {value!r}.")
    return np.atleast_1d(array)


def _roots(name: str, value: ArrayLike) -> Doubles:
    weights = _finite(name, value, 1)
    if weights.min() < 0:
        raise ValueError(f"{name} must not be negative, but are {value!r}.")
    return np.sqrt(weights)


class Reward:
    """A function of the gaps between the observation and a goal.

    With no `projection`, there is a gap for each observation, and the agent's `angles` are compared
    as points on a circle. With one, there is a gap for each of its rows. Its columns read the
    observation, and may go on with the sine and the cosine of each angle. `goal` is an observation,
    unless only the projection's rows match its length.
    """

    def __init__(
        self,
        saturates: bool,
        goal: ArrayLike,
        scales: Doubles,
        projection: ArrayLike | None,
        action_weights: ArrayLike,
    ) -> None:
        self._core = _core.Reward(
            saturates,
            _finite("goal", goal, 1).tolist(),
            scales.tolist(),
            np.empty((0, 1)) if projection is None else _finite("projection", projection, 2),
            _roots("action_weights", action_weights).tolist(),
        )


class Saturating(Reward):
    """exp(-Σ (gap / width)² / 2) - 1 - Σ action_weights u² / 2.

    `width` is one number or one for each gap. An infinite width leaves its gap out.
    """

    def __init__(
        self,
        goal: ArrayLike,
        width: ArrayLike,
        projection: ArrayLike | None = None,
        *,
        action_weights: ArrayLike = 0,
    ) -> None:
        widths = np.atleast_1d(numbers("width", width, 1))
        if widths.size == 0 or not (widths > 1e-100).all():
            raise ValueError(f"width must be positive, but is {width!r}.")
        super().__init__(True, goal, 1 / widths, projection, action_weights)


class Quadratic(Reward):
    """-(Σ weights gap² + Σ action_weights u²) / 2, with one weight for all or one for each."""

    def __init__(
        self,
        goal: ArrayLike,
        weights: ArrayLike = 1,
        projection: ArrayLike | None = None,
        *,
        action_weights: ArrayLike = 0,
    ) -> None:
        super().__init__(False, goal, _roots("weights", weights), projection, action_weights)
