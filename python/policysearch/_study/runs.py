"""One run of a study: a method on a task with a seed, scored at set numbers of steps."""

import re
import traceback
import warnings
from dataclasses import dataclass, field

import numpy as np

from .._environments import EnvLike, Task
from .._evaluation import evaluate_task
from .._executors import pack, unpack
from .._files import state_bytes
from .._policy import Policy
from .methods import Method


@dataclass(frozen=True)
class Scoring:
    """The same episodes for every method, seed and point."""

    episodes: int = 20
    deterministic: bool = True
    max_steps: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Outcome:
    returns: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    policy: bytes = field(default=b"", repr=False)

    @classmethod
    def failure(cls, error: BaseException) -> Outcome:
        summary = traceback.format_exception_only(error)[0].strip()
        return cls(error=f"{summary}\n\n{''.join(traceback.format_exception(error))}")


@dataclass(frozen=True)
class Run:
    method: Method
    env: EnvLike
    seed: int
    points: tuple[int, ...]
    scoring: Scoring
    env_id: str | None = None  # for the saved policy

    def perform(self, threads: int) -> Outcome:
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", RuntimeWarning)
                returns, seconds, policy = self._learn(threads)
        except Exception as error:
            return Outcome.failure(error)
        said = sorted({re.sub(r"^\d+ ", "Some ", str(each.message)) for each in caught})
        return Outcome(returns, seconds, "", said[:5], policy)

    def _learn(self, threads: int) -> tuple[list[float], list[float], bytes]:
        """An iteration may go past a point. The policy from before it is the one that counts."""
        learner = self.method.make(self.env, self.seed, threads)
        # A copy, or scoring would disturb the episodes of an environment object.
        task, scoring = Task.of(unpack(pack(self.env)), one_copy=True), self.scoring
        settings = scoring.episodes, scoring.seed, scoring.deterministic, scoring.max_steps, threads
        policy, spent, score = learner._snapshot(), 0.0, None
        returns: list[float] = []
        seconds: list[float] = []
        scored = policy

        def score_up_to(steps: float) -> None:
            nonlocal score, scored
            while len(returns) < len(self.points) and self.points[len(returns)] <= steps:
                if score is None:
                    score = evaluate_task(Policy._of(policy, None), task, *settings).mean
                returns.append(score)
                seconds.append(spent)
                scored = policy

        def after_iteration(_: object, metrics: dict[str, float]) -> None:
            nonlocal policy, spent, score
            score_up_to(metrics["steps"] - 1)
            policy, spent, score = learner._snapshot(), metrics["seconds"], None

        learner.learn(self.points[-1], callback=after_iteration, progress=False)
        score_up_to(np.inf)
        return returns, seconds, state_bytes(scored.state(), self.env_id)
