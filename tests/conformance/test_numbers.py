"""Numbers that are hard to learn from, for every algorithm."""

import numpy as np
import pytest

import policysearch as ps
from support import MODEL_BASED, SEARCHES, Scripted


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"reward": lambda env: np.nan if env.total == 703 else 1.0}, "reward is NaN"),
        ({"reward": lambda env: -np.inf if env.total == 703 else 1.0}, "reward is infinite"),
        (
            {"observe": lambda env: np.array([0, np.nan if env.total == 703 and env.time else 1])},
            r"observation\[1\] is NaN",
        ),
    ],
)
def test_nan_from_the_environment_is_named_and_never_learned_from(
    algorithm, script, message, tmp_path
):
    one_at_a_time = algorithm.name in ("neldermead", "simulatedannealing")
    scripts = iter([script, {}, {}] if one_at_a_time else [{}, script, {}])

    def make():
        env = algorithm.scripted(**next(scripts))
        env.total = 690 if algorithm.name in MODEL_BASED else 0  # their budget is a few trials
        return env

    trials = {"episodes_per_update": 3} if algorithm.name in MODEL_BASED else {}
    agent = algorithm(make, num_envs=3, normalize=algorithm.name not in SEARCHES, **trials)
    place = f"in environment {0 if one_at_a_time else 1}, at step 3"
    with pytest.raises(ps.NumericalError, match=f"{message} {place}"):
        agent.learn()
    assert all(np.isfinite(array).all() for array in agent._core.state().tensors.values())
    agent.save(tmp_path / "run.safetensors")
    assert ps.load(tmp_path / "run.safetensors").steps == agent.steps
    assert np.isfinite(agent.learn(iterations=2)["return"]).all()


REWARDS = {
    "none": lambda env: 0.0,
    "equal": lambda env: 7.0,
    "high": lambda env: 1e9 + np.sum(env.action, dtype=float),
    "low": lambda env: -1e9 * (1 + abs(np.sum(env.action, dtype=float))),
    "tiny": lambda env: 1e-30 * np.sum(env.action, dtype=float),
}


@pytest.mark.parametrize("reward", REWARDS)
@pytest.mark.parametrize("observe", [Scripted.draw, lambda env: np.ones(2)], ids=["drawn", "fixed"])
def test_odd_rewards_and_observations_leave_it_finite(algorithm, reward, observe):
    env = algorithm.scripted(reward=REWARDS[reward], observe=observe)
    agent = algorithm(env, **algorithm.known({"rollout_steps": 20}))
    agent.learn(iterations=4)
    assert np.isfinite(agent.policy.parameters).all()
    assert agent.action_space.contains(agent.policy.sample(np.ones(2)))


@pytest.mark.parametrize(("steps", "batch"), [(1, 1), (2, 1), (65, 64)])
def test_a_minibatch_of_one_sample_leaves_it_finite(step_algorithm, steps, batch):
    sizes = step_algorithm.known({"rollout_steps": steps, "batch_size": batch, "num_envs": 1})
    agent = step_algorithm(step_algorithm.task, **sizes)
    agent.learn(iterations=5)
    assert np.isfinite(agent.policy.parameters).all()


@pytest.fixture(params=SEARCHES)
def search_class(request):
    return ps.algorithms[request.param]


RETURNS = {
    "equal": lambda x: np.full(len(x), 3.0),
    "huge": lambda x: 1e9 * np.sign(x[:, 0]) - x[:, -1] ** 2,
    "widest": lambda x: 1.7e308 * np.sign(x[:, 0]),
    "converging": lambda x: -np.abs(x).sum(axis=1),
    "one direction": lambda x: -(x.sum(axis=1) ** 2),
}


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("returns", RETURNS)
def test_degenerate_searches_stay_finite_and_positive_definite(search_class, returns, size):
    for options in ({}, {"population": 2}):
        if options and search_class in (ps.NelderMead, ps.SimulatedAnnealing):
            continue
        search = search_class(mean=np.ones(size), **options)
        for _ in range(150):
            search.tell(RETURNS[returns](search.ask()))
        assert np.isfinite(search.mean).all()
        if search_class is not ps.NelderMead:  # a simplex has no covariance to lose
            np.linalg.cholesky(search.covariance)
