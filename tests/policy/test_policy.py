import pickle

import numpy as np
import pytest
from gymnasium import spaces
from scipy import special, stats

import policysearch as ps
from support import box, randomized

X = np.random.default_rng(0).uniform(-1, 1, (50, 2))


def test_a_gaussian_has_the_density_that_it_samples_from():
    space = spaces.Box(np.float32([2, -1e6]), np.float32([10, 1e6]))
    policy = ps.Policy(box(2), space, "linear", initial_std=0.1)
    draws = policy.sample(np.zeros((20_000, 2)), seed=0)
    normal = stats.norm([6, 0], [0.4, 1e5])
    for column in normal.cdf(draws).T:
        assert stats.kstest(column, "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(draws.T)[0, 1]) < 0.03
    np.testing.assert_allclose(
        policy.log_prob(X, draws[:50]), normal.logpdf(draws[:50]).sum(axis=1), rtol=1e-5
    )


def test_categories_have_the_probabilities_that_they_are_sampled_with():
    policy = randomized(
        ps.Policy(box(2), spaces.MultiDiscrete([3, 4], start=[-1, 0]), "linear"), scale=1
    )
    logits = np.r_[X[0], 1] @ policy.parameters.reshape(3, 7)
    first, second = special.softmax(logits[:3]), special.softmax(logits[3:])
    np.testing.assert_allclose(policy.probabilities(X[0]), np.r_[first, second], rtol=1e-5)
    assert policy(X[0]).tolist() == [first.argmax() - 1, second.argmax()]
    assert policy.log_prob(X[0], [1, 2]) == pytest.approx(np.log(first[2] * second[2]), rel=1e-5)
    draws = policy.sample(np.tile(X[0], (50_000, 1)), seed=1)
    counts = np.bincount((draws[:, 0] + 1) * 4 + draws[:, 1], minlength=12)
    assert stats.chisquare(counts, 50_000 * np.outer(first, second).ravel()).pvalue > 1e-3


def test_extreme_logits_stay_finite():
    policy = ps.Policy(box(2), spaces.Discrete(2), "linear").with_parameters(
        [0, 0, 0, 0, -1e4, 1e4]
    )
    assert policy.probabilities(X[0]).tolist() == [0, 1]
    assert policy.log_prob(X[0], 0) == pytest.approx(-2e4)
    assert np.isfinite(ps.estimate.scores(policy, X[:2], [0, 1])).all()


def test_samples_are_fresh_unless_seeded():
    policy = ps.Policy(box(2), box(4, -9, 9), initial_std=0.1)
    assert policy.sample(X[0]).tolist() != policy.sample(X[0]).tolist()
    assert policy.sample(X[0], seed=4).tolist() == policy.sample(X[0], seed=4).tolist()


def test_a_policy_never_changes():
    agent = ps.A2C("Pendulum-v1")
    policy = agent.policy
    before = policy.parameters
    agent.learn(iterations=3)
    policy.parameters[:] = 0
    randomized(policy)
    np.testing.assert_array_equal(policy.parameters, before)
    assert (agent.policy.parameters != before).any()


def test_arrays_of_any_type_and_stride_and_copies_agree():
    policy = randomized(ps.Policy(box(2), box(1)))
    whole = np.arange(20).reshape(10, 2) % 3
    expected = policy(whole.astype(float))
    for form in (
        whole,
        whole.tolist(),
        np.asfortranarray(whole, "f4"),
        whole.repeat(2, 0)[::2],
        whole.astype(">f8"),
    ):
        np.testing.assert_array_equal(policy(form), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(policy))(whole), expected)
    assert policy.controller()(whole[3]) == expected[3]
    assert policy(np.zeros((0, 2))).shape == (0, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda policy: policy([1, 2, 3]), r"shape \(3,\). Give shape \(2,\)"),
        (lambda policy: policy([0, np.nan]), r"observation\[1\] is NaN"),
        (lambda policy: policy(None), "must be a number"),
        (lambda policy: policy({"a": 1}), "must be a number"),
        (lambda policy: policy.log_prob(X, X[:3, :1]), "50 observations but 3 actions"),
        (lambda policy: policy.probabilities(X), "Use log_prob"),
        (lambda policy: policy.with_parameters([1]), "there are 1"),
        (lambda policy: policy.with_parameters(policy.parameters + 1e300), "finite"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call(ps.Policy(box(2), box(1)))


@pytest.mark.parametrize(
    ("kind", "share"), [("linear", 1e-3), ("rbf", 0.05), ("tiles", 0.05), ("mlp", 0.02)]
)
def test_a_critic_fits_targets_in_any_units(kind, share):
    x = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    y = 2 * x[:, 0] - x[:, 1] + (0 if kind == "linear" else np.sin(3 * x[:, 0] * x[:, 1]))
    critic = ps.Critic(box(2, 1e6 - 1, 1e6 + 1, np.float64), kind)
    assert critic(x[0] + 1e6) == 0
    critic.fit(x[:2500] + 1e6, 1e9 + 1e4 * y[:2500])
    errors = (critic(x[2500:] + 1e6) - 1e9) / 1e4 - y[2500:]
    assert np.sqrt(np.mean(errors**2)) < share * y.std()


def test_a_critic_refuses_bad_targets_and_stays_as_it_was():
    critic = ps.Critic(box(2)).fit(X, np.full(50, 7.0))
    for targets in (np.ones(3), np.full(50, np.nan)):
        with pytest.raises(ValueError, match="targets"):
            critic.fit(X, targets)
    np.testing.assert_allclose(critic(X), 7)
