"""Each rule's update against its equations."""

import itertools

import numpy as np
import pytest
from gymnasium import spaces
from scipy import special

import policysearch as ps
from support import ACTIONS, Scripted, box, feed, first_advantages, randomized

CORRIDOR = "policysearch/ShortCorridor-v0"
PLAIN = {"optimizer": "sgd", "max_grad_norm": 0, "normalize": False, "update": "manual"}


def corridor_value(logit, gamma):
    p = special.expit(logit)
    moves = np.array([[1 - p, p, 0], [p, 0, 1 - p], [0, 1 - p, 0]])
    return np.linalg.solve(np.eye(3) - gamma * moves, -np.ones(3))[0]


def corridor_gradients(seeds, iterations=1, **options):
    """Estimates of the gradient by the last logit, at -0.5."""
    start = ps.Policy(spaces.Discrete(1), spaces.Discrete(2), "linear").with_parameters(
        [0, 0, 0.5, 0]
    )
    rate, estimates = 1e-6, []
    for seed in range(seeds):
        agent = ps.REINFORCE(
            CORRIDOR,
            seed=seed,
            threads=1,
            policy=start,
            optimizer="sgd",
            learning_rate=rate,
            decay_steps=0,
            hidden=[4],
            **options,
        )
        agent.learn(iterations=iterations)
        estimates.append(agent.policy.parameters[3] / rate / iterations)
    return np.array(estimates)


@pytest.mark.parametrize("gamma", [1, 0.8])
@pytest.mark.parametrize("weighting", ["reward_to_go", "episode_return"])
@pytest.mark.parametrize("baseline", ["none", "optimal", "value"])
def test_reinforce_is_unbiased(baseline, weighting, gamma):
    options = {"baseline": baseline, "weighting": weighting, "gamma": gamma}
    estimates = corridor_gradients(
        30, 150, episodes_per_update=16, discount_gradient=True, **options
    )
    exact = (corridor_value(-0.5 + 1e-5, gamma) - corridor_value(-0.5 - 1e-5, gamma)) / 2e-5
    error = estimates.std(ddof=1) / np.sqrt(30)
    assert error < 0.1 * exact
    assert estimates.mean() == pytest.approx(exact, abs=4 * error)


def test_baselines_and_causality_lower_the_variance():
    def variance(**options):
        return corridor_gradients(300, gamma=1, episodes_per_update=64, **options).var()

    whole = variance(baseline="none", weighting="episode_return")
    assert variance(baseline="none") < 0.7 * whole
    assert variance(baseline="optimal", weighting="episode_return") < 0.7 * whole


def starting(algorithm, actions, **options):
    start = randomized(ps.Policy(box(2), actions, hidden=[9], normalize=False))
    return start, algorithm(
        observation_space=box(2), action_space=actions, policy=start, gamma=0.9, **PLAIN | options
    )


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
@pytest.mark.parametrize("discounted", [False, True])
def test_reinforce_takes_the_step_of_its_equation(actions, discounted):
    start, agent = starting(
        ps.REINFORCE, actions, baseline="none", discount_gradient=discounted, learning_rate=0.1
    )
    x, a, rewards, done = (
        each[:70] for each in feed(agent, 73, 7)
    )  # the last episode is unfinished
    agent.update()
    weights = ps.estimate.returns(rewards, done, gamma=0.9) * 0.9 ** (
        np.arange(70) % 7 * discounted
    )
    expected = 0.1 * weights @ ps.estimate.scores(start, x, a) / 10
    np.testing.assert_allclose(agent.policy.parameters - start.parameters, expected, atol=2e-6)


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
def test_a2c_takes_the_step_of_its_equation(actions):
    start, agent = starting(ps.A2C, actions, learning_rate=0.1, entropy_weight=0.3, gae_lambda=0.95)
    x, a, rewards, done = feed(agent, 15, 7)
    metrics = agent.update()

    def entropy(theta):
        if isinstance(actions, spaces.Box):
            return np.sum(theta[-2:] + 0.5 * np.log(2 * np.pi * np.e))
        return special.entr(start.with_parameters(theta).probabilities(x)).sum(axis=1).mean()

    theta = start.parameters
    slope = [(entropy(theta + h) - entropy(theta - h)) / 0.02 for h in 0.01 * np.eye(theta.size)]
    expected = ps.estimate.gradient(start, x, a, first_advantages(rewards, done)) + 0.3 * np.array(
        slope
    )
    np.testing.assert_allclose(agent.policy.parameters - theta, 0.1 * expected, atol=3e-6)
    assert metrics["entropy"] == pytest.approx(entropy(agent.policy.parameters), rel=1e-5)
    assert metrics["kl"] == pytest.approx(ps.estimate.kl(start, agent.policy, x), rel=1e-5)


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_ppo_climbs_the_clipped_surrogate(actions, optimizer):
    rate = {"sgd": 0.5, "adam": 0.02}[optimizer]
    options = {
        "learning_rate": rate,
        "optimizer": optimizer,
        "max_grad_norm": 0.1,
        "gae_lambda": 0.95,
    }
    start, agent = starting(ps.PPO, actions, epochs=6, batch_size=200, clip_range=0.02, **options)
    x, a, rewards, done = feed(agent, 200, 7)
    metrics = agent.update()
    advantages, policy, mean, square, clipped = first_advantages(rewards, done), start, 0, 0, []
    for step in range(1, 7):
        ratio = np.exp(policy.log_prob(x, a) - start.log_prob(x, a))
        active = np.where(advantages > 0, ratio < 1.02, ratio > 0.98)
        clipped.append(np.mean(np.abs(ratio - 1) > 0.02))
        change = ps.estimate.gradient(policy, x, a, ratio * advantages * active)
        change *= min(1, 0.1 / np.linalg.norm(change))
        if optimizer == "adam":
            mean, square = 0.9 * mean + 0.1 * change, 0.999 * square + 0.001 * change**2
            change = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        policy = policy.with_parameters(policy.parameters + rate * change)
    np.testing.assert_allclose(agent.policy.parameters, policy.parameters, atol=2e-5)
    assert metrics["clip_fraction"] == pytest.approx(np.mean(clipped), abs=0.002)
    assert metrics["clip_fraction"] > 0.1


def critic_value(agent):
    """Of a linear critic of one state."""
    saved = agent._core.state().tensors
    spread = np.sqrt(saved["critic.targets.squares"] / saved["critic.targets.count"])
    return (saved["critic.targets.mean"] + spread * saved["critic.parameters"].sum()).item()


@pytest.mark.parametrize("algorithm", [ps.A2C, ps.PPO, ps.NPG, ps.TRPO])
@pytest.mark.parametrize(("terminates", "value"), [(False, 10), (True, 1 / (1 - 0.9 * 0.8))])
def test_a_critic_bootstraps_through_a_time_limit_only(algorithm, terminates, value):
    env = Scripted(
        spaces.Discrete(1), length=5, terminated=lambda env: terminates and env.time == 5
    )
    agent = algorithm(
        env, gamma=0.9, gae_lambda=0, critic="linear", rollout_steps=20, critic_learning_rate=0.05
    )
    agent.learn(iterations=600)
    assert critic_value(agent) == pytest.approx(value, rel=0.02)


@pytest.mark.parametrize("algorithm", [ps.A2C, ps.PPO])
def test_the_bootstrap_is_from_the_true_last_observation(algorithm):
    """Episodes start in state 0 and are cut on reaching state 1, which only action 1 does."""
    labels = spaces.Discrete(2)
    starts = itertools.cycle([0, 0, 0, 1])
    env = Scripted(
        labels,
        labels,
        length=1,
        observe=lambda env: (env.action or env.observation) if env.time else next(starts),
        reward=lambda env: 1.0 if env.observation else -0.1 * env.action,
    )
    agent = algorithm(env, gamma=0.9, rollout_steps=64)
    agent.learn(iterations=150)
    assert agent.policy.probabilities(0)[1] > 0.9


@pytest.mark.parametrize("steps", [1, 2, 65])
def test_a_last_minibatch_of_one_sample_leaves_finite_parameters(steps):
    agent = ps.PPO(
        "Pendulum-v1", num_envs=1, rollout_steps=steps, batch_size=64 if steps > 2 else 1
    )
    assert np.isfinite(agent.learn(iterations=5)["kl"]).all()
    assert np.isfinite(agent.policy.parameters).all()


def test_the_learning_rate_falls_over_its_own_length():
    def second_step(**options):
        start, agent = starting(
            ps.REINFORCE, ACTIONS[1], baseline="none", learning_rate=0.01, **options
        )
        for _ in range(2):
            start = agent.policy
            feed(agent, 10, 5)
            agent.update()
        return np.linalg.norm(agent.policy.parameters - start.parameters)

    assert second_step(decay_steps=20) / second_step(decay_steps=0) == pytest.approx(
        0.525, rel=1e-3
    )
    assert second_step(decay_steps=5) / second_step(decay_steps=0) == pytest.approx(0.05, rel=1e-3)
