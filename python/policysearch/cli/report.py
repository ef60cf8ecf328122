"""`policysearch report`."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from .. import _html
from .._config import read_toml
from .._environments import imports_module
from .._evaluation import evaluate
from .._files import write_atomically
from .._history import History
from .._loading import load_policy
from .._plots import plot_metrics
from .common import Result, RunFolder, declare_scoring, score_text
lazy from .._pictures import plot_policy, plot_trajectories
lazy from .._study.report import INDEX, Report


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, metavar="DIR", help="the folder of a run or of a study")
    add("--env", metavar="ENV", help="a run's task, if it is one that runs code")
    add("--out", type=Path, metavar="FILE", help="the page (report.html in the folder)")
    declare_scoring(parser)


def _run_sections(folder: RunFolder, arguments: argparse.Namespace) -> Iterator[str]:
    policy = load_policy(folder.latest_policy())
    env = arguments.env or (None if imports_module(policy.env_id or ":") else policy.env_id)
    if env is None:
        yield _html.paragraph("Give the task with --env, to see the policy at work.")
    else:
        score = evaluate(
            policy,
            env,
            arguments.episodes,
            deterministic=not arguments.stochastic,
            max_steps=10_000,
        )
        yield _html.paragraph(f"{score_text(score)} of {env}.")
    if folder.metrics.is_file() and folder.metrics.stat().st_size:
        yield _html.heading("Learning")
        yield _html.picture(plot_metrics(History.read_csv(folder.metrics)), "Metrics of learning")
    if env is not None:
        yield _html.heading("The policy at work")
        yield _html.picture(plot_trajectories(policy, env), "Five episodes")
        with contextlib.suppress(ValueError):  # not every policy is a function of a plane
            yield _html.picture(plot_policy(policy, env), "Actions and returns over two states")
    if folder.config.is_file():
        yield _html.heading("Settings") + _html.facts(read_toml(folder.config))


def run(arguments: argparse.Namespace) -> Result:
    """Write one self-contained page about a run or a study."""
    path = arguments.path
    if not path.is_dir():
        raise ValueError(f"{path} is no folder. Give one that `train`, `compare` or `tune` wrote.")
    out = arguments.out or path / "report.html"
    if (path / INDEX).exists():
        Report.load(path).save(out)
    else:
        body = "".join(_run_sections(RunFolder(path), arguments))
        write_atomically(out, _html.page(path.resolve().name, body))
    return Result({"out": str(out)}, f"Wrote {out}")
