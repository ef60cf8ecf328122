"""The whole controller, from an observation to a valid action."""

import secrets
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import as_seed
from ._files import PathLike, write_state
from ._spaces import HasSpaces, Space, codec, to_core_pair
lazy from . import _html
lazy from ._export import export


class Policy(HasSpaces):
    """A function of the observation with its normaliser, its distribution and its action scaling.

    A policy never changes. Its methods take one observation or a batch of them.

    `kind` is "linear", "rbf", "tiles", "mlp" or "dmp". The options are `hidden`, `activation`,
    `basis`, `tilings`, `duration`, `normalize` and `initial_std`, as for the algorithms.
    """

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        kind: str = "mlp",
        *,
        seed: SupportsIndex = 0,
        **options: object,
    ) -> None:
        spaces = to_core_pair(observation_space, action_space)
        self._adopt(_core.Policy(spaces, {"policy": kind} | options, as_seed(seed)), None)

    @classmethod
    def _of(cls, core: _core.Policy, env_id: str | None) -> Policy:
        policy = cls.__new__(cls)
        policy._adopt(core, env_id)
        return policy

    def _adopt(self, core: _core.Policy, env_id: str | None) -> None:
        self._core = core
        self._spaces = spaces = core.spaces
        self._observations = codec(spaces.observation)
        self._coded = _core.CodedPolicy(core, self._observations, codec(spaces.action))
        self._env_id = env_id

    def __call__(self, observation: Any) -> Any:
        """The most likely action."""
        return self._coded.act(observation)

    def sample(self, observation: Any, *, seed: SupportsIndex | None = None) -> Any:
        """A random action, valid in the action space. Without a seed, each call draws afresh."""
        return self._coded.sample(
            observation, secrets.randbits(64) if seed is None else as_seed(seed)
        )

    def log_prob(self, observations: Any, actions: ArrayLike) -> Any:
        """For continuous actions, this is the log density of the Gaussian before clipping."""
        return self._coded.log_prob(observations, actions)

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        """Of each discrete action. With several choices, those of each follow one another."""
        return self._coded.probabilities(observation)

    def action_values(self, observation: Any) -> NDArray[np.float64]:
        """Of each action, for the policy of a method that learns them."""
        return self._coded.action_values(observation)

    @property
    def kind(self) -> str:
        return self._core.kind

    @property
    def env_id(self) -> str | None:
        """The id of the task that it was trained on, if that was given by id."""
        return self._env_id

    @property
    def parameters(self) -> NDArray[np.float64]:
        """A flat copy: each layer's (inputs, outputs) weights, then its biases; last, log stds."""
        return self._core.parameters

    def with_parameters(self, parameters: ArrayLike) -> Policy:
        """The log stds may be left out, as they are from the candidates of a search."""
        return self._of(self._core.with_parameters(parameters), self._env_id)

    def fit(
        self,
        observations: Any,
        actions: ArrayLike,
        *,
        steps: SupportsIndex = 8000,
        batch_size: SupportsIndex = 256,
        learning_rate: float | None = None,
        std: float = 0.1,
        seed: SupportsIndex = 0,
    ) -> Policy:
        """A new policy that takes these actions at these observations, for a learner to start from.

        It takes `steps` steps of Adam. `std` is the spread with which the result explores, as a
        share of half the range of continuous actions.
        """
        options = {
            "steps": steps,
            "batch_size": batch_size,
            "learning_rate": learning_rate,
            "std": std,
        }
        core = self._coded.fitted(observations, actions, options, as_seed(seed))
        return self._of(core, self._env_id)

    def controller(self) -> Controller:
        return Controller(self)

    def save(self, path: PathLike) -> None:
        write_state(path, self._core.state(), self._env_id)

    def export(self, path: PathLike, *, name: str = "policy", note: str = "") -> None:
        """Writes the deterministic controller as a C99 header (.h) or an ONNX model (.onnx).

        `name` begins the header's identifiers, and `note` goes into its first comment.
        """
        export(self, path, name, note)

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._core.state()
        return _unpickle, (state.tensors, state.metadata, self._env_id)

    def _repr_html_(self) -> str:
        facts = {"Policy": self.kind, "Parameters": f"{len(self.parameters):,}"}
        facts |= {"Task": self._env_id} if self._env_id else {}
        return _html.facts(
            facts | {"Observations": self.observation_space, "Actions": self.action_space}
        )

    def __repr__(self) -> str:
        return (
            f"<Policy: {self.kind}, {len(self.parameters):,} parameters, "
            f"{self.observation_space} -> {self.action_space}>"
        )


def _unpickle(tensors: dict[str, Any], metadata: dict[str, str], env_id: str | None) -> Policy:
    return Policy._of(_core.Policy.from_state(_core.State(tensors, metadata)), env_id)


def require_policy(value: object) -> Policy:
    if not isinstance(value, Policy):
        raise TypeError(f"Expected a Policy, such as agent.policy, but got {value!r}.")
    return value


class Controller:
    """Runs a policy through episodes: call it at each step, and reset it between episodes."""

    def __init__(self, policy: Policy) -> None:
        self._coded = policy._coded
        self._has_clock = policy._core.has_clock
        self.steps = 0
        """Since the reset. It is the clock of a movement primitive or a plan, and may be set."""

    def __call__(self, observation: Any = None) -> Any:
        coded = self._coded
        action = (
            coded.act_at(self.steps, observation) if self._has_clock else coded.act(observation)
        )
        self.steps += 1
        return action

    def reset(self) -> None:
        self.steps = 0
