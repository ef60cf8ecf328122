"""A comparison written down in TOML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._arguments import suggestion
from .._config import plain_keys, read_toml
from .._environments import imports_module
from .._files import PathLike

KEYS = (
    "tasks",
    "methods",
    "seeds",
    "steps",
    "evaluations",
    "episodes",
    "threshold",
    "deterministic",
    "max_steps",
)


def _methods(path: PathLike, given: object) -> dict[str, Any]:
    if isinstance(given, list) and all(isinstance(name, str) for name in given):
        return {name: name for name in given}
    if not isinstance(given, Mapping):
        raise ValueError(
            f"In {path}, methods must be a list of algorithms or tables like [methods.ppo], but is "
            f"{given!r}."
        )
    methods = {}
    for name, table in given.items():
        if not isinstance(table, Mapping):
            raise ValueError(
                f"In {path}, methods.{name} must be a table of options: [methods.{name}]"
            )
        options = methods[name] = plain_keys(table, path)
        if (beside := Path(path).parent / str(options.get("preset"))).is_file():
            options["preset"] = beside
    return methods


def read_study(path: PathLike, trusted: list[str]) -> dict[str, Any]:
    """The arguments of `compare`. A task that runs code must be among those `trusted`."""
    values = plain_keys(read_toml(path), path)
    for key in values.keys() - set(KEYS):
        raise ValueError(
            f"{path} has the key '{key}', which means nothing in a study.{suggestion(key, KEYS)} "
            f"The keys are {', '.join(KEYS)}; options go in a table like [methods.ppo]."
        )
    if "methods" in values:
        values["methods"] = _methods(path, values["methods"])
    tasks = values.get("tasks", [])
    tasks = values["tasks"] = [tasks] if isinstance(tasks, str) else tasks
    if not (isinstance(tasks, list) and all(isinstance(task, str) for task in tasks)):
        raise ValueError(f"In {path}, tasks must be a list of ids, but is {tasks!r}.")
    for task in tasks:
        if imports_module(task) and not trusted:
            raise ValueError(
                f"In {path}, tasks names '{task}', which runs code. If you trust it, give that id "
                "on the command line."
            )
    return values
