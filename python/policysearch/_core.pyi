"""The compiled core. Nothing here is public: see cpp/bindings for what it does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type _Doubles = NDArray[np.float64]
type _Metrics = dict[str, float]

__version__: str
EPISODE_CAP: int
TERMINATED: int
TRUNCATED: int
IDLE: int

class OptionError(ValueError, TypeError): ...
class NumericalError(RuntimeError): ...
class MemoryLimitError(MemoryError, ValueError): ...

def available_cores() -> int: ...
def available_memory() -> float: ...
def instruction_set() -> str: ...
def has_bfloat16() -> bool: ...
def require_memory(size: float, what: str, remedy: str, /) -> None: ...

class State:
    metadata: dict[str, str]
    def __init__(self, tensors: Mapping[str, Any], metadata: Mapping[str, str], /) -> None: ...
    @property
    def tensors(self) -> dict[str, NDArray[Any]]: ...
    def seal(self) -> None: ...
    def verify(self) -> None: ...

class Space:
    low: list[float]
    high: list[float]
    layout: str
    has_categories: bool
    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        kinds: ArrayLike,
        layout: str,
        keys: str,
        item_size: int,
        /,
    ) -> None: ...

class Spaces:
    observation: Space
    action: Space
    def __init__(self, observation: Space, action: Space, /) -> None: ...
    empty: bool
    def require_match(self, other: Spaces, owner: str, /) -> None: ...

class Codec:
    space: Space
    def __init__(self, space: Space, parts: Sequence[tuple[Any, Any, Any]], /) -> None: ...
    def flatten(self, value: object, name: str, /) -> _Doubles: ...

class Dynamics:
    sizes: tuple[int, int]
    @staticmethod
    def linear(a: _Doubles, b: _Doubles, offset: _Doubles, /) -> Dynamics: ...
    @staticmethod
    def python(states: int, controls: int, functions: object, /) -> Dynamics: ...
    def step(self, x: object, u: object, /) -> _Doubles: ...
    def jacobian(self, x: object, u: object, by_differences: bool, /) -> _Doubles: ...

class Cost:
    gauss_newton: bool
    @staticmethod
    def python(
        states: int, controls: int, running: object, terminal: object, residual: bool, /
    ) -> Cost: ...
    def value(self, x: object, u: object, step: int, /) -> float: ...
    def expansion(self, x: object, u: object, by_differences: bool, /) -> _Doubles: ...

class QuadraticCost(Cost):
    def __init__(
        self,
        q: _Doubles,
        r: _Doubles,
        terminal: _Doubles,
        goal: _Doubles,
        control_goal: _Doubles,
        /,
    ) -> None: ...

class Physics(Dynamics):
    cost: Cost
    spaces: Spaces

class Plan:
    cost: float
    iterations: int
    model_steps: int
    stop: int
    def states(self) -> _Doubles: ...
    def controls(self) -> _Doubles: ...
    def gains(self) -> _Doubles: ...

class Planner:
    def __init__(
        self,
        dynamics: Dynamics,
        cost: Cost,
        horizon: int,
        low: list[float],
        high: list[float],
        iterations: int,
        tolerance: float,
        /,
    ) -> None: ...
    def solve(self, starts: _Doubles, controls: _Doubles | None, /) -> list[Plan]: ...
    def policy(self, plan: Plan, temperature: float, /) -> Policy: ...

class Mpc:
    def __init__(self, planner: Planner, /) -> None: ...
    def control(self, state: object, /) -> _Doubles: ...
    def set_goal(self, cost: QuadraticCost, goal: _Doubles, /) -> None: ...
    def reset(self, controls: _Doubles | None, /) -> None: ...
    def plan(self) -> Plan: ...

def lqr(
    states: int,
    controls: int,
    horizon: int | None,
    jacobians: _Doubles,
    offsets: _Doubles,
    hessians: _Doubles,
    gradients: _Doubles,
    /,
) -> tuple[_Doubles, _Doubles, _Doubles, _Doubles]: ...

class Problem:
    physics: Physics | None
    dynamics: Dynamics | None
    cost: Cost | None
    reward: Reward | None
    spaces: Spaces
    fixed_count: int | None
    has_environment: bool
    def __init__(self, source: Spaces | Problem = ..., /) -> None: ...
    @staticmethod
    def native(env_id: str, /) -> Problem: ...
    @staticmethod
    def serial(source: object, count: int | None, max_steps: int, /) -> Problem: ...
    @staticmethod
    def vector(source: object, count: int, max_steps: int, /) -> Problem: ...

class NativeTask:
    id: str
    summary: str
    spaces: Spaces
    max_steps: int

def native_tasks() -> list[NativeTask]: ...

class NativeBatch:
    def __init__(
        self, env_id: str, count: int, max_steps: int, restarts: bool, threads: int, /
    ) -> None: ...
    def reset(self, seed: int, /) -> NDArray[Any]: ...
    def step(self, actions: object, /) -> tuple[Any, Any, Any, Any, dict[str, Any]]: ...
    @property
    def states(self) -> _Doubles: ...
    @states.setter
    def states(self, states: ArrayLike) -> None: ...

class Policy:
    spaces: Spaces
    kind: str
    has_clock: bool
    parameters: _Doubles
    def __init__(self, spaces: Spaces, options: Mapping[str, object], seed: int, /) -> None: ...
    @staticmethod
    def from_state(state: State, /) -> Policy: ...
    @staticmethod
    def primitive(
        spaces: Spaces, start: _Doubles, parameters: _Doubles, duration: float, /
    ) -> Policy: ...
    def state(self) -> State: ...
    def with_parameters(self, parameters: ArrayLike, /) -> Policy: ...

class CodedPolicy:
    policy: Policy
    def __init__(self, policy: Policy, observations: Codec, actions: Codec, /) -> None: ...
    def act(self, observation: object, /) -> Any: ...
    def act_at(self, step: float, observation: object, /) -> Any: ...
    def sample(self, observation: object, seed: int, /) -> Any: ...
    def log_prob(self, observations: object, actions: object, /) -> Any: ...
    def probabilities(self, observations: object, /) -> _Doubles: ...
    def action_values(self, observations: object, /) -> _Doubles: ...

class Critic:
    parameters: _Doubles
    def __init__(self, space: Space, options: Mapping[str, object], seed: int, /) -> None: ...
    def values(self, codec: Codec, observations: object, /) -> Any: ...
    def fitted(
        self,
        codec: Codec,
        observations: object,
        targets: ArrayLike,
        epochs: int | None,
        batch_size: int,
        learning_rate: float,
        seed: int,
        /,
    ) -> Critic: ...

def returns(rewards: ArrayLike, done: ArrayLike, gamma: float, /) -> _Doubles: ...
def advantages(
    rewards: ArrayLike,
    values: ArrayLike,
    next_values: ArrayLike,
    terminated: ArrayLike,
    truncated: ArrayLike,
    gamma: float,
    gae_lambda: float,
    /,
) -> _Doubles: ...
def scores(policy: CodedPolicy, observations: object, actions: object, /) -> _Doubles: ...
def gradient(
    policy: CodedPolicy, observations: object, actions: object, weights: ArrayLike, /
) -> _Doubles: ...
def fisher(policy: CodedPolicy, observations: object, /) -> _Doubles: ...
def fisher_product(policy: CodedPolicy, observations: object, vector: ArrayLike, /) -> _Doubles: ...
def kl(old: CodedPolicy, new: CodedPolicy, observations: object, /) -> float: ...
def evaluate(
    policy: Policy,
    problem: Problem,
    episodes: int,
    seed: int,
    deterministic: bool,
    max_steps: int | None,
    threads: int,
    /,
) -> tuple[_Doubles, NDArray[np.int64], NDArray[np.bool_], int]: ...

class Sampler:
    size: int
    def __init__(self, problem: Problem, count: int | None, seed: int, threads: int, /) -> None: ...
    def collect(
        self, policy: Policy, steps: int, lost_track: bool, /
    ) -> tuple[NDArray[Any], ...]: ...

class Algorithm:
    name: str
    summary: str
    kind: int
    default_steps: int
    def describe_options(self) -> list[tuple[str, str, Any, str, tuple[str, ...], str]]:
        """Each option's name, type, default, valid values, choices and help."""
    def parse_option(self, name: str, text: str, /) -> Any: ...

def algorithms() -> list[Algorithm]: ...

class SearchStart:
    mean: list[float]
    scales: list[float]
    low: list[float]
    high: list[float]

class Learner:
    algorithm: str
    seed: int
    threads: int
    options: dict[str, Any]
    seconds: float
    names: list[str]
    steps: int
    capped_episodes: int
    update_due: bool
    def __init__(
        self,
        algorithm: str,
        problem: Problem,
        options: Mapping[str, object],
        seed: int,
        threads: int,
        start: Policy | None,
        search: SearchStart,
        /,
    ) -> None: ...
    @staticmethod
    def from_state(state: State, problem: Problem, threads: int, /) -> Learner: ...
    def policy(self) -> Policy: ...
    def state(self) -> State: ...
    def lose_track(self) -> None: ...
    def add_episode(
        self, observations: Codec, actions: Codec, seen: object, taken: object, /
    ) -> None: ...
    def update_from_episodes(self) -> _Metrics | None: ...
    def iterate(self, record: Callable[[list[float]], object], /) -> None: ...
    def act(self, observations: Codec, actions: Codec, observation: object, /) -> Any: ...
    def observe(
        self,
        observations: Codec,
        reward: ArrayLike,
        next_observation: object,
        terminated: ArrayLike,
        truncated: ArrayLike,
        /,
    ) -> _Metrics | None: ...
    def update(self) -> _Metrics | None: ...
    def ask(self, contexts: ArrayLike | None, /) -> _Doubles: ...
    def tell(self, returns: ArrayLike, /) -> _Metrics: ...
    def means_at(self, contexts: ArrayLike, /) -> _Doubles: ...
    def mean(self) -> _Doubles: ...
    def spread(self) -> _Doubles: ...
    def covariance(self) -> _Doubles: ...
    def evaluations(self) -> int: ...
    def best(self) -> tuple[_Doubles, float]: ...
    def fit_model(self) -> Regressor | None: ...
    def predict(self, mean: _Doubles, covariance: _Doubles, /) -> tuple[_Doubles, _Doubles]: ...
    def predicted_return(
        self, parameters: _Doubles, gradient: bool, /
    ) -> tuple[float, _Doubles]: ...

class Regressor:
    logs: _Doubles
    def __init__(
        self,
        local: bool,
        inputs: _Doubles,
        targets: _Doubles,
        logs: _Doubles,
        optimize: bool,
        inducing: int | None,
        /,
    ) -> None: ...
    def predict(self, inputs: _Doubles, noise: bool, /) -> tuple[_Doubles, _Doubles]: ...
    def log_likelihood(self, gradient: bool, /) -> tuple[float, _Doubles]: ...
    def propagate(
        self, mean: _Doubles, covariance: _Doubles, method: str, noise: bool, /
    ) -> tuple[_Doubles, _Doubles, _Doubles]: ...

class Reward:
    def __init__(
        self,
        saturates: bool,
        goal: Sequence[float],
        scales: Sequence[float],
        projection: _Doubles,
        action_scales: Sequence[float],
        /,
    ) -> None: ...

class PrimitiveBasis:
    def __init__(self, basis: int, /) -> None: ...
    def move(self, parameters: _Doubles, times: _Doubles, derivative: int, /) -> _Doubles: ...
    def fit(self, times: _Doubles, moved: _Doubles, /) -> _Doubles: ...

class Mdp:
    transitions: _Doubles
    rewards: _Doubles
    start: _Doubles
    def __init__(
        self,
        states: int,
        actions: int,
        transitions: ArrayLike,
        rewards: ArrayLike,
        start: ArrayLike,
        /,
    ) -> None: ...
    @staticmethod
    def require_size(states: int, actions: int, /) -> None: ...
    def problem(self) -> Problem: ...
    def values(self, pi: _Doubles, gamma: float, /) -> _Doubles: ...
    def action_values(self, pi: _Doubles, gamma: float, /) -> _Doubles: ...
    def visits(self, pi: _Doubles, gamma: float, /) -> _Doubles: ...
    def distribution(self, pi: _Doubles, gamma: float, /) -> _Doubles: ...
    def gradient(self, pi: _Doubles, gamma: float, /) -> _Doubles: ...

class Prediction:
    capped: int
    def __init__(
        self, policy: Policy, problem: Problem, options: Mapping[str, object], seed: int, /
    ) -> None: ...
    def values(self, codec: Codec, observations: object, /) -> _Doubles: ...
