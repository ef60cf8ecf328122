"""`policysearch list` and `policysearch info`."""

import argparse
import platform
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from .. import _core
from .._config import ALGORITHMS, PRESETS, Settings, find_algorithm
from .._files import read_state
from .._loading import load_policy
from .._mujoco import TWINS
from .._native import TASKS
from .common import Result, saved_file


def _columns(rows: Mapping[str, object], indent: str = "") -> str:
    width = max(map(len, rows)) + 2
    return "\n".join(
        textwrap.fill(
            str(text),
            100,
            initial_indent=indent + name.ljust(width),
            subsequent_indent=indent + " " * width,
        )
        for name, text in rows.items()
    )


def as_flag_value(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return "auto" if value is None else str(value).lower()


def _options(algorithm: _core.Algorithm) -> Result:
    values: dict[str, Any] = {}
    lines = {}
    for name, _, default, valid, _, text in algorithm.describe_options():
        values[name] = {"default": default, "valid": valid, "help": text}
        lines[f"--{name.replace('_', '-')} {as_flag_value(default)}"] = f"{text} ({valid})"
    return Result(
        {"name": algorithm.name, "default_steps": algorithm.default_steps, "options": values},
        f"{algorithm.summary}\nDefault budget: {algorithm.default_steps:,} steps\n\n"
        f"{_columns(lines)}",
    )


def declare_list(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "topic", nargs="?", help="algorithms, tasks or presets; or an algorithm, for its options"
    )


def run_list(arguments: argparse.Namespace) -> Result:
    """Show the algorithms, native tasks and presets, or an algorithm's options."""
    topics = {
        "algorithms": {name: algorithm.summary for name, algorithm in ALGORITHMS.items()},
        "tasks": {name: task.summary for name, task in TASKS.items()}
        | {name: f"{twin.summary} (MuJoCo)" for name, twin in TWINS.items()},
        "presets": {
            name: f"{preset.env}: {', '.join(preset.algorithms)}"
            for name, preset in zip(PRESETS, map(Settings, PRESETS.values()), strict=True)
        },
    }
    if arguments.topic in topics:
        topics = {arguments.topic: topics[arguments.topic]}
    elif arguments.topic is not None:
        return _options(find_algorithm(arguments.topic))
    sections = (f"{topic.capitalize()}\n{_columns(rows, '  ')}" for topic, rows in topics.items())
    return Result(topics, "\n\n".join(sections))


def declare_info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, nargs="?", help="a run folder, a policy or a checkpoint")


def run_info(arguments: argparse.Namespace) -> Result:
    """Describe this installation, or a saved file."""
    values: dict[str, Any]
    if arguments.path is None:
        values = {
            "version": _core.__version__,
            "instruction_set": _core.instruction_set(),
            "bfloat16": _core.has_bfloat16(),
            "threads": _core.available_cores(),
            "available_memory_gb": round(_core.available_memory() / 1e9, 1),
            "python": platform.python_version(),
            "numpy": np.__version__,
            "gymnasium": gymnasium.__version__,
            "platform": platform.platform(),
        }
    else:
        path = saved_file(arguments.path)
        metadata, policy = read_state(path).metadata, load_policy(path)
        values = {"file": str(path)}
        values |= {
            name: metadata[name]
            for name in ("kind", "format_version", "algorithm", "env")
            if name in metadata
        }
        values |= {
            "policy": policy.kind,
            "parameters": len(policy.parameters),
            "observation_space": str(policy.observation_space),
            "action_space": str(policy.action_space),
        }
    return Result(values, _columns(values))
