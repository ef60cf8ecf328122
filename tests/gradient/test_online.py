"""The rules that learn at each step, against their equations in NumPy."""

import numpy as np
import pytest
from gymnasium import spaces

import policysearch as ps
from support import ACTIONS, Subject, box, randomized

LINEAR = {
    "critic": "linear",
    "normalize": False,
    "optimizer": "sgd",
    "warmup_steps": 0,
    "decay_steps": 0,
}
RATES = {"gamma": 0.9, "learning_rate": 0.05, "critic_learning_rate": 0.1}


def made_up_steps(agent, count):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (count + 1, 2))
    for t in range(count):
        action, reward = agent.act(x[t]), random.normal()
        terminated, truncated = t % 14 == 6, t % 14 == 13
        agent.observe(reward, x[t + 1], terminated, truncated)
        yield x[t], action, reward, x[t + 1], terminated, truncated


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
@pytest.mark.parametrize(("decay", "discounted"), [(0, False), (0, True), (0.7, True)])
def test_actor_critic_is_the_books(actions, decay, discounted):
    policy = randomized(ps.Policy(box(2), actions, hidden=[5], normalize=False))
    options = {"policy": policy, "gae_lambda": decay, "discount_gradient": discounted}
    agent = ps.ActorCritic(
        observation_space=box(2), action_space=actions, **LINEAR | RATES | options
    )
    w, trace, critic_trace, emphasis = np.zeros(3), 0, 0, 1
    for x, action, reward, following, terminated, truncated in made_up_steps(agent, 40):
        error = reward + 0.9 * (not terminated) * w @ [*following, 1] - w @ [*x, 1]
        critic_trace = 0.9 * decay * critic_trace + np.r_[x, 1]
        trace = 0.9 * decay * trace + emphasis * ps.estimate.scores(policy, x, action)[0]
        w += 0.1 * error * critic_trace
        policy = policy.with_parameters(policy.parameters + 0.05 * error * trace)
        emphasis *= 0.9 if discounted else 1
        if terminated or truncated:
            trace, critic_trace, emphasis = 0, 0, 1
    np.testing.assert_allclose(agent.policy.parameters, policy.parameters, atol=1e-4)


@pytest.mark.parametrize("hidden", [(), (5,)])
def test_copdac_is_the_papers(hidden):
    policy = start = randomized(ps.Policy(box(2), ACTIONS[0], hidden=hidden, normalize=False))
    agent = ps.COPDAC(
        observation_space=box(2), action_space=ACTIONS[0], policy=policy, **LINEAR | RATES
    )
    v, w = np.zeros(3), np.zeros(policy.parameters.size)
    for x, action, reward, following, terminated, _ in made_up_steps(agent, 40):
        theta = policy.parameters
        shifted = [
            [policy.with_parameters(theta + s * h)(x) for s in (1, -1)]
            for h in 0.01 * np.eye(w.size)
        ]
        jacobian = np.array([(up - down) / 0.02 for up, down in shifted]).T
        features = (action - policy(x)) @ jacobian
        error = reward + 0.9 * (not terminated) * v @ [*following, 1] - v @ [*x, 1] - features @ w
        policy = policy.with_parameters(theta + 0.05 * jacobian.T @ jacobian @ w)
        w, v = w + 0.1 * error * features, v + 0.1 * error * np.r_[x, 1]
    assert np.abs(policy.parameters - start.parameters).max() > 0.05
    np.testing.assert_allclose(agent.policy.parameters, policy.parameters, atol=5e-4)


BOOTSTRAPPING = [
    "actorcritic",
    "replayactorcritic",
    "copdac",
    "ddpg",
    "td3",
    "sac",
    "sarsa",
    "qlearning",
]


@pytest.mark.parametrize("name", BOOTSTRAPPING)
@pytest.mark.parametrize(("terminates", "value"), [(False, 10), (True, 1 / (1 - 0.9 * 0.8))])
def test_a_critic_bootstraps_through_a_time_limit_only(name, terminates, value):
    algorithm = Subject(name)
    env = algorithm.scripted(
        observation_space=spaces.Discrete(1),
        observe=lambda env: 0,
        terminated=lambda env: terminates and env.time == 5,
    )
    # With no warm-up the critic starts from zero, not from a guess that happens to be right.
    options = {
        "temperature": 0,
        "tau": 0.2,
        "updates_per_step": 1,
        "critic_learning_rate": 0.003,
        "learning_rate": 0.03 if name in BOOTSTRAPPING[-2:] else 0,
    }
    history = algorithm(env, gamma=0.9, warmup_steps=0, **algorithm.known(options)).learn(
        3000 if "replay_size" in algorithm.options else 9000
    )
    assert history["value"][-5:].mean() == pytest.approx(value, rel=0.05)


@pytest.mark.parametrize("name", BOOTSTRAPPING)
def test_a_diverging_update_is_refused(name):
    algorithm = Subject(name)
    env = algorithm.scripted(reward=lambda env: 1e200 if env.total == 150 else 1.0)
    agent = algorithm(
        env, **({"updates_per_step": 4} if "replay_size" in algorithm.options else {})
    )
    with pytest.raises(ps.NumericalError, match="diverged"):
        agent.learn(1000)
    assert np.isfinite(agent.policy.parameters).all()


def test_correlated_noise_keeps_its_spread():
    options = {"noise_correlation": 0.9, "initial_std": 0.5, "update": "manual", "num_envs": 40}
    agent = ps.COPDAC(observation_space=box(1), action_space=ACTIONS[0], **options)
    actions = np.array([agent.act(np.zeros((40, 1))) for _ in range(1000)])[100:]
    assert actions.std() == pytest.approx(0.5, rel=0.05)
    assert np.corrcoef(actions[1:].ravel(), actions[:-1].ravel())[0, 1] == pytest.approx(
        0.9, abs=0.01
    )
