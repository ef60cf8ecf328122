"""Budgets, callbacks, logs and presets."""

import gymnasium
import numpy as np
import pytest

import policysearch as ps
from policysearch._config import PRESETS, Settings
from support import Scripted, bits

TASK = "Pendulum-v1"


def test_splitting_by_rows_or_by_network_gives_the_same_bits():
    agents = [ps.PPO("CartPole-v1", threads=threads, batch_size=2048) for threads in (1, 2, 7)]
    for agent in agents:
        agent.learn(iterations=3)
    assert len({bits(agent) for agent in agents}) == 1


def test_the_return_is_the_mean_of_the_latest_hundred_episodes():
    env = Scripted(length=10, reward=lambda env: env.total * (env.time == 10))
    history = ps.PPO(env, rollout_steps=7).learn(2000)
    assert np.isnan(history["return"][0])
    for steps, mean in zip(history["steps"][1:], history["return"][1:], strict=True):
        assert mean == np.arange(10, steps + 1, 10)[-100:].mean()


def test_each_limit_stops_learning():
    agent = ps.A2C("CartPole-v1")
    assert agent.learn(1e3)["steps"].tolist() == [256, 512, 768, 1024]
    assert agent.learn(steps=256, iterations=9)["steps"].tolist() == [1280]
    returns = agent.learn(until=100)["return"]
    assert returns[-1] >= 100 > returns[:-1].max()
    assert len(agent.learn(callback=lambda *_: False)["steps"]) == 1
    assert len(agent.learn(seconds=0.01)["steps"]) >= 1


def test_a_callback_may_learn_or_raise():
    agent = ps.A2C(TASK)
    history = agent.learn(iterations=2, callback=lambda agent, _: agent.learn(iterations=1))
    assert history["steps"].tolist() == [256, 768]
    with pytest.raises(ZeroDivisionError):
        agent.learn(callback=lambda *_: 1 / 0)
    assert agent.steps == 1280


def test_the_log_holds_the_history_and_nothing_is_printed(tmp_path, capfd):
    agent = ps.PPO(TASK)
    first, second = (
        agent.learn(iterations=2, log=tmp_path / "log.csv", progress=True) for _ in "12"
    )
    logged = ps.History.read_csv(tmp_path / "log.csv")
    assert {"kl", "entropy", "clip_fraction", "explained_variance"} < logged.keys()
    for name in logged:
        np.testing.assert_array_equal(logged[name], np.r_[first[name], second[name]])
    assert capfd.readouterr() == ("", "")
    with pytest.raises(ValueError, match="other columns"):
        ps.A2C(TASK).learn(iterations=1, log=tmp_path / "log.csv")


def test_checkpoints_come_periodically(tmp_path):
    path, saved = tmp_path / "run.safetensors", []
    agent = ps.A2C(TASK)
    agent.learn(
        iterations=3,
        checkpoint=path,
        checkpoint_seconds=0,
        callback=lambda *_: saved.append(ps.load(path).steps),
    )
    assert saved == [0, 256, 512]
    assert bits(ps.load(path)) == bits(agent)


def test_a_diverging_update_is_undone():
    agent = ps.PPO(TASK, optimizer="sgd", max_grad_norm=0, critic_learning_rate=1e12)
    before = agent.policy.parameters
    with pytest.raises(ps.NumericalError, match="Lower learning_rate"):
        agent.learn(iterations=1)
    np.testing.assert_array_equal(agent.policy.parameters, before)
    assert agent._core.state().tensors["policy.normalizer.count"] == 0


def test_a_rollout_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="Lower rollout_steps or num_envs"):
        ps.PPO(TASK, rollout_steps=10**9, num_envs=1000)


@pytest.mark.parametrize("name", [name for name in PRESETS if name.startswith("tuned-")])
def test_a_tuned_preset_runs_on_its_task(name):
    preset = Settings.preset(name)
    assert preset.algorithms
    for algorithm in preset.algorithms:
        assert ps.algorithms[algorithm](preset.env, preset=name).learn(iterations=1)["steps"] > 0


def test_a_preset_is_overridden_by_keywords(tmp_path):
    (tmp_path / "mine.toml").write_text(
        "gamma = 0.5\nsteps = 1\n[ppo]\nepochs = 2\nclip_range = 0.1\n"
    )
    agent = ps.PPO(gymnasium.make(TASK), preset=tmp_path / "mine.toml", epochs=3)
    assert [agent.options[name] for name in ("gamma", "epochs", "clip_range")] == [0.5, 3, 0.1]
    assert len(agent.learn()["steps"]) == 1
    with pytest.raises(ValueError, match="none for a2c"):
        ps.A2C(TASK, preset=tmp_path / "mine.toml")
