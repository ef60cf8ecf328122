"""The rules with a replay memory. Their gradients are read from Adam's first moment."""

import numpy as np
import pytest
from gymnasium import spaces
from scipy import special, stats

import policysearch as ps
from policysearch import _core
from support import Scripted, bits, box, randomized, run_python

X, FOLLOWING, REWARD, GAMMA = np.array([0.25, -0.5]), np.array([-0.75, 0.5]), 0.7, 0.9


def network(parameters, x, outputs):
    """One hidden layer of five, on a batch."""
    first = parameters[: (x.shape[-1] + 1) * 5].reshape(-1, 5)
    second = parameters[first.size : first.size + 6 * outputs].reshape(6, outputs)
    return np.tanh(x @ first[:-1] + first[-1]) @ second[:-1] + second[-1]


def q_value(parameters, x, actions):
    return network(parameters, np.column_stack([np.tile(x, (len(actions), 1)), actions]), 1)[:, 0]


def slope(function, parameters):
    return (
        np.array(
            [
                function(parameters + h) - function(parameters - h)
                for h in 1e-5 * np.eye(parameters.size)
            ]
        )
        / 2e-5
    )


def one_update(algorithm, actions, **options):
    """On many copies of one step, from random networks. Returns the tensors around it."""
    options |= {
        "hidden": [5],
        "activation": "tanh",
        "normalize": False,
        "gamma": GAMMA,
        "warmup_steps": 0,
    }
    options |= {"updates_per_step": 1, "update": "manual", "batch_size": 40_000}
    agent = algorithm(observation_space=box(2), action_space=actions, **options)
    action = agent.act(X)
    agent.observe(REWARD, FOLLOWING)
    state, random = agent._core.state(), np.random.default_rng(0)
    before = {
        name: random.normal(0, 0.4, array.shape).astype("f4")
        if name.endswith(".parameters")
        else array
        for name, array in state.tensors.items()
    }
    core = _core.Learner.from_state(_core.State(before, state.metadata), agent._task.problem, 0)
    core.update()
    return (
        agent,
        action,
        *(
            {name: array.astype(float) for name, array in each.items()}
            for each in (before, core.state().tensors)
        ),
    )


def check_gradient(after, name, expected):
    assert np.abs(expected).max() > 0.02
    np.testing.assert_allclose(
        10 * after[f"{name}.mean"], expected, atol=0.015 * np.abs(expected).max()
    )


def check_critics(before, after, action, target, count):
    for index in range(count):

        def fit(w):
            return -0.5 * (target - q_value(w, X, [action])[0]) ** 2

        name = f"critic{index}"
        check_gradient(after, f"{name}.optimizer", slope(fit, before[f"{name}.parameters"]))
        check_tracking(before, after, name, f"{name}.target")


def check_tracking(before, after, name, target):
    expected = 0.75 * before[f"{target}.parameters"] + 0.25 * after[f"{name}.parameters"]
    np.testing.assert_allclose(after[f"{target}.parameters"], expected, atol=1e-6)


# Stratified in each dimension, so that expectations over it are nearly exact.
NOISE = stats.norm.ppf(stats.qmc.Sobol(2, seed=0).random(4096))


@pytest.mark.parametrize(
    ("algorithm", "options"), [(ps.DDPG, {}), (ps.TD3, {"policy_delay": 1, "target_noise": 0.8})]
)
def test_the_deterministic_gradients_are_the_papers(algorithm, options):
    _, action, before, after = one_update(algorithm, box(2), tau=0.25, **options)
    count = 2 if algorithm is ps.TD3 else 1
    onward = np.clip(network(before["target_policy.parameters"], FOLLOWING, 2), -1, 1)
    onward = np.clip(onward + np.clip(options.get("target_noise", 0) * NOISE, -0.5, 0.5), -1, 1)
    values = [
        q_value(before[f"critic{i}.target.parameters"], FOLLOWING, onward) for i in range(count)
    ]
    check_critics(before, after, action, REWARD + GAMMA * np.min(values, axis=0).mean(), count)

    def objective(theta):
        return q_value(before["critic0.parameters"], X, [network(theta, X, 2)])[0]

    assert np.abs(network(before["policy.parameters"], X, 2)).max() < 1
    check_gradient(after, "optimizer", slope(objective, before["policy.parameters"]))
    check_tracking(before, after, "policy", "target_policy")


def test_the_soft_gradients_are_the_papers():
    _, action, before, after = one_update(ps.SAC, box(2), tau=0.25, temperature=0.3)

    def soft_value(theta, x, critics):
        mean, log_std = np.split(network(theta, x, 4) + np.log([1, 1, 0.8, 0.8]), 2)
        actions = np.tanh(mean + np.exp(log_std) * NOISE)
        log_probs = (stats.norm.logpdf(NOISE) - log_std - np.log1p(-(actions**2))).sum(axis=1)
        values = [q_value(before[f"critic{i}.{critics}"], x, actions) for i in range(2)]
        return np.mean(np.min(values, axis=0) - 0.3 * log_probs)

    theta = before["policy.parameters"]
    check_critics(
        before, after, action, REWARD + GAMMA * soft_value(theta, FOLLOWING, "target.parameters"), 2
    )
    check_gradient(
        after, "optimizer", slope(lambda theta: soft_value(theta, X, "parameters"), theta)
    )


@pytest.mark.parametrize("limit", [0.3, 100])
def test_replayed_steps_count_for_their_truncated_importance(limit):
    options = {"max_importance": limit, "entropy_weight": 0}
    agent, action, before, after = one_update(ps.ReplayActorCritic, spaces.Discrete(3), **options)
    theta, w = before["policy.parameters"], before["critic0.parameters"]

    def log_prob(theta):
        return special.log_softmax(network(theta, X, 3))[action]

    ratio = np.exp(log_prob(theta) - agent.policy.log_prob(X, action))
    error = min(ratio, limit) * (REWARD + GAMMA * network(w, FOLLOWING, 1) - network(w, X, 1))[0]
    assert ratio > 0.3
    check_gradient(after, "optimizer", error * slope(log_prob, theta))
    check_gradient(after, "critic0.optimizer", error * slope(lambda w: network(w, X, 1)[0], w))


def test_td3s_policy_moves_once_in_its_delay():
    agent = ps.TD3("Pendulum-v1", policy_delay=3, warmup_steps=100, iteration_steps=100)
    assert (
        agent.learn(iterations=2)["updates"].tolist()[-1]
        == agent._core.state().tensors["critic0.optimizer.steps"]
    )
    assert agent._core.state().tensors["optimizer.steps"] == 100 // 3


def test_sac_holds_the_entropy_at_its_target():
    env = Scripted(reward=lambda env: -1e4 * env.action[0] ** 2, terminated=lambda env: True)
    agent = ps.SAC(env, hidden=[16], batch_size=64, target_entropy=-0.5, learning_rate=0.003)
    assert agent.learn(6000)["entropy"][-1] == pytest.approx(-0.5, abs=0.3)


@pytest.mark.parametrize("algorithm", [ps.DDPG, ps.SAC])
def test_a_policy_beyond_the_bounds_comes_back(algorithm):
    start = ps.Policy(box(2), box(1), "linear").with_parameters([0, 0, 1.5, -0.5])
    env = Scripted(reward=lambda env: -((env.action[0] - 0.2) ** 2), terminated=lambda env: True)
    agent = algorithm(env, policy=start, hidden=[32], batch_size=64, learning_rate=0.003)
    agent.learn(4000)
    assert agent.policy([0, 0]) == pytest.approx(0.2, abs=0.15)


def test_update_with_nothing_new_takes_one_more_step():
    agent = ps.SAC("Pendulum-v1", updates_per_step=0.5, warmup_steps=100, iteration_steps=200)
    assert agent.update() is None
    assert agent.learn(200)["updates"].tolist() == [50]
    assert agent.update()["updates"] == 51


def test_splitting_a_large_batch_gives_the_same_bits():
    options = {
        "batch_size": 700,
        "warmup_steps": 90,
        "iteration_steps": 100,
        "precision": "bfloat16",
    }
    agents = [ps.SAC("Pendulum-v1", threads=threads, **options) for threads in (1, 2, 7)]
    for agent in agents:
        agent.learn(iterations=1)
    assert len({bits(agent) for agent in agents}) == 1


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_replay_stores_each_observation_once_in_its_own_type(dtype):
    space = box(100, 0, 255, dtype)
    agent = ps.TD3(Scripted(space, length=50), warmup_steps=10**6, replay_size=1000)
    agent.learn(2000)
    saved = agent._core.state().tensors["replay.0.rows"]
    assert 1 < saved.nbytes / (1000 * (space.low.nbytes + 4 + 4 + 1)) < 1.1


def test_replay_takes_memory_only_as_it_fills():
    grown = run_python("""
        import policysearch as ps
        def peak():  # getrusage would give the test runner's, if that is higher
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        agent = ps.SAC("Pendulum-v1", replay_size=10**8, warmup_steps=10**9, num_envs=16)
        agent.learn(iterations=1)
        before = peak()
        agent.learn(4 * 10**6)
        print(before, peak() - before)
    """)
    before, growth = (1024 * int(size) for size in grown.split())
    assert before < 400e6
    assert growth < 1.25 * 4e6 * (12 + 4 + 4 + 1)


def test_a_replay_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="Lower replay_size"):
        ps.SAC(Scripted(box(10_000)), replay_size=4 * 10**9)


def test_ppo_goes_on_from_a_policy_of_any_other_method():
    for algorithm, task in ((ps.SAC, "Pendulum-v1"), (ps.QLearning, "MountainCar-v0")):
        start = randomized(algorithm(task).policy, scale=0.1)
        assert (ps.PPO(task, policy=start).learn(iterations=2)["kl"] > 0).all()
