import numpy as np
import pytest
from gymnasium import spaces

import policysearch as ps
from support import bits, box


def unattached(algorithm, env, **options):
    return algorithm(
        observation_space=env.observation_space, action_space=env.action_space, **options
    )


def drive(agent, env, steps, between=lambda agent: agent):
    observation, _ = env.reset(seed=0)
    for _ in range(steps):
        action = agent.act(observation)
        agent = between(agent)
        observation, reward, terminated, truncated, _ = env.step(action)
        agent.observe(reward, observation, terminated, truncated)
        if agent.options["update"] == "manual" and agent.update_due:
            assert agent.update()["steps"] == agent.steps
        if terminated or truncated:
            observation, _ = env.reset()
    return agent


def test_manual_updates_equal_automatic_ones(step_algorithm):
    env = ps.make(step_algorithm.task)
    auto, manual = (
        drive(unattached(step_algorithm, env, update=x), env, 6500) for x in ("auto", "manual")
    )
    assert auto.steps == 6500
    np.testing.assert_array_equal(auto.policy.parameters, manual.policy.parameters)
    assert (auto.policy.parameters != unattached(step_algorithm, env).policy.parameters).any()


def test_a_checkpoint_between_act_and_observe_resumes_there(step_algorithm, tmp_path):
    def reload(agent):
        if agent.steps % 1111:
            return agent
        agent.save(tmp_path / "loop.safetensors")
        return ps.load(tmp_path / "loop.safetensors")

    env = ps.make(step_algorithm.task)
    assert bits(drive(unattached(step_algorithm, env), env, 4500, reload)) == bits(
        drive(unattached(step_algorithm, env), env, 4500)
    )


def test_a_batch_of_environments_learns_a_bandit(step_algorithm):
    actions = box(1, 0, 10) if step_algorithm.suits(box(1)) else spaces.Discrete(10)
    options = {"updates_per_step": 1 / 8} if "replay_size" in step_algorithm.options else {}
    agent = step_algorithm(observation_space=box(1), action_space=actions, num_envs=8, **options)
    observations = np.zeros((8, 1))
    for _ in range(5000):
        taken = agent.act(observations).ravel()
        agent.observe(-((taken - 7) ** 2), observations, np.ones(8, bool), False)
    assert agent.policy([0]) == pytest.approx(7, abs=0.7)


def test_misuse_changes_nothing(step_algorithm):
    agent = step_algorithm(observation_space=box(2), action_space=step_algorithm.actions)
    assert agent.update() is None
    with pytest.raises(ValueError, match="Call act before"):
        agent.observe(1, [0, 0])
    with pytest.raises(ValueError, match="no environment"):
        agent.learn(10)
    agent.act([0, 0])
    before = bits(agent)
    for call, message in (
        (lambda: agent.act(np.zeros((2, 2))), "num_envs is 1"),
        (lambda: agent.act([0, np.inf]), "infinite"),
        (lambda: agent.observe(np.nan, [0, 0]), "reward is NaN"),
        (lambda: agent.observe([1, 2], [0, 0]), "for each of the 1"),
        (lambda: agent.observe(1, [0]), "shape"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert bits(agent) == before
    with pytest.raises(ValueError, match="steps its own environment"):
        step_algorithm(step_algorithm.scripted()).act([1, 0])
