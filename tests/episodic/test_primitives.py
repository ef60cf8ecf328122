import pickle

import numpy as np
import pytest
from scipy import integrate

import policysearch as ps
from support import Scripted, box

ARM = "policysearch/PlanarArm-v0"
TIMES = 3 + 2 * np.linspace(0, 1, 150) ** 1.3


def demonstration():
    s = (TIMES - 3) / 2
    smooth = s**3 * (10 - 15 * s + 6 * s**2)
    return np.column_stack(
        [2 * smooth - 1, np.sin(np.pi * smooth), 0.5 * np.sin(2 * np.pi * smooth)]
    )


def test_a_primitive_follows_its_equation():
    weights, start, goal = np.array([3, -2, 5, 1.0]), 0.5, 2

    def rates(t, state):
        s = t / 1.5
        bumps = np.exp(-1.5 * (4 * s - 0.5 - np.arange(4)) ** 2)
        pull = (
            goal
            - state[0]
            - (goal - start) * np.exp(-8 * s)
            + (s <= 1) * bumps @ weights / bumps.sum()
        )
        return state[1], (12.5**2 * pull - 25 * 1.5 * state[1]) / 1.5**2

    times = np.linspace(0, 2.6, 40)
    exact = integrate.solve_ivp(rates, (0, 2.6), [start, 0], t_eval=times, rtol=1e-9, atol=1e-9).y
    found = ps.DMP(weights, start, goal, duration=1.5).trajectory(times=times)
    np.testing.assert_allclose(found.positions, exact[0], atol=2e-4)
    np.testing.assert_allclose(found.velocities, exact[1], atol=5e-3)
    np.testing.assert_allclose(
        found.accelerations,
        [rates(*pair)[1] for pair in zip(times, exact.T, strict=True)],
        atol=0.05,
    )


@pytest.mark.parametrize("units", [1, 1e-4, 1e5])
def test_a_noisy_demonstration_is_reproduced(units):
    noise = np.random.default_rng(0).normal(0, 0.005, (150, 3))
    found = ps.DMP.from_demonstration(TIMES, units * (demonstration() + noise)).trajectory()
    np.testing.assert_allclose(found.times, TIMES - 3, atol=1e-12)
    np.testing.assert_allclose(found.positions / units, demonstration(), atol=0.02)


def test_a_new_start_goal_and_duration_are_kept_to():
    primitive = pickle.loads(pickle.dumps(ps.DMP.from_demonstration(TIMES, demonstration())))
    moved = primitive.trajectory(start=[5, 5, 5], goal=[3, 6, 5], duration=6)
    assert moved.times[-1] == 6
    np.testing.assert_allclose(moved.positions[[0, -1]], [[5, 5, 5], [3, 6, 5]], atol=0.02)
    np.testing.assert_allclose(
        primitive.trajectory(duration=6).velocities,
        primitive.trajectory().velocities / 3,
        atol=1e-9,
    )
    np.testing.assert_allclose(
        primitive.trajectory(times=[99]).positions, demonstration()[-1:], atol=1e-6
    )


def test_a_movement_whose_goal_is_its_start_keeps_its_shape():
    bump = demonstration()[:, 1]
    primitive = ps.DMP.from_demonstration(TIMES, bump)
    np.testing.assert_allclose(primitive.trajectory().positions, bump, atol=0.005)
    np.testing.assert_allclose(
        primitive.trajectory(start=2, goal=2).positions, bump + 2, atol=0.005
    )
    np.testing.assert_allclose(primitive.trajectory(goal=1e-3).positions, bump, atol=0.005)


def test_its_policy_takes_the_positions_as_actions_and_survives_a_file(tmp_path):
    primitive = ps.DMP.from_demonstration(TIMES, demonstration())
    primitive.policy((box(2), box(3, -2, 6)), dt=0.05, goal=[0, 1, 0]).save(tmp_path / "policy")
    controller = ps.load(tmp_path / "policy").controller()
    expected = primitive.trajectory(goal=[0, 1, 0], times=0.05 * np.arange(1, 61)).positions
    for _ in range(2):
        np.testing.assert_allclose([controller([0, 0]) for _ in range(60)], expected, atol=1e-5)
        controller.reset()


def test_a_search_improves_a_primitive_on_the_arm(tmp_path):
    for algorithm in (ps.CMAES, ps.PoWER, ps.REPS):
        agent = algorithm(ARM, policy="dmp", basis=5)
        assert ps.evaluate(agent.policy, ARM, 1).mean < -300
        agent.learn(3_000_000, checkpoint=tmp_path / "run")
        assert ps.evaluate(ps.load(tmp_path / "run").policy, ARM, 1).mean > (
            -5 if algorithm is ps.CMAES else -30
        )


def test_the_arm_is_paid_for_its_via_points_obstacle_and_target():
    env = ps.make(ARM)

    def reward(angles, step):
        env.state = [*angles, 0, 0, 0, step - 1, -0.5, 0.45]
        return env.step(angles)[1]

    assert reward([0, 0, 0], 10) == 0
    assert reward([0, 0, 0], 30) == pytest.approx(-100 * (0.2**2 + 0.35**2), rel=1e-5)
    assert reward([np.pi / 2, 0, 0], 60) == pytest.approx(-100 * (0.2**2 + 0.15**2), rel=1e-5)
    assert reward([np.pi / 2, 0, 0], 95) == pytest.approx(-10 * (0.5**2 + 0.55**2), rel=1e-5)
    depth = 0.15**2 - (1 - np.hypot(0.58, 0.68)) ** 2
    assert reward([np.arctan2(0.68, 0.58), 0, 0], 10) == pytest.approx(-50 * depth, rel=1e-4)


def clocked():
    return ps.Policy(box(2), box(1), "dmp", duration=5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.DMP.from_demonstration([0, 1, 1], [0, 1, 2]), "later than the one before"),
        (lambda: ps.DMP.from_demonstration([0, 1], [0, 1, 2]), "each of the 2 times"),
        (lambda: ps.DMP.from_demonstration([0, 1], [0, np.nan]), "finite"),
        (lambda: ps.DMP.from_demonstration([0, 1], [0, 1], basis=10**6), "from 1 to 500"),
        (lambda: ps.DMP([1], 0, 1).trajectory(goal=[1, 2]), "goal must have shape"),
        (lambda: ps.DMP([1], 0, 1).trajectory(duration=0), "positive"),
        (lambda: ps.DMP([1], 0, 1).policy(ARM, 0.02), "an action has 3"),
        (lambda: clocked()([0, 0]), r"controller\(\)"),
        (lambda: ps.estimate.scores(clocked(), [0, 0], [0]), "own clock"),
        (lambda: ps.Collector(Scripted()).collect(clocked()), "own clock"),
        (lambda: ps.PPO(Scripted(), policy=clocked()), "PoWER or REPS"),
        (lambda: ps.SAC(ARM, policy="dmp"), "one of linear, rbf, tiles, mlp, but"),
        (lambda: ps.REPS(Scripted(), policy="dmp"), "Set duration"),
        (lambda: ps.REPS("CartPole-v1", policy="dmp"), "continuous actions"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
