import numpy as np
import pytest

import policysearch as ps
from support import Scripted, bits, run_python

TASK = "Pendulum-v1"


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
