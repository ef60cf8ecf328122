"""The value methods, against the book's loops written out in NumPy."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import policysearch as ps
from support import random_mdp

METHODS = [ps.MonteCarloControl, ps.SARSA, ps.QLearning]


@pytest.mark.parametrize("algorithm", METHODS)
def test_each_update_is_the_books(algorithm):
    labels, actions = spaces.Discrete(4, start=2), spaces.Discrete(3, start=-1)
    options = {"learning_rate": 0.3, "gamma": 0.9, "epsilon": 0.5, "initial_value": 1}
    agent = algorithm(observation_space=labels, action_space=actions, **options)
    random, q = np.random.default_rng(0), np.ones((4, 3))

    def move(state, action, target):
        q[state, action] += 0.3 * (target - q[state, action])

    for episode in range(60):
        states, rewards, taken = random.integers(4, size=6), random.normal(size=5), []
        for t in range(5):
            taken.append(agent.act(states[t] + 2) + 1)
            terminated, truncated = t == 4 and episode % 3 > 0, t == 4 and episode % 3 < 2
            agent.observe(rewards[t], states[t + 1] + 2, terminated, truncated)
            if algorithm is ps.SARSA and t > 0:
                move(states[t - 1], taken[t - 1], rewards[t - 1] + 0.9 * q[states[t], taken[t]])
            onward = q[states[t + 1]] * (not terminated)
            if algorithm is ps.SARSA and t == 4:
                move(states[t], taken[t], rewards[t] + 0.9 * (onward.max() + onward.mean()) / 2)
            if algorithm is ps.QLearning:
                move(states[t], taken[t], rewards[t] + 0.9 * onward.max())
        for t in range(5 if algorithm is ps.MonteCarloControl else 0):
            move(states[t], taken[t], rewards[t:] @ 0.9 ** np.arange(5 - t))
    np.testing.assert_allclose(agent.policy.action_values([2, 3, 4, 5]), q, atol=1e-5)


def test_the_policy_is_epsilon_greedy_and_shares_ties():
    agent = ps.QLearning(
        observation_space=spaces.Discrete(2), action_space=spaces.Discrete(4), epsilon=0.2
    )
    policy = agent.policy.with_parameters([0, 3, 1, 2, 5, 0, 5, 0])
    expected = [[0.05, 0.85, 0.05, 0.05], [0.45, 0.05, 0.45, 0.05]]
    np.testing.assert_allclose(policy.probabilities([0, 1]), expected, atol=1e-7)
    np.testing.assert_allclose(policy.log_prob([1] * 4, range(4)), np.log(expected[1]), atol=1e-6)
    drawn = policy.sample(np.ones(20_000, int), seed=0)
    np.testing.assert_allclose(np.bincount(drawn) / 20_000, expected[1], atol=0.015)
    assert policy([0, 1]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="no action values"):
        ps.PPO("CartPole-v1").policy.action_values(np.zeros(4))


def test_q_learning_finds_the_optimal_values_while_acting_at_random():
    mdp, _ = random_mdp(6, 3)
    best = np.zeros((6, 3))
    for _ in range(300):
        best = mdp.rewards + 0.9 * mdp.transitions @ best.max(axis=1)
    agent = ps.QLearning(mdp, gamma=0.9, epsilon=1, learning_rate=0.002)
    agent.learn(400_000)
    np.testing.assert_allclose(agent.policy.action_values(range(6)), best, atol=0.15)


def test_a_table_has_a_cell_for_each_combination():
    agent = ps.MonteCarloControl("Blackjack-v1")
    assert agent.policy.parameters.size == 32 * 11 * 2 * 2


@pytest.mark.parametrize("kind", ["linear", "rbf", "tiles", "mlp"])
def test_the_rate_is_the_share_of_the_error_that_an_update_removes(kind):
    env = ps.make("MountainCar-v0")
    agent = ps.QLearning(
        observation_space=env.observation_space,
        action_space=env.action_space,
        policy=kind,
        learning_rate=0.25,
        warmup_steps=0,
    )
    action = agent.act([-0.5, 0.01])
    agent.observe(0.4, [0, 0], True)
    assert agent.policy.action_values([-0.5, 0.01])[action] == pytest.approx(0.1, rel=0.01)


def test_sarsa_keeps_away_from_the_cliff_and_q_learning_walks_along_it():
    mdp = ps.tabular.MDP.from_gymnasium("CliffWalking-v1")
    for seed in range(5):
        lengths = {}
        for algorithm in (ps.SARSA, ps.QLearning):
            agent = algorithm(mdp, seed=seed, preset="cliffwalking")
            agent.learn()
            result = ps.evaluate(agent.policy, gymnasium.make("CliffWalking-v1"), 1, max_steps=99)
            lengths[algorithm] = -result.mean
        assert lengths[ps.QLearning] == 13
        assert lengths[ps.SARSA] in (15, 17)


@pytest.mark.parametrize("algorithm", [ps.SARSA, ps.QLearning])
def test_the_preset_solves_the_mountain_car(algorithm):
    scores = []
    for seed in range(3):
        agent = algorithm("MountainCar-v0", seed=seed, preset="mountaincar")
        agent.learn()
        scores.append(ps.evaluate(agent.policy, "MountainCar-v0").mean)
    assert np.median(scores) >= -110
