"""Turns whatever a user gives as `env` into a problem for the core."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

import gymnasium
from gymnasium.vector import VectorEnv

from . import _core
from ._arguments import suggestion, whole
from ._native import HasTask, is_in_file, is_native, make, native_task, system_in_file
from ._spaces import HasSpaces, codec, to_core_pair
from ._vector import VectorStepper
lazy from ._workers import Crew


class NativeProblem(HasSpaces):
    """An environment that the user described, and that the core steps."""

    def __init__(self, problem: _core.Problem) -> None:
        self._problem = problem
        self._spaces = problem.spaces


type Env = gymnasium.Env[Any, Any]
type Built = Env | VectorEnv[Any, Any, Any]
type EnvLike = str | Built | Callable[[], Built] | NativeProblem | Workers

# Who last stepped each environment that a user built, by the environment's id().
_last_users: weakref.WeakValueDictionary[int, Task] = weakref.WeakValueDictionary()


def imports_module(env_id: str) -> bool:
    """`module:Name` and `file.py:name` run code, so such an id is never taken from a file."""
    return ":" in env_id


def _require_registered(env_id: str) -> None:
    if not imports_module(env_id) and env_id not in gymnasium.registry:
        raise ValueError(
            f"There is no task '{env_id}'.{suggestion(env_id, gymnasium.registry)} Give a "
            "registered Gymnasium id, or 'module:Name-v0' to import the module that registers it."
        )


def make_by_id(env_id: str, **options: Any) -> Env:
    _require_registered(env_id)
    return gymnasium.make(env_id, **options)


class Workers:
    """An `env` whose copies are shared out among processes, by default one for each core.

    It is for Python environments that are slow to step, and gives the results that `env` gives.
    """

    def __init__(
        self, env: str | Callable[[], Env], processes: SupportsIndex | None = None
    ) -> None:
        if not (isinstance(env, str) or _is_factory(env)):
            raise TypeError(
                f"Workers make environments of their own, so they cannot use {env!r}. Give a "
                "Gymnasium id, or a function that makes an Env."
            )
        self.env = env
        cores = _core.available_cores()
        self.processes = cores if processes is None else whole("processes", processes, 1, 1024)


def portable(env: Any) -> Any:
    """The same task, for a process that has neither this one's files nor its registrations."""
    if is_in_file(env):
        return system_in_file(env)
    if not isinstance(env, str) or is_native(env) or imports_module(env):
        return env
    _require_registered(env)
    spec = gymnasium.spec(env)
    return functools.partial(gymnasium.make, spec)


def _is_factory(env: object) -> bool:
    return callable(env) and not isinstance(env, gymnasium.Env | VectorEnv)


@contextlib.contextmanager
def single_env(env: EnvLike, *, draws: bool = False) -> Iterator[Env]:
    """One Gymnasium environment, which is closed afterwards unless the user built it."""
    given: Any = env.env if isinstance(env, Workers) else env
    if isinstance(given, HasTask) or (isinstance(given, str) and is_native(given)):
        made: Any = make(given)
    elif isinstance(given, str):
        made = make_by_id(given)
        if draws and "rgb_array" in made.metadata.get("render_modes", ()):
            made.close()
            made = make_by_id(given, render_mode="rgb_array")
    else:
        made = given() if _is_factory(given) else given
    if not isinstance(made, gymnasium.Env):
        raise TypeError(
            f"This needs a single environment, not {made!r}. Give a Gymnasium id, a System, an "
            "instance of a subclass of gymnasium.Env, or a function that makes one."
        )
    with contextlib.nullcontext(made) if made is given else contextlib.closing(made):
        yield made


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
        if isinstance(env, Workers):
            return cls._in_workers(env)
        env_id = env if isinstance(env, str) else None
        if env_id is not None and is_native(env_id):
            return cls(native_task(env_id).problem(), env_id)
        if isinstance(env, str):
            env = functools.partial(make_by_id, env)
        factory: Any = env if _is_factory(env) else None
        first = env if factory is None else factory()
        if not isinstance(first, gymnasium.Env | VectorEnv):
            raise TypeError(
                "env must be a Gymnasium id, a gymnasium.Env, a VectorEnv, a function that makes "
                f"one, or a System, but {'is' if factory is None else 'made'} {first!r}."
            )
        source = Source(first, factory)
        limit = getattr(first.spec, "max_episode_steps", None) or 0
        if isinstance(first, VectorEnv):
            problem = _core.Problem.vector(source, first.num_envs, limit)
        else:
            problem = _core.Problem.serial(source, 1 if one_copy or not factory else None, limit)
        return cls(problem, env_id, None if factory else first.unwrapped)

    @classmethod
    def _in_workers(cls, workers: Workers) -> Task:
        env, local = workers.env, cls.of(workers.env)
        if isinstance(env, str) and is_native(env):
            return local  # threads serve it better
        if local.problem.fixed_count is not None:
            raise TypeError("Workers need a function that makes one Env, not a VectorEnv.")
        env = portable(env)
        hire = functools.partial(Crew, lambda: Task.of(env).problem, size=workers.processes)
        return cls(_core.remote_problem(local.problem, hire), local.env_id)

    def claim(self) -> bool:
        """Whether another agent or evaluation has used the environment since the last claim."""
        if self._shared is None or _last_users.get(id(self._shared)) is self:
            return False
        _last_users[id(self._shared)] = self
        return True
