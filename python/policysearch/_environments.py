"""Turns whatever a user gives as `env` into a problem for the core."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from . import _core
from ._arguments import suggestion
from ._native import is_native, native_task
from ._spaces import HasSpaces, codec, to_core_pair
from ._vector import VectorStepper


class NativeProblem(HasSpaces):
    """An environment that the user described, and that the core steps."""

    def __init__(self, problem: _core.Problem) -> None:
        self._problem = problem
        self._spaces = problem.spaces


type Env = gymnasium.Env[Any, Any]
type Built = Env | VectorEnv[Any, Any, Any]
type EnvLike = str | Built | Callable[[], Built] | NativeProblem

# Who last stepped each environment that a user built, by the environment's id().
_last_users: weakref.WeakValueDictionary[int, Task] = weakref.WeakValueDictionary()


def imports_module(env_id: str) -> bool:
    """`module:Name` and `file.py:name` run code, so such an id is never taken from a file."""
    return ":" in env_id


def make_by_id(env_id: str) -> Env:
    if not imports_module(env_id) and env_id not in gymnasium.registry:
        raise ValueError(
            f"There is no task '{env_id}'.{suggestion(env_id, gymnasium.registry)} Give a "
            "registered Gymnasium id, or 'module:Name-v0' to import the module that registers it."
        )
    return gymnasium.make(env_id)


def _close(envs: list[Env]) -> None:
    for env in envs:
        env.close()


class Source:
    """The Python environments of one problem, as the core asks for them."""

    def __init__(self, first: Built, factory: Callable[[], Built] | None) -> None:
        if isinstance(first, VectorEnv):
            spaces = to_core_pair(first.single_observation_space, first.single_action_space)
        else:
            spaces = to_core_pair(first.observation_space, first.action_space)
        self.observations = codec(spaces.observation)
        self.actions = codec(spaces.action)
        self._envs: list[Any] = [first]
        self._factory = factory
        if factory is not None:
            weakref.finalize(self, _close, self._envs)

    def make(self, count: int) -> list[Env]:
        first = self._envs[0]
        while self._factory is not None and len(self._envs) < count:
            env = self._factory()
            if env.unwrapped is first.unwrapped:
                self._envs.clear()  # it is the user's, and not ours to close
                raise ValueError(
                    "The function gave the same environment twice. Make a new one in each call, or "
                    "give the environment itself."
                )
            self._envs.append(env)
            if (env.observation_space, env.action_space) != (
                first.observation_space,
                first.action_space,
            ):
                raise ValueError("The function made environments with different spaces.")
        return self._envs[:count]

    def make_stepper(self) -> VectorStepper:
        return VectorStepper(self._envs[0], self.observations)


class Task:
    """A problem, with the id that names it if there is one."""

    def __init__(self, problem: _core.Problem, env_id: str | None = None, shared: object = None):
        self.problem = problem
        self.env_id = env_id
        self._shared = shared

    @classmethod
    def of(cls, env: EnvLike, *, one_copy: bool = False) -> Task:
        """`one_copy` is for work that gains nothing from more Python environments than one."""
        if isinstance(env, NativeProblem):
            return cls(_core.Problem(env._problem))
        env_id = env if isinstance(env, str) else None
        if env_id is not None and is_native(env_id):
            return cls(native_task(env_id).problem(), env_id)
        if isinstance(env, str):
            env = functools.partial(make_by_id, env)
        factory = env if callable(env) and not isinstance(env, gymnasium.Env | VectorEnv) else None
        first = env if factory is None else factory()
        if not isinstance(first, gymnasium.Env | VectorEnv):
            raise TypeError(
                "env must be a Gymnasium id, a gymnasium.Env, a VectorEnv, a function that makes one, or a "
                f"System, but {'is' if factory is None else 'made'} {first!r}."
            )
        source = Source(first, factory)
        limit = getattr(first.spec, "max_episode_steps", None) or 0
        if isinstance(first, VectorEnv):
            problem = _core.Problem.vector(source, first.num_envs, limit)
        else:
            problem = _core.Problem.serial(source, 1 if one_copy or not factory else None, limit)
        return cls(problem, env_id, None if factory else first.unwrapped)

    def claim(self) -> bool:
        """Whether another agent or evaluation has used the environment since the last claim."""
        if self._shared is None or _last_users.get(id(self._shared)) is self:
            return False
        _last_users[id(self._shared)] = self
        return True
