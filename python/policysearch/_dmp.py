"""Dynamic movement primitives."""

import functools
from dataclasses import dataclass
from typing import Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import whole
from ._arrays import numbers
from ._environments import EnvLike, Task
from ._policy import Policy
from ._spaces import Space, to_core_pair

_basis_of = functools.lru_cache(maxsize=8)(_core.PrimitiveBasis)


def _finite(
    name: str, values: ArrayLike, shape: tuple[int, ...] | None = None
) -> NDArray[np.float64]:
    array = numbers(name, values, 32)
    if shape is not None and array.size != np.prod(shape):
        raise ValueError(f"{name} must have shape {shape}, but has shape {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite. Remove or fill the missing values.")
    array = array.reshape(array.shape if shape is None else shape)
    array.flags.writeable = False
    return array


def _positive(name: str, value: float) -> float:
    if not 0 < value < np.inf:
        raise ValueError(f"{name} must be positive and finite, but is {value}.")
    return float(value)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A row for each time."""

    times: NDArray[np.float64]
    positions: NDArray[np.float64]
    velocities: NDArray[np.float64]
    accelerations: NDArray[np.float64]


class DMP:
    """A movement from rest at `start` toward `goal`, bent by `weights` of shape (basis, positions).

    It never changes. A new start or goal moves the path without scaling its bends, so a movement
    that ends where it began keeps its shape.
    """

    def __init__(
        self, weights: ArrayLike, start: ArrayLike, goal: ArrayLike, duration: float = 1
    ) -> None:
        self.start = _finite("start", start)
        self.goal = _finite("goal", goal, self.start.shape)
        self.weights = _finite("weights", weights, (len(np.atleast_1d(weights)), *self.start.shape))
        self.duration = _positive("duration", duration)
        self._phases = np.linspace(0, 1, 101)
        _basis_of(len(self.weights))

    @classmethod
    def from_demonstration(
        cls, times: ArrayLike, positions: ArrayLike, basis: SupportsIndex = 20
    ) -> Self:
        """Fits one position, or one row of them, for each time. Times need not be evenly spaced."""
        moments, path = _finite("times", times), _finite("positions", positions)
        if moments.ndim != 1 or len(moments) < 2 or not (np.diff(moments) > 0).all():
            raise ValueError(
                "times must be a list of at least two, each later than the one before."
            )
        if path.ndim not in (1, 2) or len(path) != len(moments) or path.size == 0:
            raise ValueError(
                f"positions must have a row for each of the {len(moments)} times, but has "
                f"shape {path.shape}."
            )
        duration = moments[-1] - moments[0]
        phases = (moments - moments[0]) / duration
        fitted = _basis_of(whole("basis", basis, 1)).fit(
            phases, (path - path[0]).reshape(len(path), -1)
        )
        primitive = cls(fitted[:-1], path[0], path[-1], duration)
        primitive._phases = phases
        return primitive

    @property
    def parameters(self) -> NDArray[np.float64]:
        """What a search can change, as a flat array: the weights, and then the goal."""
        return np.concatenate([self.weights, self.goal], axis=None)

    def with_parameters(self, parameters: ArrayLike) -> Self:
        rows = _finite("parameters", parameters, (len(self.weights) + 1, *self.start.shape))
        primitive = type(self)(rows[:-1], self.start, rows[-1], self.duration)
        primitive._phases = self._phases
        return primitive

    def _changed(
        self, start: ArrayLike | None, goal: ArrayLike | None, duration: float | None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
        """The start, the core's parameters and the duration."""
        first = self.start if start is None else _finite("start", start, self.start.shape)
        last = self.goal if goal is None else _finite("goal", goal, self.start.shape)
        rows = np.concatenate([self.weights, last - first], axis=None).reshape(-1, first.size)
        return first, rows, self.duration if duration is None else _positive("duration", duration)

    def trajectory(
        self,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
        times: ArrayLike | None = None,
    ) -> Trajectory:
        """At `times` from the start; by default the demonstration's, stretched to the duration."""
        first, rows, duration = self._changed(start, goal, duration)
        moments = self._phases * duration if times is None else _finite("times", times).ravel()
        moved, velocities, accelerations = (
            _basis_of(len(self.weights))
            .move(rows, moments / duration, order)
            .reshape(-1, *first.shape)
            / np.power(duration, order)
            for order in range(3)
        )
        return Trajectory(moments, first + moved, velocities, accelerations)

    def policy(
        self,
        env: EnvLike | tuple[Space, Space],
        dt: float,
        *,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
    ) -> Policy:
        """A policy whose action is the position to be at after the next step of length `dt`.

        `env` may also be a pair of an observation space and an action space.
        """
        spaces = to_core_pair(*env) if isinstance(env, tuple) else Task.of(env).problem.spaces
        first, rows, duration = self._changed(start, goal, duration)
        core = _core.Policy.primitive(spaces, first.ravel(), rows, duration / _positive("dt", dt))
        return Policy._of(core, env if isinstance(env, str) else None)

    def __repr__(self) -> str:
        return (
            f"<DMP: {self.start.size} positions, {len(self.weights)} basis functions, "
            f"duration {self.duration:g}>"
        )
