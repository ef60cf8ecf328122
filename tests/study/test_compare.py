import csv
import functools
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import policysearch as ps
from policysearch.cli import main
from support import Inline, Scripted, box, in_chromium

TASK = "CartPole-v1"
QUICK = {"num_envs": 4, "rollout_steps": 25, "hidden": (8,)}


class Known(ps.Learner):
    """After n iterations of 10 steps, an episode of `paying` earns level + seed + n."""

    def __init__(self, env, seed, level=0, fails=()):
        super().__init__(env, seed=seed)
        self.level, self.fails = level + seed, fails

    @property
    def policy(self):
        blank = ps.Policy(self.observation_space, self.action_space, "linear")
        return blank.with_parameters([0, 0, self.level + self.steps // 10])

    def iterate(self):
        if self.seed in self.fails:
            raise ZeroDivisionError("<b>my own</b>")
        self.steps += 10


def paying():
    actions = box(1, -np.inf, np.inf)
    return Scripted(action_space=actions, length=1, reward=lambda env: float(env.action[0]))


def compare(methods, env=paying, **options):
    usual = {"seeds": 4, "steps": 45, "evaluations": 3, "episodes": 2, "executor": Inline()}
    return ps.compare(methods, env, **usual | options)


def test_scores_are_those_of_the_policy_that_had_taken_no_more_than_the_shared_steps():
    methods = {"ppo": (ps.PPO, QUICK), "ars": {"population": 4}}
    report = compare(methods, TASK, seeds=[3, 8], steps=4000, evaluations=2, episodes=7)
    assert report.steps.tolist() == [2000, 4000]
    for name, make in (
        ("ppo", functools.partial(ps.PPO, **QUICK)),
        ("ars", functools.partial(ps.ARS, population=4)),
    ):
        agent = make(TASK, seed=8)
        policies = {0: agent.policy}
        while agent.steps <= 4000:
            agent.learn(iterations=1)
            policies[agent.steps] = agent.policy
        used = [max(steps for steps in policies if steps <= point) for point in report.steps]
        expected = [ps.evaluate(policies[steps], TASK, 7).mean for steps in used]
        assert report.returns[name][1].tolist() == expected


def test_the_figures_of_a_known_study():
    methods = {"low": Known, "high": functools.partial(Known, level=2)}
    report = compare(methods, {"one": paying, "two": paying}, threshold={"one": 6})
    assert report.returns["low", "one"].tolist() == [[s + 1, s + 3, s + 4] for s in range(4)]
    assert report.returns["low"].shape == (2, 4, 3)
    low, high = report.table()[:2]
    assert (low["iqm"], low["reached"], low["steps_to_threshold"]) == (5.5, 2, np.inf)
    assert (high["iqm"], high["reached"], high["steps_to_threshold"]) == (7.5, 4, 30)
    assert 0 < high["seconds_to_threshold"] < high["seconds"]
    assert report.probability("high", "low").value == 14 / 16
    assert "only 4 seed(s), bootstrap intervals run narrow" in str(report)
    assert compare([Known], seeds=10).notes == []


def test_a_failed_run_is_shown_counted_as_the_worst_and_tried_again(tmp_path):
    methods = {
        "shaky": (Known, {"level": 9, "fails": (2, 3)}),
        "lost": (Known, {"fails": range(4)}),
    }
    with pytest.warns(RuntimeWarning, match="6 of 12 runs failed.*ZeroDivisionError"):
        report = compare(methods | {"sound": Known}, out=tmp_path)
    assert np.isnan(report.returns["shaky"][:, -1]).tolist() == [False, False, True, True]
    assert report.iqm("shaky").value == (1 + 13) / 2
    assert "in iterate" in report.failures["shaky", "task", 2]
    for text in (str(report), (tmp_path / "report.html").read_text()):
        assert "4, 2 failed" in text
        assert "shaky failed on task, seed 2, 3: ZeroDivisionError" in text
    with pytest.warns(RuntimeWarning):
        compare(methods | {"sound": Known}, out=tmp_path, executor=(again := Inline()))
    assert again.calls == 6


def test_a_folder_reuses_a_run_only_if_nothing_that_it_depends_on_has_changed(
    tmp_path, monkeypatch
):
    def new_runs(methods, env=paying, **options):
        compare(
            methods, env, **{"seeds": 1} | options, out=tmp_path, executor=(executor := Inline())
        )
        return executor.calls

    def rule(level):
        return lambda env, seed: Known(env, seed, level)

    monkeypatch.setattr(ps.Report, "save", lambda *_: None)  # it would take most of the time
    assert [new_runs({"a": rule(1)}), new_runs({"a": rule(1)}, seeds=3)] == [1, 2]
    assert new_runs({"a": rule(2)}) == new_runs({"a": lambda env, seed: Known(env, seed, 1)}) == 1
    assert new_runs({"a": rule(1)}, episodes=3) == new_runs({"a": rule(1)}, lambda: paying()) == 1
    next(tmp_path.glob("runs/*/seed-2.json")).write_text("{")
    assert new_runs({"a": rule(1)}, seeds=3) == 1


def test_a_killed_study_resumes_and_repeats_no_finished_run(tmp_path, capsys):
    (study := tmp_path / "study.toml").write_text(
        'Tasks = "CartPole-v1"\nseeds = 6\nsteps = 3e4\nevaluations = 2\n[methods."slow a2c"]\n'
        'algo = "A2C"\nLearning-Rate = 1e-4\n[methods.cmaes]'
    )
    command = ["compare", str(study), "--out", str(out := tmp_path / "out"), "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "policysearch", *command], process_group=0
    ) as first:
        while len(list(out.glob("runs/*/*.json"))) < 2 and first.poll() is None:
            time.sleep(0.002)
        os.killpg(first.pid, signal.SIGKILL)
    finished = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/*.json")}
    assert 0 < len(ps.Report.load(out).failures) == 12 - len(finished)
    assert main(command) == 0
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert [row["runs"] for row in json.loads(capsys.readouterr().out)["results"]] == [6, 6]
    methods = {"slow a2c": ("a2c", {"learning_rate": 1e-4}), "cmaes": "cmaes"}
    whole = compare(methods, TASK, seeds=6, steps=30_000, evaluations=2, episodes=20)
    np.testing.assert_equal(dict(ps.Report.load(out).returns), dict(whole.returns))
    policy = ps.load(next(out.glob("runs/slow*/seed-5.safetensors")))
    assert ps.evaluate(policy, policy.env_id, 20).mean == whole.returns["slow a2c"][5, -1]


def test_names_stay_text_in_the_page_the_table_and_the_folder(tmp_path):
    names = ["<script>document.title='x'</script>", '=1+1,"', "../../up", "_$\\frac{$ 学\n\x1b[2J"]
    task = '"><img src=x onerror=alert(1)>'
    report = compare(dict.fromkeys(names, Known), {task: paying}, out=tmp_path / "a" / "b")
    assert {path.name for path in tmp_path.glob("*")} | {p.name for p in tmp_path.glob("a/*")} == {
        "a",
        "b",
    }
    assert "\x1b" not in str(report)
    with (tmp_path / "a/b/summary.csv").open(newline="", encoding="utf-8") as file:
        cells = [row["method"] for row in csv.DictReader(file)]
    assert cells == [names[0], "'" + names[1], *names[2:]]

    tags, texts = in_chromium(tmp_path / "a/b/report.html")
    assert tags.count("img") == 1
    assert not {"script", "link", "iframe"} & set(tags)
    assert {task, *names} <= set(texts)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("sedes = 3", "'sedes'.*Did you mean 'seeds'"),
        ("seeds = -1", "seeds must be at least 1"),
        ("seeds = 1e9", "seeds must be at most"),
        ('steps = "many"', "steps must be a whole number"),
        ("steps = { Cartpole = 5 }", "steps names 'Cartpole'"),
        ('threshold = "high"', "threshold must be"),
        ("deterministic = 1", "deterministic must be"),
        ("methods.a2c.gama = 0.9", "'a2c' cannot run.*no option 'gama'"),
        ("methods.a2c.gamma = 2", "'a2c' cannot run.*gamma"),
        ("methods.a2c.seed = 2", "'seed' belongs to the study"),
        ("methods.mine.gamma = 0.9", "no algorithm 'mine'"),
        ("methods.sac = {}", "'sac' cannot run on CartPole-v1.*continuous"),
        ("methods.a2c = 3", r"methods\.a2c must be a table"),
        ("tasks = 3", "tasks must be a list"),
        ('tasks = ["os:system"]', "runs code"),
        ('tasks = ["CartPole-v1", "Nowhere-v0"]', "no task 'Nowhere-v0'"),
        ("seeds = ", "not valid TOML"),
    ],
)
def test_a_bad_study_file_is_refused_before_any_run(text, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tasks = "" if text.startswith("tasks") else f'tasks = ["{TASK}"]'
    Path("mine.toml").write_text(f"{tasks}\nmethods.ppo = {{}}\n{text}")
    assert main(["compare", "mine.toml"]) == 2
    assert re.search(f"mine.toml.*{complaint}", capsys.readouterr().err)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]
