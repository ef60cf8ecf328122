"""What is compared: an algorithm with its settings, or a rule of the user's own."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .._algorithms import algorithms
from .._config import Settings, find_algorithm
from .._environments import EnvLike
from .._learning import Learning

type MethodLike = str | Callable[..., Learning] | Mapping[str, Any] | tuple[Any, Mapping[str, Any]]


@dataclass(frozen=True)
class Method:
    factory: Callable[..., Learning]
    options: dict[str, Any]

    @classmethod
    def of(cls, given: MethodLike, name: str = "") -> Method:
        factory: Any = given
        options: dict[str, Any] = {}
        if isinstance(given, functools.partial) and not given.args:
            factory, options = given.func, dict(given.keywords)
        elif isinstance(given, Mapping):
            options = dict(given)
            factory = options.pop("algo", name)
        elif isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping):
            factory, options = given[0], dict(given[1])
        if isinstance(factory, str):
            factory = algorithms[find_algorithm(factory).name.lower()]
        if not callable(factory):
            raise TypeError(
                f"A method is an algorithm's name or class, a pair of that and a dict of options, "
                f"or a function of (env, seed=), but '{name}' is {given!r}."
            )
        for key in options.keys() & {"seed", "seeds", "threads", "steps", "env"}:
            raise ValueError(f"'{key}' belongs to the study, not to the method '{name}'. Move it.")
        if options.get("preset") is not None:  # a worker may not have the file
            options["preset"] = Settings.preset(options["preset"])
        return cls(factory, options)

    def make(self, env: EnvLike, seed: int, threads: int) -> Learning:
        parameters = inspect.signature(self.factory).parameters
        is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        cores = {"threads": threads} if is_open or "threads" in parameters else {}
        made = self.factory(env, seed=seed, **cores, **self.options)
        if not isinstance(made, Learning):
            raise TypeError(f"A method must make an agent or a ps.Learner, but made {made!r}.")
        return made

    def describe(self) -> str:
        name = getattr(self.factory, "__name__", type(self.factory).__name__)
        return f"{name}({', '.join(f'{key}={value!r}' for key, value in self.options.items())})"


def named_methods(
    given: Mapping[str, MethodLike] | Iterable[MethodLike] | MethodLike,
) -> dict[str, Method]:
    if isinstance(given, Mapping):
        return {str(name): Method.of(each, str(name)) for name, each in given.items()}
    methods = [
        Method.of(each)
        for each in ([given] if isinstance(given, str) or callable(given) else given)
    ]
    named = {each.describe().removesuffix("()").lower(): each for each in methods}
    if len(named) < len(methods):
        raise ValueError("Two methods are alike. Give a dict, with a name for each.")
    return named
