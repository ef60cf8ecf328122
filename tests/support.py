"""Small environments and helpers that many tests share."""

import subprocess
import sys
import textwrap

import gymnasium
import numpy as np
from gymnasium import spaces
from safetensors import safe_open


def box(size, low=-1.0, high=1.0, dtype=np.float32):
    return spaces.Box(low, high, (size,), dtype)


class Scripted(gymnasium.Env):
    """Its observation, reward and ending are functions of the environment, given as keywords."""

    def __init__(self, observation_space=None, action_space=None, length=5, **script):
        self.observation_space = box(2) if observation_space is None else observation_space
        self.action_space = box(1) if action_space is None else action_space
        self.script = {
            "observe": lambda env: env.observation_space.sample(),
            "reward": lambda env: 1.0,
            "terminated": lambda env: False,
            "truncated": lambda env: env.time >= length,
        } | script
        self.total = 0
        self.seeds = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
            self.seeds.append(seed)
        self.time = 0
        self.observation = self.script["observe"](self)
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.time, self.total, self.action = self.time + 1, self.total + 1, action
        reward = self.script["reward"](self)
        self.observation = self.script["observe"](self)
        ends = self.script["terminated"](self), self.script["truncated"](self)
        return self.observation, reward, *ends, {}


class Rescaled(gymnasium.Wrapper):
    """The same task in other units."""

    def __init__(self, env, scale=1.0, shift=0.0, action_scale=1.0, action_shift=0.0, pay=1.0):
        super().__init__(env)
        self.units = scale, shift, action_scale, action_shift, pay
        self.observation_space = box(env.observation_space.shape[0], -np.inf, np.inf, np.float64)
        if isinstance(inner := env.action_space, spaces.Box):
            low, high = (
                x.astype(float) * action_scale + action_shift for x in (inner.low, inner.high)
            )
            self.action_space = spaces.Box(low, high, dtype=np.float64)

    def seen(self, observation):
        return observation.astype(float) * self.units[0] + self.units[1]

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        return self.seen(observation), info

    def step(self, action):
        if isinstance(self.action_space, spaces.Box):
            action = (action - self.units[3]) / self.units[2]
        observation, reward, *rest = self.env.step(action)
        return self.seen(observation), reward * self.units[4], *rest


def tensors(path):
    with safe_open(path, "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def bits(agent):
    """A checksum of all that an agent would save."""
    state = agent._core.state()
    state.seal()
    return state.metadata["checksum"]


def randomized(policy, seed=0, scale=0.3):
    return policy.with_parameters(
        np.random.default_rng(seed).normal(0, scale, policy.parameters.size)
    )


def run_python(code, timeout=60, **arguments):
    """Runs code in a new process, which must succeed, and returns what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
