import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import policysearch as ps
from support import box, randomized

SHAPES = st.lists(st.integers(1, 19), min_size=1, max_size=3).map(tuple)
FRACTIONS = st.sampled_from([0, 0.5, 0.99, 1])


def sum_forward(terms, done, decay):
    """The definition: each sum runs to the end of its episode."""
    sums = np.zeros_like(terms)
    for start in range(len(terms)):
        alive = np.ones(terms.shape[1:])
        for t in range(start, len(terms)):
            sums[start] += alive * decay ** (t - start) * terms[t]
            alive = alive * ~done[t]
    return sums


@given(shape=SHAPES, gamma=FRACTIONS, gae_lambda=FRACTIONS)
def test_returns_and_advantages_match_their_definitions(shape, gamma, gae_lambda):
    random = np.random.default_rng(shape)
    rewards, values, next_values = random.normal(size=(3, *shape))
    terminated, truncated = random.random((2, *shape)) < 0.2
    done = terminated | truncated
    found = ps.estimate.returns(np.asfortranarray(rewards), done.astype("f4"), gamma=gamma)
    np.testing.assert_allclose(found, sum_forward(rewards, done, gamma), atol=1e-12)
    errors = rewards + gamma * next_values * ~terminated - values
    found = ps.estimate.advantages(
        rewards, values, next_values, terminated, truncated, gamma=gamma, gae_lambda=gae_lambda
    )
    np.testing.assert_allclose(found, sum_forward(errors, done, gamma * gae_lambda), atol=1e-12)


def test_a_terminated_step_never_looks_at_its_next_value():
    assert ps.estimate.advantages([1], [0], [np.nan], [True], [True]).tolist() == [1]


@pytest.mark.parametrize("kind", ["linear", "rbf", "tiles", "mlp"])
@pytest.mark.parametrize(
    "actions", [box(2, 2, 10), spaces.Discrete(3, start=1), spaces.MultiDiscrete([2, 3])], ids=str
)
def test_scores_are_the_derivative_of_the_log_probability(kind, actions):
    policy = randomized(ps.Policy(box(2), actions, kind, hidden=[7, 5], basis=3, tilings=2))
    x = np.random.default_rng(1).uniform(-1, 1, (90, 2))
    a = policy.sample(x, seed=0)
    theta, step = policy.parameters, 0.01
    differences = [
        policy.with_parameters(theta + shift).log_prob(x, a)
        - policy.with_parameters(theta - shift).log_prob(x, a)
        for shift in step * np.eye(theta.size)
    ]
    scores = ps.estimate.scores(policy, x, a)
    assert np.abs(scores).max() > 0.3
    np.testing.assert_allclose(scores, np.transpose(differences) / (2 * step), atol=1e-3, rtol=1e-3)
    weights = np.random.default_rng(2).normal(size=90)
    np.testing.assert_allclose(
        ps.estimate.gradient(policy, x, a, weights), weights @ scores / 90, atol=1e-6
    )


@pytest.mark.parametrize("gap", [1e-3, 1])
def test_kl_matches_the_closed_forms(gap):
    x = np.random.default_rng(0).uniform(-1, 1, (200, 2))

    def pair(actions):
        old = randomized(ps.Policy(box(2), actions, "linear"))
        return old, old.with_parameters(old.parameters + randomized(old, 1, gap).parameters)

    old, new = pair(spaces.Discrete(4))
    expected = special.rel_entr(old.probabilities(x), new.probabilities(x)).sum(axis=1).mean()
    assert ps.estimate.kl(old, new, x) == pytest.approx(expected, rel=1e-3)
    old, new = pair(box(2, -np.inf, np.inf, float))
    ratio = np.exp(2 * (old.parameters[-2:] - new.parameters[-2:]))
    shift = (old(x) - new(x)) / np.exp(new.parameters[-2:])
    expected = 0.5 * (ratio - 1 - np.log(ratio) + shift**2).sum(axis=1).mean()
    assert ps.estimate.kl(old, new, x) == pytest.approx(expected, rel=1e-3)


def test_the_building_blocks_give_the_corridors_exact_gradient():
    policy = ps.Policy(spaces.Discrete(1), spaces.Discrete(2), "linear").with_parameters(
        [0, 0, 0, -1]
    )
    estimates = []
    for seed in range(20):
        collector = ps.Collector("policysearch/ShortCorridor-v0", 4, seed=seed)
        batch = collector.collect(policy, 40_000)
        returns = ps.estimate.returns(batch.rewards, batch.done, gamma=1)
        weights = (returns - returns.mean()) / batch.done.mean()
        estimates.append(
            ps.estimate.gradient(policy, batch.observations, batch.actions, weights)[3]
        )
    p = special.expit(-1)
    exact = 2 * (p * p - 4 * p + 2) / (p * (1 - p))  # dV/dp times dp/dlogit
    assert abs(np.mean(estimates) - exact) < 3 * stats.sem(estimates) < 0.03 * exact


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.estimate.returns([1, 2], [False]), r"shape \(2,\) but done has shape \(1,\)"),
        (lambda: ps.estimate.returns(1, True), "first axis"),
        (lambda: ps.estimate.returns([1], [True], gamma=2), "gamma"),
        (
            lambda: ps.estimate.gradient(ps.Policy(box(1), box(1)), [[0]], [[0]], [1, 2]),
            "2 weights",
        ),
        (
            lambda: ps.estimate.kl(ps.Policy(box(1), box(1)), ps.Policy(box(2), box(1)), [0]),
            "observation space",
        ),
        (
            lambda: ps.estimate.scores(
                ps.Policy(box(1), box(1), hidden=[999] * 2), *np.zeros((2, 10**6, 1))
            ),
            "never stores",
        ),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
