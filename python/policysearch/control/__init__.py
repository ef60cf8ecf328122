"""Trajectory optimisation: LQR, DDP and MPC. Unlike the learners, these minimise a cost."""

from ._check import DerivativeCheck, check_derivatives
from ._costs import Cost, Quadratic, Residual, reward_cost
from ._dynamics import Dynamics, Linear, dynamics
from ._lqr import Regulator, lqr
from ._planning import MPC, Plan, ddp

__all__ = [
    "MPC",
    "Cost",
    "DerivativeCheck",
    "Dynamics",
    "Linear",
    "Plan",
    "Quadratic",
    "Regulator",
    "Residual",
    "check_derivatives",
    "ddp",
    "dynamics",
    "lqr",
    "reward_cost",
]
