"""Saving and loading, for every algorithm. tests/export loops over them too."""

import resource

import numpy as np
import pytest

import policysearch as ps
from support import Subject, bits, run_python


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.safetensors"


def test_saving_and_loading_leaves_the_bits_of_an_unbroken_run(algorithm, path):
    unbroken, agent = algorithm(algorithm.task, seed=5), algorithm(algorithm.task, seed=5)
    expected = unbroken.learn(iterations=6)
    agent.learn(iterations=3)
    for threads in (1, 7):
        agent.save(path)
        agent = ps.load(path, threads=threads)
    assert type(agent) is algorithm.cls
    np.testing.assert_array_equal(agent.learn(iterations=3)["return"], expected["return"][3:])
    assert bits(agent) == bits(unbroken)


def test_policies_score_the_same_in_a_new_process(tmp_path):
    expected = []
    for name in ps.algorithms:
        algorithm = Subject(name)
        agent = algorithm(algorithm.task)
        agent.learn(iterations=3)
        agent.policy.save(tmp_path / name)
        expected.append(ps.evaluate(agent.policy, algorithm.task, 9, deterministic=False).mean)
    printed = run_python(f"""
        import policysearch as ps
        for name in ps.algorithms:
            policy = ps.load({str(tmp_path)!r} + "/" + name)
            print(ps.evaluate(policy, policy.env_id, 9, deterministic=False).mean)
    """)
    assert list(map(float, printed.split())) == expected


def test_a_python_environment_resumes_on_fresh_seeds(step_algorithm, path):
    first, second = step_algorithm.scripted(length=7), step_algorithm.scripted(length=7)
    agent = step_algorithm(first)
    agent.learn(iterations=1, checkpoint=path)
    with pytest.raises(ValueError, match="Give env="):
        ps.load(path).learn(1)
    assert set(ps.load(path, env=second).learn(iterations=2)["return"]) == {7}
    assert not set(first.seeds) & set(second.seeds)


def test_a_starting_policy_of_another_shape_is_restored(algorithm, path):
    env = ps.make(algorithm.task)
    agent = algorithm(
        algorithm.task, policy=ps.Policy(env.observation_space, env.action_space, hidden=[5])
    )
    agent.learn(iterations=1, checkpoint=path)
    assert bits(ps.load(path)) == bits(agent)


def test_a_write_that_runs_out_of_room_leaves_the_earlier_file_whole(algorithm, path):
    agent = algorithm(algorithm.task)
    agent.save(path)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    agent.learn(iterations=1)
    with pytest.raises(OSError, match=r"Cannot write.*saved\.safetensors"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
        try:
            agent.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: before}
    agent.save(path)
    assert bits(ps.load(path)) == bits(agent)


def test_a_damaged_or_misplaced_checkpoint_is_refused_by_name(algorithm, path):
    algorithm(algorithm.task).save(path)
    with pytest.raises(ValueError, match=r"saved\.safetensors.*observation space"):
        ps.load(path, env="CartPole-v1")
    whole = path.read_bytes()
    for damaged, cause in (
        (whole[:-1], "cut off"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=rf"saved\.safetensors.*{cause}"):
            ps.load(path)
