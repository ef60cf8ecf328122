"""`policysearch fit`."""

import argparse
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box

from .._arguments import as_seed
from .._config import find_algorithm
from .._environments import Task
from .._episodes import Episodes, read_episodes
from .._policy import Policy
from .._spaces import from_core, to_core_pair, unflatten
from .common import ENV_HELP, Result, running


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("log", type=Path, metavar="LOG", help="a CSV or NPZ file with a row for each step")
    add("--observations", nargs="+", default=["obs*"], metavar="NAME", help="columns (obs*)")
    add("--actions", nargs="+", default=["act*"], metavar="NAME", help="columns (act*)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="where the numbers leave it in doubt")
    add("--env", metavar="ENV", help=f"{ENV_HELP}. Without one, actions keep to the logged range")
    add("--policy", default="mlp", metavar="KIND", help="linear, rbf, tiles or mlp (mlp)")
    add("--hidden", default="64,64", metavar="SIZES", help="an MLP's layers (64,64)")
    add("--seed", type=int, default=0, metavar="N", help="the seed (0)")
    add("--out", type=Path, metavar="FILE", help="where to save it (LOG as .safetensors)")


def _logged_spaces(log: Episodes) -> tuple[Box, Box]:
    seen = Box(-np.inf, np.inf, log.observations.shape[1:], np.float64)
    return seen, Box(log.actions.min(0), log.actions.max(0), dtype=np.float64)


def run(arguments: argparse.Namespace) -> Result:
    """Clone logged behaviour into a policy, for `train --start` or `export`."""
    out = arguments.out or arguments.log.with_suffix(".safetensors")
    if out.exists() and arguments.out is None:
        raise ValueError(f"{out} exists. Give --out, with that name to replace it.")
    names = ",".join(arguments.observations), ",".join(arguments.actions)
    log = read_episodes(arguments.log, *names, decimal=arguments.decimal)
    env_id = arguments.env
    spaces = Task.of(env_id).problem.spaces if env_id else to_core_pair(*_logged_spaces(log))
    for name, space in (("observations", spaces.observation), ("actions", spaces.action)):
        if (found := getattr(log, name).shape[1]) != len(space.low):
            raise ValueError(
                f"--{name} gives {found} columns, but {env_id} has {len(space.low)}. Name one for "
                "each, in its order."
            )
    hidden = find_algorithm("ppo").parse_option("hidden", arguments.hidden)
    seed, pair = as_seed(arguments.seed), (from_core(spaces.observation), from_core(spaces.action))
    blank = Policy(*pair, arguments.policy, hidden=hidden, seed=seed)
    seen = unflatten(spaces.observation, log.observations)
    taken = log.actions.reshape(-1, *pair[1].shape or ())
    policy = Policy._of(blank.fit(seen, taken, seed=seed)._core, env_id)
    with running():
        policy.save(out)
    error = float(np.sqrt(np.mean(np.square(policy(seen) - taken))))
    return Result(
        {"steps": len(taken), "rms_error": error, "out": str(out)},
        f"Fitted {len(taken):,} steps with an RMS error of {error:.3g}\nPolicy  {out}",
    )
