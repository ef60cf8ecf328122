"""Pictures of what a policy does: over a plane of states, and along trajectories."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator

from ._arguments import whole
from ._environments import EnvLike, single_env
from ._episodes import Episodes, record
from ._files import PathLike
from ._native import NativeEnv, NativeVectorEnv, native_task
from ._plots import finished, new_figure, tidy
from ._policy import Policy, require_policy
from ._spaces import unflatten

type Doubles = NDArray[np.float64]

_SIDE = 81
_MOST_PANELS = 12


def _flat(values: Any) -> Doubles:
    if isinstance(values, dict | tuple):
        return np.hstack(
            [_flat(v) for v in (values.values() if isinstance(values, dict) else values)]
        )
    return np.reshape(values, (len(values), -1)).astype(float)


def draw_traces(episodes: Sequence[dict[str, Doubles]], path: PathLike | None = None) -> Figure:
    """A panel for each column of each quantity, with a line for each episode."""
    columns = [
        (name, index)
        for name, values in episodes[0].items()
        for index in range(min(values.shape[1], _MOST_PANELS))
    ]
    across = min(len(columns), 4)
    down = -(-len(columns) // across)
    figure = new_figure(2.6 * across, 1.8 * down + 0.3)
    for place, (name, index) in enumerate(columns, 1):
        axes = tidy(figure.add_subplot(down, across, place))
        for episode in episodes:
            values = episode[name][:, index]
            axes.plot(values, linewidth=1.1, marker="o" if len(values) == 1 else "")
        axes.set_title(f"{name}[{index}]", loc="left", fontsize="medium")
        axes.set_xlabel("Step" if place > len(columns) - across else "")
    return finished(figure, path)


def plot_trajectories(
    source: Policy | Episodes,
    env: EnvLike | None = None,
    path: PathLike | None = None,
    *,
    episodes: SupportsIndex = 5,
    seed: SupportsIndex = 0,
    max_steps: SupportsIndex = 1000,
) -> Figure:
    """Up to 12 observations and 12 actions against time: of a log, or of a policy in `env`."""
    count = whole("episodes", episodes, 1)
    if not isinstance(source, Episodes):
        task = _task_of(require_policy(source), env)
        source = record(source, task, count, seed=seed, max_steps=max_steps)
    shown = [each for _, each in zip(range(count), source, strict=False)]
    traces = [{"observation": _flat(e.observations), "action": _flat(e.actions)} for e in shown]
    return draw_traces(traces, path)


def _task_of(policy: Policy, env: EnvLike | None) -> EnvLike:
    if env is None and (policy.env_id is None or ":" in policy.env_id):
        raise TypeError("This policy does not name a registered task. Give env.")
    return str(policy.env_id) if env is None else env


def _visited_states(policy: Policy, env: NativeEnv) -> Doubles:
    envs = NativeVectorEnv(env.task, 64)
    observations, states = envs.reset(seed=0)[0], [envs.state]
    for step in range(200):
        observations = envs.step(policy.sample(observations, seed=step))[0]
        states.append(envs.state)
    return np.vstack(states)


def _returns_from(policy: Policy, envs: NativeVectorEnv, first: Any, gamma: float) -> Doubles:
    """Each state's discounted return, in one episode."""
    total, weights = np.zeros(envs.num_envs), np.ones(envs.num_envs)
    for _ in range(1000):
        first, rewards, terminated, truncated, _ = envs.step(policy(first))
        total += weights * rewards
        weights *= gamma * ~(terminated | truncated)
        if weights.max() < 1e-3:
            break
    return total


def plot_policy(
    policy: Policy,
    env: EnvLike | None = None,
    path: PathLike | None = None,
    *,
    axes: tuple[int, int] = (0, 1),
    limits: ArrayLike | None = None,
    at: ArrayLike | None = None,
    value: Callable[[Any], ArrayLike] | None = None,
    gamma: float = 0.99,
) -> Figure:
    """A policy's actions and its value over two `axes`, with the other numbers held `at` a point.

    On a built-in task or a System the axes are those of the state, and the value is the return
    that the policy really earns from there. Elsewhere they are those of the observation, and the
    value comes from `value`, such as a Critic. `limits` is a (low, high) for each axis.
    """
    with single_env(_task_of(require_policy(policy), env)) as task:
        native = task if isinstance(task, NativeEnv) else None
        if native:
            policy._spaces.require_match(native_task(native.task).spaces, "the policy")
            visited = _visited_states(policy, native)
        else:
            visited = _flat(record(policy, task, 10, noise=0.2, max_steps=1000).observations)
    size, noun = visited.shape[1], "state" if native else "observation"
    if len(set(axes)) != 2 or not all(0 <= axis < size for axis in axes):
        raise ValueError(f"axes must be two places in the {noun}, which has {size}, but is {axes}.")
    middle, ends = np.median(visited, 0), np.percentile(visited, [0.1, 99.9], axis=0).T
    ends += np.where(ends[:, :1] == ends[:, 1:], [-1, 1], 0)
    if native and (physics := native_task(native.task).problem().physics):
        ends[physics.angles] = -np.pi, np.pi
    spans = ends[list(axes)] if limits is None else np.reshape(limits, (2, 2))
    x, y = np.meshgrid(*(np.linspace(low, high, _SIDE) for low, high in spans))
    points = np.tile(middle if at is None else np.reshape(at, size).astype(float), (x.size, 1))
    points[:, axes] = np.column_stack([x.ravel(), y.ravel()])

    if native:
        envs = NativeVectorEnv(native.task, len(points))
        envs.reset(seed=0)
        envs.state = points
    observations = envs.observations if native else unflatten(policy._spaces.observation, points)
    panels = {f"action[{i}]": row for i, row in enumerate(_flat(policy(observations)).T[:3])}
    if value is not None:
        panels["Value"] = np.asarray(value(observations))
    elif native:
        panels[f"Return, discounted by {gamma}"] = _returns_from(policy, envs, observations, gamma)

    figure = new_figure(4.4 * len(panels), 3.6)
    for plane, (title, values) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        is_action = title.startswith("action")
        mesh = plane.pcolormesh(
            x, y, values.reshape(x.shape), cmap="coolwarm" if is_action else "viridis"
        )
        figure.colorbar(mesh, ticks=MaxNLocator(5, integer=bool(np.all(values % 1 == 0))))
        plane.set_title(title, loc="left")
        plane.set(xlabel=f"{noun}[{axes[0]}]", ylabel=f"{noun}[{axes[1]}]")
    return finished(figure, path)
