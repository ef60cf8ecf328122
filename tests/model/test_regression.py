import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import policysearch as ps
from policysearch.model import GP, LWBR, propagate
from support import positive_definite

MODELS = pytest.mark.parametrize("kind", [GP, LWBR])
METHODS = ["moments", "linearize", "sigma_points"]


def examples(count, inputs=3, outputs=2, noise=0.05):
    random = np.random.default_rng([count, inputs])
    x = random.uniform(-2, 2, (count, inputs))
    y = np.sin(x @ random.normal(0, 0.7, (inputs, outputs)))
    return x, y + noise * random.normal(size=y.shape)


def reference(x, y, lengths, signal, noise, **arguments):
    kernel = ConstantKernel(signal**2) * RBF(lengths) + WhiteKernel(noise**2)
    return GaussianProcessRegressor(kernel, alpha=0, **arguments).fit(x, y)


@given(st.integers(1, 150), st.integers(1, 9))
def test_a_gp_agrees_with_scikit_learn(count, inputs):
    x, y = examples(count, inputs, 1)
    lengths, queries = np.linspace(0.7, 2, inputs), examples(37, inputs)[0]
    gp = GP(lengths, 1.3, 0.1).fit(x, y[:, 0], optimize=False)
    other = reference(x, y[:, 0], lengths, 1.3, 0.1, optimizer=None)
    mean, spread = other.predict(queries, return_std=True)
    np.testing.assert_allclose(gp.predict(queries, noise=True), [mean, spread**2], atol=1e-9)
    np.testing.assert_allclose(gp.predict(queries)[1], spread**2 - 0.01, atol=1e-9)
    value, slopes = other.log_marginal_likelihood(other.kernel_.theta, eval_gradient=True)
    own, gradient = gp.log_likelihood(gradient=True)
    assert own == pytest.approx(value, rel=1e-9) == gp.log_likelihood()
    np.testing.assert_allclose(gradient[0], [*slopes[1:-1], *2 * slopes[[0, -1]]], atol=1e-7)


def test_its_hyperparameters_are_as_likely_as_those_of_scikit_learn():
    x, y = examples(120)
    gp = GP().fit(x, y)
    best = [reference(x, column, np.ones(3), 1, 0.1).log_marginal_likelihood() for column in y.T]
    assert gp.log_likelihood() > sum(best) - 0.05
    np.testing.assert_allclose(gp.noise_std, 0.05, rtol=0.25)


def test_inducing_points_give_the_fitc_posterior_and_serve_large_data():
    x, y = examples(20_000, 2)
    gp, queries = GP(inducing=60).fit(x, y), x[:200]
    assert np.abs(gp.predict(queries)[0] - examples(20_000, 2, noise=0)[1][:200]).max() < 0.02
    with pytest.raises(ValueError, match=r"limited to 10,000 points.*inducing"):
        GP().fit(x, y)
    # Where the inducing points explain all the others, nothing is lost.
    x, y = np.tile(x[:30], (5, 1)), y[:150]
    exact, sparse = (GP(0.5, 1, 0.1, inducing=most).fit(x, y, False) for most in (None, 30))
    np.testing.assert_allclose(sparse.predict(queries), exact.predict(queries), atol=1e-4)


@given(st.integers(1, 80), st.integers(1, 6))
def test_lwbr_is_weighted_ridge_regression(count, inputs):
    x, y = examples(count, inputs, 1)
    lengths, query = np.linspace(1, 2, inputs), np.full(inputs, 0.3)
    standard = (np.vstack([x, query]) - x.mean(0)) / (x.std(0) if count > 1 else 1)
    *rows, own = np.c_[standard, np.ones(count + 1)]
    weighted = np.array(rows).T * np.exp(-(((x - query) / lengths) ** 2).sum(1))
    covariance = np.linalg.inv(weighted @ rows / 0.1**2 + np.eye(inputs + 1) / 2**2)
    mean, variance = LWBR(lengths, 2, 0.1).fit(x, y, optimize=False).predict([query])
    assert mean.item() == pytest.approx((own @ covariance @ weighted @ y).item() / 0.01, abs=1e-9)
    assert variance.item() == pytest.approx(own @ covariance @ own)


@MODELS
def test_a_fit_is_accurate_and_knows_its_errors_in_any_units(kind):
    x, y = examples(500)
    mean, variance = kind().fit(x[:300], y[:300]).predict(x[300:], noise=True)
    assert np.std(mean - y[300:]) < 0.11
    assert 0.6 < np.mean((mean - y[300:]) ** 2 / variance) < 1.6
    other = kind().fit(1e6 + x[:300] * [1e-3, 1, 1e3], 1e-8 * y[:300])
    np.testing.assert_allclose(
        other.predict(1e6 + x[300:] * [1e-3, 1, 1e3])[0] * 1e8, mean, atol=0.01
    )


@pytest.mark.parametrize("model", [GP(), GP(noise_std=0), GP(inducing=25), LWBR()])
@pytest.mark.parametrize("optimize", [True, False])
def test_repeated_rows_no_noise_and_constants_fit(model, optimize):
    x = np.tile(np.c_[np.linspace(-2, 2, 40), np.ones(40)], (4, 1))
    y = np.c_[np.sin(x[:, 0]), np.zeros(160), np.full(160, 3.0)]
    mean, variance = model.fit(x, y, optimize).predict(x)
    np.testing.assert_allclose(mean, y, atol=0.02 if optimize else 0.3)
    assert np.all((variance >= 0) & (variance < 0.1))
    assert np.isfinite(model.log_likelihood())


@pytest.mark.parametrize("inducing", [None, 20])
def test_moments_agree_with_monte_carlo(inducing):
    gp = GP(inducing=inducing).fit(*examples(45, outputs=3))
    random = np.random.default_rng(0)
    centre, spread = [0.5, -1, 1.5], 0.5 * positive_definite(random, 3)
    x = random.multivariate_normal(centre, spread, 400_000)
    means, variances = gp.predict(x, noise=True)
    joint = np.cov(np.c_[x, means].T)
    mean, covariance, cross = propagate(gp, centre, spread, noise=True)
    np.testing.assert_allclose(mean, means.mean(0), atol=0.004)
    np.testing.assert_allclose(covariance, joint[3:, 3:] + np.diag(variances.mean(0)), atol=0.004)
    np.testing.assert_allclose(cross, joint[:3, 3:], atol=0.004)
    assert np.abs(cross).max() > 0.1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("inputs", [1, 4])
def test_every_method_is_exact_on_a_linear_model_and_at_a_point(method, inputs):
    random = np.random.default_rng(1)
    x, slopes = random.uniform(-3, 3, (200, inputs)), random.normal(size=(inputs, 2))
    centre, spread = np.full(inputs, 0.2), 0.1 * positive_definite(random, inputs)
    for model in [GP()] if method == "moments" else [GP(), LWBR()]:
        found = propagate(model.fit(x, x @ slopes), centre, spread, method)
        exact = centre @ slopes, slopes.T @ spread @ slopes, spread @ slopes
        for own, true in zip(found, exact, strict=True):
            np.testing.assert_allclose(own, true, atol=0.01)
        model.fit(*examples(50, inputs))
        mean, covariance, _ = propagate(model, centre, 0 * spread, method)
        np.testing.assert_allclose(
            [[mean], [covariance.diagonal()]], model.predict([centre]), atol=1e-7
        )


@MODELS
@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda kind: kind().predict([1]), "Call fit first"),
        (lambda kind: kind(-1), "lengthscales must be positive"),
        (lambda kind: kind([1, 2]).fit(*examples(5)), "lengthscales has 2 numbers.*3 inputs"),
        (lambda kind: kind().fit([], []), "at least one"),
        (lambda kind: kind().fit([1, 2], [1]), "a row for each example"),
        (lambda kind: kind().fit([1, 2], [1, np.nan]), "targets.*row 1, column 0"),
        (lambda kind: kind().fit(*examples(5)).predict([[1, 2]]), "3 inputs"),
        (lambda kind: propagate(kind().fit([1], [1]), 0, -1, "linearize"), "negative eigenvalue"),
        (
            lambda kind: propagate(kind().fit([1], [1]), [0, 0], 1, "linearize"),
            "must have 1 numbers",
        ),
        (lambda kind: propagate(kind().fit([1], [1]), 0, 1, "taylor"), "one of moments"),
        (lambda _: propagate(LWBR().fit([1], [1]), 0, 1), "LWBR has no exact moments"),
        (lambda _: propagate(GP().fit(*examples(2001), False), [0] * 3, np.eye(3)), "2,000 points"),
        (lambda _: ps.model.Saturating([0], 0), "width must be positive"),
        (lambda _: ps.model.Quadratic([0], -1), "weights must not be negative"),
    ],
)
def test_bad_input_is_named(kind, call, complaint):
    with pytest.raises(ValueError, match=complaint):
        call(kind)
