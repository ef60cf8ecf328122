"""Policy search for control, on ordinary CPUs."""

from . import _cpu_check  # noqa: F401, I001  (first: the core may not run on this processor)
from . import control, estimate, model, tabular
from ._agent import Agent, StepAgent
from ._algorithms import *  # noqa: F403
from ._check import EnvironmentWarning, check
from ._collector import Batch, Collector
from ._core import MemoryLimitError, NumericalError, OptionError, __version__
from ._critic import Critic
from ._dmp import DMP, Trajectory
from ._environments import Workers
from ._episodes import Episodes, read_episodes, record
from ._evaluation import Evaluation, evaluate
from ._guided import EpisodeAgent
from ._history import History
from ._loading import load
from ._model_based import ModelAgent, Prediction
from ._native import make, make_vec, register_tasks as _register_tasks
from ._policy import Controller, Policy
lazy from ._render import render
from ._search import SearchAgent
from ._system import System, get_include
from . import _algorithms

__all__ = [
    "DMP",
    "Agent",
    "Batch",
    "Collector",
    "Controller",
    "Critic",
    "EnvironmentWarning",
    "EpisodeAgent",
    "Episodes",
    "Evaluation",
    "History",
    "MemoryLimitError",
    "ModelAgent",
    "NumericalError",
    "OptionError",
    "Policy",
    "Prediction",
    "SearchAgent",
    "StepAgent",
    "System",
    "Trajectory",
    "Workers",
    "__version__",
    "check",
    "control",
    "estimate",
    "evaluate",
    "get_include",
    "load",
    "make",
    "make_vec",
    "model",
    "read_episodes",
    "record",
    "render",
    "tabular",
]
__all__ += _algorithms.__all__

_register_tasks()
