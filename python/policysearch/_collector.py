"""Experience of a fixed policy, as arrays."""

from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import as_seed, as_threads, optional_count, whole
from ._environments import EnvLike, Task
from ._policy import Policy, require_policy
from ._spaces import unflatten


@dataclass(frozen=True, eq=False)
class Batch:
    """Transitions, in the forms that `estimate` takes.

    Rewards, flags and log probabilities are (rollout_steps, num_envs). Observations and actions are
    batches of rollout_steps * num_envs, in the order of `rewards.ravel()`. Continuous actions are
    as they were drawn, before clipping, since their scores need that. `next_observations` is where
    each step led, also at the end of an episode.
    """

    observations: Any
    actions: NDArray[Any]
    log_probs: NDArray[np.float64]
    rewards: NDArray[np.float64]
    next_observations: Any
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]

    @property
    def done(self) -> NDArray[np.bool_]:
        return self.terminated | self.truncated


class Collector:
    """Steps environments with a policy. Episodes run on from one call to the next.

    There are 16 environments by default, unless `env` is an object that holds its own number.
    """

    def __init__(
        self,
        env: EnvLike,
        num_envs: SupportsIndex | None = None,
        *,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
    ) -> None:
        settings = optional_count("num_envs", num_envs), as_seed(seed), as_threads(threads)
        self._task = Task.of(env)
        self._sampler = _core.Sampler(self._task.problem, *settings)

    @property
    def num_envs(self) -> int:
        return self._sampler.size

    def collect(self, policy: Policy, rollout_steps: SupportsIndex = 128) -> Batch:
        shape = whole("rollout_steps", rollout_steps, 1), self.num_envs
        observations, actions, log_probs, rewards, next_observations, outcomes = (
            self._sampler.collect(require_policy(policy)._core, shape[0], self._task.claim())
        )
        spaces = self._task.problem.spaces
        if spaces.action.has_categories:
            actions = unflatten(spaces.action, actions)
        else:
            actions = actions.reshape(-1, *policy.action_space.shape or ())
        return Batch(
            observations=unflatten(spaces.observation, observations),
            actions=actions,
            log_probs=log_probs.reshape(shape),
            rewards=rewards.reshape(shape),
            next_observations=unflatten(spaces.observation, next_observations),
            terminated=(outcomes & _core.TERMINATED != 0).reshape(shape),
            truncated=(outcomes & _core.TRUNCATED != 0).reshape(shape),
        )
