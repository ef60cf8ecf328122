"""Each option at the ends of its valid values, with little memory."""

import contextlib

import numpy as np

import policysearch as ps
from support import fuzz_sample

AS_KIND = {"float": float, "int": round, "sizes": lambda width: [round(width)] * 2}


def extremes(algorithm):
    core = algorithm.cls._algorithm
    for name, kind, *_ in core.describe_options():
        if kind in AS_KIND:
            low, high = core.interval(name)
            for value in np.unique(np.clip([low, 1e-300, 1e3, 1e6, high], low, high)).tolist():
                yield name, AS_KIND[kind](value)


def survive(algorithm, name, value, interrupt_after):
    """It may be refused, or fail with a reason. If it takes long, it must heed Ctrl-C."""
    with contextlib.suppress(ValueError, ps.NumericalError, RuntimeWarning, KeyboardInterrupt):
        interrupt_after(0.1)
        try:
            agent = algorithm(algorithm.task, threads=1, **{name: value})
            agent.learn(iterations=2)
            assert np.isfinite(agent.policy.parameters).all()
        finally:
            interrupt_after(0)


def test_an_option_at_its_limit_works_or_is_refused(algorithm, interrupt_after, little_memory):
    for name, value in fuzz_sample(extremes(algorithm), 4):
        print(name, value)  # the last line names the one to blame
        survive(algorithm, name, value, interrupt_after)
