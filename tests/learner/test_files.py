import errno
import os

import gymnasium
import numpy as np
import pytest
from safetensors.numpy import save_file

import policysearch as ps
from policysearch import _core, _files
from support import run_python, tensors

TASK = "Pendulum-v1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.safetensors"


def test_a_checkpoint_moves_between_a_twin_and_gymnasiums_own(path):
    ps.A2C(TASK).learn(iterations=1, checkpoint=path)
    agent = ps.load(path, env=lambda: gymnasium.make(TASK))
    assert agent.learn(iterations=1)["steps"].tolist() == [512]


def test_loading_imports_nothing_that_the_file_names(path, tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    _files.write_state(path, ps.PPO(TASK)._core.state(), "trap:Pendulum-v1")
    with pytest.raises(ValueError, match="Give env="):
        ps.load(path).learn(1)


def resealed(change):
    def damage(path):
        state = _files.read_state(path)
        arrays, metadata = dict(state.tensors), state.metadata
        change(arrays, metadata)
        _files.write_state(path, _core.State(arrays, metadata), None)

    return damage


def flip_last_bit(path):
    contents = bytearray(path.read_bytes())
    contents[-1] ^= 1
    path.write_bytes(contents)


def replace(old, new):
    return lambda path: path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "cut off"),
        (lambda path: path.write_text("steps,return\n" * 9), "not a safetensors file"),
        (lambda path: save_file({"weight": np.ones(3)}, path), "not written by policysearch"),
        (flip_last_bit, "checksum"),
        (replace(b'"0.99"', b'"0.98"'), "checksum"),
        (replace(b'"format_version":"1"', b'"format_version":"9"'), "newer.*Upgrade"),
        (resealed(lambda arrays, _: arrays.pop("optimizer.mean")), "'optimizer.mean' is missing"),
        (
            resealed(lambda arrays, _: arrays.update({"policy.parameters": np.ones(2, "f4")})),
            "does not fit",
        ),
        (
            resealed(lambda _, metadata: metadata.update(algorithm="Future")),
            "no algorithm 'Future'",
        ),
    ],
)
def test_a_bad_file_is_named_with_the_cause(path, damage, message):
    ps.PPO(TASK).save(path)
    damage(path)
    with pytest.raises(ValueError, match=f"saved.safetensors.*{message}"):
        ps.load(path)


def test_a_file_for_another_environment_is_named(path):
    for saved in (ps.PPO(TASK), ps.PPO(TASK).policy):
        saved.save(path)
        with pytest.raises(ValueError, match=r"saved\.safetensors.*observation space"):
            ps.load(path, env="CartPole-v1")


def test_a_full_disk_leaves_the_earlier_file_whole(path, monkeypatch):
    agent = ps.A2C(TASK)
    agent.save(path)
    agent.learn(iterations=1)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*saved\.safetensors"):
        agent.save(path)
    assert ps.load(path).steps == 0
    assert list(path.parent.iterdir()) == [path]


def test_a_kill_in_the_middle_of_a_save_leaves_the_earlier_file_whole(path):
    ps.A2C(TASK).save(path)
    before = tensors(path)
    status = run_python(f"""
        import os, resource, signal, policysearch as ps
        if os.fork() == 0:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # dies at the 20,000th byte
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
            ps.A2C({TASK!r}, seed=1).save({str(path)!r})
            os._exit(0)
        print(os.WIFSIGNALED(os.wait()[1]))
    """)
    assert status == "True"
    np.testing.assert_equal(tensors(path), before)
    assert ps.load(path).seed == 0
