"""What this machine can do at best, and how much of it an algorithm needs."""

import functools
import itertools
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

# These two hold OpenBLAS to an older processor's kernels.
FREE_BLAS = {
    k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}
PRODUCT = """import timeit, numpy
a = numpy.ones((2048, 2048), "f4")
print(2048**3 / min(timeit.repeat(lambda: a @ a, number=1, repeat=40)))"""


def number(rate):
    rate = float(f"{rate:.3g}")
    size, prefix = next(p for p in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if rate >= p[0])
    return f"{rate / (size or 1):.3g}{prefix}"


def timings(call, seconds, prepare=tuple):
    """The time of each of many calls, and the last result. `prepare` makes their arguments."""
    times, deadline = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        arguments, start = prepare(), time.perf_counter()
        result = call(*arguments)
        times.append(time.perf_counter() - start)
    return times, result


def least_seconds(call, seconds):
    return min(timings(call, seconds)[0])


@functools.cache
def peak():
    """Multiply-adds a second in single precision, as OpenBLAS does them on all cores."""
    return float(subprocess.check_output([sys.executable, "-c", PRODUCT], env=FREE_BLAS))


@functools.cache
def bandwidth():
    """Bytes read and written a second, by copies on two threads that no cache holds."""
    sources, targets = np.ones((2, 2, 20_000_000))
    with ThreadPoolExecutor(2) as pool:
        seconds = least_seconds(lambda: list(pool.map(np.copyto, targets, sources)), 0.5)
    return 2 * sources.nbytes / seconds


def multiply_adds(inputs, hidden, outputs=1):
    return sum(a * b for a, b in itertools.pairwise([inputs, *hidden, outputs]))


def passes(name, options):
    """Forward passes through a network of the policy's size that a step needs.

    A gradient by the weights counts as three, and one by the inputs alone as two.
    """
    replayed = options.get("batch_size", 0) * options.get("updates_per_step", 0)
    epochs = 3 * options.get("epochs", 0)
    natural = 5 + epochs + 4 * options.get("cg_iterations", 0)
    return {
        "reinforce": 8,
        "a2c": 8,
        "actorcritic": 8,
        "ppo": 2 + 2 * epochs,
        "steprwr": 2 + 2 * epochs,
        "npg": natural,
        "trpo": natural + 1,
        "enac": 8,
        "copdac": 12,
        "replayactorcritic": 1 + 7 * replayed,
        "ddpg": 1 + 10 * replayed,
        "td3": 1 + 11.5 * replayed,
        "sac": 1 + 16 * replayed,
        "montecarlocontrol": 4,
        "sarsa": 5,
        "qlearning": 5,
    }.get(name, 1)  # a search only acts


def work_of_a_step(agent):
    """In multiply-adds of its networks. All else is taken to be free."""
    options = agent.options
    hidden = options["hidden"] if options["policy"] == "mlp" else ()
    inputs = (
        options["tilings"] if options["policy"] == "tiles" else agent.observation_space.shape[0]
    )
    size = multiply_adds(inputs, hidden)
    return size * passes(type(agent).__name__.lower(), options)


# A multiply-add of doubles counts as two.
def work_of_a_plan(plan):
    """A Riccati step at each time of each iteration: V F, half of Fᵀ V F, the gains and V."""
    horizon, m, n = plan.gains.shape
    return (
        2
        * max(plan.iterations, 1)
        * horizon
        * (n * (n + m) * (3 * n + m) + m * n * (2 * m + n))
        / 2
    )


def work_of_a_likelihood(points):
    """The Cholesky factor and the inverse."""
    return 2 * points**3 / 2
