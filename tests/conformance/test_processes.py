"""Seeds, threads, signals and exceptions, for every algorithm."""

import os
import threading
import time
import traceback

import numpy as np
import pytest

import policysearch as ps
from support import bits


def test_zero_is_a_seed_like_any_other(algorithm):
    def learned(**seed):
        agent = algorithm(algorithm.task, **seed)
        returns = agent.learn(iterations=2)["return"]
        return agent.policy.parameters.tobytes() + returns.tobytes()

    assert learned() == learned(seed=0) == learned(seed=np.uint8(0)) != learned(seed=1)
    assert learned(seed=2**64 - 1) != learned(seed=2**32 - 1)


def test_any_number_of_threads_gives_the_same_bits(algorithm):
    agents = [algorithm(algorithm.task, threads=threads, num_envs=70) for threads in (1, 2, 7)]
    histories = [agent.learn(iterations=4) for agent in agents]
    assert len({bits(agent) for agent in agents}) == 1
    for name in histories[0].keys() - {"seconds"}:
        np.testing.assert_array_equal(histories[0][name], histories[2][name])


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


def test_the_users_exception_comes_back_with_its_traceback(algorithm):
    def faulty_sensor(env):
        return 1 / (env.total - 9)

    agent = algorithm(algorithm.scripted(reward=faulty_sensor))
    with pytest.raises(ZeroDivisionError) as caught:
        agent.learn(iterations=20)
    assert traceback.extract_tb(caught.tb)[-1].name == "faulty_sensor"
    assert len(agent.learn(iterations=1)["steps"]) == 1


def test_a_callback_may_learn_or_raise(algorithm):
    agent, alone = algorithm(algorithm.task), algorithm(algorithm.task)
    agent.learn(iterations=1, callback=lambda agent, _: agent.learn(iterations=1))
    with pytest.raises(ZeroDivisionError):
        agent.learn(callback=lambda *_: 1 / 0)
    alone.learn(iterations=3)
    assert bits(agent) == bits(alone)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_learns_the_same_bits(algorithm, tmp_path):
    agent = algorithm(algorithm.task, threads=2, num_envs=70)
    agent.learn(iterations=1)
    if (child := os.fork()) == 0:
        try:
            agent.learn(iterations=1, checkpoint=tmp_path / "child")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    agent.learn(iterations=1)
    assert bits(ps.load(tmp_path / "child")) == bits(agent)
