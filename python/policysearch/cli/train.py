"""`policysearch train`: settings in, a run folder out."""

import argparse
import contextlib
import itertools
import re
import shlex
import time
from pathlib import Path
from typing import Any

from .. import _core
from .._agent import Agent
from .._algorithms import algorithms
from .._arguments import whole
from .._config import (
    ALGORITHMS,
    Settings,
    options_in,
    to_toml,
)
from .._environments import EnvLike, Workers
from .._evaluation import evaluate
from .._executors import connected
from .._files import remove_partial_files, write_atomically
from .._history import History
from .._loading import load, load_policy
from .._loggers import TensorBoard
from .._optional import require
from .._plots import plot_curves
from .._search import SearchAgent
from .common import (
    ENV_HELP,
    Result,
    RunFolder,
    count,
    declare_scheduler,
    declare_scoring,
    running,
    saved_file,
    score_text,
    score_values,
)
from .settings import declare_options, gather_settings


def declare(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Every option of the algorithm is a flag too, such as --learning-rate 3e-4 or "
        "--hidden 128,128. `policysearch list ppo` shows them."
    )
    add = parser.add_argument
    add("env", nargs="?", metavar="ENV", help=ENV_HELP)
    add("--algo", metavar="NAME", help=f"one of {', '.join(ALGORITHMS)} (ppo)")
    add("--steps", type=count, metavar="N", help="environment steps in all, such as 300k")
    add("--seed", type=int, metavar="N", help="the seed (0)")
    add("--threads", type=int, metavar="N", help="threads (all cores); results do not depend on it")
    add("--out", type=Path, metavar="DIR", help="the run folder (a new one under runs/)")
    add("--config", type=Path, metavar="FILE", help="settings in TOML; flags override them")
    add("--preset", metavar="NAME", help="tuned settings; --config and flags override them")
    add("--start", metavar="PATH", help="a policy or a run folder to start from")
    add("--workers", type=int, metavar="N", help="processes for a slow Python environment (none)")
    add("--tensorboard", action="store_true", help="also log for TensorBoard, in the run folder")
    declare_scheduler(parser)
    add("--resume", action="store_true", help="go on with the run in --out")
    add("--checkpoint-seconds", type=float, default=30, metavar="S", help="time between saves (30)")
    declare_scoring(parser)
    declare_options(parser)


def _env(values: dict[str, Any]) -> EnvLike:
    return (
        Workers(str(values["env"]), values["workers"])
        if "workers" in values
        else str(values["env"])
    )


def _new_agent(values: dict[str, Any], executor: object) -> Agent:
    given: dict[str, Any] = {
        name: values[name] for name in ("seed", "threads", "preset") if name in values
    }
    if executor is not None:
        if not issubclass(algorithms[values["algo"]], SearchAgent):
            raise ValueError(
                "--scheduler shares out the population of an episode-based search, such as --algo "
                "ars. To run many seeds of another algorithm there, use `policysearch compare`."
            )
        given["executor"] = executor
    if "start" in values:
        given["policy"] = load_policy(saved_file(Path(str(values["start"]))))
    return algorithms[values["algo"]](_env(values), **options_in(values) | given)


def _record(agent: Agent, values: dict[str, Any]) -> dict[str, Any]:
    """All that decides the result."""
    steps = whole("steps", ({"steps": agent._default_steps} | values)["steps"], 1)
    run = {"env": values["env"], "algo": values["algo"], "seed": agent.seed, "steps": steps}
    return run | {"start": values.get("start")} | agent.options


def _claim(folder: RunFolder) -> bool:
    """Creating the file of settings is atomic, so two runs never take the same folder."""
    folder.path.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        if not folder.holds_a_run():
            folder.config.touch(exist_ok=False)
            return True
    return False


def _start(
    arguments: argparse.Namespace, files: list[Settings]
) -> tuple[Agent, RunFolder, dict[str, Any]]:
    values = gather_settings(arguments, files)
    agent = _new_agent(values, arguments.executor)
    record = _record(agent, values)
    if arguments.out is None:
        stem = re.sub(r"[^\w.-]+", "-", f"{record['env']}-{record['algo']}")
        folders = (RunFolder(Path("runs", f"{stem}-{number}")) for number in itertools.count(1))
        return agent, next(filter(_claim, folders)), record
    if not _claim(RunFolder(arguments.out)):
        raise ValueError(
            f"{arguments.out} already holds a run. Add --resume to go on with it, or give "
            "another --out."
        )
    return agent, RunFolder(arguments.out), record


def _resume(
    arguments: argparse.Namespace, files: list[Settings]
) -> tuple[Agent, RunFolder, dict[str, Any]]:
    if arguments.out is None or not RunFolder(arguments.out).config.is_file():
        raise ValueError("--resume needs --out with the folder of an earlier run.")
    folder = RunFolder(arguments.out)
    saved = Settings(folder.config)
    values = gather_settings(arguments, files, saved)
    if folder.checkpoint.exists() and "start" in values:  # the first policy may be gone by now
        agent = _new_agent(values | {"start": folder.checkpoint}, arguments.executor)
    else:
        agent = _new_agent(values, arguments.executor)
    record = _record(agent, values)
    earlier = {"env": saved.env or record["env"]}  # a kill may have left the settings empty
    if folder.checkpoint.exists():
        if earlier["env"] == record["env"]:
            agent = load(
                folder.checkpoint,
                _env(values),
                threads=values.get("threads"),
                executor=arguments.executor,
            )
        if not isinstance(agent, Agent):
            raise ValueError(f"{folder.checkpoint} holds only a policy, so the run cannot go on.")
        earlier |= {"algo": type(agent).__name__.lower(), "seed": agent.seed} | agent.options
    for name, value in earlier.items():
        if record.get(name) != value:
            raise ValueError(
                f"The run in {folder.path} has {name} = {value!r}, not {record.get(name)!r}. Only "
                "--steps and --threads may change on resuming; start a new run for anything else."
            )
    remove_partial_files(folder.path)
    if folder.metrics.exists() and folder.metrics.stat().st_size:
        # Rows past the checkpoint are about to be made again.
        history = History.read_csv(folder.metrics).up_to(agent.steps)
        write_atomically(folder.metrics, history.to_csv().encode())
        agent._core.seconds = max(history["seconds"], default=0)
    return agent, folder, record


def _keep_results(agent: Agent, folder: RunFolder, title: str) -> None:
    agent.policy.save(folder.policy)
    if folder.metrics.exists() and folder.metrics.stat().st_size:
        plot_curves({title: History.read_csv(folder.metrics)}, folder.curve, title)


def run(arguments: argparse.Namespace) -> Result:
    """Learn a policy, score it, and write a run folder."""
    if arguments.tensorboard:
        require("tensorboardX", "--tensorboard")
    with connected(arguments.scheduler) as arguments.executor:
        return _train(arguments)


def _train(arguments: argparse.Namespace) -> Result:
    whole("--episodes", arguments.episodes, 1)
    if not arguments.checkpoint_seconds >= 0:
        raise ValueError("--checkpoint-seconds must be at least 0.")
    files = [Settings(arguments.config)] if arguments.config else []
    agent, folder, record = (_resume if arguments.resume else _start)(arguments, files)
    title = f"{type(agent).__name__} on {record['env']}, seed {agent.seed}"
    again = shlex.join(
        ["policysearch", "train", record["env"], "--out", str(folder.path), "--resume"]
    )

    with running(f"To go on from the last checkpoint: {again}"):
        header = f"# policysearch {_core.__version__}. Repeat this run with `train --config`.\n"
        write_atomically(folder.config, (header + to_toml(record)).encode())
        started = time.perf_counter()
        try:
            agent.learn(
                max(record["steps"] - agent.steps, 0),
                log=[
                    folder.metrics,
                    *([TensorBoard(folder.path)] if arguments.tensorboard else []),
                ],
                checkpoint=folder.checkpoint,
                checkpoint_seconds=arguments.checkpoint_seconds,
            )
        finally:
            seconds = time.perf_counter() - started
            _keep_results(agent, folder, title)
        score = evaluate(
            agent.policy,
            record["env"],
            arguments.episodes,
            deterministic=not arguments.stochastic,
            max_steps=record.get("max_steps"),
            threads=agent.threads,
        )
    values = score_values(score) | {
        "steps": agent.steps,
        "seconds": seconds,
        "out": str(folder.path),
    }
    return Result(
        values,
        f"{title}: {agent.steps:,} steps in {seconds:.2f} s\n{score_text(score)}\n"
        f"Policy  {folder.policy}\nCurve   {folder.curve}",
    )
