"""Says what is wrong with an environment, and how to mend it."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from ._arguments import as_seed, whole
from ._core import NumericalError
from ._environments import Env, EnvLike, single_env
from ._spaces import categories_of, codec, to_core_pair

_REPEATED_STEPS = 50


class EnvironmentWarning(UserWarning):
    """Learning can go on, but the environment is probably not what was meant."""


class _FaultError(ValueError):
    pass


@dataclass
class _Run:
    observations: NDArray[np.float64]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    lengths: list[int]


class _Probe:
    def __init__(self, env: Env) -> None:
        for name in ("observation_space", "action_space"):
            if getattr(env, name, None) is None:
                raise _FaultError(f"It has no {name}. Set self.{name} in its __init__.")
        try:
            self.spaces = to_core_pair(env.observation_space, env.action_space)
        except (TypeError, ValueError) as error:
            raise _FaultError(error) from None
        self.env = env
        self._codec = codec(self.spaces.observation)
        self._labels = np.array(categories_of(self.spaces.observation)) > 0
        self._actions = copy.deepcopy(env.action_space)

    def _read(self, observation: object, when: str) -> NDArray[np.float64]:
        try:
            (row,) = self._codec.flatten(observation, "observation").copy()
        except ValueError as error:
            raise _FaultError(f"{when}, the observation does not fit its space. {error}") from None
        space = self.spaces.observation
        foreign = self._labels & ((row < space.low) | (row > space.high) | (row != np.floor(row)))
        for i in np.flatnonzero(foreign | ~np.isfinite(row)):
            remedy = "Widen the space" if np.isfinite(row[i]) else "Check the arithmetic"
            raise _FaultError(f"{when}, observation[{i}] is {row[i]:g}. {remedy}.")
        return row  # type: ignore[no-any-return]

    @staticmethod
    def _parts(result: object, names: tuple[str, ...], method: str) -> tuple[Any, ...]:
        if not (isinstance(result, tuple | list) and len(result) == len(names)):
            raise _FaultError(
                f"{method} must return ({', '.join(names)}), as in Gymnasium, but it returned "
                f"{repr(result)[:200]}."
            )
        return tuple(result)

    def _reset(self, **seed: Any) -> NDArray[np.float64]:
        try:
            result = self.env.reset(**seed)
        except TypeError as error:
            if "keyword argument 'seed'" not in str(error):
                raise
            raise _FaultError("Declare reset(self, *, seed=None, options=None).") from None
        return self._read(self._parts(result, ("observation", "info"), "reset")[0], "After reset")

    def run(self, seed: int, action_seed: int, steps: int) -> _Run:
        self._actions.seed(action_seed)
        seen, results, lengths = [self._reset(seed=seed)], [], [0]
        for _ in range(steps):
            lengths[-1] += 1
            when = f"At step {lengths[-1]} of episode {len(lengths)}"
            names = "observation", "reward", "terminated", "truncated", "info"
            result = self.env.step(action := self._actions.sample())
            observation, reward, *flags, _ = self._parts(result, names, "step")
            when += f", after the action {action}"
            seen.append(self._read(observation, when))
            if not (np.size(reward) == 1 and np.asarray(reward).dtype.kind in "fiub"):
                raise _FaultError(f"{when}, the reward is {reward!r}. Return one number.")
            if not np.isfinite(reward):
                raise _FaultError(f"{when}, the reward is {reward}. Check the arithmetic.")
            if any(np.size(flag) != 1 or flag not in (0, 1) for flag in flags):
                raise _FaultError(f"{when}, terminated and truncated are {flags}. Return bools.")
            results.append((np.asarray(reward, float).item(), *map(bool, flags)))
            if any(flags):
                seen.append(self._reset())
                lengths.append(0)
        rewards, terminated, truncated = map(np.array, zip(*results, strict=True))
        return _Run(np.array(seen), rewards, terminated, truncated, lengths[:-1])


def _doubts(probe: _Probe, seed: int, steps: int) -> Iterator[str]:
    def trace(action_seed: int, length: int = _REPEATED_STEPS) -> NDArray[np.float64]:
        run = probe.run(seed, action_seed, length)
        return np.append(run.observations, run.rewards)

    run, first = probe.run(seed, seed, steps), trace(seed)
    if not np.array_equal(first, trace(seed)):
        yield (
            "The same seed and actions give different episodes, so runs cannot be repeated. In "
            "reset, call super().reset(seed=seed) and set all of the state; draw from "
            "self.np_random."
        )
    elif all(np.array_equal(first, trace(seed + other)) for other in (1, 2)):
        yield "Actions change neither observations nor rewards. Check that step uses the action."

    space, seen = probe.spaces.observation, run.observations
    slack = 1e-6 * np.abs(seen)
    for row, i in np.argwhere((seen + slack < space.low) | (seen - slack > space.high))[:1]:
        yield (
            f"observation[{i}] reached {seen[row, i]:g}, outside its bounds ({space.low[i]:g}, "
            f"{space.high[i]:g}). RBF and tile policies cover the bounds alone, so widen them."
        )
    if np.abs(seen).max() > 1e15:
        yield (
            f"Observations grew to {np.abs(seen).max():.3g}. If the system is running away, "
            "terminate the episode there, or take smaller time steps."
        )
    actions = probe.env.action_space
    if isinstance(actions, Box) and not actions.is_bounded():
        yield (
            "Some actions have no finite bounds. Exploration scales with the bounds, and SAC, TD3, "
            "DDPG and PILCO need them, so give the action space its real limits."
        )
    limit = getattr(probe.env.spec, "max_episode_steps", None)
    if not run.lengths and not limit:
        yield (
            f"No episode ended in {steps} steps. Give it a time limit: max_steps for a System, or "
            "gymnasium.wrappers.TimeLimit."
        )
    fixed = len(run.lengths) > 2 and len(set(run.lengths)) == 1 and run.lengths[0] > 1
    if fixed and run.terminated.any():
        yield (
            f"Every episode terminates after {run.lengths[0]} steps. If that is a time limit, "
            "report it as truncated, or a critic takes the last state to be worthless."
        )
    if np.ptp(run.rewards) == 0 and not run.terminated.any():
        yield (
            f"Random actions earned {run.rewards[0]:g} at each of {steps} steps, and no episode "
            "terminated, so there is nothing to learn from yet. Reward progress toward the goal, "
            "or start from a cloned controller."
        )


def check(env: EnvLike, *, steps: SupportsIndex = 2000, seed: SupportsIndex = 0) -> list[str]:
    """Tries an environment with random actions.

    A fault that would stop learning raises ValueError. Each doubt is given as a warning, and they
    are returned too, so an empty list means that all is well.
    """
    count, first = whole("steps", steps, 1), as_seed(seed)
    with single_env(env) as task:
        try:
            doubts = list(_doubts(_Probe(task), first, count))
        except (_FaultError, NumericalError) as fault:
            raise ValueError(f"The environment has a fault. {fault}") from None
    for doubt in doubts:
        warnings.warn(doubt, EnvironmentWarning, stacklevel=2)
    return doubts
