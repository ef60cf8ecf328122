"""A learned value of the observation."""

from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import as_seed, optional_count, whole
from ._spaces import Space, codec, to_core


class Critic:
    """A function from observations to values, which normalises both. It starts at zero.

    `kind` is "linear", "rbf", "tiles" or "mlp". The options are `hidden`, `activation`, `basis`,
    `tilings` and `normalize`, as for the algorithms.
    """

    def __init__(
        self,
        observation_space: Space,
        kind: str = "mlp",
        *,
        seed: SupportsIndex = 0,
        **options: object,
    ) -> None:
        self._seed = as_seed(seed)
        self._codec = codec(to_core(observation_space))
        self._core = _core.Critic(self._codec.space, {"kind": kind} | options, self._seed)
        self._learning_rate = 0.01 if kind == "mlp" else 0.05

    def __call__(self, observations: Any) -> Any:
        """The value of one observation, or of each of a batch."""
        return self._core.values(self._codec, observations)

    def fit(
        self,
        observations: Any,
        targets: ArrayLike,
        *,
        epochs: SupportsIndex | None = None,
        batch_size: SupportsIndex = 128,
        learning_rate: float | None = None,
    ) -> Self:
        """Lowers the squared error from where the critic stands, by Adam, and returns the critic.

        By default there are enough epochs for about 4,000 steps.
        """
        self._core = self._core.fitted(
            self._codec,
            observations,
            targets,
            optional_count("epochs", epochs),
            whole("batch_size", batch_size, 1),
            self._learning_rate if learning_rate is None else learning_rate,
            self._seed,
        )
        return self

    @property
    def parameters(self) -> NDArray[np.float64]:
        return self._core.parameters
