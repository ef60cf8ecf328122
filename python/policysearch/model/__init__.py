"""Models that know how unsure they are, and rewards that a model-based agent can predict."""

from ._regression import GP, LWBR, Regressor, propagate
from ._rewards import Quadratic, Reward, Saturating

__all__ = ["GP", "LWBR", "Quadratic", "Regressor", "Reward", "Saturating", "propagate"]
