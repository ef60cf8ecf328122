import multiprocessing
import resource
import signal
from pathlib import Path

import pytest
from hypothesis import settings

import policysearch as ps
from support import GUIDED, MODEL_BASED, SEARCHES, Subject

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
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


@pytest.fixture
def interrupt_after():
    """Ctrl-C, after some seconds of processor time."""
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    yield lambda seconds: signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


@pytest.fixture
def little_memory():
    """Leaves the process 600 MB more than it has."""
    earlier = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + 600_000_000, earlier[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, earlier)
