"""The settings of a run, from flags, files and presets."""

import argparse
from typing import Any

from .._config import ALGORITHMS, RUN_KEYS, Settings, find_algorithm, require_known_options
from .._environments import imports_module

_OPTION = "option "  # starts the names under which argparse keeps the algorithms' options


def declare_options(parser: argparse.ArgumentParser) -> None:
    """A flag for each option of any algorithm."""
    types = {row[0]: row[1] for each in ALGORITHMS.values() for row in each.describe_options()}
    for name, kind in types.items():
        flags = dict.fromkeys((f"--{name.replace('_', '-')}", f"--{name}"))
        words = {"sizes": "+", "bool": "?"}.get(kind, 1)
        const = "true" if kind == "bool" else None
        parser.add_argument(
            *flags, dest=_OPTION + name, nargs=words, const=const, help=argparse.SUPPRESS
        )


def gather_settings(
    arguments: argparse.Namespace, files: list[Settings], saved: Settings | None = None
) -> dict[str, Any]:
    """Later files override earlier ones, and flags override all. The preset is left as a name."""
    preset = [Settings.preset(arguments.preset)] if arguments.preset else []
    named = [name for file in [*files, saved, *preset] if file for name in file.algorithms]
    algorithm = find_algorithm(arguments.algo or next(iter(named), "ppo"))
    values = saved.values(algorithm) if saved else {}
    if preset:  # saved options would hide a preset that differs from them
        values = {name: value for name, value in values.items() if name in RUN_KEYS}
    if preset and preset[0].env is not None:
        values.setdefault("env", preset[0].env)
    for file in files:
        values |= file.values(algorithm)
    if imports_module(str(values.get("env"))) and arguments.env is None:
        raise ValueError(
            f"The settings name the task '{values['env']}', which imports a module. If you trust "
            "it, give that id on the command line."
        )
    for name, given in vars(arguments).items():
        if given is not None and name.startswith(_OPTION):
            option = name.removeprefix(_OPTION)
            require_known_options(algorithm, {option: given})
            text = given if isinstance(given, str) else " ".join(given)
            values[option] = algorithm.parse_option(option, text)
        elif given is not None and name in RUN_KEYS:
            values[name] = given
    if "env" not in values:
        raise ValueError("Give a task, as in `policysearch train Pendulum-v1`.")
    return values | {"algo": algorithm.name.lower()}
