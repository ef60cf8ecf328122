"""What the commands share: their results, and the files of a run."""

import argparse
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._environments import imports_module
from .._evaluation import Evaluation
from .._loading import load_policy
from .._policy import Policy

ENV_HELP = "a Gymnasium id, such as Pendulum-v1, or a System as file.py:name"


@dataclass(frozen=True)
class Result:
    """The same facts, for a program and for a person."""

    values: dict[str, Any]
    text: str
    has_failures: bool = False


class RunFailedError(Exception):
    """The input was fine, but the work that followed was not. The cause says why."""


@contextlib.contextmanager
def running(consolation: str = "") -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(consolation or "nothing was changed.") from None
    except Exception as error:
        raise RunFailedError(f"{error} {consolation}".strip()) from error


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy = path / "policy.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"
        self.config = path / "config.toml"
        self.metrics = path / "metrics.csv"
        self.curve = path / "curve.png"

    def holds_a_run(self) -> bool:
        files = (self.policy, self.checkpoint, self.config, self.metrics, self.curve)
        return any(file.exists() for file in files)

    def latest_policy(self) -> Path:
        """A run that was killed, or is still going, has its newest policy in the checkpoint."""
        files = [file for file in (self.policy, self.checkpoint) if file.exists()]
        if not files:
            raise ValueError(f"{self.path} holds no policy. Give a folder that `train` wrote.")
        return files[-1] if len(files) == 1 else max(files, key=lambda file: file.stat().st_mtime)


def saved_file(path: Path) -> Path:
    return RunFolder(path).latest_policy() if path.is_dir() else path


def declare_saved(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="a run folder, a policy or a checkpoint"
    )


def declare_task(parser: argparse.ArgumentParser) -> None:
    declare_saved(parser)
    parser.add_argument("task", nargs="?", metavar="ENV", help="a task (the one it was trained on)")
    parser.add_argument("--env", metavar="ENV", help="the same, as a flag")


def load_with_task(arguments: argparse.Namespace) -> tuple[Policy, str]:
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
    return policy, env_id


def count(text: str) -> int:
    """A whole number, which may be written as 1e6, 300_000, 300k or 1M."""
    factor = {"k": 10**3, "m": 10**6}.get(text[-1:].lower(), 1)
    try:
        number = float(text[:-1] if factor > 1 else text) * factor
    except ValueError:
        number = -1.0
    if not (0 <= number < 2**62 and abs(number - round(number)) < 1e-6):
        raise argparse.ArgumentTypeError(f"'{text}' is not a count, such as 5000, 300k or 1e6")
    return round(number)


def declare_scoring(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--episodes", type=count, default=100, help="episodes to score (100)")
    parser.add_argument(
        "--stochastic", action="store_true", help="score sampled actions, not the most likely ones"
    )


def declare_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of Dask, whose workers do the work")


def score_values(score: Evaluation) -> dict[str, Any]:
    return {"mean_return": score.mean, "std_return": score.std, "episodes": len(score.returns)}


def score_text(score: Evaluation) -> str:
    return f"Return {score.mean:.5g} +/- {score.std:.3g} over {len(score.returns)} episodes"
