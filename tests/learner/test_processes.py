import signal
import threading
import time

import numpy as np
import pytest

import policysearch as ps
from support import Scripted, bits, run_python

TASK = "Pendulum-v1"


@pytest.fixture
def interrupt_after():
    """Ctrl-C, after some seconds of processor time."""
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    yield lambda seconds: signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


def endless_calls():
    """Each would take minutes at least, so only an interrupt lets its test finish."""
    policy = ps.Policy(
        ps.make(TASK).observation_space, ps.make(TASK).action_space, hidden=[999, 999]
    )
    stuck = ps.A2C("policysearch/ShortCorridor-v0").policy
    return {
        "update": lambda: ps.PPO(TASK, epochs=10**9).learn(),
        "rollout": lambda: ps.PPO(TASK, policy=policy, rollout_steps=10**5).learn(),
        "python": lambda: ps.PPO(Scripted(), rollout_steps=10**7).learn(),
        "episode": lambda: ps.evaluate(stuck, "policysearch/ShortCorridor-v0", max_steps=10**12),
        "episodes": lambda: ps.evaluate(policy, TASK, 10**6),
        "updates": lambda: ps.SAC(TASK, updates_per_step=10**6).learn(),
        "online": lambda: ps.QLearning("MountainCar-v0", iteration_steps=10**9).learn(),
        "natural": lambda: ps.NPG(TASK, policy=policy, epochs=10**9, cg_iterations=10**9).learn(),
        "fisher": lambda: ps.estimate.fisher(ps.PPO(TASK).policy, np.zeros((10**7, 3))),
        "predict": lambda: ps.tabular.predict(TASK, ps.PPO(TASK).policy, episodes=10**12),
        "population": lambda: ps.CMAES("policysearch/ShortCorridor-v0", max_steps=10**9).learn(),
        "search": lambda: ps.VIPS(TASK, inner_steps=10**9, beta=1e-9).learn(10**15),
        "ddp": lambda: ps.control.ddp(TASK, None, np.ones((2000, 2)), 1000, tolerance=0),
        "guided": lambda: ps.GPS(TASK, restarts=10**6).learn(),
        "collect": lambda: ps.Collector(TASK).collect(policy, 10**6),
        "fit": lambda: ps.Critic(policy.action_space).fit([[0], [1]], [0, 1], epochs=10**12),
    }


@pytest.mark.timeout(30)
@pytest.mark.parametrize("name", endless_calls())
def test_ctrl_c_ends_a_long_call(name, interrupt_after):
    call = endless_calls()[name]
    interrupt_after(0.3)
    with pytest.raises(KeyboardInterrupt):
        call()


def test_an_interrupted_agent_saves_and_continues_with_the_same_bits(
    algorithm, interrupt_after, tmp_path
):
    options = {"hidden": [100, 100], "num_envs": 40}  # long enough for stops within an iteration
    agent, path, log = (
        algorithm(algorithm.task, **options),
        tmp_path / "run.safetensors",
        tmp_path / "log.csv",
    )
    for seconds in (0.02, 0.05, 0.11):
        interrupt_after(seconds)
        with pytest.raises(KeyboardInterrupt):
            agent.learn(10**12, log=log)
        agent.save(path)
        agent = ps.load(path)
    agent.learn(iterations=1, log=log)
    unbroken = algorithm(algorithm.task, **options)
    steps = ps.History.read_csv(log)["steps"]
    assert unbroken.learn(iterations=len(steps))["steps"].tolist() == steps.tolist()
    assert bits(agent) == bits(unbroken)


def test_a_rollout_interrupted_halfway_goes_on_from_there(interrupt_after, tmp_path):
    options = {"hidden": [400, 400], "rollout_steps": 3000, "num_envs": 20, "threads": 2}
    agent, unbroken = ps.A2C(TASK, **options), ps.A2C(TASK, **options)
    interrupt_after(0.02)
    with pytest.raises(KeyboardInterrupt):
        agent.learn()
    assert 0 < agent.steps < 60_000
    agent.save(tmp_path / "run.safetensors")
    agent = ps.load(tmp_path / "run.safetensors")
    for each in (agent, unbroken):
        each.learn(iterations=1)
    assert bits(agent) == bits(unbroken)


def test_two_threads_take_turns_with_one_agent(algorithm, tmp_path):
    agent, alone = algorithm(algorithm.task), algorithm(algorithm.task)
    threads = [threading.Thread(target=agent.learn, kwargs={"iterations": 5}) for _ in range(2)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        agent.save(tmp_path / "run.safetensors")
        ps.evaluate(agent.policy, algorithm.task, 40)
        time.sleep(0.001)
    alone.learn(iterations=10)
    assert bits(agent) == bits(alone)


def test_a_forked_child_learns_on():
    printed = run_python("""
        import os, policysearch as ps
        agent = ps.PPO("Pendulum-v1", threads=2)
        agent.learn(iterations=2)
        ps.evaluate(agent.policy, "Pendulum-v1")
        child = os.fork()
        if child:
            os.waitpid(child, 0)
        agent.learn(iterations=2)
        print(ps.evaluate(agent.policy, "Pendulum-v1").mean, flush=True)
    """)
    in_child, in_parent = printed.split()
    assert in_child == in_parent


def test_python_exits_while_a_daemon_thread_learns():
    assert "done" in run_python("""
        import threading, time, policysearch as ps
        threading.Thread(target=ps.A2C("Pendulum-v1").learn, args=(10**12,), daemon=True).start()
        time.sleep(0.2)
        print("done")
    """)


@pytest.mark.parametrize("order", ["torch, policysearch", "policysearch, torch"])
def test_pytorch_may_be_imported_before_or_after(order):
    if run_python("import importlib.util as u; print(u.find_spec('torch'))") == "None":
        pytest.skip("PyTorch is not installed")
    assert "64.0" in run_python(f"""
        import {order}
        policysearch.PPO("Pendulum-v1").learn(iterations=2)
        print((torch.ones(64, 64) @ torch.ones(64, 64)).mean().item())
    """)


def test_the_core_brings_no_runtime_that_could_clash():
    loaded = run_python("""
        import sys, policysearch as ps
        ps.PPO("Pendulum-v1").learn(iterations=1)
        print(open("/proc/self/maps").read() if sys.platform == "linux" else "", *sys.modules)
    """)
    assert not [name for name in ("libgomp", "libomp", "matplotlib") if name in loaded]
