"""Regression with a variance, at points and under a Gaussian."""

from typing import Literal, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arguments import optional_count
from .._arrays import Doubles, numbers


def _logs(name: str, value: ArrayLike | None, most_axes: int, *, zero: bool = False) -> Doubles:
    """The core guesses what is NaN."""
    if value is None:
        return np.array(np.nan)
    array = numbers(name, value, most_axes)
    if not ((array >= (0 if zero else 1e-100)) & (array <= 1e100)).all():
        raise ValueError(f"{name} must be positive and finite, but is {value!r}.")
    return np.asarray(np.log(np.maximum(array, 1e-100)))


def _in_rows(name: str, value: ArrayLike) -> Doubles:
    array = numbers(name, value, 2)
    return array if array.ndim == 2 else array.reshape(-1, 1)


class Regressor:
    """Each output has its own length scales, signal and noise.

    Give a number for all, or one for each input or output; `lengthscales` may also have a row for
    each output. What is left out is guessed from the data.
    """

    _is_local = False
    _inducing: int | None = None
    _is_flat = False  # the targets were a vector
    _fitted: _core.Regressor | None = None

    def __init__(
        self,
        lengthscales: ArrayLike | None = None,
        signal_std: ArrayLike | None = None,
        noise_std: ArrayLike | None = None,
    ) -> None:
        self._given = {
            "lengthscales": _logs("lengthscales", lengthscales, 2),
            "signal_std": _logs("signal_std", signal_std, 1)[..., None],
            "noise_std": _logs("noise_std", noise_std, 1, zero=True)[..., None],
        }

    def fit(self, X: ArrayLike, Y: ArrayLike, optimize: bool = True) -> Self:
        """Takes an example in each row. `optimize` climbs the likelihood from what was given."""
        inputs, targets = _in_rows("X", X), _in_rows("Y", Y)
        size, outputs = inputs.shape[1], targets.shape[1]
        logs = np.empty((outputs, size + 2))
        for (name, given), part in zip(
            self._given.items(), np.hsplit(logs, [size, size + 1]), strict=True
        ):
            try:
                part[:] = given
            except ValueError:
                raise ValueError(
                    f"{name} has {given.size} numbers, which do not suit {size} inputs and "
                    f"{outputs} outputs."
                ) from None
        self._fitted = _core.Regressor(
            self._is_local, inputs, targets, logs, bool(optimize), self._inducing
        )
        self._is_flat = np.ndim(Y) == 1
        return self

    @property
    def _core(self) -> _core.Regressor:
        if self._fitted is None:
            raise ValueError("This model has no examples yet. Call fit first.")
        return self._fitted

    @property
    def lengthscales(self) -> Doubles:
        """As fitted: (outputs, inputs)."""
        return np.exp(self._core.logs[:, :-2])

    @property
    def signal_std(self) -> Doubles:
        return np.exp(self._core.logs[:, -2])

    @property
    def noise_std(self) -> Doubles:
        return np.exp(self._core.logs[:, -1])

    def predict(self, X: ArrayLike, noise: bool = False) -> tuple[Doubles, Doubles]:
        """The means and the variances of the function. `noise` adds that of the targets."""
        core = self._core
        is_one = np.ndim(X) == 1 and core.logs.shape[1] > 3
        points = numbers("X", X, 1)[None] if is_one else _in_rows("X", X)
        means, variances = core.predict(points, bool(noise))
        kept = 0 if is_one else slice(None), 0 if self._is_flat else slice(None)
        return means[kept], variances[kept]

    @overload
    def log_likelihood(self, gradient: Literal[False] = False) -> float: ...
    @overload
    def log_likelihood(self, gradient: Literal[True]) -> tuple[float, Doubles]: ...
    def log_likelihood(self, gradient: bool = False) -> float | tuple[float, Doubles]:
        """Summed over the outputs.

        The gradient has a row for each output. It is by the logarithms of the length scales, of
        `signal_std` and of `noise_std`, in that order.
        """
        value, slopes = self._core.log_likelihood(bool(gradient))
        return (value, slopes) if gradient else value


class GP(Regressor):
    """A Gaussian process with a mean of zero and a squared-exponential kernel.

    With more examples than `inducing`, all act through that many of them (FITC), and the likelihood
    is that of 1,000 evenly spaced ones, or of `inducing` if that is more.
    """

    def __init__(
        self,
        lengthscales: ArrayLike | None = None,
        signal_std: ArrayLike | None = None,
        noise_std: ArrayLike | None = None,
        *,
        inducing: SupportsIndex | None = None,
    ) -> None:
        super().__init__(lengthscales, signal_std, noise_std)
        self._inducing = optional_count("inducing", inducing)


class LWBR(Regressor):
    """Locally weighted Bayesian regression: a linear model around each point that is asked for.

    An example's squared error has the weight exp(-Σ (distance / lengthscale)²). The coefficients of
    the standardised inputs, and the intercept, have the prior N(0, signal_std²). The likelihood is
    that of up to 256 examples, each under all the others.
    """

    _is_local = True


def propagate(
    model: Regressor,
    mean: ArrayLike,
    covariance: ArrayLike,
    method: Literal["moments", "linearize", "sigma_points"] = "moments",
    noise: bool = False,
) -> tuple[Doubles, Doubles, Doubles]:
    """The mean and covariance of the output for a Gaussian input, and Cov(input, output)."""
    if not isinstance(model, Regressor):
        raise TypeError(f"model must be a fitted GP or LWBR, but is {model!r}.")
    if method == "moments" and model._is_local:
        raise ValueError("LWBR has no exact moments. Use method='sigma_points' or 'linearize'.")
    given = numbers("mean", mean, 1), numbers("covariance", covariance, 2)
    return model._core.propagate(*given, str(method), bool(noise))
