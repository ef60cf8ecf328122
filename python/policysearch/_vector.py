"""Puts every autoreset mode of Gymnasium's vector environments in the form that the core takes."""

from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from numpy.typing import NDArray

from . import _core

Rows = NDArray[np.float64]


class VectorStepper:
    def __init__(self, env: VectorEnv[Any, Any, Any], observations: _core.Codec) -> None:
        self._env = env
        self._codec = observations
        # Environments of one class share their metadata, so the attribute is the safer source.
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))
        if self._mode == AutoresetMode.NEXT_STEP and type(env) in (SyncVectorEnv, AsyncVectorEnv):
            # These can reset chosen environments at once, which saves the filler step.
            self._mode = AutoresetMode.DISABLED
        self._ended = np.zeros(env.num_envs, bool)

    def _flatten(self, observations: object) -> Rows:
        return self._codec.flatten(observations, "environment's observation")

    def reset(self, seed: int, same_scenario: bool) -> Rows:
        self._ended[:] = False
        # Only these two take a seed for each environment.
        shared = same_scenario and isinstance(self._env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        seeds: Any = [seed] * self._env.num_envs if shared else seed
        return self._flatten(self._env.reset(seed=seeds)[0])

    def step(self, actions: object) -> tuple[Rows, Rows, Any, NDArray[np.uint8]]:
        """Returns what to act on next, where the step led, the rewards and the outcomes."""
        observations, rewards, terminated, truncated, info = self._env.step(actions)
        current = reached = self._flatten(observations)
        outcomes = np.asarray(terminated, bool) * np.uint8(_core.TERMINATED)
        outcomes += np.asarray(truncated, bool) * np.uint8(_core.TRUNCATED)
        filler, ended = self._ended, outcomes != 0
        if self._mode == AutoresetMode.NEXT_STEP:
            outcomes[filler] = _core.IDLE
            self._ended = ended & ~filler
        elif ended.any() and self._mode == AutoresetMode.SAME_STEP:
            if "final_obs" not in info:
                raise ValueError(
                    "This vector environment resets in the same step, but its info has no "
                    "'final_obs'. Give the last observations there, as Gymnasium specifies."
                )
            reached = current.copy()
            for index in np.flatnonzero(ended):
                reached[index] = self._flatten(info["final_obs"][index])
        elif ended.any():
            rewards = np.array(rewards)  # the reset may reuse this array
            fresh = self._flatten(self._env.reset(options={"reset_mask": ended.copy()})[0])
            current = np.where(ended[:, None], fresh, reached)
        return current, reached, rewards, outcomes
