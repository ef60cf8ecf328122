"""Written by tools/generate.py from the options in the core. Do not edit."""

from collections.abc import Sequence
from typing import Literal, SupportsIndex

from ._agent import Agent, StepAgent
from ._environments import EnvLike
from ._files import PathLike
from ._policy import Policy
from ._spaces import Space

algorithms: dict[str, type[Agent]]
__all__ = ["A2C", "PPO", "REINFORCE", "algorithms"]

class A2C(StepAgent):
    """Advantage actor-critic: one gradient step for each short rollout."""
    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
        preset: PathLike | None = None,
        rollout_steps: int | None = None,
        gae_lambda: float = 0.95,
        policy: Literal["linear", "rbf", "tiles", "mlp"] | Policy = "mlp",
        hidden: Sequence[int] = (64, 64),
        activation: Literal["tanh", "relu"] = "tanh",
        basis: int | None = None,
        tilings: int = 8,
        normalize: bool = True,
        initial_std: float = 0.5,
        critic: Literal["auto", "linear", "rbf", "tiles", "mlp"] = "auto",
        gamma: float = 0.99,
        optimizer: Literal["adam", "sgd"] = "adam",
        learning_rate: float = 0.001,
        critic_learning_rate: float = 0.001,
        decay_steps: int = 0,
        target_kl: float = 0.0,
        max_grad_norm: float = 0.5,
        entropy_weight: float = 0.0,
        num_envs: int = 16,
        update: Literal["auto", "manual"] = "auto",
    ) -> None: ...

class PPO(StepAgent):
    """Proximal policy optimisation: the one to try first."""
    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
        preset: PathLike | None = None,
        epochs: int = 5,
        batch_size: int = 256,
        clip_range: float = 0.2,
        rollout_steps: int | None = None,
        gae_lambda: float = 0.95,
        policy: Literal["linear", "rbf", "tiles", "mlp"] | Policy = "mlp",
        hidden: Sequence[int] = (64, 64),
        activation: Literal["tanh", "relu"] = "tanh",
        basis: int | None = None,
        tilings: int = 8,
        normalize: bool = True,
        initial_std: float = 0.5,
        critic: Literal["auto", "linear", "rbf", "tiles", "mlp"] = "auto",
        gamma: float = 0.99,
        optimizer: Literal["adam", "sgd"] = "adam",
        learning_rate: float = 0.001,
        critic_learning_rate: float = 0.001,
        decay_steps: int = 0,
        target_kl: float = 0.005,
        max_grad_norm: float = 0.5,
        entropy_weight: float = 0.0,
        num_envs: int = 32,
        update: Literal["auto", "manual"] = "auto",
    ) -> None: ...

class REINFORCE(StepAgent):
    """The Monte Carlo policy gradient, from whole episodes."""
    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
        preset: PathLike | None = None,
        episodes_per_update: int = 16,
        weighting: Literal["reward_to_go", "episode_return"] = "reward_to_go",
        baseline: Literal["none", "optimal", "value"] | None = "value",
        discount_gradient: bool = False,
        max_steps: int | None = None,
        policy: Literal["linear", "rbf", "tiles", "mlp"] | Policy = "mlp",
        hidden: Sequence[int] = (64, 64),
        activation: Literal["tanh", "relu"] = "tanh",
        basis: int | None = None,
        tilings: int = 8,
        normalize: bool = True,
        initial_std: float = 0.5,
        critic: Literal["auto", "linear", "rbf", "tiles", "mlp"] = "auto",
        gamma: float = 0.99,
        optimizer: Literal["adam", "sgd"] = "adam",
        learning_rate: float = 0.001,
        critic_learning_rate: float = 0.001,
        decay_steps: int = 1000000,
        target_kl: float = 0.0,
        max_grad_norm: float = 0.0,
        entropy_weight: float = 0.0,
        num_envs: int = 16,
        update: Literal["auto", "manual"] = "auto",
    ) -> None: ...
