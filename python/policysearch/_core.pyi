"""The compiled core. Nothing here is public: see cpp/bindings for what it does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Doubles: TypeAlias = NDArray[np.float64]
_Metrics: TypeAlias = dict[str, float]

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
    def require_match(self, other: Spaces, owner: str, /) -> None: ...

class Codec:
    space: Space
    def __init__(self, space: Space, parts: Sequence[tuple[Any, Any, Any]], /) -> None: ...
    def flatten(self, value: object, name: str, /) -> _Doubles: ...

class Problem:
    spaces: Spaces
    fixed_count: int | None
    def __init__(self, spaces: Spaces, /) -> None: ...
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
    parameters: _Doubles
    def __init__(self, spaces: Spaces, options: Mapping[str, object], seed: int, /) -> None: ...
    @staticmethod
    def from_state(state: State, /) -> Policy: ...
    def state(self) -> State: ...
    def with_parameters(self, parameters: ArrayLike, /) -> Policy: ...

class CodedPolicy:
    policy: Policy
    def __init__(self, policy: Policy, observations: Codec, actions: Codec, /) -> None: ...
    def act(self, observation: object, /) -> Any: ...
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
    default_steps: int
    def describe_options(self) -> list[tuple[str, str, Any, str, tuple[str, ...], str]]:
        """Each option's name, type, default, valid values, choices and help."""
    def parse_option(self, name: str, text: str, /) -> Any: ...

def algorithms() -> list[Algorithm]: ...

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
        /,
    ) -> None: ...
    @staticmethod
    def from_state(state: State, problem: Problem, threads: int, /) -> Learner: ...
    def policy(self) -> Policy: ...
    def state(self) -> State: ...
    def lose_track(self) -> None: ...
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
