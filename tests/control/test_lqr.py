import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

import policysearch as ps
from support import positive_definite

lqr = ps.control.lqr
SIZES = {"n": st.integers(1, 14), "m": st.integers(1, 9), "seed": st.integers(0, 999)}


@given(**SIZES)
def test_an_infinite_horizon_agrees_with_scipy(n, m, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(n, n)) * 1.1 / np.sqrt(n), random.normal(size=(n, m))
    joint = positive_definite(random, n + m)
    q, r, cross = joint[:n, :n], joint[n:, n:], joint[:n, n:]
    p = linalg.solve_discrete_are(a, b, q, r, s=cross)
    result = lqr(a, b, q, r, N=cross)
    np.testing.assert_allclose(result.cost_to_go, p, atol=1e-7 * np.abs(p).max())
    gain = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a + cross.T)
    np.testing.assert_allclose(result.gain, gain, atol=1e-6 * np.abs(gain).max())


@pytest.mark.parametrize(
    ("a", "b", "q", "r"),
    [
        ([[2.0]], [[1.0]], [[0.0]], [[1.0]]),  # an unstable mode that costs nothing
        ([[1, 0.1], [0, 1]], [[0], [0.1]], np.eye(2), [[0.0]]),  # free control
        ([[1, 1e-4], [0, 1]], [[0], [1e-4]], np.diag([1.0, 0]), [[1.0]]),  # a short time step
        (np.diag([0.5, 1.5]), [[0], [1e-3]], 1e6 * np.eye(2), [[1e-6]]),  # not controllable
    ],
)
def test_awkward_problems_agree_with_scipy(a, b, q, r):
    p = linalg.solve_discrete_are(a, b, q, r)
    np.testing.assert_allclose(lqr(a, b, q, r).cost_to_go, p, atol=1e-7 * np.abs(p).max())


def test_an_integrator_that_costs_nothing_is_left_alone():
    result = lqr(np.diag([1, 2]), np.eye(2), [0, 1], 1)
    np.testing.assert_allclose(result.gain, np.diag([0, (1 + 5**0.5) / 2]), atol=1e-6)


def kkt_solution(a, b, offset, joint, slopes, terminal, terminal_slope, x0):
    """All states and controls at once, with the dynamics as constraints."""
    horizon, n, m = b.shape
    hessian = linalg.block_diag(*joint, terminal)
    constraints = np.zeros(((horizon + 1) * n, len(hessian)))
    for t in range(horizon + 1):
        at = t * (n + m)
        constraints[t * n : (t + 1) * n, at : at + n] = np.eye(n)
        if t > 0:
            constraints[t * n : (t + 1) * n, at - n - m : at] = -np.hstack([a[t - 1], b[t - 1]])
    system = np.block([[hessian, constraints.T], [constraints, np.zeros((len(constraints),) * 2)]])
    right = np.r_[-slopes.ravel(), -terminal_slope, x0, offset.ravel()]
    solution = np.linalg.solve(system, right)
    points = solution[: horizon * (n + m)].reshape(horizon, -1)
    return points[:, :n], points[:, n:], -solution[len(hessian) :].reshape(-1, n)


@given(horizon=st.integers(1, 8), **SIZES)
def test_a_time_varying_affine_problem_agrees_with_the_kkt_system(horizon, n, m, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(horizon, n, n)) / np.sqrt(n), random.normal(size=(horizon, n, m))
    joint, terminal = positive_definite(random, horizon, n + m), positive_definite(random, n)
    offset, slopes = random.normal(size=(horizon, n)), random.normal(size=(horizon, n + m))
    last, x0 = random.normal(size=(2, n))
    x, u, costates = kkt_solution(a, b, offset, joint, slopes, terminal, last, x0)
    affine = {"offset": offset, "q": slopes[:, :n], "r": slopes[:, n:], "terminal_slope": last}
    result = lqr(
        a, b, joint[:, :n, :n], joint[:, n:, n:], N=joint[:, :n, n:], terminal=terminal, **affine
    )
    np.testing.assert_allclose(
        result.feedforward - np.einsum("tij,tj->ti", result.gain, x), u, atol=1e-7
    )
    gradients = np.einsum("tij,tj->ti", result.cost_to_go[:-1], x) + result.slope[:-1]
    np.testing.assert_allclose(gradients, costates[:-1], atol=1e-6)


def test_a_long_horizon_tends_to_the_infinite_one():
    problem = [[1.2, 0.1], [0, 1]], [0, 0.1], [1, 2], 0.5
    affine = {"offset": [0.1, -0.3], "q": [1, 2], "r": 0.7, "N": [[0.1], [0.2]]}
    finite, infinite = lqr(*problem, 2000, **affine), lqr(*problem, **affine)
    for name, array in vars(infinite).items():
        assert np.all(array != 0)
        np.testing.assert_allclose(getattr(finite, name)[0], array, rtol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((np.diag([2, 0.5]), [0, 1], 1, 1), {}, "cannot be stabilised"),
        ((np.eye(2), [0, 1], 1, 1), {}, "cannot be stabilised"),
        ((1.5 * np.eye(2), [0.3, 0.7], 1, 1), {}, "cannot be stabilised"),
        ((np.diag([2, 0.5]), [0, 1], 1, 1, 2000), {}, "cannot be stabilised"),
        ((0.5, 1, 1, -9), {}, "not positive definite"),
        ((0.5, 1, 1, -9, 5), {}, "not positive definite at step 4"),
        ((np.ones((2, 3)), [0, 1], 1, 1), {}, r"A must have shape \(2, 2\)"),
        ((np.eye(2), [0, 1, 2], 1, 1), {}, r"B must have shape \(2, 1\)"),
        ((np.eye(2), [0, 1], np.eye(3), 1), {}, r"Q must have shape \(2, 2\)"),
        ((np.nan, 1, 1, 1), {}, "A must be finite"),
        (("A", 1, 1, 1), {}, "array of numbers"),
        ((np.ones((3, 1, 1)), 1, 1, 1, 4), {}, "A has 3 steps, but the horizon is 4"),
        ((1, 1, 1, 1, 0), {}, "horizon must be at least 1"),
        ((1, 1, 1, 1), {"terminal": 1}, "no terminal cost"),
        ((1, 1, 1, 1, 10**13), {}, "Shorten the horizon"),
    ],
)
def test_a_bad_problem_is_explained(arguments, keywords, message):
    with pytest.raises(ValueError, match=message):
        lqr(*arguments, **keywords)
