import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import policysearch as ps
from policysearch.tabular import MDP, predict
from support import Scripted, box, random_mdp


@settings(max_examples=25)
@given(
    states=st.integers(1, 12) | st.integers(60, 200),
    actions=st.integers(1, 4),
    gamma=st.sampled_from([0, 0.9, 1]),
)
def test_the_solutions_are_the_sums_of_their_series(states, actions, gamma):
    mdp, pi = random_mdp(states, actions)
    chain, rewards = np.einsum("sa,sat->st", pi, mdp.transitions), (pi * mdp.rewards).sum(axis=1)
    values, visits, onward, occupied = 0, 0, rewards, mdp.start
    for _ in range(300):
        values, visits = values + onward, visits + occupied
        onward, occupied = gamma * chain @ onward, gamma * occupied @ chain
    np.testing.assert_allclose(mdp.values(pi, gamma=gamma), values, atol=1e-9)
    q = mdp.rewards + gamma * mdp.transitions @ values
    np.testing.assert_allclose(mdp.action_values(pi, gamma=gamma), q, atol=1e-9)
    np.testing.assert_allclose(mdp.visits(pi, gamma=gamma), visits, atol=1e-9)
    np.testing.assert_allclose(mdp.distribution(pi, gamma=gamma), visits / visits.sum(), atol=1e-9)


@pytest.mark.parametrize("gamma", [0.8, 1])
def test_the_gradient_is_the_derivative_of_the_start_value(gamma):
    mdp, pi = random_mdp(5, 3)
    shifts = 1e-6 * np.eye(15).reshape(15, 5, 3)
    slopes = [
        mdp.start @ (mdp.values(pi + h, gamma) - mdp.values(pi - h, gamma)) / 2e-6 for h in shifts
    ]
    assert np.abs(slopes).max() > 0.1
    np.testing.assert_allclose(mdp.gradient(pi, gamma).ravel(), slopes, atol=1e-7)


def corridor():
    transitions = np.zeros((3, 2, 3))
    transitions[[0, 0, 1, 1, 2], [0, 1, 0, 1, 0], [0, 1, 2, 0, 1]] = 1
    return MDP(transitions, -np.ones((3, 2)), [1, 0, 0])


@pytest.mark.parametrize(
    ("p", "value"), [(0.5, -12), (0.95, -44.2105), (0.05, -82.1053), (2 - 2**0.5, -11.65685)]
)
def test_the_corridors_known_values(p, value):
    assert corridor().values([[1 - p, p]] * 3, gamma=1)[0] == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize(
    "method", ["values", "action_values", "visits", "distribution", "gradient"]
)
def test_a_policy_that_never_ends_is_an_error_without_discounting(method):
    with pytest.raises(ValueError, match=r"never ends from state 0.*gamma below 1"):
        getattr(corridor(), method)([1, 1, 1], gamma=1)
    assert np.isfinite(getattr(corridor(), method)([1, 1, 1], gamma=0.9)).all()


def test_an_endless_state_that_is_never_reached_has_no_visits():
    mdp = MDP([[[0.5, 0]], [[0, 1]]], [[1], [1]], [1, 0])
    np.testing.assert_allclose(mdp.visits([0, 0], gamma=1), [2, 0])


@pytest.mark.parametrize("task", ["FrozenLake-v1", "CliffWalking-v1"])
def test_a_toy_text_task_has_the_values_of_its_episodes(task):
    mdp = pickle.loads(pickle.dumps(MDP.from_gymnasium(task)))
    policy = ps.Policy(mdp.observation_space, mdp.action_space, "tiles")
    if task == "CliffWalking-v1":  # up, along the top, and down
        heading = np.where(np.arange(48) % 12 == 11, 2, np.where(np.arange(48) < 12, 1, 0))
        policy = policy.with_parameters(4 * np.eye(4)[heading])
    exact = mdp.start @ mdp.values(policy, gamma=1)
    for env, episodes in ((gymnasium.make(task), 2000), (mdp, 50_000)):
        result = ps.evaluate(policy, env, episodes, deterministic=False)
        assert abs(result.mean - exact) < 4 * result.std / episodes**0.5 < 0.8 * abs(exact)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MDP(np.ones((2, 2)), 0, 0), "states, actions, states"),
        (lambda: MDP(np.zeros((2, 1, 3)), [[0], [0]], [1, 0]), r"shape \(2, 1, 2\)"),
        (lambda: MDP([[[0.7]]], [0], [1]), r"rewards must have shape \(1, 1\)"),
        (lambda: MDP([[[1.2]]], [[0]], [1]), "state 0 under action 0.*1.2"),
        (lambda: MDP([[[np.nan]]], [[0]], [1]), "state 0 under action 0"),
        (lambda: MDP([[[1]]], [[np.inf]], [1]), "finite"),
        (lambda: MDP([[[1]]], [[0]], [0.5]), "sum to 0.5"),
        (lambda: MDP(np.broadcast_to(0.0, (10**5, 4, 10**5)), 0, 0), r"limit.*QLearning"),
        (lambda: MDP.from_gymnasium("Blackjack-v1"), "no table of transitions"),
        (lambda: corridor().values([[0.5, 0.6]] * 3), "state 0.*sum to 1"),
        (lambda: corridor().values([0, 1, 2]), "action from 0 to 1"),
        (lambda: corridor().values([0, 1, 1], gamma=1.1), "gamma"),
        (lambda: predict(corridor(), [[1, 1]] * 3), "sum to 1"),
        (lambda: predict(corridor(), [0, 1, 1], method="sarsa"), "td, monte_carlo"),
        (lambda: predict("CartPole-v1", [0, 1]), "Give a Policy"),
        (lambda: predict("Pendulum-v1", ps.PPO("Pendulum-v1").policy, "q"), "Discrete action"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("features", ["tiles", "linear"])
@pytest.mark.parametrize("method", ["td", "monte_carlo"])
@pytest.mark.parametrize("target", ["v", "q"])
def test_prediction_converges_to_the_exact_values(target, method, features):
    mdp, pi = random_mdp(5, 2)
    exact = (mdp.values if target == "v" else mdp.action_values)(pi, gamma=0.9)
    found = predict(
        mdp, pi, target=target, method=method, episodes=30_000, gamma=0.9, features=features
    )
    np.testing.assert_allclose(found, exact, atol=0.06)
    assert np.ptp(exact) > 0.5


@pytest.mark.parametrize("features", ["tiles", "rbf", "linear"])
@pytest.mark.parametrize("method", ["td", "monte_carlo"])
def test_prediction_on_features_finds_a_smooth_value(method, features):
    """The reward is the first observation, and the next is independent of it, with mean zero."""
    env = Scripted(reward=lambda env: env.observation[0], terminated=lambda env: env.time == 5)
    values = predict(
        env,
        ps.Policy(box(2), box(1)),
        "v",
        method,
        episodes=3000,
        gamma=0.5,
        features=features,
        basis=4,
    )
    x = np.random.default_rng(0).uniform(-0.8, 0.8, (100, 2))
    np.testing.assert_allclose(values(x), x[:, 0], atol=0.12)
    assert values(x[0]) == values(x)[0]


def test_prediction_says_when_episodes_were_cut():
    with pytest.warns(RuntimeWarning, match="did not end"):
        predict(corridor(), [1, 1, 1], episodes=1)
