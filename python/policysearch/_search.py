"""Episode-based agents: they explore in the space of parameters, and judge by the return alone."""

from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._agent import Agent, task_of
from ._arrays import numbers
from ._environments import EnvLike, Task
from ._files import PathLike
from ._remote_trials import on_executor
from ._spaces import Space


class Best(NamedTuple):
    """A candidate and its return."""

    parameters: NDArray[np.float64]
    value: float


def _vector(name: str, values: ArrayLike) -> list[float]:
    array = numbers(name, values, 1)
    if array.size == 0:
        raise ValueError(f"{name} must be a number or a flat list of them, but is empty.")
    return np.atleast_1d(array).tolist()  # type: ignore[no-any-return]


class SearchAgent(Agent):
    """A search over a policy's parameters or, made from a `mean`, over any that you can score.

    `std` and each of `bounds=(low, high)` may be one number, or one for each parameter. With an
    `executor`, candidates are scored by its workers, with the same results.
    """

    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        mean: ArrayLike | None = None,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
        preset: PathLike | None = None,
        executor: object = None,
        **options: Any,
    ) -> None:
        start = _core.SearchStart()
        if mean is not None:
            start.mean = _vector("mean", mean)
        if np.ndim(options.get("std", 0)) > 0:
            start.scales, options["std"] = _vector("std", options["std"]), 1
        if bounds is not None:
            if not hasattr(bounds, "__len__") or len(bounds) != 2:
                raise ValueError(f"bounds must be a pair (low, high), but is {bounds!r}.")
            start.low, start.high = _vector("A bound", bounds[0]), _vector("A bound", bounds[1])

        def make_task() -> Task:
            if env is not None or observation_space is not None or action_space is not None:
                return on_executor(task_of(env, observation_space, action_space), env, executor)
            if mean is None:
                raise TypeError("Give an environment, or a mean to search from with ask and tell.")
            return on_executor(Task(_core.Problem()), None, executor)

        self._begin(make_task, seed, threads, preset, options, start)

    def ask(self, contexts: ArrayLike | None = None) -> NDArray[np.float64]:
        """The candidates to try, one to a row. Until `tell`, asking again gives the same ones.

        A contextual search takes a row of contexts for each candidate that you want.
        """
        if (
            contexts is not None
            and np.ndim(contexts) == 1
            and self.options.get("context_size") == 1
        ):
            contexts = np.reshape(contexts, (-1, 1))
        return self._core.ask(contexts)

    def tell(self, returns: ArrayLike) -> dict[str, float]:
        """Learns from the candidates' returns; higher is better. NaN or -inf marks a failure."""
        return self._core.tell(returns)

    @property
    def mean(self) -> NDArray[np.float64]:
        """The centre of the search, which `policy` has as its parameters."""
        return self._core.mean()

    def mean_at(self, context: ArrayLike) -> NDArray[np.float64]:
        """The centre of a contextual search for one context, or for each row of a batch."""
        means = self._core.means_at(np.atleast_2d(context))
        return means if np.ndim(context) == 2 else means.ravel()

    @property
    def std(self) -> NDArray[np.float64]:
        """The spread of each parameter."""
        return self._core.spread()

    @property
    def covariance(self) -> NDArray[np.float64]:
        return self._core.covariance()

    @property
    def best(self) -> Best:
        """The candidate with the highest return so far. Where returns are noisy, prefer `mean`."""
        return Best(*self._core.best())

    @property
    def evaluations(self) -> int:
        """Candidates scored so far."""
        return self._core.evaluations()

    def __repr__(self) -> str:
        if not self._spaces.empty:
            return super().__repr__()
        name = self._algorithm.name
        return f"<{name}: {self.evaluations:,} evaluations, best {self.best.value:.6g}>"
