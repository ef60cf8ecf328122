import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import distributed
import numpy as np
import pytest

import policysearch as ps
from policysearch.cli import main
from support import SEARCHES, Inline, Scripted, Subject, bits, uneven

PLANT = Path(__file__).parents[2] / "examples" / "own_system" / "plant.c"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two workers, each with a folder of its own."""
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    settings = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with contextlib.ExitStack() as stack:

        def start(*words):
            folder = tmp_path_factory.mktemp("dask")
            command = [sys.executable, "-m", "dask", *words, *local]
            process = subprocess.Popen(command, cwd=folder, env=settings, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return folder

        file = start("scheduler", "--port", "0", "--scheduler-file", "at.json") / "at.json"
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.02)
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client


def killing_once(marker, seed):
    """PPO, whose run with this seed kills its process in the middle, the first time."""

    def make(env, threads, **options):
        agent = ps.PPO(env, threads=threads, num_envs=4, rollout_steps=25, **options)
        iterate = agent._iterate

        def maybe_die(record):
            if agent.seed == seed and agent.steps > 0 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            iterate(record)

        agent._iterate = maybe_die
        return agent

    return make


def returns_with(method, env="CartPole-v1", **options):
    return ps.compare({"it": method}, env, seeds=5, steps=900, evaluations=3, **options).returns[
        "it"
    ]


def test_a_search_gives_the_same_bits_on_dask_and_the_commands_reach_it(cluster, tmp_path):
    command = ["cc", "-shared", "-fPIC", f"-I{ps.get_include()}", PLANT, "-o", tmp_path / "p.so"]
    subprocess.run(command, check=True)
    system = ps.System.from_library(tmp_path / "p.so").with_parameters(mass=2)
    (tmp_path / "p.so").unlink()
    for env in (system, uneven):
        agents = [ps.ARS(env, population=6, executor=executor) for executor in (None, cluster)]
        for agent in agents:
            agent.learn(iterations=3)
        assert bits(agents[0]) == bits(agents[1])

    there = [
        "CartPole-v1",
        "--algo",
        "ars",
        "--steps",
        "5k",
        "--scheduler",
        cluster.scheduler.address,
    ]
    assert main(["train", *there, "--out", str(tmp_path / "run")]) == 0
    assert (
        main(["tune", *there, "--trials", "2", "--check-seeds", "2", "--out", str(tmp_path)]) == 0
    )
    assert main(["train", *there, "--algo", "ppo"]) == 2


def test_the_same_returns_alone_on_a_pool_and_on_dask_though_a_worker_is_killed(cluster, tmp_path):
    alone = returns_with(killing_once(tmp_path, None), executor=Inline())
    assert len(np.unique(alone)) > 10
    with ProcessPoolExecutor(2) as pool:
        for name, executor in {"own": None, "pool": pool, "dask": cluster}.items():
            survived = returns_with(killing_once(tmp_path / name, 2), executor=executor)
            assert (tmp_path / name).exists()
            np.testing.assert_array_equal(survived, alone)


def test_a_run_that_always_crashes_fails_alone():
    def make(env, seed):
        crash = functools.partial(os.kill, os.getpid(), signal.SIGKILL)
        return crash() if seed == 1 else ps.CMAES(env, seed=seed)

    with pytest.warns(RuntimeWarning, match="1 of 5 runs failed.*crashed or was killed"):
        assert np.isnan(returns_with(make)[:, 0]).tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("name", SEARCHES)
def test_every_search_takes_an_executor_and_resumes_on_one(name, tmp_path):
    alone, shared = (Subject(name)("Pendulum-v1", executor=each) for each in (None, Inline()))
    alone.learn(iterations=3)
    shared.learn(iterations=1)
    shared.save(tmp_path / "agent")
    resumed = ps.load(tmp_path / "agent", executor=(executor := Inline()))
    resumed.learn(iterations=2)
    assert bits(resumed) == bits(alone)
    assert executor.calls >= 2


def test_what_goes_wrong_on_an_executor_is_named():
    with pytest.raises(TypeError, match=r"concurrent\.futures\.Executor"):
        ps.ARS("Pendulum-v1", executor=2)
    with pytest.raises(TypeError, match="needs an environment"):
        ps.ARS(mean=[0], executor=Inline())
    with ProcessPoolExecutor(1) as pool:
        env = functools.partial(Scripted, reward=lambda env: {}["mine"])
        agent = ps.ARS(env, normalize=False, executor=pool)
        with pytest.raises(KeyError, match="mine"):
            agent.learn(iterations=1)
