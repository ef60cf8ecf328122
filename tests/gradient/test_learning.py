"""Returns over several seeds. bench/scores.py has the longer runs."""

import gymnasium
import numpy as np
import pytest

import policysearch as ps
from support import Rescaled, Scripted, box


def scores(algorithm, task, steps, seeds=3, **options):
    results = []
    for seed in range(seeds):
        agent = algorithm(task, seed=seed, **options)
        agent.learn(steps)
        results.append(ps.evaluate(agent.policy, task).mean)
    return results


@pytest.mark.parametrize(
    ("task", "goal"), [("Pendulum-v1", -200), ("CartPole-v1", 475), ("Acrobot-v1", -100)]
)
def test_ppo_solves_the_classic_tasks_by_default(task, goal):
    for seed in range(2):
        agent = ps.PPO(task, seed=seed)
        agent.learn()
        assert ps.evaluate(agent.policy, gymnasium.make(task), 100).mean >= goal


@pytest.mark.parametrize(
    ("task", "preset", "goal"),
    [("Pendulum-v1", "pendulum", -200), ("CartPole-v1", "cartpole", 475)],
)
def test_presets_solve_their_tasks(task, preset, goal):
    assert min(scores(ps.PPO, task, None, 5, preset=preset)) >= goal


@pytest.mark.parametrize("algorithm", [ps.REINFORCE, ps.A2C])
def test_cartpole_is_solved_by_default(algorithm):
    assert np.median(scores(algorithm, "CartPole-v1", 1_000_000)) >= 475


@pytest.mark.parametrize(("kind", "rate"), [("linear", 0.01), ("rbf", 0.03), ("tiles", 0.03)])
def test_every_kind_of_policy_learns(kind, rate):
    options = {"policy": kind, "learning_rate": rate, "critic_learning_rate": rate}
    assert np.median(scores(ps.PPO, "CartPole-v1", 150_000, **options)) >= 400


def test_reinforce_finds_the_corridors_best_mixture():
    for seed in range(3):
        agent = ps.REINFORCE("policysearch/ShortCorridor-v0", seed=seed, gamma=1)
        agent.learn(1_000_000)
        p = agent.policy.probabilities(0)[1]
        assert -2 * (2 - p) / (p * (1 - p)) > -11.8


@pytest.mark.parametrize(
    ("scale", "shift", "action_scale", "action_shift", "pay"),
    [(1, 1e6, 2, 6, 1e-6), (1e-5, 0, 5e-4, 0, 1e9), (1e4, -3, np.array([5e5, 1e-3]), 0, 1)],
)
def test_units_do_not_matter(algorithm, scale, shift, action_scale, action_shift, pay):
    def make():
        """The first observation says where to aim; the second is constant."""
        env = Scripted(
            action_space=box(2, -2, 2, float),
            length=1,
            observe=lambda env: np.array([env.np_random.uniform(-1, 1), 5]),
            reward=lambda env: -np.sum((env.action - env.observation[0]) ** 2),
        )
        env.step = lambda action, step=env.step: step(np.clip(action, -2, 2))
        return Rescaled(env, scale, shift, action_scale, action_shift, pay)

    agent = algorithm(make())
    agent.learn(25_000)
    assert ps.evaluate(agent.policy, make()).mean / pay > -0.1  # doing nothing scores -0.67
