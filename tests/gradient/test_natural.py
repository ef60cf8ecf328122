"""NPG, TRPO and ENAC against their equations."""

import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

import policysearch as ps
from support import ACTIONS, Scripted, box, feed, first_advantages, random_mdp, randomized


def starting(algorithm, actions, hidden=(9,), **options):
    start = randomized(ps.Policy(box(2), actions, hidden=hidden, normalize=False))
    options |= {"policy": start, "gamma": 0.9, "update": "manual"}
    return start, algorithm(observation_space=box(2), action_space=actions, **options)


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
@pytest.mark.parametrize("solver", ["dense", "conjugate_gradient"])
@pytest.mark.parametrize("algorithm", [ps.NPG, ps.TRPO])
def test_the_step_is_the_natural_gradient(algorithm, solver, actions):
    options = {"solver": solver, "cg_iterations": 100, "damping": 0.02, "kl_bound": 0.003}
    start, agent = starting(algorithm, actions, **options)
    x, a, rewards, done = feed(agent, 300, 7)
    share = agent.update().get("step_share", 1)
    gradient = ps.estimate.gradient(start, x, a, first_advantages(rewards, done))
    direction = np.linalg.solve(
        ps.estimate.fisher(start, x) + 0.02 * np.eye(gradient.size), gradient
    )
    expected = share * np.sqrt(2 * 0.003 / (gradient @ direction)) * direction
    assert share > 0.4
    np.testing.assert_allclose(agent.policy.parameters - start.parameters, expected, atol=2e-5)


@pytest.mark.parametrize("task", ["Pendulum-v1", "CartPole-v1"])
@pytest.mark.parametrize("bound", [1e-6, 0.01, 1])
def test_trpo_keeps_within_its_bound(task, bound):
    env = ps.make(task)
    options = {"rollout_steps": 300, "kl_bound": bound, "update": "manual", "damping": 1e-4}
    agent = ps.TRPO(
        observation_space=env.observation_space, action_space=env.action_space, **options
    )
    observation, divergences = env.reset(seed=0)[0], []
    for _ in range(12):
        seen, before = [], agent.policy
        while not agent.update_due:
            seen.append(observation)
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            agent.observe(reward, observation, terminated, truncated)
            if terminated or truncated:
                observation = env.reset()[0]
        reported = agent.update()["kl"]
        divergences.append(ps.estimate.kl(before, agent.policy, seen))
        assert reported == pytest.approx(divergences[-1], rel=1e-6)
    assert 0.3 * bound < max(divergences) <= bound


@pytest.mark.parametrize("algorithm", [ps.NPG, ps.TRPO, ps.ENAC])
def test_a_zero_gradient_leaves_the_policy_as_it_was(algorithm):
    start = randomized(ps.Policy(box(2), box(1), hidden=[5], normalize=algorithm is not ps.ENAC))
    agent = algorithm(Scripted(reward=lambda env: 0.0), policy=start)
    assert not agent.learn(iterations=2)["kl"].any()
    np.testing.assert_array_equal(agent.policy.parameters, start.parameters)


def test_a_failed_line_search_leaves_the_policy_as_it_was():
    """A step so long that every action becomes impossible, even after it has been shortened."""
    start, agent = starting(ps.TRPO, ACTIONS[0], kl_bound=1e12)
    feed(agent, 100, 7)
    assert agent.update()["step_share"] == 0
    np.testing.assert_array_equal(agent.policy.parameters, start.parameters)


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
@pytest.mark.parametrize("hidden", [(), (20,)], ids=["more episodes", "more parameters"])
def test_enac_steps_along_its_regression(actions, hidden):
    start, agent = starting(
        ps.ENAC, actions, hidden, discount_gradient=True, damping=0.01, kl_bound=1e-4
    )
    x, a, rewards, _ = feed(agent, 210, 7)
    agent.update()
    discounts = 0.9 ** np.arange(7)
    features = discounts @ ps.estimate.scores(start, x, a).reshape(30, 7, -1)
    features -= features.mean(axis=0)
    ridge = 0.01 * np.mean(np.sum(features**2, axis=1)) * np.eye(features.shape[1])
    natural = np.linalg.solve(
        features.T @ features + ridge, features.T @ (rewards.reshape(30, 7) @ discounts)
    )
    step = agent.policy.parameters - start.parameters
    np.testing.assert_allclose(
        step / np.linalg.norm(step), natural / np.linalg.norm(natural), atol=1e-4
    )
    assert step @ ps.estimate.fisher(start, x) @ step / 2 == pytest.approx(1e-4, rel=0.01)


def table_and_gradient(gamma):
    """A softmax table on a small MDP, and the exact gradient by its logits."""
    mdp, pi = random_mdp(4, 3)
    by_probability = mdp.gradient(pi, gamma)
    exact = pi * (by_probability - (pi * by_probability).sum(axis=1, keepdims=True))
    policy = ps.Policy(spaces.Discrete(4), spaces.Discrete(3), "tiles").with_parameters(np.log(pi))
    return mdp, policy, exact.ravel()


def test_enac_finds_the_advantages_of_a_table():
    """They are the natural gradient by its logits, up to a constant in each state."""
    mdp, policy, _ = table_and_gradient(1)
    agent = ps.ENAC(mdp, policy=policy, gamma=1, episodes_per_update=100_000, damping=1e-3)
    agent.learn(iterations=1)
    step = (agent.policy.parameters - policy.parameters).reshape(4, 3)
    pair = [x - x.mean(axis=1, keepdims=True) for x in (step, mdp.action_values(policy, gamma=1))]
    assert np.corrcoef(pair[0].ravel(), pair[1].ravel())[0, 1] > 0.998


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (ps.REINFORCE, {"baseline": "none", "weighting": "episode_return"}),
        (ps.REINFORCE, {"baseline": "optimal"}),
        (ps.REINFORCE, {"baseline": "value"}),
        # With a full trace, the errors of an episode add up to its return less a baseline.
        (
            ps.ActorCritic,
            {"gae_lambda": 1, "critic_learning_rate": 0, "warmup_steps": 0, "num_envs": 1},
        ),
    ],
)
def test_unbiased_gradients_agree_with_the_exact_one(algorithm, options):
    mdp, policy, exact = table_and_gradient(0.8)
    rate, estimates = 1e-5, []
    options |= {
        "optimizer": "sgd",
        "learning_rate": rate,
        "discount_gradient": True,
        "decay_steps": 0,
    }
    for seed in range(30):
        agent = algorithm(mdp, policy=policy, seed=seed, threads=1, gamma=0.8, **options)
        history = agent.learn(6000)
        updates = history["episodes"][-1] if algorithm is ps.ActorCritic else len(history["steps"])
        estimates.append((agent.policy.parameters - policy.parameters) / rate / updates)
    error = stats.sem(estimates)
    assert np.abs(exact).max() > 15 * error.max()
    assert (np.abs(np.mean(estimates, axis=0) - exact) < 4 * error).all()
