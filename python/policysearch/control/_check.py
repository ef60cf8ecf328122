"""Derivatives, checked against central differences."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Doubles
from ._costs import Cost
from ._dynamics import Dynamics, DynamicsLike, as_dynamics


@dataclass(frozen=True)
class DerivativeCheck:
    """True if every derivative agrees. Its text names the worst entry of each that does not."""

    given: dict[str, Doubles]
    numerical: dict[str, Doubles]
    tolerance: float

    def _gaps(self, name: str) -> Doubles:
        scale = max(1.0, np.abs(self.numerical[name]).max())
        return np.abs(self.given[name] - self.numerical[name]) / scale

    @property
    def errors(self) -> dict[str, float]:
        """Each derivative's largest gap over its largest entry, or over 1 if that is more."""
        return {name: float(self._gaps(name).max()) for name in self.given}

    @property
    def wrong(self) -> list[str]:
        return [name for name, error in self.errors.items() if not error <= self.tolerance]

    def __bool__(self) -> bool:
        return not self.wrong

    def __str__(self) -> str:
        lines = []
        for name in self.wrong:
            at = np.unravel_index(self._gaps(name).argmax(), self.given[name].shape)
            lines.append(
                f"{name}{list(map(int, at))} is {self.given[name][at]:.6g}, but differences give "
                f"{self.numerical[name][at]:.6g}."
            )
        return "\n".join(lines) or f"{', '.join(self.given)} agree with central differences."


def _derivatives(
    subject: Dynamics | Cost, x: ArrayLike, u: ArrayLike, by_differences: bool
) -> dict[str, Doubles]:
    n, m = np.size(x), np.size(u)
    if isinstance(subject, Dynamics):
        jacobian = subject._sized(n, m).jacobian(x, u, by_differences)
        return {"f_x": jacobian[:, :n], "f_u": jacobian[:, n:]}
    cost = subject._sized(n, m)
    running, last = (cost.expansion(x, control, by_differences) for control in (u, None))
    first = {"l_x": running[-1, :n], "l_u": running[-1, n:], "terminal l_x": last[-1, :n]}
    second = {
        "l_xx": running[:n, :n],
        "l_uu": running[n:-1, n:],
        "l_ux": running[n:-1, :n],
        "terminal l_xx": last[:n, :n],
    }
    return first if cost.gauss_newton else first | second


def check_derivatives(
    subject: DynamicsLike | Cost, x: ArrayLike, u: ArrayLike, *, tolerance: float = 1e-4
) -> DerivativeCheck:
    """Checks the derivatives of dynamics or of a cost at one point. Pick one with no zeros.

    A Gauss-Newton Hessian is not meant to be exact, so it is left out.
    """
    checked = subject if isinstance(subject, Cost) else as_dynamics(subject)
    given, numerical = (_derivatives(checked, x, u, way) for way in (False, True))
    return DerivativeCheck(given, numerical, tolerance)
