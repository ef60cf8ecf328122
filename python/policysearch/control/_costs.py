"""Costs: a running part l(x, u) at each step, and a terminal part l(x) on the last state."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Doubles, numbers, shaped, weights
from .._environments import EnvLike
from ._dynamics import PointFunction, TaskDynamics, dynamics, require_function

type StateFunction = Callable[[Doubles], Any]


class Cost:
    """Any smooth cost, from the functions `running(x, u)` and `terminal(x)`.

    `derivatives(x, u)` returns (l_x, l_u, l_xx, l_uu, l_ux), and `terminal_derivatives(x)` returns
    (l_x, l_xx). By default they are central differences.
    """

    states: int | None = None
    controls: int | None = None

    def __init__(
        self,
        running: PointFunction,
        terminal: StateFunction | None = None,
        *,
        derivatives: PointFunction | None = None,
        terminal_derivatives: StateFunction | None = None,
    ) -> None:
        require_function("The running cost", running, optional=False)
        require_function("terminal", terminal)
        require_function("derivatives", derivatives)
        require_function("terminal_derivatives", terminal_derivatives)
        self._stages = (running, derivatives), (terminal, terminal and terminal_derivatives)

    def _sized(self, states: int, controls: int) -> _core.Cost:
        return _core.Cost.python(states, controls, *self._stages, isinstance(self, Residual))

    def __call__(self, x: ArrayLike, u: ArrayLike | None = None) -> float:
        """The running cost of the first step; or, with no `u`, the terminal cost."""
        controls = (self.controls or 1) if u is None else np.size(u)
        return self._sized(np.size(x), controls).value(x, u, 2**62 if u is None else 0)


class Residual(Cost):
    """‖r‖² / 2, where `running(x, u)` and `terminal(x)` return vectors r.

    It needs only first derivatives, and its Hessian is never indefinite. `derivatives(x, u)`
    returns the Jacobians of r by x and by u, and `terminal_derivatives(x)` the one by x.
    """


class Quadratic(Cost):
    """(x'Qx + u'Ru) / 2 at each step and x' terminal x / 2 at the end, measured from the goals.

    A weight is a matrix, its diagonal, or one number. `goal` is a state, or a row for each step of
    a path, whose last holds from there on.
    """

    def __init__(
        self,
        Q: ArrayLike,
        R: ArrayLike,
        terminal: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        control_goal: ArrayLike | None = None,
    ) -> None:
        given = {"Q": Q, "R": R, "terminal": terminal, "goal": goal, "control_goal": control_goal}
        self._arrays = arrays = {
            name: numbers(name, 0 if value is None else value, 1 if name == "control_goal" else 2)
            for name, value in given.items()
        }
        self.states, self.controls = (
            next((arrays[name].shape[-1] for name in names if arrays[name].ndim), None)
            for names in (("Q", "terminal", "goal"), ("R", "control_goal"))
        )
        self._built: dict[tuple[int, int], _core.Cost] = {}
        self._sized(self.states or 1, self.controls or 1)

    def _copy(self, states: int, controls: int) -> _core.QuadraticCost:
        arrays = self._arrays
        return _core.QuadraticCost(
            weights("Q", arrays["Q"], states),
            weights("R", arrays["R"], controls),
            weights("terminal", arrays["terminal"], states),
            shaped("goal", arrays["goal"], (states,)),
            shaped("control_goal", arrays["control_goal"], (controls,)),
        )

    def _sized(self, states: int, controls: int) -> _core.Cost:
        if (states, controls) not in self._built:
            self._built[states, controls] = self._copy(states, controls)
        return self._built[states, controls]


class _RewardCost(Cost):
    def __init__(self, model: TaskDynamics) -> None:
        self.states, self.controls = model.states, model.controls
        self._core = model._physics.cost

    def _sized(self, states: int, controls: int) -> _core.Cost:
        return self._core


def reward_cost(env: EnvLike | TaskDynamics) -> Cost:
    """Minus the reward of a built-in task or a System. It has no terminal part."""
    return _RewardCost(env if isinstance(env, TaskDynamics) else dynamics(env))


type CostLike = Cost | PointFunction


def as_cost(given: CostLike) -> Cost:
    return given if isinstance(given, Cost) else Cost(given)
