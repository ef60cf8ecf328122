"""Agents that learn from whole episodes, by planning."""

import functools
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike

from . import _core
from ._agent import Agent, task_of
from ._environments import EnvLike, Task
from ._files import PathLike
from ._spaces import Space, codec
from .control._costs import CostLike, as_cost
from .control._dynamics import DynamicsLike, as_dynamics


def with_model(task: Task, cost: CostLike | None, dynamics: DynamicsLike | None) -> Task:
    """Functions get a built-in task's state. A Quadratic or a Linear may be for its observation."""
    problem, physics = task.problem, task.problem.physics
    objective = None if cost is None else as_cost(cost)
    model = None if dynamics is None else as_dynamics(dynamics)
    seen, controls = len(problem.spaces.observation.low), len(problem.spaces.action.low)
    declared = [part.states for part in (objective, model) if part is not None]
    states = seen if physics is None or (objective and seen in declared) else physics.sizes[0]
    problem.cost = None if objective is None else objective._sized(states, controls)
    problem.dynamics = None if model is None else model._sized(states, controls)
    return task


class EpisodeAgent(Agent):
    """An agent that plans. `cost` is for an environment whose reward function it cannot see."""

    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        cost: CostLike | None = None,
        dynamics: DynamicsLike | None = None,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
        preset: PathLike | None = None,
        **options: Any,
    ) -> None:
        make_task = functools.partial(task_of, env, observation_space, action_space)
        self._begin(
            lambda: with_model(make_task(), cost, dynamics),
            seed,
            threads,
            preset,
            options,
            _core.SearchStart(),
        )

    def add_episode(self, observations: Any, actions: ArrayLike) -> None:
        """Takes T + 1 observations, and the T actions that were really applied."""
        codecs = codec(self._spaces.observation), codec(self._spaces.action)
        self._core.add_episode(*codecs, observations, actions)

    def update(self) -> dict[str, float] | None:
        """Learns from the episodes since the last update. Returns None if there were none."""
        return self._core.update_from_episodes()
