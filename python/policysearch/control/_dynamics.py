"""Discrete-time dynamics, x' = f(x, u)."""

from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arguments import optional_count
from .._arrays import Doubles, numbers, shaped, system
from .._environments import EnvLike, NativeProblem
from .._mujoco import TWINS
from .._native import TASKS, NativeEnv, NativeVectorEnv, native_task

type PointFunction = Callable[[Doubles, Doubles], Any]


def require_function(name: str, value: object, *, optional: bool = True) -> None:
    if not callable(value) and not (optional and value is None):
        raise TypeError(f"{name} must be a function, but is {value!r}.")


class Dynamics:
    """Dynamics from a function `step(x, u)` that returns the next state.

    `jacobians(x, u)` returns its derivatives by x and by u; by default they are central
    differences. `controls` is the size of u, for when nothing else tells it.
    """

    states: int | None = None
    controls: int | None
    _fixed: _core.Dynamics | None = None

    def __init__(
        self,
        step: PointFunction,
        jacobians: PointFunction | None = None,
        *,
        controls: SupportsIndex | None = None,
    ) -> None:
        require_function("The dynamics", step, optional=False)
        require_function("jacobians", jacobians)
        self._functions = step, jacobians
        self.controls = optional_count("controls", controls)

    def _adopt(self, core: _core.Dynamics) -> None:
        self._fixed = core
        self.states, self.controls = core.sizes

    def _sized(self, states: int, controls: int) -> _core.Dynamics:
        return self._fixed or _core.Dynamics.python(states, controls, self._functions)

    def __call__(self, x: ArrayLike, u: ArrayLike) -> Doubles:
        return self._sized(np.size(x), np.size(u)).step(x, u)[0]  # type: ignore[no-any-return]

    def linearize(self, x: ArrayLike, u: ArrayLike) -> tuple[Doubles, Doubles]:
        """A and B, the derivatives of the next state by x and by u."""
        jacobian = self._sized(np.size(x), np.size(u)).jacobian(x, u, False)
        return jacobian[:, : len(jacobian)], jacobian[:, len(jacobian) :]


class Linear(Dynamics):
    """x' = A x + B u + offset."""

    def __init__(self, A: ArrayLike, B: ArrayLike, offset: ArrayLike = 0) -> None:
        a, b = system(A, B, 2)
        drift = shaped("offset", numbers("offset", offset, 1), (len(a),))
        self._adopt(_core.Dynamics.linear(a, b, drift))


class TaskDynamics(Dynamics):
    """An environment's physics, with no noise and unclipped controls."""

    def __init__(self, physics: _core.Physics, env_id: str | None) -> None:
        self._adopt(physics)
        self._physics = physics
        self.env_id = env_id

    @property
    def limits(self) -> tuple[Doubles, Doubles]:
        """The bounds of the action space."""
        actions = self._physics.spaces.action
        return np.array(actions.low), np.array(actions.high)


type DynamicsLike = Dynamics | PointFunction | EnvLike


def dynamics(env: EnvLike) -> TaskDynamics:
    """The dynamics of a built-in task or a System, on the state of `ps.make(env).state`."""
    inner = getattr(env, "unwrapped", env)
    task = inner.task if isinstance(inner, NativeEnv | NativeVectorEnv) else env
    env_id = task if isinstance(task, str) else None
    problem = _core.Problem() if env_id is None else native_task(env_id).problem()
    physics = (task._problem if isinstance(task, NativeProblem) else problem).physics
    if physics is None:
        known = [*(name for name, each in TASKS.items() if each.problem().physics), *TWINS]
        raise ValueError(
            f"{env_id or env} has no dynamics to plan with. Give a function f(x, u), a System with "
            f"continuous spaces, or the id of one of these: {', '.join(known)}."
        )
    return TaskDynamics(physics, env_id)


def as_dynamics(given: DynamicsLike) -> Dynamics:
    if isinstance(given, Dynamics):
        return given
    return Dynamics(given) if callable(given) else dynamics(given)  # type: ignore[arg-type]
