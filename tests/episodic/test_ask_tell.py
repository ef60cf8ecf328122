"""What every search promises through ask and tell."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import policysearch as ps
from support import SEARCHES, bits

OPTIMUM = np.array([2, -1, 1, -1, 2**0.5])  # three units from the origin


def quadratic(candidates):
    return -((candidates - OPTIMUM) ** 2) @ [1, 2, 3, 5, 10]


@pytest.fixture(params=SEARCHES)
def search_class(request):
    return ps.algorithms[request.param]


def run(search, objective, evaluations):
    while search.evaluations < evaluations:
        search.tell(objective(search.ask()))
    return search


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-12, 0), (1e12, 0), (1, -1e9), (1, 1e9)])
def test_the_optimum_is_found_whatever_the_units_of_the_returns(search_class, scale, shift):
    for seed in range(2):
        search = search_class(mean=np.zeros(5), std=1, seed=seed)
        while np.linalg.norm(search.best.parameters - OPTIMUM) > 0.1:
            search.tell(scale * quadratic(search.ask()) + shift)
            assert search.evaluations < 20_000
        assert search.best.value == pytest.approx(
            scale * quadratic(search.best.parameters) + shift, rel=1e-12, abs=0
        )


@pytest.mark.parametrize("covariance", ["isotropic", "diagonal", "full"])
@pytest.mark.parametrize("name", ["pgpe", "nes", "rwr", "power", "vips", "reps", "more", "cmaes"])
def test_each_form_of_covariance_works_and_keeps_its_form(name, covariance):
    search = run(ps.algorithms[name](mean=np.zeros(5), covariance=covariance), quadratic, 500)
    matrix = search.covariance
    np.testing.assert_allclose(np.diag(matrix), search.std**2)
    assert np.count_nonzero(matrix) == (25 if covariance == "full" else 5)
    assert (np.ptp(search.std) == 0) == (covariance == "isotropic")
    assert np.linalg.norm(run(search, quadratic, 8000).best.parameters - OPTIMUM) < 0.1


def test_parameters_may_have_their_own_units(search_class):
    units = np.array([1e-6, 1, 1e6, 1e3, 1e-3])
    search = run(search_class(mean=7 * units, std=units), lambda x: quadratic(x / units - 7), 6000)
    assert np.linalg.norm(search.best.parameters / units - 7 - OPTIMUM) < 0.1


def test_candidates_stay_within_the_bounds_and_find_their_best(search_class):
    low, high = np.array([-1, -np.inf, 0, -0.5, 1]), np.array([1, 0, np.inf, 3, 1])

    def objective(candidates):
        assert ((low <= candidates) & (candidates <= high)).all()
        return quadratic(candidates)

    search = run(search_class(mean=np.zeros(5), bounds=(low, high)), objective, 8000)
    assert np.linalg.norm(search.best.parameters - np.clip(OPTIMUM, low, high)) < 0.1
    objective(search.mean)


@pytest.mark.parametrize("failure", [np.nan, -np.inf, -1e300])
def test_failed_trials_count_as_the_worst(search_class, failure):
    def objective(candidates):
        return np.where(candidates[:, 0] + candidates[:, 1] > 1.5, failure, quadratic(candidates))

    search = search_class(mean=np.zeros(5))
    search.tell(np.full(len(search.ask()), np.nan))
    assert search.best.value == -np.inf
    assert np.linalg.norm(run(search, objective, 10_000).best.parameters - OPTIMUM) < 0.1
    assert np.isfinite(search.mean).all()


def test_misuse_changes_nothing(search_class):
    search = search_class(mean=[0, 0])
    with pytest.raises(ValueError, match="Call ask before"):
        search.tell([1])
    candidates = search.ask()
    before = bits(search)
    for call, message in (
        (lambda: search.tell(np.zeros(len(candidates) + 1)), f"each of the {len(candidates)}"),
        (lambda: search.tell(np.full(len(candidates), np.inf)), r"\+inf"),
        (lambda: search.tell("high"), "must be a number"),
        (lambda: search.ask(np.zeros((4, 2))), "takes no contexts"),
        (lambda: search.learn(10), "ask and tell"),
        (lambda: search.policy, "no policy"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    np.testing.assert_array_equal(search.ask(), candidates)
    assert bits(search) == before
    search.tell(np.zeros(len(candidates)))
    with pytest.raises(ValueError, match="Call ask before"):
        search.tell(np.zeros(len(candidates)))


def test_a_checkpoint_between_ask_and_tell_resumes_there(search_class, tmp_path):
    options = {"mean": np.zeros(5), "std": [1, 2, 1, 2, 1], "bounds": (-1.5, 1.5), "seed": 3}
    search, unbroken = search_class(**options), search_class(**options)
    for generation in range(40):
        candidates = search.ask()
        if generation % 3 == 0:
            search.save(tmp_path / "search.safetensors")
            search = ps.load(tmp_path / "search.safetensors", threads=7)
            np.testing.assert_array_equal(search.ask(), candidates)
        search.tell(quadratic(candidates))
        unbroken.tell(quadratic(unbroken.ask()))
    assert bits(search) == bits(unbroken)


@pytest.mark.parametrize("name", ["cmaes", "nes", "reps", "vips", "finitedifferences", "pgpe"])
def test_threads_share_a_large_update_with_the_same_bits(name):
    options = {"population": 400} | ({} if name == "finitedifferences" else {"covariance": "full"})
    searches = [
        ps.algorithms[name](mean=np.ones(150), threads=threads, **options) for threads in (1, 2, 7)
    ]
    assert len({bits(run(search, lambda x: -(x**2).sum(axis=1), 1200)) for search in searches}) == 1


@settings(max_examples=10)
@given(size=st.integers(1, 6) | st.sampled_from([33, 70]), name=st.sampled_from(["rwr", "pgpe"]))
def test_candidates_have_the_stated_mean_and_covariance(size, name):
    search = ps.algorithms[name](mean=np.arange(size), covariance="full", population=6000)
    run(search, lambda x: -np.abs(x.sum(axis=1)), 12_000)
    white = np.linalg.solve(np.linalg.cholesky(search.covariance), (search.ask() - search.mean).T)
    np.testing.assert_allclose(white.mean(axis=1), 0, atol=0.06)
    np.testing.assert_allclose(np.cov(white), np.eye(size).squeeze(), atol=0.11)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.CMAES(), "an environment, or a mean"),
        (lambda: ps.CMAES(mean=[]), "flat list"),
        (lambda: ps.CMAES(mean=[np.nan]), "finite"),
        (lambda: ps.CMAES(mean=np.zeros((2, 2))), r"shape \(2, 2\)"),
        (lambda: ps.CMAES(mean=[0, 0], std=0), "std must be"),
        (lambda: ps.CMAES(mean=[0, 0], std=[1, -1]), "std must be positive"),
        (lambda: ps.CMAES(mean=[0, 0], std=[1, 1, 1]), "each of the 2 parameters"),
        (lambda: ps.CMAES(mean=[0, 0], bounds=(1, 0)), r"bounds=\(low, high\)"),
        (lambda: ps.CMAES(mean=[0, 0], bounds=3), "a pair"),
        (lambda: ps.CMAES(mean=np.zeros(3001), covariance="full"), "3,000.*diagonal"),
        (lambda: ps.NelderMead(mean=np.zeros(3001)), "3,000.*PGPE"),
        (lambda: ps.MORE(mean=np.zeros(101), covariance="full"), "100 parameters.*diagonal"),
        (lambda: ps.PGPE(mean=np.zeros(10**5), population=10**9), "Lower population"),
        (lambda: ps.REPS("Pendulum-v1", context_size=2), r"ask\(contexts\)"),
        (lambda: ps.REPS(mean=[0], context_size=2).ask(), "needs contexts"),
        (lambda: ps.REPS(mean=[0], context_size=2).mean_at([1]), "has 2 finite numbers"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_returns_that_grow_without_limit_are_an_error():
    with pytest.raises(ps.NumericalError, match="Give it bounds"):
        run(ps.CMAES(mean=[0, 0], restarts=0), lambda x: x[:, 0], 10**5)
