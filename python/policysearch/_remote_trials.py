"""The population of an episode-based search, scored on an executor."""

import functools
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._environments import EnvLike, Task, portable
from ._policy import Policy
lazy from ._executors import Dispatcher, as_executor, pack, unpack, worker_count


@functools.lru_cache(maxsize=64)
def _population(env: bytes, count: int, seed: int, _thread: int) -> _core.Population:
    """A worker keeps its environments from one generation to the next."""
    problem = Task.of(unpack(env)).problem
    return _core.Population(problem, problem.fixed_count or count, seed)


def _score(env: bytes, count: int, seed: int, policy: Policy, *trials: Any) -> NDArray[np.float64]:
    return _population(env, count, seed, threading.get_ident()).evaluate(policy._core, *trials)


class RemoteTrials:
    def __init__(self, env: EnvLike, executor: object) -> None:
        self._env = pack(portable(env))
        self._executor = as_executor(executor)
        self._dispatcher = Dispatcher(self._executor)
        weakref.finalize(self, self._dispatcher.close)

    def __call__(
        self, count: int, seed: int, core: _core.Policy, candidates: NDArray[np.float64], *rest: Any
    ) -> NDArray[np.float64]:
        workers = worker_count(self._executor) if self._executor else 1
        shares = np.array_split(candidates, min(workers, len(candidates)))
        count = min(count, len(shares[0]))
        score = functools.partial(_score, self._env, count, seed, Policy._of(core, None))
        calls = {i: functools.partial(score, share, *rest) for i, share in enumerate(shares)}
        results = dict(self._dispatcher.run(calls))
        for index in calls:
            if isinstance(results[index], BaseException):
                raise results[index]
        return np.vstack([results[index] for index in calls])


def on_executor(task: Task, env: EnvLike | None, executor: object) -> Task:
    if executor is not None:
        if env is None:
            raise TypeError("An executor needs an environment. With ask and tell, use its own map.")
        _core.score_with(task.problem, RemoteTrials(env, executor))
    return task
