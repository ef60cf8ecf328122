import sys

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import policysearch as ps
from policysearch.cli import main
from support import Scripted


class Drifting(ps.Learner):
    def __init__(self, env, **settings):
        super().__init__(env, **settings)
        self.policy = ps.Policy(self.observation_space, self.action_space, "linear")
        self.memory = {"count": 0, "flags": np.array([True, False]), "table": np.eye(2)}

    def iterate(self):
        self.collect(rollout_steps=3, num_envs=2)
        self.memory["count"] += 1
        self.policy = self.policy.with_parameters(self.policy.parameters + 1)
        return {"=count": self.memory["count"]}

    def state(self):
        return self.memory

    def restore(self, state):
        self.memory = dict(state)


def rising():
    return Scripted(length=2, reward=lambda env: env.total)


def test_a_rule_in_python_inherits_budgets_metrics_logs_and_checkpoints(tmp_path):
    rule = Drifting(rising, seed=1)
    history = rule.learn(steps=10, log=tmp_path / "log.csv", checkpoint=tmp_path / "rule")
    assert (history["steps"].tolist(), history["episodes"].tolist()) == ([6, 12], [2, 6])
    assert history["return"].tolist() == [3, (3 + 7 + 11) / 3]
    assert (tmp_path / "log.csv").read_text().startswith("steps,episodes,return,'=count,seconds")

    resumed = Drifting(rising, seed=1).resume(tmp_path / "rule")
    np.testing.assert_equal(resumed.memory, rule.memory)
    assert resumed.memory["flags"].dtype == bool
    for policy in (resumed.policy, ps.load(tmp_path / "rule")):
        np.testing.assert_array_equal(policy.parameters, rule.policy.parameters)
    later = resumed.learn(iterations=1, log=tmp_path / "log.csv")
    assert (later["steps"].tolist(), later["=count"].tolist()) == ([18], [3])


def test_a_mistake_in_a_rule_is_named(tmp_path):
    rule = Drifting(rising)
    rule.policy.save(tmp_path / "policy")
    with pytest.raises(ValueError, match="no checkpoint of Drifting"):
        rule.resume(tmp_path / "policy")
    rule.memory["name"] = "text"
    with pytest.raises(TypeError, match=r"state\(\)\['name'\]"):
        rule.save(tmp_path / "rule")
    rule.iterate = lambda: {}
    with pytest.raises(RuntimeError, match="took no steps"):
        rule.learn(100)


def scalars(folder, tag):
    return [(e.step, e.value) for e in EventAccumulator(str(folder)).Reload().Scalars(tag)]


def test_tensorboard_and_any_other_logger_get_every_iteration(tmp_path):
    class Rows(list):
        write = list.append

    rows, agent = Rows(), ps.A2C("Pendulum-v1", num_envs=2)
    history = agent.learn(iterations=4, log=[ps.TensorBoard(tmp_path), rows, tmp_path / "log.csv"])
    np.testing.assert_equal({name: [row[name] for row in rows] for name in history}, dict(history))
    assert np.isnan(history["return"][0])
    for name in history.keys() - {"steps"}:
        expected = np.column_stack([history["steps"], np.float32(history[name])])
        np.testing.assert_array_equal(scalars(tmp_path, name), expected[~np.isnan(history[name])])
    assert agent.learn(iterations=1, log=rows)["steps"][0] == rows[-1]["steps"]
    with pytest.raises(TypeError, match="write"):
        agent.learn(iterations=1, log=3)


def test_the_train_command_logs_for_tensorboard_across_a_resume(tmp_path, monkeypatch):
    command = ["train", "CartPole-v1", "--tensorboard", "--out", str(tmp_path), "--steps"]
    assert main([*command, "8k"]) == main([*command, "16k", "--resume"]) == 0
    assert [step for step, _ in scalars(tmp_path, "kl")] == [4096, 8192, 12288, 16384]
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    assert main([*command, "20k", "--resume"]) == 2
