"""Writes the algorithms' type stubs and reference page from the core's tables of options."""

import argparse
import subprocess
import sys
from pathlib import Path

import policysearch as ps
from policysearch.cli.describe import as_flag_value

ROOT = Path(__file__).parents[1]
TYPES = {"bool": "bool", "int": "int", "float": "float", "sizes": "Sequence[int]"}

STUB_HEAD = '''"""Written by tools/generate.py from the options in the core. Do not edit."""

from collections.abc import Sequence
from typing import Literal, SupportsIndex

from numpy.typing import ArrayLike

from ._agent import Agent, StepAgent
from ._environments import EnvLike
from ._files import PathLike
from ._guided import EpisodeAgent
from ._model_based import ModelAgent
from ._policy import Policy
from ._search import SearchAgent
from ._spaces import Space
from .control._costs import CostLike
from .control._dynamics import DynamicsLike
from .model import Reward

algorithms: dict[str, type[Agent]]
'''

PAGE_HEAD = """# Options

<!-- Written by tools/generate.py from the options in the core. Do not edit. -->

An option is a keyword in Python (`learning_rate=3e-4`), a flag on the command line
(`--learning-rate 3e-4`) and a key in a TOML file. `auto` means that it is worked out from the
others. `agent.options` shows what an agent really uses.
"""


def parameter(name, kind, default, _valid, choices, _help):
    annotation = f"Literal{list(choices)}" if kind == "choice" else TYPES[kind]
    if name == "policy":
        annotation += " | Policy"
    if name == "std":
        annotation = "ArrayLike"
    if default is None or "none" in choices:
        annotation += " | None"
    return f"{name}: {annotation} = {default!r},"


def stub():
    classes = sorted(ps.algorithms.values(), key=lambda cls: cls.__name__)
    text = STUB_HEAD + f"__all__ = {[cls.__name__ for cls in classes] + ['algorithms']}\n"
    for cls in classes:
        options = "".join(parameter(*row) for row in cls._algorithm.describe_options())
        if issubclass(cls, ps.EpisodeAgent):
            aim = "reward: Reward" if issubclass(cls, ps.ModelAgent) else "cost: CostLike"
            options += f"{aim} | None = None, dynamics: DynamicsLike | None = None,"
        if issubclass(cls, ps.SearchAgent):
            options += (
                "mean: ArrayLike | None = None, bounds: tuple[ArrayLike, ArrayLike] | None = None,"
                "executor: object = None,"
            )
        text += (
            f'class {cls.__name__}({cls.__base__.__name__}):\n    """{cls._algorithm.summary}"""\n'
            "    def __init__(self, env: EnvLike | None = None, *, "
            "observation_space: Space | None = None, action_space: Space | None = None, "
            "seed: SupportsIndex = 0, threads: SupportsIndex | None = None, "
            f"preset: PathLike | None = None, {options}) -> None: ...\n"
        )
    for tool in (["check", "--fix-only", "--quiet"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *tool, "--stdin-filename", "stub.pyi"]
        text = subprocess.check_output(ruff, input=text, text=True, cwd=ROOT)
    return text


def page():
    """Each meaning is given once, and each algorithm lists its defaults."""
    meanings, sections = {}, []
    for name, cls in ps.algorithms.items():
        algorithm = cls._algorithm
        rows = algorithm.describe_options()
        for option, _, _, valid, _, text in rows:
            meanings.setdefault(option, {}).setdefault((text, valid), []).append(algorithm.name)
        defaults = ", ".join(f"`{row[0]}={as_flag_value(row[2])}`" for row in rows)
        sections.append(
            f"### {algorithm.name}\n\n{algorithm.summary} `--algo {name}`; the default budget is "
            f"{algorithm.default_steps:,} steps.\n\n{defaults}\n"
        )
    table = ["| Option | Meaning | Valid values |", "| --- | --- | --- |"]
    for option, senses in sorted(meanings.items()):
        for (text, valid), users in senses.items():
            scope = f" ({', '.join(users)})" if len(senses) > 1 else ""
            table.append(f"| `{option}`{scope} | {text} | {valid} |")
    return "\n".join([PAGE_HEAD, "## Defaults\n", *sections, "## Meanings\n", *table, ""])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say whether they are current")
    check = parser.parse_args().check
    files = {"python/policysearch/_algorithms.pyi": stub(), "docs/options.md": page()}
    for name, text in files.items():
        if not check:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            sys.exit(f"{name} is out of date. Run `make generate`.")


if __name__ == "__main__":
    main()
