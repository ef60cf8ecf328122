import json
import os
import subprocess
import sys

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

import policysearch as ps
from policysearch._sketches import SKETCHES
from policysearch.cli import main
from support import Scripted, randomized


def policy_for(env):
    return randomized(ps.Policy(env.observation_space, env.action_space, "linear"))


def frames_of(path):
    with Image.open(path) as film:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(film)]
        return frames, film.info["duration"]


@pytest.mark.parametrize("task", SKETCHES)
def test_a_sketch_follows_the_state(task):
    env = ps.make(task)
    env.reset(seed=0)
    before = np.concatenate(SKETCHES[task].body(env.state))
    for _ in range(3):
        env.step(env.action_space.sample())
    assert np.any(np.concatenate(SKETCHES[task].body(env.state)) != before)
    assert all(np.isfinite(line).all() for line in SKETCHES[task].scenery(env.state))


def test_the_command_writes_both_formats_in_real_time(tmp_path, capsys):
    ps.PPO("Pendulum-v1").policy.save(tmp_path / "policy.safetensors")
    command = ["render", str(tmp_path), "--max-steps", "9", "--json"]
    assert main(command) == main([*command, "--out", str(tmp_path / "film.mp4")]) == 0
    frames, duration = frames_of(json.loads(capsys.readouterr().out.split("\n")[0])["out"])
    assert (len(frames), duration) == (10, 50)
    assert np.any(frames[0][:, :300] != frames[9][:, :300])
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "film.mp4")[0] == 10
    assert main([*command, "--out", str(tmp_path / "film.avi")]) == 2


def test_an_environment_that_draws_itself_is_filmed_as_it_draws(tmp_path):
    env = Scripted()
    env.render_mode = "rgb_array"
    env.render = lambda: np.full((8, 8, 3), 40 * env.time, np.uint8)
    assert ps.render(policy_for(env), env, tmp_path / "film.gif") == 5
    assert [frame.max() for frame in frames_of(tmp_path / "film.gif")[0]] == list(range(0, 240, 40))
    with pytest.raises(ValueError, match="made for"):
        ps.render(policy_for(env), gymnasium.make("CartPole-v1"), tmp_path / "film.gif")


def test_mujoco_is_filmed_with_no_screen(tmp_path):
    ps.PPO("Hopper-v5").policy.save(tmp_path / "policy.safetensors")
    plain = {
        name: value for name, value in os.environ.items() if name not in ("DISPLAY", "MUJOCO_GL")
    }
    command = [sys.executable, "-m", "policysearch", "render", tmp_path, "--max-steps", "6"]
    subprocess.run(command, env=plain, check=True)
    frames, _ = frames_of(tmp_path / "policy.gif")
    assert len(frames) == 3
    assert frames[0].std() > 20
