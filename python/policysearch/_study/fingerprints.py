"""What a run depends on, boiled down to a name for its file."""

import dataclasses
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import gymnasium
import numpy as np

from .._config import Settings
from .._executors import pack
from .._policy import Policy
from .._system import System


def fingerprint(value: object) -> str:
    """Changes when a setting or the user's own source does, so that no stale run is reused."""
    return hashlib.sha256(repr(_essence(value, set())).encode()).hexdigest()[:16]


def _essence(value: Any, seen: set[int]) -> object:
    def inner(*parts: object) -> object:
        return [_essence(part, seen | {id(value)}) for part in parts]

    if id(value) in seen or isinstance(value, str | bytes | int | float | None):
        return "..." if id(value) in seen else value
    if isinstance(value, Mapping):
        return inner(*sorted(value.items(), key=lambda item: str(item[0])))
    if isinstance(value, list | tuple):
        return inner(*value)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, functools.partial):
        return inner(value.func, value.args, value.keywords)
    if isinstance(value, Policy):
        return inner(value.__reduce__()[1])
    if isinstance(value, System):
        return inner(value._recipe[1:], value.parameters)
    if hasattr(value, "py_func"):  # compiled by Numba
        return inner(value.py_func)
    if isinstance(value, Settings):
        return inner(value._common, value._sections)
    if inspect.isfunction(value) or inspect.isclass(value):
        return _code(value, inner)
    if inspect.ismodule(value):
        file = getattr(value, "__file__", None)
        return Path(file).read_bytes() if file and _is_own(value.__name__) else value.__name__
    if isinstance(value, gymnasium.Space):
        return repr(value)
    if dataclasses.is_dataclass(value):
        return inner(type(value), vars(value))
    return pack(value)


def _is_own(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_library = module.partition(".")[0] in {"policysearch", *sys.stdlib_module_names}
    return not (is_library or "site-packages" in file)


def _code(value: Any, inner: Callable[..., object]) -> object:
    """A library's is known by its name. The user's own is read, with all that it refers to."""
    if not _is_own(value.__module__):
        return value.__module__, value.__qualname__
    if inspect.isclass(value):
        members = {
            name: each
            for name, each in vars(value).items()
            if name == "__init__" or name[:2] != "__"
        }
        plain = {
            name: getattr(each, "fget", getattr(each, "__func__", each))
            for name, each in members.items()
        }
        return inner(
            value.__name__, value.__bases__, {k: v for k, v in plain.items() if k != "_abc_impl"}
        )
    outside = inspect.getclosurevars(value)
    return inner(
        _instructions(value.__code__),
        value.__defaults__,
        value.__kwdefaults__,
        outside.nonlocals,
        outside.globals,
    )


def _instructions(code: CodeType) -> tuple[object, ...]:
    constants = [
        _instructions(each) if isinstance(each, CodeType) else each for each in code.co_consts
    ]
    return code.co_code, code.co_names, constants
