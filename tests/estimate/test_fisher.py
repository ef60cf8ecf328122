import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import policysearch as ps
from support import box, randomized

KINDS = ["linear", "rbf", "tiles", "mlp"]
SMALL = {"hidden": [5, 4], "basis": 2, "tilings": 2}
ACTIONS = [box(2, 2, 10), spaces.Discrete(4), spaces.MultiDiscrete([2, 1, 3]), "squashed"]


def small_policy(actions, kind="mlp"):
    if actions == "squashed":
        agent = ps.SAC(
            observation_space=box(2),
            action_space=box(2, 2, 10, float),
            policy=kind,
            activation="tanh",
            **SMALL,
        )
        return randomized(agent.policy)
    return randomized(ps.Policy(box(2), actions, kind, **SMALL))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("actions", ACTIONS, ids=str)
def test_the_fisher_matrix_is_the_curvature_of_the_kl(actions, kind):
    policy, random = small_policy(actions, kind), np.random.default_rng(0)
    x = random.uniform(-1, 1, (150, 2))
    fisher, theta = ps.estimate.fisher(policy, x), policy.parameters

    def curvature(direction, step=2e-3):
        moved = (policy.with_parameters(theta + sign * step * direction) for sign in (1, -1))
        return sum(ps.estimate.kl(policy, each, x) for each in moved) / step**2

    np.testing.assert_array_equal(fisher, fisher.T)
    for direction in random.normal(size=(12, theta.size)):
        assert curvature(direction) > 0.01
        assert direction @ fisher @ direction == pytest.approx(curvature(direction), rel=2e-3)
        product = ps.estimate.fisher_product(policy, x, direction)
        np.testing.assert_allclose(product, fisher @ direction, atol=1e-5 * np.abs(product).max())


@settings(max_examples=25)
@given(
    hidden=st.lists(st.integers(1, 30), max_size=2),
    activation=st.sampled_from(["tanh", "relu"]),
    choices=st.integers(1, 5),
    count=st.integers(1, 9) | st.integers(500, 1300),
    scale=st.sampled_from([1e-200, 1, 1e200]),
)
def test_any_shape_gives_the_expected_outer_product_of_scores(
    hidden, activation, choices, count, scale
):
    policy = randomized(
        ps.Policy(box(7), spaces.Discrete(choices), hidden=hidden, activation=activation)
    )
    x = np.random.default_rng(count).uniform(-1, 1, (count, 7))
    expected = 0
    for action, p in enumerate(policy.probabilities(x).T):
        scores = ps.estimate.scores(policy, x, np.full(count, action))
        expected = expected + scores.T @ (scores * p[:, None]) / count
    np.testing.assert_allclose(ps.estimate.fisher(policy, x), expected, atol=2e-5)
    vector = np.cos(np.arange(len(expected)))
    found = ps.estimate.fisher_product(policy, x, scale * vector) / scale
    np.testing.assert_allclose(found, expected @ vector, atol=2e-4)


def test_a_sure_policy_has_no_information():
    policy = ps.Policy(box(1), spaces.Discrete(3), "linear").with_parameters(
        [0, 0, 0, 500, 0, -500]
    )
    np.testing.assert_allclose(ps.estimate.fisher(policy, [0.5]), 0, atol=1e-20)


def test_a_squashed_policy_has_the_density_and_scores_of_its_samples():
    policy, x = small_policy("squashed"), np.tile([0.3, -0.4], (20_000, 1))
    actions = policy.sample(x, seed=0)
    own = np.arctanh((actions - 6) / 4)
    expected = stats.norm.logpdf(own, own.mean(0), own.std(0)) - np.log(4 * (1 - np.tanh(own) ** 2))
    assert np.abs(policy.log_prob(x, actions) - expected.sum(axis=1)).mean() < 0.02
    np.testing.assert_allclose(policy(x[0]), 6 + 4 * np.tanh(own.mean(0)), atol=0.1)
    scores, fisher = ps.estimate.scores(policy, x, actions), ps.estimate.fisher(policy, x[0])
    np.testing.assert_allclose(scores.T @ scores / len(x), fisher, atol=0.07 * fisher.max())


def test_a_matrix_past_the_limit_names_the_alternative():
    policy = ps.Policy(box(3), box(1), hidden=[100, 100])
    with pytest.raises(ValueError, match=r"10,000 parameters.*fisher_product"):
        ps.estimate.fisher(policy, np.zeros(3))
    with pytest.raises(ValueError, match=r"10,000 parameters.*conjugate_gradient"):
        ps.NPG("Pendulum-v1", hidden=[100, 100], solver="dense")
    with pytest.raises(ValueError, match="for each of the 10602 parameters"):
        ps.estimate.fisher_product(policy, np.zeros(3), [1, 2])
