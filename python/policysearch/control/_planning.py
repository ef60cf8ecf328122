"""DDP, and model predictive control."""

from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.figure import Figure

from .. import _core
from .._arguments import whole
from .._arrays import Doubles, numbers, shaped
from .._files import PathLike
from .._policy import Policy
from ._costs import Cost, CostLike, Quadratic, as_cost, reward_cost
from ._dynamics import Dynamics, DynamicsLike, TaskDynamics, as_dynamics
lazy from .. import _html
lazy from .._pictures import draw_traces

type Limits = tuple[ArrayLike, ArrayLike]
_STOP_REASONS = (
    "converged",
    "iteration limit: it was still improving",
    "no descent: no step lowers the cost; check the derivatives, and that the problem is smooth",
    "not finite: the dynamics, the cost or a derivative gave NaN or infinity",
)


class Plan:
    """A trajectory with feedback: u = controls[t] + gains[t] @ (x - states[t])."""

    def __init__(self, core: _core.Plan, planner: _core.Planner, model: Dynamics) -> None:
        self._core, self._planner, self._model = core, planner, model

    @property
    def cost(self) -> float:
        return self._core.cost

    @property
    def iterations(self) -> int:
        return self._core.iterations

    @property
    def model_steps(self) -> int:
        """Steps of the dynamics that were rolled out or linearised."""
        return self._core.model_steps

    @property
    def converged(self) -> bool:
        return self._core.stop == 0

    @property
    def stop_reason(self) -> str:
        return _STOP_REASONS[self._core.stop]

    @cached_property
    def states(self) -> Doubles:
        """(horizon + 1, states)"""
        return self._core.states()

    @cached_property
    def controls(self) -> Doubles:
        """(horizon, controls), always within the limits."""
        return self._core.controls()

    @cached_property
    def gains(self) -> Doubles:
        """(horizon, controls, states). A control that is held at a limit has none."""
        return self._core.gains().reshape(*self.controls.shape, -1)

    def to_policy(self, temperature: float = 1.0) -> Policy:
        """A time-varying linear-Gaussian policy, with the variances of temperature · Q_uu⁻¹.

        For an environment's dynamics it takes that environment's observations; otherwise states.
        """
        env_id = self._model.env_id if isinstance(self._model, TaskDynamics) else None
        return Policy._of(self._planner.policy(self._core, temperature), env_id)

    def plot(self, path: PathLike | None = None) -> Figure:
        """Up to 12 states and 12 controls against time."""
        return draw_traces([{"state": self.states, "control": self.controls}], path)

    def _repr_html_(self) -> str:
        facts = {
            "Cost": f"{self.cost:.10g}",
            "Iterations": self.iterations,
            "Stop": self.stop_reason,
        }
        return _html.facts(facts) + _html.picture(self.plot(), "States and controls")

    def __repr__(self) -> str:
        return (
            f"<Plan: cost {self.cost:.10g} after {self.iterations} iterations; {self.stop_reason}>"
        )


def _problem(dynamics: DynamicsLike, cost: CostLike | None) -> tuple[Dynamics, Cost]:
    model = as_dynamics(dynamics)
    if cost is not None:
        return model, as_cost(cost)
    if isinstance(model, TaskDynamics):
        return model, reward_cost(model)
    raise TypeError("These dynamics have no reward. Give a cost, such as Quadratic(Q, R).")


def _bounds(limits: Limits | None) -> list[list[float]]:
    """Each list has one number, or one for each control."""
    if limits is None:
        return [[], []]
    if not isinstance(limits, tuple | list | np.ndarray) or len(limits) != 2:
        raise ValueError(f"limits must be (low, high), but is {limits!r}.")
    bounds = [
        [side] if type(side) is float else numbers("A limit", side, 1).ravel().tolist()
        for side in limits
    ]
    if not all(bounds):
        raise ValueError("Each limit must be one number, or one for each control.")
    return bounds


def _count_controls(
    model: Dynamics, cost: Cost, limits: Limits | None, guess: Doubles | None
) -> int:
    count = model.controls or cost.controls
    if count is None and guess is not None:
        count = guess.shape[-1] if guess.ndim > 1 else 1
    if count is None and limits is not None and any(np.ndim(side) for side in limits):
        count = max(map(len, _bounds(limits)))
    if count is None:
        raise ValueError("Nothing says how many controls there are. Give Dynamics(f, controls=m).")
    return count


def _spread(bounds: list[list[float]], controls: int) -> list[list[float]]:
    return [side * controls if len(side) == 1 else side for side in bounds]


def _guess(controls: ArrayLike | None) -> Doubles | None:
    if controls is None:
        return None
    guess = numbers("controls", controls, 3)
    if guess.size == 0 or guess.ndim == 0:
        raise ValueError("controls must have a row for each step.")
    return guess[:, None] if guess.ndim == 1 else guess


def ddp(
    dynamics: DynamicsLike,
    cost: CostLike | None,
    x0: ArrayLike,
    horizon: SupportsIndex | None = None,
    limits: Limits | None = None,
    controls: ArrayLike | None = None,
    *,
    iterations: SupportsIndex = 1000,
    tolerance: float = 1e-10,
) -> Any:
    """A locally optimal Plan from `x0`; or, for a row of `x0` for each start, a list of them.

    Args:
        dynamics: A Dynamics, a function f(x, u), or a built-in task.
        cost: A Cost, a function l(x, u), or None for minus the task's reward.
        x0: The first state.
        horizon: The number of controls. By default that of `controls`, or else 100.
        limits: (low, high), each one number or one for each control. There are none by default.
        controls: A first guess, (horizon, controls), or one for each start. By default zeros.
        iterations: The most steps of improvement.
        tolerance: It has converged when a step would gain no more than this share of the cost.
    """
    model, objective = _problem(dynamics, cost)
    starts, bounds, guess = numbers("x0", x0, 2), _bounds(limits), _guess(controls)
    if horizon is None:
        horizon = 100 if guess is None else guess.shape[-2]
    steps = whole("horizon", horizon, 1)
    n = model.states or (starts.shape[-1] if starts.ndim else 1)
    m = _count_controls(model, objective, limits, guess)
    if guess is not None and guess.ndim == 3 and guess.shape[:2] != (*starts.shape[:-1], steps):
        raise ValueError(f"controls must have {steps} rows for each start, but has {guess.shape}.")
    low, high = _spread(bounds, m)
    most = whole("iterations", iterations, 0)
    planner = _core.Planner(
        model._sized(n, m), objective._sized(n, m), steps, low, high, most, tolerance
    )
    plans = planner.solve(starts, guess)
    if starts.ndim < 2:
        return Plan(plans[0], planner, model)
    return [Plan(plan, planner, model) for plan in plans]


class MPC:
    """Call it with each state to get a control. It improves its latest plan by `iterations` steps.

    The other arguments are those of `ddp`.
    """

    def __init__(
        self,
        dynamics: DynamicsLike,
        cost: CostLike | None,
        horizon: SupportsIndex = 30,
        limits: Limits | None = None,
        iterations: SupportsIndex = 1,
    ) -> None:
        self._model, self._cost = _problem(dynamics, cost)
        self._controls = _count_controls(self._model, self._cost, limits, None)
        low, high = _spread(_bounds(limits), self._controls)
        self._settings = whole("horizon", horizon, 1), low, high, whole("iterations", iterations, 1)
        self._core: _core.Mpc | None = None
        self._guess: Doubles | None = None
        if states := self._model.states or self._cost.states:
            self._start(states)

    def _start(self, states: int) -> _core.Mpc:
        sizes = states, self._controls
        # A goal moves in a copy, so that the user's cost and other controllers keep theirs.
        self._own = self._cost._copy(*sizes) if isinstance(self._cost, Quadratic) else None
        cost = self._own or self._cost._sized(*sizes)
        self._planner = _core.Planner(self._model._sized(*sizes), cost, *self._settings, 1e-10)
        core = _core.Mpc(self._planner)
        core.reset(self._guess)
        self._core, self._states = core, states
        return core

    def __call__(self, x: ArrayLike, goal: ArrayLike | None = None) -> Doubles:
        """`goal` replaces a Quadratic's from now on: a state, or a path from this step on."""
        core = self._core or self._start(np.size(x))
        if goal is not None:
            if self._own is None:
                raise TypeError("Only a Quadratic has a goal. Let your cost function read its own.")
            core.set_goal(self._own, shaped("goal", numbers("goal", goal, 2), (self._states,)))
        return core.control(x)

    def reset(self, controls: ArrayLike | None = None) -> None:
        """Forgets the plan. The next starts from this guess, or from zeros."""
        guess = _guess(controls)
        if self._core is not None:
            self._core.reset(guess)
        self._guess = guess

    @property
    def plan(self) -> Plan:
        """A copy of the plan behind the latest control."""
        core = None if self._core is None else self._core.plan()
        if core is None or core.model_steps == 0:
            raise RuntimeError("There is no plan yet. Call the controller with a state first.")
        return Plan(core, self._planner, self._model)
