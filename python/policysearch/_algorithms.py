"""A class for each algorithm in the core's registry. tools/generate.py writes their stubs."""

import textwrap

from . import _core
from ._agent import Agent, StepAgent
from ._config import ALGORITHMS
from ._guided import EpisodeAgent
from ._model_based import ModelAgent
from ._search import SearchAgent


def _make_class(algorithm: _core.Algorithm) -> type[Agent]:
    options = "\n".join(
        textwrap.fill(
            f"{name}={default!r}: {text}", 96, initial_indent="    ", subsequent_indent=" " * 8
        )
        for name, _, default, _, _, text in algorithm.describe_options()
    )
    members = {
        "_algorithm": algorithm,
        "__doc__": f"{algorithm.summary}\n\nOptions:\n{options}",
        "__module__": __package__,
    }
    base = (StepAgent, SearchAgent, EpisodeAgent, ModelAgent)[algorithm.kind]
    return type(algorithm.name, (base,), members)


algorithms = {name: _make_class(algorithm) for name, algorithm in ALGORITHMS.items()}
globals().update({cls.__name__: cls for cls in algorithms.values()})
__all__ = ["algorithms", *(cls.__name__ for cls in algorithms.values())]
