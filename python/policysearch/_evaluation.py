"""Scoring a policy."""

import warnings
from dataclasses import dataclass
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import as_seed, as_threads, optional_count, whole
from ._environments import EnvLike, Task
from ._policy import Policy, require_policy


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """For each episode: its return, its length, and whether it terminated or was cut."""

    returns: NDArray[np.float64]
    lengths: NDArray[np.int64]
    terminated: NDArray[np.bool_]

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def std(self) -> float:
        return float(self.returns.std())

    def __repr__(self) -> str:
        return f"<Evaluation: {self.mean:.6g} ± {self.std:.3g} over {len(self.returns)} episodes>"


def warn_of_cap(episodes: int, advice: str = "") -> None:
    if episodes:
        warnings.warn(
            f"{episodes} episode(s) did not end and were cut at {_core.EPISODE_CAP:,} steps. "
            f"Set max_steps, or give the environment a time limit.{advice}",
            RuntimeWarning,
            stacklevel=3,
        )


def evaluate(
    policy: Policy,
    env: EnvLike,
    episodes: SupportsIndex = 100,
    *,
    seed: SupportsIndex = 0,
    deterministic: bool = True,
    max_steps: SupportsIndex | None = None,
    threads: SupportsIndex | None = None,
) -> Evaluation:
    """Runs whole episodes, on starts that training with the same seed does not use.

    Without a time limit or `max_steps`, an episode is cut at 100,000 steps, with a warning.
    """
    require_policy(policy)
    settings = (
        whole("episodes", episodes, 1),
        as_seed(seed),
        bool(deterministic),
        optional_count("max_steps", max_steps),
        as_threads(threads),
    )
    return evaluate_task(policy, Task.of(env, one_copy=True), *settings)


def evaluate_task(
    policy: Policy,
    task: Task,
    episodes: int,
    seed: int,
    deterministic: bool,
    max_steps: int | None,
    threads: int,
) -> Evaluation:
    task.claim()
    returns, lengths, terminated, capped = _core.evaluate(
        policy._core, task.problem, episodes, seed, deterministic, max_steps, threads
    )
    advice = " If the policy needs its randomness, evaluate it stochastically."
    warn_of_cap(capped, advice if deterministic else "")
    return Evaluation(returns, lengths, terminated)
