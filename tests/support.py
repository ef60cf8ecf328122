"""Small environments and helpers that many tests share."""

import os
import re
import subprocess
import sys
import textwrap
from concurrent.futures import Executor, Future
from html.parser import HTMLParser

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorWrapper
from safetensors import safe_open

import policysearch as ps


def box(size, low=-1.0, high=1.0, dtype=np.float32):
    return spaces.Box(low, high, (size,), dtype)


PLANE = box(2)


class Scripted(gymnasium.Env):
    """Its observation, reward and ending are functions of the environment, given as keywords."""

    def __init__(self, observation_space=None, action_space=None, length=5, **script):
        self.observation_space = PLANE if observation_space is None else observation_space
        self.action_space = box(1) if action_space is None else action_space
        self.script = {
            "observe": Scripted.draw,
            "reward": lambda env: 1.0,
            "terminated": lambda env: False,
            "truncated": lambda env: env.time >= length,
        } | script
        self.total = 0
        self.seeds = []

    def draw(self):
        if self.observation_space is PLANE:  # ten times as fast as the space's own sample
            return 2 * self.np_random.random(2, np.float32) - 1
        return self.observation_space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
            self.seeds.append(seed)
        self.time = 0
        self.observation = self.script["observe"](self)
        return self.observation, {}

    def step(self, action):
        assert self.total > 500 or self.action_space.contains(action), action
        self.time, self.total, self.action = self.time + 1, self.total + 1, action
        reward = self.script["reward"](self)
        self.observation = self.script["observe"](self)
        ends = self.script["terminated"](self), self.script["truncated"](self)
        return self.observation, reward, *ends, {}


def uneven(actions=None):
    """Its episodes differ in length, and end in both ways."""
    return Scripted(
        action_space=actions,
        length=6,
        reward=lambda env: float(env.observation[0] * np.sum(env.action)),
        terminated=lambda env: env.observation[1] > 0.7,
    )


def vector(mode, wrapped, kind=SyncVectorEnv, actions=None):
    envs = kind([lambda: uneven(actions)] * 3, autoreset_mode=mode)
    return VectorWrapper(envs) if wrapped else envs


def nested(order):
    parts = {
        "joint": box(2),
        "mode": spaces.Tuple([spaces.Discrete(3, start=2), spaces.Dict(on=spaces.MultiBinary(2))]),
        "grid": spaces.MultiDiscrete([[2, 3], [2, 2]]),
    }
    return spaces.Dict([(key, parts[key]) for key in order])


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


def fuzz_sample(cases, count):
    """A seeded choice. POLICYSEARCH_FUZZ multiplies the count."""
    cases, count = list(cases), count * int(os.environ.get("POLICYSEARCH_FUZZ", 1))
    return [cases[index] for index in np.random.default_rng(0).permutation(len(cases))[:count]]


def run_python(code, timeout=60, **arguments):
    """Runs code in a new process, which must succeed, and returns what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def derived_from(base):
    return [name for name, cls in ps.algorithms.items() if issubclass(cls, base)]


SEARCHES, MODEL_BASED = derived_from(ps.SearchAgent), derived_from(ps.ModelAgent)
GUIDED = [name for name in derived_from(ps.EpisodeAgent) if name not in MODEL_BASED]


class Subject:
    """An algorithm under test. It makes agents with small networks and short iterations."""

    def __init__(self, name):
        self.name, self.cls = name, ps.algorithms[name]
        self.options = {row[0] for row in self.cls._algorithm.describe_options()}
        discrete_only = not self.suits(box(1))
        self.task = "MountainCar-v0" if discrete_only else "Pendulum-v1"
        self.actions = spaces.Discrete(2) if discrete_only else box(1)

    def known(self, options):
        return {name: value for name, value in options.items() if name in self.options}

    def __call__(self, env=None, **options):
        light = {"hidden": (16, 16), "warmup_steps": 70, "iteration_steps": 100}
        if "replay_size" in self.options:
            light |= {"replay_size": 250, "batch_size": 40}
        if self.name in SEARCHES:
            light |= {"population": 8, "episodes_per_candidate": 2}
        if self.name in GUIDED:
            light |= {"episodes_per_update": 3, "supervised_steps": 5, "clusters": 3}
            light |= {"restarts": 0, "ddp_iterations": 2, "importance_steps": 2}
        if self.name in MODEL_BASED:
            light |= {"horizon": 8, "evaluations": 4, "restarts": 1, "basis": 7, "particles": 20}
            light |= {"max_steps": 7}
        light = self.known(light)
        if self.name in GUIDED and not isinstance(env, str):
            light["cost"] = ps.control.Quadratic(1, 1)
        if self.name in MODEL_BASED and not isinstance(env, str):
            light["reward"] = ps.model.Saturating([0.5, 0], 1)
        return self.cls(env, **light | options)

    def scripted(self, **script):
        return Scripted(action_space=self.actions, **script)

    def suits(self, actions):
        """Whether it takes such actions. A refusal must name an algorithm that does."""
        try:
            self(Scripted(action_space=actions))
        except ValueError as error:
            assert re.search(r"needs .*[Uu]se .*PPO", str(error))
            return False
        return True

    @property
    def needs_bounds(self):
        return self.suits(box(1)) and not self.suits(box(1, -np.inf, np.inf))


def feed(agent, steps, length):
    """Made-up steps. Returns the observations, actions, rewards and ends."""
    random = np.random.default_rng(0)
    x, rewards = random.uniform(-1, 1, (steps + 1, 2)), random.normal(size=steps)
    done, actions = np.arange(steps) % length == length - 1, []
    for t in range(steps):
        actions.append(agent.act(x[t]))
        agent.observe(rewards[t], x[t + 1], done[t], False)
    return x[:-1], np.array(actions), rewards, done


ACTIONS = [box(2, -np.inf, np.inf, float), spaces.Discrete(3)]


def first_advantages(rewards, done):
    """The critic starts at zero."""
    advantages = ps.estimate.returns(rewards, done, gamma=0.9 * 0.95)
    return (advantages - advantages.mean()) / advantages.std()


def random_mdp(states, actions):
    """Each step ends the episode with a chance of at least a tenth. Also returns a policy."""
    random = np.random.default_rng([states, actions])
    transitions = random.dirichlet(np.ones(states), (states, actions))
    transitions *= random.uniform(0.6, 0.9, (states, actions, 1))
    rewards, start = random.normal(size=(states, actions)), random.dirichlet(np.ones(states))
    return ps.tabular.MDP(transitions, rewards, start), random.dirichlet([5] * actions, states)


def linear_problem(states, controls):
    """A and B, with known optimal costs."""
    i = np.arange(1.0, states + 1)[:, None]
    a = 0.95 * np.eye(states) + 0.05 * np.sin(i * i.T + i) / np.sqrt(states)
    return a, 0.1 * np.cos(i * i.T + i.T)[:, :controls]


def positive_definite(random, *shape):
    factor = random.normal(size=(*shape, shape[-1]))
    return factor @ factor.swapaxes(-1, -2) / shape[-1] + 0.1 * np.eye(shape[-1])


def share_balanced(policy, task):
    """Of 100 episodes, those whose mean reward over the last second is above -0.2."""
    envs, rewards = ps.make_vec(task, 100), []
    observations, done = envs.reset(seed=10**6)[0], [False]
    while not np.any(done):
        observations, reward, _, done, _ = envs.step(policy(observations))
        rewards.append(reward)
    return np.mean(np.mean(rewards[-10:], 0) > -0.2)


class Inline(Executor):
    """Makes each call at once, in this process, and counts them."""

    calls = 0

    def submit(self, function, *arguments):
        self.calls += 1
        (future := Future()).set_result(function(*arguments))
        return future


def in_chromium(page):
    """The tags and the texts of a page, once a browser has loaded it and run all that it would."""
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    command = ["chromium", *flags, f"--user-data-dir={page}.profile", "--dump-dom", page.as_uri()]
    parser, tags, texts = HTMLParser(), [], []

    def take_tag(tag, attributes):
        assert dict(attributes).get("src", "data:image/png").startswith("data:image/png")
        tags.append(tag)

    parser.handle_starttag, parser.handle_data = take_tag, texts.append
    parser.feed(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    return tags, texts
