import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

import policysearch as ps
from policysearch._native import TASKS
from policysearch.control import Cost, Dynamics, Quadratic, Residual, check_derivatives

PLANNED = [name for name, task in TASKS.items() if task.problem().physics]


def some_points(task, count=9):
    """From a few steps into episodes, well within the limits."""
    envs = ps.make_vec(task, count)
    envs.reset(seed=0)
    low, high = np.clip(ps.control.dynamics(task).limits, -5, 5)
    controls = np.random.default_rng(0).uniform(0.8 * low, 0.8 * high, (4, count, len(low)))
    for control in controls[1:]:
        envs.step(control)
    return envs, envs.state, controls[0]


@pytest.mark.parametrize("task", PLANNED)
def test_planning_sees_what_the_environment_does(task):
    envs, states, controls = some_points(task)
    model, cost = ps.control.dynamics(envs), ps.control.reward_cost(task)
    rewards = envs.step(controls)[1]
    for x, u, following, reward in zip(states, controls, envs.state, rewards, strict=True):
        np.testing.assert_allclose(model(x, u), following, atol=3e-5)
        assert cost(x, u) == pytest.approx(-reward, rel=1e-5, abs=1e-5)
        assert cost(x) == 0


@pytest.mark.parametrize("task", PLANNED)
def test_exact_derivatives_agree_with_differences(task):
    _, states, controls = some_points(task)
    for x, u in zip(states, controls, strict=True):
        report = check_derivatives(task, x, u, tolerance=1e-7)
        assert report, str(report)
        assert report.given["f_u"].any()
        assert check_derivatives(ps.control.reward_cost(task), x, u, tolerance=1e-7)


@pytest.mark.parametrize("task", PLANNED)
def test_a_rewards_hessian_agrees_with_differences_where_the_dynamics_do_not_curve_it(task):
    _, states, controls = some_points(task, 3)
    cost = ps.control.reward_cost(task)._core
    for x, u in zip(states, controls, strict=True):
        exact, numerical = cost.expansion(x, u, False), cost.expansion(x, u, True)
        np.testing.assert_array_equal(exact[:-1], exact[:-1].T)
        if "SwingUp" not in task and "Double" not in task:
            np.testing.assert_allclose(exact, numerical, atol=1e-4 * max(1, np.abs(exact).max()))


def test_planning_sees_unclipped_controls():
    model, cost = ps.control.dynamics("Pendulum-v1"), ps.control.reward_cost("Pendulum-v1")
    assert model.linearize([0, 0], [7])[1][1, 0] == pytest.approx(0.15)
    assert cost([0, 0], [7]) == pytest.approx(0.049)


def test_sines_and_cosines_are_exact_to_rounding():
    model = ps.control.dynamics("policysearch/Unicycle-v0")
    for angle in np.r_[np.linspace(-7, 7, 999), np.geomspace(1e-9, 1e6, 200)]:
        np.testing.assert_allclose(
            model([0, 0, angle], [10, 0])[:2], [np.cos(angle), np.sin(angle)], atol=6e-16, rtol=0
        )


def cart_pole_rates(_, x, u):
    """From the Lagrangian of a cart with a uniform rod."""
    sine, cosine = np.sin(x[2]), np.cos(x[2])
    inertia = [[1, 0.125 * cosine], [0.125 * cosine, 0.125 / 3]]
    forces = [u[0] - 0.1 * x[1] + 0.125 * x[3] ** 2 * sine, 0.125 * 9.82 * sine]
    along, around = np.linalg.solve(inertia, forces)
    return [x[1], along, x[3], around]


def double_pendulum_rates(_, x, u):
    coupling, bend = np.cos(x[0] - x[1]) / 16, np.sin(x[0] - x[1]) / 16
    weights = 9.82 * np.array([0.375, 0.125]) * np.sin(x[:2])
    forces = u + weights + bend * np.array([-(x[3] ** 2), x[2] ** 2])
    return [*x[2:], *np.linalg.solve([[1 / 6, coupling], [coupling, 1 / 24]], forces)]


@pytest.mark.parametrize(
    ("name", "rates"),
    [("CartPoleSwingUp", cart_pole_rates), ("DoublePendulum", double_pendulum_rates)],
)
def test_swing_up_tasks_follow_their_equations(name, rates):
    task = f"policysearch/{name}-v0"
    envs, states, controls = some_points(task)
    for x, u in zip(states, controls, strict=True):
        expected = solve_ivp(rates, (0, 0.1), x, args=(u,), rtol=1e-10, atol=1e-10).y[:, -1]
        np.testing.assert_allclose(ps.control.dynamics(task)(x, u), expected, atol=5e-3)
    assert ps.control.reward_cost(task)(np.zeros(4), np.zeros_like(u)) == 0
    envs = ps.make_vec(task, 4000)
    noise = envs.reset(seed=0)[0] - envs.state
    np.testing.assert_allclose(np.cov(noise.T), 1e-4 * np.eye(4), atol=1e-5)
    np.testing.assert_allclose(envs.state.std(axis=0), 0.1, rtol=0.05)


def test_the_quadrotor_pushes_along_its_axis_and_turns_at_its_rates():
    envs, states, controls = some_points("policysearch/Quadrotor-v0", 50)
    assert 0.8 <= states[:, 13].min() < 0.85 < 1.15 < states[:, 13].max() <= 1.2
    for x, u in zip(states, controls, strict=True):
        following = ps.control.dynamics(envs)(x, u)
        before, after = (Rotation.from_quat(np.roll(s[3:7], -1)) for s in (x, following))
        push = before.apply([0, 0, u.sum() / x[13]]) - [0, 0, 9.81] - 0.3 * x[7:10]
        np.testing.assert_allclose(following[7:10] - x[7:10], 0.04 * push, atol=1e-6)
        np.testing.assert_allclose(
            (before.inv() * after).as_rotvec(), 0.04 * following[10:13], rtol=5e-3
        )


def test_the_checker_names_a_wrong_entry():
    def step(x, u):
        return [x[0] * x[1], np.sin(u[0])]

    def jacobians(sign):
        return lambda x, u: ([[x[1], sign * x[0]], [0, 0]], [0, np.cos(u[0])])

    assert check_derivatives(Dynamics(step, jacobians(1)), [2, 3], [1])
    report = check_derivatives(Dynamics(step, jacobians(-1)), [2, 3], [1])
    assert not report
    assert str(report) == "f_x[0, 1] is -2, but differences give 2."

    def derivatives(x, u):
        return 2 * x * u, x @ x, 2 * u * np.eye(2), 0, [2 * x[0], 0]

    cost = Cost(lambda x, u: x @ x * u, derivatives=derivatives)
    assert check_derivatives(cost, [2, 3], [4]).wrong == ["l_ux"]
    residual = Residual(lambda x, u: x * u, derivatives=lambda x, u: (u * np.eye(2), -x))
    assert check_derivatives(residual, [2, 3], [4]).wrong == ["l_u"]


def test_a_quadratic_takes_weights_in_any_form():
    for q in (2, [2, 2], [[2, 1], [-1, 2]]):
        cost = Quadratic(q, 3, terminal=[1, 5], goal=[[1, 1], [0, 2]], control_goal=1)
        assert cost([2, 4], [3]) == 10 + 6
        assert cost([2, 4]) == 2 + 10
        assert check_derivatives(cost, [2, 4], [3])
