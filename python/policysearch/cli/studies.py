"""`policysearch compare` and `policysearch tune`."""

import argparse
import warnings
from pathlib import Path
from typing import Any

from .. import _core
from .._config import Settings, find_algorithm, options_in, require_known_options
from .common import ENV_HELP, Result, RunFailedError, count, declare_scheduler
lazy from .._executors import connected
lazy from .._study.compare import compare
lazy from .._study.folder import slug
lazy from .._study.study_file import read_study
lazy from .._study.tune import Range, tune


def _declare_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--steps", type=count, metavar="N", help="the budget of a run, such as 300k")
    add("--episodes", type=count, metavar="N", help="episodes in a score (20)")
    add(
        "--stochastic",
        dest="deterministic",
        action="store_const",
        const=False,
        help="score sampled actions",
    )
    add("--max-steps", type=count, metavar="N", help="where to cut a scored episode")
    add("--out", type=Path, metavar="DIR", help="the study's folder; the same command resumes it")
    declare_scheduler(parser)


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    names += "steps", "seeds", "episodes", "deterministic", "max_steps"
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _folder(arguments: argparse.Namespace, *words: str) -> Path:
    return Path(arguments.out or Path("studies", "_".join(map(slug, words))[:100]))


def _interrupted(out: Path) -> KeyboardInterrupt:
    return KeyboardInterrupt(f"The finished runs are in {out}. Give the same command to go on.")


def declare_compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="ENV", help=f"{ENV_HELP}; or a study's TOML file")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("--algo", "--algos", **many, metavar="NAME", help="algorithms, with their defaults")
    add("--config", **many, metavar="FILE", help="more methods: files for `train`, or presets")
    add("--seeds", type=count, metavar="N", help="runs of each method on each task (20)")
    add("--evaluations", type=count, metavar="N", help="points at which a run is scored (20)")
    add("--threshold", type=float, metavar="RETURN", help="to reach (Gymnasium's, if it has one)")
    _declare_shared(parser)


def _configured(file: str) -> dict[str, Any]:
    settings = Settings.preset(file)
    algorithm = find_algorithm(next(iter(settings.algorithms), "ppo"))
    values = settings.values(algorithm)
    preset = {"preset": values["preset"]} if "preset" in values else {}
    return {"algo": algorithm.name} | preset | options_in(values)


def run_compare(arguments: argparse.Namespace) -> Result:
    """Compare methods over many seeds, and write a report."""
    files = [source for source in arguments.sources if source.lower().endswith(".toml")]
    tasks = [source for source in arguments.sources if source not in files]
    if len(files) > 1:
        raise ValueError(
            "Give one study file. To compare files for `train`, put them after --config."
        )
    values = read_study(files[0], tasks) if files else {"tasks": []}
    names = [name for word in arguments.algo for name in word.split(",") if name]
    methods = values.pop("methods", {}) | {name: name for name in names}
    methods |= {file.removesuffix(".toml"): _configured(file) for file in arguments.config}
    listed = values.pop("tasks")
    if not (methods and (tasks or listed)):
        raise ValueError(
            "Give tasks and methods, as in `policysearch compare CartPole-v1 --algo ppo a2c`."
        )
    out = _folder(arguments, *([Path(files[0]).stem] if files else [*tasks, *methods]))
    values |= _given(arguments, "evaluations", "threshold")
    warnings.filterwarnings("ignore", r"\d+ of \d+ runs failed")
    try:
        with connected(arguments.scheduler) as executor:
            report = compare(methods, tasks or listed, **values, out=out, executor=executor)
    except KeyboardInterrupt:
        raise _interrupted(out) from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"In {files[0]}: {error}" if files else error) from None
    facts = {
        "results": report.table(),
        "probabilities": report.probabilities(),
        "notes": report.notes,
    }
    text = f"{report}\n\nReport  {out / 'report.html'}"
    return Result(
        facts | {"failed": len(report.failures), "out": str(out)}, text, bool(report.failures)
    )


def declare_tune(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("env", metavar="ENV", help=ENV_HELP)
    add("--algo", metavar="NAME", help="the algorithm (ppo)")
    add("--trials", type=count, metavar="N", help="settings to try (48)")
    add("--seeds", type=count, metavar="N", help="runs of a trial that is not pruned (3)")
    add("--check-seeds", type=count, metavar="N", help="fresh seeds for the final check (10)")
    add("--parallel-trials", type=count, metavar="N", help="trials that run at once (8)")
    add(
        "--range",
        action="append",
        default=[],
        metavar="NAME=LOW:HIGH",
        help="or NAME=A/B/C. With any, only these options are searched",
    )
    add("--config", type=Path, metavar="FILE", help="options to hold fixed, as for `train`")
    _declare_shared(parser)


def _range(algorithm: _core.Algorithm, text: str) -> tuple[str, Range]:
    name, _, span = text.partition("=")
    name = name.strip().lower().replace("-", "_")
    require_known_options(algorithm, {name: span})
    values = [
        algorithm.parse_option(name, word) for word in span.split(":" if ":" in span else "/")
    ]
    return name, tuple(values) if ":" in span else values


def run_tune(arguments: argparse.Namespace) -> Result:
    """Search an algorithm's options, check them on fresh seeds, and write them as TOML."""
    settings = Settings(arguments.config) if arguments.config else None
    algorithm = find_algorithm(
        arguments.algo or next(iter(settings.algorithms if settings else ()), "ppo")
    )
    out = _folder(arguments, "tune", arguments.env, algorithm.name)
    try:
        with connected(arguments.scheduler) as executor:
            tuning = tune(
                algorithm.name,
                arguments.env,
                ranges=dict(_range(algorithm, text) for text in arguments.range),
                options=options_in(settings.values(algorithm)) if settings else {},
                out=out,
                executor=executor,
                **_given(arguments, "trials", "check_seeds", "parallel_trials"),
            )
    except KeyboardInterrupt:
        raise _interrupted(out) from None
    except RuntimeError as error:
        raise RunFailedError(error) from None
    facts = {"options": tuning.options, "results": tuning.report.table(), "verdict": tuning.verdict}
    config = out / "best.toml"
    return Result(
        facts | {"out": str(out), "config": str(config)},
        f"{tuning}\n\nSettings  {config}\nReport    {out / 'report.html'}",
    )
