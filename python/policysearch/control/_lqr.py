"""The linear-quadratic regulator."""

from dataclasses import dataclass
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arguments import optional_count
from .._arrays import Doubles, numbers, shaped, system, weights


@dataclass(frozen=True)
class Regulator:
    """u = feedforward - gain @ x. The cost to go is x' cost_to_go x / 2 + slope @ x + a constant.

    With a horizon, axis 0 is the step, and the last two go on to the final state.
    """

    gain: Doubles
    feedforward: Doubles
    cost_to_go: Doubles
    slope: Doubles


def lqr(
    A: ArrayLike,
    B: ArrayLike,
    Q: ArrayLike,
    R: ArrayLike,
    horizon: SupportsIndex | None = None,
    *,
    terminal: ArrayLike | None = None,
    offset: ArrayLike = 0,
    N: ArrayLike = 0,
    q: ArrayLike = 0,
    r: ArrayLike = 0,
    terminal_slope: ArrayLike = 0,
) -> Regulator:
    """Minimises Σ (x'Qx + u'Ru) / 2 + x'Nu + q'x + r'u, where x' = A x + B u + offset.

    With a horizon, the last state costs x' terminal x / 2 + terminal_slope'x, and any other
    argument may have a first axis with an entry for each step. With neither a horizon nor such an
    axis, the result is the stabilising solution for an infinite horizon.
    """
    a, b = system(A, B, 3)
    n, m = b.shape[-2:]
    matrices = {
        "A": a,
        "B": b,
        "Q": weights("Q", numbers("Q", Q, 3), n),
        "R": weights("R", numbers("R", R, 3), m),
        "N": shaped("N", numbers("N", N, 3), (n, m)),
    }
    vectors = {
        name: shaped(name, numbers(name, value, 2), (size,))
        for name, value, size in (("offset", offset, n), ("q", q, n), ("r", r, m))
    }
    lengths = {name: len(x) for name, x in matrices.items() if x.ndim == 3}
    lengths |= {name: len(x) for name, x in vectors.items() if x.ndim == 2}
    steps = optional_count(
        "horizon", next(iter(lengths.values()), None) if horizon is None else horizon
    )
    for name, length in lengths.items():
        if length != steps:
            raise ValueError(f"{name} has {length} steps, but the horizon is {steps}.")
    last_slope = shaped("terminal_slope", numbers("terminal_slope", terminal_slope, 1), (n,))
    if steps is None and (terminal is not None or last_slope.any()):
        raise ValueError(
            "An infinite horizon has no terminal cost. Give horizon=, or leave it out."
        )

    def stack(names: str, *shape: int, extra: int = 0) -> Doubles:
        count = max(lengths.get(name, 1) for name in names) + extra
        _core.require_memory(24.0 * count * np.prod(shape), "This problem", "Shorten the horizon.")
        return np.zeros((count, *shape))

    jacobians = stack("AB", n, n + m)
    jacobians[..., :n], jacobians[..., n:] = a, b
    hessians = stack("QRN", n + m, n + m, extra=1)
    hessians[:-1, :n, :n], hessians[:-1, n:, n:] = matrices["Q"], matrices["R"]
    hessians[:-1, :n, n:] = 2 * matrices["N"]
    hessians[-1, :n, :n] = weights(
        "terminal", numbers("terminal", 0 if terminal is None else terminal, 2), n
    )
    gradients = stack("qr", n + m, extra=1)
    gradients[:-1, :n], gradients[:-1, n:] = vectors["q"], vectors["r"]
    gradients[-1, :n] = last_slope
    offsets = vectors["offset"] if vectors["offset"].any() else np.zeros(0)
    symmetric = (hessians + hessians.transpose(0, 2, 1)) / 2
    gain, feedforward, value, slope = _core.lqr(
        n, m, steps, jacobians, offsets, symmetric, gradients
    )
    result = gain.reshape(-1, m, n), feedforward, value.reshape(-1, n, n), slope
    return Regulator(*(array if steps else array[0] for array in result))
