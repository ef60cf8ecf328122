"""`policysearch evaluate`."""

import argparse
import time

from .._arguments import as_seed, as_threads, optional_count, whole
from .._environments import Task
from .._evaluation import evaluate_task
from .._files import blaming
from .common import (
    Result,
    count,
    declare_scoring,
    declare_task,
    load_with_task,
    running,
    saved_file,
    score_text,
    score_values,
)


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    declare_task(parser)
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
    policy, env_id = load_with_task(arguments)
    task = Task.of(env_id, one_copy=True)
    with blaming(saved_file(arguments.path)):
        policy._spaces.require_match(task.problem.spaces, "its policy")
    started = time.perf_counter()
    with running():
        score = evaluate_task(policy, task, *settings)
    values = {"steps": int(score.lengths.sum()), "seconds": time.perf_counter() - started}
    return Result(
        score_values(score) | values | {"env": env_id}, f"{score_text(score)} of {env_id}"
    )
