"""The ends of episodes, for every algorithm."""

import itertools
import warnings

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

import policysearch as ps
from support import Scripted, bits, vector


def ending(algorithm, terminated, truncated):
    """What it learns if every fifth step ends so."""
    env = algorithm.scripted(
        reward=lambda env: float(env.observation[0] * np.sum(env.action)),
        terminated=lambda env: terminated and env.time == 5,
        truncated=lambda env: truncated and env.time == 5,
    )
    agent = algorithm(env, **algorithm.known({"rollout_steps": 50}))
    agent.learn(iterations=4)
    return agent.policy.parameters.tobytes()


def test_a_step_that_ends_in_both_ways_is_terminated(algorithm):
    assert ending(algorithm, True, True) == ending(algorithm, True, False)


def test_a_bootstrap_is_from_the_true_last_observation(step_algorithm):
    """Episodes are cut after a step. A positive action costs, but leads to where it pays."""
    if ending(step_algorithm, False, True) == ending(step_algorithm, True, False):
        pytest.skip("it does not bootstrap")
    starts = itertools.cycle([0, 0, 0, 1])
    env = step_algorithm.scripted(
        observation_space=spaces.Discrete(2),
        length=1,
        observe=lambda env: (
            int(np.sum(env.action) > 0 or env.observation) if env.time else next(starts)
        ),
        reward=lambda env: 1.0 if env.observation else -0.1 * np.sum(env.action),
    )
    agent = step_algorithm(env, gamma=0.9, **step_algorithm.known({"rollout_steps": 64}))
    agent.learn(3000 if step_algorithm.needs_bounds else 10_000)
    assert agent.policy(0) > 0


def test_every_autoreset_mode_learns_the_same_bits(algorithm):
    kinds = [(mode, SyncVectorEnv) for mode in AutoresetMode]
    kinds.append((AutoresetMode.NEXT_STEP, AsyncVectorEnv))
    options = algorithm.known({"rollout_steps": 50})
    agents = [
        algorithm(vector(mode, False, kind, algorithm.actions), **options) for mode, kind in kinds
    ]
    for agent in agents:
        agent.learn(iterations=1)
    assert len({agent.policy.parameters.tobytes() for agent in agents}) == 1


def test_a_reused_array_is_like_fresh_ones(algorithm):
    shared = np.zeros(2, np.float32)

    def in_place(env):
        shared[:] = env.draw()
        return shared

    agents = [
        algorithm(algorithm.scripted(reward=lambda env: np.sum(env.action), **script))
        for script in ({}, {"observe": in_place})
    ]
    for agent in agents:
        agent.learn(iterations=2)
    assert bits(agents[0]) == bits(agents[1])


def test_an_endless_episode_is_cut_and_that_is_said(algorithm):
    if algorithm.suits(spaces.Discrete(2)):  # in C++, for speed
        env = ps.tabular.MDP(np.ones((1, 2, 1)), [[0, 1]], [1])
    else:
        env = Scripted(truncated=lambda env: False)
    few = {"episodes_per_update": 1, "population": 2, "max_steps": None, "num_envs": 1}
    with warnings.catch_warnings(record=True, action="always") as said:
        agent = algorithm(env, **algorithm.known(few))
        history = agent.learn(iterations=1)
    if agent.steps < 100_000:
        assert not said
    else:
        assert "100,000 steps" in str(said[0].message)
        assert history["episodes"][0] * 100_000 == agent.steps


def test_two_calls_equal_one_whatever_happens_between(algorithm, tmp_path):
    whole, parts = algorithm(algorithm.task), algorithm(algorithm.task)
    whole.learn(iterations=4)

    def meddle(agent, metrics):
        assert metrics["steps"] == agent.steps
        ps.evaluate(agent.policy, algorithm.task, 3, deterministic=False)
        agent.save(tmp_path / "run.safetensors")

    parts.learn(iterations=1)
    parts.learn(iterations=2, callback=meddle)
    assert len(parts.learn(iterations=0)["return"]) == 0
    parts.learn(steps=1)
    assert bits(parts) == bits(whole)
