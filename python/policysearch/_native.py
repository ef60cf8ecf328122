"""Tasks that the core steps: finding them by name, and as Gymnasium environments."""

import functools
from pathlib import Path
from typing import Any, Self, SupportsIndex, TypeGuard
lazy import runpy

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import as_threads, suggestion, whole
from ._mujoco import TWINS, twin_task
from ._spaces import Space, from_core

TASKS = {task.id: task for task in _core.native_tasks()}


class HasTask:
    """A System."""

    _task: _core.NativeTask

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and Gymnasium copies what it makes environments from


def is_in_file(env: object) -> TypeGuard[str]:
    return isinstance(env, str) and ".py:" in env


def is_native(env_id: str) -> bool:
    return env_id in TASKS or env_id in TWINS or is_in_file(env_id)


@functools.cache
def system_in_file(env_id: str) -> HasTask:
    """Runs the file of `file.py:name`, as a module and not as a script."""
    file, _, name = env_id.rpartition(":")
    if not Path(file).is_file():
        raise FileNotFoundError(f"There is no file '{file}'. Give a System as file.py:name.")
    systems = {key: each for key, each in runpy.run_path(file).items() if isinstance(each, HasTask)}
    if name not in systems:
        raise ValueError(
            f"{file} has no System named '{name}' at its top level. It has "
            f"{', '.join(systems) or 'none'}."
        )
    return systems[name]


def native_task(env: str | HasTask) -> _core.NativeTask:
    if isinstance(env, HasTask):
        return env._task
    if not (isinstance(env, str) and is_native(env)):
        known = [*TASKS, *TWINS]
        raise ValueError(
            f"There is no native task {env!r}.{suggestion(str(env), known)} The native tasks "
            f"are {', '.join(known)}; gymnasium.make makes others."
        )
    if env in TWINS:
        return twin_task(env)
    return TASKS[env] if env in TASKS else system_in_file(env)._task


def _typed(observations: NDArray[Any], space: Space) -> NDArray[Any]:
    """The core's rows, in the space's own shape and type."""
    if observations.dtype == space.dtype and observations.shape[1:] == space.shape:
        return observations
    return observations.astype(space.dtype).reshape(-1, *space.shape or ())


def _time_limit(task: _core.NativeTask, max_episode_steps: SupportsIndex | None) -> int:
    if max_episode_steps is None:
        return task.max_steps
    return whole("max_episode_steps", max_episode_steps, 0, 2**31)


def _begin(batch: _core.NativeBatch, random: np.random.Generator, options: object) -> NDArray[Any]:
    if options:
        raise ValueError("Native environments take no reset options. Set `state` after the reset.")
    return batch.reset(int(random.integers(2**63)))


class NativeEnv(gymnasium.Env[Any, Any]):
    """One copy of a native task. A time limit of 0 means none."""

    def __init__(
        self, task: str | HasTask, time_limit: SupportsIndex | None = None, render_mode: None = None
    ) -> None:
        if render_mode is not None:
            raise ValueError("Native environments do not render. Use gymnasium.make for that.")
        native = native_task(task)
        self.task = task
        self.observation_space = from_core(native.spaces.observation)
        self.action_space = from_core(native.spaces.action)
        self._batch = _core.NativeBatch(native, 1, _time_limit(native, time_limit), False, 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return _typed(_begin(self._batch, self.np_random, options), self.observation_space)[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._batch.step(action)
        observation = _typed(observations, self.observation_space)[0]
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    @property
    def state(self) -> NDArray[np.float64]:
        """The physical state, in the order that Gymnasium's twin uses. It can be set."""
        return self._batch.states.ravel()

    @state.setter
    def state(self, state: ArrayLike) -> None:
        self._batch.states = state


class NativeVectorEnv(VectorEnv[Any, Any, Any]):
    """Many copies of a native task. One that ends is reset by the next step."""

    def __init__(
        self,
        task: str | HasTask,
        num_envs: SupportsIndex = 1,
        max_episode_steps: SupportsIndex | None = None,
        threads: SupportsIndex | None = None,
    ) -> None:
        native = native_task(task)
        self.task = task
        self.num_envs = whole("num_envs", num_envs, 1)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        limit = _time_limit(native, max_episode_steps)
        self._batch = _core.NativeBatch(native, self.num_envs, limit, True, as_threads(threads))
        self.single_observation_space = from_core(native.spaces.observation)
        self.single_action_space = from_core(native.spaces.action)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        first = _begin(self._batch, self.np_random, options)
        return _typed(first, self.single_observation_space), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._batch.step(actions)
        observations = _typed(observations, self.single_observation_space)
        return observations, rewards, terminated, truncated, info

    @property
    def observations(self) -> NDArray[Any]:
        """Those of the present states."""
        return _typed(self._batch.observations(), self.single_observation_space)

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


def make(task: str | HasTask, *, max_episode_steps: SupportsIndex | None = None) -> NativeEnv:
    """A built-in task or a System as a Gymnasium environment that is stepped in C++."""
    native = native_task(task)
    env = NativeEnv(task, max_episode_steps)
    name = native.id if task == native.id else "System-v0"
    own: dict[str, Any] = {"id": name, "kwargs": {"task": task}}
    env.spec = EnvSpec(**_spec(native) | own)
    env.spec.max_episode_steps = _time_limit(native, max_episode_steps) or None
    return env


def make_vec(
    task: str | HasTask,
    num_envs: SupportsIndex = 1,
    *,
    max_episode_steps: SupportsIndex | None = None,
    threads: SupportsIndex | None = None,
) -> NativeVectorEnv:
    """The same as a vector environment, stepped across SIMD lanes and threads."""
    return NativeVectorEnv(task, num_envs, max_episode_steps, threads)


def register_tasks() -> None:
    for task in TASKS.values():
        if task.id.startswith("policysearch/") and task.id not in gymnasium.registry:
            gymnasium.register(**_spec(task))
