import tomllib

import pytest

import policysearch as ps
from policysearch._study.tune import default_ranges
from policysearch.cli import main
from support import Inline

TASK = "policysearch/LinearQuadratic-v0"


def test_every_range_is_valid_and_holds_its_default(algorithm):
    agent = algorithm.cls(algorithm.task)
    for name, (low, high) in default_ranges(agent._algorithm, agent.options).items():
        assert low <= agent.options[name] <= high
        assert low < high
        for end in (low, high):
            algorithm.cls(algorithm.task, **{name: end})


def test_it_mends_a_bad_setting_prunes_resumes_and_writes_a_file_for_train(tmp_path):
    def tune(executor):
        ranges = {"learning_rate": (1e-3, 1), "population": [4, 16], "elite_fraction": (0.2, 1)}
        return ps.tune(
            ps.ARS,
            TASK,
            trials=20,
            steps=40_000,
            ranges=ranges,
            options={"std": 1e-2, "learning_rate": 1e-3},
            check_seeds=4,
            episodes=1,
            out=tmp_path,
            executor=executor,
        )

    tuning = tune(first := Inline())
    assert {trial["state"] for trial in tuning.trials} == {"complete", "pruned"}
    assert first.calls == sum(len(trial["scores"]) for trial in tuning.trials) + 8 < 68
    assert min(tuning.report.seeds) > 100
    assert "they are better" in tuning.verdict
    assert tune(again := Inline()).options == tuning.options
    assert again.calls == 0

    config, seed = str(tmp_path / "best.toml"), str(tuning.report.seeds[0])
    assert main(["train", "--config", config, "--seed", seed, "--out", str(tmp_path / "run")]) == 0
    used = tomllib.loads((tmp_path / "run" / "config.toml").read_text())
    assert used.items() >= (tuning.options | {"std": 1e-2, "env": TASK, "steps": 40_000}).items()


@pytest.mark.parametrize(
    ("ranges", "text"),
    [
        ({"gama": (0.9, 1)}, "Did you mean 'gamma'"),
        ({"gamma": (0.9, 2)}, "gamma"),
        ({"gamma": (0.9, 0.5)}, r"Give \(low, high\)"),
        ({"gamma": 0.9}, "or a list"),
        ({"activation": ["tanh", "gelu"]}, "gelu"),
    ],
)
def test_a_bad_range_is_refused_before_any_run(ranges, text):
    with pytest.raises(ValueError, match=text):
        ps.tune("ppo", TASK, ranges=ranges, executor=(executor := Inline()))
    assert executor.calls == 0
