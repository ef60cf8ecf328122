"""Update rules written in Python."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_seed
from ._collector import Batch, Collector
from ._environments import EnvLike, Task
from ._files import PathLike, blaming, read_state, write_state
from ._learning import Learning
from ._policy import Policy, require_policy
from ._spaces import HasSpaces

_RULE = "rule."


class Learner(Learning, HasSpaces):
    """A base for a rule of your own, which then has `learn` and `save`, and works in `compare`.

    Call `super().__init__(env, seed=seed, threads=threads)`, keep your policy in `self.policy`, and
    write `iterate`. For checkpoints, write `state` and `restore` too.
    """

    policy: Policy
    env: EnvLike
    seed = 0
    threads: SupportsIndex | None = None
    steps: int = 0
    _names: list[str] = []  # noqa: RUF012  (replaced, never changed)
    _default_steps = 100_000
    _seconds = 0.0
    _episodes = 0
    _collector: Collector | None = None
    _env_id: str | None = None

    def __init__(
        self, env: EnvLike, *, seed: SupportsIndex = 0, threads: SupportsIndex | None = None
    ) -> None:
        self.env, self.seed, self.threads = env, as_seed(seed), threads
        task = Task.of(env)
        self._spaces, self._env_id = task.problem.spaces, task.env_id

    def iterate(self) -> Mapping[str, float] | None:
        """Gathers experience and learns from it. Returns metrics, with the same names each time.

        Unless it takes all its steps through `collect`, it must add them to `self.steps`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method iterate(self).")

    def state(self) -> Mapping[str, ArrayLike]:
        """The numbers and arrays that a checkpoint needs, besides the policy and the counts."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes back what `state` gave."""

    def collect(self, rollout_steps: int = 128, num_envs: int | None = None) -> Batch:
        """The next steps of `self.policy`. It counts them, and the returns of their episodes."""
        if self._collector is None:  # after a checkpoint, on episodes that are new
            seed = int(np.random.SeedSequence([self.seed, self.steps]).generate_state(1)[0])
            self._collector = Collector(self.env, num_envs, seed=seed, threads=self.threads)
            self._earned = np.zeros(self._collector.num_envs)
            self._recent: deque[float] = deque(maxlen=100)
        batch = self._collector.collect(self._policy(), rollout_steps)
        totals = self._earned + batch.rewards.cumsum(0)
        counted = np.zeros_like(self._earned)
        for step, index in np.argwhere(batch.done):
            self._recent.append(totals[step, index] - counted[index])
            counted[index] = totals[step, index]
        self._earned = totals[-1] - counted
        self._episodes += int(batch.done.sum())
        self.steps += batch.rewards.size
        return batch

    def _policy(self) -> Policy:
        policy: Any = getattr(self, "policy", None)
        is_method = callable(policy) and not isinstance(policy, Policy)
        return require_policy(policy() if is_method else policy)

    def _snapshot(self) -> _core.Policy:
        return self._policy()._core

    def _iterate(self, record: Callable[[list[float]], object]) -> None:
        before, started = self.steps, time.perf_counter()
        own = dict(self.iterate() or {})
        self._seconds += time.perf_counter() - started
        self.steps = int(own.pop("steps", self.steps))
        if self.steps <= before:
            raise RuntimeError(
                f"{type(self).__name__}.iterate took no steps, so no budget would ever run out. "
                "Use self.collect, or add the steps to self.steps."
            )
        recent = getattr(self, "_recent", ())
        totals = {"steps": self.steps, "episodes": self._episodes}
        totals |= {"return": np.mean(recent) if recent else math.nan}  # type: ignore[dict-item]
        metrics = totals | own | {"seconds": self._seconds}
        self._names = self._names or list(metrics)
        if set(metrics) != set(self._names):
            raise ValueError(
                f"iterate gave the metrics {list(own)}, but others before. Give the same names "
                "each time, with NaN where there is no value."
            )
        record([float(metrics[name]) for name in self._names])

    def save(self, path: PathLike) -> None:
        """Writes a checkpoint for `resume`. `ps.load` gives the policy in it."""
        own = {_RULE + name: np.asarray(value) for name, value in self.state().items()}
        for name, value in own.items():
            if value.dtype.kind not in "fiub":
                raise TypeError(f"state()['{name.removeprefix(_RULE)}'] must be made of numbers.")
        flags = ",".join(str(i) for i, name in enumerate(sorted(own)) if own[name].dtype == bool)
        own = {name: x.astype(np.uint8) if x.dtype == bool else x for name, x in own.items()}
        counts = {"counts": np.array([self.steps, self._episodes, self._seconds])}
        saved = self._snapshot().state()
        metadata = saved.metadata | {"rule": type(self).__name__, "bools": flags}
        write_state(path, _core.State(saved.tensors | own | counts, metadata), self._env_id)

    def resume(self, path: PathLike) -> Self:
        """Goes on from a checkpoint, on new episodes."""
        state = read_state(path)
        with blaming(path):
            if state.metadata.get("rule") != type(self).__name__:
                raise ValueError(f"it is no checkpoint of {type(self).__name__}. Use ps.load.")
            policy = Policy._of(_core.Policy.from_state(state), self._env_id)
            policy._spaces.require_match(self._policy()._spaces, "its policy")
        tensors, flags = state.tensors, state.metadata["bools"].split(",")
        names = sorted(name for name in tensors if name.startswith(_RULE))
        if "policy" in vars(self):
            self.policy = policy
        self.restore(
            {
                name.removeprefix(_RULE): np.array(
                    tensors[name], bool if str(i) in flags else None
                )[()]
                for i, name in enumerate(names)
            }
        )
        steps, episodes, self._seconds = tensors["counts"].tolist()
        self.steps, self._episodes, self._collector = int(steps), int(episodes), None
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: seed {self.seed}, {self.steps:,} steps>"
