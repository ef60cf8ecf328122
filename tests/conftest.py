import multiprocessing

import pytest
from hypothesis import settings

import policysearch as ps
from support import GUIDED, MODEL_BASED, SEARCHES, Subject

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
multiprocessing.set_forkserver_preload(["support"])  # or each worker would import it anew


@pytest.fixture(params=ps.algorithms)
def algorithm(request):
    """Each algorithm in turn, so that a new one is held to every test that takes this."""
    return Subject(request.param)


@pytest.fixture(
    params=[name for name in ps.algorithms if name not in SEARCHES + GUIDED + MODEL_BASED]
)
def step_algorithm(request):
    return Subject(request.param)
