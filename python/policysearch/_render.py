"""A film of a policy at work."""

import contextlib
import io
import itertools
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.backends.backend_agg import FigureCanvasAgg
lazy from matplotlib.figure import Figure
lazy from PIL import Image

from . import _core
from ._arguments import as_seed, whole
from ._environments import Env, EnvLike, single_env
from ._files import PathLike, write_atomically
from ._mujoco import TWINS, twin_model
from ._native import NativeEnv, is_in_file, system_in_file
from ._optional import require
from ._policy import Policy, require_policy
from ._sketches import SKETCHES, Sketch
from ._spaces import to_core_pair

type Frames = Iterator[NDArray[np.uint8]]

_MOST_FPS = 50  # a GIF shows no more
_MOST_TRACES = 16


class _Episode:
    """Iterating over it takes its steps, and gives the number taken so far."""

    def __init__(self, policy: Policy, env: Env, seed: int, limit: int) -> None:
        self.policy, self.env, self.seed, self.limit = policy, env, seed, limit
        self.observations: list[Any] = []
        self.actions: list[Any] = []
        self.total = 0.0

    def __iter__(self) -> Iterator[int]:
        controller, ends = self.policy.controller(), [False]
        observation, _ = self.env.reset(seed=self.seed)
        for step in itertools.count():
            action = controller(observation)
            self.observations.append(self.policy._observations.flatten(observation, "")[0].copy())
            self.actions.append(np.ravel(action))
            yield step
            if any(ends) or step == self.limit:
                return
            observation, reward, *ends, _ = self.env.step(action)
            self.total += float(reward)


def _mujoco_frames(model: Any, states: Iterator[Any]) -> Frames:
    mujoco = require("mujoco", "A film of a MuJoCo task")
    size = min(360, model.vis.global_.offheight), min(480, model.vis.global_.offwidth)
    try:
        renderer = mujoco.Renderer(model, *size)
    except (AttributeError, RuntimeError, mujoco.FatalError) as error:
        raise OSError(
            f"MuJoCo cannot draw ({error}). With no screen, install OSMesa (libosmesa6 on Debian), "
            "and set MUJOCO_GL=osmesa."
        ) from None
    data = mujoco.MjData(model)
    with renderer:
        for state in states:
            data.qpos[:] = state[: model.nq]
            mujoco.mj_forward(model, data)
            renderer.update_scene(data, camera=0 if model.ncam else -1)
            yield renderer.render()


def _drawn_frames(episode: _Episode, sketch: Sketch | None, stride: int) -> Frames:
    """Traces of the observations and actions, beside a sketch if there is one."""
    states: list[Any] = [getattr(episode.env, "state") if sketch else None for _ in episode]  # noqa: B009
    figure = Figure(figsize=(8 if sketch else 5.6, 3.6), dpi=100, layout="constrained")
    canvas: Any = FigureCanvasAgg(figure)
    layout = [["body", name] if sketch else [name] for name in ("Observation", "Action")]
    panels, cursors, limbs = figure.subplot_mosaic(layout), [], []  # type: ignore[arg-type]
    for name, values in (("Observation", episode.observations), ("Action", episode.actions)):
        panels[name].plot(np.array(values)[:, :_MOST_TRACES], linewidth=1)
        panels[name].set(ylabel=name, xlabel="Step" if name == "Action" else "", xmargin=0)
        panels[name].spines[["top", "right"]].set_visible(False)
        cursors.append(panels[name].axvline(0, color="black", linewidth=1, animated=True))
    if sketch:
        stage = panels["body"]
        for line in sketch.scenery(states[0]):
            stage.plot(np.real(line), np.imag(line), color="0.7", linewidth=1.5)
        for line in sketch.body(states[0]):
            limbs += stage.plot(np.real(line), np.imag(line), "C0", linewidth=3.5, animated=True)
        reach = np.concatenate([line for state in states for line in sketch.body(state)])
        stage.plot(reach.real, reach.imag, visible=True, linestyle="")
        stage.set_aspect("equal", adjustable="datalim")
        stage.set_axis_off()
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for step in range(0, len(states), stride):
        canvas.restore_region(background)
        for cursor in cursors:
            cursor.set_xdata([step, step])
        for limb, line in zip(limbs, sketch.body(states[step]) if sketch else (), strict=True):
            limb.set_data(np.real(line), np.imag(line))
        for artist in (*cursors, *limbs):
            figure.draw_artist(artist)
        yield np.array(canvas.buffer_rgba())[..., :3]


def _film(episode: _Episode, fps: float | None) -> tuple[Frames, float]:
    env, model, sketch = episode.env, None, None
    natural = env.metadata.get("render_fps", 30)
    if isinstance(env, NativeEnv):
        task = system_in_file(env.task) if is_in_file(env.task) else env.task
        if isinstance(task, str) and task in TWINS:
            model, skip = twin_model(task), TWINS[task].frame_skip
        else:
            model, skip = getattr(task, "_mujoco", (None, 1))
        sketch = SKETCHES.get(str(task))
        natural = sketch.steps_per_second if sketch else 30
        natural = natural if model is None else 1 / (model.opt.timestep * skip)
    stride = math.ceil((fps or natural) / _MOST_FPS - 1e-9)
    shown = (step for step in episode if step % stride == 0)
    frames = _drawn_frames(episode, sketch, stride)
    if isinstance(env, NativeEnv) and model is not None:
        frames = _mujoco_frames(model, (env.state for _ in shown))
    elif env.render_mode == "rgb_array":
        frames = (np.array(env.render()) for _ in shown)
    return frames, (fps or natural) / stride


def _gif(frames: Frames, fps: float) -> bytes:
    images = (Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    file = io.BytesIO()
    next(images).save(file, "gif", append_images=images, duration=round(100 / fps) * 10, loop=0)
    return file.getvalue()


def _mp4(frames: Frames, fps: float) -> bytes:
    ffmpeg = require("imageio_ffmpeg", "An MP4 file", "imageio-ffmpeg")
    first = next(frames)
    with tempfile.TemporaryDirectory() as folder:
        path, size = Path(folder, "film.mp4"), first.shape[1::-1]
        writer = ffmpeg.write_frames(str(path), size, fps=fps, macro_block_size=2)
        with contextlib.closing(writer):
            writer.send(None)
            for frame in itertools.chain([first], frames):
                writer.send(np.ascontiguousarray(frame))
        return path.read_bytes()


def render(
    policy: Policy,
    env: EnvLike,
    path: PathLike,
    *,
    seed: SupportsIndex = 0,
    max_steps: SupportsIndex = 1000,
    fps: float | None = None,
) -> float:
    """Films one episode as a .gif or an .mp4, and returns its return.

    `fps` is the steps shown in a second: by default real time, where that is known. A task that
    cannot draw itself is shown as traces of its observations and actions.
    """
    encoders = {".gif": _gif, ".mp4": _mp4}
    if (suffix := Path(path).suffix.lower()) not in encoders:
        raise ValueError(f"Cannot tell the format from the name {path}. End it in .gif or .mp4.")
    if fps is not None and not 0.01 <= fps < 1e6:
        raise ValueError(f"fps must be from 0.01 to a million, but is {fps}.")
    limit = whole("max_steps", max_steps, 1, _core.EPISODE_CAP)
    with single_env(env, draws=True) as task:
        spaces = to_core_pair(task.observation_space, task.action_space)
        require_policy(policy)._spaces.require_match(spaces, "the policy")
        episode = _Episode(policy, task, as_seed(seed), limit)
        write_atomically(path, encoders[suffix](*_film(episode, fps)))
    return episode.total
