"""`policysearch evaluate`."""

import argparse
import time
from pathlib import Path

from .._arguments import as_seed, as_threads, optional_count, whole
from .._environments import Task, imports_module
from .._evaluation import evaluate_task
from .._files import blaming
from .._loading import load_policy
from .common import Result, count, declare_scoring, running, saved_file, score_text, score_values


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a run folder, a policy or a checkpoint")
    add("task", nargs="?", metavar="ENV", help="a Gymnasium id (the one it was trained on)")
    add("--env", metavar="ENV", help="the same, as a flag")
    declare_scoring(parser)
    add("--seed", type=int, default=0, metavar="N", help="picks the episodes (0)")
    add("--max-steps", type=count, metavar="N", help="where to cut an episode")
    add("--threads", type=int, metavar="N", help="threads (all cores)")


def run(arguments: argparse.Namespace) -> Result:
    """Score a saved policy."""
    settings = (
        whole("--episodes", arguments.episodes, 1),
        as_seed(arguments.seed),
        not arguments.stochastic,
        optional_count("--max-steps", arguments.max_steps),
        as_threads(arguments.threads),
    )
    path = saved_file(arguments.path)
    policy = load_policy(path)
    env_id = arguments.env or arguments.task
    if env_id is None and policy.env_id is None:
        raise ValueError(f"{path} does not name its task. Give it with --env.")
    if env_id is None and imports_module(env_id := str(policy.env_id)):
        raise ValueError(
            f"{path} names the task '{env_id}', which imports a module. If you trust it, give that "
            "id with --env."
        )
    task = Task.of(env_id, one_copy=True)
    with blaming(path):
        policy._spaces.require_match(task.problem.spaces, "its policy")
    started = time.perf_counter()
    with running():
        score = evaluate_task(policy, task, *settings)
    values = {"steps": int(score.lengths.sum()), "seconds": time.perf_counter() - started}
    return Result(
        score_values(score) | values | {"env": env_id}, f"{score_text(score)} of {env_id}"
    )
