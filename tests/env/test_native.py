import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

import policysearch as ps
from policysearch._native import TASKS

# The range of states to start from: all that an episode can reach.
TWINS = {
    "CartPole-v1": ([-2.5, -3, -0.22, -3], [2.5, 3, 0.22, 3]),
    "Pendulum-v1": ([-30, -8], [30, 8]),
    "Acrobot-v1": ([-np.pi, -np.pi, -9, -16], [np.pi, np.pi, 9, 16]),
    "MountainCar-v0": ([-1.2, -0.07], [0.6, 0.07]),
    "MountainCarContinuous-v0": ([-1.2, -0.07], [0.6, 0.07]),
}


@pytest.mark.parametrize("task", TWINS)
def test_a_twin_steps_as_gymnasium_does(task):
    ours, theirs = ps.make_vec(task, 1500), gymnasium.make(task).unwrapped
    assert ours.single_observation_space == theirs.observation_space
    assert ours.single_action_space == theirs.action_space
    assert ps.make(task).spec.max_episode_steps == gymnasium.spec(task).max_episode_steps
    low, high = TWINS[task]
    ours.reset(seed=0)
    ours.state = np.random.default_rng(0).uniform(low, high, (1500, len(low)))
    ours.action_space.seed(0)
    states, actions = ours.state, ours.action_space.sample()
    if actions.dtype.kind == "f":
        actions *= 1.5  # past the bounds too
    observations, rewards, terminated, _, _ = ours.step(actions)
    for index, state in enumerate(states):
        theirs.reset(seed=0)
        theirs.state = state
        observation, reward, ended, _, _ = theirs.step(actions[index])
        tolerance = 5e-4 if task == "Acrobot-v1" else 1e-5  # four stages amplify rounding
        np.testing.assert_allclose(observations[index], observation, atol=tolerance)
        assert rewards[index] == pytest.approx(reward, abs=3e-5)
        assert terminated[index] == ended
    assert terminated.any() == (task != "Pendulum-v1")


@pytest.mark.parametrize("task", TWINS)
def test_a_twin_starts_as_gymnasium_does(task):
    ours, theirs = ps.make_vec(task, 2000), gymnasium.make(task).unwrapped
    ours.reset(seed=0)
    starts = np.array([(theirs.reset(seed=seed), theirs.state)[1] for seed in range(2000)])
    for mine, reference in zip(ours.state.T, starts.T, strict=True):
        assert stats.ks_2samp(mine, reference, method="asymp").pvalue > 1e-3
    varying = ours.state[:, starts.std(axis=0) > 0]
    assert np.abs(np.corrcoef(varying.T) - np.eye(varying.shape[1])).max() < 0.08


@pytest.mark.filterwarnings(
    "ignore:.*(infinity|symmetric and normalized)"
)  # as for Gymnasium's own
@pytest.mark.parametrize("task", TASKS)
def test_gymnasiums_checker_passes(task):
    check_env(ps.make(task))
    envs = ps.make_vec(task, 19)
    first = envs.reset(seed=3)[0]
    assert envs.observation_space.contains(first)
    for _ in range(60):
        observations, *rest, _ = envs.step(envs.action_space.sample())
        assert envs.observation_space.contains(observations)
        assert [(x.shape, x.dtype) for x in rest] == [((19,), float), ((19,), bool), ((19,), bool)]
    np.testing.assert_array_equal(envs.reset(seed=3)[0], first)


def test_a_vector_environment_resets_on_the_next_step():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(ps.make_vec("CartPole-v1", 5))
    envs.reset(seed=0)
    ended, lengths = np.zeros(5, bool), []
    for _ in range(100):
        observations, rewards, terminated, _, info = envs.step(np.ones(5, int))
        np.testing.assert_array_equal(rewards, ~ended)
        assert np.all(np.abs(observations[ended]) <= 0.05)
        ended = terminated
        lengths += list(info["episode"]["l"][ended]) if ended.any() else []
    assert set(lengths) <= {8, 9, 10, 11}
    assert len(lengths) > 40


@pytest.mark.parametrize("make", [ps.make, gymnasium.make])
@pytest.mark.parametrize(("limit", "length"), [(None, 50), (7, 7), (60, 60)])
def test_the_time_limit_can_be_changed(make, limit, length):
    env = make("policysearch/LinearQuadratic-v0", max_episode_steps=limit)
    env.reset(seed=0)
    cuts = [env.step(np.zeros(2, np.float32))[3] for _ in range(length)]
    assert cuts == [False] * (length - 1) + [True]


def test_threads_step_the_same_bits():
    def run(threads):
        envs = ps.make_vec("CartPole-v1", 9001, threads=threads)
        envs.reset(seed=1)
        return [envs.step(np.arange(9001) % 2)[0] for _ in range(30)][-1]

    np.testing.assert_array_equal(run(1), run(7))


@pytest.mark.parametrize(("start", "steps"), [(-0.6, 139), (-0.5, 128), (-0.4, 120)])
def test_the_minimum_time_car_under_the_pumping_rule(start, steps):
    env = ps.make("policysearch/MountainCar-v0")
    env.reset(seed=0)
    env.state, total, done = [start, 0], 0, False
    while not done:
        _, reward, done, _, _ = env.step([1 if env.state[1] >= 0 else -1])
        total += reward
    assert total == -steps


@pytest.mark.parametrize("right", [0.5, 0.95, 2 - np.sqrt(2)])
def test_the_corridor_has_its_known_values(right):
    env = ps.make("policysearch/ShortCorridor-v0")
    policy = ps.Policy(env.observation_space, env.action_space, "linear")
    policy = policy.with_parameters([0, 0, np.log(1 - right), np.log(right)])
    result = ps.evaluate(policy, env.spec.id, 50_000, deterministic=False)
    exact = -2 * (2 - right) / (right * (1 - right))
    assert result.mean == pytest.approx(exact, abs=4 * result.std / np.sqrt(50_000))


def test_the_linear_quadratic_task():
    env = ps.make("policysearch/LinearQuadratic-v0")
    assert env.reset(seed=0)[0].tolist() == [10, 10]
    observation, reward, *_ = env.step([-1, 2])
    assert observation.tolist() == [9, 12]
    assert reward == pytest.approx(-(100 + 0.1 + 3.6))


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ([0, 1], "for each of 3"),
        ([0, 1, 2], "from 0 to 1"),
        ([0, 0.5, 1], "0.5"),
        ([0, np.nan, 1], "NaN"),
        ("up", "numbers"),
    ],
)
def test_a_bad_action_is_refused(action, message):
    envs = ps.make_vec("CartPole-v1", 3)
    envs.reset(seed=0)
    before = envs.state
    with pytest.raises(ValueError, match=message):
        envs.step(action)
    np.testing.assert_array_equal(envs.state, before)


def test_misuse_is_explained():
    with pytest.raises(RuntimeError, match="Call reset"):
        ps.make("CartPole-v1").step(0)
    with pytest.raises(ValueError, match="Did you mean 'Pendulum-v1'"):
        ps.make("pendulum")
    with pytest.raises(MemoryError, match="Lower num_envs"):
        ps.make_vec("CartPole-v1", 10**15)


def test_sines_and_cosines_are_accurate_at_any_angle():
    angles = np.float32(np.r_[np.linspace(-7, 7, 50_001), np.geomspace(1e-9, 1e5, 5000)])
    envs = ps.make_vec("Pendulum-v1", len(angles))
    envs.state = np.column_stack([angles, np.zeros_like(angles)])
    observations = envs.step(np.zeros((len(angles), 1)))[0]
    reached = envs.state[:, 0]
    errors = np.abs(observations[:, :2] - np.column_stack([np.cos(reached), np.sin(reached)]))
    assert errors[np.abs(reached) < 1000].max() < 2.5e-7
    assert errors.max() < 3e-6
    assert np.abs(observations[:, :2]).max() <= 1
