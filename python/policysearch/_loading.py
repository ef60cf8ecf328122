"""Opening saved policies and checkpoints."""

from typing import Any, SupportsIndex

import gymnasium

from . import _core
from ._agent import Agent
from ._algorithms import algorithms
from ._arguments import as_threads
from ._environments import EnvLike, Task
from ._files import PathLike, blaming, read_state
from ._guided import with_model
from ._model_based import with_reward
from ._policy import Policy
from ._remote_trials import on_executor
from .control._costs import CostLike
from .control._dynamics import DynamicsLike
from .model import Reward


def load_policy(path: PathLike) -> Policy:
    """The policy in a file of either kind."""
    return _policy_in(read_state(path), path)


def _policy_in(state: _core.State, path: PathLike) -> Policy:
    with blaming(path):
        if state.metadata.get("kind") == "search":
            raise ValueError(
                "it holds a search with no policy or task. Open it with ps.load(path)."
            )
        return Policy._of(_core.Policy.from_state(state), state.metadata.get("env"))


def load(
    path: PathLike,
    env: EnvLike | None = None,
    *,
    threads: SupportsIndex | None = None,
    cost: CostLike | None = None,
    dynamics: DynamicsLike | None = None,
    reward: Reward | None = None,
    executor: object = None,
) -> Any:
    """Opens a saved Policy, or a checkpoint as an Agent that goes on where it stopped.

    A checkpoint finds its task by a registered id. For any other, give `env`; without it the agent
    has its policy but cannot `learn`. Loading runs and imports nothing that the file names.
    An agent needs its `dynamics` again, and a `cost` that is not a Quadratic. A `reward` takes the
    place of the saved one. An `executor` is for an episode-based search.
    """
    state = read_state(path)
    if state.metadata.get("kind") == "search" and env is None:
        return _agent_in(state, path, Task(_core.Problem()), threads)
    policy = _policy_in(state, path)
    is_checkpoint = state.metadata.get("kind") == "checkpoint"
    if env is None and is_checkpoint and policy.env_id in gymnasium.registry:
        env = policy.env_id
    task = Task(_core.Problem(policy._spaces), policy.env_id) if env is None else Task.of(env)
    with blaming(path):
        policy._spaces.require_match(task.problem.spaces, "its policy")
    task = on_executor(task, env, executor)
    if is_checkpoint and (cost is not None or dynamics is not None):
        task = with_model(task, cost, dynamics)
    return _agent_in(state, path, with_reward(task, reward), threads) if is_checkpoint else policy


def _agent_in(
    state: _core.State, path: PathLike, task: Task, threads: SupportsIndex | None
) -> Agent:
    with blaming(path):
        core = _core.Learner.from_state(state, task.problem, as_threads(threads))
        return algorithms[core.algorithm.lower()]._of(core, task)
