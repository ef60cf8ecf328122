import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import policysearch as ps
from policysearch.cli import main
from support import MODEL_BASED, Subject, tensors

SHORT = ["Pendulum-v1", "--steps", "12k", "--episodes", "5"]
COMMAND = [sys.executable, "-m", "policysearch"]
FILES = {"policy.safetensors", "checkpoint.safetensors", "config.toml", "metrics.csv", "curve.png"}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main([*arguments, "--json"]) == 0, capsys.readouterr().err
        output = capsys.readouterr()
        assert output.err == ""
        return json.loads(output.out)

    return run


def assert_same_run(first, second):
    np.testing.assert_equal(*(tensors(Path(x, "checkpoint.safetensors")) for x in (first, second)))
    logs = [ps.History.read_csv(Path(x, "metrics.csv")) for x in (first, second)]
    for name in logs[0].keys() - {"seconds"}:
        np.testing.assert_array_equal(logs[0][name], logs[1][name])


def test_train_writes_a_run_that_the_other_commands_read(run):
    result = run("train", *SHORT)
    assert {path.name for path in Path(result["out"]).iterdir()} == FILES
    assert result["steps"] == 12288
    for path in (result["out"], f"{result['out']}/policy.safetensors"):
        scored = run("evaluate", path, "--episodes", "5")
        assert (scored["mean_return"], scored["steps"]) == (result["mean_return"], 1000)
        assert run("plot", path, "--out", "again.svg")["iterations"] == 3
        assert run("info", path)["env"] == "Pendulum-v1"
    assert Path(result["out"], "curve.png").read_bytes().startswith(b"\x89PNG")
    second = run("train", *SHORT)["out"]
    assert second != result["out"]
    assert run("plot", result["out"], second) == {"out": "curves.png", "iterations": 6}


@pytest.mark.parametrize("name", ps.algorithms)
def test_a_runs_config_repeats_it_and_resuming_equals_it(run, name, monkeypatch):
    monkeypatch.setattr("policysearch.cli.train.plot_curves", lambda *_: None)  # most of the time
    flags = [
        Subject(name).task,
        "--algo",
        name.upper(),
        "--seed",
        "3",
        "--hidden",
        "9,7",
        "--gamma=.9" if "gamma" in Subject(name).options else "--restarts=0",
    ]
    part, whole = "3000", "9000"
    if name in MODEL_BASED:
        flags, part, whole = [*flags, "--horizon=8", "--max-steps=5", "--evaluations=4"], "5", "15"
    run("train", *flags, "--steps", whole, "--out", "first")
    run("train", "--config", "first/config.toml", "--out", "again", "--threads", "1")
    assert_same_run("first", "again")
    run("train", "--steps", part, *flags, "--out", "parts")
    run("train", "--out", "parts", "--resume", "--steps", whole)
    assert_same_run("first", "parts")
    assert Path("parts/config.toml").read_text() == Path("first/config.toml").read_text()


def test_flags_override_a_config_which_overrides_a_preset(run):
    Path("mine.toml").write_bytes(
        b'\xef\xbb\xbfEnv = "Pendulum-v1"\r\nLearning-Rate = 0.5e-3\r\nepochs = 2\r\n'
    )
    run(
        "train",
        "--config",
        "mine.toml",
        "--preset",
        "pendulum",
        "--epochs",
        "1",
        "--steps",
        "1",
        "--out",
        "x",
    )
    options = ps.load("x/checkpoint.safetensors").options
    assert options == ps.PPO("Pendulum-v1", preset="pendulum", learning_rate=5e-4, epochs=1).options


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", "Did you mean 'train'"),
        ("train", "Give a task"),
        ("train Pendulum", "Did you mean 'Pendulum-v1'"),
        ("train cartpole-v1", "Did you mean 'CartPole-v1'"),
        ("train ShortCorridor", "Did you mean 'policysearch/ShortCorridor-v0'"),
        ("train missing:Thing-v0", "No module named"),
        ("train Pendulum-v1 --algo ppo2", "Did you mean 'ppo'"),
        ("train Pendulum-v1 --learnig-rate 1", "Did you mean '--learning-rate'"),
        ("train Pendulum-v1 --baseline none", "PPO has no option 'baseline'"),
        ("train Pendulum-v1 --gamma 2", "gamma must be a number from 0 to 1"),
        ("train Pendulum-v1 --steps many", "not a count"),
        ("train Pendulum-v1 --steps 0", "steps must be at least 1"),
        ("train Pendulum-v1 --preset cartpol", "Did you mean 'cartpole'"),
        (
            "train Pendulum-v1 --config typo.toml",
            "typo.toml: PPO has no option 'epoch'. Did you mean 'epochs'",
        ),
        ("train Pendulum-v1 --config broken.toml", "broken.toml is not valid TOML"),
        ("train Pendulum-v1 --config absent.toml", "absent.toml"),
        ("train --config imports.toml", "imports a module"),
        ("train Pendulum-v1 --resume", "needs --out"),
        ("evaluate absent", "absent"),
        ("evaluate typo.toml", "typo.toml: it is cut off, damaged or not"),
        ("evaluate .", "holds no policy"),
        ("plot typo.toml", "not a log"),
        ("list ppp", "Did you mean 'ppo'"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(arguments, message, capsys):
    files = {"typo.toml": "epoch = 3", "broken.toml": "epochs: 3", "imports.toml": 'env = "this:X"'}
    for name, text in files.items():
        Path(name).write_text(text)
    assert main(arguments.split()) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert output.out == ""
    assert {path.name for path in Path().iterdir()} == files.keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train Pendulum-v1 --out kept", "already holds a run"),
        ("train Pendulum-v1 --out kept --resume --gamma 0.5", "gamma = 0.99, not 0.5"),
        ("train Pendulum-v1 --out kept --resume --seed 1", "seed = 0, not 1"),
        ("train CartPole-v1 --out kept --resume", "env = 'Pendulum-v1'"),
        ("train Pendulum-v1 --out kept --resume --algo a2c", "for ppo"),
        ("train Pendulum-v1 --out kept --resume --preset pendulum", "Only --steps"),
        ("evaluate kept --env CartPole-v1", "safetensors: The observation space"),
    ],
)
def test_a_run_is_never_overwritten(run, arguments, message, capsys):
    run("train", *SHORT, "--out", "kept")
    before = {path: path.read_bytes() for path in Path("kept").iterdir()}
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path("kept").iterdir()} == before


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_stopped_run_resumes_to_the_same_bits(run, sent, status):
    arguments = [
        "train",
        "Pendulum-v1",
        "--out",
        "stopped",
        "--checkpoint-seconds",
        "0.05",
        "--steps",
        "1e9",
    ]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        log = Path("stopped/metrics.csv")
        while process.poll() is None and not (log.exists() and log.read_text().count("\n") > 25):
            time.sleep(0.01)
        process.send_signal(sent)
        assert ("--resume" in process.stderr.read()) == (status == 130)
    assert process.returncode == status
    steps = str(ps.load("stopped/checkpoint.safetensors").steps + 20_000)
    run("train", "--out", "stopped", "--resume", "--steps", steps)
    run("train", "Pendulum-v1", "--out", "whole", "--steps", steps)
    assert_same_run("stopped", "whole")


def test_a_failing_environment_ends_with_status_one_and_a_checkpoint(capsys, monkeypatch):
    Path("faulty_task.py").write_text(
        "import gymnasium, support\n"
        "gymnasium.register('Faulty-v0', "
        "lambda: support.Scripted(reward=lambda e: 1 / (e.total - 300)))"
    )
    monkeypatch.syspath_prepend(".")
    assert main(["train", "faulty_task:Faulty-v0", "--out", "run"]) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert {path.name for path in Path("run").iterdir()} == FILES
    assert ps.load("run/checkpoint.safetensors").steps > 8192
    assert main(["evaluate", "run"]) == 2
    assert "imports a module" in capsys.readouterr().err


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    done = subprocess.run(
        [*COMMAND, "train", *SHORT, "--json"],
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=environment,
    )
    assert b"12,288 steps" in os.read(ours, 1 << 16)
    assert json.loads(done.stdout)["steps"] == 12288
    os.close(ours)
    os.close(theirs)


def test_list_and_info_describe_the_installation(run):
    listed = run("list")
    assert listed["algorithms"].keys() == ps.algorithms.keys()
    assert "Pendulum-v1" in listed["tasks"]
    assert "cartpole" in listed["presets"]
    assert run("list", "ppo")["options"]["clip_range"]["default"] == 0.2
    assert run("info")["version"] == ps.__version__


@pytest.mark.parametrize(
    "text",
    [
        "steps,return,kl\n10,-1.5,0\n20,2.25,0\n",
        "\ufeffMy run\r\n\r\nSteps;Return;KL\r\n10;-1,5;0\r\n;;\r\n20;2,25;0",
        'steps\treturn\tkl\t\n"10"\t-1.5\t\t\n20\t2.25\t0\t\n',
        "steps, return, kl\n10, -1.5, 0\n20, 2.25, 0\n30, 1",
    ],
)
def test_a_log_reads_the_same_after_a_spreadsheet_or_a_kill(text):
    Path("log.csv").write_bytes(text.encode())
    history = ps.History.read_csv("log.csv")
    assert (history["steps"].tolist(), history["return"].tolist()) == ([10, 20], [-1.5, 2.25])
