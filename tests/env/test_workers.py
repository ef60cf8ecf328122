import os
import signal
import threading
import time

import gymnasium
import numpy as np
import pytest

import policysearch as ps
from support import Scripted, bits, run_python, uneven


@pytest.mark.parametrize(
    ("cls", "options"), [(ps.PPO, {"rollout_steps": 40}), (ps.ARS, {"population": 8})]
)
def test_workers_give_the_results_of_one_process(cls, options):
    agents = [cls(env, num_envs=5, **options) for env in (uneven, ps.Workers(uneven, 2))]
    for agent in agents:
        agent.learn(iterations=2)
    assert bits(agents[0]) == bits(agents[1])


def test_a_script_needs_no_guard_and_its_environment_may_print():
    printed = run_python(
        """
        import gymnasium, policysearch as ps
        class Loud(gymnasium.Wrapper):
            def step(self, action):
                print("noise")
                return super().step(action)
        gymnasium.register("Loud-v0", lambda: Loud(ps.make("CartPole-v1")))
        agent = ps.PPO(ps.Workers("Loud-v0", 1), num_envs=3, rollout_steps=5)
        print(agent.learn(iterations=1)["steps"], agent.policy.env_id)
        """
    )
    assert printed == "[15] Loud-v0"


def test_an_exception_a_crash_and_ctrl_c_each_leave_an_agent_that_goes_on(tmp_path):
    orders = tmp_path / "orders"

    def reward(env):
        order = orders.read_text() if orders.exists() else ""
        if order == "raise":
            raise KeyError("my own")
        if order == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if order == "hang":
            threading.Timer(0.05, os.kill, (os.getppid(), signal.SIGINT)).start()
            time.sleep(100)
        return np.nan if order == "nan" else 1.0

    agent = ps.PPO(ps.Workers(lambda: Scripted(reward=reward), 1), num_envs=2, rollout_steps=8)
    for order, kind, text in [
        ("nan", ps.NumericalError, "reward is NaN in environment 0"),
        ("raise", KeyError, r"(?s)my own.*In a worker process.*in reward"),
        ("crash", RuntimeError, "ended with status -9"),
        ("hang", KeyboardInterrupt, None),
    ]:
        orders.write_text(order)
        with pytest.raises(kind, match=text):
            agent.learn(iterations=1)
        agent.save(tmp_path / "agent")
    orders.unlink()
    assert agent.learn(iterations=1)["steps"].tolist() == [16]


def test_what_workers_cannot_make_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="a function that makes"):
        ps.Workers(Scripted())
    with pytest.raises(TypeError, match="not a VectorEnv"):
        ps.PPO(ps.Workers(lambda: gymnasium.make_vec("CartPole-v1", 2)))
    with pytest.raises(TypeError, match="cannot be sent"):
        ps.PPO(ps.Workers(lambda: Scripted(reward=lambda env: lock.locked())))
