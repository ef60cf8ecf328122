"""Each rule against its equations, or against what it is known to do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize, special, stats

import policysearch as ps

MEAN, STD = np.array([1.0, -2, 0.5]), np.array([0.5, 1, 2])


def one_generation(algorithm, objective=lambda x: np.sin(x) @ [1, 2, 3], **options):
    """Returns the search, its standard normal draws, their returns and the metrics."""
    search = algorithm(mean=MEAN, std=STD, **options)
    candidates = search.ask()
    returns = objective(candidates)
    return search, (candidates - MEAN) / STD, returns, search.tell(returns)


def check(search, shift, covariance=None, atol=1e-6):
    """Both are given in z."""
    assert np.abs(shift).max() > 0.01
    np.testing.assert_allclose(search.mean, MEAN + STD * shift, atol=1e-6)
    if covariance is not None:
        np.testing.assert_allclose(
            search.covariance, covariance * np.outer(STD, STD), rtol=1e-3, atol=atol
        )


@pytest.mark.parametrize("population", [4, 20])
def test_finite_differences_steps_along_the_least_squares_gradient(population):
    search, z, returns, _ = one_generation(
        ps.FiniteDifferences, population=population, learning_rate=0.3
    )
    np.testing.assert_allclose(z[::2], -z[1::2], atol=1e-12)
    z, ridge = z[::2], 0.01 * np.mean(np.sum(z**2, axis=1)) if population == 4 else 0
    gradient = np.linalg.solve(z.T @ z + ridge * np.eye(3), z.T @ (returns[::2] - returns[1::2]))
    check(search, 0.3 * gradient / np.linalg.norm(gradient))


def test_ars_is_the_papers():
    search, z, returns, _ = one_generation(
        ps.ARS, population=20, elite_fraction=0.4, learning_rate=0.3
    )
    pairs = returns.reshape(10, 2)
    best = np.argsort(-pairs.max(axis=1))[:4]
    check(search, 0.3 / (4 * pairs[best].std()) * (pairs[best] @ [1, -1]) @ z[::2][best])


def test_pgpe_is_the_papers():
    search, z, returns, _ = one_generation(
        ps.PGPE, population=20, learning_rate=0.3, std_learning_rate=0.1
    )
    pairs, z = stats.zscore(returns).reshape(10, 2), z[::2]
    log_std = 0.1 * pairs.mean(axis=1) @ (z**2 - 1) / 10
    check(search, 0.3 * (pairs @ [0.5, -0.5]) @ z / 10, np.diag(np.exp(2 * log_std)))


def test_nes_is_the_exponential_one():
    search, z, returns, _ = one_generation(ps.NES, population=12, std_learning_rate=0.4)
    utilities = np.maximum(0, np.log(7) - np.log(stats.rankdata(-returns)))
    utilities = utilities / utilities.sum() - 1 / 12
    check(search, utilities @ z, linalg.expm(0.4 * (utilities * z.T) @ z), atol=2e-3)


def blended_fit(z, weights):
    effective = 1 / np.sum(weights**2)
    return weights @ z, (16 * np.eye(3) + effective * np.cov(z.T, aweights=weights)) / (
        16 + effective
    )


@pytest.mark.parametrize(
    ("transformation", "transform"),
    [
        ("exponential", lambda returns: np.exp(2 * stats.zscore(returns))),
        ("linear", lambda returns: returns - returns.min()),
        ("elite", lambda returns: 1.0 * (returns > np.quantile(returns, 0.75))),
    ],
)
def test_rwr_is_the_weighted_maximum_likelihood(transformation, transform):
    search, z, returns, _ = one_generation(ps.RWR, transformation=transformation)
    check(search, *blended_fit(z, transform(returns) / transform(returns).sum()))


def test_power_reuses_the_best_episodes():
    search, z, returns, _ = one_generation(ps.PoWER, elites=5, transformation="linear")
    best = np.argsort(-returns)[:5]
    weights = returns[best] - returns[best].min()
    check(search, weights @ z[best] / weights.sum())
    before = search.mean
    search.tell(-100 - np.arange(len(search.ask())))  # a whole generation worse than those
    np.testing.assert_allclose(search.mean, before)


def test_reps_minimises_its_dual():
    search, z, returns, metrics = one_generation(ps.REPS, kl_bound=0.7)

    def dual(eta):
        return eta * 0.7 + eta * special.logsumexp(returns / eta, b=1 / len(returns))

    eta = optimize.minimize_scalar(dual, bounds=(0.01, 100), options={"xatol": 1e-10}).x
    check(search, *blended_fit(z, special.softmax(returns / eta)))
    assert metrics["kl"] == pytest.approx(0.7, rel=1e-5)


@given(
    scale=st.sampled_from([1e-200, 1e-9, 1, 1e200]),
    shift=st.sampled_from([0, 1e9, -1e9]),
    bound=st.sampled_from([1e-4, 0.5, 2, 10]),
    power=st.sampled_from([1, 9, 99]),
    population=st.integers(2, 200),
)
def test_the_weights_of_reps_keep_within_the_bound(scale, shift, bound, power, population):
    def objective(x):
        return scale * (shift - np.abs(x[:, 0]) ** power)

    *_, returns, metrics = one_generation(ps.REPS, objective, kl_bound=bound, population=population)
    most = np.log(population / np.sum(returns == returns.max()))
    if most > 0:
        assert metrics["kl"] <= bound
        assert metrics["kl"] == pytest.approx(min(bound, most), rel=1e-4)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-3, 1e4)])
def test_contextual_reps_reaches_targets_that_it_has_not_seen(scale, shift, tmp_path):
    gain, random = np.array([[1, -2, 0.5], [0, 1, 3]]), np.random.default_rng(0)
    search = ps.REPS(mean=np.zeros(3), std=1.5, context_size=2)
    for generation in range(80):
        contexts = random.uniform(-1, 1, (100, 2))
        candidates = search.ask(scale * contexts + shift)
        if generation == 5:
            search.save(tmp_path / "search.safetensors")
            search = ps.load(tmp_path / "search.safetensors")
        # Some contexts pay more whatever is done, which must not count for their candidates.
        returns = 3 * contexts[:, 0] - np.sum((candidates - 1 - contexts @ gain) ** 2, axis=1)
        assert search.tell(returns)["kl"] <= 0.5
    unseen = random.uniform(-1.2, 1.2, (50, 2))
    np.testing.assert_allclose(search.mean_at(scale * unseen + shift), 1 + unseen @ gain, atol=0.05)
    assert search.mean_at([shift, shift]).shape == (3,)


@pytest.mark.parametrize("entropy_bound", [0.01, 5])
def test_more_solves_its_constrained_problem_on_a_quadratic(entropy_bound):
    hessian, slope = (
        np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, -0.2]]),
        np.array([1, -0.5, 0.3]),
    )

    def objective(x):
        z = (x - MEAN) / STD
        return z @ slope - 0.5 * np.sum(z @ hessian * z, axis=1)

    search, *_ = one_generation(ps.MORE, objective, kl_bound=0.2, entropy_bound=entropy_bound)

    def unpack(values):
        factor = np.zeros((3, 3))
        factor[np.tril_indices(3)] = values[3:]
        return values[:3], factor @ factor.T

    def loss(values):
        mean, covariance = unpack(values)
        return 0.5 * (mean @ hessian @ mean + np.sum(hessian * covariance)) - slope @ mean

    def slack(values):
        mean, covariance = unpack(values)
        entropy = np.linalg.slogdet(covariance)[1] / 2
        return 0.2 - (
            np.trace(covariance) + mean @ mean - 3
        ) / 2 + entropy, entropy + 3 * entropy_bound

    start, constraints = [0, 0, 0, 1, 0, 1, 0, 0, 1], {"type": "ineq", "fun": slack}
    mean, covariance = unpack(optimize.minimize(loss, start, constraints=constraints, tol=1e-12).x)
    np.testing.assert_allclose((search.mean - MEAN) / STD, mean, atol=1e-3)
    np.testing.assert_allclose(search.covariance / np.outer(STD, STD), covariance, atol=1e-3)


def test_em_averages_two_modes_where_the_variational_form_picks_one():
    for seed in range(3):
        em, variational = (
            cls(mean=[0.1], std=1.5, population=4000, seed=seed) for cls in (ps.RWR, ps.VIPS)
        )
        for search in (em, variational):
            for _ in range(5):
                search.tell(-((np.abs(search.ask()[:, 0]) - 2) ** 2))
        assert abs(em.mean) < 1
        assert em.std > 1.5
        assert abs(variational.mean) == pytest.approx(2, abs=0.2)
        assert variational.std < 0.5


def rosenbrock(x):
    return optimize.rosen(x.T)


def evaluations_to_solve(cost, start, seed, **options):
    search = ps.CMAES(mean=np.full(20, start), std=0.5, seed=seed, **options)
    while search.best.value < -1e-8 and search.evaluations < 40_000:
        search.tell(-cost(search.ask()))
    return search.evaluations


@pytest.mark.parametrize(
    ("cost", "start", "by_pycma"),
    [
        (lambda x: np.sum(x**2, axis=1), 1, 2508),
        (lambda x: x**2 @ np.logspace(0, 6, 20), 1, 12_720),
        (rosenbrock, 0, 15_984),
    ],
    ids=["sphere", "ellipsoid", "rosenbrock"],
)
def test_cmaes_needs_no_more_evaluations_than_the_reference(cost, start, by_pycma):
    assert (
        np.median([evaluations_to_solve(cost, start, seed) for seed in range(15)]) < 1.1 * by_pycma
    )


def test_the_active_update_pays_where_one_direction_is_steep():
    def discus(x):
        return 1e6 * x[:, 0] ** 2 + np.sum(x[:, 1:] ** 2, axis=1)

    assert evaluations_to_solve(discus, 1, 0) < 0.7 * evaluations_to_solve(
        discus, 1, 0, active=False
    )


def test_restarts_escape_local_optima():
    def best_on_rastrigin(**options):
        search = ps.CMAES(mean=np.full(5, 3), std=2, **options)
        while search.evaluations < 60_000 and search.best.value < -1e-6:
            x = search.ask()
            search.tell(np.sum(10 * np.cos(2 * np.pi * x) - 10 - x**2, axis=1))
        return search.best.value

    assert np.median([best_on_rastrigin(seed=seed) for seed in range(3)]) > -1e-6
    assert np.median([best_on_rastrigin(seed=seed, restarts=0) for seed in range(3)]) < -0.9


@pytest.mark.parametrize("size", [2, 5])
def test_nelder_mead_visits_the_points_that_scipy_does(size):
    def cost(x):
        visited.append(x)
        return optimize.rosen(x)

    visited, start = [], np.linspace(-1.2, 0.9, size)
    options = {
        "initial_simplex": start + 0.5 * np.eye(size + 1, size, -1),
        "adaptive": True,
        "maxfev": 80,
    }
    optimize.minimize(cost, start, method="Nelder-Mead", options=options)
    search, ours = ps.NelderMead(mean=start, std=0.5), []
    while len(ours) < 80:
        ours.extend(search.ask())
        search.tell(-rosenbrock(search.ask()))
    np.testing.assert_allclose(ours[:80], visited[:80], atol=1e-9)


def test_annealing_leaves_a_local_optimum_where_hill_climbing_stays():
    def reaches_the_global_one(seed, **options):
        search = ps.SimulatedAnnealing(mean=[-4], std=0.1, seed=seed, **options)
        for _ in range(1500):
            x = search.ask()[:, 0]
            search.tell(np.cos(np.pi * x) - 0.1 * x**2)
        return abs(search.mean[0]) < 0.1

    assert (
        sum(reaches_the_global_one(seed, temperature=50, cooling=0.998) for seed in range(6)) == 6
    )
    assert sum(reaches_the_global_one(seed, temperature=0) for seed in range(6)) == 0
