"""Demonstrations: recorded from a controller, or read from a log."""

import itertools
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from . import _core
from ._arguments import as_seed, optional_count, whole
from ._environments import EnvLike, single_env
from ._files import PathLike
from ._policy import Policy
from ._sheets import Sheet, find
from ._spaces import codec, to_core_pair, unflatten

type Names = str | Sequence[str]


def _rows(values: Any, rows: slice) -> Any:
    if isinstance(values, dict):
        return {key: _rows(part, rows) for key, part in values.items()}
    if isinstance(values, tuple):
        return tuple(_rows(part, rows) for part in values)
    return None if values is None else values[rows]


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """A row for each step. `episode` counts from 0, and iterating gives each by itself."""

    observations: Any
    actions: NDArray[Any]
    rewards: NDArray[np.float64] | None
    episode: NDArray[np.int64]

    def __iter__(self) -> Iterator[Episodes]:
        edges = [0, *np.flatnonzero(np.diff(self.episode)) + 1, None]
        for rows in itertools.starmap(slice, itertools.pairwise(edges)):
            yield Episodes(*(_rows(values, rows) for values in vars(self).values()))

    def __len__(self) -> int:
        return 1 + int(np.count_nonzero(np.diff(self.episode)))

    def __repr__(self) -> str:
        return f"<Episodes: {len(self)}, with {len(self.episode):,} steps>"


def record(
    controller: Callable[[Any], Any],
    env: EnvLike,
    episodes: SupportsIndex = 20,
    *,
    noise: float = 0,
    seed: SupportsIndex = 0,
    max_steps: SupportsIndex | None = None,
) -> Episodes:
    """Runs any function of the observation, and calls its `reset` method if it has one.

    `noise` disturbs the actions that are applied but not those that are recorded, which shows a
    clone how to recover. It is a spread, as a share of half the range; or for discrete actions the
    chance of a random one.
    """
    count, limit = whole("episodes", episodes, 1), optional_count("max_steps", max_steps)
    if not 0 <= noise < np.inf:
        raise ValueError(f"noise must be finite and at least 0, but is {noise}.")
    act = controller.controller() if isinstance(controller, Policy) else controller
    random, steps = np.random.default_rng(as_seed(seed)), []
    with single_env(env) as task:
        space = task.action_space
        spaces = to_core_pair(task.observation_space, space)
        observations, actions = codec(spaces.observation), codec(spaces.action)
        low, high = np.array(spaces.action.low), np.array(spaces.action.high)
        spread = noise * np.where(high - low < 1e18, (high - low) / 2, 1)
        for episode in range(count):
            observation, _ = task.reset(seed=int(random.integers(2**31)))
            getattr(act, "reset", lambda: None)()
            for _ in range(limit or _core.EPISODE_CAP):
                seen = observations.flatten(observation, "observation")[0].copy()
                applied = action = actions.flatten(act(observation), "controller's action")[
                    0
                ].copy()
                if isinstance(space, Box):
                    action = action.clip(low, high)
                    applied = (action + spread * random.normal(size=len(low))).clip(low, high)
                elif random.random() < noise:
                    applied = random.integers(low, high + 1).astype(float)
                given = unflatten(spaces.action, applied[None])[0]
                observation, reward, terminated, truncated, _ = task.step(given)
                steps.append((seen, action, float(reward), episode))
                if terminated or truncated:
                    break
    seen, taken, rewards, numbers = map(np.array, zip(*steps, strict=True))
    return Episodes(
        unflatten(spaces.observation, seen), unflatten(spaces.action, taken), rewards, numbers
    )


def _names(given: Names | None) -> list[str]:
    names = given.split(",") if isinstance(given, str) else list(given or ())
    return [name for name in names if name.strip()]


def _from_npz(path: PathLike, groups: list[list[str]]) -> list[Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
    except zipfile.BadZipFile:
        raise ValueError(f"{path} is cut off or not an NPZ. Write it with numpy.savez.") from None
    _core.require_memory(3 * size, f"Reading {path}", "Split it up.")

    def columns(file: Any, name: str, is_label: bool) -> NDArray[Any]:
        try:
            array = np.asarray(file[name], None if is_label else float)
            if not (is_label or np.isfinite(array).all()):
                raise ValueError(f"row {np.argwhere(~np.isfinite(array))[0, 0]} is not finite")
            return array.reshape(len(array), -1)
        except (ValueError, TypeError, MemoryError, zipfile.BadZipFile) as error:
            raise ValueError(
                f"'{name}' in {path} must hold finite numbers, a row for each step ({error})."
            ) from None

    with np.load(path) as file:
        chosen = [[file.files[i] for i in find(path, group, file.files)] for group in groups]
        arrays = {
            name: columns(file, name, name in chosen[-1]) for name in itertools.chain(*chosen)
        }
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"'{name}' has {len(array)}" for name, array in arrays.items())
        raise ValueError(f"Each array in {path} needs a row for each step, but {lengths}.")
    return [np.hstack([arrays[name] for name in names]) if names else None for names in chosen]


def _from_csv(path: PathLike, groups: list[list[str]], decimal: str | None) -> list[Any]:
    sheet = Sheet(path, list(itertools.chain(*groups)))
    if len(sheet) == 0:
        raise ValueError(f"{path} has no rows under its header.")
    *places, labels = (find(path, group, sheet.names) for group in groups)
    table = sheet.numbers(list(itertools.chain(*places)), decimal)
    parts = np.split(table, np.cumsum([len(group) for group in places[:-1]]), axis=1)
    episodes = sheet.labels(labels[0])[:, None] if labels else np.empty(0)
    return [part if part.size else None for part in (*parts, episodes)]


def read_episodes(
    path: PathLike,
    observations: Names = "obs*",
    actions: Names = "act*",
    *,
    reward: str | None = None,
    episode: str | None = None,
    decimal: str | None = None,
) -> Episodes:
    """Reads the columns of a CSV file, or the arrays of an NPZ, by name.

    Names ignore letter case and a unit in brackets, and * stands for anything. A new episode
    begins wherever the column `episode` changes. `decimal` is for numbers that leave it in doubt.
    """
    groups = [_names(observations), _names(actions), *([n] if n else [] for n in (reward, episode))]
    if not (groups[0] and groups[1]):
        raise ValueError("Name at least one column each for observations and actions.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', but is {decimal!r}.")
    is_npz = Path(path).suffix.lower() == ".npz"
    seen, taken, paid, labels = (
        _from_npz(path, groups) if is_npz else _from_csv(path, groups, decimal)
    )
    changes = np.zeros(len(seen), np.int64)
    if labels is not None:
        changes[1:] = np.any(labels[1:] != labels[:-1], axis=1)
    return Episodes(seen, taken, None if paid is None else paid[:, 0], changes.cumsum())
