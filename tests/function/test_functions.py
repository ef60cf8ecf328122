"""The kernels against the plain forms of their functions, in double precision."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import policysearch as ps
from support import box, randomized


def unbounded(size):
    return box(size, -np.inf, np.inf, np.float64)


def plain_mlp(parameters, widths, activation, x):
    """The outputs, and a function from their gradients to that of the parameters."""
    weights, inputs, at = [], [], 0
    for index, (rows, columns) in enumerate(itertools.pairwise(widths)):
        if index:
            x = np.tanh(x) if activation == "tanh" else np.maximum(x, 0)
        inputs.append(np.column_stack([x, np.ones(len(x))]))
        weights.append(parameters[at : (at := at + (rows + 1) * columns)].reshape(-1, columns))
        x = inputs[-1] @ weights[-1]

    def backward(gradient):
        parts = []
        for layer, seen in zip(reversed(weights), reversed(inputs), strict=True):
            parts.insert(0, (seen.T @ gradient).ravel())
            y = seen[:, :-1]
            gradient = gradient @ layer[:-1].T * (1 - y**2 if activation == "tanh" else y > 0)
        return np.concatenate(parts)

    return x, backward


@given(
    widths=st.lists(st.integers(1, 70) | st.sampled_from([16, 64, 130]), min_size=2, max_size=5),
    activation=st.sampled_from(["tanh", "relu"]),
    count=st.integers(1, 20) | st.integers(60, 600),
)
def test_an_mlp_of_any_shape_matches_the_plain_form(widths, activation, count):
    inputs, *hidden, outputs = widths
    policy = ps.Policy(unbounded(inputs), unbounded(outputs), hidden=hidden, activation=activation)
    random = np.random.default_rng(count)
    weights = random.normal(0, 0.2, policy.parameters.size - outputs)
    policy = policy.with_parameters(np.r_[weights, np.zeros(outputs)])
    x = random.normal(size=(count, inputs)).astype("f4").astype(float)
    means, backward = plain_mlp(policy.parameters, widths, activation, x)
    np.testing.assert_allclose(policy(x), means, atol=2e-5 * (1 + np.abs(means).max()))

    # With unit variance, the score by a mean is the action's distance from it.
    noise, factors = random.normal(size=means.shape), random.normal(size=count)
    expected = backward(noise * factors[:, None] / count)
    found = ps.estimate.gradient(policy, x, means + noise, factors)[:-outputs]
    np.testing.assert_allclose(found, expected, atol=1e-4 * (1 + np.abs(expected).max()))


@pytest.mark.parametrize("kind", ["linear", "rbf", "tiles", "mlp"])
def test_an_action_does_not_depend_on_the_rest_of_its_batch(kind):
    policy = randomized(ps.Policy(box(3), unbounded(2), kind))
    x = np.random.default_rng(0).uniform(-1, 1, (1000, 3))
    together = policy(x)
    for rows in (slice(0, 1), slice(5, 12), slice(100, 117), slice(3, 990)):
        np.testing.assert_array_equal(policy(x[rows]), together[rows])


def test_tanh_is_accurate_everywhere():
    policy = ps.Policy(unbounded(1), unbounded(1), hidden=[1], normalize=False)
    x = np.float32(np.r_[np.linspace(-12, 12, 20001), np.geomspace(1e-20, 1e15, 500)])[:, None]
    found = policy.with_parameters([1, 0, 1, 0, 0])(x)
    np.testing.assert_allclose(found, np.tanh(x.astype(float)), rtol=6e-7)
    assert np.abs(found).max() <= 1


@given(inputs=st.integers(1, 3), basis=st.integers(1, 6))
def test_radial_basis_functions_match_the_plain_form(inputs, basis):
    policy = randomized(ps.Policy(box(inputs, 2, 10), unbounded(2), "rbf", basis=basis))
    x = np.random.default_rng(0).uniform(2, 10, (70, inputs))
    centres = np.array(list(itertools.product(range(basis), repeat=inputs)))
    distances = (((x[:, None] - 2) / 8 * (basis - 1) - centres) ** 2).sum(axis=2)
    features = np.exp(-distances / (2 * 0.7**2))
    weights = policy.parameters[:-2].reshape(-1, 2)
    expected = features / features.sum(axis=1, keepdims=True) @ weights[:-1] + weights[-1]
    np.testing.assert_allclose(policy(x), expected, atol=1e-5)


@given(inputs=st.integers(1, 3), basis=st.integers(1, 6), tilings=st.integers(1, 9))
def test_tile_coding_matches_the_plain_form(inputs, basis, tilings):
    policy = randomized(
        ps.Policy(box(inputs, 2, 10), unbounded(2), "tiles", basis=basis, tilings=tilings)
    )
    x = np.random.default_rng(0).uniform(1, 11, (70, inputs))
    weights = policy.parameters[:-2].reshape(tilings, *[basis + 1] * inputs, 2)
    position = (np.clip(x, 2, 10) - 2) / 8 * basis
    expected = np.zeros((70, 2))
    for tiling in range(tilings):
        shift = tiling * (2 * np.arange(inputs) + 1) % tilings / tilings
        expected += weights[tiling][tuple((position + shift).astype(int).T)] / tilings
    np.testing.assert_allclose(policy(x), expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["linear", "rbf", "tiles", "mlp"])
def test_new_statistics_leave_a_policy_as_it_was(kind):
    env = ps.make("CartPole-v1")
    start = randomized(ps.Policy(env.observation_space, env.action_space, kind))
    agent = ps.A2C("CartPole-v1", policy=start, learning_rate=0)
    agent.learn(iterations=20)
    x = ps.Collector("CartPole-v1").collect(start, 20).observations
    np.testing.assert_allclose(agent.policy.probabilities(x), start.probabilities(x), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"kind": "rbf", "basis": 10}, ValueError, "limit is 1e\\+07.*mlp"),
        ({"kind": "tiles", "basis": 10**7}, ValueError, "limit"),
        ({"hidden": [10**6] * 3}, MemoryError, "smaller hidden"),
    ],
)
def test_a_function_past_the_limits_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        ps.Policy(box(9), box(1), **options)
