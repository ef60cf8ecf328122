import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear, minimize

import policysearch as ps
from policysearch.control import MPC, Cost, Dynamics, Linear, Quadratic, Residual, ddp
from support import Scripted, box, linear_problem, positive_definite

UNICYCLE, START = "policysearch/Unicycle-v0", [-1, -1, 1]
PARKING = Quadratic(100, 1, terminal=100)
INTEGRATOR = Linear([[1, 0.1], [0, 1]], [0, 0.1])


def unicycle(x, u):
    return x + 0.1 * np.array([u[0] * np.cos(x[2]), u[0] * np.sin(x[2]), u[1]])


def unicycle_jacobians(x, u):
    along, across = 0.1 * np.cos(x[2]), 0.1 * np.sin(x[2])
    a = [[1, 0, -u[0] * across], [0, 1, u[0] * along], [0, 0, 1]]
    return a, [[along, 0], [across, 0], [0, 0.1]]


def total_cost(model, cost, x, controls):
    total = 0
    for u in controls:
        total, x = total + cost(x, u), model(x, u)
    return total + cost(x)


@pytest.mark.parametrize("guessed", [False, True])
@pytest.mark.parametrize(
    ("sizes", "free", "limited"),
    [
        (None, 250.0393199732, 892.4861781518),
        ((4, 1), 20.2130553498, 20.9157940595),
        ((12, 4), 55.9138431905, 55.9206768674),
        ((36, 12), 172.9589397768, 173.7663144076),
    ],
)
def test_known_optima(sizes, free, limited, guessed):
    model, cost, x0, limit = ps.control.dynamics(UNICYCLE), PARKING, START, 1
    if sizes:
        model, cost = Linear(*linear_problem(*sizes)), Quadratic(1, 0.1, terminal=1)
        x0, limit = np.ones(sizes[0]), 0.5
    guess = np.zeros((100, model.controls)) if guessed else None
    for limits, optimum in ((None, free), ((-limit, limit), limited)):
        plan = ddp(model, cost, x0, horizon=100, limits=limits, controls=guess)
        assert plan.converged
        assert plan.cost == pytest.approx(optimum, rel=1e-8)
        assert total_cost(model, cost, x0, plan.controls) == pytest.approx(plan.cost, rel=1e-12)
    assert np.abs(plan.controls).max() == limit
    assert not plan.gains[np.abs(plan.controls) == limit].any()


def parking_derivatives(x, u):
    return 100 * x, u, 100 * np.eye(3), np.eye(2), np.zeros((2, 3))


def parking_jacobians(x, u):
    return 10 * np.eye(5, 3), np.eye(5, 2, -3)


COSTS = [
    Cost(lambda x, u: 50 * x @ x + u @ u / 2, lambda x: 50 * x @ x),
    Cost(
        PARKING,
        PARKING,
        derivatives=parking_derivatives,
        terminal_derivatives=lambda x: (100 * x, 100 * np.eye(3)),
    ),
    Residual(lambda x, u: np.r_[10 * x, u], lambda x: 10 * x),
    Residual(
        lambda x, u: np.r_[10 * x, u],
        lambda x: 10 * x,
        derivatives=parking_jacobians,
        terminal_derivatives=lambda x: 10 * np.eye(3),
    ),
]


@pytest.mark.parametrize(
    ("model", "cost"),
    [
        (Dynamics(unicycle, controls=2), PARKING),
        (unicycle, Quadratic(100, np.eye(2), terminal=100)),
        (Dynamics(unicycle, unicycle_jacobians, controls=2), PARKING),
        *((UNICYCLE, cost) for cost in COSTS),
    ],
)
def test_every_way_to_write_a_problem_gives_the_same_plan(model, cost):
    plan, expected = ddp(model, cost, START), ddp(UNICYCLE, PARKING, START)
    assert plan.converged
    assert plan.cost == pytest.approx(250.0393199732, rel=1e-8)
    np.testing.assert_allclose(plan.gains, expected.gains, atol=2e-3)


@given(st.integers(1, 10), st.integers(1, 9), st.integers(1, 12), st.integers(0, 999))
def test_limited_linear_problems_agree_with_bounded_least_squares(n, m, horizon, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(n, n)) / np.sqrt(n), random.normal(size=(n, m))
    offset, x0, goal = random.normal(size=(3, n))
    q, r = positive_definite(random, n), positive_definite(random, m)
    low, high = np.sort(random.normal(0, 0.5, (2, m)), axis=0)
    # Each state is an affine function of all the controls.
    state, rows = np.c_[np.zeros((n, horizon * m)), x0], []
    for t in range(horizon + 1):
        rows.append(np.linalg.cholesky(q).T @ np.c_[state[:, :-1], state[:, -1] - goal])
        control = np.eye(m, horizon * m + 1, t * m) * (t < horizon)
        rows.append(np.linalg.cholesky(r).T @ control)
        state = a @ state + b @ control
        state[:, -1] += offset
    rows = np.vstack(rows)
    bounds = np.tile(low, horizon), np.tile(high, horizon)
    expected = lsq_linear(rows[:, :-1], -rows[:, -1], bounds, "bvls", 1e-14, max_iter=9999)
    problem = Linear(a, b, offset), Quadratic(q, r, q, goal), x0, horizon
    plan = ddp(*problem, limits=(low, high))
    assert plan.converged
    assert plan.cost == pytest.approx(expected.cost, rel=1e-7)
    assert ddp(*problem).cost == pytest.approx(
        lsq_linear(rows[:, :-1], -rows[:, -1]).cost, rel=1e-9
    )


def test_gains_are_those_of_lqr_even_if_a_guess_would_overflow():
    a, b = [[3, 1], [0, 2]], [0, 1]
    plan = ddp(Linear(a, b), Quadratic(1, 1, terminal=1), [1, 2], 5000)
    regulator = ps.control.lqr(a, b, 1, 1, 5000, terminal=1)
    np.testing.assert_allclose(plan.gains, -regulator.gain)
    assert plan.cost == pytest.approx([1, 2] @ regulator.cost_to_go[0] @ [1, 2] / 2)


@pytest.mark.parametrize("limits", [None, (-0.4, 0.6)])
def test_an_indefinite_problem_with_a_guess_outside_its_limits_reaches_a_stationary_point(limits):
    cost = Cost(lambda x, u: (u @ u - 0.5) ** 2 + np.cos(3 * x[0]) + 0.1 * x @ x)
    guess = np.resize([0.05, -0.1, 9], (12, 1))
    plan = ddp(INTEGRATOR, cost, [0.1, 0], limits=limits, controls=guess)
    assert plan.converged
    polished = minimize(
        lambda u: total_cost(INTEGRATOR, cost, [0.1, 0], u[:, None]),
        plan.controls.ravel(),
        method="L-BFGS-B",
        bounds=limits and [limits] * 12,
    )
    assert polished.fun == pytest.approx(plan.cost, rel=1e-7)
    assert limits is None or (plan.controls.min() >= -0.4 and plan.controls.max() <= 0.6)


def test_a_large_problem_has_the_cost_of_its_riccati_recursion():
    """Its sums are long enough to be taken in stretches."""
    (a, b), start, to_go = linear_problem(130, 101), np.ones(130), np.eye(130)
    for _ in range(5):
        gain = np.linalg.solve(np.eye(101) + b.T @ to_go @ b, b.T @ to_go @ a)
        to_go = np.eye(130) + a.T @ to_go @ (a - b @ gain)
    problem = ps.control.Linear(a, b), ps.control.Quadratic(1, 1, terminal=1)
    plan = ps.control.ddp(*problem, start, horizon=5)
    assert plan.cost == pytest.approx(start @ to_go @ start / 2, rel=1e-9)
    np.testing.assert_allclose(abs(plan.gains[0]), abs(gain), atol=1e-7)


def test_a_least_cost_of_zero_converges():
    plan = ddp(Dynamics(unicycle, controls=2), Quadratic(0, 0, terminal=1), START, 20)
    assert plan.converged
    assert plan.cost < 1e-20


def test_a_batch_of_starts_gives_the_plans_of_each():
    starts = np.random.default_rng(0).normal(size=(5, 3))
    plans = ddp(UNICYCLE, PARKING, starts, 900, iterations=4)
    for start, plan in zip(starts, plans, strict=True):
        np.testing.assert_array_equal(
            plan.controls, ddp(UNICYCLE, PARKING, start, 900, iterations=4).controls
        )
    guesses = [plan.controls for plan in plans]
    again = ddp(UNICYCLE, PARKING, starts, controls=guesses, iterations=0)
    assert [plan.cost for plan in again] == [plan.cost for plan in plans]


@pytest.mark.parametrize(
    ("model", "cost", "reason"),
    [
        (lambda x, u: x * np.nan, Quadratic(1, [1]), "not finite"),
        (INTEGRATOR, lambda x, u: np.inf, "not finite"),
        (
            Dynamics(INTEGRATOR, lambda x, u: (np.eye(2), [0, np.nan])),
            Quadratic(1, [1]),
            "not finite",
        ),
        (
            Dynamics(INTEGRATOR, lambda x, u: (np.eye(2), [0, -0.1])),
            Quadratic(1, [1]),
            "no descent",
        ),
        (Linear(np.diag([9, 1]), [0, 1]), Quadratic(1, 1), "not finite"),
        (INTEGRATOR, Quadratic(1, -1), "iteration limit|no descent"),
        (
            lambda x, u: x + u if u > -0.1 else x * np.nan,
            Quadratic(1, [1]),
            "not finite|no descent",
        ),
    ],
)
def test_a_failure_is_never_marked_as_converged(model, cost, reason):
    plan = ddp(model, cost, [1, 1], 200, iterations=40)
    assert not plan.converged
    assert plan.stop_reason.startswith(tuple(reason.split("|")))
    assert np.isfinite(plan.controls).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x0": [1, 2, 3]}, "must have 2 numbers, but has 3"),
        ({"x0": [1, np.nan]}, "must be finite"),
        ({"limits": (1, -1)}, r"control 0 are \(1, -1\)"),
        ({"limits": (np.nan, 1)}, "nothing satisfies"),
        ({"limits": ([0, 0], [1, 1])}, "each of the 1 controls"),
        ({"limits": 1}, r"must be \(low, high\)"),
        ({"cost": Quadratic(np.eye(3), 1)}, r"Q must have shape \(2, 2\)"),
        ({"cost": None}, "Give a cost"),
        ({"cost": 3}, "must be a function"),
        ({"cost": lambda x, u: x}, r"cost must have shape \(1,\), but has \(2,\)"),
        ({"cost": ps.control.reward_cost(UNICYCLE)}, "but the cost has 3 and 2"),
        ({"controls": np.zeros((9, 1))}, r"controls must have shape \(5, 1\)"),
        ({"controls": np.zeros((2, 5, 1))}, "for each start"),
        ({"horizon": 0}, "at least 1"),
        ({"horizon": 10**14}, "Shorten the horizon"),
        ({"dynamics": unicycle}, "how many controls"),
        ({"dynamics": Dynamics(lambda x, u: u, controls=1)}, r"next state.*shape \(2,\)"),
        ({"dynamics": Dynamics(INTEGRATOR, INTEGRATOR, controls=1)}, "the two Jacobians"),
        ({"dynamics": "CartPole-v1"}, "no dynamics to plan with.*Pendulum-v1"),
        ({"dynamics": Scripted()}, "no dynamics to plan with"),
    ],
)
def test_bad_input_is_explained(change, message):
    arguments = {"dynamics": INTEGRATOR, "cost": Quadratic(1, 1), "x0": [1, 1], "horizon": 5}
    with pytest.raises((ValueError, TypeError), match=message):
        ddp(**arguments | change)


def test_the_users_exception_comes_back():
    with pytest.raises(ZeroDivisionError):
        ddp(lambda x, u: x + 1 / int(u[0] == 0), Quadratic(1, [1]), np.ones((3, 2)))


def test_a_plan_runs_as_a_policy_on_observations(tmp_path):
    env = ps.make("Pendulum-v1")
    env.reset(seed=0)
    env.state = [0.3, 0.2]
    plan = ddp(env, None, env.state, 200, limits=(-2, 2))
    plan.to_policy().save(tmp_path / "plan")
    policy = ps.load(tmp_path / "plan")
    assert (policy.kind, policy.env_id) == ("plan", "Pendulum-v1")
    controller = policy.controller()
    env.state = [0.29 + 2 * np.pi, 0.21]
    observation, total = [np.cos(0.29), np.sin(0.29), 0.21], 0
    for _ in range(250):
        observation, reward, *_ = env.step(controller(observation))
        total -= reward
    assert total == pytest.approx(plan.cost, rel=0.15)
    assert ps.evaluate(policy, "Pendulum-v1", 3).mean < 0
    for refused in (lambda: policy(observation), lambda: ps.CMAES("Pendulum-v1", policy=policy)):
        with pytest.raises(ValueError, match="own clock"):
            refused()


def test_a_plans_policy_has_its_gains_and_spreads_far_from_zero():
    plan = ddp(Linear(1, 1), Quadratic(0, 3, terminal=1, goal=1e6), 1e6 + 2, 2)
    controller = plan.to_policy().controller()
    for t in range(2):
        expected = plan.controls[t] + 0.01 * plan.gains[t, 0]
        np.testing.assert_allclose(controller(plan.states[t] + 0.01), expected, atol=1e-6)
    env = Scripted(
        box(1, -np.inf, np.inf, float),
        box(1, -np.inf, np.inf, float),
        length=2,
        observe=lambda env: plan.states[env.time],
        reward=lambda env: env.action[0] * (env.time == 2),
    )
    result = ps.evaluate(plan.to_policy(temperature=400), env, 2000, deterministic=False)
    assert result.std == pytest.approx(np.sqrt(400 / (3 + 1)), rel=0.05)


def test_mpc_without_limits_is_lqr():
    mpc = MPC(INTEGRATOR, Quadratic(1, 0.1), horizon=300)
    gain = ps.control.lqr([[1, 0.1], [0, 1]], [0, 0.1], 1, 0.1).gain
    for x in np.random.default_rng(0).normal(size=(4, 2)):
        np.testing.assert_allclose(mpc(x), -gain @ x)


def test_mpc_flies_to_a_goal_that_moves_through_a_disturbance():
    model = ps.control.dynamics("policysearch/Quadrotor-v0")
    weights = [9, 9, 9, 0, 1, 1, 1, 1, 1, 1, 0.1, 0.1, 0.1, 0]
    cost = Quadratic(weights, 0.1, terminal=weights, control_goal=9.81 / 4)
    mpc, x = MPC(model, cost, limits=model.limits), np.eye(14)[3] + np.eye(14)[13]
    mpc.reset(np.full((30, 4), 9.81 / 4))
    for target in ([1, -1, 1], [-2, 0, 0]):
        for step in range(120):
            u = mpc(x, np.r_[target, np.zeros(11)] if step == 0 else None)
            assert 0 <= u.min() <= u.max() <= 5
            x = model(x, u) + (step == 20) * 3 * np.eye(14)[7:13].sum(axis=0)
        np.testing.assert_allclose(x[:3], target, atol=0.01)
    np.testing.assert_array_equal(mpc.plan.controls[0], u)
    assert cost(np.zeros(14)) == 0


def test_mpc_refuses_a_bad_state_or_model_and_goes_on():
    mpc = MPC(
        lambda x, u: x + u if abs(x) < 9 else x * np.nan, Quadratic(1, [1]), 5, limits=(-1, 1)
    )
    with pytest.raises(RuntimeError, match="no plan yet"):
        _ = mpc.plan
    assert mpc([5]) == -1
    with pytest.raises(ValueError, match="must be finite"):
        mpc([np.nan])
    with pytest.raises(ValueError, match=r"goal must have shape \(1,\)"):
        mpc([1], goal=[1, 2])
    with pytest.raises(ps.NumericalError, match="no control"):
        mpc([10])
    assert mpc([-5]) == 1
