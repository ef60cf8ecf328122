"""Settings in TOML: presets, a user's own files, and the record of a run."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from . import _core
from ._arguments import suggestion
from ._files import PathLike

ALGORITHMS = {algorithm.name.lower(): algorithm for algorithm in _core.algorithms()}
RUN_KEYS = ("env", "algo", "seed", "steps", "threads", "preset", "start", "workers")
PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}


def find_algorithm(name: object) -> _core.Algorithm:
    if str(name).lower() not in ALGORITHMS:
        raise ValueError(
            f"There is no algorithm '{name}'.{suggestion(str(name), ALGORITHMS)} "
            f"The algorithms are {', '.join(ALGORITHMS)}."
        )
    return ALGORITHMS[str(name).lower()]


def require_known_options(algorithm: _core.Algorithm, options: Mapping[str, object]) -> None:
    known = [option[0] for option in algorithm.describe_options()]
    for name in options:
        if name not in known:
            raise _core.OptionError(
                f"{algorithm.name} has no option '{name}'.{suggestion(name, [*known, *RUN_KEYS])} "
                f"`policysearch list {algorithm.name.lower()}` shows its options."
            )


def read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML in UTF-8: {error}") from None


def plain_keys(table: Mapping[str, Any], path: PathLike) -> dict[str, Any]:
    plain = {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise ValueError(f"{path} gives one setting twice, spelled in two ways. Remove one.")
    return plain


class Settings:
    """A TOML file. Its top level holds for any algorithm, and a table like [ppo] for that one."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._common = plain_keys(read_toml(path), path)
        self._sections = {
            name: plain_keys(self._common.pop(name), path)
            for name, value in list(self._common.items())
            if isinstance(value, dict)
        }
        for name in self._sections.keys() - ALGORITHMS.keys():
            raise ValueError(
                f"{path} has a table [{name}], which is no algorithm."
                f"{suggestion(name, ALGORITHMS)} "
                "Put options at the top level, or under an algorithm's name."
            )

    @classmethod
    def preset(cls, name: PathLike | Settings) -> Settings:
        """A built-in preset by its name, or a file of the user's own."""
        if isinstance(name, Settings):
            return name
        if str(name).lower() in PRESETS:
            return cls(PRESETS[str(name).lower()])
        if not Path(name).is_file():
            raise ValueError(
                f"There is no preset '{name}'.{suggestion(str(name), PRESETS)} "
                f"Give one of {', '.join(PRESETS)}, or the path of a TOML file."
            )
        return cls(name)

    def __repr__(self) -> str:
        return repr(Path(self.path).stem)

    @property
    def algorithms(self) -> list[str]:
        """Those that it was written for; none if it suits any."""
        named = (
            [find_algorithm(self._common["algo"]).name.lower()] if "algo" in self._common else []
        )
        return list(dict.fromkeys([*named, *self._sections]))

    @property
    def env(self) -> str | None:
        """The task that it was written for, if it says."""
        return self._common.get("env")

    def values(self, algorithm: _core.Algorithm) -> dict[str, Any]:
        name = algorithm.name.lower()
        if self.algorithms and name not in self.algorithms:
            raise ValueError(
                f"{Path(self.path).name} has settings for {', '.join(self.algorithms)}, but none "
                f"for {name}. Choose one of those algorithms, or leave the file out."
            )
        values = self._common | self._sections.get(name, {})
        try:
            require_known_options(algorithm, options_in(values))
        except _core.OptionError as error:
            raise _core.OptionError(f"In {self.path}: {error}") from None
        return values


def options_in(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in RUN_KEYS}


def to_toml(values: Mapping[str, Any]) -> str:
    """Options that are None are left out: they are worked out from the others."""
    return tomli_w.dumps({name: value for name, value in values.items() if value is not None})
