"""Exact analysis of finite MDPs, and the prediction of a policy's values from its episodes."""

from typing import Any, Literal, Self, SupportsIndex

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import as_seed
from ._arrays import numbers
from ._environments import Env, EnvLike, NativeProblem, Task, make_by_id
from ._evaluation import warn_of_cap
from ._policy import Policy
from ._spaces import Space, codec, from_core

__all__ = ["MDP", "Values", "predict"]


def _labels(space: Space) -> NDArray[np.int64]:
    if not isinstance(space, spaces.Discrete):
        raise ValueError(
            f"A table needs Discrete spaces, but one is {space}. Give a Policy, which can have any."
        )
    return int(space.start) + np.arange(space.n)


def _probabilities(pi: ArrayLike | Policy, states: int, actions: int) -> NDArray[np.float64]:
    """A (states, actions) table, from one, from an action for each state, or from a Policy."""
    if isinstance(pi, Policy):
        return pi.probabilities(_labels(pi.observation_space))
    table = numbers("The policy", pi, 2)
    if table.shape == (states,) and np.isin(table, range(actions)).all():
        return np.array(table[:, None] == np.arange(actions), np.float64)
    if table.shape != (states, actions):
        raise ValueError(
            f"The policy must be probabilities of shape {(states, actions)}, or an action from 0 "
            f"to {actions - 1} for each state, but has shape {table.shape}."
        )
    return table


class MDP(NativeProblem):
    """A finite Markov decision process. It also serves as an environment, with no time limit.

    `transitions` is (states, actions, states), and the mass that a row lacks ends the episode.
    `rewards` is (states, actions), and `start` is (states,). A policy `pi` is a (states, actions)
    table of probabilities, an action for each state, or a Policy.
    """

    def __init__(self, transitions: ArrayLike, rewards: ArrayLike, start: ArrayLike) -> None:
        shape = np.shape(transitions)
        if len(shape) != 3:
            raise ValueError(f"transitions must be (states, actions, states), but is {shape}.")
        self.states, self.actions = shape[:2]
        self._core = _core.Mdp(self.states, self.actions, transitions, rewards, start)
        super().__init__(self._core.problem())

    @classmethod
    def from_gymnasium(cls, env: str | Env) -> Self:
        """From a toy-text task, such as FrozenLake-v1. Its time limit is left out."""
        inner: Any = (make_by_id(env) if isinstance(env, str) else env).unwrapped
        if not hasattr(inner, "P") or not hasattr(inner, "initial_state_distrib"):
            raise ValueError(
                f"{inner} has no table of transitions (P and initial_state_distrib), as "
                "FrozenLake, CliffWalking and Taxi do. Estimate its values with tabular.predict."
            )
        states, actions = int(inner.observation_space.n), int(inner.action_space.n)
        _core.Mdp.require_size(states, actions)
        transitions, rewards = np.zeros((states, actions, states)), np.zeros((states, actions))
        for state, action in np.ndindex(states, actions):
            for probability, following, reward, terminated in inner.P[state][action]:
                rewards[state, action] += probability * reward
                transitions[state, action, following] += 0 if terminated else probability
        return cls(transitions, rewards, inner.initial_state_distrib)

    @property
    def transitions(self) -> NDArray[np.float64]:
        return self._core.transitions

    @property
    def rewards(self) -> NDArray[np.float64]:
        return self._core.rewards

    @property
    def start(self) -> NDArray[np.float64]:
        return self._core.start

    def _table(self, pi: ArrayLike | Policy) -> NDArray[np.float64]:
        return _probabilities(pi, self.states, self.actions)

    def values(self, pi: ArrayLike | Policy, gamma: float = 0.99) -> NDArray[np.float64]:
        """V, for each state."""
        return self._core.values(self._table(pi), gamma)

    def action_values(self, pi: ArrayLike | Policy, gamma: float = 0.99) -> NDArray[np.float64]:
        """Q, as (states, actions)."""
        return self._core.action_values(self._table(pi), gamma).reshape(-1, self.actions)

    def visits(self, pi: ArrayLike | Policy, gamma: float = 0.99) -> NDArray[np.float64]:
        """η: the expected visits to each state in an episode, where one at step t counts γᵗ."""
        return self._core.visits(self._table(pi), gamma)

    def distribution(self, pi: ArrayLike | Policy, gamma: float = 0.99) -> NDArray[np.float64]:
        """μ: each state's share of the visits."""
        return self._core.distribution(self._table(pi), gamma)

    def gradient(self, pi: ArrayLike | Policy, gamma: float = 0.99) -> NDArray[np.float64]:
        """Of the start's value by each probability of the policy: η(s) Q(s, a)."""
        return self._core.gradient(self._table(pi), gamma).reshape(-1, self.actions)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.transitions, self.rewards, self.start)

    def __repr__(self) -> str:
        return f"<MDP: {self.states:,} states, {self.actions:,} actions>"


class Values:
    """What `predict` learned, to call on an observation or a batch. Q has an axis of actions."""

    def __init__(self, prediction: _core.Prediction, space: _core.Space, of_actions: bool) -> None:
        self._prediction = prediction
        self._codec = codec(space)
        self._of_actions = of_actions

    def __call__(self, observations: Any) -> Any:
        values = self._prediction.values(self._codec, observations)
        return values if self._of_actions else values[..., 0][()]


def _table_policy(pi: ArrayLike, observation_space: Space, action_space: Space) -> Policy:
    table = _probabilities(pi, len(_labels(observation_space)), len(_labels(action_space)))
    if not ((table >= 0).all() and np.allclose(table.sum(axis=1), 1, atol=1e-3)):
        raise ValueError(
            "The policy's probabilities must be at least 0 and sum to 1 in each state."
        )
    logits = np.log(np.maximum(table, 1e-300))
    return Policy(observation_space, action_space, "tiles").with_parameters(logits)


def predict(
    env: EnvLike,
    policy: Policy | ArrayLike,
    target: Literal["v", "q"] = "v",
    method: Literal["td", "monte_carlo"] = "td",
    *,
    episodes: SupportsIndex = 10_000,
    gamma: float = 0.99,
    features: Literal["tiles", "rbf", "linear"] = "tiles",
    learning_rate: float | None = None,
    max_steps: SupportsIndex | None = None,
    seed: SupportsIndex = 0,
    **options: object,
) -> Any:
    """Estimates the values of a policy, which samples its actions, from its episodes.

    With a Discrete observation the result is a table, (states,) or (states, actions), with zeros
    where the policy never went. Otherwise it is a `Values` function that is linear in the
    `features`, whose options are `basis`, `tilings` and `normalize`. Without a `learning_rate`,
    steps shrink so that the estimate converges.
    """
    task = Task.of(env, one_copy=True)
    task.claim()
    pair = task.problem.spaces
    observation_space = from_core(pair.observation)
    if not isinstance(policy, Policy):
        policy = _table_policy(policy, observation_space, from_core(pair.action))
    options |= {"target": target, "method": method, "episodes": episodes, "gamma": gamma}
    options |= {"features": features, "learning_rate": learning_rate, "max_steps": max_steps}
    prediction = _core.Prediction(policy._core, task.problem, options, as_seed(seed))
    warn_of_cap(prediction.capped)
    values = Values(prediction, pair.observation, target.lower() == "q")
    is_table = isinstance(observation_space, spaces.Discrete)
    return values(_labels(observation_space)) if is_table else values
