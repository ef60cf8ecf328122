"""A run that saves after every iteration is killed at a random moment, and then resumed."""

import os
import signal
import time

import numpy as np
import pytest

import policysearch as ps
from policysearch._config import to_toml
from policysearch.cli import main
from support import Subject, fuzz_sample, tensors


def train(config, out, *flags):
    words = ["train", "--config", config, "--out", out, "--checkpoint-seconds", 0, "--episodes", 1]
    return main([*map(str, words), *flags])


def results(folder):
    """All but the times."""
    history = dict(ps.History.read_csv(folder / "metrics.csv")) | {"seconds": None}
    saved = [tensors(folder / f"{name}.safetensors") for name in ("checkpoint", "policy")]
    return sorted(file.name for file in folder.iterdir()), history, saved


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", fuzz_sample(ps.algorithms, 2))
def test_a_killed_run_resumes_to_the_same_bits(name, tmp_path):
    algorithm, config = Subject(name), tmp_path / "config.toml"
    agent = algorithm(algorithm.task, threads=1)
    start = time.perf_counter()
    agent.learn(iterations=8, checkpoint=tmp_path / "timed", checkpoint_seconds=0)
    seconds = time.perf_counter() - start
    run = {"env": algorithm.task, "algo": name, "steps": agent.steps, "threads": 1}
    config.write_text(to_toml(run | agent.options))
    assert train(config, tmp_path / "unbroken") == 0

    for trial, share in enumerate(np.random.default_rng(list(name.encode())).random(7)):
        out = tmp_path / str(trial)
        if (child := os.fork()) == 0:
            os._exit(train(config, out))
        while not out.exists():
            time.sleep(0.0002)
        time.sleep(share * seconds)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        assert train(config, out, *["--resume"] * (out / "config.toml").exists()) == 0
        np.testing.assert_equal(results(out), results(tmp_path / "unbroken"))


def test_a_run_killed_as_it_claims_its_folder_resumes(tmp_path):
    (tmp_path / "config.toml").touch()
    assert main(["train", "Pendulum-v1", "--steps", "1", "--out", str(tmp_path), "--resume"]) == 0
