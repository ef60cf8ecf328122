"""The built-in tasks as Gymnasium environments."""

from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import as_threads, suggestion, whole
from ._spaces import from_core

TASKS = {task.id: task for task in _core.native_tasks()}


def native_task(env_id: str) -> _core.NativeTask:
    if env_id not in TASKS:
        raise ValueError(
            f"There is no native task {env_id!r}.{suggestion(str(env_id), TASKS)} The native tasks "
            f"are {', '.join(TASKS)}; gymnasium.make makes others."
        )
    return TASKS[env_id]


def _time_limit(task: _core.NativeTask, max_episode_steps: SupportsIndex | None) -> int:
    if max_episode_steps is None:
        return task.max_steps
    return whole("max_episode_steps", max_episode_steps, 0, 2**31)


def _begin(batch: _core.NativeBatch, random: np.random.Generator, options: object) -> NDArray[Any]:
    if options:
        raise ValueError("Native environments take no reset options. Set `state` after the reset.")
    return batch.reset(int(random.integers(2**63)))


class NativeEnv(gymnasium.Env[Any, Any]):
    """One copy of a built-in task. A time limit of 0 means none."""

    def __init__(
        self, task: str, time_limit: SupportsIndex | None = None, render_mode: None = None
    ) -> None:
        if render_mode is not None:
            raise ValueError("Native environments do not render. Use gymnasium.make for that.")
        native = native_task(task)
        self.task_id = task
        self.observation_space = from_core(native.spaces.observation)
        self.action_space = from_core(native.spaces.action)
        self._batch = _core.NativeBatch(task, 1, _time_limit(native, time_limit), False, 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return _begin(self._batch, self.np_random, options)[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._batch.step(action)
        return observations[0], rewards.item(), terminated.item(), truncated.item(), info

    @property
    def state(self) -> NDArray[np.float64]:
        """The physical state, in the order that Gymnasium's twin uses. It can be set."""
        return self._batch.states.ravel()

    @state.setter
    def state(self, state: ArrayLike) -> None:
        self._batch.states = state


class NativeVectorEnv(VectorEnv[Any, Any, Any]):
    """Many copies of a built-in task. One that ends is reset by the next step."""

    def __init__(
        self,
        task: str,
        num_envs: SupportsIndex = 1,
        max_episode_steps: SupportsIndex | None = None,
        threads: SupportsIndex | None = None,
    ) -> None:
        native = native_task(task)
        self.task_id = task
        self.num_envs = whole("num_envs", num_envs, 1)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        limit = _time_limit(native, max_episode_steps)
        self._batch = _core.NativeBatch(task, self.num_envs, limit, True, as_threads(threads))
        self.single_observation_space = from_core(native.spaces.observation)
        self.single_action_space = from_core(native.spaces.action)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return _begin(self._batch, self.np_random, options), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        return self._batch.step(actions)

    @property
    def state(self) -> NDArray[np.float64]:
        """The physical states, one environment to a row. They can be set."""
        return self._batch.states

    @state.setter
    def state(self, states: ArrayLike) -> None:
        self._batch.states = states


def _spec(task: _core.NativeTask) -> dict[str, Any]:
    return {
        "id": task.id,
        "entry_point": f"{__name__}:_without_time_limit",
        "vector_entry_point": f"{__name__}:NativeVectorEnv",
        "max_episode_steps": task.max_steps or None,
        "kwargs": {"task": task.id},
    }


def _without_time_limit(task: str, render_mode: None = None) -> NativeEnv:
    """For gymnasium.make, which adds the limit as a wrapper that users may change."""
    return NativeEnv(task, 0, render_mode)


def make(env_id: str, *, max_episode_steps: SupportsIndex | None = None) -> NativeEnv:
    """A built-in task as a Gymnasium environment that is stepped in C++."""
    env = NativeEnv(env_id, max_episode_steps)
    limit = _time_limit(TASKS[env_id], max_episode_steps)
    env.spec = EnvSpec(**_spec(TASKS[env_id]))
    env.spec.max_episode_steps = limit or None
    return env


def make_vec(
    env_id: str,
    num_envs: SupportsIndex = 1,
    *,
    max_episode_steps: SupportsIndex | None = None,
    threads: SupportsIndex | None = None,
) -> NativeVectorEnv:
    """A built-in task as a Gymnasium vector environment, stepped across SIMD lanes and threads."""
    return NativeVectorEnv(env_id, num_envs, max_episode_steps, threads)


def register_tasks() -> None:
    for task in TASKS.values():
        if task.id.startswith("policysearch/") and task.id not in gymnasium.registry:
            gymnasium.register(**_spec(task))
