"""Policy search for control, on ordinary CPUs."""

from . import _cpu_check  # noqa: F401, I001  (first: the core may not run on this processor)
from . import control, estimate, model, tabular
from ._agent import Agent, StepAgent
from ._algorithms import *  # noqa: F403
lazy from ._check import EnvironmentWarning, check
from ._collector import Batch, Collector
from ._core import MemoryLimitError, NumericalError, OptionError, __version__
from ._critic import Critic
from ._dmp import DMP, Trajectory
from ._environments import Workers
lazy from ._episodes import Episodes, read_episodes, record
from ._evaluation import Evaluation, evaluate
from ._guided import EpisodeAgent
from ._history import History
lazy from ._learner import Learner
from ._loggers import Logger, TensorBoard
from ._loading import load
from ._model_based import ModelAgent, Prediction
from ._native import make, make_vec, register_tasks as _register_tasks
from ._policy import Controller, Policy
lazy from ._render import render
lazy from ._pictures import plot_policy, plot_trajectories
lazy from ._study.compare import compare
lazy from ._study.report import Report
lazy from ._study.tune import Tuning, tune
from ._search import SearchAgent
lazy from ._system import System, get_include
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
    "Learner",
    "Logger",
    "MemoryLimitError",
    "ModelAgent",
    "NumericalError",
    "OptionError",
    "Policy",
    "Prediction",
    "Report",
    "SearchAgent",
    "StepAgent",
    "System",
    "TensorBoard",
    "Trajectory",
    "Tuning",
    "Workers",
    "__version__",
    "check",
    "compare",
    "control",
    "estimate",
    "evaluate",
    "get_include",
    "load",
    "make",
    "make_vec",
    "model",
    "plot_policy",
    "plot_trajectories",
    "read_episodes",
    "record",
    "render",
    "tabular",
    "tune",
]
__all__ += _algorithms.__all__

_register_tasks()
