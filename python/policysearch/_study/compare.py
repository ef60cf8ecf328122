"""Methods × tasks × seeds."""

import math
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, SupportsIndex

import gymnasium
import numpy as np

from .. import _core
from .._arguments import as_seed, optional_count, suggestion, whole
from .._environments import EnvLike, portable
from .._executors import Dispatcher, pack, unpack
from .._files import PathLike
from .folder import Workshop, file_stem
from .methods import Method, MethodLike, named_methods
from .report import Layout, Report
from .runs import Run, Scoring

type Tasks = EnvLike | list[EnvLike] | tuple[EnvLike, ...] | Mapping[str, EnvLike]
type Seeds = SupportsIndex | Iterable[SupportsIndex]

_MOST_RUNS = 100_000


def named_tasks(given: Tasks) -> dict[str, EnvLike]:
    if isinstance(given, Mapping):
        return {str(name): portable(env) for name, env in given.items()}
    envs = list(given) if isinstance(given, list | tuple) else [given]
    unnamed = "task" if len(envs) == 1 else "task {}"
    names = [env if isinstance(env, str) else unnamed.format(i) for i, env in enumerate(envs, 1)]
    return dict(zip(names, map(portable, envs), strict=True))


def seed_list(seeds: Seeds) -> list[int]:
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        return list(range(whole("seeds", seeds, 1, _MOST_RUNS)))
    numbers = [as_seed(seed) for seed, _ in zip(seeds, range(_MOST_RUNS + 1), strict=False)]
    if len(set(numbers)) < max(len(numbers), 1):
        raise ValueError(f"seeds must be a count or a list of different seeds, but is {seeds}.")
    return numbers


def try_out(name: str, method: Method, task: str, env: EnvLike) -> Any:
    """Makes one learner as a worker would, so that a mistake shows before any run starts."""
    try:
        method, env = unpack(pack((method, env)))
        return method.make(env, 0, 1)
    except (ValueError, TypeError) as error:
        kind = type(error) if type(error) in (_core.OptionError, TypeError) else ValueError
        raise kind(f"The method '{name}' cannot run on {task}. {error}") from error


def evaluation_points(steps: SupportsIndex | float, evaluations: SupportsIndex) -> tuple[int, ...]:
    budget, count = whole("steps", steps, 1), whole("evaluations", evaluations, 1, 10_000)
    return tuple(-(-budget * index // count) for index in range(1, count + 1))


def _for_each_task(name: str, value: Any, tasks: Iterable[str]) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        return dict.fromkeys(tasks, value)
    for task in value.keys() - set(tasks):
        raise ValueError(f"{name} names '{task}', which is no task.{suggestion(str(task), tasks)}")
    return {task: value.get(task) for task in tasks}


def _thresholds(given: Any, tasks: Iterable[str]) -> dict[str, float]:
    found = {}
    for task, value in _for_each_task("threshold", given, tasks).items():
        if value is None and task in gymnasium.registry:
            value = gymnasium.registry[task].reward_threshold
        is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
        if value is not None and not (is_number and math.isfinite(value)):
            raise ValueError(f"threshold must be a return to reach, but is {value!r}.")
        found[task] = value
    return {task: float(value) for task, value in found.items() if value is not None}


def compare(
    methods: Mapping[str, MethodLike] | Iterable[MethodLike] | MethodLike,
    env: Tasks,
    *,
    seeds: Seeds = 20,
    steps: SupportsIndex | float | Mapping[str, SupportsIndex] | None = None,
    evaluations: SupportsIndex = 20,
    episodes: SupportsIndex = 20,
    threshold: float | Mapping[str, float] | None = None,
    deterministic: bool = True,
    max_steps: SupportsIndex | None = None,
    out: PathLike | None = None,
    executor: object = None,
    progress: bool | None = None,
) -> Report:
    """Runs each method on each task with each seed, and scores all on the same episodes.

    Args:
        methods: A list, or a dict by name. Each is an algorithm's name or class, a pair of that
            and its options, a subclass of Learner, or a function of (env, seed=) that makes one.
        env: A task, a list of them, or a dict by name.
        seeds: How many, or which.
        steps: The budget of a run, or one for each task. By default the methods' least.
        evaluations: At how many evenly spaced numbers of steps a run is scored.
        episodes: How many episodes make a score.
        threshold: A return to reach, or one for each task. By default Gymnasium's, if it has one.
        deterministic: False scores sampled actions.
        max_steps: Where to cut an episode of the scoring.
        out: The study's folder. The same call again resumes it, and repeats no finished run.
        executor: A concurrent.futures.Executor or a Dask client. By default, a process to a core.
        progress: False hides the progress bar.
    """
    named, tasks, numbers = named_methods(methods), named_tasks(env), seed_list(seeds)
    if not 0 < (count := len(named) * len(tasks) * len(numbers)) <= _MOST_RUNS:
        raise ValueError(
            f"A study has from 1 to {_MOST_RUNS:,} runs, but these methods, tasks and seeds make "
            f"{count:,}. Give at least one of each, or split it up."
        )
    if not isinstance(deterministic, bool):
        raise TypeError(f"deterministic must be true or false, but is {deterministic!r}.")
    scoring = Scoring(
        whole("episodes", episodes, 1), deterministic, optional_count("max_steps", max_steps)
    )
    points, stems = {}, {}
    for task, budget in _for_each_task("steps", steps, tasks).items():
        usual = [try_out(*method, task, tasks[task])._default_steps for method in named.items()]
        points[task] = evaluation_points(min(usual) if budget is None else budget, evaluations)
        stems[task] = {
            name: file_stem(name, task, Run(method, tasks[task], 0, points[task], scoring))
            if out is not None
            else repr((name, task))
            for name, method in named.items()
        }
    layout = Layout(
        {name: method.describe() for name, method in named.items()},
        {task: list(each) for task, each in points.items()},
        _thresholds(threshold, tasks),
        numbers,
        scoring.episodes,
        stems,
    )
    runs = {
        layout.key(name, task, seed): Run(
            named[name],
            tasks[task],
            seed,
            points[task],
            scoring,
            task if task in gymnasium.registry else None,
        )
        for name, task, seed in layout.runs()
    }
    with Dispatcher(executor) as dispatcher:
        if out is not None:
            layout.save(Path(out))
        report = Report(layout, Workshop(out, dispatcher, progress).outcomes(runs, "Comparing"))
    for name in ("report.html", "summary.csv") if out is not None else ():
        report.save(Path(out or "", name))
    if report.failures:
        warnings.warn(
            f"{len(report.failures)} of {len(runs)} runs failed. See report.failures; the first: "
            + next(iter(report.failures.values())).partition("\n")[0],
            RuntimeWarning,
            stacklevel=2,
        )
    return report
