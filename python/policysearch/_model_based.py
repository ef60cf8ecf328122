"""Agents that learn a policy on a model."""

import dataclasses
from typing import Any, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._agent import task_of
from ._arrays import Doubles, numbers
from ._environments import EnvLike, Task
from ._files import PathLike
from ._guided import EpisodeAgent, with_model
from ._spaces import Space
from .control._dynamics import DynamicsLike
from .model import GP, LWBR, Regressor, Reward


def with_reward(task: Task, reward: Reward | None) -> Task:
    if reward is not None and not isinstance(reward, Reward):
        raise TypeError(
            f"reward must be a ps.model.Saturating or a ps.model.Quadratic, but is {reward!r}."
        )
    task.problem.reward = None if reward is None else reward._core
    return task


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The state at the start and after each step of the horizon."""

    means: Doubles
    covariances: Doubles

    @property
    def stds(self) -> Doubles:
        return np.sqrt(np.maximum(np.diagonal(self.covariances, axis1=1, axis2=2), 0))


class ModelAgent(EpisodeAgent):
    """An agent that fits a model to its episodes, and climbs the return that the model predicts.

    `reward` is for an environment whose reward function it cannot see. `dynamics` stands in for the
    learned model.
    """

    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        reward: Reward | None = None,
        dynamics: DynamicsLike | None = None,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
        preset: PathLike | None = None,
        **options: Any,
    ) -> None:
        def make_task() -> Task:
            task = task_of(env, observation_space, action_space)
            return with_reward(with_model(task, None, dynamics), reward)

        self._begin(make_task, seed, threads, preset, options, _core.SearchStart())

    def update(self) -> dict[str, float] | None:
        """Fits the model to all the episodes, and improves the policy. None if there are none."""
        return super().update()

    def fit_model(self) -> Regressor | None:
        """The model of all the episodes so far, or None if the dynamics are known.

        It reads the states that are not angles, each angle's sine and cosine, and the action. It
        gives the state's change.
        """
        fitted = self._core.fit_model()
        if fitted is None:
            return None
        model = LWBR() if self.options.get("model") == "lwbr" else GP()
        model._fitted = fitted
        return model

    def predict(
        self, mean: ArrayLike | None = None, covariance: ArrayLike | None = None
    ) -> Prediction:
        """What the policy is expected to do, by default from where the episodes began."""
        first = np.empty(0) if mean is None else numbers("mean", mean, 1)
        doubt = np.empty((0, 0)) if covariance is None else numbers("covariance", covariance, 2)
        return Prediction(*self._core.predict(first, doubt))

    @overload
    def predicted_return(
        self, gradient: Literal[False] = False, *, parameters: ArrayLike | None = None
    ) -> float: ...
    @overload
    def predicted_return(
        self, gradient: Literal[True], *, parameters: ArrayLike | None = None
    ) -> tuple[float, Doubles]: ...
    def predicted_return(
        self, gradient: bool = False, *, parameters: ArrayLike | None = None
    ) -> float | tuple[float, Doubles]:
        """What `update` climbs, at the policy's parameters or at others, and its gradient."""
        point = np.empty(0) if parameters is None else numbers("parameters", parameters, 1)
        value, slopes = self._core.predicted_return(point, bool(gradient))
        return (value, slopes) if gradient else value
